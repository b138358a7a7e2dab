"""From a Keras network to the window graph."""

from __future__ import annotations

from typing import Any

import numpy as np

from fpgafc.models.framework import keras, tf
from fpgafc.models.lowering import calls_in_order
from fpgafc.models.windowed import layers
from fpgafc.runtime.window_graph import Shape, WindowGraph, shape_of

# A value is a matrix of addresses, so that moving values about costs nothing until they are used.
Value = np.ndarray
_ZERO = 0  # the address that padding gives


def lower_window(network: Any, outputs: int) -> WindowGraph:
    builder = _Builder()
    rows, columns = network.input_shape[1:]
    (result,) = builder.follow(network, [builder.add("window", rows=rows, columns=columns)])
    builder.gather(result)
    return WindowGraph(builder.operations, np.concatenate(builder.weights), outputs)


class _Builder:
    def __init__(self) -> None:
        self.operations: list[dict[str, Any]] = []
        self.weights = [np.empty(0, np.float32)]
        self._shapes: list[Shape] = []
        self._starts = [_ZERO + 1]
        self._made: dict[object, int] = {}
        self._constants: dict[object, Value] = {}

    def follow(self, network: Any, inputs: list[Value]) -> list[Value]:
        values = dict(zip(map(id, network.inputs), inputs, strict=True))
        for layer, tensors, results in calls_in_order(network):
            args = [values[id(tensor)] for tensor in tensors]
            nested = isinstance(layer, keras.Model)
            found = self.follow(layer, args) if nested else [self._call(layer, *args)]
            values.update(zip(map(id, results), found, strict=True))
        return [values[id(tensor)] for tensor in network.outputs]

    def add(self, op: str, *args: Value, **options: Any) -> Value:
        made = [self._made.get((arg.shape, arg.tobytes())) for arg in args]
        indices = [self.gather(a) if k is None else k for a, k in zip(args, made, strict=True)]
        return self._append({"op": op, "args": indices, **options})

    def gather(self, value: Value) -> int:
        """Copy scattered values into a matrix of their own, and return its operation's number."""
        addresses = value.ravel()
        owners = np.searchsorted(self._starts, addresses, "right") - 1
        joined = (np.diff(owners) == 0) & (np.diff(addresses) == (owners[1:] >= 0))
        firsts = np.flatnonzero(~np.append(False, joined))
        args = np.unique(owners[owners >= 0]).tolist()
        runs = [
            [args.index(owner), start - self._starts[owner], length]
            if owner >= 0
            else [len(args), 0, length]
            for owner, start, length in np.column_stack(
                [owners[firsts], addresses[firsts], np.diff(firsts, append=value.size)]
            ).tolist()
        ]
        self._append({"op": "gather", "args": args, "columns": value.shape[1], "runs": runs})
        self._made[value.shape, value.tobytes()] = len(self.operations) - 1
        return len(self.operations) - 1

    def _append(self, operation: dict[str, Any]) -> Value:
        self._shapes.append(shape := shape_of(operation, self._shapes))
        self.operations.append(operation)
        self._starts.append(self._starts[-1] + shape[0] * shape[1])
        value = np.arange(*self._starts[-2:]).reshape(shape)
        self._made[shape, value.tobytes()] = len(self.operations) - 1
        return value

    def _constant(self, values: Any) -> Value:
        matrix = np.atleast_2d(np.asarray(values, np.float32))
        if (key := (matrix.shape, matrix.tobytes())) not in self._constants:
            self.weights.append(matrix.ravel())
            self._constants[key] = self.add("constant", rows=len(matrix), columns=matrix.shape[1])
        return self._constants[key]

    def _product(self, a: Value, b: Value, bias: Any = None) -> Value:
        offsets = self._constant(np.zeros(b.shape[1]) if bias is None else bias)
        return self.add("product", a, b, offsets)

    def _affine(self, x: Value, scale: Any, offset: Any) -> Value:
        if np.any(np.asarray(scale) != 1):
            x = self.add("multiply", x, self._constant(scale))
        return self.add("add", x, self._constant(offset)) if np.any(np.asarray(offset)) else x

    def _activate(self, x: Value, function: Any) -> Value:
        return x if function.__name__ == "linear" else self.add(function.__name__, x)

    def _call(self, layer: Any, x: Value, *others: Value) -> Value:
        match layer:
            case layers.Move():
                return np.asarray(layer.function(tf.constant(x[None])))[0]
            case keras.layers.Concatenate():
                return np.concatenate([own[None] for own in (x, *others)], layer.axis)[0]
            case keras.layers.Dropout():
                return x
            case keras.layers.Dense():
                product = self._product(x, self._constant(layer.kernel), layer.bias)
                return self._activate(product, layer.activation)
            case keras.layers.Activation():
                return self._activate(x, layer.activation)
            case keras.layers.ReLU():
                return self.add("relu", x)
            case keras.layers.Add() | keras.layers.Multiply() | keras.layers.Maximum():
                for other in others:
                    x = self.add(type(layer).__name__.lower(), x, other)
                return x
            case keras.layers.Rescaling():
                return self._affine(x, layer.scale, layer.offset)
            case keras.layers.LayerNormalization():
                return self._affine(self.add("standardise", x), layer.gamma, layer.beta)
            case keras.layers.BatchNormalization():
                gamma, beta, mean, variance = layer.get_weights()
                scale = gamma / np.sqrt(variance.astype(np.float64) + layer.epsilon)
                return self._affine(x, scale, beta - mean * scale)
            case keras.layers.LSTM() | keras.layers.SimpleRNN():
                kernel, recurrent, bias = layer.get_weights()
                op = "lstm" if isinstance(layer, keras.layers.LSTM) else "rnn"
                given = self._product(x, self._constant(kernel), bias)
                return self.add(op, given, self._constant(recurrent))
            case layers.Mix():
                return self._product(self._constant(layer.matrix), x)
            case layers.Normalise() | layers.Sparsemax():
                return self.add(type(layer).__name__.lower(), x)
            case layers.Attention():
                active = min(layer.active or len(x), len(x))
                options = {"heads": layer.heads, "causal": int(layer.causal), "active": active}
                return self.add("attention", x, *others, **options)
        raise NotImplementedError(f"{type(layer).__name__} has no form in the window graph")
