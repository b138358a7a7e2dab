"""Training a forecaster as it will run: on an endless stream, its state carried along."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fpgafc.models.framework import tf
from fpgafc.models.recurrent import Network
from fpgafc.models.training import Loop, Tensor, pruning_ramp

_LANES, _CHUNK_STEPS, _CHUNKS_PER_EPOCH = 32, 24, 60
_RESTART_CHANCE = 0.02
_RUN_STEPS = 512


class StreamTrainer:
    """Lanes walk the log side by side, a chunk at a time (truncated back-propagation)."""

    def __init__(
        self, network: Network, inputs: np.ndarray, emphasis: np.ndarray, rng: np.random.Generator
    ) -> None:
        """`emphasis` weights each output's squared error."""
        self._emphasis = (emphasis / emphasis.mean()).astype("f")
        self._network, self._inputs, self._rng = network, inputs, rng
        self._state = [tf.Variable(piece) for piece in network.zero_state(_LANES)]
        self._run = tf.function(network.__call__, jit_compile=True, autograph=False)

    def fit(
        self,
        wanted: np.ndarray,
        *,
        epochs: int,
        learning_rate: float,
        weight_decay: float = 0.0,
        sparsity: float = 0.0,
        after_epoch: Callable[[], None],
    ) -> None:
        """`wanted` covers the first steps of the inputs, and is NaN where nothing is known."""
        weights, prunable = self._network.trainable()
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

        def finish_epoch(epoch: int) -> None:
            for weight in prunable if sparsity else ():
                weight.prune(pruning_ramp(sparsity, epoch, epochs))
            after_epoch()

        Loop(weights, self._loss, weight_decay).run(draw, epochs, learning_rate, finish_epoch)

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
