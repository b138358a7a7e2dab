"""The step graph: `step(x, state) -> (y, state')` in integers, shared by every target.

Each node is a vector of codes whose real value is `code * 2**-frac`. Only `quantize` loses
information. Every other format comes from worst-case bounds, so nothing overflows.
"""

from __future__ import annotations

import hashlib
import json
from abc import ABC, abstractmethod
from dataclasses import astuple, dataclass, field
from functools import cached_property, reduce
from typing import Any, Callable, Sequence, TypeVar

import numpy as np

FLOAT32_BITS = 24
MAX_WIDTH = 48  # leaves float64 room for the partial sums of a matrix product

T = TypeVar("T")


def width_of(lo: int, hi: int) -> int:
    """The bits that hold every integer from `lo` to `hi`, in two's complement if `lo` < 0."""
    return max(max(hi, -lo - 1, 0).bit_length() + (lo < 0), 1)


@dataclass(frozen=True)
class Format:
    """Codes from `lo` to `hi`, both included, in steps of `2**-frac`."""

    frac: int
    lo: int
    hi: int

    @classmethod
    def of_bits(cls, bits: int, frac: int, *, signed: bool = True) -> Format:
        lo = -(1 << bits - 1) if signed else 0
        return cls(frac, lo, lo + (1 << bits) - 1)

    @property
    def signed(self) -> bool:
        return self.lo < 0

    @property
    def width(self) -> int:
        return width_of(self.lo, self.hi)

    def bounds_at(self, frac: int) -> tuple[int, int]:
        return self.lo << frac - self.frac, self.hi << frac - self.frac


