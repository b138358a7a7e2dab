"""Forecasters: causal, the same bits however they are fed, and sound on an endless stream."""

import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import fpgafc
from fpgafc.data.ageing import REFERENCE_TASK
from fpgafc.prognosis.linear import clear_gain
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.intervals import Interval
from fpgafc.runtime.sampling import Sampler

QUICK = {"epochs": 2, "units": 3}


@pytest.fixture(scope="module", params=["lstm", "tcn-gru"])
def model(request):
    return fpgafc.read_model(ROOT / "overlays" / f"{request.param}.fpgafc")


def uneven_log(seed=0, hours=60):
    """Rows at irregular times, with a short gap, a long one, a missing value and a stop."""
    log = fpgafc.simulate_ageing(hours, step_hours=0.04, seed=seed).log
    log = log[np.random.default_rng(seed).random(len(log)) < 0.6].reset_index(drop=True)
    log.loc[300, "I (A)"], log.loc[400:403, "Utot (V)"] = np.nan, 0.0
    return log.drop([*range(200, 205), *range(500, 560)]).reset_index(drop=True)


def assert_same(ours, theirs):
    pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(theirs), check_exact=True)


def joined(parts):
    return pd.concat(map(pd.DataFrame, parts), ignore_index=True)


@pytest.mark.parametrize("cut", [40, 199, 301, 520])
def test_later_rows_never_change_an_earlier_forecast(model, cut):
    log = uneven_log()
    changed = log.copy()
    changed.loc[cut:, ["Utot (V)", "I (A)"]] *= 0.8
    changed.loc[cut:, "Time (h)"] += 0.33
    before, after = (fpgafc.predict(model, each) for each in (log, changed))
    assert_same(before[:cut], after[:cut])
    assert not before["forecast_1h"][cut:].equals(after["forecast_1h"][cut:])


def test_rows_without_a_forecast(model):
    log = uneven_log()
    table = fpgafc.predict(model, log)
    time, empty = log["Time (h)"], table["forecast_1h"].isna()
    restart = time[time.diff() > 1].iloc[0]
    warming = (time < time[0] + 1.55) | time.between(restart, restart + 1.549)
    assert empty.equals(warming | log["I (A)"].isna() | (log["Utot (V)"] == 0))
    assert (table["forecast_1h_low"] < table["forecast_1h"])[~empty].all()


def test_any_chunking_gives_the_same_bits(model):
    log, forecaster = uneven_log(), fpgafc.load(model)
    whole, stream = forecaster.predict(log), forecaster.stream(7)
    assert_same(joined(stream.push(row) for row in log.to_dict("records")), whole)
    stream.reset()
    cuts = [0, 0, *sorted(np.random.default_rng(0).integers(len(log), size=9)), len(log)]
    assert_same(joined(stream.push(log[a:b]) for a, b in pairwise(cuts)), whole)


def test_streams_in_any_order_survive_a_restart_on_another_target(model, tmp_path):
    logs = [uneven_log(seed).assign(stream=number) for seed, number in enumerate((0, 37, 511))]
    mixed = pd.concat(logs).sort_values("Time (h)", kind="stable", ignore_index=True)
    parts = []
    for target, rows in zip(
        ("rtl", "cpu", "rtl"), (mixed[:700], mixed[700:1400], mixed[1400:]), strict=True
    ):
        with fpgafc.load(model, target) as forecaster:
            if parts:
                forecaster.load_state(tmp_path / "state")
            forecaster.predict(logs[1][:50])  # must disturb nothing
            parts.append(forecaster.push(rows, streams=rows["stream"]))
            forecaster.save_state(tmp_path / "state")
    for log in logs:
        own = joined(parts)[mixed["stream"] == log["stream"][0]].reset_index(drop=True)
        assert_same(own, fpgafc.load(model).predict(log))


def test_a_refused_call_changes_nothing(model):
    log, forecaster = uneven_log(), fpgafc.load(model)
    stream = forecaster.stream()
    first = stream.push(log[:100])
    with pytest.raises(InputError, match="time runs backwards"):
        stream.push(pd.concat([log[100:150], log[:1]]))
    state = json.loads(json.dumps(stream.state()))
    for spoilt in ({**state, "model": "0"}, {**state, "core": [0]}, {}):
        with pytest.raises(InputError, match="state"):
            stream.restore(spoilt)
    assert_same(joined([first, stream.push(log[100:])]), forecaster.predict(log))


def test_timestamps_and_other_units_give_the_same_forecasts(model):
    log = fpgafc.simulate_ageing(20).log
    forecaster, seconds = fpgafc.load(model), (log.pop("Time (h)") * 3600).round()
    stamps = pd.Timestamp("2026-05-01 08:00") + pd.to_timedelta(seconds, unit="s")
    even = forecaster.predict(log)
    for timed in (
        log.assign(**{"Time (s)": seconds}),
        log.assign(Timestamp=stamps),
        log.set_index(stamps),
    ):
        assert_same(forecaster.predict(timed), even)
        assert_same(fpgafc.predict(model, timed)[list(even)].reset_index(drop=True), even)


def test_a_new_stack_beats_ridge_and_stays_sound_for_100_000_steps(model):
    run = fpgafc.simulate_ageing(10_000, shape="root", seed=77).log
    scores = fpgafc.evaluate(model, run)["scores"]
    assert np.mean(np.divide(scores["model"]["rmse"], scores["ridge"]["rmse"])) < 0.8
    assert all(0.85 < share < 0.95 for share in scores["model"]["coverage"])
    # At the end of the long stream it does as well as a stream that is still young.
    old, young = (
        (fpgafc.predict(model, rows)["forecast_1h"].shift(10) - rows["Utot (V)"]).iloc[-4000:].std()
        for rows in (run, run[-6000:])
    )
    assert old == pytest.approx(young, rel=0.05)


