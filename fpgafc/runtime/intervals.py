"""What a forecaster learns from its own errors as it runs: a correction, and a 90 % interval.

A stack can start to behave as it never did in training. The forecast change is then shrunk towards
none as far as it has lately been wrong, and an error that keeps one sign is taken out. The
half-width grows after each miss and shrinks after each hit, by amounts that balance at one miss in
ten (quantile tracking, on a log scale).
"""

from __future__ import annotations

import math
from collections import deque
from typing import Iterable, Sequence

COVERAGE = 0.9
_NARROWEST = 0.01  # of the first width: a stuck sensor must not shrink it to nothing
_WILDEST = 4  # in half-widths: one spike must not move the correction far
_MEMORY_HORIZONS, _LEAST_MEMORY_STEPS = 4, 100
_PULL, _SIGMAS = 0.1, 2.0  # a pull towards the network, and how clear a bias must be


class Interval:
    """One horizon of one stream."""

    def __init__(self, steps: int, first_width: float) -> None:
        self.half_width, self._least = first_width, _NARROWEST * first_width
        # Running means: change x outcome, change x change, the error, and its square.
        self._means = [0.0, 0.0, 0.0, (first_width / 1.645) ** 2]
        self._pending: deque[Sequence[float] | None] = deque([None] * steps)
        span = max(_MEMORY_HORIZONS * steps, _LEAST_MEMORY_STEPS)
        self._forget, self._chance = 1 / span, _SIGMAS**2 * (steps + 1) / (2 * span)
        # A far horizon hears of its misses late and in runs, so it must move more gently.
        rate = min(max(1 / steps, 0.01), 0.1)
        self._grow, self._shrink = math.exp(rate * COVERAGE), math.exp(-rate * (1 - COVERAGE))

    def update(self, measured: float, base: float, change: float) -> float:
        """Judge the forecast that is due, and return this step's, which `half_width` goes with.

        `measured` or `change` is NaN where the step has none.
        """
        due = self._pending.popleft()
        if due is not None and measured == measured:
            self._learn(measured, *due)
        if change != change:
            self._pending.append(None)
            return math.nan
        agreement, size, bias, square = self._means
        prior = _PULL * size + 1e-300
        trusted = min(max((agreement + prior) / (size + prior), 0.0), 1.0) * change
        luck = self._chance * (square - bias * bias)
        forecast = base + trusted + (bias - luck / bias if bias * bias > luck > 0 else 0.0)
        self._pending.append((base, change, trusted, forecast, self.half_width))
        return forecast

    def _learn(
        self,
        measured: float,
        base: float,
        change: float,
        trusted: float,
        forecast: float,
        width: float,
    ) -> None:
        limit = _WILDEST * width
        outcome = forecast + min(max(measured - forecast, -limit), limit) - base
        error, rate = outcome - trusted, self._forget
        seen = (change * outcome, change * change, error, error * error)
        self._means = [mean + rate * (new - mean) for mean, new in zip(self._means, seen)]
        self.half_width *= self._grow if abs(measured - forecast) > width else self._shrink
        self.half_width = max(self.half_width, self._least)

    def forget_pending(self) -> None:
        self._pending = deque([None] * len(self._pending))

    def state(self) -> list[object]:
        return [self.half_width, self._means, list(self._pending)]

    def restore(
        self, half_width: float, means: Sequence[float], pending: Iterable[Sequence[float] | None]
    ) -> None:
        self.half_width, self._means, self._pending = float(half_width), list(means), deque(pending)