@dataclass(frozen=True, eq=False)
class Node:
    op: str
    args: tuple[Node, ...] = field(repr=False)
    size: int
    format: Format
    attrs: dict[str, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def fields(self) -> list[Format]:
        """The format of each element. Only in a sample can they differ."""
        if "bits" not in self.attrs:
            return [self.format] * self.size
        return [Format.of_bits(int(bits), self.format.frac) for bits in self.attrs["bits"]]

    @cached_property
    def bounds(self) -> np.ndarray:
        """The lowest and the highest code of each element of a sample."""
        return np.array([(format.lo, format.hi) for format in self.fields], np.float32).T.copy()


def source(size: int, format: Format, bits: Sequence[int] | None = None) -> Node:
    """The sample, or a piece of state, which starts at zero. `bits` narrows a sample's signals."""
    if not format.lo <= 0 <= format.hi or size < 1:
        raise ValueError(f"a source needs a size and a format that holds zero: {size}, {format}")
    if bits is None:
        return _node("source", (), size, format)
    if len(bits) != size or min(bits) < 2 or format != Format.of_bits(max(bits), format.frac):
        raise ValueError(f"{size} signals of {format} cannot have the bits {bits}")
    return _node("source", (), size, format, bits=[int(count) for count in bits])


def dense(x: Node, weights: np.ndarray, bias: np.ndarray, frac: int) -> Node:
    """`x @ weights + bias` on integer codes. The result, like the bias, has `frac`."""
    weights = np.asarray(weights).astype(np.int64, casting="safe")
    bias = np.asarray(bias).astype(np.int64, casting="safe")
    if bias.ndim != 1 or weights.shape != (x.size, len(bias)):
        raise ValueError(f"weights {weights.shape} do not map {x.size} values to {bias.shape}")
    # Zero is kept in range so that the bounds hold for partial sums too.
    ends = np.stack([weights.astype(object) * end for end in (x.format.lo, 0, x.format.hi)])
    lo = (ends.min(0).sum(0) + np.minimum(bias, 0)).min()
    hi = (ends.max(0).sum(0) + np.maximum(bias, 0)).max()
    format = Format(frac, int(lo), int(hi))
    return _node("dense", (x,), len(bias), format, weights=weights, bias=bias, frac=frac)


def add(a: Node, b: Node) -> Node:
    frac, (a_lo, a_hi), (b_lo, b_hi) = _aligned(a, b)
    return _node("add", (a, b), _same_size(a, b), Format(frac, a_lo + b_lo, a_hi + b_hi))


def subtract(a: Node, b: Node) -> Node:
    frac, (a_lo, a_hi), (b_lo, b_hi) = _aligned(a, b)
    return _node("subtract", (a, b), _same_size(a, b), Format(frac, a_lo - b_hi, a_hi - b_lo))


def multiply(a: Node, b: Node) -> Node:
    ends = [p * q for p in (a.format.lo, a.format.hi) for q in (b.format.lo, b.format.hi)]
    format = Format(a.format.frac + b.format.frac, min(ends), max(ends))
    return _node("multiply", (a, b), _same_size(a, b), format)


def concatenate(first: Node, *others: Node) -> Node:
    def join(a: Node, b: Node) -> Node:
        frac, ours, theirs = _aligned(a, b)
        format = Format(frac, min(ours + theirs), max(ours + theirs))
        return _node("concatenate", (a, b), a.size + b.size, format)

    return reduce(join, others, first)


def relu(x: Node) -> Node:
    return _node("relu", (x,), x.size, Format(x.format.frac, 0, x.format.hi))


def leaky_relu(x: Node, shift: int) -> Node:
    """Negative values are scaled by `2**-shift`."""
    if not 0 < shift < MAX_WIDTH:
        raise ValueError(f"a leaky slope must be 1/2, 1/4, ..., not 2**{-shift}")
    format = Format(x.format.frac + shift, x.format.lo, x.format.hi << shift)
    return _node("leaky_relu", (x,), x.size, format, shift=shift)


def quantize(x: Node, format: Format) -> Node:
    """Round half to even, then saturate to a full or a symmetric range of bits."""
    full = Format.of_bits(format.width, format.frac, signed=format.signed)
    if format.hi != full.hi or format.lo not in (full.lo, -full.hi):
        raise ValueError(f"cannot saturate to {format}: the range must be a whole number of bits")
    return _node("quantize", (x,), x.size, format)


def _node(op: str, args: tuple[Node, ...], size: int, format: Format, **attrs: Any) -> Node:
    if format.width > MAX_WIDTH or abs(format.frac) > MAX_WIDTH:
        raise ValueError(f"{op} needs {format}; the limit is {MAX_WIDTH} bits")
    return Node(op, args, size, format, attrs)


def _aligned(a: Node, b: Node) -> tuple[int, tuple[int, int], tuple[int, int]]:
    frac = max(a.format.frac, b.format.frac)
    return frac, a.format.bounds_at(frac), b.format.bounds_at(frac)


def _same_size(a: Node, b: Node) -> int:
    if a.size != b.size:
        raise ValueError(f"sizes {a.size} and {b.size} differ")
    return a.size


_BUILDERS: dict[str, Callable[..., Node]] = {
    build.__name__: build
    for build in (source, dense, add, subtract, multiply, concatenate, relu, leaky_relu, quantize)
}


class Graph(ABC):
    """What a model computes: from a sample `x` and its stream's `states`, an output `y`."""

    x: Node
    y: Node
    states: list[Node]

    @property
    def state_size(self) -> int:
        return sum(state.size for state in self.states)

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    @cached_property
    def fingerprint(self) -> int:
        """64 bits that tell this graph from any other. The shell has them in a register."""
        text = json.dumps(self.to_json(), sort_keys=True)
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big")


class StepGraph(Graph):
    """`sources` is the sample and then the state; `results` is the output and the next state."""

    def __init__(self, x: Node, y: Node, updates: Sequence[tuple[Node, Node]] = ()) -> None:
        for state, update in updates:
            if (state.size, state.format) != (update.size, update.format) or state.attrs:
                raise ValueError(f"{update} cannot be the next value of {state}")
        if x.format.width > FLOAT32_BITS:
            raise ValueError(f"a signal has at most {FLOAT32_BITS} bits, not {x.format.width}")
        self.x, self.y = x, y
        self.states = [state for state, _ in updates]
        self.sources = [x, *self.states]
        self.results = [y, *(update for _, update in updates)]
        self.nodes = _in_order(self.sources, self.results)
        if [node for node in self.nodes if not node.args] != self.sources:
            raise ValueError("every source but the sample needs exactly one update")

    def evaluate(self, rule: Callable[..., T], sources: Sequence[T]) -> list[T]:
        """Walk the graph with a target's `rule(node, *argument values)`; return the results."""
        values = dict(zip(self.sources, sources))
        for node in self.nodes[len(self.sources) :]:
            values[node] = rule(node, *(values[arg] for arg in node.args))
        return [values[node] for node in self.results]

    def to_json(self) -> dict[str, Any]:
        index = {node: position for position, node in enumerate(self.nodes)}
        nodes = []
        for node in self.nodes:
            entry: dict[str, Any] = {"op": node.op, "args": [index[arg] for arg in node.args]}
            entry.update({key: np.asarray(value).tolist() for key, value in node.attrs.items()})
            if node.op in ("source", "quantize"):
                entry["format"] = list(astuple(node.format))
            if node.op == "source":
                entry["size"] = node.size
            nodes.append(entry)
        return {"nodes": nodes, "results": [index[node] for node in self.results]}

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> StepGraph:
        """Rebuild through the functions above, so that no stored bound is taken on trust."""
        nodes: list[Node] = []
        for entry in document["nodes"]:
            options = {key: value for key, value in entry.items() if key not in ("op", "args")}
            for key, value in options.items():
                # These numbers end up in generated C++ and Verilog.
                if np.asarray(value).dtype.kind != "i":
                    raise ValueError(f"a node's {key} must be whole numbers")
            if "format" in options:
                options["format"] = Format(*options["format"])
            nodes.append(_BUILDERS[entry["op"]](*(nodes[k] for k in entry["args"]), **options))
        y, *updates = (nodes[k] for k in document["results"])
        return cls(nodes[0], y, list(zip(nodes[1:], updates)))


def _in_order(sources: Sequence[Node], results: Sequence[Node]) -> list[Node]:
    """The sources, then every node that the results need, each after its arguments."""
    ordered = dict.fromkeys(sources)
    pending = list(reversed(results))
    while pending:
        missing = [arg for arg in pending[-1].args if arg not in ordered]
        if missing:
            pending.extend(reversed(missing))
        else:
            ordered[pending.pop()] = None
    return list(ordered)
