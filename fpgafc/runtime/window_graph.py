"""The window graph: a float network that reads the latest steps, and runs on the processor.

It is plain data. Each operation makes one matrix from earlier ones, and the first is the window,
with a row for each step. Every size is checked here, since these numbers end up in generated C.
"""

from __future__ import annotations

import hashlib
from typing import Any, Callable, Sequence, Tuple

import numpy as np

from fpgafc.runtime.graph import Format, Graph, Node, source

Shape = Tuple[int, int]
INPUT_FORMAT = Format.of_bits(16, 12)
UNARY, BINARY = ("relu", "elu", "sigmoid", "tanh"), ("add", "multiply", "maximum")
NORM_EPSILON = 1e-3
RAMP = 0.125  # ProbSparse attention lets a query in over this much of its measure
_MOST_VALUES, _MOST_OPERATIONS = 1 << 24, 4096


class WindowGraph(Graph):
    """The last operation gives `outputs` forecasts, and after them any explanation of those.

    Each `constant` takes the next of the `weights`. The state is the window's earlier steps.
    """

    def __init__(
        self, operations: Sequence[dict[str, Any]], weights: np.ndarray, outputs: int
    ) -> None:
        self.operations, self.weights = list(operations), np.ascontiguousarray(weights, np.float32)
        _require(len(operations) <= _MOST_OPERATIONS, "it has too many operations")
        self.shapes: list[Shape] = []
        for operation in operations:
            self.shapes.append(shape_of(operation, self.shapes))
        kinds = [operation["op"] for operation in operations]
        sizes = [rows * columns for rows, columns in self.shapes]
        taken = sum(size for kind, size in zip(kinds, sizes) if kind == "constant")
        self.steps, signals = self.shapes[0]
        self.result_size = sizes[-1]
        _require(kinds[0] == "window" not in kinds[1:] and self.steps > 1, "it needs one window")
        _require(sum(sizes) <= _MOST_VALUES, "it is too large")
        _require(self.weights.shape == (taken,), "its weights do not fit it")
        _require(bool(np.isfinite(self.weights).all()), "a weight is not a number")
        _require(type(outputs) is int and 0 < outputs <= self.result_size, "it lacks outputs")
        self.x = source(signals, INPUT_FORMAT)
        self.y = Node("float", (), outputs, Format(0, 0, 0))
        self.states = [source((self.steps - 1) * signals, INPUT_FORMAT)]

    @property
    def multiplications(self) -> int:
        """Those of the matrix products, in one forecast."""
        total = 0
        for operation, (rows, columns) in zip(self.operations, self.shapes):
            if operation["op"] in ("product", "lstm", "rnn"):
                inner, width = self.shapes[operation["args"][1]]
                total += rows * inner * width
            elif operation["op"] == "attention":
                total += 2 * rows * columns * self.shapes[operation["args"][1]][0]
        return total

    def to_json(self) -> dict[str, Any]:
        """The weights are kept beside this."""
        digest = hashlib.sha256(self.weights.astype("<f4").tobytes()).hexdigest()
        return {"operations": self.operations, "outputs": self.y.size, "weights_sha256": digest}


def windows_of(values: np.ndarray, ages: np.ndarray, ends: np.ndarray, steps: int) -> np.ndarray:
    """The window that ends at each of `ends`. Before a stream's start there are zeros."""
    back = np.arange(steps - 1, -1, -1)
    begun = back <= ages[ends, None]
    return values[(ends[:, None] - back) * begun] * begun[..., None]


def shape_of(operation: dict[str, Any], earlier: Sequence[Shape]) -> Shape:
    options = {key: value for key, value in operation.items() if key not in ("op", "args")}
    numbers = [*operation["args"], *(value for key, value in options.items() if key != "runs")]
    numbers += [number for run in options.get("runs", ()) for number in run]
    _require(all(type(n) is int and 0 <= n <= _MOST_VALUES for n in numbers), "a size is wrong")
    shape = _SHAPES[operation["op"]](*(earlier[arg] for arg in operation["args"]), **options)
    _require(min(shape) > 0, "a matrix is empty")
    return shape


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(f"the window graph is not sound: {fault}")


def _sized(*, rows: int, columns: int) -> Shape:
    return rows, columns


def _gather(*args: Shape, columns: int, runs: list[list[int]]) -> Shape:
    """Runs of (argument, start, length), end to end. The argument past the last is zeros."""
    sizes = [rows * width for rows, width in args] + [_MOST_VALUES]
    total = sum(length for _, _, length in runs)
    _require(all(start + length <= sizes[arg] for arg, start, length in runs), "a run is too long")
    _require(total % columns == 0, "its runs leave a row unfinished")
    return total // columns, columns


def _product(a: Shape, b: Shape, bias: Shape) -> Shape:
    _require(a[1] == b[0] and bias == (1, b[1]), f"{a} times {b} plus {bias}")
    return a[0], b[1]


def _broadcast(a: Shape, b: Shape) -> Shape:
    shape = max(a[0], b[0]), max(a[1], b[1])
    _require(all(own[k] in (1, shape[k]) for own in (a, b) for k in (0, 1)), f"{a} with {b}")
    return shape


def _recurrent(gates: int) -> Callable[[Shape, Shape], Shape]:
    """The first argument is each step's input, already multiplied by its own weights."""

    def rule(x: Shape, weights: Shape) -> Shape:
        _require(x[1] == weights[1] == gates * weights[0], f"{x} through {weights}")
        return x[0], weights[0]

    return rule


def _attention(
    query: Shape, key: Shape, value: Shape, *, heads: int, causal: int, active: int
) -> Shape:
    _require(key == value and query[1] == key[1] and query[1] % heads == 0, "unequal heads")
    _require((not causal or query == key) and 0 < active <= query[0], "too few steps")
    return query


_SHAPES: dict[str, Callable[..., Shape]] = {
    "window": _sized,
    "constant": _sized,
    "gather": _gather,
    "product": _product,
    "lstm": _recurrent(4),
    "rnn": _recurrent(1),
    "attention": _attention,
    **dict.fromkeys(BINARY, _broadcast),
    **dict.fromkeys([*UNARY, "standardise", "normalise", "sparsemax"], lambda x: x),
}
