"""Between QKeras's quantizers and the step graph's formats."""

from __future__ import annotations

from typing import Any

import numpy as np

from fpgafc.models.framework import qkeras
from fpgafc.runtime.graph import Format


def signed_quantizer(format: Format, kind: Any = qkeras.quantized_bits) -> Any:
    # Without alpha=1, QKeras picks a scale of its own for weights.
    symmetric = int(format.lo == -format.hi)
    integer = format.width - 1 - format.frac
    return kind(format.width, integer, symmetric=symmetric, alpha=1)


def relu_quantizer(format: Format) -> Any:
    return qkeras.quantized_relu(format.width, format.width - format.frac)


def best_format(values: np.ndarray, bits: int, *, signed: bool = True) -> Format:
    """The place of the point that holds `values` with the least squared error."""
    full = Format.of_bits(bits, 0, signed=signed)
    lo = -full.hi if signed else 0

    def error(frac: int) -> float:
        kept = np.clip(np.rint(values * 2.0**frac), lo, full.hi) * 2.0**-frac
        return float(np.mean((kept - values) ** 2))

    # quantized_relu cannot take a negative number of integer bits.
    return Format(min(range(-2, bits + (4 if signed else 1)), key=error), lo, full.hi)


def largest(format: Format) -> float:
    """How far a weight may grow before more of it could not change its code."""
    return (format.hi + 0.49) * 2.0**-format.frac
