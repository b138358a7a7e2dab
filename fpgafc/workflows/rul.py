"""`rul`: the hours that are left until each percentage drop."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fpgafc.data.log import Data, Log
from fpgafc.data.quality import refuse_suspect
from fpgafc.data.read import paths_of, read_log
from fpgafc.prognosis import life
from fpgafc.runtime.columns import bare_name, split_unit
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike, check_output, replacing
from fpgafc.runtime.model import Forecast
from fpgafc.runtime.remaining_life import check_drops
from fpgafc.workflows.load import ModelSource, as_model
from fpgafc.workflows.predict import predict
from fpgafc.workflows.prepare import POWER, RVLR, with_indicator

_CELL = re.compile(r"(u|v|cv|cell|cellvoltage|ucell|vcell)\d+(voltage)?")
_MOST_ORIGINS = 40


def rul(
    data: Data,
    *,
    target: str,
    drop: Sequence[float],
    initial: float | None = None,
    stops: Sequence[float] | None = None,
    cells: int | None = None,
    model: ModelSource | None = None,
    backtest: bool = False,
    keep_suspect: bool = False,
    out: PathLike | None = None,
) -> dict[str, Any]:
    """`target` is a column, or "power" or "RVLR" to have that worked out. `out` gets a plot.

    `stops` are the hours of past and planned stops, on the log's clock. A forecaster of the same
    target, as `model`, informs the first hours.
    """
    drops, log = check_drops(drop), read_log(data)
    if out is not None:
        check_output(out, paths_of(data))
    if not keep_suspect:
        refuse_suspect(log)
    wanted = {bare_name(name): name for name in (POWER, RVLR)}.get(bare_name(target))
    if wanted and bare_name(target) not in map(bare_name, log.columns):
        log = with_indicator(log, wanted)
    target = log.resolve(target)
    log.ordered_hours()
    hours, values, is_loss = log.elapsed_hours(), log.numbers(target), wanted == RVLR
    health = life.Health.of(
        hours, 100 - values if is_loss else values, initial or (100 if is_loss else None)
    )
    hourly = health.hourly()
    if np.median(np.abs(np.diff(hourly[1]))) > min(drops) / 200:
        raise InputError(
            f"{target!r} moves from hour to hour by about as much as the drop. "
            "If that is the load's doing, use --target RVLR"
        )
    start = float(hours[~np.isnan(hours + values)][0])
    stops = None if stops is None else [stop - start for stop in stops]
    ahead = [] if model is None else _forecasts(model, log, target, health, is_loss)
    found = health.predict(drops, stops=stops, ahead=ahead)

    result = {
        "target": target,
        "simulated": log.is_simulated,
        "initial": health.initial,
        "at_hours": start + float(health.hours[-1]),
        "drop": drops,
        **{key: getattr(found, key) for key in ("rul_hours", "rul_median", "rul_low", "rul_high")},
        "earlier_dips": [(np.array(health.earlier_dips(d)) + start).tolist() for d in drops],
        "stop_hours": [round(start + stop, 1) for stop in found.stops],
        "irreversible_percent": 100
        * float(found.futures.irreversible[0] - found.futures.irreversible[-1]),
        "reversible_percent": -100 * float(found.futures.reversible[-1]),
        **_cell_figures(log, target, health, found.futures.irreversible, cells),
    }
    if backtest:
        end = float(health.hours[-1])
        origins = np.arange(
            min(300, max(end / 4, 50)), end, max(25, end / _MOST_ORIGINS if end > 1500 else 0)
        )
        cases = life.backtest(health, drops, origins.tolist(), stops)
        result["backtest"] = life.backtest_scores(cases)
    if out is not None:
        from fpgafc.report.life import life_figure

        with replacing(out) as scratch:
            life_figure(result, *hourly, found.futures, start).savefig(
                scratch, format="png", dpi=140
            )
    return result


def _forecasts(
    model: ModelSource, log: Log, target: str, health: life.Health, is_loss: bool
) -> list[tuple[float, float, float]]:
    frozen = as_model(model)
    task = frozen.task_as(Forecast)
    if bare_name(frozen.target) != bare_name(target):
        raise InputError(f"the model forecasts {frozen.target!r}, not {target!r}")
    latest, ahead = predict(frozen, log).iloc[-1], []
    for name, steps in zip(task.columns, task.horizon_steps, strict=True):
        value, spread = latest[name], (latest[f"{name}_high"] - latest[name]) / 1.645
        share = (100 - value if is_loss else value) / health.initial
        ahead.append((health.hours[-1] + steps * task.step_hours, share, spread / health.initial))
    if np.isnan(ahead).any():
        raise InputError("the model has no forecast at the log's last row; end the range earlier")
    return ahead


def _cell_figures(
    log: Log, target: str, health: life.Health, irreversible: np.ndarray, cells: int | None
) -> dict[str, Any]:
    """The mean irreversible rate, and the cell whose voltage has lately been the lowest."""
    names = [
        name for name in log.columns if _CELL.fullmatch(bare_name(name)) and log.holds_numbers(name)
    ]
    names = names if len(names) > 1 else []
    cells = cells or (1 if target in names else len(names)) or None
    volts = {"V": 1.0, "mV": 1e-3}.get(split_unit(target)[1])
    if volts is None and not split_unit(target)[1] and re.match("u|v|.*volt", bare_name(target)):
        volts = 1.0
    fall = (irreversible[0] - irreversible[-1]) / health.hours[-1] * health.initial
    figures: dict[str, Any] = {
        "cells": cells,
        "microvolts_per_hour_per_cell": None,
        "weakest_cell": None,
    }
    if volts and cells:
        figures["microvolts_per_hour_per_cell"] = float(1e6 * volts * fall / cells)
    if names:
        hours = log.elapsed_hours()
        recent = np.nanmedian(log.take(hours >= np.nanmax(hours) - 24).matrix(names), axis=0)
        weakest = int(np.nanargmin(recent))
        figures["weakest_cell"] = {
            "column": names[weakest],
            "below_mean": float(np.nanmean(recent) - recent[weakest]),
        }
    return figures
