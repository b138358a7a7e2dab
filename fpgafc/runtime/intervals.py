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

    def run(
        self,
        measured: Sequence[float],
        bases: Sequence[float],
        changes: Iterable[float],
        ages: Sequence[int],
    ) -> tuple[list[float], list[float]]:
        """Each step's forecast and half-width, after judging the forecast that was due at it.

        `measured` or `changes` is NaN where a step has none. No more `changes` are taken than
        there are steps. This is a forecaster's hot loop, so it makes no call that it can avoid.
        """
        width, pending, rate = self.half_width, self._pending, self._forget
        agreement, size, bias, square = self._means
        grow, shrink, least, chance = self._grow, self._shrink, self._least, self._chance
        forecasts, widths = [], []
        for value, base, change, age in zip(measured, bases, changes, ages):
            if not age:
                pending = deque([None] * len(pending))
            due = pending.popleft()
            if due is not None and value == value:
                old_base, old_change, trusted, forecast, old_width = due
                miss, limit = value - forecast, _WILDEST * old_width
                kept = limit if miss > limit else -limit if miss < -limit else miss
                outcome = forecast + kept - old_base
                error = outcome - trusted
                agreement += rate * (old_change * outcome - agreement)
                size += rate * (old_change * old_change - size)
                bias += rate * (error - bias)
                square += rate * (error * error - square)
                width *= shrink if -old_width <= miss <= old_width else grow
                width = least if width < least else width
            if change == change:
                prior = _PULL * size + 1e-300
                trust = (agreement + prior) / (size + prior)
                trusted = (1.0 if trust > 1.0 else 0.0 if trust < 0.0 else trust) * change
                luck = chance * (square - bias * bias)
                forecast = base + trusted + (bias - luck / bias if bias * bias > luck > 0 else 0.0)
                pending.append((base, change, trusted, forecast, width))
            else:
                forecast = math.nan
                pending.append(None)
            forecasts.append(forecast)
            widths.append(width)
        self.half_width, self._pending = width, pending
        self._means = [agreement, size, bias, square]
        return forecasts, widths

    def state(self) -> list[object]:
        return [self.half_width, self._means, list(self._pending)]

    def restore(
        self, half_width: float, means: Sequence[float], pending: Iterable[Sequence[float] | None]
    ) -> None:
        self.half_width, self._means, self._pending = float(half_width), list(means), deque(pending)
