"""`train` for a forecaster: the clock, the inputs and the split."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fpgafc.data.features import scheme_features, usable_features
from fpgafc.data.log import Log
from fpgafc.models.forecaster import MAX_FEATURES, check_examples, fit_forecaster
from fpgafc.models.settings import ForecastSettings, TabNetSettings, WindowSettings
from fpgafc.prognosis.linear import choose_signals
from fpgafc.prognosis.series import Series, plan_forecast
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.units import hours_in, parse_duration

logger = logging.getLogger(__name__)


def train_forecaster(
    kind: str,
    log: Log,
    target: str,
    features: Sequence[str] | None,
    horizons: Sequence[str] | None,
    step: str | None,
    train_fraction: float,
    settings: ForecastSettings | WindowSettings,
) -> FrozenModel:
    log = with_time_unit(log, horizons)
    hours, rows = log.ordered_hours(), int(len(log) * train_fraction)
    training = log.take(slice(rows))
    if rows < 2 or np.isnan(training.numbers(target)).all():
        raise InputError(f"too few rows: {target!r} has no values to train on")
    left_out: dict[str, str] = {}
    if scheme := getattr(settings, "scheme", None):
        features = [*(features or ()), *scheme_features(log, scheme)]
    names = list(dict.fromkeys([target, *(features or ())]))
    if features is None:
        candidates, left_out = usable_features(training, target, needed=False)
        values = training.matrix(everything := [target, *candidates])
        # A gap in a column that is only a candidate must not cost a row.
        values[:, 1:] = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)[:, 1:]
        series = Series.of(
            plan_forecast(hours[:rows], values, horizons, step, ""), hours[:rows], values
        )
        check_examples(series)
        names = [everything[index] for index in choose_signals(series)]
        if isinstance(settings, TabNetSettings):  # it makes its own choice, and shows it
            whole = [name for name in candidates if not np.isnan(training.numbers(name)).any()]
            names = list(dict.fromkeys(names + whole))[:MAX_FEATURES]
        left_out |= {name: "no clear gain" for name in candidates if name not in names}
    values = log.matrix(names)
    if empty := [
        name for name, own in zip(names, values[:rows].T, strict=True) if np.isnan(own).all()
    ]:
        raise InputError(f"{empty[0]!r} has no values in the training rows")
    task = plan_forecast(hours[:rows], values[:rows], horizons, step, log.time_label)
    logger.info("Inputs: %s. One step is %.4g h", ", ".join(names), task.step_hours)
    model = fit_forecaster(kind, hours, values, rows, features=names, task=task, settings=settings)
    return replace(model, training={**model.training, "split": "time", "left_out": left_out})


def with_time_unit(log: Log, horizons: Sequence[str] | None) -> Log:
    """A time column without a unit gets one only if the horizons rule out all the others."""
    if not horizons or not log.lacks_time_unit:
        return log
    times, lengths = log.ordered_hours(assumed_unit=1), list(map(parse_duration, horizons))
    spacing, span = np.nanmedian(np.diff(times)), np.nanmax(times) - np.nanmin(times)
    possible = [
        unit
        for unit in ("s", "min", "h", "d")
        if 0.75 * spacing <= min(lengths) / (size := hours_in(unit) or 1)
        and 3 * max(lengths) < span * size
    ]
    if len(possible) != 1:
        return log
    logger.info("%r has no unit, and only %s suits these horizons", log.time_column, possible[0])
    return replace(log, time=f"{log.time_column} ({possible[0]})")
