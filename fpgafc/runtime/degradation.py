"""A Bayesian model of how a stack loses voltage, from which its possible futures are drawn.

health(t) = start - a trend that may bend - a reversible loss that each stop resets + noise

The trend is a power of time, or a parabola, whose slope also takes small random steps. The
noise wanders. Many settings of these are weighed by how well each explains the log.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Sequence

import numpy as np

PATHS, PATH_POINTS = 400, 600
_MOST_POINTS, _KNOTS_PER_LOG, _DIP_HOURS = 120, 10, 24
_POWERS = ((1.0,), (0.5,), (0.75,), (1.25,), (1.5,), (1.0, 2.0))  # each trend is a sum of these
_SLOPE_STEPS = (0.01, 0.06, 0.3)  # at each knot, as a share of the mean slope
_WANDERS = (
    (0.6, 12.0),
    (1.3, 12.0),
    (3.0, 25.0),
    (10.0, 40.0),
)  # in units of the noise, and in hours
_RECOVERY_HOURS = (30.0, 70.0)
_FUTURE_STEP = 0.05  # the least that the slope is taken to step by from now on


def without_dips(health: np.ndarray) -> np.ndarray:
    """Excursions of under a day that have come back say nothing about the trend."""
    if len(health) < 2 * _DIP_HOURS + 1:
        return health
    around = np.arange(len(health) - 2 * _DIP_HOURS)[:, None] + np.arange(2 * _DIP_HOURS + 1)
    usual = np.concatenate(
        [health[:_DIP_HOURS], np.median(health[around], axis=1), health[-_DIP_HOURS:]]
    )
    return np.where(usual - health > 12 * _noise(health), usual, health)


def _noise(health: np.ndarray) -> float:
    return 1.4826 * float(np.median(np.abs(np.diff(health)))) / 2**0.5 + 1e-5


def find_recoveries(hours: np.ndarray, health: np.ndarray) -> list[float]:
    """The times of upward steps that stand out from the signal's usual movement."""
    if len(health) < 24:
        return []
    windows = np.sort(health[np.arange(len(health) - 3)[:, None] + np.arange(4)], axis=1)
    medians = windows[:, 1:3].mean(axis=1)
    rises = medians[4:] - medians[:-4]
    limit = 5 * 1.4826 * np.median(np.abs(rises - np.median(rises))) + 1e-4
    found: list[float] = []
    for index in np.argsort(-rises)[: int(np.sum(rises > limit))]:
        local = np.diff(health[index : index + 8])
        at = index + int(local.argmax())
        time = float(hours[at] + hours[at + 1]) / 2
        if all(abs(time - other) > 30 for other in found):
            found.append(time)
    return sorted(found)


@dataclass(frozen=True, eq=False)
class Futures:
    hours: np.ndarray
    paths: np.ndarray  # (PATHS, len(hours)) of health
    irreversible: np.ndarray  # the health without the reversible loss, at the log's own times
    reversible: np.ndarray
    slope_per_hour: float  # of the irreversible part, now


