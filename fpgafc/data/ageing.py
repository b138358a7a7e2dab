"""A simulated ageing test, in operating hours, with the truth that a real one never shows.

The reference task rests on these numbers, so they are fixed: a test holds them to a record.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from fpgafc.data.signals import check_rows, lag, wander
from fpgafc.runtime.errors import InputError

LOADS = ("steady", "dynamic")
# The share of the irreversible loss at 1000 h that has come about at u thousand hours.
SHAPES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda u: u,
    "root": np.sqrt,
    "accelerating": lambda u: 0.5 * u + 0.5 * u**2,
    "knee": lambda u: 0.7 * u + 0.3 * np.logaddexp(0, (u - 0.6) / 0.05) * 0.05 / 0.4,
    "break-in": lambda u: 0.75 * u + 0.25 * (1 - np.exp(-u / 0.1)),
}
DROPS_PERCENT = (3.5, 4.0, 4.5, 5.0, 5.5)
REFERENCE_TASK: dict[str, Any] = {
    "target": "Utot (V)",
    "features": ["I (A)", "TinWAT (C)"],
    "horizon": ["12min", "30min", "1h"],
}
_RATED_AMPS, _RATED_CELSIUS, _MOST_CELL_COLUMNS = 70.0, 55.0, 64


@dataclass(frozen=True, eq=False)
class AgeingRun:
    log: pd.DataFrame
    # Without noise and at the rated load: the voltage, and each kind of loss in it.
    truth: pd.DataFrame
    stop_hours: list[float]

    def end_of_life_hours(self, drop_percent: float, after_hours: float = 0.0) -> float | None:
        """When the true voltage's 5 h median next lies that far under its first hour's."""
        hours, voltage = self.truth["Time (h)"], self.truth["Rated voltage (V)"]
        step = hours.iloc[-1] / max(len(hours) - 1, 1)
        median = voltage.rolling(max(round(5 / (step or 5)), 1), min_periods=1).median()
        limit = voltage[hours <= 1].median() * (1 - drop_percent / 100)
        below = hours[(median < limit) & (hours >= after_hours)]
        return float(below.iloc[0]) if len(below) else None


def simulate_ageing(
    hours: float = 1500,
    *,
    load: str = "dynamic",
    step_hours: float = 0.1,
    cells: int = 5,
    shape: str = "linear",
    seed: int = 0,
) -> AgeingRun:
    """With its defaults, this is the data of the reference task."""
    if load not in LOADS or shape not in SHAPES:
        raise InputError(f"the load is one of {', '.join(LOADS)}; the shape, {', '.join(SHAPES)}")
    if not (0 < step_hours <= hours <= 50_000 and 1 <= cells <= 1000):
        raise InputError("a run takes 1 to 1000 cells, and from one step to 50,000 hours")
    check_rows(rows := round(hours / step_hours))
    rng, time = np.random.default_rng(seed), np.arange(rows) * step_hours
    loss_at_1000_hours, reversible_volts = rng.uniform(0.022, 0.04), rng.uniform(0.005, 0.011)
    stops = np.cumsum(rng.uniform(140, 190, 400))
    stops = stops[stops < hours]
    irreversible = loss_at_1000_hours * SHAPES[shape](np.minimum(time, 5000) / 1000)
    since_stop = time - np.append(0, stops)[np.searchsorted(stops, time, side="right")]
    reversible = reversible_volts * (1 - np.exp(-since_stop / 70))

    current, temperature = _operation(rng, rows, step_hours, dynamic=load == "dynamic")
    healthy = _cell_voltage(current, temperature, step_hours)
    # The loss is mostly resistive, so it grows with the load.
    loss = (irreversible + reversible) * (0.4 + 0.6 * current / _RATED_AMPS)
    drift = wander(rng, rows, 0.0005, 12 / step_hours)
    weakness = rng.lognormal(0, 0.15, cells)
    weakness /= weakness.mean()
    stack = cells * (healthy + drift - loss + rng.normal(0, 0.0007, rows))

    log = {
        "Time (h)": time.round(6),
        "Utot (V)": stack.round(4),
        "I (A)": (current + rng.normal(0, 0.05, rows)).round(2),
        "TinWAT (C)": (temperature + rng.normal(0, 0.03, rows)).round(2),
    }
    for cell in range(cells if cells <= _MOST_CELL_COLUMNS else 0):
        own = stack / cells - (weakness[cell] - 1) * loss + rng.normal(0, 0.0003, rows)
        log[f"U{cell + 1} (V)"] = own.round(4)
    rated = _cell_voltage(np.full(1, _RATED_AMPS), np.full(1, _RATED_CELSIUS), step_hours)
    truth = {
        "Time (h)": log["Time (h)"],
        "Rated voltage (V)": cells * (rated - irreversible - reversible),
        "Irreversible loss (V)": cells * irreversible,
        "Reversible loss (V)": cells * reversible,
    }
    marked = (pd.DataFrame({**columns, "Source": "simulated"}) for columns in (log, truth))
    return AgeingRun(next(marked), next(marked), stops.round(1).tolist())


def _operation(
    rng: np.random.Generator, rows: int, step_hours: float, *, dynamic: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The current and the coolant's temperature."""
    if not dynamic:
        return np.full(rows, _RATED_AMPS), _RATED_CELSIUS + wander(rng, rows, 0.1, 5 / step_hours)
    # A duty cycle of 3 h, whose depth wanders so that it never quite repeats.
    depth = 22 * np.exp(wander(rng, rows, 0.15, 20 / step_hours))
    swing = depth * np.sin(2 * np.pi * np.arange(rows) * step_hours / 3)
    current = np.clip(58 + swing + wander(rng, rows, 5, 20 / step_hours), 8, 110)
    return current, _RATED_CELSIUS + wander(rng, rows, 5.5, 10 / step_hours)


def _cell_voltage(current: np.ndarray, temperature: np.ndarray, step_hours: float) -> np.ndarray:
    """A healthy cell. Its water balance lags the load, and it suffers when dry and when wet."""
    load = current / _RATED_AMPS
    inside = lag(temperature + 9 * (load - 1), 0.3 / step_hours)
    water = lag(load * np.exp(-(inside - _RATED_CELSIUS) / 22), 0.35 / step_hours)
    drying, flooding = 0.09 * expit((0.68 - water) / 0.04), 0.06 * expit((water - 0.92) / 0.03)
    kinetic = 0.775 - 0.03 * np.log(load) + 0.0006 * (inside - _RATED_CELSIUS)
    return kinetic - (0.105 + drying) * load - lag(flooding, 0.15 / step_hours) * load
