"""Training a forecaster as it will run: on an endless stream, its state carried along."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fpgafc.models.framework import tf
from fpgafc.models.recurrent import Network
from fpgafc.models.training import Loop, Tensor

_LANES, _CHUNK_STEPS, _CHUNKS_PER_EPOCH = 32, 24, 60
_RESTART_CHANCE = 0.02
_RUN_STEPS, _PROBES, _PROBE_STEPS = 512, 500, 32


class StreamTrainer:
    """Lanes walk the log side by side, a chunk at a time (truncated back-propagation)."""

    def __init__(
        self, network: Network, inputs: np.ndarray, emphasis: np.ndarray, rng: np.random.Generator
    ) -> None:
        """`emphasis` weights each output's squared error."""
        self._emphasis = (emphasis / emphasis.mean()).astype("f")
        self._network, self._inputs, self._rng = network, inputs, rng
        self._state = [tf.Variable(piece) for piece in network.zero_state(_LANES)]
        self.weights, self.formats, self.hidden = zip(*network.trainable(), strict=True)
        self._slopes = tf.function(self._slopes_of, jit_compile=True, autograph=False)
        self._run = tf.function(network.__call__, jit_compile=True, autograph=False)

    def fit(
        self,
        wanted: np.ndarray,
        *,
        epochs: int,
        learning_rate: float,
        weight_decay: float = 0.0,
        after_epoch: Callable[[int], None],
    ) -> None:
        """`wanted` covers the first steps of the inputs, and is NaN where nothing is known."""
        positions = self._rng.integers(len(wanted), size=_LANES)
        offsets = np.arange(-self._network.context_steps, _CHUNK_STEPS)
        goal, known = np.nan_to_num(wanted).astype("f"), np.isfinite(wanted) * self._emphasis

        def draw() -> list[np.ndarray]:
            chunks = []
            for _ in range(_CHUNKS_PER_EPOCH):
                # A lane that jumps starts from zero state, as a new stream does, and warms up.
                jumps = (self._rng.random(_LANES) < _RESTART_CHANCE) | (positions >= len(wanted))
                positions[jumps] = self._rng.integers(len(wanted), size=jumps.sum())
                steps = positions[:, None] + offsets
                own = steps[:, -_CHUNK_STEPS:]
                counted = (own < len(wanted)) & ~(jumps[:, None] & (offsets[-_CHUNK_STEPS:] < 16))
                steps, own = (array.clip(0, len(wanted) - 1) for array in (steps, own))
                kept = (~jumps[:, None]).astype("f")
                chunks.append(
                    (self._inputs[steps], goal[own], known[own] * counted[..., None], kept)
                )
                positions[:] += _CHUNK_STEPS
            return [np.stack(arrays) for arrays in zip(*chunks, strict=True)]

        Loop(self.weights, self._loss, weight_decay).run(draw, epochs, learning_rate, after_epoch)

    def curvature_root(self, known: int, count: int, errors: np.ndarray) -> np.ndarray:
        """(about `count` rows, weights), whose square is the Hessian of the mean squared error,
        as a share of `errors`. Each row is the slope of a stretch's outputs, with random signs.
        """
        batches, scored = -(-count // _PROBES), _CHUNK_STEPS // 2
        offsets = np.arange(-self._network.context_steps - _PROBE_STEPS, 0)
        steps = (self._rng.integers(known, size=(batches, _PROBES, 1)) + offsets).clip(0)
        signs = self._rng.choice([-1, 1], (batches, _PROBES, scored, len(errors)))
        signs = (signs * np.sqrt(2 / (errors * signs.size))).astype("f")
        return np.vstack(list(map(self._slopes, self._inputs[steps], signs)))

    def _slopes_of(self, x: Tensor, signs: Tensor) -> Tensor:
        def slope(pair: Tensor) -> Tensor:
            with tf.GradientTape() as tape:
                y = self._network(pair[0][None], self._network.zero_state(1))[0][0]
                total = tf.reduce_sum(y[-signs.shape[1] :] * pair[1])
            found = tape.gradient(total, [weight.variable for weight in self.weights])
            return tf.concat([tf.reshape(own, [-1]) for own in found], 0)

        return tf.map_fn(slope, (x, signs), fn_output_signature=tf.float32)

    def outputs(self, start: int, end: int) -> np.ndarray:
        """The network's outputs for these steps, each from a state warmed up on earlier ones."""
        lead = self._network.context_steps + _RUN_STEPS // 4
        firsts = np.arange(start, end, _RUN_STEPS)
        steps = firsts[:, None] + np.arange(-lead, _RUN_STEPS)
        x = self._inputs[steps.clip(0, len(self._inputs) - 1)] * (steps >= 0)[..., None]
        # Whole batches of one size, so that XLA compiles once.
        batches = np.split(np.resize(x, (-(-len(x) // 8) * 8, *x.shape[1:])), -(-len(x) // 8))
        zero = self._network.zero_state(8)
        y = np.concatenate([self._run(batch, zero)[0][:, -_RUN_STEPS:] for batch in batches])
        return y.reshape(-1, y.shape[-1])[: end - start].astype(np.float64)

    def _loss(self, x: Tensor, goal: Tensor, known: Tensor, kept: Tensor) -> Tensor:
        y, state = self._network(x, [piece * kept for piece in self._state])
        for piece, value in zip(self._state, state, strict=True):
            piece.assign(value)
        return tf.reduce_mean(known * (y - goal) ** 2)
