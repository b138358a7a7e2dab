import numpy as np
import pandas as pd
import pytest

import fpgafc

TABLE_I = {"Power": 24.2, "CurrD": 222.4, "StaVol": 363.8, "Var": 76, "WaterTempOut": 68.5}
TABLE_I |= {"H2PressIn": 165.5, "HCPPower": 0.43, "AirPressIn": 145.6, "AirFlow": 28.6, "HFR": 88.1}


def test_the_bench_starts_where_the_papers_table_does(cli):
    assert cli("simulate", "bench", "--out", "b.csv")["rows"] == 36_363
    log = fpgafc.read_log("b.csv")
    assert log.is_simulated
    for name, value in TABLE_I.items():
        assert log.numbers(name)[:4].mean() == pytest.approx(value, rel=0.04)


@pytest.mark.parametrize("seed", range(5))
def test_no_class_is_rare(seed):
    classes = np.digitize(fpgafc.simulate_bench(seed=seed)["HFR (mOhm)"], [89, 91])
    assert pd.Series(classes).value_counts(normalize=True).min() >= 0.15


def test_the_bench_stays_fixed():
    means = fpgafc.simulate_bench().iloc[:, 1:12].mean()
    recorded = [53.111888, 532.23095, 341.41038, 121.00993, 70.767349, 181.20842]
    recorded += [757.64381, 0.62028848, 161.26582, 56.032998, 91.341322]
    assert means.tolist() == pytest.approx(recorded, rel=1e-6)


def test_the_reference_task_stays_fixed():
    log = fpgafc.simulate_ageing().log.iloc[:, 1:5]
    assert [*log.mean(), *log.std()] == pytest.approx(
        [
            3.1409385,
            58.186703,
            54.232418,
            0.62536353,
            0.27161967,
            16.880647,
            5.8780865,
            0.055155539,
        ],
        rel=1e-6,
    )


def test_an_ageing_run_and_its_truth(cli):
    options = ["--load", "steady", "--cells", 8, "--seed", 4, "--out", "a.csv", "--truth", "t.csv"]
    result = cli("simulate", "ageing", *options)
    log, truth = pd.read_csv("a.csv"), pd.read_csv("t.csv")
    cells, voltage = log.filter(regex=r"U\d"), log["Utot (V)"]
    assert cells.shape[1] == 8 and (cells.sum(axis=1) - voltage).abs().max() < 0.01
    assert (voltage - truth["Rated voltage (V)"]).abs().mean() < 0.01
    assert truth["Irreversible loss (V)"].is_monotonic_increasing
    for stop in (round(10 * hours) for hours in result["stop_hours"][:5]):
        assert voltage[stop + 1 : stop + 21].mean() > voltage[stop - 21 : stop - 1].mean() + 0.01
    end = round(10 * result["end_of_life_hours"]["3.5"])
    assert voltage[end - 50 : end].median() / voltage[:10].median() == pytest.approx(
        0.965, abs=0.003
    )
