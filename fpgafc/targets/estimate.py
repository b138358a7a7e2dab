"""A core's size in milliseconds, from its graph alone. The factors are fitted to Yosys's counts."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fpgafc.models.surgery import signed_digits
from fpgafc.runtime.graph import Node, StepGraph

_ADDERS, _SHARING, _EXTRA_BITS, _QUANTIZERS, _STATE = 2.0, 0.33, 0.8, 0.1, 0.2
_DSP_BITS = (25, 18)


class Estimate(NamedTuple):
    lut: int
    dsp: int


def estimate_resources(graph: StepGraph) -> Estimate:
    luts, dsps = _STATE * sum(node.size * node.format.width for node in graph.states), 0

    def rule(node: Node, *widths: np.ndarray) -> np.ndarray:
        """Add the node's cost. Returns the bits of each of its values."""
        nonlocal luts, dsps
        own = np.full(node.size, node.format.width)
        if node.op == "concatenate":
            return np.concatenate(widths)
        if node.op == "dense":
            digits = signed_digits(node.attrs["weights"])
            terms = digits.sum(axis=0)
            # The more outputs an input has, the more of their sums can be shared.
            shared = max(digits.sum() / len(digits), 1) ** -_SHARING
            bits = (widths[0] + _EXTRA_BITS) @ digits
            luts += _ADDERS * shared * (bits * (1 - 1 / np.maximum(terms, 1))).sum()
            return np.where(terms > 1, own, widths[0] @ digits)
        if node.op == "multiply":
            wide, narrow = np.maximum(*widths), np.minimum(*widths)
            dsps += int((np.ceil(wide / _DSP_BITS[0]) * np.ceil(narrow / _DSP_BITS[1])).sum())
        elif node.op in ("add", "subtract"):
            luts += _ADDERS * np.minimum(*widths).sum()
        else:
            luts += _QUANTIZERS * widths[0].sum()
        return own

    graph.evaluate(rule, [np.array([f.width for f in node.fields]) for node in graph.sources])
    return Estimate(round(luts), dsps)
