"""A 90 % interval that follows a forecaster's past errors.

The half-width grows after each miss and shrinks after each hit, by amounts that balance at one
miss in ten (quantile tracking, on a log scale). It needs no assumption about the errors.
"""

from __future__ import annotations

import math
from collections import deque
from typing import Iterable

COVERAGE = 0.9
_NARROWEST = 0.01  # of the first width: a stuck sensor must not shrink it to nothing


class Interval:
    def __init__(self, steps: int, first_width: float) -> None:
        self.half_width, self._least = first_width, _NARROWEST * first_width
        self._pending: deque[tuple[float, float] | None] = deque([None] * steps)
        # A far horizon hears of its misses late and in runs, so it must move more gently.
        rate = min(max(1 / steps, 0.01), 0.1)
        self._grow, self._shrink = math.exp(rate * COVERAGE), math.exp(-rate * (1 - COVERAGE))

    def update(self, measured: float, forecast: float) -> float:
        """Judge the forecast that is due, note this step's, and return its half-width.

        Either number is NaN where the step has none.
        """
        due = self._pending.popleft()
        if due is not None and measured == measured:
            missed = abs(measured - due[0]) > due[1]
            self.half_width *= self._grow if missed else self._shrink
            self.half_width = max(self.half_width, self._least)
        self._pending.append((forecast, self.half_width) if forecast == forecast else None)
        return self.half_width

    def forget_pending(self) -> None:
        self._pending = deque([None] * len(self._pending))

    def state(self) -> list[object]:
        return [self.half_width, list(self._pending)]

    def restore(self, half_width: float, pending: Iterable[tuple[float, float] | None]) -> None:
        self.half_width, self._pending = float(half_width), deque(pending)
