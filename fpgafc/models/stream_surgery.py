"""Making a forecaster's weights cheap while it trains: in rounds that prune, then that round."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from fpgafc.models.settings import ForecastSettings
from fpgafc.models.stream_training import StreamTrainer
from fpgafc.models.surgery import Surgeon, blocks_of

_PRUNING_ROUNDS, _PRUNED_SHARE = 6, 0.25
_ROUNDED_SHARES = (0.2, 0.25, 0.35, 0.5, 1)  # of the weights that are still free
_FIRST, _LAST = 0.1, 0.9  # the part of the training in which the rounds fall
_DAMPINGS, _MOST_RISE, _PROBES = (0.001, 0.01, 0.1, 1.0), 0.5, 2000


class StreamSurgery:
    """`errors` are the float twin's mean squared errors, of which the price is a share."""

    def __init__(
        self, trainer: StreamTrainer, settings: ForecastSettings, known: int, errors: np.ndarray
    ) -> None:
        self._trainer, self._settings, self._known, self._errors = trainer, settings, known, errors
        self._sizes = [int(np.prod(weight.variable.shape)) for weight in trainer.weights]
        biases = [weight.is_bias for weight in trainer.weights]
        price = settings.lut_price * 1e-6 * (settings.activation_bits + 1)
        self._prices = np.repeat(np.where(biases, np.nan, price), self._sizes)
        self._units = np.repeat([2.0**-format.frac for format in trainer.formats], self._sizes)
        self._most = np.repeat([format.hi for format in trainer.formats], self._sizes)
        self._hidden = np.repeat(trainer.hidden, self._sizes)
        self._free = np.ones(sum(self._sizes), bool)
        self._rounds_done = 0

    def catch_up(self, progress: float, error: Callable[[], float]) -> None:
        """Make the rounds that are due when this share of the training is over.

        The curvature is a sample, and can miss what a weight does on rare steps. So where the
        network's `error` jumps, the rounds are made again with less trust in it.
        """
        due = np.linspace(_FIRST, _LAST, _PRUNING_ROUNDS + len(_ROUNDED_SHARES)) <= progress + 1e-9
        if not (rounds := range(self._rounds_done, due.sum())):
            return
        values = np.concatenate([own.variable.numpy().ravel() for own in self._trainer.weights])
        root = self._trainer.curvature_root(self._known, _PROBES, self._errors)
        free, before, tried = self._free, error(), []
        for damping in _DAMPINGS:
            self._free = free.copy()
            self._assign(moved := self._operated(values.copy(), root, rounds, damping))
            tried.append((error(), moved, self._free))
            # Later, fewer weights are left to heal it.
            if tried[-1][0] <= before * (1 + _MOST_RISE * (1 - progress) ** 2):
                break
        _, values, self._free = min(tried, key=lambda trial: trial[0])
        self._assign(values)
        self._rounds_done = rounds.stop

    def _operated(
        self, values: np.ndarray, root: np.ndarray, rounds: range, damping: float
    ) -> np.ndarray:
        for number in rounds:
            pruned = self._pruned_share(number)
            for block in blocks_of(self._free):
                curvature = (root[:, block].T @ root[:, block]).astype(np.float64)
                surgeon = Surgeon(values[block], curvature, self._prices[block], damping)
                self._operate(surgeon, block, number, pruned)
                values[block], self._free[block] = surgeon.values, ~surgeon.fixed
        return values

    def _assign(self, values: np.ndarray) -> None:
        ends = np.cumsum(self._sizes)[:-1]
        for weight, own, free in zip(
            self._trainer.weights, np.split(values, ends), np.split(self._free, ends), strict=True
        ):
            weight.variable.assign(own.reshape(weight.variable.shape))
            weight.mask.assign(free.reshape(weight.variable.shape).astype(np.float32))

    def _pruned_share(self, number: int) -> float:
        """Of the hidden weights that are left: even steps towards a sparsity that is set."""
        goal = (1 - (self._settings.sparsity or 0)) * self._hidden.sum()
        left = max((self._hidden & self._free).sum(), goal)
        return 1 - (goal / left) ** (1 / max(_PRUNING_ROUNDS - number, 1))

    def _operate(self, surgeon: Surgeon, block: np.ndarray, number: int, pruned: float) -> None:
        if number >= _PRUNING_ROUNDS:
            count = math.ceil(_ROUNDED_SHARES[number - _PRUNING_ROUNDS] * surgeon.open.sum())
            surgeon.round(count, self._units[block], self._most[block])
        elif self._settings.sparsity is None:
            surgeon.prune(math.ceil(_PRUNED_SHARE * surgeon.open.sum()))
        else:
            surgeon.prices = np.where(self._hidden[block], 1.0, np.nan)
            surgeon.prune(math.ceil(pruned * surgeon.open.sum()), at_any_price=True)
