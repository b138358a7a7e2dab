"""A simulated test bench: a 440-cell PEM stack under load cycles, logged once a second.

The signals and their scale follow Table I of the DSAE paper. Benchmarks and reference models rest
on these numbers, so the model is fixed: a test holds it to recorded values.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from fpgafc.data.signals import check_rows, lag, wander

DEFAULT_ROWS = 36_363
HFR = "HFR (mOhm)"
BINS = (89.0, 91.0)

_CELLS, _AREA_CM2, _FARADAY = 440, 300.0, 96_485.0
_LOAD_LEVELS = ((120, 280), (350, 650), (750, 1100))  # mA/cm2: low, medium and high


def simulate_bench(rows: int = DEFAULT_ROWS, seed: int = 0) -> pd.DataFrame:
    check_rows(rows)
    rng = np.random.default_rng(seed)

    def sensed(values: np.ndarray, noise: float, decimals: int) -> np.ndarray:
        return np.round(values + rng.normal(0, noise, rows), decimals)

    density = lag(_load_cycles(rng, rows), 3)
    load, current = density / 1000, density * _AREA_CM2 / 1000
    # The controllers wander about their set points, as an operator's test plan would move them.
    stoichiometry = (1.9 + 0.85 * np.exp(-(load - 0.22) / 0.35)) * np.exp(
        wander(rng, rows, 0.09, 90)
    )
    air_flow = lag(stoichiometry * current * _CELLS / (4 * _FARADAY) / 0.21 * 28.97, 2)
    air_pressure = lag(134 + 52 * load + wander(rng, rows, 7, 120), 4)
    hydrogen_pressure = air_pressure + 20 + wander(rng, rows, 1.5, 30)
    temperature = lag(66.5 + 8 * load + wander(rng, rows, 3, 150), 35)
    recirculation = np.exp(wander(rng, rows, 0.12, 100))
    pump_power = (0.33 + 0.5 * load) * recirculation**2
    valve_current = 420 + 610 * load + 0.8 * (hydrogen_pressure - 165)

    # Water activity at the cathode: product water against what the air can carry away.
    saturation_kpa = 0.61121 * np.exp(
        (18.678 - temperature / 234.5) * temperature / (257.14 + temperature)
    )
    water, dry_air = current * _CELLS / (2 * _FARADAY), air_flow / 28.97
    activity = (air_pressure + 101.3) * water / (water + dry_air) / saturation_kpa
    # The current drags water off the anode, and the pump brings some back.
    activity *= recirculation**0.5 * np.exp(1.6 * load - 2.2 * load**2) * 0.62
    wet = np.clip(activity, 0, 1)
    settled = 0.043 + 17.81 * wet - 39.85 * wet**2 + 36 * wet**3  # Springer et al. 1991
    water_content = lag(settled + 1.4 * np.clip(activity - 1, 0, 2), 4)
    conductivity = (0.005139 * water_content - 0.00326) * np.exp(
        1268 * (1 / 303 - 1 / (temperature + 273.15))
    )
    resistance = 0.0579 + 0.00025 / conductivity  # Ohm cm2: contacts, then the membrane

    flooding = lag(np.clip(activity - 1, 0, None), 20)
    cell_voltage = (
        0.985
        - 0.0275 * np.log(density / 1.3)
        - resistance * load
        - (0.012 + 0.05 * flooding) * load * np.exp(1.2 * load)
        + 0.018 * np.log((air_pressure + 101.3) / 247)
        + 0.0004 * (temperature - 68)
    )
    spread = 55 + 85 * load + 260 * flooding + 9 * np.clip(10 - water_content, 0, None) * load
    voltage, measured = sensed(_CELLS * cell_voltage, 0.15, 1), sensed(density, 0.2, 1)
    return pd.DataFrame(
        {
            "Time (s)": np.arange(1, rows + 1),
            "Power (kW)": sensed(_CELLS * cell_voltage * current / 1000, 0.1, 1),
            "CurrD (mA/cm2)": measured,
            "StaVol (V)": voltage,
            "Var (mV2)": np.round(spread * np.exp(rng.normal(0, 0.06, rows))).astype(int),
            "WaterTempOut (C)": sensed(temperature, 0.05, 1),
            "H2PressIn (kPaG)": sensed(hydrogen_pressure, 0.15, 1),
            "ValveCurr (mA)": sensed(valve_current, 4, 0),
            "HCPPower (kW)": sensed(pump_power, 0.01, 2),
            "AirPressIn (kPaG)": sensed(air_pressure, 0.1, 1),
            "AirFlow (g/s)": sensed(air_flow, 0.5, 1),
            HFR: sensed(1000 * resistance * _CELLS / _AREA_CM2, 0.2, 1),
            "Source": "simulated",
        }
    )


def _load_cycles(rng: np.random.Generator, rows: int) -> np.ndarray:
    """Up through the levels and down again, with a ramp to each and a hold on it."""
    times, levels = [0.0, 60.0], [222.4, 222.4]
    while times[-1] < rows:
        for low, high in (*_LOAD_LEVELS[1:], *_LOAD_LEVELS[1::-1]):
            ramp, hold = rng.uniform(15, 45), rng.uniform(40, 140)
            times += [times[-1] + ramp, times[-1] + ramp + hold]
            levels += [rng.uniform(low, high)] * 2
    return np.interp(np.arange(rows), times, levels)
