"""The kinds that run on the ARM, through the commands that the other kinds use."""

import json
import zipfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, require_program

import fpgafc
from fpgafc.data.ageing import REFERENCE_TASK
from fpgafc.runtime.errors import InputError, ModelFileError, VerificationError
from fpgafc.targets.arm import cross

RELEASED = ROOT / "overlays" / "bl-datransformer.fpgafc"
SMALL = {
    "bl-datransformer": {"width": 8, "heads": 2, "scheme": 3},
    "redl": {"units": 4, "rounds": 3, "epochs": 2},
    "rnn": {"units": 5},
    "cnn-lstm": {"units": 5},
}


@cache
def trained(kind):
    if kind != "tabnet":
        log = fpgafc.simulate_ageing(150, seed=5).log
        log["TinAIR (C)"] = log["TinWAT (C)"] - 9
        return fpgafc.train(
            kind, log, **REFERENCE_TASK, **{"window": 9, "epochs": 1, **SMALL[kind]}
        )
    # The target's next change follows from two of seven signals, and from one only by its size.
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.normal(size=(5000, 7)), columns=list("ABCDEFG"))
    change = log["C"] + 1.5 * (log["F"].abs() - 0.8) + rng.normal(0, 0.1, len(log))
    log["Y"], log["Time (h)"] = change.shift(fill_value=0).cumsum(), np.arange(len(log))
    options = {"window": 8, "epochs": 12, "steps": 2, "pretrain_epochs": 2}
    return fpgafc.train("tabnet", log, target="Y", horizon="1h", **options), log


@pytest.mark.parametrize("kind", [*SMALL, "tabnet"])
def test_each_kind_builds_and_matches_keras_on_both_processors(kind, cli, tmp_path):
    for program in (cross.COMPILER, cross.EMULATOR):
        require_program(program)
    fpgafc.save_model(trained(kind)[0] if kind == "tabnet" else trained(kind), "m.fpgafc")
    built = cli("build", "m.fpgafc")
    assert built["mismatches"] == {"host": 0, "arm": 0} and built["bitstream"] is None
    assert 0 < max(built["largest_error"].values()) <= 1e-5
    assert (tmp_path / built["library"]).exists() and not (tmp_path / "hls_projects").exists()
    page = (tmp_path / built["report"]).read_text()
    assert ("Global importance" in page) == (kind == "tabnet")
    assert ("Area under the loss" in page) == (kind == "redl")
    assert list(cli("speed", "overlays/m")["targets"]) == ["cpu"]


def test_tabnet_finds_planted_features():
    model, log = trained("tabnet")
    assert model.scores["model"]["rmse"][0] < 0.5 * model.scores["ridge"]["rmse"][0]
    before, after = model.training["reconstruction"]
    assert after < 0.8 * before
    forecaster, rows = fpgafc.load(model), log[3000:]
    explained = forecaster.explain(rows)
    for importance in (model.training["importance"], explained.global_importance):
        assert set(list(importance)[:2]) == {"C", "F"} and importance["C"] + importance["F"] > 0.7
    answered = np.isfinite(forecaster.predict(rows)["forecast_1h"])
    assert (np.isfinite(explained.local_importance).all(axis=1) == answered).all()
    np.testing.assert_allclose(explained.masks[answered].sum(axis=2), 1, atol=1e-5)
    assert forecaster.explain(rows[:0]).masks.shape == (0, 2, 8)


def test_redl_keeps_the_rounds_that_helped():
    model = trained("redl")
    errors, kept = (
        [r["validation_rmse"] for r in model.training["rounds"]],
        model.training["rounds_kept"],
    )
    assert len(errors) == 3 and 0.99 * errors[kept - 1] <= min(errors)
    assert sum(step["op"] == "lstm" for step in model.graph.operations) == kept


def test_a_scheme_adds_the_papers_gas_signals():
    assert trained("bl-datransformer").features[-1] == "TinAIR (C)"
    with pytest.raises(InputError, match="inlet air pressure"):
        fpgafc.train("bl-datransformer", fpgafc.simulate_ageing(50).log, target="Utot", scheme=7)


def test_the_released_model_beats_ridge_on_a_new_stack():
    scores = fpgafc.evaluate(RELEASED, fpgafc.simulate_ageing(400, seed=77).log)["scores"]
    assert np.mean(np.divide(scores["model"]["rmse"], scores["ridge"]["rmse"])) < 0.8


def test_streams_are_causal_and_survive_a_restart(tmp_path):
    log = fpgafc.simulate_ageing(20, seed=1).log.drop(range(90, 110)).reset_index(drop=True)
    whole, first = pd.DataFrame(fpgafc.load(RELEASED).predict(log)), fpgafc.load(RELEASED)
    parts = [first.stream(9).push(row) for row in log[:60].to_dict("records")]
    first.save_state(tmp_path / "state")
    second = fpgafc.load(RELEASED)
    second.load_state(tmp_path / "state")
    parts.append(second.stream(9).push(log[60:]))
    joined = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
    pd.testing.assert_frame_equal(joined, whole, check_exact=True)


def test_it_runs_beside_an_fpga_model_in_one_monitor():
    log, models = fpgafc.simulate_ageing(4).log, [ROOT / "overlays/lstm.fpgafc", RELEASED]
    outputs = fpgafc.monitor(models, log, on="rtl")["latest"]["outputs"]
    for path in models:
        assert (
            outputs[f"{path.stem}.forecast_1h"] == fpgafc.predict(path, log)["forecast_1h"].iloc[-1]
        )
    with pytest.raises(InputError, match="runs on the processor"):
        fpgafc.load(RELEASED, "rtl")


def test_without_cross_tools_the_build_says_what_was_not_run(tmp_path, monkeypatch):
    monkeypatch.setattr(cross, "COMPILER", "no-such-compiler")
    built = fpgafc.build(RELEASED, out=tmp_path)
    assert built.library is None and list(built.verification.mismatches) == ["host"]
    assert sum("board's gcc" in step or "emulated" in step for step in built.not_run) == 2


def test_a_wrong_answer_stops_the_build(tmp_path):
    model = fpgafc.read_model(RELEASED)
    model.known.outputs[7, 0] += 2e-5 * np.abs(model.known.outputs).max()
    with pytest.raises(VerificationError, match="host on 1"):
        fpgafc.build(model, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_model_file_holds_no_code(tmp_path):
    with zipfile.ZipFile(RELEASED) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert {name.rpartition(".")[2] for name in members} == {"json", "npy"}
    graph = json.loads(members["graph.json"])
    graph["operations"][0]["rows"] = "32\n#error"
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        for name, content in {**members, "graph.json": json.dumps(graph)}.items():
            archive.writestr(name, content)
    with pytest.raises(ModelFileError, match="a size is wrong"):
        fpgafc.load(tmp_path / "m")
