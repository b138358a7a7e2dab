"""Sharing a sample's bits among its signals.

The float network sees each signal from -INPUT_RANGE to INPUT_RANGE. With n bits that range is cut
into 2**n equal cells, and a code stands for the middle of its cell.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.special import log_softmax

from fpgafc.runtime.scaling import Scaler
from fpgafc.runtime.wire import BEAT_BITS

INPUT_RANGE = np.float32(2)
_FEWEST_BITS, _MEAN_BITS, _MOST_BITS = 3, 6, 9
_PROBE_ROWS = 4096


def in_codes(inputs: np.ndarray, bits: np.ndarray) -> np.ndarray:
    """Saturated, but not yet rounded."""
    half = np.float32(2) ** (bits - 1).astype(np.float32)
    return (inputs * (half / INPUT_RANGE) - np.float32(0.5)).clip(-half, half - 1)


def code_scaler(unit: Scaler, bits: np.ndarray) -> Scaler:
    """From physical units straight to codes, given the scaler that maps a signal to -1 to 1."""
    gain = unit.gain * 2.0 ** (bits - 1)
    grid = 2.0 ** -(np.frexp(gain)[1] + 5)  # keeps the offset short
    return Scaler(unit.offset + np.round(0.5 / gain / grid) * grid, gain)


def share_bits(scores_of: Callable[[np.ndarray], np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """Fill the fewest beats that give six bits a signal. Each bit goes where it does most."""
    inputs, signals = inputs[:: len(inputs) // _PROBE_ROWS + 1], inputs.shape[1]
    before = log_softmax(scores_of(inputs), axis=1)
    harm = np.empty(signals)
    for signal, nudge in enumerate(np.eye(signals, dtype=np.float32) * INPUT_RANGE / 64):
        after = log_softmax(scores_of(inputs + nudge), axis=1)
        harm[signal] = np.sum(np.exp(before) * (before - after))
    bits = np.full(signals, _FEWEST_BITS)
    budget = min(-(-_MEAN_BITS * signals // BEAT_BITS) * BEAT_BITS, 8 * signals)
    while bits.sum() < budget:
        # Rounding does a quarter of the harm with each further bit.
        bits[np.argmax(np.where(bits < _MOST_BITS, harm / 4.0**bits, -np.inf))] += 1
    return bits
