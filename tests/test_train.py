import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import fpgafc
from fpgafc.prognosis.classification import class_scores
from fpgafc.prognosis.splits import held_out_rows

QUICK = {"epochs": 3, "hidden": (8,)}
HFR = {"target": "hfr", "bins": [89, 91]}


def rough_log(rows=3000):
    """A rare fault, signals 10**11 apart in scale, spikes, gaps, a constant and a row counter."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, rows))
    log = pd.DataFrame({"n": np.arange(rows), "tiny": a * 1e-6, "huge": 3e5 + 1e4 * b, "flat": 7.0})
    log["state"] = np.where(a + b > 2.7, "fault", "None")
    log.loc[::150, "huge"] = 9e12
    log.loc[[5, 70], "tiny"] = np.nan
    return log


def test_a_rough_log_trains_well():
    model = fpgafc.train("dsae", rough_log(), target="State", epochs=10, pretrain=True)
    assert model.features == ["tiny", "huge"] and model.task.labels == ["None", "fault"]
    assert model.training["left_out"] == {"n": "counts rows", "flat": "constant"}
    assert model.training["skipped_rows"] == 2
    assert model.scores["model"]["balanced_accuracy"] > 0.9


def test_same_seed_same_file_and_test_rows_choose_nothing(bench, tmp_path):
    def trained(name, log=bench, **settings):
        return fpgafc.train(
            "dsae", log, **HFR, **QUICK, split="time", out=tmp_path / name, **settings
        )

    first, _ = trained("a"), trained("b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert trained("c", seed=1).graph.fingerprint != first.graph.fingerprint
    changed = bench.copy()
    changed.loc[1500:, "StaVol (V)"] *= 3
    other = trained("d", changed)
    assert other.graph.fingerprint == first.graph.fingerprint
    np.testing.assert_array_equal(other.known.inputs, first.known.inputs)

    # The saved model is the one that was scored.
    again = fpgafc.evaluate(tmp_path / "a", bench[1500:])["scores"]
    assert again == {name: first.scores[name] for name in ("model", "logistic", "majority")}


def test_the_kl_penalty_and_pruning_do_their_jobs():
    bench = fpgafc.simulate_bench(7000)

    def mean_activation(**settings):
        from fpgafc.models.dsae import DsaeTrainer
        from fpgafc.models.settings import DsaeSettings

        x = bench.iloc[:, 1:11].apply(lambda v: (v - v.mean()) / v.std()).to_numpy("f")
        classes = np.digitize(bench["HFR (mOhm)"], [89, 91])
        trainer = DsaeTrainer(
            DsaeSettings(hidden=(8,), epochs=15, **settings), x, classes, lambda *_: None
        )
        return np.tanh(trainer.train_float()(x)[1]).mean()

    assert mean_activation(kl_weight=0) > 0.15
    assert mean_activation(kl_weight=10, target_activation=0.05) == pytest.approx(0.05, abs=0.02)
    graph = fpgafc.train("dsae", bench, **HFR, **QUICK, sparsity=0.8, lut_price=0).graph
    assert 0.15 * 80 <= np.count_nonzero(graph.nodes[1].attrs["weights"]) <= 0.2 * 80


def test_the_estimator(tmp_path):
    log = rough_log().dropna()
    X, y = log[["tiny", "huge", "flat"]], log["state"]
    estimator = clone(fpgafc.DSAEClassifier(**QUICK).set_params(epochs=8))
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    assert estimator.fit(X, y).score(X, y) > 0.98
    probabilities = estimator.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (estimator.classes_[probabilities.argmax(axis=1)] == estimator.predict(X)).all()
    estimator.save(tmp_path / "m.fpgafc")
    # A signal that never moved in training has no say when it does move.
    assert (
        fpgafc.load(tmp_path / "m.fpgafc").predict(log.assign(flat=9)) == estimator.predict(X)
    ).all()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, ["--target", "HRF"], "no column 'HRF'. Did you mean 'HFR (mOhm)'?"),
        (None, ["--features", "StaVolt"], "Did you mean 'StaVol (V)'?"),
        (None, ["--features", "StaVol,hfr"], "cannot be a feature too"),
        (None, ["--bins", "10,20"], "only one class"),
        (None, ["--bins", "90,500"], "'HFR (mOhm) ≥ 500' has 0 training rows"),
        (None, ["--bins", "91,89"], "numbers that rise"),
        (None, ["--rows", ":30"], "too few rows"),
        (None, ["--sparsity", "1.5"], "sparsity takes a number from 0 to 0.95"),
        (None, ["--out", "log.csv"], "is also an input"),
        (
            "StaVol (V)",
            [],
            "log.csv, line 12: column 'StaVol (V)' has 'oops', which is not a number",
        ),
        ("HFR (mOhm)", [], "log.csv, line 12: column 'HFR (mOhm)' has 'oops'"),
    ],
)
def test_bad_input_is_named_and_nothing_is_lost(change, options, message, cli, bench, tmp_path):
    if change:
        bench = bench.astype({change: object})
        bench.loc[10, change] = "oops"
    bench.to_csv("log.csv", index=False)
    (tmp_path / "m.fpgafc").write_text("earlier")
    usual = ["--target", "HFR", "--bins", "89,91", "--out", "m.fpgafc"]
    assert message in cli("train", "dsae", "log.csv", *usual, *options, fails=True)
    assert (tmp_path / "m.fpgafc").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log.csv", "m.fpgafc"]


def test_a_measurement_needs_bins(bench):
    with pytest.raises(fpgafc.FpgafcError, match=r"--bins [\d.]+,[\d.]+"):
        fpgafc.train("dsae", bench, target="HFR")


@pytest.mark.parametrize("split", ["blocks", "class-tail"])
@pytest.mark.parametrize("sizes", [(300, 300, 270), (1000, 20, 40), (12, 900, 8)])
def test_every_class_is_on_both_sides(split, sizes):
    classes = np.repeat([0, 1, 2], sizes)
    test = held_out_rows(classes, split, 0.75)
    assert set(classes[test]) == set(classes[~test]) == {0, 1, 2}
    assert test.mean() == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_scores_agree_with_scikit_learn(seed):
    actual, predicted = np.random.default_rng(seed).integers([[4], [3]], size=(2, 200))
    scores = class_scores(actual, predicted, 4)
    theirs = metrics.precision_recall_fscore_support(
        actual, predicted, average="weighted", zero_division=0
    )
    assert [scores[key] for key in ("precision", "recall", "f1")] == pytest.approx(theirs[:3])
    assert scores["mse"] == pytest.approx(metrics.mean_squared_error(actual, predicted))
    assert scores["confusion"] == metrics.confusion_matrix(actual, predicted).tolist()
