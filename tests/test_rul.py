import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import fpgafc
from fpgafc.prognosis.life import backtest_scores, phm_score
from fpgafc.runtime.errors import InputError


def falling(hours=500, volts_per_hour=1e-4):
    time = np.arange(0, hours, 0.25)
    noise = np.random.default_rng(0).normal(0, 0.001, len(time))
    return pd.DataFrame({"Time (h)": time, "U (V)": 3.3 - volts_per_hour * time + noise})


def test_a_straight_fall(cli, tmp_path):
    log = falling()
    log.loc[800:839, "U (V)"] -= 0.1  # a dip that recovers is not the end of life
    log.to_csv("log.csv", index=False)
    options = ["--drop", "1,3,60", "--initial", 3.3, "--cells", 5, "--stops", 1e5, "--out", "p.png"]
    result = cli("rul", "log.csv", "--target", "u", *options)
    assert result["rul_hours"][::2] == [0, None]
    assert result["rul_low"][1] < 490 < result["rul_high"][1]
    assert result["rul_hours"][1] == pytest.approx(490, rel=0.2)
    assert result["earlier_dips"][1] == [pytest.approx([202.5, 212.5], abs=0.6)]
    assert result["microvolts_per_hour_per_cell"] == pytest.approx(20, rel=0.15)
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_reversible_loss_is_told_from_irreversible():
    run = fpgafc.simulate_ageing(800, load="steady", seed=1003)
    result, truth = fpgafc.rul(run.log, target="Utot", drop=[6]), run.truth.iloc[-1]
    assert result["stop_hours"] == pytest.approx(run.stop_hours, abs=1.5)
    for kind in ("Irreversible", "Reversible"):
        percent = 100 * truth[f"{kind} loss (V)"] / result["initial"]
        assert result[f"{kind.lower()}_percent"] == pytest.approx(percent, abs=0.2)
    assert result["microvolts_per_hour_per_cell"] == pytest.approx(
        1e6 * truth["Irreversible loss (V)"] / 4000, rel=0.1
    )
    assert result["weakest_cell"]["column"] == run.log.filter(regex=r"U\d")[-100:].mean().idxmin()
    often = fpgafc.rul(run.log, target="Utot", drop=[6], stops=list(range(810, 5000, 10)))
    assert often["rul_hours"][0] > result["rul_hours"][0] + 50


def test_a_back_test_beats_the_line_on_a_bent_trend():
    log = fpgafc.simulate_ageing(
        1500, load="steady", step_hours=0.5, shape="accelerating", seed=1002
    ).log
    scores = fpgafc.rul(log, target="power", drop=[5], backtest=True)["backtest"]
    assert scores["model"]["median_error_hours"] < scores["line"]["median_error_hours"]


def test_the_scores_follow_their_definitions():
    assert phm_score(np.array([-20, 0, 20])).tolist() == [0.0625, 1, 0.5]
    guesses = {100: 50, 200: 330, 300: 200, 400: 125}
    cases = [
        {
            "origin": at,
            "drop": 3,
            "true": 500 - at,
            "model": life,
            "low": life - 10,
            "high": life + 10,
            "line": None,
        }
        for at, life in guesses.items()
    ]
    scores = backtest_scores(cases)
    model = scores["model"]
    assert (model["alpha_lambda"], model["coverage"], model["prognostic_horizon_hours"]) == (
        0.5,
        0.25,
        300,
    )
    assert model["median_error_hours"] == 27.5 and scores["line"]["median_error_hours"] is None


def test_dynamic_load_and_a_forecaster():
    log, model = fpgafc.simulate_ageing(400, seed=1000).log, ROOT / "overlays/lstm.fpgafc"
    with pytest.raises(InputError, match="--target RVLR"):
        fpgafc.rul(log, target="Utot", drop=[3])
    assert fpgafc.rul(log, target="rvlr", drop=[15])["rul_low"][0] > 100
    with pytest.raises(InputError, match="at least 48 h"):
        fpgafc.rul(falling(20), target="U", drop=[3])
    steady = fpgafc.simulate_ageing(400, load="steady", seed=1000).log
    alone, informed = (
        fpgafc.rul(steady, target="Utot", drop=[5], model=m)["rul_hours"] for m in (None, model)
    )
    assert alone != informed and informed == pytest.approx(alone, rel=0.3)


def test_the_monitor_shows_the_same_life_across_a_restart(tmp_path):
    log = fpgafc.simulate_ageing(60, load="steady", step_hours=0.25, seed=1000).log
    options = {"rul_drop": [2], "log": tmp_path / "log", "alarms": ["rul.hours_2<1e5"]}
    fpgafc.monitor(ROOT / "overlays/lstm.fpgafc", log[:150], **options)
    result = fpgafc.monitor(ROOT / "overlays/lstm.fpgafc", log[150:], **options)
    offline = fpgafc.rul(log[:-4], target="Utot", drop=[2])["rul_hours"][0]
    assert result["latest"]["outputs"]["rul.hours_2"] == pytest.approx(offline, rel=0.15)
    assert result["active_alarms"] == options["alarms"]
