"""QKeras's quantizers, weights and activations as exact operations of the step graph."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fpgafc.runtime import graph as ops
from fpgafc.runtime.graph import FLOAT32_BITS, Format, Node

_MOST_WEIGHT_BITS = 16
_ACTIVATIONS = "quantized_bits(..., alpha=1), quantized_relu, quantized_tanh or quantized_sigmoid"


class NotExact(Exception):
    """The message names the fix. The caller adds the layer's name."""


def format_of(quantizer: Any) -> Format:
    """The codes that a quantizer of values gives."""
    kind = type(quantizer).__name__
    if kind not in ("quantized_bits", "quantized_relu", "quantized_tanh", "quantized_sigmoid"):
        name = getattr(quantizer, "__name__", kind) if quantizer else "none"
        raise NotExact(
            f"one of its values has the activation or quantizer {name}; use {_ACTIVATIONS}"
        )
    _check_deterministic(quantizer)
    unsupported = ["use_sigmoid", "use_real_tanh", "use_real_sigmoid", "relu_upper_bound"]
    for option in unsupported + ["symmetric"] * (kind == "quantized_sigmoid"):
        if getattr(quantizer, option, None):
            raise NotExact(f"drop {option} from its {kind}")
    if getattr(quantizer, "alpha", None) not in (None, 1):
        raise NotExact(f"give its {kind} alpha=1, so that the scale does not depend on the data")
    bits = int(quantizer.bits)
    signed = bool(getattr(quantizer, "keep_negative", kind == "quantized_tanh"))
    if signed and bits < 2:
        raise NotExact("a signed activation needs at least 2 bits")
    bits -= bool(getattr(quantizer, "negative_slope", 0))
    frac = bits - signed - int(getattr(quantizer, "integer", 0))
    full = Format.of_bits(bits, frac, signed=signed)
    return Format(frac, -full.hi, full.hi) if signed and quantizer.symmetric else full


def activate(x: Node, function: Any) -> Node:
    name = getattr(function, "__name__", None)
    if function is None or name == "linear":
        return x
    if name == "relu":
        return ops.relu(x)
    format = format_of(function)
    if type(function).__name__ == "quantized_sigmoid":  # QKeras's is x / 2 + 1 / 2, saturated
        return ops.quantize(affine(x, np.eye(x.size) / 2, np.full(x.size, 0.5)), format)
    if slope := getattr(function, "negative_slope", 0):
        shift = leak_shift(slope)
        below = ops.subtract(ops.leaky_relu(x, shift), ops.relu(x))
        if format.width - shift < 1:
            raise NotExact("its quantized_relu has too few bits for that slope")
        floor = Format.of_bits(format.width - shift + 1, format.frac)
        return ops.add(ops.quantize(x, format), ops.quantize(below, floor))
    return ops.quantize(x, format)


def leak_shift(slope: float) -> int:
    mantissa, exponent = math.frexp(slope)
    if mantissa != 0.5 or exponent > 0:
        raise NotExact(f"its slope is {slope:g}; use 0.5, 0.25, 0.125 or the like")
    return 1 - exponent


def weights_of(layer: Any, outputs: int) -> list[np.ndarray]:
    """The kernel, the recurrent kernel of a cell, and the bias, as the layer uses them."""
    found = []
    for name, role in (("kernel",) * 2, ("recurrent_kernel", "recurrent"), ("bias",) * 2):
        weights = getattr(layer, name, None)
        if weights is None:
            found += [np.zeros(outputs)] * (name == "bias")
            continue
        if hasattr(layer, "_apply_pruning"):
            weights = layer._apply_pruning(name, weights)
        if quantizer := getattr(layer, f"{role}_quantizer_internal"):
            _check_deterministic(quantizer)
            weights = quantizer(weights)
        values = np.asarray(weights, np.float64)
        bits = FLOAT32_BITS - 4 if name == "bias" else _MOST_WEIGHT_BITS
        if (
            not np.isfinite(values).all()
            or np.abs(values).max() * 2.0 ** exact_frac(values) >= 1 << bits
        ):
            raise NotExact(
                f"its {name} is not in fixed point; set "
                f'{role}_quantizer="quantized_bits(6,0,alpha=1)" or the like, and train again'
            )
        found.append(values)
    return found


def exact_frac(values: np.ndarray) -> int:
    """The fewest fractional bits that hold these float values."""
    return next(frac for frac in range(1100) if not np.any(np.ldexp(values, frac) % 1))


def affine(x: Node, weights: np.ndarray, bias: np.ndarray) -> Node:
    """`x @ weights + bias` in real values. A scaling next to a product is folded into it."""
    if x.op == "dense" and (_is_diagonal(weights) or _is_diagonal(x.attrs["weights"])):
        unit, (inner,) = 2.0**-x.format.frac, x.args
        first = x.attrs["weights"] * unit * 2.0**inner.format.frac
        return affine(inner, first @ weights, x.attrs["bias"] * unit @ weights + bias)
    frac = max(x.format.frac + exact_frac(weights), exact_frac(bias))
    if frac - x.format.frac > ops.MAX_WIDTH - FLOAT32_BITS // 2:
        raise NotExact("its constants are not in fixed point; round them to multiples of 2**-n")
    weights, bias = weights * 2.0 ** (frac - x.format.frac), bias * 2.0**frac
    return ops.dense(x, weights.astype(np.int64), bias.astype(np.int64), frac)


def _is_diagonal(matrix: np.ndarray) -> bool:
    return len(set(matrix.shape)) == 1 and np.array_equal(matrix, np.diag(np.diag(matrix)))


def _check_deterministic(quantizer: Any) -> None:
    kind = type(quantizer).__name__
    if getattr(quantizer, "use_stochastic_rounding", False) or kind.startswith(("stoch", "bern")):
        raise NotExact(f"its {kind} rounds at random; turn stochastic rounding off")
    if float(getattr(quantizer, "qnoise_factor", 1)) != 1:
        raise NotExact(f"its {kind} is only partly applied; set qnoise_factor=1")
