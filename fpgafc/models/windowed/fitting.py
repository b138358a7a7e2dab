"""Training a float network, and keeping the epoch that did best on validation examples."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fpgafc.models.framework import tf
from fpgafc.models.training import Loop, Tensor, Weight

STEPS_PER_EPOCH = 50
_WEIGHT_DECAY, _PATIENCE = 0.05, 8
_RUN_BATCH = 256


@dataclass(frozen=True, eq=False)
class Examples:
    """Those from `cut` on are for validation."""

    x: np.ndarray  # (examples, rows, columns)
    wanted: np.ndarray  # (examples, outputs), NaN where it is not known
    emphasis: np.ndarray  # weights each output's squared error
    cut: int

    def rmse(self, found: np.ndarray | float, rows: slice) -> float:
        return float(np.sqrt(np.nanmean(self.emphasis * (found - self.wanted[rows]) ** 2)))


class Fitter:
    """`network` gives one row: the outputs, then anything else, on which `penalty` may act."""

    def __init__(
        self,
        network: Any,
        rng: np.random.Generator,
        batch: int = 64,
        penalty: Callable[[Tensor], Tensor] = lambda others: 0.0,
    ) -> None:
        self._network, self._rng, self._batch, self._penalty = network, rng, batch, penalty
        self._loop = Loop(list(map(Weight, network.trainable_variables)), self._loss, _WEIGHT_DECAY)
        self._ask = tf.function(network, jit_compile=True)

    def fit(self, examples: Examples, epochs: int, rate: float) -> list[dict[str, Any]]:
        """Return the RMSE after each epoch. A network that only learns noise is stopped early."""
        cut, outputs = examples.cut, examples.wanted.shape[1]
        goal = np.nan_to_num(examples.wanted).astype("f")
        known = (np.isfinite(examples.wanted) * examples.emphasis).astype("f")
        sides = {"train": slice(0, cut, cut // 512 + 1), "validation": slice(cut, None)}
        curves: list[dict[str, Any]] = []
        idle = examples.rmse(0.0, sides["validation"])
        best: tuple[float, int, Any] = (np.inf, 0, self._network.get_weights())

        def draw() -> list[np.ndarray]:
            rows = self._rng.integers(cut, size=(STEPS_PER_EPOCH, self._batch))
            return [examples.x[rows], goal[rows], known[rows]]

        def after_epoch(epoch: int) -> bool:
            nonlocal best
            errors = {
                f"{side}_rmse": examples.rmse(self.run(examples.x[rows])[:, :outputs], rows)
                for side, rows in sides.items()
            }
            curves.append({"phase": "float", **{key: round(v, 5) for key, v in errors.items()}})
            if errors["validation_rmse"] < best[0]:
                best = errors["validation_rmse"], epoch, self._network.get_weights()
            return epoch - best[1] >= _PATIENCE and best[0] > 0.95 * idle

        self._loop.run(draw, epochs, rate, after_epoch)
        self._network.set_weights(best[2])
        return curves

    def run(self, x: np.ndarray) -> np.ndarray:
        # Whole batches of one size, so that XLA compiles once.
        count = -(-len(x) // _RUN_BATCH)
        batches = np.split(np.resize(x, (count * _RUN_BATCH, *x.shape[1:])), count)
        return np.concatenate([self._ask(batch)[:, 0] for batch in batches])[: len(x)]

    def _loss(self, x: Tensor, goal: Tensor, known: Tensor) -> Tensor:
        y, outputs = self._network(x, training=True)[:, 0], goal.shape[1]
        return tf.reduce_mean(known * (y[:, :outputs] - goal) ** 2) + self._penalty(y[:, outputs:])


def initialise(network: Any, rng: np.random.Generator) -> None:
    """Keras's own schemes, from our seed. A head starts small, so that its output does."""
    for variable in network.trainable_variables:
        if variable.name == "recurrent_kernel":
            variable.assign(np.linalg.qr(rng.normal(size=variable.shape[::-1]))[0].T * 0.9)
        elif variable.name == "kernel":
            spread = (0.1 if "head" in variable.path else 1) * (2 / sum(variable.shape)) ** 0.5
            variable.assign(rng.normal(0, spread, variable.shape))
