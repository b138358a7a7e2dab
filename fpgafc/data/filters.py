"""The papers' preprocessing. Each filter is causal unless it says that it needs the future."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy import signal

from fpgafc.runtime.errors import InputError


def interval_rows(hours: np.ndarray, step_hours: float) -> np.ndarray:
    """The first row of each interval."""
    timed = np.flatnonzero(~np.isnan(hours))
    cells = np.floor((hours[timed] - hours[timed[:1]]) / step_hours + 1e-6)
    return timed[np.diff(cells, prepend=-1) > 0]


def moving_mean(values: np.ndarray, window: int, *, centred: bool = False) -> np.ndarray:
    """`centred` needs the future."""
    _check_window(window, 1, len(values))
    means = pd.Series(values).rolling(window, min_periods=1, center=centred).mean().to_numpy()
    return np.where(np.isnan(values), np.nan, means)


def savitzky_golay(
    values: np.ndarray, window: int, order: int = 3, *, centred: bool = False
) -> np.ndarray:
    """The causal form takes each fit at its newest row. `centred` needs the future."""
    known = ~np.isnan(values)
    _check_window(window, order + 2, int(known.sum()))
    own, smooth = values[known], values.astype(np.float64)
    if centred:
        smooth[known] = signal.savgol_filter(own, window, order)
    else:
        taps = signal.savgol_coeffs(window, order, pos=window - 1)
        smooth[known] = np.append(own[: window - 1], signal.convolve(own, taps, "valid", "direct"))
    return smooth


def wavelet_denoise(values: np.ndarray, wavelet: str = "db4", levels: int = 4) -> np.ndarray:
    """Soft thresholding at Donoho's universal level. Needs the future."""
    import pywt

    known = ~np.isnan(values)
    own, smooth = values[known], values.astype(np.float64)
    _check_window(16, 16, len(own))
    coarse, *details = pywt.wavedec(
        own, wavelet, level=min(levels, pywt.dwt_max_level(len(own), wavelet))
    )
    limit = np.median(np.abs(details[-1])) / 0.6745 * np.sqrt(2 * np.log(len(own)))
    kept = [np.sign(detail) * np.maximum(np.abs(detail) - limit, 0) for detail in details]
    smooth[known] = pywt.waverec([coarse, *kept], wavelet)[: len(own)]
    return smooth


def srsc(
    values: np.ndarray,
    segment: int = 1500,
    reach: int = 100,
    *,
    centred: bool = False,
    seed: int = 0,
) -> np.ndarray:
    """Segmented random sampling correction: an outlier becomes one of the `reach` values before it.

    An outlier is 3 standard deviations from the mean of the `segment` rows before it or, if
    `centred`, of its own segment, which needs the future.
    """
    series = pd.Series(values)
    if centred:
        groups = series.groupby(np.arange(len(values)) // segment)
        mean, spread = groups.transform("mean"), groups.transform("std")
    else:
        past = series.shift().rolling(segment, min_periods=min(30, segment))
        mean, spread = past.mean(), past.std()
    wild = ((series - mean).abs() > 3 * spread).to_numpy()
    corrected, draws = values.astype(np.float64), np.random.default_rng(seed).random(len(values))
    for row in np.flatnonzero(wild):
        before = corrected[max(row - reach, 0) : row]
        if len(before := before[~np.isnan(before)]):
            corrected[row] = before[int(draws[row] * len(before))]
    return corrected


def gaussian_augment(values: np.ndarray, percent: float, *, seed: int = 0) -> np.ndarray:
    """Add noise whose standard deviation is `percent` of each value."""
    if not percent >= 0:
        raise InputError(f"the noise must be a percentage from 0 up, not {percent}")
    return values * (1 + np.random.default_rng(seed).normal(0, percent / 100, len(values)))


def _check_window(window: int, least: int, rows: int) -> None:
    if not least <= window <= rows:
        raise InputError(
            f"this filter needs a window of at least {least} rows, and has {window} of {rows}"
        )
