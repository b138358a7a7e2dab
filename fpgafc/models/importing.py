"""Freezing a user's own QKeras model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import fpgafc
from fpgafc.models.exact import NotExact
from fpgafc.models.framework import keras
from fpgafc.models.freezing import known_answers
from fpgafc.models.lowering import blaming, calls_in_order, lower
from fpgafc.runtime.errors import InputError, VerificationError
from fpgafc.runtime.model import FrozenModel, Outputs
from fpgafc.runtime.scaling import Scaler


def freeze_keras(model: Any, features: Sequence[str] | None) -> FrozenModel:
    inputs, outputs = (getattr(model, name, None) or [] for name in ("inputs", "outputs"))
    if len(inputs) != 1 or len(outputs) != 1 or len(inputs[0].shape) not in (2, 3):
        raise InputError(
            "the model must be Sequential or functional, with one output and one input, of the "
            "shape (features,) or (steps, features); join several with Concatenate"
        )
    (source,), (result,) = inputs, outputs
    signals = source.shape[-1]
    features = [f"x{index}" for index in range(signals)] if features is None else list(features)
    if len(features) != signals or len(set(features)) != signals:
        raise InputError(f"the model has {signals} inputs, so it needs {signals} different names")
    network, softmax = _streaming_copy(keras.Model(source, result))
    graph = lower(network)

    format, rng = graph.x.format, np.random.default_rng(0)
    scaler = Scaler(np.zeros(signals), np.full(signals, 2.0**format.frac))
    typical = rng.normal((format.lo + format.hi) / 2, (format.hi - format.lo) / 6, (1000, signals))
    known = known_answers(network, graph, scaler, typical, seed=0)
    window = (source.shape[1] or 0) if len(source.shape) > len(result.shape) else None
    task = Outputs([f"output_{index}" for index in range(graph.y.size)], softmax, window)
    _check_copy(model, network, typical / scaler.gain, softmax)
    facts = {"fpgafc": fpgafc.__version__}
    return FrozenModel("imported", features, "", task, scaler, graph, known, facts)


def _streaming_copy(model: Any) -> tuple[Any, bool]:
    """The same layers over any number of steps, answering at each, without a final softmax."""
    (source,), (result,) = model.inputs, model.outputs
    last = result._keras_history.operation
    softmax = isinstance(last, keras.layers.Softmax) or (
        getattr(getattr(last, "activation", None), "__name__", "") == "softmax"
    )
    if softmax and getattr(last, "axis", -1) not in (-1, len(result.shape) - 1):
        raise InputError(f"the layer {last.name!r} must take its softmax over the last axis")
    copies: dict[Any, Any] = {}
    values = {id(source): keras.Input((None,) * (len(source.shape) - 2) + source.shape[-1:])}
    for layer, tensors, (output, *_) in calls_in_order(model):
        with blaming(layer):
            if not isinstance(layer, keras.layers.Layer) or isinstance(layer, keras.Model):
                raise NotExact("use plain layers, such as Add for +, in a model that is not nested")
            if len({len(tensor.shape) for tensor in tensors}) > 1:
                raise NotExact("it joins a sequence with a single step; give both the same shape")
            if isinstance(layer, keras.layers.RNN) and (len(tensors) > 1 or layer.go_backwards):
                raise NotExact(
                    "a stream runs forwards from zero; drop go_backwards and initial_state"
                )
            if any(id(tensor) not in values for tensor in tensors):
                raise NotExact("it uses a recurrent layer's state; use that layer's output")
            args = [values[id(tensor)] for tensor in tensors]
            if layer not in copies:
                copies[layer] = _copy(layer, len(output.shape), logits=softmax and layer is last)
            value = copies[layer](args if len(args) > 1 else args[0])
            values[id(output)] = value[0] if isinstance(value, list | tuple) else value
    if id(result) not in values:
        raise InputError("the model gives a recurrent layer's state; give that layer's output")
    return keras.Model(values[id(source)], values[id(result)]), softmax


def _copy(layer: Any, rank: int, *, logits: bool) -> Any:
    """A shallow copy, which shares the weights and the quantizers."""
    if isinstance(layer, keras.layers.Softmax) and logits:
        return keras.layers.Identity(name=layer.name)
    twin = object.__new__(type(layer))  # copy.copy would save the layer and load it again
    changes: dict[str, Any] = {"_inbound_nodes": [], "_outbound_nodes": [], "_input_spec": None}
    if logits:
        changes["activation"] = keras.activations.linear
    if isinstance(layer, keras.layers.RNN):
        changes |= {"return_sequences": True, "stateful": False, "unroll": False}
    if hasattr(layer, "axis"):
        if layer.axis not in (-1, rank - 1):
            raise NotExact("it must work along the last axis")
        changes["axis"] = -1
    vars(twin).update(vars(layer), **changes)
    return twin


def _check_copy(model: Any, network: Any, x: np.ndarray, softmax: bool) -> None:
    """The known answers come from the copy, so hold that to the user's own model."""
    batch, *shape = model.inputs[0].shape
    if len(shape) == 2:
        x = np.resize(x, (batch or 16, shape[0] or 50, shape[1]))
    x = x[:batch].astype(np.float32)
    stateful = [layer for layer in model.layers if getattr(layer, "stateful", False)]
    for layer in stateful:
        layer.reset_state()
    theirs, ours = np.asarray(model(x)), network(x)
    ours = np.asarray(keras.ops.softmax(ours) if softmax else ours)
    ours = ours[:, -1] if ours.ndim > theirs.ndim else ours
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0, atol=1e-6 * softmax):
        raise VerificationError(
            "the model gives other results when run step by step; it was not saved"
        )
