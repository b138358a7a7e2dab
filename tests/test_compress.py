"""Making designs small: the price of a LUT, the estimate, `compress`, and what cannot fit."""

import json
import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from conftest import REFERENCE_MODELS, ROOT
from scipy.special import softmax

import fpgafc
from fpgafc.data.ageing import REFERENCE_TASK
from fpgafc.models import surgery
from fpgafc.models.bits import in_codes
from fpgafc.models.classifier import fit_classifier, train_teacher
from fpgafc.models.perceptron import Perceptron
from fpgafc.models.settings import DsaeSettings
from fpgafc.models.shrinking import Shrinker
from fpgafc.runtime import graph as ops
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.model import Classes
from fpgafc.runtime.wire import WireFormat
from fpgafc.targets.estimate import estimate_resources
from fpgafc.targets.synthesis import count_core

HFR = {"target": "HFR", "bins": [89, 91]}


def test_signed_digits_are_the_fewest():
    fewest, reached = {0: 0}, {0}
    for count in range(1, 6):
        reached = {n + sign * 2**k for n in reached for sign in (1, -1) for k in range(10)}
        fewest |= {n: count for n in reached if n not in fewest}
    codes = np.arange(-300, 301)
    assert surgery.signed_digits(codes).tolist() == [fewest[n] for n in codes.tolist()]


@pytest.mark.parametrize("seed", range(5))
def test_the_other_weights_make_up_as_least_squares_would(seed):
    rng = np.random.default_rng(seed)
    x, weights = rng.normal(size=(60, 8)) @ rng.normal(size=(8, 8)), rng.normal(size=8)
    surgeon = surgery.Surgeon(weights, x.T @ x, np.ones(8), damping=0)
    harm = surgeon.harm(np.array([2, 5]))
    surgeon.fix(2, 0.0), surgeon.fix(5, 0.0)
    best, (squares,), *_ = np.linalg.lstsq(x[:, ~surgeon.fixed], x @ weights)
    np.testing.assert_allclose(surgeon.values[~surgeon.fixed], best, atol=1e-6)
    assert harm == pytest.approx(squares / 2)


@pytest.fixture(scope="module")
def shrunk():
    """Shrinks one float network. Of its 14 signals, only the first three tell the class."""
    values = np.random.default_rng(0).normal(size=(8000, 14))
    classes = np.digitize(values[:, 0] + values[:, 1] - np.abs(values[:, 2]), [-1.5, 0])
    test, usual = np.arange(8000) >= 7000, DsaeSettings(hidden=(10, 6), epochs=8, attempts=1)
    names = {"features": list("abcdefghijklmn"), "target": "y", "task": Classes([0, 1, 2])}
    teacher = train_teacher(values, classes, test, usual)
    return lambda **settings: fit_classifier(
        values, classes, test, **names, settings=replace(usual, **settings), teacher=teacher
    )


def test_a_higher_price_gives_a_smaller_design_in_one_beat(shrunk):
    models = [shrunk(lut_price=price) for price in (0, 20, 300)]
    free, usual, dear = (estimate_resources(model.graph).lut for model in models)
    assert free > 3 * usual > 3 * dear
    model, wire = models[1], WireFormat(models[1].graph)
    assert model.scores["model"]["accuracy"] > model.scores["float"]["accuracy"] - 0.02
    assert (wire.x.beats, wire.results_per_beat) == (1, 2)
    assert min(f.width for f in wire.x.formats[:3]) > max(f.width for f in wire.x.formats[3:])


def test_bits_that_are_set_are_kept(shrunk):
    model = shrunk(input_bits=5, activation_bits=4, weight_bits=3, sparsity=0)
    graph = model.graph
    assert {field.width for field in graph.x.fields} == {5}
    assert {node.format.width for node in graph.nodes[:-1] if node.op == "quantize"} == {4}
    for row in graph.nodes[1].attrs["weights"]:
        assert np.abs(row).max() <= 3 * np.gcd.reduce(row)
    assert model.scores["model"]["accuracy"] > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_classes_that_lie_far_apart_survive(seed):
    """The float network is then sure of every row, and its curvature says that nothing matters."""
    rng, classes = np.random.default_rng(seed), np.arange(900) % 3
    values = rng.normal(size=(3, 4))[classes] * 4 + rng.normal(size=(900, 4))
    values = np.tanh(values @ rng.normal(size=(4, 20)) / 8).astype("f")
    weights = rng.normal(size=(20, 24))
    hidden = np.column_stack([np.maximum(values @ weights, 0), np.ones(900)])
    scores = 15 * np.linalg.lstsq(hidden, np.eye(3)[classes])[0]
    network = Perceptron([np.vstack([weights, np.zeros(24)]), scores])
    wanted = softmax(network.forward(values)[1], axis=1)
    small = Shrinker(DsaeSettings(seed), values, wanted, print, few_rows=True).shrink(network)
    found = small.network.forward(in_codes(values, small.bits[0]))[1].argmax(axis=1)
    assert np.mean(found == wanted.argmax(axis=1)) > 0.98


