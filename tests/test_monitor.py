import json
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from conftest import ROOT

import fpgafc
from fpgafc.runtime.errors import InputError

LSTM, DSAE = ROOT / "overlays/lstm.fpgafc", ROOT / "overlays/dsae.fpgafc"
RULES = {"alarms": ["forecast_1h<3.3", "dsae.prediction=2"], "debounce": 2}


@pytest.fixture
def rows(bench):
    return (
        fpgafc.simulate_ageing(20)
        .log.iloc[:, :4]
        .join(bench.iloc[::10, 1:11].reset_index(drop=True))
    )


def records(path, *without):
    lines = [json.loads(line) for line in path.read_text().splitlines() if line.endswith("]}")]
    return [{key: own for key, own in line.items() if key not in without} for line in lines]


def test_two_models_give_what_predict_gives(rows, tmp_path):
    alarms = []
    fpgafc.monitor([LSTM, DSAE], rows, log=tmp_path / "log", on_alarm=alarms.append, **RULES)
    outputs = [record["outputs"] for record in records(tmp_path / "log")]
    for model, column in ((LSTM, "forecast_1h_low"), (DSAE, "prediction"), (DSAE, "margin")):
        found = np.array([own[f"{model.stem}.{column}"] for own in outputs], float)
        np.testing.assert_array_equal(found, fpgafc.predict(model, rows)[column])
    assert {alarm.rule for alarm in alarms} == set(RULES["alarms"])


def test_alarms_are_debounced_and_a_stuck_sensor_is_flagged(dsae, bench):
    classifier, alarms = fpgafc.load(dsae), []
    classes = classifier.predict(bench)
    sound, dry = (bench[classes == label].to_dict("records") for label in (0, 2))
    gap = {**dry[0], "StaVol (V)": "error"}
    watcher = fpgafc.Monitor(
        {"m": classifier}, alarms=["prediction != 0"], on_alarm=alarms.append, stale_rows=20
    )
    for row in [*dry[:2], sound[0], *dry[:2], gap, dry[2], *sound[:2], dry[3], *sound[:3]]:
        watcher.push(row)
    assert [(alarm.row, alarm.raised) for alarm in alarms] == [(6, True), (12, False)]
    for row in bench[::40][:25].assign(**{"StaVol (V)": 350.0}).to_dict("records"):
        latest = watcher.push(row)
    assert latest["stale"] == ["StaVol (V)"] and "stale_sensors>0" in watcher.active_alarms


@pytest.mark.parametrize("loss", ["nothing", "the checkpoint", "the end of the log"])
def test_a_restart_goes_on_as_if_nothing_had_happened(loss, rows, tmp_path):
    source, log, state = (tmp_path / name for name in ("rows.csv", "log", "log.state"))

    def watch(count, log=log):
        rows[:count].to_csv(source, index=False)
        return fpgafc.monitor([LSTM, DSAE], source, log=log, **RULES)["rows"]

    watch(60)
    early = state.read_bytes()
    assert watch(120) == 60
    if loss != "nothing":
        state.write_bytes(early if loss == "the end of the log" else b'{"log_')
        log.write_bytes(log.read_bytes()[: -2000 if loss == "the end of the log" else None])
    kept = log.read_bytes()
    watch(200), watch(200, tmp_path / "unbroken")
    assert records(log) == records(tmp_path / "unbroken") and log.read_bytes().startswith(kept)


def test_a_growing_file_and_a_pipe(rows, tmp_path):
    text = "Stack 7\n" + rows.to_csv(index=False, sep=";", decimal=",")
    source = tmp_path / "rows.csv"
    source.touch()

    def grow():
        for start in range(0, len(text), 997):  # the cuts fall in the middle of lines
            with source.open("a") as file:
                file.write(text[start : start + 997])
            time.sleep(0.02)

    threading.Thread(target=grow).start()
    fpgafc.monitor(LSTM, source, follow=True, idle_seconds=2, log=tmp_path / "file")
    command = [sys.executable, "-m", "fpgafc", "monitor", LSTM, "-", "--log", tmp_path / "pipe"]
    subprocess.run(command, input=text, text=True, check=True, timeout=120)
    fpgafc.monitor(LSTM, rows, log=tmp_path / "frame")
    file, pipe, frame = (records(tmp_path / name, "position") for name in ("file", "pipe", "frame"))
    assert len(frame) == len(rows) and file == pipe == frame


def test_a_row_of_units_counts_and_a_bad_time_is_a_gap(rows, tmp_path):
    lines = rows.iloc[:, :4].assign(**{"Time (h)": (3600 * rows["Time (h)"]).round()})
    lines = lines.astype(object).to_csv(index=False, header=False).splitlines()
    lines[100] = "error," + lines[100].partition(",")[2]
    source, log = tmp_path / "rows.csv", tmp_path / "log"
    for count in (1, 50, 200):
        source.write_text("\n".join(["Time,Utot,I,TinWAT", "s,V,A,C", *lines[:count], ""]))
        fpgafc.monitor(LSTM, source, log=log)
    rows.loc[100, "Utot (V)"] = np.nan
    found = np.array([record["outputs"]["lstm.forecast_1h"] for record in records(log)], float)
    np.testing.assert_array_equal(found, fpgafc.predict(LSTM, rows)["forecast_1h"])


def test_mistakes_are_named(rows, tmp_path):
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for options, message in [
        ({"alarms": ["forecast_2h<3"]}, "lstm.forecast_1h"),
        ({"alarms": ["saturated=True"]}, "exactly one"),
        ({"alarms": ["prediction=7"]}, r"one of \[0, 1, 2\]"),
        ({"log": tmp_path / "rows.csv"}, "not a monitor's log"),
    ]:
        with pytest.raises(InputError, match=message):
            fpgafc.monitor([LSTM, DSAE], rows, **options)
    with fpgafc.Monitor({"m": fpgafc.load(DSAE)}, log=tmp_path / "log"):
        with pytest.raises(InputError, match="another monitor"):
            fpgafc.monitor(DSAE, rows, log=tmp_path / "log")
    with pytest.raises(InputError, match="other models"):
        fpgafc.monitor(LSTM, rows, log=tmp_path / "log")