def draw_futures(
    hours: np.ndarray,
    health: np.ndarray,
    stops: Sequence[float],
    horizon_hours: float,
    ahead: Sequence[tuple[float, float, float]] = (),
) -> Futures:
    """`hours` count from the log's start. `ahead` has forecasts, as (hour, health, spread)."""
    rng, now = np.random.default_rng(0), float(hours[-1])
    noise = _noise(health)
    parts = np.array_split(np.arange(len(hours)), min(len(hours), _MOST_POINTS))
    extra = np.array(ahead, float).reshape(-1, 3)
    times = np.append([hours[part].mean() for part in parts], extra[:, 0])
    seen = np.append([health[part].mean() for part in parts], extra[:, 1]) - 1
    white = np.diag(np.append([noise**2 / len(part) for part in parts], extra[:, 2] ** 2))
    future = now + horizon_hours * np.linspace(0, 1, PATH_POINTS + 1)[1:] ** 1.5
    knots = np.arange(1, _KNOTS_PER_LOG * (1 + horizon_hours / now)) / _KNOTS_PER_LOG
    scale = max(abs(np.polyfit(hours / now, health, 1)[0]), 2 * noise)
    past = [stop for stop in stops if stop <= now]

    def trend_terms(at: np.ndarray, power: tuple[float, ...]) -> np.ndarray:
        age = at[:, None] / now
        return np.hstack([np.ones_like(age), age**power, np.maximum(age - knots, 0)])

    def reversible_terms(at: np.ndarray, recovery_hours: float) -> np.ndarray:
        loss = _reversible(at, past, recovery_hours)
        return np.add.reduceat(loss, [part[0] for part in parts]) / [len(part) for part in parts]

    fits = []
    for recovery, power, step, (wander, memory) in product(
        _RECOVERY_HOURS, _POWERS, _SLOPE_STEPS, _WANDERS
    ):
        own = np.append(
            reversible_terms(hours, recovery), _reversible(extra[:, 0], stops, recovery)
        )
        design = np.column_stack([trend_terms(times, power), own])
        steps = np.where(knots < 0.95, step, max(step, _FUTURE_STEP)) * scale
        prior = np.array([0.1, *[0.7 * scale] * len(power), *steps, 0.02 if len(stops) else 1e-9])
        coloured = (wander * noise) ** 2 * np.exp(-np.abs(times[:, None] - times) / memory)
        covariance = (design * prior**2) @ design.T + coloured + white
        evidence = (
            -(seen @ np.linalg.solve(covariance, seen) + np.linalg.slogdet(covariance)[1]) / 2
        )
        fits.append(
            (evidence, recovery, power, wander * noise, memory, design, prior, coloured, covariance)
        )
    # Tempered, since no setting is the whole truth about a real stack.
    odds = np.exp((np.array([fit[0] for fit in fits]) - max(fit[0] for fit in fits)) / 2)
    paths, irreversible, reversible, slope = [], np.zeros(len(hours)), np.zeros(len(hours)), 0.0
    for fit, count in zip(fits, rng.multinomial(PATHS, odds / odds.sum())):
        if not count:
            continue
        _, recovery, power, wander, memory, design, prior, coloured, covariance = fit
        # Draws from the prior, each moved by what its own data would have missed (Matheron's rule).
        weights = prior[:, None] * rng.normal(size=(len(prior), count))
        errors = np.linalg.cholesky(coloured + white) @ rng.normal(size=(len(times), count))
        weights += (design * prior**2).T @ np.linalg.solve(
            covariance, seen[:, None] - design @ weights - errors
        )
        trend, depth = weights[:-1], weights[-1]
        past_trend = 1 + trend_terms(hours, power) @ trend
        past_loss = _reversible(hours, past, recovery)
        last = np.mean(health[-3:, None] - past_trend[-3:] - past_loss[-3:, None] * depth, axis=0)
        losses = [
            _reversible(future, _schedule(stops, now, future[-1], rng), recovery) for _ in depth
        ]
        wandering = _wander(np.append(now, future), last, wander, memory, rng)
        paths.append(
            1 + (trend_terms(future, power) @ trend).T + losses * depth[:, None] + wandering
        )
        irreversible += past_trend.sum(axis=1) / PATHS
        reversible += past_loss * depth.sum() / PATHS
        slope += (
            float(np.diff(trend_terms(np.array([now - 1, now]), power) @ trend, axis=0).sum())
            / PATHS
        )
    return Futures(future, np.vstack(paths), irreversible, reversible, slope)


def _reversible(hours: np.ndarray, stops: Sequence[float], recovery_hours: float) -> np.ndarray:
    """From 0 at the latest stop down to -1."""
    starts = np.array([0.0, *stops])
    return np.expm1(-(hours - starts[np.searchsorted(starts, hours, "right") - 1]) / recovery_hours)


def _schedule(
    stops: Sequence[float], now: float, end: float, rng: np.random.Generator
) -> list[float]:
    """The known stops, and after them more at about the usual interval."""
    if not len(stops):
        return []
    usual = max(float(np.median(np.diff([0.0, *stops]))), 10)
    later = stops[-1] + np.cumsum(usual * rng.lognormal(0, 0.12, int(end / usual) + 2))
    return [
        *stops,
        *(later + max(now - later[0], 0) + (later[0] < now) * rng.uniform(0, 0.3 * usual)),
    ]


def _wander(
    hours: np.ndarray, start: np.ndarray, spread: float, memory: float, rng: np.random.Generator
) -> np.ndarray:
    values = [start]
    for kept, kicks in zip(
        np.exp(-np.diff(hours) / memory), rng.normal(size=(len(hours) - 1, len(start)))
    ):
        values.append(kept * values[-1] + spread * (1 - kept**2) ** 0.5 * kicks)
    return np.array(values[1:]).T
