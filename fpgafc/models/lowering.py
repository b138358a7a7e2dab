"""From a QKeras model to the step graph."""

from __future__ import annotations

from typing import Any

import numpy as np

from fpgafc.runtime import graph as ops
from fpgafc.runtime.graph import Format, Node, StepGraph


def lower(network: Any, bits: list[int]) -> StepGraph:
    first, rescale, *layers = network.layers[1:]
    x = node = ops.source(network.input_shape[-1], _format(first.activation), bits)
    for layer in layers:
        if type(layer).__name__ == "QDense":
            pairs = zip(layer.get_quantizers(), layer.weights, strict=True)
            w, b = (np.asarray(q(weight), np.float64) for q, weight in pairs)
            if node is x:
                w, b = np.array(rescale.scale)[:, None] * w, b + np.array(rescale.offset) @ w
            node = _dense(node, w, b)
        else:
            node = ops.quantize(node, _format(layer.activation))
    return StepGraph(x, node)


def _format(quantizer: Any) -> Format:
    bits, signed = int(quantizer.bits), type(quantizer).__name__ == "quantized_bits"
    return Format.of_bits(bits, bits - signed - int(quantizer.integer), signed=signed)


def _dense(x: Node, weights: np.ndarray, bias: np.ndarray) -> Node:
    def exact_frac(values: np.ndarray) -> int:
        return next(frac for frac in range(ops.MAX_WIDTH) if not np.any(values * 2.0**frac % 1))

    frac = max(x.format.frac + exact_frac(weights), exact_frac(bias))
    weights, bias = weights * 2.0 ** (frac - x.format.frac), bias * 2.0**frac
    return ops.dense(x, weights.astype(np.int64), bias.astype(np.int64), frac)
