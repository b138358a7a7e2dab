"""From a series to a frozen window graph: a linear filter, plus a network for what that leaves."""

from __future__ import annotations

import logging
from functools import partial
from typing import Any

import numpy as np

from fpgafc.models.framework import keras, tf
from fpgafc.models.freezing import hard_inputs
from fpgafc.models.settings import (
    CnnLstmSettings,
    RecurrentSettings,
    RedlSettings,
    TabNetSettings,
    TransformerSettings,
    WindowSettings,
)
from fpgafc.models.windowed import baselines
from fpgafc.models.windowed.fitting import Examples, Fitter, initialise
from fpgafc.models.windowed.layers import fixed_dense, one_row
from fpgafc.models.windowed.lowering import lower_window
from fpgafc.models.windowed.redl import fit_redl
from fpgafc.models.windowed.tabnet import fit_tabnet
from fpgafc.models.windowed.transformers import Transformer
from fpgafc.prognosis.linear import clear_gain, fit_ridge, linear_forecasts
from fpgafc.prognosis.series import Series
from fpgafc.runtime.errors import VerificationError
from fpgafc.runtime.model import KnownAnswers
from fpgafc.runtime.scaling import Scaler
from fpgafc.runtime.window_engine import TOLERANCE, WindowEngine, errors_from
from fpgafc.runtime.window_graph import WindowGraph, windows_of

logger = logging.getLogger(__name__)

_VALIDATION_SHARE, _MOST_EXAMPLES, _MOST_VALIDATION = 0.2, 24_000, 2048
_TRANSFORMER_RATE, _RECURRENT_RATE = 0.003, 0.008
_DOUBTED_SHARE = 0.25  # of a network's output, where its gain could be luck
_KNOWN_STREAMS, _KNOWN_STEPS = 4, 128


def fit_window(
    settings: WindowSettings, training: Series, inputs: np.ndarray, scales: np.ndarray
) -> tuple[Any, WindowGraph, dict[str, Any]]:
    """`inputs` are the signals as the network takes them, and `scales` the changes that are 1."""
    rng, outputs = np.random.default_rng(settings.seed), len(scales)
    steps = _example_steps(training)
    cut = int(
        np.searchsorted(steps, (1 - _VALIDATION_SHARE) * len(training)).clip(1, len(steps) - 1)
    )
    x = windows_of(inputs, training.age, steps, settings.window)
    # TabNet's masks are to tell which inputs matter, so none but the target may get round them.
    direct = 1 if isinstance(settings, TabNetSettings) else x.shape[2]
    linear = linear_forecasts(training.with_signals(direct))[0][steps] / scales
    design = np.column_stack([x[:, :, :direct].reshape(len(x), -1), np.ones(len(x))])
    filters = fit_ridge(design, linear)[0]
    left = training.changes[steps] / scales - design @ filters
    emphasis = 1 / (np.nanmean(left**2, axis=0) + 1e-4)  # each horizon counts by relative error
    network, facts = _fit_network(settings, Examples(x, left, emphasis / emphasis.mean(), cut), rng)

    found = network.predict(x[cut:], batch_size=512, verbose=0)[:, 0, :outputs]
    spacing = np.diff(steps[cut:]).mean() if len(found) > 1 else 1
    ahead = [int(np.ceil(own / spacing)) for own in training.task.horizon_steps]
    trusted = clear_gain(found - left[cut:], left[cut:], ahead) > 0
    shares = np.where(trusted, 1, _DOUBTED_SHARE)

    window, results = keras.Input(x.shape[1:]), network.output_shape[2]
    kernel, bias = np.zeros((*x.shape[1:], results)), np.zeros(results)
    kernel[:, :direct, :outputs] = filters[:-1].reshape(-1, direct, outputs)
    bias[:outputs] = filters[-1]
    scaled = keras.layers.Rescaling(np.append(shares, np.ones(results - outputs)))(network(window))
    filtered = fixed_dense(kernel.reshape(-1, results), bias)(one_row(window))
    whole = keras.Model(window, keras.layers.Add()([scaled, filtered]))
    facts |= {"nonlinear": trusted.tolist(), "weights": network.count_params() + filters.size}
    return whole, lower_window(whole, outputs), facts


def window_answers(
    network: Any, graph: WindowGraph, scaler: Scaler, codes: np.ndarray, seed: int
) -> KnownAnswers:
    """Ask Keras about inputs like the typical `codes`, and hold the compiled graph to it."""
    ages = np.arange(_KNOWN_STREAMS * _KNOWN_STEPS) % _KNOWN_STEPS
    inputs = hard_inputs(codes, len(ages), scaler, graph.x, np.random.default_rng(seed))
    codes = scaler.encode(inputs, graph.x)[0]
    values = codes * np.float32(2.0**-graph.x.format.frac)
    windows = windows_of(values, ages, np.arange(len(ages)), graph.steps)
    known = KnownAnswers(inputs, np.asarray(tf.function(network)(windows))[:, 0], ages == 0)
    error = errors_from(WindowEngine(graph).run(codes, 0, known.fresh), known.outputs, graph).max()
    logger.info("The compiled network is within %.1e of Keras", error)
    if error > TOLERANCE:
        raise VerificationError(
            f"the compiled network differs from Keras by {error:.1e} of its outputs' scale, more "
            f"than {TOLERANCE:g}, so the model was not saved; try another seed or fewer layers"
        )
    return known


def _example_steps(training: Series) -> np.ndarray:
    steps = np.flatnonzero(np.isfinite(training.changes).any(axis=1))
    late = steps >= (1 - _VALIDATION_SHARE) * len(training)
    parts = (steps[~late], _MOST_EXAMPLES), (steps[late], _MOST_VALIDATION)
    return np.concatenate([own[:: len(own) // most + 1] for own, most in parts])


def _fit_network(
    settings: WindowSettings, examples: Examples, rng: np.random.Generator
) -> tuple[Any, dict[str, Any]]:
    if isinstance(settings, RedlSettings):
        return fit_redl(settings, examples, rng)
    if isinstance(settings, TabNetSettings):
        return fit_tabnet(settings, examples, rng)
    logger.info("Training the network")
    build: Any
    if isinstance(settings, TransformerSettings):
        build, rate = Transformer(settings), _TRANSFORMER_RATE
    else:
        assert isinstance(settings, RecurrentSettings)
        body = baselines.cnn_lstm if isinstance(settings, CnnLstmSettings) else baselines.rnn
        build, rate = partial(body, settings), _RECURRENT_RATE
    window = keras.Input(examples.x.shape[1:])
    network = keras.Model(window, build(window, examples.wanted.shape[1]))
    initialise(network, rng)
    return network, {"curves": Fitter(network, rng).fit(examples, settings.epochs, rate)}
