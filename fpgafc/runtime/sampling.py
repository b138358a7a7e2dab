"""From rows at any times to a forecaster's even steps, causally.

Training and the board run this same code. It takes one row at a time in plain floats, so no way of
cutting a log into chunks can change a bit.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Sequence

from fpgafc.runtime.model import Forecast


class Step(NamedTuple):
    signals: list[float]  # each feature less its level
    base: float  # the target's value, to which a forecast change is added
    measured: float  # the target in the step's own row; NaN for a step that fills a gap
    age: int  # steps since the stream started afresh


@dataclass
class Sampler:
    """The state of one stream's resampling. Time is cut into cells that are one step long.

    The first row in a new cell makes a step, from the mean of the rows since the step before.
    """

    origin_hours: float = 0.0
    cell: int = 0
    age: int = -1
    rows: int = 0
    sums: list[float] = field(default_factory=list)
    held: list[float] = field(default_factory=list)
    levels: list[float] = field(default_factory=list)

    def push(self, task: Forecast, hours: float, values: Sequence[float]) -> list[Step]:
        """The steps that this row completes. Its lists are replaced, never changed in place."""
        cell = math.floor((hours - self.origin_hours) / task.step_hours + 0.5 + 1e-6)
        if self.age < 0 or cell - self.cell > task.longest_gap_steps:
            self.origin_hours, self.cell, self.age, self.rows, cell = hours, -1, -1, 0, 0
            self.levels = list(task.usual_values)
        self.sums = [a + b for a, b in zip(self.sums, values)] if self.rows else list(values)
        self.rows += 1
        if cell <= self.cell:
            return []
        steps = [self._step(task, math.nan) for _ in range(cell - self.cell - 1)]
        means = [total / self.rows for total in self.sums]
        self.held = [values[0], *means[1:], means[0]] if task.dense_rows else means
        self.cell, self.rows = cell, 0
        return [*steps, self._step(task, values[0])]

    def _step(self, task: Forecast, measured: float) -> Step:
        self.age += 1
        self.levels = [
            level + (value - level) / (min(self.age + 1, steps) if drifting else steps)
            for level, value, steps, drifting in zip(
                self.levels, self.held, task.level_steps, task.drifting
            )
        ]
        signals = [value - level for value, level in zip(self.held, [*self.levels, self.levels[0]])]
        return Step(signals, self.held[0], measured, self.age)


def is_usable(task: Forecast, values: Sequence[float]) -> bool:
    """False where a value is missing or the stack is off."""
    stopped = task.stopped_below is not None and values[0] < task.stopped_below
    return not stopped and all(map(math.isfinite, values))
