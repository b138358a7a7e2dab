"""The layers that remember, as one step of the graph. No target knows what a GRU is."""

from __future__ import annotations

from typing import Any

import numpy as np

from fpgafc.models.exact import NotExact, activate, affine, format_of, weights_of
from fpgafc.runtime import graph as ops
from fpgafc.runtime.graph import Format, Node

Updates = list[tuple[Node, Node]]


def lower_convolution(layer: Any, tensor: Any, x: Node, updates: Updates) -> Node:
    """The past inputs are a chain of states. `tensor` is the layer's input in Keras."""
    (size,), (dilation,) = layer.kernel_size, layer.dilation_rate
    reach = (size - 1) * dilation
    before = tensor._keras_history.operation
    padding = tuple(before.padding) if type(before).__name__ == "ZeroPadding1D" else (0, 0)
    if padding != (reach, 0) or (reach and layer.padding != "valid"):
        raise NotExact(
            f'make it causal with ZeroPadding1D(({reach}, 0)) before it and padding="valid" '
            '(QKeras cannot run padding="causal")'
        )
    if layer.strides != (1,) or layer.groups != 1 or layer.data_format != "channels_last":
        raise NotExact("use a stride of 1, one group, and channels last")
    taps = [x]
    for _ in range(reach):
        # Two convolutions of one signal share its past.
        tap = next(
            (state for state, update in updates if update is taps[-1] and state.op == "source"),
            None,
        )
        if tap is None:
            updates.append((tap := ops.source(x.size, x.format), taps[-1]))
        taps.append(tap)
    kernel, bias = weights_of(layer, layer.filters)
    window = ops.concatenate(*taps[::-dilation])  # oldest first, like the kernel
    return activate(affine(window, kernel.reshape(window.size, -1), bias), layer.activation)


def lower_gru(cell: Any, x: Node, updates: Updates) -> Node:
    w, u, b = (np.split(array, 3, axis=-1) for array in weights_of(cell, 3 * cell.units))
    h = ops.source(cell.units, _state_format(cell))
    keep, reset = (_gate(cell.recurrent_activation, x, h, w[k], u[k], b[k]) for k in (0, 1))
    if cell.reset_after:
        own, recurrent = b[2] if b[2].ndim > 1 else (b[2], b[2])
        total = ops.add(affine(x, w[2], own), ops.multiply(reset, affine(h, u[2], recurrent)))
        new = activate(total, cell.activation)
    else:
        new = _gate(cell.activation, x, ops.multiply(reset, h), w[2], u[2], b[2])
    y = ops.add(new, ops.multiply(keep, ops.subtract(h, new)))  # one product, where Keras has two
    updates.append((h, ops.quantize(y, h.format)))
    return y  # QKeras quantizes what it feeds back, but not what it gives out


def lower_lstm(cell: Any, x: Node, updates: Updates) -> Node:
    w, u, b = (np.split(array, 4, axis=-1) for array in weights_of(cell, 4 * cell.units))
    h, c = (ops.source(cell.units, _state_format(cell)) for _ in range(2))
    enter, keep, new, leave = (
        _gate(cell.activation if k == 2 else cell.recurrent_activation, x, h, w[k], u[k], b[k])
        for k in range(4)
    )
    carried = ops.add(ops.multiply(keep, c), ops.multiply(enter, new))
    y = ops.multiply(leave, activate(carried, cell.activation))
    updates += [(h, ops.quantize(y, h.format)), (c, ops.quantize(carried, c.format))]
    return y


def _gate(function: Any, x: Node, h: Node, w: np.ndarray, u: np.ndarray, b: np.ndarray) -> Node:
    total = affine(ops.concatenate(x, h), np.vstack([w, u]), np.atleast_2d(b).sum(axis=0))
    return activate(total, function)


def _state_format(cell: Any) -> Format:
    quantizer = cell.state_quantizer_internal
    if type(quantizer).__name__ != "quantized_bits":
        raise NotExact('set state_quantizer="quantized_bits(8,1,alpha=1)" or the like')
    return format_of(quantizer)
