"""The TCN-GRU paper's baselines: a plain RNN, and a CNN before an LSTM."""

from __future__ import annotations

from fpgafc.models.framework import keras
from fpgafc.models.settings import RecurrentSettings
from fpgafc.models.training import Tensor
from fpgafc.models.windowed.layers import convolution, halved, last_rows


def rnn(settings: RecurrentSettings, window: Tensor, outputs: int) -> Tensor:
    states = keras.layers.SimpleRNN(settings.units, return_sequences=True)(window)
    return _head(settings, states, outputs)


def cnn_lstm(settings: RecurrentSettings, window: Tensor, outputs: int) -> Tensor:
    features = halved(convolution(window, settings.units, activation="relu"))
    states = keras.layers.LSTM(settings.units, return_sequences=True)(features)
    return _head(settings, states, outputs)


def _head(settings: RecurrentSettings, states: Tensor, outputs: int) -> Tensor:
    kept = keras.layers.Dropout(settings.dropout, seed=settings.seed % 2**31)(last_rows(states))
    return keras.layers.Dense(outputs, name="head")(kept)
