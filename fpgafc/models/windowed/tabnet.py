"""TabNet (Arik and Pfister, 2021): decision steps, each on a sparse choice of the features."""

from __future__ import annotations

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from fpgafc.models.framework import keras, tf
from fpgafc.models.settings import TabNetSettings
from fpgafc.models.training import Loop, Tensor, Weight
from fpgafc.models.windowed.fitting import STEPS_PER_EPOCH, Examples, Fitter, initialise
from fpgafc.models.windowed.layers import (
    GhostBatchNorm,
    Mix,
    Move,
    Sparsemax,
    fixed_dense,
    one_row,
)

logger = logging.getLogger(__name__)

Dense = keras.layers.Dense

_BATCH, _GHOST, _RATE = 256, 128, 0.02
_SHARED_BLOCKS, _OWN_BLOCKS = 2, 1
_REACH = 2.5  # standard deviations
_HIDDEN_SHARE = 0.3  # of the features, which the decoder learns to fill in


def fit_tabnet(
    settings: TabNetSettings, examples: Examples, rng: np.random.Generator
) -> tuple[Any, dict[str, Any]]:
    """On a table of three rows: each signal now, and its departures from two recent means.

    After the forecasts the network gives each step's mask, by signal, and that step's weight.
    """
    steps, signals = examples.x.shape[1:]
    views = np.zeros((3, steps), "f")
    views[1, -4:], views[2], views[:, -1] = -1 / 4, -1 / steps, [1, 3 / 4, 1 - 1 / steps]
    table = (views @ examples.x).reshape(-1, 1, 3 * signals)
    network, facts = fit_table(settings, replace(examples, x=table), rng, signals)
    window = keras.Input((steps, signals))
    return keras.Model(window, network(one_row(Mix(views)(window)))), facts


