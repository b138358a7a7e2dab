"""A forecaster's scores, against raw measurements and beside the baselines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fpgafc.prognosis.linear import baseline_changes
from fpgafc.prognosis.series import Series
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.intervals import Interval
from fpgafc.runtime.model import FORECAST_ENDS

_TRACE_POINTS = 400


def forecast_scores(
    series: Series,
    columns: Mapping[str, np.ndarray],
    baselines: dict[str, Any],
    first_step: int = 0,
    others: Mapping[str, np.ndarray] | None = None,
) -> dict[str, Any]:
    """Score every origin from `first_step` on. `columns` is what the forecaster gave for the rows.

    The result has a list for each predictor and metric, with an entry for each horizon.
    """
    actual = series.changes[first_step:]
    if np.isnan(actual).all(axis=0).any():
        raise InputError(
            "too few rows to score: no forecast at the longest horizon has a later measurement"
        )
    forecast, low, high = (_changes(series, columns, end) for end in FORECAST_ENDS)
    found = {"model": forecast, **(others or {}), **baseline_changes(baselines, series)}
    level = actual + series.base[first_step:, None]
    scores = {name: error_scores(actual - own[first_step:], level) for name, own in found.items()}
    inside = (actual >= low[first_step:]) & (actual <= high[first_step:])
    scores["model"]["coverage"] = (inside.sum(axis=0) / np.isfinite(actual).sum(axis=0)).tolist()
    return scores


def corrected_online(
    series: Series, changes: np.ndarray, half_widths: Sequence[float]
) -> np.ndarray:
    """Another predictor's changes with the model's online correction, for a fair comparison."""
    task, columns = series.task, []
    for steps, width, own in zip(task.horizon_steps, half_widths, changes.T, strict=True):
        given = np.where(series.age < task.warm_up_steps, np.nan, own)
        lists = (array.tolist() for array in (series.measured, series.base, given, series.age))
        columns.append(Interval(steps, width).run(*lists)[0] - series.base)
    return np.column_stack(columns)


def forecast_trace(
    series: Series, columns: Mapping[str, np.ndarray], first_step: int
) -> list[dict[str, list[float]]]:
    """For each horizon, the last stretch of forecasts and what came true, for the report's plot."""
    traces, task = [], series.task
    for index, name in enumerate(task.columns):
        steps = np.flatnonzero(np.isfinite(series.changes[:, index]))
        steps = steps[steps >= first_step][-max(20 * max(task.horizon_steps), 150) :]
        steps = steps[:: len(steps) // _TRACE_POINTS + 1]
        trace = {
            "hours": (steps - first_step + task.horizon_steps[index]) * task.step_hours,
            "measured": series.base[steps] + series.changes[steps, index],
            **{end or "forecast": columns[name + end][series.row[steps]] for end in FORECAST_ENDS},
        }
        traces.append({k.strip("_"): [float(f"{x:.7g}") for x in v] for k, v in trace.items()})
    return traces


def _changes(series: Series, columns: Mapping[str, np.ndarray], end: str) -> np.ndarray:
    forecasts = np.column_stack([columns[name + end] for name in series.task.columns])
    return forecasts[series.row] - series.base[:, None]


def error_scores(errors: np.ndarray, level: np.ndarray) -> dict[str, list[float]]:
    mse = np.nanmean(errors**2, axis=0)
    return {
        "rmse": np.sqrt(mse).tolist(),
        "mae": np.nanmean(np.abs(errors), axis=0).tolist(),
        "mape": (
            100 * np.nanmean(np.abs(errors) / np.maximum(np.abs(level), 1e-12), axis=0)
        ).tolist(),
        "r2": (1 - mse / np.maximum(np.nanvar(level, axis=0), 1e-30)).tolist(),
    }
