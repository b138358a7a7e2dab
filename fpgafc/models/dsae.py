"""The deep sparse auto-encoder classifier: a float network, then its pruned QKeras twin."""

from __future__ import annotations

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fpgafc.models.framework import keras, qkeras, tf
from fpgafc.models.input_bits import INPUT_RANGE, in_codes
from fpgafc.models.quantizers import best_format, largest, relu_quantizer, signed_quantizer
from fpgafc.models.settings import DsaeSettings
from fpgafc.models.training import Loop, Tensor, Weight, pruning_ramp
from fpgafc.prognosis.splits import class_folds
from fpgafc.runtime.graph import Format

logger = logging.getLogger(__name__)

Observer = Callable[[str, Callable[[np.ndarray], np.ndarray]], None]

_BATCH, _MOST_STEPS = 256, 300  # rows in a step, and steps in an epoch
_FLOAT_RATE, _QUANTIZED_RATE, _WEIGHT_DECAY = 0.01, 0.007, 0.1
_TAUGHT_SHARE = 0.6  # of the quantized network's target; the labels are the rest
_BIAS_BITS = 14
_CALIBRATION_ROWS = 4096
_NOISE_LEVELS = (0.0, 0.05, 0.15, 0.45)  # in standard deviations of each input
_NOISE_FOLDS = 3
_AMPLE_ROWS_PER_INPUT = 500


