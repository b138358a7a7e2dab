"""Folding a batch normalisation into the quantizer after it, without losing a bit.

Its float scale has no exact fixed-point form. But the two together are a staircase over the
integers that can come in, so Keras is asked for every one of them, and an integer line is sought
that rounds to the same stairs.
"""

from __future__ import annotations

import weakref
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fpgafc.models.exact import NotExact, format_of
from fpgafc.runtime import graph as ops
from fpgafc.runtime.graph import Format, Node

_MOST_INPUT_BITS, _MOST_SHIFT = 20, 30
_FOLDED: weakref.WeakSet[Node] = weakref.WeakSet()


@dataclass(frozen=True)
class Normalised:
    """A normalised value that waits for its quantizer."""

    x: Node
    layers: tuple[Any, ...]

    @classmethod
    def of(cls, layer: Any, x: Node) -> Normalised:
        if x.format.width > _MOST_INPUT_BITS:
            raise NotExact(f"its input has {x.format.width} bits; use at most {_MOST_INPUT_BITS}")
        return cls(x, (layer,))

    @staticmethod
    def made(node: Node) -> bool:
        """Whether this is such a line, which Keras never computes and so may be wide."""
        return node in _FOLDED

    def then(self, layer: Any) -> Normalised | Node:
        chain = replace(self, layers=(*self.layers, layer))
        return (
            chain._fold(format_of(layer.activation))
            if type(layer).__name__ == "QActivation"
            else chain
        )

    def _fold(self, format: Format) -> Node:
        x = self.x
        codes = np.arange(x.format.lo, x.format.hi + 1)
        values = np.repeat(codes[:, None] * 2.0**-x.format.frac, x.size, axis=1).astype("f")
        values = values.reshape((1,) * (len(self.layers[0].output.shape) - 2) + values.shape)
        for layer in self.layers:
            values = layer(values)
        stairs = np.asarray(values, np.float64).reshape(len(codes), -1) * 2.0**format.frac
        lines = [_fit_line(codes, column, format) for column in stairs.T]
        shift = max(line[2] for line in lines)
        slopes, offsets = (np.array([line[k] << shift - line[2] for line in lines]) for k in (0, 1))
        _FOLDED.add(line := ops.dense(x, np.diag(slopes), offsets, format.frac + shift))
        return ops.quantize(line, format)


def _fit_line(codes: np.ndarray, stairs: np.ndarray, format: Format) -> tuple[int, int, int]:
    """The slope, offset and least shift for which (slope * code + offset) / 2**shift fits."""
    if np.isfinite(stairs).all() and not np.any(stairs % 1):
        # Only the ends of each stair bind.
        edges = np.flatnonzero(np.diff(stairs))
        ends = np.unique([0, *edges, *(edges + 1), len(codes) - 1])
        x, y = codes[ends], stairs[ends].astype(np.int64)
        low, high = y > format.lo, y < format.hi

        def offsets(slope: int, shift: int) -> tuple[int, int]:
            # A tie rounds to even, so an odd stair does not include its edges.
            half, centre = 1 << shift - 1, (y << shift) - slope * x
            least = np.max((centre - half + y % 2)[low], initial=-(1 << 62))
            return int(least), int(np.min((centre + half - y % 2)[high], initial=1 << 62))

        def room(slope: int, shift: int) -> int:
            least, most = offsets(slope, shift)
            return most - least

        for shift in range(1, _MOST_SHIFT + 1):
            # The room is concave in the slope, so halving finds its top.
            below, above = (
                sign * ((format.hi - format.lo + 1) << shift) * bool(len(edges)) for sign in (-1, 1)
            )
            while below < above:
                middle = (below + above) // 2
                rising = room(middle + 1, shift) > room(middle, shift)
                below, above = (middle + 1, above) if rising else (below, middle)
            least, most = offsets(below, shift)
            if least <= most:
                return below, min(max(0, least), most), shift
    raise NotExact(
        "no integer line gives the same codes as the batch normalisation before it; "
        "fold that into the weights of the layer before, and train again"
    )
