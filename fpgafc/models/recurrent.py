"""The TCN-GRU and the LSTM, each written once for its teacher, float and quantized forms."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fpgafc.models.framework import keras, qkeras
from fpgafc.models.quantizers import largest, signed_quantizer
from fpgafc.models.settings import ForecastSettings, TcnGruSettings
from fpgafc.models.training import Tensor, Weight
from fpgafc.runtime.graph import Format

KERNEL_STEPS, DILATIONS, LEAK = 3, (1, 2, 4), 0.125
SIGNAL_RANGE = 4  # inputs and the TCN's activations lie within plus and minus this


def _symmetric(bits: int, frac: int) -> Format:
    top = (1 << bits - 1) - 1
    return Format(frac, -top, top)


@dataclass(frozen=True)
class Precision:
    """Makes the quantizers or, for a float network, functions that only saturate as they would."""

    settings: ForecastSettings
    quantized: bool

    def values(self, bits: int, limit: int) -> Any:
        if not self.quantized:
            return partial(keras.ops.clip, x_min=-limit, x_max=limit)
        return signed_quantizer(Format.of_bits(bits, bits - limit.bit_length()))

    def gates(self) -> dict[str, Any]:
        bits = self.settings.activation_bits
        if not self.quantized:
            return {"activation": self.values(bits, 1), "recurrent_activation": qkeras.hard_sigmoid}
        sigmoid = qkeras.quantized_sigmoid(max(bits - 2, 4))
        return {"activation": qkeras.quantized_tanh(bits), "recurrent_activation": sigmoid}

    def weights(
        self, bits: int | None = None, limit: int = 1, recurrent: bool = False
    ) -> dict[str, Any]:
        bits = bits or self.settings.weight_bits
        kernel, bias = _symmetric(bits, bits - limit.bit_length()), _symmetric(10, 7)
        formats = {"kernel": kernel, "bias": bias, **({"recurrent": kernel} if recurrent else {})}
        kind = qkeras.quantized_bits if self.quantized else _Unrounded
        return {
            f"{name}_quantizer": signed_quantizer(format, kind) for name, format in formats.items()
        }


class _Unrounded(qkeras.quantized_bits):
    """A weight's quantizer in a float network: it has the range, and does nothing."""

    def __call__(self, weights: Tensor) -> Tensor:
        return weights


class Network:
    """Convolutions, if any, then recurrent layers, then a head that also sees the input itself."""

    def __init__(self, precision: Precision, signals: int, outputs: int, widen: int = 1) -> None:
        settings, bits = precision.settings, precision.settings.activation_bits
        self._signals = signals
        self._entry = qkeras.QActivation(precision.values(settings.input_bits, SIGNAL_RANGE))
        self._blocks: list[tuple[Any, Any]] = []
        cell = {**precision.gates(), **precision.weights(recurrent=True), "implementation": 2}
        cell |= {"return_sequences": True, "return_state": True}
        if isinstance(settings, TcnGruSettings):
            channels = widen * settings.channels
            for dilation in DILATIONS:
                convolution = qkeras.QConv1D(
                    channels, KERNEL_STEPS, dilation_rate=dilation, **precision.weights()
                )
                self._blocks.append(
                    (convolution, qkeras.QActivation(precision.values(bits, SIGNAL_RANGE)))
                )
            self._shortcut = qkeras.QDense(channels, **precision.weights())
            state = precision.values(bits, 1)
            self._cells = [
                qkeras.QGRU(widen * settings.units, reset_after=True, state_quantizer=state, **cell)
                for _ in range(2)
            ]
        else:
            state = precision.values(bits + 1, 2)
            self._cells = [qkeras.QLSTM(widen * settings.units, state_quantizer=state, **cell)]
        self._narrow = qkeras.QActivation(precision.values(bits, 1))
        self.head = qkeras.QDense(outputs, **precision.weights(8, 4))
        self.skip = qkeras.QDense(outputs, use_bias=False, **precision.weights(10, 8))
        self.context_steps = (KERNEL_STEPS - 1) * sum(DILATIONS) if self._blocks else 0
        self.model = self._assemble()

    def zero_state(self, batch: int) -> list[np.ndarray]:
        pieces = 1 if self._blocks else 2
        return [np.zeros((batch, c.cell.units), "f") for c in self._cells for _ in range(pieces)]

    def __call__(self, x: Tensor, state: list[Tensor] | None = None) -> tuple[Tensor, list[Tensor]]:
        """With a `state`, `x` starts with `context_steps` steps that only fill the convolutions."""
        x = signals = self._entry(x)
        for index, (convolution, narrow) in enumerate(self._blocks):
            # padding="causal" crashes in QKeras.
            reach = (KERNEL_STEPS - 1) * convolution.dilation_rate[0]
            bent = keras.layers.LeakyReLU(LEAK)(
                convolution(keras.layers.ZeroPadding1D((reach, 0))(x))
            )
            x = narrow(keras.layers.Add()([x if index else self._shortcut(x), bent]))
        if state is not None:
            x, signals = x[:, self.context_steps :], signals[:, self.context_steps :]
        pieces = iter(state or ())
        after: list[Tensor] = []
        for layer in self._cells:
            before = [next(pieces) for _ in range(1 if self._blocks else 2)] if state else None
            x, *own = layer(x, initial_state=before)
            x, after = self._narrow(x), after + own
        return keras.layers.Add()([self.head(x), self.skip(signals)]), after

    def trainable(self) -> list[tuple[Weight, Format, bool]]:
        """Every weight, kept within its format; and whether it is a hidden layer's matrix."""
        found = []
        for layer in self.model.layers:
            quantizers = layer.get_quantizers() if layer.weights else []
            for variable, quantizer in zip(layer.weights, quantizers, strict=False):
                format = _symmetric(quantizer.bits, quantizer.bits - 1 - quantizer.integer)
                weight = Weight(variable, largest(format))
                found.append(
                    (weight, format, not weight.is_bias and layer not in (self.head, self.skip))
                )
        return found

    def initialise(self, rng: np.random.Generator, skip: np.ndarray) -> None:
        """It starts as the linear map `skip`, with gates that remember for spread-out spans."""
        for variable in self.model.weights:
            spread = 0 if variable.name == "bias" else 0.7 * np.prod(variable.shape[:-1]) ** -0.5
            variable.assign(rng.normal(0, min(spread, 0.35), variable.shape))
        for layer in self._cells:
            units, bias = layer.cell.units, layer.cell.bias.numpy()
            keep = slice(0, units) if self._blocks else slice(units, 2 * units)
            np.atleast_2d(bias)[0, keep] = np.linspace(-0.3, 0.85, units)
            layer.cell.bias.assign(bias)
        self.head.kernel.assign(0.1 * self.head.kernel)
        self.skip.kernel.assign(skip.clip(-7, 7))

    def _assemble(self) -> Any:
        source = keras.Input((None, self._signals))
        return keras.Model(source, self(source)[0])
