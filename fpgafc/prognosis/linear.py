"""Linear forecasts of the change: the baselines, the networks' prior, and the choice of inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.signal import lfilter

from fpgafc.prognosis.series import Series

RIDGE_LAGS = 48
_SPANS = (2, 4, 8, 16, 32, 64)
_EWMA_RATES = (1, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02)
_PENALTIES = 10.0 ** np.arange(-6, 2.1, 0.5)
_FOLDS, _MOST_FIT_STEPS = 5, 20_000
_MOST_INPUTS, _MOST_CHOICE_STEPS, _WORTHWHILE_GAIN = 4, 10_000, 0.03
_LUCK = 0.005  # the chance of taking noise for a gain


def fit_ridge(design: np.ndarray, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (columns, horizons), and the cross-validated error of each of `changes`.

    The penalty is chosen on unbroken stretches of time. There is no intercept.
    """
    spread = np.sqrt(np.mean(design**2, axis=0)) + 1e-30
    weights, errors = [], np.full(changes.shape, np.nan)
    for column, wanted in enumerate(changes.T):
        known = ~np.isnan(wanted)
        x, y = design[known] / spread, wanted[known]
        gram, moment = x.T @ x, x.T @ y
        held_out = np.vstack(
            [
                own @ _ridge_path(gram - own.T @ own, moment - own.T @ goal, len(y)) - goal[:, None]
                for own, goal in zip(
                    np.array_split(x, _FOLDS), np.array_split(y, _FOLDS), strict=True
                )
            ]
        )
        best = np.sum(held_out**2, axis=0).argmin()
        weights.append(_ridge_path(gram, moment, len(y))[:, best] / spread)
        errors[known, column] = held_out[:, best]
    return np.column_stack(weights), errors


