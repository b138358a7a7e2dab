"""The training loop. A whole epoch is one XLA call, since `fit` is slow on small networks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fpgafc.models.framework import tf

Tensor = Any
_BETAS = (0.9, 0.99)
_CLIP_NORM = 1.0


class Weight:
    """A Keras variable, kept within `limit`. Only the entries in its `mask` are trained."""

    def __init__(self, variable: Any, limit: float = np.inf) -> None:
        self.variable, self.limit = variable.value, limit
        self.mask = tf.Variable(tf.ones(variable.shape))
        self.moments = [tf.Variable(tf.zeros(variable.shape)) for _ in _BETAS]
        self.is_matrix, self.is_bias = len(variable.shape) > 1, variable.name == "bias"

    def restrict(self, mask: np.ndarray) -> None:
        """Zero the other entries, for good."""
        self.mask.assign(self.mask * np.asarray(mask, np.float32))
        self.variable.assign(self.variable * self.mask)


class Loop:
    """AdamW on a cosine schedule. Compiled once, however often it is run."""

    def __init__(
        self, weights: Sequence[Weight], loss: Callable[..., Tensor], weight_decay: float = 0.0
    ) -> None:
        self._weights, self._loss, self._weight_decay = weights, loss, weight_decay
        self._epoch = tf.function(self._steps, jit_compile=True, autograph=False)

    def run(
        self,
        draw_epoch: Callable[[], Sequence[np.ndarray]],
        epochs: int,
        learning_rate: float,
        after_epoch: Callable[[int], object] = lambda epoch: None,
    ) -> None:
        """`draw_epoch` gives the loss's arguments for each step of an epoch, along axis 0.

        It ends early if `after_epoch` returns True.
        """
        for weight in self._weights:
            for moment in weight.moments:
                moment.assign(tf.zeros_like(moment))
        for epoch in range(epochs):
            batches = draw_epoch()
            steps = len(batches[0])
            counts = np.arange(epoch * steps, (epoch + 1) * steps, dtype=np.float32) + 1
            rates = learning_rate / 2 * (1 + np.cos(np.pi * counts / (epochs * steps)))
            self._epoch([tf.constant(stack) for stack in (counts, rates, *batches)])
            if after_epoch(epoch):
                break

    def _steps(self, stacks: list[Tensor]) -> None:
        def step(index: Tensor) -> list[Tensor]:
            self._update(*(tf.gather(stack, index) for stack in stacks))
            return [index + 1]

        tf.while_loop(lambda index: index < stacks[0].shape[0], step, [0])

    def _update(self, count: Tensor, rate: Tensor, *batch: Tensor) -> None:
        with tf.GradientTape() as tape:
            loss = self._loss(*batch)
        gradients = tape.gradient(loss, [weight.variable for weight in self._weights])
        gradients, _ = tf.clip_by_global_norm(gradients, _CLIP_NORM)
        for weight, gradient in zip(self._weights, gradients, strict=True):
            powers = (gradient, gradient**2)
            mean, square = (
                moment.assign(beta * moment + (1 - beta) * power) / (1 - beta**count)
                for moment, beta, power in zip(weight.moments, _BETAS, powers, strict=True)
            )
            pull = mean / (tf.sqrt(square) + 1e-8)
            pull += self._weight_decay * weight.is_matrix * weight.variable
            moved = weight.variable - rate * pull * weight.mask
            weight.variable.assign(tf.clip_by_value(moved, -weight.limit, weight.limit))
