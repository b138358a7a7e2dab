"""Between QKeras's quantizers and the step graph's formats."""

from __future__ import annotations

from typing import Any

from fpgafc.models.framework import qkeras
from fpgafc.runtime.graph import Format


def signed_quantizer(format: Format, kind: Any = qkeras.quantized_bits) -> Any:
    # Without alpha=1, QKeras picks a scale of its own for weights.
    symmetric = int(format.lo == -format.hi)
    integer = format.width - 1 - format.frac
    return kind(format.width, integer, symmetric=symmetric, alpha=1)


def largest(format: Format) -> float:
    """How far a weight may grow before more of it could not change its code."""
    return (format.hi + 0.49) * 2.0**-format.frac