class DsaeTrainer:
    """`observe(phase, scores_of)` is called after each epoch, with the network as it then is."""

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
        self.noise = 0.0

    def train_float(self) -> Any:
        layers = [keras.layers.Dense(units, "relu") for units in self._settings.hidden]
        network = _chain(len(self._spread), [*layers, keras.layers.Dense(len(self._wanted))])
        loop = self._loop(network, [Weight(variable) for variable in network.trainable_variables])
        scores_of = tf.function(lambda x: network(x)[0])
        if len(self._inputs) < _AMPLE_ROWS_PER_INPUT * len(self._spread):
            self.noise = self._choose_noise(network, loop, scores_of)
        self._initialise(network)
        for depth in range(len(layers) if self._settings.pretrain else 0):
            self._pretrain(layers[: depth + 1])
        logger.info("Training the float network")
        epochs = self._settings.epochs
        loop.run(self._draw, epochs, _FLOAT_RATE, lambda _: self._observe("float", scores_of))
        return network

    def train_quantized(self, teacher: Any, bits: np.ndarray) -> Any:
        """Start from the float network, and learn from its scores as well as from the labels."""
        logger.info("Training the quantized network, and pruning it")
        settings, sample = self._settings, self._rng.permutation(self._inputs)[:_CALIBRATION_ROWS]
        network, weights = _quantized_copy(teacher, sample, bits, settings)
        spreads = [np.std(values, axis=0)[:, None] for values in (sample, *teacher(sample)[1:])]
        opinion = tf.function(lambda x: tf.nn.softmax(teacher(x)[0]))
        scores_of = tf.function(lambda x: network(x)[0])

        def draw() -> list[np.ndarray]:
            x, wanted = self._draw(least_steps=150)  # pruning needs time to heal
            taught = np.reshape(opinion(x.reshape(-1, x.shape[-1])), wanted.shape)
            return [in_codes(x, bits), _TAUGHT_SHARE * taught + (1 - _TAUGHT_SHARE) * wanted]

        def after_epoch(epoch: int) -> None:
            # The last layer is small, and each of its weights counts.
            for kernel, spread in zip(weights[:-2:2], spreads[:-1], strict=True):
                kernel.prune(pruning_ramp(settings.sparsity, epoch, settings.epochs), spread)
            self._observe("quantized", lambda x: scores_of(in_codes(x, bits)))

        # The teacher has been regularised already; more would only pull the twins apart.
        loop = self._loop(network, weights, regularise=False)
        loop.run(draw, settings.epochs, _QUANTIZED_RATE, after_epoch)
        return network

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

    def _draw(self, among: np.ndarray | None = None, least_steps: int = 30) -> list[np.ndarray]:
        """An epoch of noisy inputs, and of their classes as weighted one-hot rows."""
        shape = (int(np.clip(len(self._inputs) // 64, least_steps, _MOST_STEPS)), _BATCH)
        rows = self._rng.choice(len(self._inputs) if among is None else among, shape)
        x = self._inputs[rows]
        if self.noise:
            x += self.noise * self._spread * self._rng.standard_normal(x.shape, np.float32)
        return [x, self._wanted[self._classes[rows]]]

    def _loop(self, network: Any, weights: list[Weight], regularise: bool = True) -> Loop:
        def loss(x: Tensor, wanted: Tensor) -> Tensor:
            scores, *hidden = network(x)
            surprise = -tf.reduce_sum(wanted * tf.nn.log_softmax(scores), axis=1)
            return tf.reduce_mean(surprise) + regularise * sum(map(self._sparsity_penalty, hidden))

        weights[0].restrict(self._spread[:, None] > 0)  # nothing can be learnt from a constant
        return Loop(weights, loss, regularise * _WEIGHT_DECAY)

    def _sparsity_penalty(self, activations: Tensor) -> Tensor:
        """The paper's KL term. A ReLU has no upper end, so tanh gives its degree of activation."""
        goal = self._settings.target_activation
        mean = tf.clip_by_value(tf.reduce_mean(tf.tanh(activations), axis=0), 1e-3, 1 - 1e-3)
        on, off = goal * tf.math.log(goal / mean), (1 - goal) * tf.math.log((1 - goal) / (1 - mean))
        return self._settings.kl_weight * tf.reduce_sum(on + off)


def _quantized_copy(
    teacher: Any, x: np.ndarray, bits: np.ndarray, settings: DsaeSettings
) -> tuple[Any, list[Weight]]:
    """The teacher in QKeras, taking codes, with each format fitted to the inputs `x`."""
    step = 2 * INPUT_RANGE / 2.0**bits
    layers = [
        qkeras.QActivation(signed_quantizer(Format.of_bits(int(bits.max()), 0))),
        keras.layers.Rescaling(step.tolist(), (step / 2).tolist()),
    ]
    values, formats = [], []
    frac, carried = int(bits.max()) - 2, np.ones(len(bits))
    for dense in teacher.layers[1:]:
        kernel, bias = dense.get_weights()
        kernel, hidden = kernel / carried[:, None], dense is not teacher.layers[-1]
        if hidden:
            # A ReLU unit can be rescaled freely. Make each fill the range, unless its weights do.
            top = np.percentile(np.maximum(x @ kernel + bias, 0), 99.5, axis=0)
            carried = 1 / np.maximum(top / 3.5, np.abs(kernel).max(axis=0) / 1.7).clip(min=0.25)
            kernel, bias = kernel * carried, bias * carried
        kernel_format = best_format(kernel, settings.weight_bits + (not hidden))
        top_code = (1 << _BIAS_BITS - 1) - 1
        bias_format = Format(min(frac + kernel_format.frac, 8), -top_code, top_code)
        quantizers = {
            "kernel_quantizer": signed_quantizer(kernel_format),
            "bias_quantizer": signed_quantizer(bias_format),
        }
        layers.append(qkeras.QDense(dense.units, **quantizers))
        values += [kernel, bias]
        formats += [kernel_format, bias_format]
        if hidden:
            x = np.maximum(x @ kernel + bias, 0)
            format = best_format(x, settings.activation_bits, signed=False)
            layers.append(qkeras.QActivation(relu_quantizer(format)))
            frac = format.frac
    network = _chain(len(bits), layers)
    network.set_weights(values)
    pairs = zip(network.trainable_variables, formats, strict=True)
    return network, [Weight(variable, largest(format)) for variable, format in pairs]


def _chain(inputs: int, layers: list[Any]) -> Any:
    """A model that gives the scores, and then the activations of each hidden layer."""
    source = x = keras.Input((inputs,))
    hidden = []
    for layer in layers:
        x = layer(x)
        if "relu" in str(getattr(layer, "activation", None)):
            hidden.append(x)
    return keras.Model(source, [x, *hidden])
