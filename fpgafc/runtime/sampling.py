"""From rows at any times to a forecaster's even steps, causally.

Training and the board run this same code. It works in plain floats, in the rows' order, so no way
of cutting a log into chunks can change a bit.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from operator import sub
from typing import Any, NamedTuple

import numpy as np

from fpgafc.runtime.model import Forecast


class Steps(NamedTuple):
    signals: list[list[float]]  # for each feature, its values less its level
    base: list[float]  # the target's value, to which a forecast change is added
    measured: list[float]  # the target in the step's own row; NaN for a step that fills a gap
    age: list[int]  # steps since the stream started afresh
    row: list[int]  # the row that made it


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

    def push(
        self, task: Forecast, hours: list[float], values: list[list[float]], rows: list[int]
    ) -> Steps:
        """The steps that these usable `rows` make. Its lists are replaced, never changed."""
        origin, last, age, count = self.origin_hours, self.cell, self.age, self.rows
        sums, held = self.sums, self.held
        step_hours, dense_rows, floor = task.step_hours, task.dense_rows, math.floor
        made: list[tuple[Any, ...]] = []  # of each step: its inputs, measurement, age and row
        for row in rows:
            time, own = hours[row], values[row]
            cell = floor((time - origin) / step_hours + 0.5 + 1e-6)
            if age < 0 or cell - last > task.longest_gap_steps:
                origin, last, age, count, cell = time, -1, -1, 0, 0
            sums = [a + b for a, b in zip(sums, own)] if count else own
            count += 1
            if cell <= last:
                continue
            if cell > last + 1:
                made += [(held, math.nan, age + ahead, row) for ahead in range(1, cell - last)]
            held = sums if count == 1 else [total / count for total in sums]
            if dense_rows:
                held = [own[0], *held[1:], held[0]]
            age, last, count = age + cell - last, cell, 0
            made.append((held, own[0], age, row))
        self.origin_hours, self.cell, self.age, self.rows = origin, last, age, count
        self.sums, self.held = sums, held
        if not made:
            return Steps([], [], [], [], [])
        inputs, measured, ages, makers = map(list, zip(*made))
        columns = list(map(list, zip(*inputs)))
        starts = zip(columns, self.levels or task.usual_values)
        levels = [_levels(task, k, own, ages, start) for k, (own, start) in enumerate(starts)]
        self.levels = [own[-1] for own in levels]
        signals = [list(map(sub, *pair)) for pair in zip(columns, [*levels, levels[0]])]
        return Steps(signals, columns[0], measured, ages, makers)


def _levels(
    task: Forecast, feature: int, values: list[float], ages: list[int], level: float
) -> list[float]:
    steps, usual = task.level_steps[feature], task.usual_values[feature]
    levels, young = [], steps - 1 if task.drifting[feature] else 0
    for value, age in zip(values, ages):
        if not age:
            level = usual
        level += (value - level) / (age + 1 if age < young else steps)
        levels.append(level)
    return levels


def usable_rows(task: Forecast, values: np.ndarray) -> np.ndarray:
    """False where a value is missing, or the stack is off."""
    usable = np.isfinite(values).all(axis=1)
    return usable if task.stopped_below is None else usable & (values[:, 0] >= task.stopped_below)
