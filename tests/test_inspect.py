import numpy as np
import pandas as pd
import pytest

import fpgafc
from fpgafc.data.relevance import judge_features


def test_inspect_finds_what_was_planted(cli, tmp_path):
    log = (
        fpgafc.simulate_ageing(100, load="steady").log.drop(range(300, 340)).reset_index(drop=True)
    )
    log.loc[[50, 700], "I (A)"], log.loc[500:599, "U2 (V)"], log.loc[5, "U1 (V)"] = 200, 0.6, np.nan
    log["<b>cubed"] = (log["Utot (V)"] - 3) ** 9
    log.to_csv("log.csv", index=False)
    result = cli("inspect", "log.csv", "--target", "utot", "--out", "page.html")
    assert (result["rows"], result["columns"], result["units"][1]) == (960, list(log), "V")
    assert result["time"]["step_seconds"] == pytest.approx(360)
    assert result["time"]["longest_gaps"] == [{"at_hours": 29.9, "hours": pytest.approx(4.1)}]
    signals = result["signals"]
    assert {name: own["spikes"] for name, own in signals.items() if own["spikes"]} == {"I (A)": 2}
    assert [own["stuck"] for own in signals.values() if own["stuck"]] == [
        {"from": "log.csv, line 502", "rows": 100}
    ]
    assert signals["U1 (V)"]["missing"] == 1 and result["suspect"] is None
    for method in ("pearson", "spearman", "kendall"):
        assert signals["U1 (V)"][method] == pytest.approx(
            log["U1 (V)"].corr(log["Utot (V)"], method)
        )
    assert "<b>cubed" not in (tmp_path / "page.html").read_text()


def test_training_stops_where_a_logger_hung_but_not_where_the_stack_did(cli):
    log = fpgafc.simulate_ageing(100).log
    off = log.copy()
    off.iloc[400:600, 1:-1] = 0.0
    assert fpgafc.inspect(off)["suspect"] is None
    log.iloc[733:, 1:-1] = log.iloc[732, 1:-1].to_numpy(float)
    log.to_csv("log.csv", index=False)
    assert "--hours :73.3" in cli(
        "train", "lstm", "log.csv", "--target", "Utot", "--out", "m", fails=True
    )


def test_only_the_corrupt_log_is_suspect(shared, cli):
    logs = [path for path in (shared / "data").rglob("*.*") if path.suffix != ".md"]
    suspects = [path for path in logs if fpgafc.inspect(path)["suspect"]]
    assert len(logs) > 25 and [path.name for path in suspects] == ["FC2_corrupt_from_505h.csv"]
    message = cli("train", "tcn-gru", suspects[0], "--target", "Utot", "--out", "m", fails=True)
    assert "from 505 h" in message and "--hours :505," in message
    assert cli("inspect", suspects[0], "--hours", ":505")["suspect"] is None


@pytest.mark.parametrize("seed", range(3))
def test_a_classifier_keeps_what_matters_even_nonlinearly(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(2000, 6)), columns=["line", "bend", "a", "b", "n1", "n2"])
    measured = (table["line"] + table["bend"] ** 2 + 2 * table["a"] * table["b"]).to_numpy()
    classes = np.digitize(measured, [0, 2])
    table["in other units"], table["code"] = (measured * 1e-3).round(5), 10 - 3 * classes
    assert judge_features(table.to_numpy(), list(table), classes, measured) == {
        **dict.fromkeys(["n1", "n2"], "no clear gain"),
        **dict.fromkeys(["in other units", "code"], "restates the target"),
    }
