"""The building blocks of the simulators. Time is counted in rows."""

from __future__ import annotations

import numpy as np
from scipy.signal import lfilter

from fpgafc.runtime.errors import InputError

MAX_ROWS = 5_000_000


def check_rows(rows: int) -> None:
    if not 1 <= rows <= MAX_ROWS:
        raise InputError(f"the number of rows must be from 1 to {MAX_ROWS:,}, not {rows}")


def lag(values: np.ndarray, rows: float) -> np.ndarray:
    """A first-order lag that starts settled."""
    keep = np.exp(-1 / rows)
    return lfilter([1 - keep], [1, -keep], values - values[0]) + values[0]


def wander(rng: np.random.Generator, count: int, spread: float, rows: float) -> np.ndarray:
    """Smooth noise that starts at zero."""
    kicks = rng.normal(0, spread * np.sqrt(2 * rows), count)
    kicks[0] = 0
    return lag(lag(kicks, rows), rows / 6)
