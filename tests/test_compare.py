"""`compare`, and the papers' own protocols."""

import sys

import numpy as np
import pandas as pd
import pytest

import fpgafc
from fpgafc.data.bench import BINS, HFR
from fpgafc.runtime.errors import InputError


def test_an_interrupted_comparison_resumes(cli, tmp_path, monkeypatch):
    log = fpgafc.simulate_ageing(100).log.rename(columns={"Utot (V)": "<b>U (V)"})
    log.to_csv("log.csv", index=False)
    arguments = ["compare", "log.csv", "--target", "<b>U", "--kinds", "rnn", "--seeds", "0,1"]
    arguments += ["--horizon", "1h,12min", "--epochs", 1, "--features", "I"]
    module, calls = sys.modules[fpgafc.compare.__module__], []

    def train(kind, log, **options):
        calls.append(options["seed"])
        if calls == [0, 1]:
            raise OSError("the disk is full")
        return fpgafc.train(kind, log, **options)

    monkeypatch.setattr(module, "train", train)
    assert "disk is full" in cli(*arguments, fails=True)
    result = cli(*arguments)
    assert cli(*arguments) == result and calls == [0, 1, 1]

    table = pd.read_csv(result["csv"]).set_index(["kind", "horizon"])
    models = [fpgafc.read_model(path) for path in tmp_path.glob("*/runs/*.fpgafc")]
    for name, key in (("rnn", "model"), ("persistence", "persistence"), ("ridge", "ridge")):
        for metric in ("rmse", "mae", "mape", "r2"):
            expected = np.mean([model.scores[key][metric] for model in models], axis=0)
            assert table.loc[name, metric][["1h", "12min"]].tolist() == pytest.approx(expected)
    assert (table.loc["rnn", ["rmse_spread", "weights", "multiplications"]] > 0).all(axis=None)
    page = (tmp_path / result["report"]).read_text()
    assert "&lt;b&gt;U" in page and "<b>U" not in page and "simulated data" in page

    # Other data must not be given the scores of the first.
    log.assign(**{"I (A)": log["I (A)"] + 1}).to_csv("log.csv", index=False)
    calls[:] = [0]
    assert "disk is full" in cli(*arguments, "--seeds", "1", fails=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": ["rnn", "gru"]}, "must be one of"),
        ({"kinds": ["dsae"]}, "for forecasters"),
        ({"train_fractions": [0.5, 1]}, "under 1"),
        ({"kinds": ["rnn"], "heads": 2}, "none of these kinds"),
        ({"width": 12}, "multiple of 8"),
        ({"protocol": "paper"}, "one kind"),
    ],
)
def test_a_bad_plan_is_refused_before_any_training(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        fpgafc.compare("no such file", target="U", out=tmp_path, **options)


def test_the_papers_smoothing_makes_noise_look_predictable(cli):
    noise = pd.DataFrame({"Time (h)": range(900), "U": np.random.default_rng(0).normal(9, 1, 900)})
    noise.to_csv("noise.csv", index=False)
    arguments = ["train", "redl", "noise.csv", "--target", "U", "--protocol", "paper"]
    assert "never a model" in cli(*arguments, "--out", "m", fails=True)
    result = cli(*arguments, "--epochs", 1, "--rounds", 1, "--window", 6)
    assert result["scores"]["persistence"]["r2"][0] > 0.8 and "not causal" in result["procedure"]
    assert result["horizons"] == ["1h"]


def test_the_other_papers_protocols(bench):
    split = fpgafc.train("dsae", bench, target=HFR, bins=BINS, protocol="paper", epochs=2)
    assert split["split"] == "random" and split["scores"]["model"]["accuracy"] > 0.6
    log = fpgafc.simulate_ageing(150).log
    options = {"epochs": 4, "steps": 1, "pretrain_epochs": 0, "features": ["I", "TinWAT"]}
    same_row = fpgafc.train("tabnet", log, target="Utot", protocol="paper", **options)
    assert same_row["horizons"] == ["0h"] and same_row["scores"]["model"]["r2"][0] > 0.5
