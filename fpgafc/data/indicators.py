"""Health indicators: power, relative voltage loss rate (RVLR), and HFR from a spectrum."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from fpgafc.data.log import Log
from fpgafc.runtime.columns import bare_name, split_unit
from fpgafc.runtime.errors import InputError

_NAMES = {
    "voltage": r"utot|ustack|vstack|estack|stack(volt|voltage)|stavol|voltage|u|v",
    "current": r"i|current|(stack|load)current|istack|currd",
    "frequency": r"z?freq.*|f|f/hz",
    "real": r"z?re(al)?(\W.*|z)?|r(/.*)?|z'",
    "imaginary": r"-?z?im(ag(inary)?)?(\W.*|z)?|i/.*|-?z''",
}


def find_signal(log: Log, role: str, named: str | None = None) -> str:
    if named:
        return log.resolve(named)
    found = [name for name in log.columns if re.fullmatch(_NAMES[role], bare_name(name))]
    plain = [name for name in found if split_unit(name)[1] in ("A", "V")] or found
    if len(plain) != 1:
        rivals = f" (it could be {' or '.join(plain)})" if plain else ""
        remedy = f"name it with --{role}" if role in ("voltage", "current") else "rename it"
        raise InputError(f"which column is the {role}{rivals}? Please {remedy}")
    return plain[0]


@dataclass(frozen=True, eq=False)
class PolarizationCurve:
    """V = a - b ln(I + knee) - c I - d I^2: activation, ohmic and transport losses."""

    coefficients: np.ndarray
    knee: float
    lowest: float
    highest: float

    @classmethod
    def fit(cls, current: np.ndarray, voltage: np.ndarray) -> PolarizationCurve:
        running = ~np.isnan(current + voltage) & (voltage > 0.2 * np.nanmedian(voltage))
        current, voltage = current[running], voltage[running]
        if len(current) < 2:
            raise InputError(
                "too few rows with a current and a voltage to fit a polarization curve"
            )
        low, high = np.percentile(current, [0.5, 99.5])
        if high - low <= 0.05 * abs(high):  # one load: the curve is a single point
            return cls(np.array([np.median(voltage), 0, 0, 0]), 1.0, low, high)
        fits = []
        for knee in abs(high) * np.logspace(-4, 0, 13):
            design = _terms(current, knee)
            coefficients = np.linalg.lstsq(design, voltage, rcond=None)[0]
            fits.append((np.sum((design @ coefficients - voltage) ** 2), knee, coefficients))
        _, knee, coefficients = min(fits, key=lambda fit: fit[0])
        return cls(coefficients, knee, low, high)

    def voltage(self, current: np.ndarray) -> np.ndarray:
        """NaN well outside the currents that it was fitted on."""
        margin = 0.1 * (self.highest - self.lowest) + 0.02 * abs(self.highest)
        inside = (current >= self.lowest - margin) & (current <= self.highest + margin)
        return np.where(inside, _terms(current, self.knee) @ self.coefficients, np.nan)

    def loss_percent(self, current: np.ndarray, voltage: np.ndarray) -> np.ndarray:
        """RVLR = (V0 - V) / V0. A stack that is off has none."""
        new = self.voltage(current)
        return np.where(voltage > 0.2 * new, 100 * (new - voltage) / new, np.nan)


def _terms(current: np.ndarray, knee: float) -> np.ndarray:
    load = np.abs(current)
    return np.column_stack([np.ones(len(load)), np.log(load + knee), load, load**2])


def high_frequency_resistance(spectrum: Log) -> float:
    """The real part where the spectrum first crosses the real axis, from the top, in mOhm."""
    names = [find_signal(spectrum, role) for role in ("frequency", "real", "imaginary")]
    points = spectrum.matrix(names)
    points = points[~np.isnan(points).any(axis=1) & (points[:, 0] > 0)]
    _, real, imaginary = points[np.argsort(-points[:, 0], kind="stable")].T
    crossings = np.flatnonzero((imaginary[:-1] * imaginary[1:] <= 0) & (np.diff(imaginary) != 0))
    if not len(crossings):
        raise InputError("the spectrum never crosses the real axis; measure to a higher frequency")
    unit = split_unit(names[1])[1] or names[1].partition("/")[2]
    if not re.fullmatch(r"m?(ohms?|ω)", unit.casefold()):
        raise InputError(f"give {names[1]!r} its unit, as (Ohm) or (mOhm)")
    k = crossings[0]
    crossing = real[k] + (real[k + 1] - real[k]) * imaginary[k] / (imaginary[k] - imaginary[k + 1])
    return float(crossing * (1 if unit.casefold().startswith("m") else 1000))
