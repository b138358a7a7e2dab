"""A frozen model: all that is needed after training, with no TensorFlow in it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from fpgafc.runtime.errors import InputError
from fpgafc.runtime.graph import Graph, StepGraph
from fpgafc.runtime.scaling import Scaler
from fpgafc.runtime.window_graph import WindowGraph

FORECAST_ENDS = ("", "_low", "_high")  # of the names of a forecast and its interval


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


@dataclass(frozen=True)
class Forecast:
    """The graph takes deviations from causal levels, and gives a change for each horizon.

    The first feature is the target. docs/forecasting.md has the whole method.
    """

    horizons: list[str]  # as the user wrote them, such as "24h"
    horizon_steps: list[int]
    step_hours: float
    longest_gap_steps: int  # a longer gap is a stop, after which the stream starts afresh
    warm_up_steps: int
    level_steps: list[float]  # the time constant of each feature's level
    usual_values: list[float]  # each feature's median in training
    drifting: list[bool]  # its level starts as the mean of what has come, not as the usual value
    dense_rows: bool  # a step has several rows, so the target's last value is a signal of its own
    stopped_below: float | None  # a target under this means that the stack is off
    time_column: str
    change_scales: list[float] = field(default_factory=list)  # target units in an output of 1
    half_widths: list[float] = field(default_factory=list)  # where the intervals start

    @property
    def columns(self) -> list[str]:
        return [f"forecast_{horizon}" for horizon in self.horizons]


@dataclass(frozen=True)
class Outputs:
    """An imported model, which gives what Keras gave."""

    names: list[str]
    softmax: bool = False  # applied on the processor, to the graph's exact scores
    window_steps: int | None = None  # it answers once for a window of this length, from zero state


@dataclass(frozen=True, eq=False)
class KnownAnswers:
    """Signals in physical units, and the outputs that Keras itself gave for them.

    A step graph's outputs are codes, and a window graph's are floats.
    """

    inputs: np.ndarray
    outputs: np.ndarray
    fresh: np.ndarray  # for each row, whether it starts a sequence from zero state


Task = TypeVar("Task", Classes, Forecast, Outputs)


@dataclass(frozen=True, eq=False)
class FrozenModel:
    kind: str
    features: list[str]  # column names, with their units
    target: str
    task: Classes | Forecast | Outputs
    scaler: Scaler
    graph: Graph
    known: KnownAnswers
    training: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        rows, x, y = len(self.known.inputs), self.graph.x.size, self.graph.y.size
        results = self.graph.result_size if isinstance(self.graph, WindowGraph) else y
        shapes = self.known.inputs.shape, self.known.outputs.shape, self.known.fresh.shape
        if not (
            rows
            and (len(self.signals),) == self.scaler.gain.shape == (x,)
            and shapes == ((rows, x), (rows, results), (rows,))
            and len(self.output_names) == y
        ):
            raise ValueError("the columns, the graph and the known answers differ in size")

    @property
    def signals(self) -> list[str]:
        """What the graph's inputs stand for."""
        if isinstance(self.task, Forecast) and self.task.dense_rows:
            return [*self.features, f"{self.target}, mean of the step"]
        return self.features

    @property
    def output_names(self) -> list[str]:
        if isinstance(self.task, Classes):
            return self.task.names(self.target)
        return self.task.columns if isinstance(self.task, Forecast) else self.task.names

    @property
    def on_fpga(self) -> bool:
        """Whether this kind is made into hardware. The others run on the processor alone."""
        return isinstance(self.graph, StepGraph)

    @property
    def step_graph(self) -> StepGraph:
        if not isinstance(self.graph, StepGraph):
            raise InputError(
                f"a {self.kind} model runs on the processor, and has no hardware; "
                'use on="cpu" (--on cpu)'
            )
        return self.graph

    def task_as(self, kind: type[Task]) -> Task:
        if not isinstance(self.task, kind):
            raise InputError(
                f"this needs a model of {kind.__name__.lower()}, not a {self.kind} one"
            )
        return self.task

    def example_rows(self, count: int) -> np.ndarray:
        """Made-up rows in physical units, inside the trained range, for trials and timings."""
        lo, hi = self.graph.x.bounds
        codes = np.random.default_rng(0).uniform(
            0.6 * lo + 0.4 * hi, 0.4 * lo + 0.6 * hi, (count, len(lo))
        )
        rows = self.scaler.decode(codes)[:, : len(self.features)].astype(np.float64)
        return rows + (self.task.usual_values if isinstance(self.task, Forecast) else 0)

    def known_codes(self) -> np.ndarray:
        return self.scaler.encode(self.known.inputs, self.graph.x)[0]
