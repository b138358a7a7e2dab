"""The `cpu` target in C, compiled on first use from the graph's numbers alone."""

from __future__ import annotations

import ctypes
import logging
import threading
from typing import Any

import numpy as np

from fpgafc.runtime.c_source import code_type, graph_in_c
from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.engine import MAX_STREAMS, Engine
from fpgafc.runtime.errors import FpgafcError
from fpgafc.runtime.graph import Graph, StepGraph
from fpgafc.runtime.tools import compile_c

logger = logging.getLogger(__name__)


class CEngine(Engine):
    """Calls `run(count, codes, streams, fresh, states, *memories, y)`; y is like `result`."""

    def __init__(
        self, graph: Graph, run: Any, state_type: type, result: np.ndarray, *memories: np.ndarray
    ) -> None:
        super().__init__(graph)
        self._states: np.ndarray = np.zeros((MAX_STREAMS, graph.state_size), state_type)
        self._step_all, self._result, self._memories = run, result, memories
        self._lock = threading.Lock()
        run.argtypes = [ctypes.c_int] + [ctypes.c_void_p] * (5 + len(memories))

    def _run(self, codes: np.ndarray, streams: np.ndarray, fresh: np.ndarray) -> np.ndarray:
        y = np.empty((len(codes), self._result.shape[1]), self._result.dtype)
        arrays = [
            np.ascontiguousarray(codes, np.int32),
            np.ascontiguousarray(streams, np.int32),
            np.ascontiguousarray(fresh),
            self._states,
            *self._memories,
            y,
        ]
        with self._lock:
            self._step_all(len(codes), *(array.ctypes.data for array in arrays))
        return y

    def _read_state(self, stream: int) -> np.ndarray:
        return self._states[stream].astype(np.int64)

    def _write_state(self, stream: int, state: np.ndarray) -> None:
        self._states[stream] = state


class CompiledEngine(CEngine):
    def __init__(self, graph: StepGraph) -> None:
        run = ctypes.CDLL(str(compile_c(graph_in_c(graph)))).run
        super().__init__(graph, run, code_type(graph), np.empty((0, graph.y.size), np.int64))


def processor_engine(graph: StepGraph) -> Engine:
    """C where it can be compiled, and otherwise numpy, which gives the same bits more slowly."""
    try:
        return CompiledEngine(graph)
    except (FpgafcError, OSError) as error:
        logger.info("Running in numpy, since C is not to be had: %s", error)
        return CpuEngine(graph)
