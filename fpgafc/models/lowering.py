"""From a QKeras model to the step graph. What cannot be exact is refused, never approximated."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from fpgafc.models.batch_norm import Normalised
from fpgafc.models.exact import NotExact, activate, affine, format_of, leak_shift, weights_of
from fpgafc.models.framework import keras
from fpgafc.models.lowering_state import Updates, lower_convolution, lower_gru, lower_lstm
from fpgafc.runtime import graph as ops
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.graph import FLOAT32_BITS, Node, StepGraph

Value = Node | Normalised


def lower(network: Any, bits: Sequence[int] | None = None) -> StepGraph:
    """`network` answers at every step, and has no softmax. `bits` narrows its inputs."""
    updates: Updates = []
    (source,), (result,) = network.inputs, network.outputs
    values: dict[int, Value] = {}
    x: Node | None = None
    checked: set[Node] = set()
    for layer, tensors, (output, *_) in calls_in_order(network):
        with blaming(layer):
            if any(tensor is source for tensor in tensors):
                values[id(output)] = x = _entry(layer, source.shape[-1], bits, x)
            else:
                args = [values[id(tensor)] for tensor in tensors]
                values[id(output)] = _lower_call(layer, tensors, args, updates)
            _check_width(values[id(output)], updates, checked)
    y = values.get(id(result))
    if x is None or not isinstance(y, Node):
        raise InputError(
            "the model needs a QActivation at its start and after a batch normalisation"
        )
    return StepGraph(x, y, updates)


def calls_in_order(network: Any) -> Iterator[tuple[Any, list[Any], list[Any]]]:
    """Each use of a layer, with its input and its output tensors."""
    for depth in sorted(network._nodes_by_depth, reverse=True):
        for call in network._nodes_by_depth[depth]:
            if call.input_tensors:
                yield call.operation, call.input_tensors, call.outputs


@contextmanager
def blaming(layer: Any) -> Iterator[None]:
    try:
        yield
    except (NotExact, ValueError) as error:
        where = f"the layer {layer.name!r} ({type(layer).__name__})"
        raise InputError(f"{where} cannot be made exact: {error}") from None


def _entry(layer: Any, size: int, bits: Sequence[int] | None, earlier: Node | None) -> Node:
    if type(layer).__name__ != "QActivation":
        raise NotExact(
            'it reads the unquantized input; put QActivation("quantized_bits(8,2,alpha=1)") '
            "or the like first"
        )
    if type(layer.activation).__name__ not in ("quantized_bits", "quantized_relu") or getattr(
        layer.activation, "negative_slope", None
    ):
        raise NotExact("quantize the input with quantized_bits, or a plain quantized_relu")
    format = format_of(layer.activation)
    if earlier is not None and earlier.format != format:
        raise NotExact("the input has two different quantizers; quantize it once, and share that")
    return earlier or ops.source(size, format, bits)


def _lower_call(layer: Any, tensors: list[Any], args: list[Value], updates: Updates) -> Value:
    kind = type(layer).__name__
    if kind != "QConv1D" and any(
        isinstance(t._keras_history.operation, keras.layers.ZeroPadding1D) for t in tensors
    ):
        raise NotExact("ZeroPadding1D must go straight into a QConv1D")
    if kind in ("Dropout", "SpatialDropout1D", "GaussianNoise", "GaussianDropout", "Identity"):
        return args[0]
    if isinstance(args[0], Normalised) and kind in ("QActivation", "Activation", "ReLU"):
        return args[0].then(layer)
    nodes = [arg for arg in args if isinstance(arg, Node)]
    if len(nodes) < len(args):
        raise NotExact("it follows a batch normalisation; put a QActivation between them")
    if kind == "QConv1D":
        return lower_convolution(layer, tensors[0], nodes[0], updates)
    if kind in ("QGRU", "QLSTM"):
        return (lower_gru if kind == "QGRU" else lower_lstm)(layer.cell, nodes[0], updates)
    if kind not in _RULES:
        quantized = f"Q{kind}" if kind in ("Dense", "Conv1D", "GRU", "LSTM") else None
        supported = ", ".join(["QConv1D", "QGRU", "QLSTM", *_RULES, "Dropout", "a final softmax"])
        raise NotExact(f"use {quantized} in its place" if quantized else f"use only {supported}")
    return _RULES[kind](layer, *nodes)


def _dense(layer: Any, x: Node) -> Node:
    return activate(affine(x, *weights_of(layer, layer.units)), layer.activation)


def _rescale(layer: Any, x: Node) -> Node:
    scale, offset = (
        np.broadcast_to(v, x.size).astype(np.float64) for v in (layer.scale, layer.offset)
    )
    return affine(x, np.diag(scale), offset)


def _relu(layer: Any, x: Node) -> Node:
    if getattr(layer, "max_value", None) is not None or getattr(layer, "threshold", None):
        raise NotExact("drop max_value and threshold, and use quantized_relu to saturate")
    slope = float(layer.negative_slope)
    return ops.leaky_relu(x, leak_shift(slope)) if slope else ops.relu(x)


def _fold(operation: Callable[[Node, Node], Node]) -> Callable[..., Node]:
    def rule(layer: Any, total: Node, *others: Node) -> Node:
        for other in others:
            total = operation(total, other)
        return total

    return rule


_RULES: dict[str, Callable[..., Value]] = {
    "QDense": _dense,
    "QActivation": lambda layer, x: activate(x, layer.activation),
    "Activation": lambda layer, x: activate(x, layer.activation),
    "ReLU": _relu,
    "LeakyReLU": _relu,
    "BatchNormalization": Normalised.of,
    "Rescaling": _rescale,
    "Add": _fold(ops.add),
    "Subtract": _fold(ops.subtract),
    "Multiply": _fold(ops.multiply),
    "Concatenate": lambda layer, *parts: ops.concatenate(*parts),
    "ZeroPadding1D": lambda layer, x: x,  # the convolution's taps start at zero
}


def _check_width(value: Value, updates: Updates, checked: set[Node]) -> None:
    pending = [*(update for _, update in updates), *([value] if isinstance(value, Node) else [])]
    while pending:
        if (node := pending.pop()) not in checked:
            checked.add(node)
            pending += node.args
            if node.format.width - node.format.signed > FLOAT32_BITS and not Normalised.made(node):
                raise NotExact(
                    f"a value in it takes {node.format.width} bits, and Keras itself is exact only "
                    f"up to {FLOAT32_BITS}; use fewer bits, or put a QActivation before it"
                )
