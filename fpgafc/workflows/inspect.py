"""`inspect`: a first look at a log."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy import stats

from fpgafc.data import quality
from fpgafc.data.log import Data, Log
from fpgafc.data.read import paths_of, read_log
from fpgafc.runtime.columns import split_unit
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike, check_output, replacing

_CORRELATIONS: dict[str, Callable[..., Any]] = {
    "pearson": stats.pearsonr,
    "spearman": stats.spearmanr,
    "kendall": stats.kendalltau,
}
_MOST_CORRELATED_ROWS, _MOST_GAPS = 20_000, 20


def inspect(
    data: Data, *, target: str | None = None, out: PathLike | None = None
) -> dict[str, Any]:
    """Columns, sampling, faults, and correlations with `target`. `out` gets a page with plots."""
    if out is not None:
        check_output(out, paths_of(data))
    log = read_log(data)
    signals = {name: log.lenient_numbers(name) for name in quality.signal_columns(log)}
    target = None if target is None else log.resolve(target)
    if target is not None and target not in signals:
        raise InputError(f"correlations need a target of numbers, and {target!r} is not one")
    suspect = quality.find_suspect(signals)
    result: dict[str, Any] = {
        "rows": len(log),
        "columns": log.columns,
        "units": [split_unit(name)[1] for name in log.columns],
        "target": target,
        "simulated": log.is_simulated,
        "time": _sampling(log),
        "signals": {
            name: _describe(log, values, signals[target] if target else None)
            for name, values in signals.items()
        },
        "suspect": suspect and {**asdict(suspect), "advice": quality.advice(log, suspect)},
    }
    if out is not None:
        from fpgafc.report.inspection import render_inspection

        hours = None if "problem" in result["time"] else log.elapsed_hours()
        with replacing(out) as scratch:
            scratch.write_text(render_inspection(result, signals, hours), encoding="utf-8")
    return result


def _sampling(log: Log) -> dict[str, Any]:
    try:
        hours = log.elapsed_hours()
    except InputError as error:
        return {"column": log.time_column, "problem": str(error)}
    hours = hours[~np.isnan(hours)]
    steps = np.diff(hours)
    if not np.any(steps > 0):
        return {"column": log.time_column, "problem": "the time never advances"}
    usual = float(np.median(steps[steps > 0]))
    gaps = np.flatnonzero(steps > 5 * usual)
    longest = np.sort(gaps[np.argsort(-steps[gaps])[:_MOST_GAPS]])
    return {
        "column": log.time_column,
        "hours": float(np.ptp(hours)),
        "step_seconds": 3600 * usual,
        "backward_steps": int(np.sum(steps < 0)),
        "gaps": len(gaps),
        "longest_gaps": [{"at_hours": hours[k], "hours": steps[k]} for k in longest.tolist()],
    }


def _describe(log: Log, values: np.ndarray, target: np.ndarray | None) -> dict[str, Any]:
    present = values[~np.isnan(values)]
    facts: dict[str, Any] = {
        "missing": len(values) - len(present),
        "spikes": quality.count_spikes(values),
    }
    for key, summary in (("min", np.min), ("mean", np.mean), ("max", np.max)):
        facts[key] = float(summary(present)) if len(present) else None
    stuck = quality.longest_stuck_run(values)
    facts["stuck"] = stuck and {"from": log.where(stuck[0]), "rows": stuck[1]}
    if target is not None:
        pairs = np.array(
            [own[:: len(values) // _MOST_CORRELATED_ROWS + 1] for own in (values, target)]
        )
        pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
        varies = pairs.shape[1] > 2 and np.ptp(pairs, axis=1).all()
        facts |= {
            key: float(test(*pairs)[0]) if varies else None for key, test in _CORRELATIONS.items()
        }
    return facts