def clear_gain(errors: np.ndarray, rival: np.ndarray, horizon_steps: Sequence[int]) -> np.ndarray:
    """For each horizon, the share by which `errors` have a lower RMSE; 0 if that could be luck.

    Neighbouring errors overlap, so the test is on stretches that are several horizons long.
    """
    gains = np.zeros(len(horizon_steps))
    for column, ahead in enumerate(horizon_steps):
        squares = np.column_stack([errors[:, column], rival[:, column]]) ** 2
        squares = squares[~np.isnan(squares).any(axis=1)]
        count = min(len(squares) // max(3 * ahead, 24), 40)
        if count < 5:
            continue
        ours, theirs = np.array([part.mean(axis=0) for part in np.array_split(squares, count)]).T
        ratios = np.log((theirs + 1e-30) / (ours + 1e-30))
        if ratios.mean() * count**0.5 > stats.t.isf(_LUCK, count - 1) * ratios.std(ddof=1):
            gains[column] = 1 - np.sqrt(ours.sum() / theirs.sum())
    return np.where(gains >= _WORTHWHILE_GAIN, gains, 0)


def linear_forecasts(series: Series) -> tuple[np.ndarray, np.ndarray]:
    """The mean of three linear filters' forecasts, and its cross-validated errors.

    On a short log their mean is steadier than any one. The filter of the target alone is left out
    where the other signals clearly help.
    """
    rows, fits = _fit_rows(series), []
    for signals in (series.signals[:, :1], series.signals):
        design = np.column_stack([smoothed_design(signals), np.ones(len(series))])
        weights, errors = fit_ridge(design[rows], series.changes[rows])
        fits.append((design @ weights, errors))
    weights, errors = fit_ridge(_lagged(series, rows), series.changes[rows])
    fits.append((_apply_lagged(series, weights), errors))
    helped = clear_gain(fits[1][1], fits[0][1], series.task.horizon_steps) > 0
    shares = np.where(helped, np.array([[0], [1 / 2], [1 / 2]]), 1 / 3)
    forecasts, sampled = (
        np.einsum("fsh,fh->sh", stack, shares) for stack in zip(*fits, strict=True)
    )
    errors = np.full(forecasts.shape, np.nan)
    errors[rows] = sampled
    return forecasts, errors


def _fit_rows(series: Series) -> np.ndarray:
    usable = np.flatnonzero(np.isfinite(series.changes).any(axis=1))
    return usable[:: len(usable) // _MOST_FIT_STEPS + 1]


def _ridge_path(gram: np.ndarray, moment: np.ndarray, rows: int) -> np.ndarray:
    values, vectors = np.linalg.eigh(gram)
    return vectors @ ((vectors.T @ moment)[:, None] / (values[:, None] + rows * _PENALTIES))


def smoothed_design(signals: np.ndarray) -> np.ndarray:
    """Each signal, and its departure from its own average over several spans."""
    departures = [signals - lfilter([1 / n], [1, 1 / n - 1], signals, axis=0) for n in _SPANS]
    return np.hstack([signals, *departures])


def choose_signals(series: Series) -> list[int]:
    """The target, and the other signals that clearly lower the cross-validated error, best first.

    Each set is tried with random bends of it, so that a signal which acts nonlinearly counts too.
    """
    series = series.head(_MOST_CHOICE_STEPS)
    signals = (series.signals / (series.signals.std(axis=0) + 1e-30)).clip(-6, 6)

    def error_with(columns: list[int]) -> np.ndarray:
        design = smoothed_design(signals[:, columns])
        recent, rng = design[:, : 4 * len(columns)], np.random.default_rng(0)
        mixed = recent @ rng.normal(size=(recent.shape[1], min(len(design) // 40, 96)))
        bends = np.tanh(mixed / (mixed.std(axis=0) + 1e-30) + rng.normal(size=mixed.shape[1]))
        return fit_ridge(np.hstack([design, bends]), series.changes)[1]

    chosen, best = [0], error_with([0])
    others = list(range(1, len(series.task.level_steps)))
    while others and len(chosen) < _MOST_INPUTS:
        trials = {column: error_with([*chosen, column]) for column in others}
        steps = series.task.horizon_steps
        gains = {k: clear_gain(trial, best, steps).sum() for k, trial in trials.items()}
        winner, *rest = sorted(gains, key=gains.__getitem__, reverse=True)
        if not gains[winner]:
            break
        chosen, best, others = [*chosen, winner], trials[winner], rest[:12]
    return chosen


def fit_baselines(series: Series) -> dict[str, Any]:
    """Drift, EWMA and ridge, as plain numbers for the model file."""
    errors = [
        np.nanmean((_ewma(series, rate)[:, None] - series.changes) ** 2, axis=0)
        for rate in _EWMA_RATES
    ]
    rows = _fit_rows(series)
    return {
        "drift": np.nanmean(series.changes, axis=0).tolist(),
        "ewma": [_EWMA_RATES[index] for index in np.argmin(errors, axis=0)],
        "ridge": fit_ridge(_lagged(series, rows), series.changes[rows])[0].tolist(),
    }


def baseline_changes(baselines: dict[str, Any], series: Series) -> dict[str, np.ndarray]:
    last = np.nan_to_num(series.measured - series.base)[:, None] + np.zeros(series.changes.shape)
    return {
        "persistence": last,
        "drift": last + baselines["drift"],
        "ewma": np.column_stack([_ewma(series, rate) for rate in baselines["ewma"]]),
        "ridge": _apply_lagged(series, np.array(baselines["ridge"])),
    }


def _apply_lagged(series: Series, weights: np.ndarray) -> np.ndarray:
    chunks = np.array_split(np.arange(len(series)), len(series) // _MOST_FIT_STEPS + 1)
    return np.vstack([_lagged(series, rows) @ weights for rows in chunks])


def _ewma(series: Series, rate: float) -> np.ndarray:
    return pd.Series(series.base).ewm(alpha=rate).mean().to_numpy() - series.base


def _lagged(series: Series, rows: np.ndarray) -> np.ndarray:
    """The target's past values less its present one, the other signals' past, and a constant."""
    past = rows[:, None] - np.minimum(np.arange(RIDGE_LAGS), series.age[rows, None])
    others = series.signals[:, 1:][past].reshape(len(rows), -1)
    own = series.base[past[:, 1:]] - series.base[rows, None]
    return np.hstack([own, others, np.ones((len(rows), 1))])
