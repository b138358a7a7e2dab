"""Linear forecasts of the change: the baselines, the networks' prior, and the choice of inputs."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from fpgafc.prognosis.series import Series

RIDGE_LAGS = 48
_SPANS = (2, 4, 8, 16, 32, 64)
_EWMA_RATES = (1, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02)
_PENALTIES = 10.0 ** np.arange(-6, 2.1, 0.5)
_FOLDS, _MOST_FIT_STEPS = 5, 20_000
_MOST_INPUTS, _WORTHWHILE_GAIN = 4, 0.03


def fit_ridge(design: np.ndarray, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (columns, horizons), and each horizon's cross-validated mean squared error.

    The penalty is chosen on unbroken stretches of time. There is no intercept.
    """
    stride = len(design) // _MOST_FIT_STEPS + 1
    spread = np.sqrt(np.mean(design[::stride] ** 2, axis=0)) + 1e-30
    weights, errors = [], []
    for wanted in changes[::stride].T:
        x, y = design[::stride][~np.isnan(wanted)] / spread, wanted[~np.isnan(wanted)]
        folds = list(zip(np.array_split(x, _FOLDS), np.array_split(y, _FOLDS), strict=True))
        gram, moment, error = x.T @ x, x.T @ y, np.zeros(len(_PENALTIES))
        for held_x, held_y in folds:
            path = _ridge_path(gram - held_x.T @ held_x, moment - held_x.T @ held_y, len(y))
            error += np.sum((held_x @ path - held_y[:, None]) ** 2, axis=0) / len(y)
        weights.append(_ridge_path(gram, moment, len(y))[:, error.argmin()] / spread)
        errors.append(error.min())
    return np.column_stack(weights), np.array(errors)


def _ridge_path(gram: np.ndarray, moment: np.ndarray, rows: int) -> np.ndarray:
    values, vectors = np.linalg.eigh(gram)
    return vectors @ ((vectors.T @ moment)[:, None] / (values[:, None] + rows * _PENALTIES))


def smoothed_design(signals: np.ndarray) -> np.ndarray:
    """Each signal, and its departure from its own average over several spans."""
    departures = [signals - lfilter([1 / n], [1, 1 / n - 1], signals, axis=0) for n in _SPANS]
    return np.hstack([signals, *departures])


def choose_signals(series: Series) -> list[int]:
    """The target, and the other signals that clearly lower the cross-validated error, best first.

    Each is tried with its square and its product with the target, so that a bend counts too.
    """
    signals = series.signals[:_MOST_FIT_STEPS]
    signals = (signals / (signals.std(axis=0) + 1e-30)).clip(-6, 6)
    changes = series.changes[:_MOST_FIT_STEPS]

    def error_with(columns: list[int]) -> np.ndarray:
        own = signals[:, columns]
        bends = np.hstack([own[:, 1:] ** 2, own[:, 1:] * own[:, :1]])
        return fit_ridge(smoothed_design(np.hstack([own, bends - bends.mean(axis=0)])), changes)[1]

    chosen, best = [0], error_with([0])
    others = list(range(1, len(series.task.level_steps)))
    while others and len(chosen) < _MOST_INPUTS:
        trials = {column: error_with([*chosen, column]) for column in others}
        gains = {k: 1 - np.mean(np.sqrt(trial / (best + 1e-30))) for k, trial in trials.items()}
        winner, *rest = sorted(gains, key=gains.__getitem__, reverse=True)
        if gains[winner] < _WORTHWHILE_GAIN:
            break
        chosen, best, others = [*chosen, winner], trials[winner], rest[:12]
    return chosen


def fit_baselines(series: Series) -> dict[str, Any]:
    """Drift, EWMA and ridge, as plain numbers for the model file."""
    errors = [
        np.nanmean((_ewma(series, rate)[:, None] - series.changes) ** 2, axis=0)
        for rate in _EWMA_RATES
    ]
    rows = np.arange(0, len(series), len(series) // _MOST_FIT_STEPS + 1)
    return {
        "drift": np.nanmean(series.changes, axis=0).tolist(),
        "ewma": [_EWMA_RATES[index] for index in np.argmin(errors, axis=0)],
        "ridge": fit_ridge(_lagged(series, rows), series.changes[rows])[0].tolist(),
    }


def baseline_changes(baselines: dict[str, Any], series: Series) -> dict[str, np.ndarray]:
    last = np.nan_to_num(series.measured - series.base)[:, None] + np.zeros(series.changes.shape)
    chunks = np.array_split(np.arange(len(series)), len(series) // _MOST_FIT_STEPS + 1)
    return {
        "persistence": last,
        "drift": last + baselines["drift"],
        "ewma": np.column_stack([_ewma(series, rate) for rate in baselines["ewma"]]),
        "ridge": np.vstack(
            [_lagged(series, rows) @ np.array(baselines["ridge"]) for rows in chunks]
        ),
    }


def _ewma(series: Series, rate: float) -> np.ndarray:
    return pd.Series(series.base).ewm(alpha=rate).mean().to_numpy() - series.base


def _lagged(series: Series, rows: np.ndarray) -> np.ndarray:
    """The target's past values less its present one, the other signals' past, and a constant."""
    past = rows[:, None] - np.minimum(np.arange(RIDGE_LAGS), series.age[rows, None])
    others = series.signals[:, 1:][past].reshape(len(rows), -1)
    own = series.base[past[:, 1:]] - series.base[rows, None]
    return np.hstack([own, others, np.ones((len(rows), 1))])
