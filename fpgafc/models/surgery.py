"""Making weights cheap, one at a time, while the others move to make up for it.

This is Optimal Brain Surgeon (Hassibi and Stork, 1993), with a price. In the FPGA a weight costs an
adder for each of its signed binary digits, and an adder a LUT for each bit of its input. So a
weight becomes zero, or whichever value has the least rise in the loss plus the price of its digits.
"""

from __future__ import annotations

import numpy as np
from scipy.linalg.blas import dger

MEAN_DIGITS = 1.5  # of a weight that survives
MOST_CODE = 2047  # the largest that a weight can be rounded to
_BLOCK = 1600  # the most weights whose curvature is taken together


def signed_digits(codes: np.ndarray) -> np.ndarray:
    """The fewest powers of two that add or subtract to each whole number."""
    size = np.abs(codes).astype(np.uint64)
    marks = np.ascontiguousarray(size ^ 3 * size)[..., None].view(np.uint8)
    return np.unpackbits(marks, axis=-1).sum(axis=-1, dtype=int).reshape(np.shape(codes))


_CODES = np.arange(-MOST_CODE, MOST_CODE + 1)
_DIGITS = signed_digits(_CODES)


def blocks_of(free: np.ndarray) -> list[np.ndarray]:
    """The free weights' places, in pieces that keep time and memory in step with their number."""
    places = np.flatnonzero(free)
    return np.array_split(places, max(-(-len(places) // _BLOCK), 1))


def damped(curvature: np.ndarray, damping: float) -> np.ndarray:
    own = np.diag(curvature)
    return curvature + np.diag(damping * (own + 0.003 * np.median(own) + 1e-10))


class Surgeon:
    """Holds a quadratic model of the loss around `values`, whose Hessian is `curvature`.

    `prices` is what a digit of each weight costs, in units of the loss; NaN leaves one alone.
    """

    def __init__(
        self, values: np.ndarray, curvature: np.ndarray, prices: np.ndarray, damping: float
    ) -> None:
        self.values, self.prices = values.astype(np.float64), prices
        self.fixed = np.zeros(len(values), bool)
        self._inverse = np.ascontiguousarray(np.linalg.inv(damped(curvature, damping)))

    @property
    def open(self) -> np.ndarray:
        return ~self.fixed & ~np.isnan(self.prices)

    def harm(self, group: np.ndarray) -> float:
        """How much the loss would rise without these weights."""
        own = self.values[group]
        return float(own @ np.linalg.solve(self._inverse[np.ix_(group, group)], own) / 2)

    def least_worth(self) -> tuple[int, float]:
        """The weight that does least for its price, and what it does as a share of that price."""
        worth = np.where(self.open, self._harms() / (MEAN_DIGITS * self.prices + 1e-30), np.inf)
        return int(worth.argmin()), float(worth.min())

    def prune(self, count: int, *, at_any_price: bool = False) -> None:
        """Zero up to `count` weights that are not worth their price."""
        for _ in range(min(count, int(self.open.sum()))):
            index, worth = self.least_worth()
            if worth > 1 and not at_any_price:
                break
            self.fix(index, 0.0)

    def round(self, count: int, units: np.ndarray, most: np.ndarray) -> None:
        """Put `count` weights on whole `units`, up to `most` of them.

        The weightiest go first, while there are many others to make up for them.
        """
        for _ in range(min(count, int(self.open.sum()))):
            k = int(np.where(self.open, self._harms(), -1).argmax())
            miss = (_CODES * units[k] - self.values[k]) ** 2 / (2 * self._inverse[k, k])
            cost = np.where(np.abs(_CODES) <= most[k], miss + self.prices[k] * _DIGITS, np.inf)
            self.fix(k, _CODES[cost.argmin()] * units[k])

    def fix(self, index: int | np.integer, value: float) -> None:
        pull = self._inverse[index].copy()
        self.values += pull * (value - self.values[index]) / pull[index]
        dger(-1 / pull[index], pull, pull, a=self._inverse.T, overwrite_a=True)
        self._inverse[index] = self._inverse[:, index] = 0
        self.values[index], self.fixed[index] = value, True

    def _harms(self) -> np.ndarray:
        return self.values**2 / (2 * np.maximum(np.diag(self._inverse), 1e-30))
