"""From physical units to input codes, in one fixed float32 sequence."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fpgafc.runtime.graph import Node


@dataclass(frozen=True, eq=False)
class Scaler:
    """`code = clip(rint((float32(value) - offset) * gain))`, for each signal."""

    offset: np.ndarray
    gain: np.ndarray

    def __post_init__(self) -> None:
        for name in ("offset", "gain"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), np.float32))
        if self.offset.shape != self.gain.shape or not np.isfinite([self.offset, self.gain]).all():
            raise ValueError("a scaler needs one finite offset and gain for each signal")

    def scale(self, values: np.ndarray) -> np.ndarray:
        """The values in units of one code, before rounding."""
        with np.errstate(over="ignore"):  # too large for float32 is infinite, and saturates
            scaled = np.asarray(values, np.float32) - self.offset
            scaled *= self.gain
        return scaled

    def encode(self, values: np.ndarray, sample: Node) -> tuple[np.ndarray, np.ndarray]:
        """The codes, as whole float32 numbers, and for each row whether any of them saturated."""
        rounded = self.scale(values)
        np.rint(rounded, out=rounded)
        codes = np.minimum(np.maximum(rounded, sample.bounds[0]), sample.bounds[1])
        return codes, any_in_row(codes != rounded)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Physical values that scale to `codes`, as nearly as float32 can."""
        return (np.asarray(codes, np.float64) / self.gain + self.offset).astype(np.float32)


def any_in_row(flags: np.ndarray) -> np.ndarray:
    """`flags.any(axis=1)`, many times faster for short rows with few flags."""
    rows = np.zeros(len(flags), bool)
    rows[np.flatnonzero(flags) // flags.shape[1]] = True
    return rows
