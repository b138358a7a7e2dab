"""A classifier's dense layers in numpy, with the curvature that second-order methods need."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import log_softmax, softmax

from fpgafc.models.surgery import damped

Probe = tuple[list[np.ndarray], list[np.ndarray]]

_PROBE_ROWS = 4096


class Perceptron:
    """Each of the `layers` is a view of `values`, with its bias as the last row.

    A hidden unit is a ReLU. Once it has a finite entry in `tops`, it saturates there and is
    rounded to a whole number. Only `free` values are trained.
    """

    def __init__(self, layers: Sequence[np.ndarray]) -> None:
        self.values = np.concatenate([layer.ravel() for layer in layers]).astype(np.float32)
        self._shapes = [layer.shape for layer in layers]
        self.layers = self.by_layer(self.values)
        self.tops = [np.full(layer.shape[1], np.inf, np.float32) for layer in layers[:-1]]
        places = [np.indices(shape).reshape(2, -1) for shape in self._shapes]
        self.row, self.column = np.hstack(places)
        self.depth = np.repeat(np.arange(len(layers)), [layer.size for layer in layers])
        self.is_bias = self.row == np.array([len(layer) - 1 for layer in layers])[self.depth]
        self.free = self.is_bias | (self.values != 0)
        self._caution = 0.01

    def by_layer(self, flat: np.ndarray) -> list[np.ndarray]:
        pieces = np.split(flat, np.cumsum([rows * columns for rows, columns in self._shapes])[:-1])
        return [piece.reshape(shape) for piece, shape in zip(pieces, self._shapes, strict=True)]

    def forward(self, x: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Each layer's input, and the scores."""
        inputs = [x]
        for layer, top in zip(self.layers, self.tops, strict=False):
            x = (x @ layer[:-1] + layer[-1]).clip(0, top)
            inputs.append(x := np.rint(x, out=x) if np.isfinite(top[0]) else x)
        return inputs, inputs[-1] @ self.layers[-1][:-1] + self.layers[-1][-1]

    def loss(self, x: np.ndarray, wanted: np.ndarray) -> float:
        return _cross_entropy(log_softmax(self.forward(x)[1], axis=1), wanted)

    def probe(
        self, x: np.ndarray, wanted: np.ndarray, rng: np.random.Generator, floor: float
    ) -> Probe:
        """Each layer's input and output slope on a sample of rows, whose products are a square root
        of the Fisher matrix. Rows near a class boundary hold most of it, so they are drawn most.

        A row is taken to be at least as doubtful as `floor`, or sure rows would count for nothing.
        """
        inputs, scores = self.forward(x)
        odds, weight = softmax(scores, axis=1), wanted.sum(axis=1, dtype=np.float64)
        odds = (1 - floor) * odds + floor / odds.shape[1]
        doubt = weight * (1 - (odds**2).sum(axis=1)).clip(1e-4)
        rows = rng.choice(len(x), _PROBE_ROWS, p=doubt / doubt.sum())
        push = np.sqrt(odds[rows]) * rng.choice(np.array([-1, 1], "f"), odds[rows].shape)
        scale = np.sqrt(weight[rows] * doubt.mean() / doubt[rows] / len(rows)).astype(np.float32)
        slope = (push - odds[rows] * push.sum(axis=1, keepdims=True)) * scale[:, None]
        inputs = [own[rows] for own in inputs]
        return inputs, self._backward(inputs, slope)

    def curvature(self, block: np.ndarray, probed: Probe) -> np.ndarray:
        parts = []
        for depth, (given, slope) in enumerate(zip(*probed, strict=True)):
            own = block[self.depth[block] == depth]
            rows = np.vstack([given.T, np.ones(len(given), np.float32)])
            parts.append(rows[self.row[own]] * np.ascontiguousarray(slope.T)[self.column[own]])
        root = np.vstack(parts)
        return (root @ root.T).astype(np.float64)

    def settle(
        self, block: np.ndarray, curvature: np.ndarray, x: np.ndarray, wanted: np.ndarray
    ) -> float:
        """One Levenberg-Marquardt step on these values. Returns the loss after it."""
        inputs, scores = self.forward(x)
        logs = log_softmax(scores, axis=1)
        slopes = self._backward(inputs, np.exp(logs) * wanted.sum(axis=1, keepdims=True) - wanted)
        sums = [np.vstack([a.T @ b, b.sum(axis=0)]) for a, b in zip(inputs, slopes, strict=True)]
        gradient = np.concatenate([own.ravel() for own in sums])[block] / len(x)
        start, before = self.values[block], _cross_entropy(logs, wanted)
        for _ in range(8):
            self.values[block] = start - np.linalg.solve(damped(curvature, self._caution), gradient)
            if (after := self.loss(x, wanted)) < before:
                self._caution = max(self._caution / 3, 1e-5)
                return after
            self._caution = min(self._caution * 4, 10)
        self.values[block] = start
        return before

    def without_idle_units(self) -> Perceptron:
        """Drop the units that feed nothing; fold those that nothing feeds into the next bias."""
        layers, free, tops = list(self.layers), self.by_layer(self.free), list(self.tops)
        for depth in [*range(len(tops))] * len(tops):
            before, after = layers[depth], layers[depth + 1].copy()
            constant = ~before[:-1].any(axis=0)
            after[-1] += (before[-1].clip(0, tops[depth]) * constant) @ after[:-1]
            after[:-1][constant] = 0
            kept = after[:-1].any(axis=1)
            kept[0] |= not kept.any()  # a layer cannot be empty
            rows = np.append(kept, True)
            layers[depth : depth + 2] = before[:, kept], after[rows]
            free[depth : depth + 2] = free[depth][:, kept], free[depth + 1][rows]
            tops[depth] = tops[depth][kept]
        smaller = Perceptron(layers)
        smaller.free &= np.concatenate([own.ravel() for own in free])
        smaller.tops, smaller._caution = tops, self._caution
        return smaller

    def _backward(self, inputs: list[np.ndarray], slope: np.ndarray) -> list[np.ndarray]:
        slopes = [slope]
        for layer, own, top in zip(self.layers[:0:-1], inputs[:0:-1], self.tops[::-1], strict=True):
            slopes.insert(0, slopes[0] @ layer[:-1].T * ((own > 0) & (own < top)))
        return slopes


def _cross_entropy(logs: np.ndarray, wanted: np.ndarray) -> float:
    return -float((wanted * logs).sum(dtype=np.float64)) / len(logs)
