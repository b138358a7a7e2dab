"""How many bits each of a classifier's values gets: as many as are worth their LUTs.

The float network sees each signal from -INPUT_RANGE to INPUT_RANGE. With n bits that range is cut
into 2**n equal cells, and a code stands for the middle of its cell. A value's harm is the loss's
curvature along it, so rounding to a step s raises the loss by harm * s**2 / 24.
"""

from __future__ import annotations

import numpy as np

from fpgafc.runtime.scaling import Scaler
from fpgafc.runtime.wire import BEAT_BITS

INPUT_RANGE = np.float32(2)
_FEWEST_BITS, _MOST_BITS = 2, 9
_BEAT_WORTH = 0.004  # the loss that one beat fewer for each sample may cost
_TOPS = np.linspace(0.2, 1, 9)  # where a unit may saturate, as shares of its largest value


def input_steps(bits: np.ndarray) -> np.ndarray:
    return (2 * INPUT_RANGE / 2.0**bits).astype(np.float32)


def in_codes(inputs: np.ndarray, bits: np.ndarray) -> np.ndarray:
    half = np.float32(2) ** (bits - 1).astype(np.float32)
    return np.floor(inputs / input_steps(bits)).clip(-half, half - 1)


def code_scaler(unit: Scaler, bits: np.ndarray) -> Scaler:
    """From physical units straight to codes, given the scaler that maps a signal to -1 to 1."""
    gain = unit.gain * 2.0 ** (bits - 1)
    grid = 2.0 ** -(np.frexp(gain)[1] + 5)  # keeps the offset short
    return Scaler(unit.offset + np.round(0.5 / gain / grid) * grid, gain)


def choose_input_bits(harms: np.ndarray, prices: np.ndarray, fixed: int | None) -> np.ndarray:
    """`prices` is what a bit of each costs. Then the sample is squeezed into the fewest beats."""
    if fixed:
        return np.full(len(harms), fixed)

    def loss(bits: np.ndarray) -> np.ndarray:
        return harms * input_steps(bits) ** 2 / 24

    options = np.arange(_FEWEST_BITS, _MOST_BITS + 1)[:, None]
    bits = _FEWEST_BITS + (loss(options) + prices * options).argmin(axis=0)
    while (room := (bits.sum() - 1) // BEAT_BITS * BEAT_BITS) >= _FEWEST_BITS * len(bits):
        fewer = bits.copy()
        while fewer.sum() > room:
            fewer[np.where(fewer > _FEWEST_BITS, loss(fewer), np.inf).argmin()] -= 1
        if (loss(fewer) - loss(bits)).sum() > _BEAT_WORTH:
            break
        bits = fewer
    return bits


def choose_activation_bits(
    values: np.ndarray, harms: np.ndarray, prices: np.ndarray, fixed: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's bits and its step, from its `values` and their `harms` on a sample of rows."""
    options = np.array([fixed] if fixed else range(1, _MOST_BITS + 1))[:, None, None]
    tops = np.maximum(values.max(axis=0), 0.1) * _TOPS[:, None]
    steps = tops / (2.0**options - 1)
    clipping = np.array([(harms * np.maximum(values - top, 0) ** 2).sum(axis=0) for top in tops])
    cost = clipping / 2 + (harms * (values > 0)).sum(axis=0) * steps**2 / 24 + prices * options
    units = np.arange(values.shape[1])
    which, top = np.divmod(cost.reshape(-1, len(units)).argmin(axis=0), len(_TOPS))
    return options.ravel()[which], steps[which, top, units].astype(np.float32)
