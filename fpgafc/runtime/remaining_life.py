"""Remaining useful life: the hours until the causal 5 h median next falls below a threshold."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Sequence

import numpy as np

from fpgafc.runtime.degradation import Futures, draw_futures, find_recoveries, without_dips
from fpgafc.runtime.errors import InputError

MEDIAN_HOURS, LEAST_HOURS = 5.0, 48.0
_LEAST_HORIZON_HOURS, _HORIZON_LOGS = 2000.0, 5


@dataclass(frozen=True, eq=False)
class RemainingLife:
    """The lists have an entry for each drop. None is not reached within the horizon."""

    rul_hours: list[float | None]  # the most likely
    rul_median: list[float | None]  # the end is as likely before this as after
    rul_low: list[float | None]
    rul_high: list[float | None]
    stops: list[float]
    futures: Futures


def check_drops(drops: Sequence[float]) -> list[float]:
    if not len(drops) or not all(0 < drop < 100 for drop in drops):
        raise InputError(
            f"each drop is a percentage above 0 and under 100, such as 3.5; not {drops}"
        )
    return [float(drop) for drop in drops]


def remaining_life(
    hours: np.ndarray,
    health: np.ndarray,
    latest_median: float,
    drops: Sequence[float],
    stops: Sequence[float] | None = None,
    ahead: Sequence[tuple[float, float, float]] = (),
) -> RemainingLife:
    """`health` is hourly, as a share of the initial value, and `hours` count from the start."""
    now = float(hours[-1])
    if now < LEAST_HOURS or len(hours) < 12:
        raise InputError(
            f"remaining life needs at least {LEAST_HOURS:g} h of data, not {now:.3g} h"
        )
    health = without_dips(health)
    given = sorted(stop for stop in stops or () if stop > 0)
    # A schedule of only future stops leaves the past ones to be found.
    found = [] if any(stop <= now for stop in given) else find_recoveries(hours, health)
    horizon = max(_HORIZON_LOGS * now, _LEAST_HORIZON_HOURS)
    futures = draw_futures(hours, health, found + given, horizon, ahead)
    columns: list[list[float | None]] = [[], [], [], []]
    for drop in drops:
        below = futures.paths < 1 - drop / 100
        # A median lags by half its window.
        lives = np.where(
            below.any(axis=1), futures.hours[below.argmax(axis=1)] - now + MEDIAN_HOURS / 2, np.inf
        )
        lives = np.sort(lives) if latest_median >= 1 - drop / 100 else np.zeros(len(lives))
        median, low, high = (lives[int(share * len(lives))] for share in (0.5, 0.05, 0.95))
        for column, life in zip(columns, (_most_likely(lives), median, low, high)):
            column.append(round(float(life), 1) if np.isfinite(life) else None)
    return RemainingLife(columns[0], columns[1], columns[2], columns[3], found + given, futures)


def _most_likely(lives: np.ndarray) -> float:
    """The middle of the densest third of the sorted lives, if most futures end at all.

    Lives bunch before each stop and have a long tail, so their median is often an unlikely one.
    """
    ending, third = lives[np.isfinite(lives)], len(lives) // 3
    if 2 * len(ending) <= len(lives):
        return np.inf
    first = int(np.argmin(ending[third:] - ending[:-third]))
    return float(max((ending[first] + ending[first + third]) / 2, lives[len(lives) // 20]))


@dataclass
class LiveLife:
    """The same estimate from rows that come one at a time, made afresh each hour."""

    drops: list[float]
    initial: float | None = None
    start_hours: float | None = None
    hourly: list[list[float]] = field(default_factory=list)  # of each hour: its time, its median
    recent: list[list[float]] = field(default_factory=list)  # the rows of the hour that is running
    latest: dict[str, Any] = field(default_factory=dict)
    renewed: bool = False  # by the latest row

    def __post_init__(self) -> None:
        self.drops = check_drops(self.drops)
        names = [f"{kind}_{drop:g}" for drop in self.drops for kind in ("hours", "low", "high")]
        self.latest = self.latest or dict.fromkeys(names)

    def push(self, hours: float, value: float | None) -> dict[str, Any]:
        self.start_hours = hours if self.start_hours is None else self.start_hours
        age, self.renewed = hours - self.start_hours, False
        newest = (self.recent or self.hourly or [[0.0]])[-1][0]
        if age < newest:  # the logger's clock was set back; operating time goes on
            self.start_hours, age = hours - newest, newest
        if self.recent and int(age) > int(self.recent[0][0]):
            self.hourly.append(np.median(self.recent, axis=0).tolist())
            self.recent = []
            self._estimate()
        if value is not None and value > 0.1 * (self.hourly[0][1] if self.hourly else 0):
            self.recent.append([age, value])
        return self.latest

    def _estimate(self) -> None:
        hours, values = np.array(self.hourly).T
        if hours[-1] >= LEAST_HOURS and len(hours) >= 12:
            health = values / (self.initial or values[0])
            median = float(np.median(health[hours > hours[-1] - MEDIAN_HOURS]))
            life = remaining_life(hours, health, median, self.drops)
            figures = np.array([life.rul_hours, life.rul_low, life.rul_high], object).T.ravel()
            self.latest, self.renewed = dict(zip(self.latest, figures.tolist())), True
