"""A log as a forecaster sees it: even steps, each with the change that followed it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fpgafc.runtime.errors import InputError
from fpgafc.runtime.model import Forecast
from fpgafc.runtime.sampling import Sampler, usable_rows
from fpgafc.runtime.units import parse_duration

MAX_HORIZONS, MAX_HORIZON_STEPS = 8, 10_000
_STEPS_TO_LONGEST_HORIZON = 48  # about as far back as these small networks remember
# Time constants of the levels. A signal that drifts needs a quick one to stay in range; under
# dynamic load the absolute value matters, and a moving level would only blur it.
_DRIFTING_STEPS, _STEADY_TARGET_STEPS, _STEADY_INPUT_STEPS = 64, 500, 100_000


@dataclass(frozen=True, eq=False)
class Series:
    task: Forecast
    signals: np.ndarray  # (steps, signals)
    base: np.ndarray
    measured: np.ndarray
    age: np.ndarray
    row: np.ndarray  # the row of the log that made each step

    @classmethod
    def of(cls, task: Forecast, hours: np.ndarray, values: np.ndarray) -> Series:
        rows = np.flatnonzero(np.isfinite(hours) & usable_rows(task, values))
        steps = Sampler().push(task, hours.tolist(), values.tolist(), rows.tolist())
        if not steps.age:
            raise InputError("no row has a time and every input, with the stack running")
        return cls(task, np.column_stack(steps.signals), *map(np.array, steps[1:]))

    def __len__(self) -> int:
        return len(self.base)

    def head(self, steps: int) -> Series:
        arrays = (self.signals, self.base, self.measured, self.age, self.row)
        return Series(self.task, *(array[:steps] for array in arrays))

    def with_signals(self, count: int) -> Series:
        return replace(self, signals=self.signals[:, :count])

    @cached_property
    def changes(self) -> np.ndarray:
        """(steps, horizons): the later raw value less the base. NaN where it cannot be scored."""
        changes = np.full((len(self), len(self.task.horizon_steps)), np.nan)
        for column, ahead in enumerate(self.task.horizon_steps):
            unbroken = self.age[ahead:] == self.age[:-ahead] + ahead
            change = self.measured[ahead:] - self.base[:-ahead]
            changes[:-ahead, column] = np.where(unbroken, change, np.nan)
        changes[(self.age < self.task.warm_up_steps) | np.isnan(self.measured)] = np.nan
        return changes


def plan_forecast(
    hours: np.ndarray,
    values: np.ndarray,
    horizons: Sequence[str] | None,
    step: str | None,
    time_column: str,
) -> Forecast:
    """Choose the step and the levels from the training rows, whose first column is the target."""
    spacing = _spacing(hours)
    horizons = [text.replace(" ", "") for text in horizons or default_horizons(hours)]
    lengths = [parse_duration(text) for text in horizons]
    if len(lengths) > MAX_HORIZONS or len(set(lengths)) < len(lengths):
        raise InputError(f"give at most {MAX_HORIZONS} horizons, each of them once")
    if min(lengths) < 0.75 * spacing:
        raise InputError(
            f"the rows are {_in_words(spacing)} apart, which is too far for a horizon of "
            f"{horizons[np.argmin(lengths)]}"
        )
    step_hours = parse_duration(step) if step else _default_step(lengths, spacing)
    steps = np.array(lengths) / step_hours
    if not np.allclose(steps, steps.round(), rtol=1e-4) or steps.max() > MAX_HORIZON_STEPS:
        raise InputError(
            f"each horizon must be a whole number of steps of {_in_words(step_hours)}, "
            f"and at most {MAX_HORIZON_STEPS:,} of them"
        )
    usual = np.nanmedian(values, axis=0)
    # Only a target that normally stays well above zero can show a stop by falling to it.
    positive = usual[0] > 0 and np.nanpercentile(values[:, 0], 30) > usual[0] / 2
    drifts = [_drifts(column[~np.isnan(column)]) for column in values.T]
    steady = [_STEADY_TARGET_STEPS] + [_STEADY_INPUT_STEPS] * (len(drifts) - 1)
    levels = np.maximum(np.where(drifts, _DRIFTING_STEPS, steady), steps.max().round())
    return Forecast(
        horizons=horizons,
        horizon_steps=[round(count) for count in steps],
        step_hours=step_hours,
        longest_gap_steps=math.ceil(8 * max(spacing / step_hours, 1)),
        warm_up_steps=16,
        level_steps=levels.tolist(),
        usual_values=usual.tolist(),
        drifting=[True, *drifts[1:]],
        dense_rows=step_hours > 1.5 * spacing,
        stopped_below=float(usual[0] / 10) if positive else None,
        time_column=time_column,
    )


def _drifts(values: np.ndarray) -> bool:
    """Whether a signal moves more between quarters of the log than within them."""
    quarters = np.array_split(values, min(4, len(values)))
    spread = np.mean([np.subtract(*np.percentile(part, [84, 16])) / 2 for part in quarters])
    return bool(np.ptp([np.median(part) for part in quarters]) > 1.5 * spread)


def _default_step(lengths: list[float], spacing: float) -> float:
    """The shortest step that divides every horizon and is not needlessly fine."""
    common = math.gcd(*(round(length * 3.6e6) for length in lengths)) / 3.6e6
    finest = max(0.9 * spacing, max(lengths) / _STEPS_TO_LONGEST_HORIZON)
    return common / max(math.floor(common / finest + 1e-9), 1)


def _spacing(hours: np.ndarray) -> float:
    gaps = np.diff(hours[~np.isnan(hours)])
    if not np.any(gaps > 0):
        raise InputError("the time column never advances")
    return float(np.median(gaps[gaps > 0]))


def default_horizons(hours: np.ndarray) -> list[str]:
    """1, 12 and 48 rows ahead."""
    seconds = float(f"{_spacing(hours) * 3600:.2g}")
    return [_in_words(seconds * steps / 3600) for steps in (1, 12, 48)]


def _in_words(hours: float) -> str:
    if hours >= 0.5 and round(hours * 3600) % 360 == 0:
        return f"{hours:.6g}h"
    return (
        f"{hours * 60:.6g}min"
        if hours * 60 >= 1 and round(hours * 3600) % 6 == 0
        else f"{hours * 3600:.6g}s"
    )
