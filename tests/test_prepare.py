import numpy as np
import pandas as pd
import pytest

import fpgafc
from fpgafc.runtime.errors import InputError

CAUSAL = [
    {"sample": "18min"},
    {"moving_mean": 9},
    {"savitzky_golay": 11},
    {"srsc": True},
    {"gaussian": 1},
]
CAUSAL += [{"rvlr": True, "power": True}]


def noisy(rows=2000):
    hours = np.arange(rows) / 10
    truth = 3.3 + 0.05 * np.sin(hours / 8)
    noise = np.random.default_rng(0).normal(0, 0.005, rows)
    return pd.DataFrame({"Time (h)": hours, "U (V)": truth + noise}), truth


@pytest.mark.parametrize("options", CAUSAL, ids=str)
def test_later_rows_never_change_earlier_ones(options):
    log = fpgafc.simulate_ageing(100).log
    log.loc[[200, 590], "Utot (V)"] = 9.0
    whole, head = (fpgafc.prepare(rows, **options) for rows in (log, log[:600]))
    pd.testing.assert_frame_equal(whole[: len(head)], head)
    assert not whole.equals(log)


@pytest.mark.parametrize("protocol", ["causal", "paper"])
def test_each_filter_does_its_job(protocol):
    log, truth = noisy()

    def error(log, **options):
        return np.std(fpgafc.prepare(log, protocol=protocol, **options)["U (V)"] - truth)

    assert error(log, moving_mean=5) < 0.003 and error(log, savitzky_golay=61) < 0.003
    assert error(log, gaussian=1, seed=1) == pytest.approx(0.033, rel=0.1)
    cubic = log.assign(**{"U (V)": (log["Time (h)"] / 100) ** 3})
    pd.testing.assert_series_equal(
        fpgafc.prepare(cubic, savitzky_golay=21, protocol=protocol)["U (V)"], cubic["U (V)"]
    )
    log.loc[[900, 1700], "U (V)"] = 1.0
    mended = fpgafc.prepare(log, srsc=True, protocol=protocol)["U (V)"]
    assert mended[900] in mended[800:900].tolist() and mended.min() > 3.2


def test_what_needs_the_future_is_for_plots_only(cli):
    log, truth = noisy()
    log.to_csv("log.csv", index=False)
    assert "--protocol paper" in cli(
        "prepare", "log.csv", "--wavelet", "--out", "p.csv", fails=True
    )
    cli("prepare", "log.csv", "--wavelet", "--protocol", "paper", "--out", "p.csv")
    assert np.std(pd.read_csv("p.csv")["U (V)"] - truth) < 0.002
    assert "the future" in cli("train", "lstm", "p.csv", "--target", "U", "--out", "m", fails=True)


def test_the_cgan_rebuilds_outliers_at_their_own_load():
    rng = np.random.default_rng(0)
    current = rng.choice([10.0, 40, 80], 1500)
    truth = 4.2 - 0.012 * current
    log = pd.DataFrame({"I (A)": current, "U (V)": truth + rng.normal(0, 0.005, 1500)})
    log.loc[::50, "U (V)"] = 3.5  # within the voltage's range, but wrong at every load
    rebuilt = fpgafc.prepare(log, cgan=["I"], protocol="paper")["U (V)"]
    assert np.abs(rebuilt - truth).max() < 0.04 and (rebuilt == log["U (V)"]).mean() > 0.95


def test_rvlr_recovers_the_degradation_under_dynamic_load():
    found, true = [], []
    for seed in range(5):
        run = fpgafc.simulate_ageing(3000, seed=seed)
        rated, hours = run.truth["Rated voltage (V)"], run.truth["Time (h)"]
        loss = fpgafc.prepare(run.log, rvlr=True, initial_hours=100)["RVLR (%)"].dropna()
        found.append(np.polyfit(hours[loss.index], loss, 1)[0])
        true.append(np.polyfit(hours, 100 * (1 - rated / rated[0]), 1)[0])
    assert found == pytest.approx(true, rel=0.2)


def test_indicators_of_the_measured_data(shared, cli):
    data = shared / "data"
    table = fpgafc.prepare(
        fpgafc.read_log(data / "dynamic/fc_dlc_46min.csv", time="time (s)"), rvlr=True
    )
    assert table["RVLR (%)"].notna().all() and table["RVLR (%)"].std() <= 1
    curve = data / "phm2014/polarization/FC1_Pola_T000.xlsx"
    cli(
        "prepare",
        data / "phm2014/FC1_30min.csv",
        "--rvlr",
        "--power",
        "--polarization",
        curve,
        "--out",
        "p.csv",
    )
    table = pd.read_csv("p.csv")
    assert table["RVLR (%)"][-20:].median() - table["RVLR (%)"][:20].median() == pytest.approx(
        3.8, abs=0.5
    )
    assert table["Power (W)"][0] == pytest.approx(3.317 * 70.164)
    published = {"FC1": [4.906, 4.840, 4.883, 4.916, 4.890, 4.985, 4.987, 4.981]}
    published["FC2"] = [4.603, 4.632, 4.706, 4.692, 4.763]
    for stack, values in published.items():
        cli("prepare", *(data / "phm2014/eis").glob(f"{stack}*"), "--hfr", "--out", "hfr.csv")
        assert pd.read_csv("hfr.csv")["HFR (mOhm)"].tolist() == pytest.approx(values, rel=0.005)


def test_hfr_of_a_circuit(tmp_path):
    frequency = np.logspace(0, 4, 200)
    impedance = 5 + 2j * np.pi * frequency * 1e-4 + 10 / (1 + 1j * frequency / 20)
    columns = {
        "Freq (Hz)": frequency,
        "Z_Real (mOhm)": impedance.real,
        "Z_Imag (mOhm)": impedance.imag,
    }
    pd.DataFrame(columns).to_csv(tmp_path / "run_T12.csv", index=False)
    found = fpgafc.hfr_from_spectra([tmp_path / "run_T12.csv"])
    assert found.iloc[0, 1:].tolist() == pytest.approx([12, 5 + 2 * np.pi * 1e-4 * 20], rel=1e-4)
    pd.DataFrame(columns)[:50].to_csv(tmp_path / "low.csv", index=False)
    with pytest.raises(InputError, match="never crosses"):
        fpgafc.hfr_from_spectra([tmp_path / "low.csv"])