def test_a_network_too_large_for_one_hessian(shrunk, monkeypatch):
    monkeypatch.setattr(surgery, "_BLOCK", 50)
    scores = shrunk().scores
    assert scores["model"]["accuracy"] > scores["float"]["accuracy"] - 0.02


def test_a_network_that_is_pruned_away_is_still_exact_in_hardware(shrunk):
    model = shrunk(lut_price=100_000)
    assert estimate_resources(model.graph).lut < 100
    np.testing.assert_array_equal(
        fpgafc.load(model, "rtl").engine.run(model.known_codes()), model.known.outputs
    )


@pytest.mark.parametrize(
    "path",
    [*REFERENCE_MODELS, ROOT / "tests/released/0.1.0/dsae.fpgafc"],
    ids=lambda path: path.stem,
)
def test_the_estimate_is_near_yosys(path):
    graph = fpgafc.read_model(path).graph
    estimate, counted = estimate_resources(graph), count_core(graph)
    assert estimate.lut == pytest.approx(counted.lut, rel=0.2)
    assert counted.dsp <= estimate.dsp <= 1.2 * counted.dsp


@pytest.mark.parametrize("command", ["build", "verify"])
def test_a_model_that_cannot_fit_is_told_how_to_shrink(command, dsae, cli, tmp_path):
    rng, x = np.random.default_rng(0), dsae.graph.x
    for size in (256, 256, 3):
        x = ops.dense(x, rng.integers(-99, 99, (x.size, size)), np.zeros(size, int), 8)
        x = ops.quantize(x, ops.Format.of_bits(8, 0))
    training = dsae.training | {"files": ["my log.csv"]}
    fpgafc.save_model(replace(dsae, graph=ops.StepGraph(dsae.graph.x, x), training=training), "m")
    advice = cli(command, "m", fails=True).partition("Shrink it with: ")[2]
    assert shlex.split(advice)[:4] == ["fpgafc", "compress", "m", "my log.csv"]
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_two_workers_share_a_study_that_resumes(cli, tmp_path):
    bench = fpgafc.simulate_bench(9000, seed=3)
    bench.to_csv("log.csv", index=False)
    features = ["CurrD", "AirFlow", "WaterTempOut", "HCPPower"]
    fpgafc.train(
        "dsae", bench, **HFR, features=features, hidden=(8,), epochs=4, lut_price=0, out="m"
    )
    arguments = ["compress", "m", "log.csv", "--study", "s", "--tolerance", "1.5", "--trials", "12"]
    command = [sys.executable, "-m", "fpgafc", *arguments, "--json", "--out"]
    workers = [subprocess.Popen([*command, name], stdout=subprocess.PIPE) for name in "ab"]
    results = [json.loads(worker.communicate(timeout=600)[0]) for worker in workers]
    assert [worker.returncode for worker in workers] == [0, 0]
    trials = max((result["trials"] for result in results), key=len)
    assert len({trial["worker"] for trial in trials}) == 2 and 12 <= len(trials) <= 13

    # A finished study is not run again.
    result = cli(*arguments, "--out", "c")
    assert result["trials"] == trials and result["loss"] <= 1.5
    smallest = min((t for t in trials if t["loss"] <= 1.5), key=lambda t: t["lut"])
    assert result["settings"]["lut_price"] == smallest["point"]["lut_price"] and result["shrunk"]
    assert result["resources"]["lut"] < result["estimated_lut_before"] / 2
    assert result["test_rows"] == fpgafc.read_model("m").training["test_rows"]
    assert (tmp_path / result["plot"]).stat().st_size > 10_000
    assert "The nearest loses" in cli(*arguments, "--luts", 5, "--out", "d", fails=True)
    assert not (tmp_path / "d").exists()


def test_a_forecaster_that_is_small_already_is_kept():
    log = fpgafc.simulate_ageing(150, seed=5).log
    model = fpgafc.train("lstm", log, **REFERENCE_TASK, epochs=1, units=2, sparsity=0.95)
    log.loc[900:, "Utot (V)"] += 50  # a trial that was scored on these would lose far more
    found = fpgafc.compress(model, log, trials=1, tolerance=1000, keep_suspect=True)
    assert abs(found.loss) < 50 and not found.shrunk and found.model is model


def test_only_trained_fpga_models_are_compressed(dsae, bench, tmp_path):
    with pytest.raises(InputError, match="takes a dsae"):
        fpgafc.compress(ROOT / "overlays/bl-datransformer.fpgafc", bench)
    (tmp_path / "notes").write_text("my notes\nand more\n")
    with pytest.raises(InputError, match="study cannot be opened"):
        fpgafc.compress(dsae, bench, study=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "my notes\nand more\n"
