"""A log's health over time, the life that it really had, and back-tests against that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fpgafc.runtime.errors import InputError
from fpgafc.runtime.remaining_life import MEDIAN_HOURS, RemainingLife, remaining_life

ALPHA = 0.2  # a prediction within this share of the truth is accurate


@dataclass(frozen=True, eq=False)
class Health:
    hours: np.ndarray  # of each row, from the start
    share: np.ndarray  # of the initial value
    median: np.ndarray  # causal, over 5 h
    initial: float

    @classmethod
    def of(cls, hours: np.ndarray, values: np.ndarray, initial: float | None = None) -> Health:
        known = ~np.isnan(hours + values)
        if not known.any() or not np.median(values[known]) > 0 or not (initial or 1) > 0:
            raise InputError("remaining life needs a positive target that falls, such as a voltage")
        running = known & (values > 0.1 * np.median(values[known]))
        hours, values = hours[running] - hours[known][0], values[running]
        initial = initial or float(np.median(values[hours <= hours[0] + 1]))
        series = pd.Series(values / initial, pd.to_timedelta(hours, unit="h"))
        return cls(
            hours, values / initial, series.rolling(f"{MEDIAN_HOURS}h").median().to_numpy(), initial
        )

    def hourly(self, until: float = np.inf) -> tuple[np.ndarray, np.ndarray]:
        rows = pd.DataFrame({"hours": self.hours, "share": self.share})[self.hours <= until]
        medians = rows.groupby(rows["hours"] // 1).median()
        return medians["hours"].to_numpy(), medians["share"].to_numpy()

    def predict(
        self, drops: Sequence[float], until: float = np.inf, **options: Any
    ) -> RemainingLife:
        return remaining_life(
            *self.hourly(until), self.median[self.hours <= until][-1], drops, **options
        )

    def true_life(self, drop: float, origin: float) -> float | None:
        now = np.searchsorted(self.hours, origin, "right") - 1
        below = np.flatnonzero(self.median[now:] < 1 - drop / 100)
        return max(float(self.hours[now + below[0]] - origin), 0.0) if len(below) else None

    def line_life(self, drop: float, origin: float) -> float | None:
        """By a straight line through all that came before."""
        slope, start = np.polyfit(*self.hourly(origin), 1)
        return max(float((1 - drop / 100 - start) / slope - origin), 0.0) if slope < 0 else None

    def earlier_dips(self, drop: float) -> list[list[float]]:
        """From and to when it was below the threshold, and then recovered."""
        changes = np.flatnonzero(np.diff(self.median < 1 - drop / 100, prepend=False))
        dips: list[list[float]] = []
        for start, end in self.hours[changes[: len(changes) // 2 * 2]].reshape(-1, 2).tolist():
            if dips and start - dips[-1][1] < MEDIAN_HOURS:
                dips[-1][1] = end
            else:
                dips.append([start, end])
        return dips


def phm_score(error_percent: np.ndarray) -> np.ndarray:
    """The IEEE PHM 2014 score of 100 (true - predicted) / true. Late costs more than early."""
    return 0.5 ** np.where(error_percent <= 0, -error_percent / 5, error_percent / 20)


def backtest(
    health: Health,
    drops: Sequence[float],
    origins: Sequence[float],
    stops: Sequence[float] | None = None,
) -> list[dict[str, Any]]:
    """A case for each origin and drop whose end lies ahead, and within the log."""
    cases = []
    for origin in origins:
        truths = [health.true_life(drop, origin) for drop in drops]
        if not any(truths):
            continue
        life = health.predict(drops, origin, stops=stops)
        for k, (drop, true) in enumerate(zip(drops, truths, strict=True)):
            if true:
                found = {
                    "model": life.rul_hours[k],
                    "low": life.rul_low[k],
                    "high": life.rul_high[k],
                }
                case = {"origin": float(origin), "drop": drop, "true": true}
                cases.append({**case, **found, "line": health.line_life(drop, origin)})
    return cases


def backtest_scores(cases: list[dict[str, Any]]) -> dict[str, Any]:
    """For the model and for the line. A threshold that is never reached counts as endless life."""
    if not cases:
        raise InputError(
            "the log crosses none of these thresholds after the first origin; try smaller drops"
        )
    table = pd.DataFrame(cases).astype(float).fillna(np.inf)
    scores: dict[str, Any] = {"cases": len(cases)}
    for name in ("model", "line"):
        error = table["true"] - table[name]
        percent = 100 * error / table["true"]
        # From how long before the end on, every error is within ALPHA of the whole life.
        missed = table["true"].where(
            error.abs() > ALPHA * (table["origin"] + table["true"]), np.inf
        )
        keys = [table["drop"], (table["origin"] + table["true"]).round(3)]
        sound = table["true"].where(table["true"] < missed.groupby(keys).transform("min"), 0)
        figures = {
            "median_error_hours": error.abs().median(),
            "median_error_percent": percent.abs().median(),
            "phm_score": phm_score(percent.to_numpy()).mean(),
            "alpha_lambda": (percent.abs() <= 100 * ALPHA).mean(),
            "prognostic_horizon_hours": sound.groupby(keys).max().mean(),
        }
        scores[name] = {key: float(v) if np.isfinite(v) else None for key, v in figures.items()}
    scores["model"]["coverage"] = float(table["true"].between(table["low"], table["high"]).mean())
    return scores
