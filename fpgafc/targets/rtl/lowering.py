"""From the step graph's vectors to scalar wires. alkaid finds the adders of each matrix product."""

from __future__ import annotations

from collections import Counter

import numpy as np
from alkaid.cmvm import cmvm_solve
from alkaid.types import CombLogic

from fpgafc.runtime.graph import Node, StepGraph
from fpgafc.runtime.wire import Layout
from fpgafc.targets.rtl.netlist import Netlist, Sum, Wire, Word, adder_delay

_INPUT, _ADD, _SUBTRACT = -1, 0, 1  # alkaid's opcodes
_EXTRA_DEPTH = 0  # adder levels that sharing may add to a product's least depth


def lower(graph: StepGraph, input_name: str) -> tuple[list[Wire], list[Word]]:
    """Every wire that the results need, in order, and the results, one word for each field."""
    netlist, layout = Netlist(hurry=bool(graph.states)), Layout.of(graph.sources)
    fields = iter(
        netlist.port(f"{input_name}[{offset + format.width - 1}:{offset}]", format)
        for format, offset in zip(layout.formats, layout.offsets, strict=True)
    )
    uses = Counter([arg for node in graph.nodes for arg in node.args] + graph.results)

    def rule(node: Node, *args: list[Sum]) -> list[Sum]:
        values = _apply(netlist, node, *args)
        return [netlist.collapse(value) for value in values] if uses[node] > 1 else values

    sources = [[next(fields) for _ in range(node.size)] for node in graph.sources]
    words = [netlist.word(value) for vector in graph.evaluate(rule, sources) for value in vector]
    needed = {word.wire for word in words}
    for wire in reversed(netlist.wires):
        if wire in needed:
            needed.update(wire.args)
    return [wire for wire in netlist.wires if wire in needed], words


def _apply(netlist: Netlist, node: Node, *args: list[Sum]) -> list[Sum]:
    if node.op == "dense":
        products = _matrix_product(netlist, args[0], node.attrs["weights"])
        return [value + int(bias) for value, bias in zip(products, node.attrs["bias"], strict=True)]
    if node.op == "multiply":
        return [netlist.multiply(a, b) for a, b in zip(*args, strict=True)]
    if node.op in ("relu", "leaky_relu"):
        return [netlist.relu(value, node.attrs.get("shift")) for value in args[0]]
    if node.op == "quantize":
        drop = node.args[0].format.frac - node.format.frac
        return [netlist.quantize(value, drop, node.format) for value in args[0]]
    left, right = (
        [value << node.format.frac - arg.format.frac for value in vector]
        for vector, arg in zip(args, node.args, strict=True)
    )
    if node.op == "concatenate":
        return left + right
    return [a + (b if node.op == "add" else -b) for a, b in zip(left, right, strict=True)]


def _matrix_product(netlist: Netlist, x: list[Sum], weights: np.ndarray) -> list[Sum]:
    x = [netlist.collapse(value) for value in x]
    constants = np.array([value.constant for value in x], object) @ weights.astype(object)
    rows = [row for row, value in enumerate(x) if value.terms and weights[row].any()]
    values = [Sum()] * len(constants)
    if rows:
        terms = [x[row].terms[0] for row in rows]
        arrivals = np.array([term.wire.arrival for term in terms])
        values = [Sum((term,)) for term in terms]
        for stage in cmvm_solve(
            np.ascontiguousarray(weights[rows], np.float32),
            hard_dc=_EXTRA_DEPTH,
            qintervals=[(0, term.wire.hi << term.shift, 1 << term.shift) for term in terms],
            latencies=list((arrivals - arrivals.min()) // adder_delay(8)),
        ):
            values = _replay(netlist, stage, values)
    return [value + constant for value, constant in zip(values, constants, strict=True)]


def _replay(netlist: Netlist, solution: CombLogic, inputs: list[Sum]) -> list[Sum]:
    """Build the sums that alkaid shares. The others stay open, to merge with what follows."""
    uses = Counter([arg for op in solution.ops for arg in op.addr] + list(solution.out_idxs))
    values: list[tuple[Sum, int]] = []  # each with a pending shift, which may be negative
    for index, op in enumerate(solution.ops):
        if op.opcode == _INPUT:
            value, shift = inputs[op.data[0]], int(solution.inp_shifts[op.data[0]])
        else:
            (a, a_shift), (b, b_shift) = (values[arg] for arg in op.addr)
            b, b_shift = {_ADD: b, _SUBTRACT: -b}[op.opcode], b_shift + int(op.data[0])
            shift = min(a_shift, b_shift)
            value = (a << a_shift - shift) + (b << b_shift - shift)
        values.append((netlist.collapse(value) if uses[index] > 1 else value, shift))
    outputs = zip(solution.out_idxs, solution.out_shifts, solution.out_negs, strict=True)
    return [
        (-values[index][0] if negate else values[index][0]) << values[index][1] + int(shift)
        if index >= 0
        else Sum()
        for index, shift, negate in outputs
    ]
