"""The BL-DATransformer, its ablations down to the plain Transformer, and the Informer."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from fpgafc.models.framework import keras, tf
from fpgafc.models.settings import BlDaSettings, InformerSettings, TransformerSettings
from fpgafc.models.training import Tensor
from fpgafc.models.windowed.layers import (
    Attention,
    Mix,
    Move,
    Normalise,
    convolution,
    halved,
    last_rows,
    one_row,
)
from fpgafc.runtime.window_graph import NORM_EPSILON

Dense, Add = keras.layers.Dense, keras.layers.Add

_DILATIONS, _SQUEEZE = (1, 2), 6
_PROBSPARSE_FACTOR = 3  # so many times the logarithm of the steps are active queries


class Transformer:
    """An encoder of the window, and a masked decoder with one more row for each horizon."""

    def __init__(self, settings: TransformerSettings) -> None:
        self._settings, self._width = settings, settings.width
        variant = settings.variant if isinstance(settings, BlDaSettings) else "transformer"
        self._lstm_directions = {"l": 1, "bl": 2}.get(variant.split("-")[0], 0)
        self._dual = variant.endswith("datransformer")
        self._sparse = isinstance(settings, InformerSettings)
        self._dropouts = 0

    def __call__(self, window: Tensor, outputs: int) -> Tensor:
        known = max(window.shape[1] // 4, 1)
        # The rows for the horizons hold the newest step again: nothing later is known.
        start = Move(lambda x: tf.concat([x[:, -known:], *[x[:, -1:]] * outputs], 1))(window)
        decoded = self.decode(start, self.encode(window))
        return one_row(Dense(1, name="head")(last_rows(decoded, outputs)))

    def encode(self, x: Tensor) -> Tensor:
        x = self._embed(x, causal=False)
        for depth in range(self._settings.layers):
            if self._sparse and depth and x.shape[1] > 3:
                x = halved(convolution(x, self._width, activation="elu"))  # distilling
            active = math.ceil(_PROBSPARSE_FACTOR * math.log(x.shape[1])) if self._sparse else None
            x = self._finish(self._attend(x, x, active=active), causal=False)
        return x

    def decode(self, x: Tensor, memory: Tensor) -> Tensor:
        """No row depends on a later one, so here the LSTM and the squeeze look only backwards."""
        x = self._embed(x, causal=True)
        for _ in range(1 if self._sparse else self._settings.layers):
            x = self._finish(self._attend(self._attend(x, x, causal=True), memory), causal=True)
        return x

    def _embed(self, x: Tensor, *, causal: bool) -> Tensor:
        x = Dense(self._width)(x)
        if not self._lstm_directions:
            angles = np.arange(x.shape[1])[:, None] / 100 ** np.linspace(0, 1, self._width // 2)
            return keras.layers.Rescaling(1, np.hstack([np.sin(angles), np.cos(angles)]))(x)

        def lstm(x: Tensor) -> Tensor:
            return keras.layers.LSTM(self._width // 2, return_sequences=True)(x)

        states = lstm(x)
        if self._lstm_directions == 2 and not causal:
            turn = Move(lambda x: x[:, ::-1])
            states = keras.layers.Concatenate()([states, turn(lstm(turn(x)))])
        return Add()([x, Dense(self._width)(states)])

    def _attend(self, x: Tensor, source: Tensor, **options: Any) -> Tensor:
        projected = [Dense(self._width)(each) for each in (x, source, source)]
        attended = Attention(self._settings.heads, **options)(projected)
        return self._residual(x, Dense(self._width)(attended))

    def _finish(self, x: Tensor, *, causal: bool) -> Tensor:
        if self._dual:
            x = self._residual(x, self._convolutional_attention(x, causal))
        return self._residual(x, Dense(self._width)(Dense(2 * self._width, "relu")(x)))

    def _convolutional_attention(self, x: Tensor, causal: bool) -> Tensor:
        """A TCN, with every layer's output weighed by squeeze-and-excitation."""
        steps = x.shape[1]
        outputs: list[Tensor] = []
        for dilation in _DILATIONS:
            bent = keras.layers.ReLU()(Normalise()(convolution(x, 3 * self._width // 4, dilation)))
            x = Add()([x, self._dropout(bent)]) if outputs else self._dropout(bent)
            outputs.append(x)
        x = keras.layers.Concatenate()(outputs)
        seen = np.tri(steps) if causal else np.ones((1, steps))
        squeezed = Mix(seen / seen.sum(axis=1, keepdims=True))(x)
        gains = Dense(x.shape[2], "sigmoid")(Dense(-(-x.shape[2] // _SQUEEZE), "relu")(squeezed))
        return Dense(self._width)(keras.layers.Multiply()([x, gains]))

    def _residual(self, x: Tensor, change: Tensor) -> Tensor:
        total = Add()([x, self._dropout(change)])
        return keras.layers.LayerNormalization(epsilon=NORM_EPSILON)(total)

    def _dropout(self, x: Tensor) -> Tensor:
        """Whole channels, which takes a window's length fewer random numbers."""
        self._dropouts += 1
        rate, seed = self._settings.dropout, (self._settings.seed + self._dropouts) % 2**31
        return keras.layers.SpatialDropout1D(rate, seed=seed)(x) if rate else x
