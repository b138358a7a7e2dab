"""A frozen model: all that is needed after training, with no TensorFlow in it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fpgafc.runtime.graph import StepGraph
from fpgafc.runtime.scaling import Scaler


@dataclass(frozen=True)
class Classes:
    """The graph gives a score for each label. With `bins`, the labels are 0, 1, ..."""

    labels: list[Any]
    bins: list[float] | None = None

    def names(self, target: str) -> list[str]:
        if self.bins is None:
            return [str(label) for label in self.labels]
        edges = [f"{edge:g}" for edge in self.bins]
        inner = [f"{low} ≤ {target} < {high}" for low, high in zip(edges, edges[1:])]
        return [f"{target} < {edges[0]}", *inner, f"{target} ≥ {edges[-1]}"]


@dataclass(frozen=True, eq=False)
class KnownAnswers:
    """Inputs in physical units, and the output codes that Keras itself gave for them."""

    inputs: np.ndarray
    outputs: np.ndarray


@dataclass(frozen=True, eq=False)
class FrozenModel:
    kind: str
    features: list[str]  # column names, with their units
    target: str
    task: Classes
    scaler: Scaler
    graph: StepGraph
    known: KnownAnswers
    training: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        rows, x, y = len(self.known.inputs), self.graph.x.size, self.graph.y.size
        if not (
            rows
            and (len(self.features),) == self.scaler.gain.shape == (x,)
            and (self.known.inputs.shape, self.known.outputs.shape) == ((rows, x), (rows, y))
            and len(self.task.labels) == y
        ):
            raise ValueError("the columns, the graph and the known answers differ in size")

    def known_codes(self) -> np.ndarray:
        return self.scaler.encode(self.known.inputs, self.graph.x)[0]