def test_a_step_is_the_mean_of_its_rows_and_a_gap_is_held(model):
    task = replace(model.task, step_hours=1.0)
    hours, values = np.array([0, 0.2, 0.4, 1.1, 3.9]), np.outer([1.0, 2, 4, 9, 7], [1, 0, 0])
    steps = Sampler().push(task, hours.tolist(), values.tolist(), list(range(5)))
    assert (steps.base, steps.row) == ([1, 5, 5, 5, 7], [0, 3, 4, 4, 4])
    assert np.isnan(steps.measured).tolist() == [False, False, True, True, False]


@pytest.mark.parametrize("ahead", [1, 12, 48])
def test_intervals_follow_a_change_in_the_errors(ahead):
    measured = np.random.default_rng(0).standard_t(3, 8000) * np.repeat([5, 0.3], 4000)
    none, ages = np.zeros(8000), range(8000)
    forecasts, widths = np.array(Interval(ahead, first_width=1.0).run(measured, none, none, ages))
    inside = np.abs(measured[ahead:] - forecasts[:-ahead]) <= widths[:-ahead]
    assert inside[1000:4000].mean() == pytest.approx(0.9, abs=0.02)
    assert inside[6000:].mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("fault", ["expects a recovery", "misses a steady fall"])
def test_a_forecaster_that_has_gone_wrong_is_corrected(fault):
    noise = np.random.default_rng(0).normal(size=3000)
    falls = fault == "misses a steady fall"
    measured = -0.5 * np.arange(3000) + noise if falls else np.cumsum(noise)
    changes = 0 * noise if falls else -3 * noise
    forecasts = np.array(Interval(12, 3.0).run(measured, measured, changes, range(3000))[0])
    corrected, raw = (
        np.mean((f[1000:-12] - measured[1012:]) ** 2) for f in (forecasts, measured + changes)
    )
    assert corrected < 0.7 * raw


def test_luck_is_not_taken_for_a_gain():
    rng = np.random.default_rng(0)

    def overlapping():
        return np.convolve(rng.normal(size=611), np.ones(12), "valid")[:, None]

    assert sum(clear_gain(overlapping(), overlapping(), [12])[0] > 0 for _ in range(200)) <= 4
    errors = overlapping()
    assert clear_gain(0.8 * errors, errors, [12]) == pytest.approx(0.2)


def test_training_never_sees_the_held_out_rows():
    log = fpgafc.simulate_ageing(100, seed=5).log
    first = fpgafc.train("lstm", log, **REFERENCE_TASK, **QUICK)
    log.loc[600:, ["Utot (V)", "I (A)"]] *= 0.9
    second = fpgafc.train("lstm", log, **REFERENCE_TASK, **QUICK)
    assert first.graph.fingerprint == second.graph.fingerprint and first.task == second.task
    assert first.scores != second.scores


def test_inputs_are_chosen_and_dense_rows_resampled(cli):
    log = fpgafc.simulate_ageing(150, step_hours=0.02, cells=100, seed=2).log
    log["Noise"] = np.random.default_rng(0).normal(size=len(log))
    log.rename(columns={"Time (h)": "Time"}).to_csv("log.csv", index=False)
    options = [
        "--horizon",
        "12min,1h",
        "--step",
        "6min",
        "--epochs",
        2,
        "--units",
        3,
        "--channels",
        2,
    ]
    trained = cli(
        "train",
        "tcn-gru",
        "log.csv",
        "--target",
        "utot",
        "--time",
        "time (h)",
        *options,
        "--out",
        "m",
    )
    assert "I (A)" in trained["features"] and "Noise" not in trained["features"]
    assert cli("predict", "m", "log.csv", "--out", "p.csv")["rows"] == len(log)
    assert {"forecast_12min", "forecast_1h", "forecast_1h_high"} < set(pd.read_csv("p.csv"))
    assert cli("evaluate", "m", "log.csv")["horizons"] == ["12min", "1h"]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"horizon": "24"}, "write it like"),
        (None, {"horizon": "1min"}, "rows are 6min apart"),
        (None, {"horizon": "1h", "step": "25min"}, "whole number of steps"),
        (None, {"horizon": "59h"}, "too few rows"),
        (None, {"horizon": "20h", "train_fraction": 0.9}, "shorter than the longest horizon"),
        (None, {"bins": [1]}, "takes no bins"),
        (lambda log: log[::-1], {}, "time runs backwards"),
        (lambda log: log.drop(columns="Time (h)"), {}, "no time column"),
        (lambda log: log.assign(**{"Utot (V)": 3.3}), {}, "never changes"),
    ],
)
def test_bad_input_is_named(change, options, message):
    log = fpgafc.simulate_ageing(100).log
    with pytest.raises(InputError, match=message):
        fpgafc.train("lstm", change(log) if change else log, **REFERENCE_TASK | options)


def test_the_reference_designs_fit(model, tmp_path):
    built = fpgafc.build(model, out=tmp_path)
    assert built.resources["lut"] <= 6000 and built.resources["dsp"] <= 64
    assert all(
        built.resources_with_shell[kind] <= 0.7 * most for kind, most in built.budget.items()
    )
    assert "Forecasts with intervals" in (tmp_path / built.report).read_text()
