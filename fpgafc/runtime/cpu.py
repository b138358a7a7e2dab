"""The `cpu` target: the step graph in numpy.

The codes are held in floats, which are exact at these widths and reach BLAS; integers do not.
"""

from __future__ import annotations

import numpy as np

from fpgafc.runtime.engine import SoftwareEngine
from fpgafc.runtime.graph import FLOAT32_BITS, Node, StepGraph


class CpuEngine(SoftwareEngine):
    graph: StepGraph

    def __init__(self, graph: StepGraph) -> None:
        super().__init__(graph)
        narrow = all(node.format.width <= FLOAT32_BITS for node in graph.nodes)
        self._dtype = np.float32 if narrow else np.float64
        self._constants = {
            node: [node.attrs[key].astype(self._dtype) for key in ("weights", "bias")]
            for node in graph.nodes
            if node.op == "dense"
        }
        ends = np.cumsum([0] + [state.size for state in graph.states])
        self._pieces = [slice(start, end) for start, end in zip(ends, ends[1:])]

    def step(self, x: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        state = state.astype(self._dtype)
        sources = [np.asarray(x, self._dtype), *(state[:, piece] for piece in self._pieces)]
        y, *updates = self.graph.evaluate(self._apply, sources)
        return y, np.concatenate(updates, axis=1) if updates else state

    def _apply(self, node: Node, *args: np.ndarray) -> np.ndarray:
        if node.op == "dense":
            weights, bias = self._constants[node]
            product = args[0] @ weights
            product += bias
            return product
        if node.op == "multiply":
            return args[0] * args[1]
        if node.op == "relu":
            return np.maximum(args[0], 0)
        a, *rest = (
            value * 2.0 ** (node.format.frac - arg.format.frac)
            for value, arg in zip(args, node.args)
        )
        if node.op == "quantize":
            return np.rint(a, out=a).clip(node.format.lo, node.format.hi, out=a)
        if node.op == "leaky_relu":
            return np.maximum(a, args[0])
        if node.op == "concatenate":
            return np.concatenate([a, rest[0]], axis=1)
        return a + rest[0] if node.op == "add" else a - rest[0]
