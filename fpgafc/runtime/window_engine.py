"""A window graph on the processor, in C that is generated from its sizes and compiled once."""

from __future__ import annotations

import ctypes
import hashlib
from pathlib import Path

import numpy as np

from fpgafc.runtime.compiled import CEngine
from fpgafc.runtime.graph import Graph
from fpgafc.runtime.tools import compile_c, is_arm
from fpgafc.runtime.window_graph import WindowGraph
from fpgafc.runtime.window_source import FLAGS, WindowSource

TOLERANCE = 1e-5  # against Keras, as a share of the largest forecast among the known answers
_EXPLANATION_SLACK = 100  # sparsemax is steep, so a mask magnifies the rounding of Keras itself


def library_name(source: WindowSource) -> str:
    """Where an overlay's folder keeps the cross-compiled form of this source, and of no other."""
    return f"arm/network-{hashlib.sha256(source.text.encode()).hexdigest()[:16]}.so"


def errors_from(found: np.ndarray, expected: np.ndarray, graph: Graph) -> np.ndarray:
    """Each row's largest error, to hold against TOLERANCE. What is not a number is infinite."""
    scale = float(np.abs(expected[:, : graph.y.size]).max()) + 1e-30
    errors = np.abs(found - expected) / scale
    errors[:, graph.y.size :] /= _EXPLANATION_SLACK
    return np.nan_to_num(errors.max(axis=1), nan=np.inf)


class WindowEngine(CEngine):
    """`run` gives the forecasts, and then their explanation where the network has one."""

    def __init__(self, graph: WindowGraph, folder: Path | None = None) -> None:
        """On the board, the library that came in an overlay's `folder` saves compiling one."""
        source = WindowSource(graph)
        shipped = folder.absolute() / library_name(source) if folder and is_arm() else None
        path = shipped if shipped and shipped.exists() else compile_c(source.text, FLAGS)
        memory = np.zeros(source.memory_floats, np.float32)
        memory[: len(graph.weights)] = graph.weights
        result = np.empty((0, graph.result_size), np.float32)
        super().__init__(graph, ctypes.CDLL(str(path)).run, np.int32, result, memory)
