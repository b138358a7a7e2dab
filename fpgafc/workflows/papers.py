"""`train --protocol paper`: our network, scored as its paper scores, beside the same baselines."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fpgafc.data import filters
from fpgafc.data.features import usable_features
from fpgafc.data.log import Log
from fpgafc.data.quality import signal_columns
from fpgafc.prognosis.forecasting import error_scores
from fpgafc.prognosis.linear import fit_ridge
from fpgafc.prognosis.series import default_horizons
from fpgafc.runtime.errors import InputError
from fpgafc.workflows.evaluate import training_summary
from fpgafc.workflows.train_classifier import train_classifier
from fpgafc.workflows.train_forecaster import train_forecaster, with_time_unit

_SAMPLE_HOURS, _NOISE_PERCENT, _LEAST_ROWS = 70 / 3600, 0.1, 200
_FORECASTS = "forecasts of the smoothed series, whose rows hold some of their future"


def _outliers_and_mean(values: np.ndarray) -> np.ndarray:
    return filters.moving_mean(filters.srsc(values, centred=True), 21, centred=True)


# Each paper's kinds, its training fraction, its smoothing, and its procedure in words.
_PAPERS: dict[str, tuple[str, float, Callable[[np.ndarray], np.ndarray] | None, str]] = {
    "DSAE": ("dsae", 0.75, None, "a random split, which puts near copies of a row on both sides"),
    "TCN-GRU": (
        "tcn-gru lstm rnn cnn-lstm",
        0.8,
        filters.wavelet_denoise,
        f"a row every 70 s at most, wavelet denoising of the whole log, then {_FORECASTS}",
    ),
    "BL-DATransformer": (
        "bl-datransformer transformer informer",
        0.7,
        partial(filters.savitzky_golay, window=31, centred=True),
        f"a centred Savitzky-Golay filter of 31 rows, then {_FORECASTS}",
    ),
    "REDL": (
        "redl",
        0.6,
        _outliers_and_mean,
        f"outliers removed, a centred mean of 21 rows, then {_FORECASTS}",
    ),
    "TabNet": (
        "tabnet",
        0.5,
        partial(filters.srsc, centred=True),
        "SRSC, then the target from the time and the same row's other signals, which get "
        f"{_NOISE_PERCENT} % of noise in the test. It is an estimate, not a forecast",
    ),
}


def by_paper(
    kind: str,
    log: Log,
    target: str,
    features: Sequence[str] | None,
    bins: Sequence[float] | None,
    horizons: Sequence[str] | None,
    step: str | None,
    train_fraction: float | None,
    settings: Any,
) -> dict[str, Any]:
    paper = next(name for name, (kinds, *_) in _PAPERS.items() if kind in kinds.split())
    _, usual, smooth, procedure = _PAPERS[paper]
    fraction = train_fraction or usual
    if fraction == 1:
        raise InputError("the paper's protocol gives only scores, so some rows must be held out")
    if smooth is None:
        shuffled = log.take(np.random.default_rng(settings.seed).permutation(len(log)))
        model = train_classifier(shuffled, target, features, bins, "time", fraction, settings)
        result = training_summary(model) | {"split": "random"}
    else:
        log = with_time_unit(log, horizons)
        if paper == "TCN-GRU":
            log = log.take(filters.interval_rows(log.ordered_hours(), _SAMPLE_HOURS))
        names = dict.fromkeys([target, *(features or ()), *signal_columns(log)])
        smoothed = {name: smooth(log.numbers(name)) for name in names if _is_dense(log, name)}
        log = replace(log, table=log.table.assign(**smoothed))
        if kind == "tabnet":
            result = _estimate(log, target, features, fraction, settings)
        else:
            horizons = horizons or default_horizons(log.ordered_hours())[:1]
            model = train_forecaster(
                kind, log, target, features, horizons, step, fraction, settings
            )
            result = training_summary(model)
    label = f"By the {paper} paper's protocol, and not causal: {procedure}."
    return result | {"protocol": "paper", "procedure": label, "simulated": log.is_simulated}


def _is_dense(log: Log, name: str) -> bool:
    """A column that is mostly empty is no input, and too short for a filter."""
    return bool(np.isfinite(log.numbers(name)).mean() > 0.5)


def _estimate(
    log: Log, target: str, features: Sequence[str] | None, fraction: float, settings: Any
) -> dict[str, Any]:
    names = [name for name in features or usable_features(log, target)[0] if name != target]
    rows = np.column_stack([log.ordered_hours(), log.matrix([*names, target])])
    rows = rows[np.isfinite(rows).all(axis=1)]
    known = int(fraction * len(rows))
    if known < _LEAST_ROWS:
        raise InputError(f"too few rows: {known} are complete, and {_LEAST_ROWS} are needed")
    from fpgafc.models.windowed.tabnet import estimate

    noisy = filters.gaussian_augment(rows[known:, 1:-1].ravel(), _NOISE_PERCENT, seed=settings.seed)
    rows[known:, 1:-1] = noisy.reshape(len(rows) - known, -1)
    mean, spread = rows[:known].mean(axis=0), rows[:known].std(axis=0) + 1e-12
    x, y = np.hsplit((rows - mean) / spread, [-1])
    found = {
        "model": estimate(settings, x, y[:known]),
        "persistence": np.roll(y, 1),
        "linear": x @ fit_ridge(x[:known], y[:known])[0],
    }
    level = rows[known:, -1:]
    return {
        "kind": "tabnet",
        "target": target,
        "features": [log.time_label, *names],
        "horizons": ["0h"],
        "train_rows": known,
        "test_rows": len(level),
        "scores": {
            k: error_scores((own - y)[known:] * spread[-1], level) for k, own in found.items()
        },
    }