def fit_table(
    settings: TabNetSettings, examples: Examples, rng: np.random.Generator, signals: int
) -> tuple[Any, dict[str, Any]]:
    """An example is one row, whose columns go through the `signals` once or several times."""
    columns, outputs = examples.x.shape[2], examples.wanted.shape[1]
    table, prior = keras.Input((1, columns)), keras.Input((1, columns))
    encoder = keras.Model([table, prior], _encode(settings, table, prior))
    initialise(encoder, rng)
    training = examples.x[: examples.cut]
    mean, spread = training.mean(axis=(0, 1)), training.std(axis=(0, 1)) + 1e-6
    facts: dict[str, Any] = {}
    # A spike in one sensor must not decide which of them the masks pick.
    scale = fixed_dense(np.diag(1 / spread) / _REACH, -mean / spread / _REACH)
    standard = keras.layers.Rescaling(_REACH)(keras.layers.Activation("tanh")(scale(table)))
    if settings.pretrain_epochs:
        facts["reconstruction"] = _pretrain(
            settings, encoder, np.asarray(keras.Model(table, standard)(training)), rng
        )

    *decisions, masks = encoder([standard, keras.layers.Rescaling(0, 1)(table)])
    head = Dense(outputs, name="head")
    y = head(keras.layers.Add()(decisions) if len(decisions) > 1 else decisions[0])
    initialise(head, rng)
    weights = fixed_dense(np.ones((settings.width, 1)))(keras.layers.Concatenate(1)(decisions))
    by_signal = fixed_dense(np.tile(np.eye(signals), (columns // signals, 1)))(masks)
    explanation = one_row(keras.layers.Concatenate()([by_signal, weights]))

    def entropy(masks: Tensor) -> Tensor:
        total = tf.reduce_mean(tf.reduce_sum(-masks * tf.math.log(masks + 1e-6), 1))
        return settings.sparsity_weight * total / settings.steps

    logger.info("Training the network")
    trained = keras.Model(table, keras.layers.Concatenate()([y, one_row(masks)]))
    facts["curves"] = Fitter(trained, rng, _BATCH, entropy).fit(examples, settings.epochs, _RATE)
    return keras.Model(table, keras.layers.Concatenate()([y, explanation])), facts


def _encode(settings: TabNetSettings, table: Tensor, prior: Tensor) -> list[Tensor]:
    """Each step's decision, and then the masks, a row for each step."""
    width, decisions, masks = settings.width, [], []
    shared = [Dense(4 * width, use_bias=False) for _ in range(_SHARED_BLOCKS)]
    transformed = _feature_transformer(table, shared)
    for _ in range(settings.steps):
        # The attentive transformer. The prior discourages features that earlier steps have used.
        hints = Move(lambda x: x[..., width:])(transformed)
        scores = GhostBatchNorm(_GHOST)(Dense(table.shape[2], use_bias=False)(hints))
        masks.append(Sparsemax()(keras.layers.Multiply()([scores, prior])))
        unused = keras.layers.Rescaling(-1, settings.relaxation)(masks[-1])
        prior = keras.layers.Multiply()([prior, unused])
        transformed = _feature_transformer(keras.layers.Multiply()([table, masks[-1]]), shared)
        decisions.append(keras.layers.ReLU()(Move(lambda x: x[..., :width])(transformed)))
    return [*decisions, keras.layers.Concatenate(1)(masks)]


def _feature_transformer(x: Tensor, shared: list[Any]) -> Tensor:
    """Gated linear units: first those that all steps share, then this step's own."""
    half = shared[0].units // 2
    own = [Dense(2 * half, use_bias=False) for _ in range(_OWN_BLOCKS)]
    for depth, dense in enumerate([*shared, *own]):
        both = GhostBatchNorm(_GHOST)(dense(x))
        gate = keras.layers.Activation("sigmoid")(Move(lambda x: x[..., half:])(both))
        gated = keras.layers.Multiply()([Move(lambda x: x[..., :half])(both), gate])
        x = keras.layers.Rescaling(0.5**0.5)(keras.layers.Add()([x, gated])) if depth else gated
    return x


def _pretrain(
    settings: TabNetSettings, encoder: Any, table: np.ndarray, rng: np.random.Generator
) -> list[float]:
    """A decoder fills in hidden features. Returns its squared error before and after."""
    logger.info("Pre-training without the target")
    columns = table.shape[2]
    shown, prior = keras.Input((1, columns)), keras.Input((1, columns))
    shared = [Dense(2 * settings.width, use_bias=False)]
    decisions = encoder([shown, prior])[:-1]
    filled = sum(Dense(columns)(_feature_transformer(own, shared)) for own in decisions)
    network = keras.Model([shown, prior], filled)
    initialise(network, rng)
    # Its own record of the error saves compiling the network a second time.
    errors = tf.Variable([-1.0, 0.0])

    def loss(x: Tensor, hidden: Tensor) -> Tensor:
        found = network([x * (1 - hidden), 1 - hidden], training=True)
        error = tf.reduce_mean(hidden * (found - x) ** 2) / _HIDDEN_SHARE
        errors.assign(tf.where(errors[0] < 0, error, errors + [0.0, 0.1] * (error - errors)))
        return error

    def draw() -> list[np.ndarray]:
        x = table[rng.integers(len(table), size=(STEPS_PER_EPOCH, _BATCH))]
        return [x, (rng.random(x.shape) < _HIDDEN_SHARE).astype("f")]

    loop = Loop(list(map(Weight, network.trainable_variables)), loss)
    loop.run(draw, settings.pretrain_epochs, _RATE)
    return [round(float(error), 4) for error in errors.numpy()]


def estimate(settings: TabNetSettings, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The paper's own task: `y` from the same row of `x`, which goes on after `y` ends."""
    table = x[:, None].astype("f")
    examples = Examples(table[: len(y)], y, np.ones(1), int(0.8 * len(y)))
    network = fit_table(settings, examples, np.random.default_rng(settings.seed), x.shape[1])[0]
    return network.predict(table, batch_size=4096, verbose=0)[:, 0, :1]
