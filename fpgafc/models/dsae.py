"""The deep sparse auto-encoder classifier: its float network."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fpgafc.models.framework import keras, tf
from fpgafc.models.settings import DsaeSettings
from fpgafc.models.training import Loop, Tensor, Weight
from fpgafc.prognosis.splits import class_folds

logger = logging.getLogger(__name__)

Observer = Callable[[Callable[[np.ndarray], np.ndarray]], None]

_BATCH, _LEAST_STEPS, _MOST_STEPS = 256, 30, 300  # rows in a step, and steps in an epoch
_FLOAT_RATE, _WEIGHT_DECAY = 0.01, 0.1
_LEAST_EXAMPLES, _MOST_EXAMPLES = 8192, 40_000  # for shrinking; noise makes few rows into many
_NOISE_LEVELS = (0.0, 0.05, 0.15, 0.45)  # in standard deviations of each input
_NOISE_FOLDS = 3
_AMPLE_ROWS_PER_INPUT = 500


class DsaeTrainer:
    """`observe(scores_of)` is called after each epoch, with the network as it then is."""

    def __init__(
        self, settings: DsaeSettings, inputs: np.ndarray, classes: np.ndarray, observe: Observer
    ) -> None:
        self._settings, self._observe = settings, observe
        self._inputs, self._classes = inputs, classes
        self._rng = np.random.default_rng(settings.seed)
        self._spread = inputs.std(axis=0) * (inputs.min(axis=0) < inputs.max(axis=0))
        counts = np.bincount(classes)
        # A class with under half of an even share counts for more, so that a rare fault is learnt.
        self._wanted = np.diag(np.sqrt(np.maximum(counts.mean() / 2 / counts, 1), dtype="f"))
        self.noise, self.few_rows = 0.0, len(inputs) < _AMPLE_ROWS_PER_INPUT * len(self._spread)

    def train_float(self) -> Any:
        layers = [keras.layers.Dense(units, "relu") for units in self._settings.hidden]
        network = _chain(len(self._spread), [*layers, keras.layers.Dense(len(self._wanted))])
        loop = self._loop(network, [Weight(variable) for variable in network.trainable_variables])
        scores_of = tf.function(lambda x: network(x)[0])
        if self.few_rows:
            self.noise = self._choose_noise(network, loop, scores_of)
        self._initialise(network)
        for depth in range(len(layers) if self._settings.pretrain else 0):
            self._pretrain(layers[: depth + 1])
        logger.info("Training the float network")
        epochs = self._settings.epochs
        loop.run(self._draw, epochs, _FLOAT_RATE, lambda _: self._observe(scores_of))
        return network

    def examples(self) -> tuple[np.ndarray, np.ndarray]:
        """Inputs, with noise where they are few, and their classes as weighted one-hot rows."""
        rows = self._rng.permutation(len(self._inputs))[:_MOST_EXAMPLES]
        if not self.few_rows:
            return self._noisy(rows, 0.0)
        rows = np.resize(rows, max(len(rows), _LEAST_EXAMPLES))
        return self._noisy(rows, max(self.noise, _NOISE_LEVELS[1]))

    def _choose_noise(self, network: Any, loop: Loop, scores_of: Callable[..., Tensor]) -> float:
        """The most input noise that costs no accuracy in cross-validation on the training rows.

        With few rows the network would otherwise lean on details that the next run does not share.
        """
        logger.info("Few rows: choosing the input noise by cross-validation")
        folds, errors = class_folds(self._classes, _NOISE_FOLDS), np.zeros(len(_NOISE_LEVELS))
        for index, self.noise in enumerate(_NOISE_LEVELS):
            for fold in range(_NOISE_FOLDS):
                self._initialise(network)
                draw = partial(self._draw, np.flatnonzero(folds != fold))
                loop.run(draw, self._settings.epochs, _FLOAT_RATE)
                wrong = np.argmax(scores_of(self._inputs), axis=1) != self._classes
                errors[index] += wrong[folds == fold].sum()
        harmless = errors <= errors.min() + 0.01 * len(folds)
        return _NOISE_LEVELS[np.flatnonzero(harmless)[-1]]

    def _initialise(self, network: Any) -> None:
        values = [
            self._rng.normal(0, len(old) ** -0.5, old.shape) * (old.ndim > 1)
            for old in network.get_weights()
        ]
        values[0] *= self._spread[:, None] > 0
        network.set_weights(values)

    def _pretrain(self, encoders: list[Any]) -> None:
        """Teach the last of `encoders` to reconstruct its own input."""
        logger.info("Pre-training layer %d as an auto-encoder", len(encoders))
        inputs, units = encoders[-1].kernel.shape
        decoder = keras.layers.Dense(inputs)
        decoder.build((None, units))
        decoder.kernel.assign(keras.ops.transpose(encoders[-1].kernel))

        def loss(x: Tensor, _: Tensor) -> Tensor:
            for encoder in encoders[:-1]:
                x = encoder(x)
            code = encoders[-1](x)
            return tf.reduce_mean((decoder(code) - x) ** 2) + self._sparsity_penalty(code)

        weights = [Weight(variable) for variable in (*encoders[-1].weights, *decoder.weights)]
        if len(encoders) == 1:
            weights[0].restrict(self._spread[:, None] > 0)
        Loop(weights, loss, _WEIGHT_DECAY).run(
            self._draw, -(-self._settings.epochs // 4), _FLOAT_RATE
        )

    def _draw(self, among: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """An epoch of batches."""
        shape = (int(np.clip(len(self._inputs) // 64, _LEAST_STEPS, _MOST_STEPS)), _BATCH)
        return self._noisy(
            self._rng.choice(len(self._inputs) if among is None else among, shape), self.noise
        )

    def _noisy(self, rows: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
        x = self._inputs[rows]
        if noise:
            x += noise * self._spread * self._rng.standard_normal(x.shape, np.float32)
        return x, self._wanted[self._classes[rows]]

    def _loop(self, network: Any, weights: list[Weight]) -> Loop:
        def loss(x: Tensor, wanted: Tensor) -> Tensor:
            scores, *hidden = network(x)
            surprise = -tf.reduce_sum(wanted * tf.nn.log_softmax(scores), axis=1)
            return tf.reduce_mean(surprise) + sum(map(self._sparsity_penalty, hidden))

        weights[0].restrict(self._spread[:, None] > 0)  # nothing can be learnt from a constant
        return Loop(weights, loss, _WEIGHT_DECAY)

    def _sparsity_penalty(self, activations: Tensor) -> Tensor:
        """The paper's KL term. A ReLU has no upper end, so tanh gives its degree of activation."""
        goal = self._settings.target_activation
        mean = tf.clip_by_value(tf.reduce_mean(tf.tanh(activations), axis=0), 1e-3, 1 - 1e-3)
        on, off = goal * tf.math.log(goal / mean), (1 - goal) * tf.math.log((1 - goal) / (1 - mean))
        return self._settings.kl_weight * tf.reduce_sum(on + off)


def _chain(inputs: int, layers: list[Any]) -> Any:
    """A model that gives the scores, and then the activations of each hidden layer."""
    source = x = keras.Input((inputs,))
    hidden = []
    for layer in layers:
        x = layer(x)
        if "relu" in str(getattr(layer, "activation", None)):
            hidden.append(x)
    return keras.Model(source, [x, *hidden])
