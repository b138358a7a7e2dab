"""The layers that Keras lacks. Every tensor is (batch, rows, columns)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from fpgafc.models.framework import keras, tf
from fpgafc.models.training import Tensor
from fpgafc.runtime.window_graph import NORM_EPSILON, RAMP


class Move(keras.layers.Lambda):
    """A function that only moves values, or puts in zeros. Lowering finds out which by trying."""


class Mix(keras.layers.Layer):
    """Each output row is a fixed blend of the input's rows."""

    def __init__(self, matrix: np.ndarray) -> None:
        super().__init__()
        self.matrix = np.asarray(matrix, np.float32)

    def call(self, x: Tensor) -> Tensor:
        return tf.einsum("or,brc->boc", self.matrix, x)


class Normalise(keras.layers.Layer):
    """Each row over its root mean square."""

    def call(self, x: Tensor) -> Tensor:
        return x * tf.math.rsqrt(tf.reduce_mean(x * x, -1, keepdims=True) + NORM_EPSILON)


class Sparsemax(keras.layers.Layer):
    """The nearest point to each row whose values are not negative and add up to 1."""

    def call(self, x: Tensor) -> Tensor:
        x -= tf.stop_gradient(tf.reduce_max(x, -1, keepdims=True))
        # The threshold is the highest that any set of the largest values would need.
        above = tf.cast(x[..., None, :] >= x[..., None], x.dtype)
        needed = (tf.reduce_sum(above * x[..., None, :], -1) - 1) / tf.reduce_sum(above, -1)
        return tf.nn.relu(x - tf.reduce_max(needed, -1, keepdims=True))


class GhostBatchNorm(keras.layers.BatchNormalization):
    """In training, each `ghost` rows of a batch are normalised by their own statistics."""

    def __init__(self, ghost: int) -> None:
        # A feature that the masks seldom let through has almost no variance; do not blow it up.
        super().__init__(momentum=0.9, epsilon=0.1)
        self.ghost = ghost

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        if not training:
            return super().call(x, training=False)
        ghosts = tf.reshape(x, (-1, self.ghost, x.shape[-1]))
        mean, variance = tf.nn.moments(ghosts, 1, keepdims=True)
        for kept, seen in ((self.moving_mean, mean), (self.moving_variance, variance)):
            kept.assign(self.momentum * kept + (1 - self.momentum) * tf.reduce_mean(seen, (0, 1)))
        scaled = (ghosts - mean) * tf.math.rsqrt(variance + self.epsilon)
        return tf.reshape(scaled, tf.shape(x)) * self.gamma + self.beta


class Attention(keras.layers.Layer):
    """Scaled dot-product attention of [queries, keys, values], which are projected already.

    With `active`, it is ProbSparse: only that many queries attend, those whose scores stand out
    most, and the others take the mean of the values.
    """

    def __init__(self, heads: int, *, causal: bool = False, active: int | None = None) -> None:
        super().__init__()
        self.heads, self.causal, self.active = heads, causal, active

    def call(self, inputs: Sequence[Tensor]) -> Tensor:
        queries, width = inputs[0].shape[1:]
        keys, size = inputs[1].shape[1], width // self.heads
        query, key, value = (tf.reshape(x, (-1, x.shape[1], self.heads, size)) for x in inputs)
        scores = tf.einsum("bqhc,bkhc->bhqk", query, key) * size**-0.5
        seen = np.tri(queries, keys, 0 if self.causal else keys, np.float32)
        weights = tf.nn.softmax(scores + 1e9 * (seen - 1))
        if self.active and self.active < queries:
            share = tf.stop_gradient(_shares(scores, self.active))
            weights = share * weights + (1 - share) * (seen / seen.sum(axis=1, keepdims=True))
        return tf.reshape(tf.einsum("bhqk,bkhc->bqhc", weights, value), (-1, queries, width))


def _shares(scores: Tensor, active: int) -> Tensor:
    """A hard cut would let one rounding error change a forecast, so the share ramps up."""
    sample = scores[..., :: max(scores.shape[-1] // active, 1)]
    measure = tf.reduce_max(sample, -1) - tf.reduce_mean(sample, -1)
    rank = tf.reduce_sum(tf.cast(measure[..., None, :] >= measure[..., None], tf.float32), -1)
    bar = tf.reduce_max(tf.where(rank > active, measure, -1.0), -1, keepdims=True)
    return tf.clip_by_value((measure - bar) / RAMP, 0, 1)[..., None]


def fixed_dense(kernel: np.ndarray, bias: np.ndarray | float = 0.0) -> Any:
    layer = keras.layers.Dense(kernel.shape[1], trainable=False)
    layer.build((None, 1, len(kernel)))
    layer.set_weights([kernel, np.broadcast_to(bias, kernel.shape[1])])
    return layer


def convolution(x: Tensor, channels: int, dilation: int = 1, activation: Any = None) -> Tensor:
    """Causal, with a kernel of 3. As a product of shifted copies, XLA trains it much faster."""
    steps = x.shape[1]

    def taps(x: Tensor) -> Tensor:
        padded = tf.pad(x, [[0, 0], [2 * dilation, 0], [0, 0]])
        return tf.concat([padded[:, k * dilation : k * dilation + steps] for k in range(3)], -1)

    return keras.layers.Dense(channels, activation)(Move(taps)(x))


def halved(x: Tensor) -> Tensor:
    """Max-pooling over pairs of steps, counted from the newest."""
    first = x.shape[1] % 2
    pair = [Move(lambda x, start=start: x[:, start::2])(x) for start in (first, first + 1)]
    return keras.layers.Maximum()(pair)


def last_rows(x: Tensor, count: int = 1) -> Tensor:
    return Move(lambda x: x[:, -count:])(x)


def one_row(x: Tensor) -> Tensor:
    size = x.shape[1] * x.shape[2]
    return Move(lambda x: tf.reshape(x, (-1, 1, size)))(x)
