"""REDL: rounds of an LSTM, each fed the last round's inputs, feature maps and estimates."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from fpgafc.models.framework import keras
from fpgafc.models.settings import RedlSettings
from fpgafc.models.training import Tensor
from fpgafc.models.windowed.fitting import Examples, Fitter, initialise
from fpgafc.models.windowed.layers import fixed_dense, last_rows

logger = logging.getLogger(__name__)

_RATE, _PATIENCE, _LEAST_GAIN = 0.01, 2, 0.01
_REDUCTION_EXAMPLES = 2048


def fit_redl(
    settings: RedlSettings, examples: Examples, rng: np.random.Generator
) -> tuple[Any, dict[str, Any]]:
    """The rounds stop once two in a row fail to lower the validation RMSE by 1 %."""
    steps, signals = examples.x.shape[1:]
    outputs, width = examples.wanted.shape[1], signals + settings.components
    # Every round has the same shape, so that the training loop is compiled once.
    source = keras.Input((steps, width))
    expanded, estimate, _ = _round(source, settings.units, outputs)
    network, expand = keras.Model(source, estimate), keras.Model(source, expanded)
    fitter, blank = Fitter(network, rng), network.get_weights()
    reduction = np.eye(signals, width, dtype="f"), np.zeros(width, "f")
    x, stages, kept = examples.x, [], 0
    rounds: list[dict[str, float]] = []
    while True:
        logger.info("Round %d", len(rounds) + 1)
        x = x @ reduction[0] + reduction[1]
        network.set_weights(blank)
        initialise(network, rng)
        curves = fitter.fit(replace(examples, x=x), settings.epochs, _RATE)
        stages.append((reduction, network.get_weights(), curves))
        error = min(point["validation_rmse"] for point in curves)
        # A round that stopped early is taken to stay at its last loss, so that areas compare.
        losses = [point["train_rmse"] for point in curves]
        area = sum(losses) + losses[-1] * (settings.epochs - len(losses))
        rounds.append({"aulc": round(area, 4), "validation_rmse": error})
        if not kept or error < (1 - _LEAST_GAIN) * rounds[kept - 1]["validation_rmse"]:
            kept = len(rounds)
        if len(rounds) in (settings.rounds, kept + _PATIENCE):
            break
        x = expand.predict(x, batch_size=1024, verbose=0)
        reduction = _reduce(
            x[: examples.cut : examples.cut // _REDUCTION_EXAMPLES + 1], signals, width
        )

    window = chain = keras.Input((steps, signals))
    for reduction, weights, _ in stages[:kept]:
        chain, estimate, (lstm, head) = _round(
            fixed_dense(*reduction)(chain), settings.units, outputs
        )
        lstm.set_weights(weights[:3])
        head.set_weights(weights[3:])
    facts = {"curves": stages[kept - 1][2], "rounds": rounds, "rounds_kept": kept}
    return keras.Model(window, estimate), facts


def _round(x: Tensor, units: int, outputs: int) -> tuple[Tensor, Tensor, tuple[Any, Any]]:
    """What the next round is given at each step, the estimate, and the layers."""
    lstm = keras.layers.LSTM(units, return_sequences=True)
    head = keras.layers.Dense(outputs)
    maps = lstm(x)
    return keras.layers.Concatenate()([x, maps, head(maps)]), head(last_rows(maps)), (lstm, head)


def _reduce(x: np.ndarray, signals: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Keep the signals; of the rest, the principal components, each with a variance of 1."""
    others = x.reshape(-1, x.shape[-1])[:, signals:].astype(np.float64)
    mean, spread = others.mean(axis=0), others.std(axis=0) + 0.01
    variances, axes = np.linalg.eigh(np.cov(((others - mean) / spread).T))
    whitening = (axes / np.sqrt(variances + 0.01))[:, signals - width :] / spread[:, None]
    kernel, bias = np.eye(x.shape[-1], width, dtype="f"), np.zeros(width, "f")
    kernel[signals:, signals:], bias[signals:] = whitening, -mean @ whitening
    return kernel, bias
