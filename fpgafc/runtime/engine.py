"""What every target offers: run samples through a step graph, keeping state for each stream."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from fpgafc.runtime.errors import InputError
from fpgafc.runtime.graph import Graph

MAX_STREAMS = 512


class Engine(ABC):
    """Works on integer codes. A stream's state is one flat vector, and starts at zero."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def run(
        self, codes: np.ndarray, streams: np.ndarray | int = 0, fresh: np.ndarray | bool = False
    ) -> np.ndarray:
        """Step once for each row, in order. A `fresh` row starts its stream from zero state."""
        codes, x = np.asarray(codes), self.graph.x
        if codes.ndim != 2 or codes.shape[1] != x.size:
            raise InputError(f"expected rows of {x.size} codes, not an array of {codes.shape}")
        if not len(codes):
            return np.zeros((0, self.graph.y.size), np.int64)
        if not ((codes >= x.bounds[0]) & (codes <= x.bounds[1])).all():
            raise InputError("an input code lies outside the bits that its signal has")
        check_streams(streams)
        rows = (len(codes),)
        fresh = np.asarray(fresh, bool)
        return self._run(codes, np.broadcast_to(streams, rows), np.broadcast_to(fresh, rows))

    def read_state(self, stream: int) -> np.ndarray:
        check_streams(stream)
        return self._read_state(int(stream))

    def write_state(self, stream: int, state: np.ndarray) -> None:
        check_streams(stream)
        formats = [format for node in self.graph.states for format in node.fields]
        if len(state) != len(formats) or not all(
            format.lo <= code <= format.hi for format, code in zip(formats, state)
        ):
            raise InputError("this state does not fit the model; was it saved from another one?")
        self._write_state(int(stream), np.asarray(state, np.int64))

    def close(self) -> None:  # noqa: B027 (most engines hold nothing)
        """Release what the engine holds."""

    @abstractmethod
    def _run(self, codes: np.ndarray, streams: np.ndarray, fresh: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _read_state(self, stream: int) -> np.ndarray: ...

    @abstractmethod
    def _write_state(self, stream: int, state: np.ndarray) -> None: ...


def check_streams(streams: np.ndarray | int) -> None:
    numbers = np.asarray(streams)
    if numbers.dtype.kind not in "iu" or numbers.min() < 0 or numbers.max() >= MAX_STREAMS:
        raise InputError(f"streams are numbered with whole numbers from 0 to {MAX_STREAMS - 1}")


class SoftwareEngine(Engine):
    """An engine made from a function that takes one step for many rows at once."""

    _CHUNK_ROWS = 2048  # keeps the intermediate values in the cache

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._states = np.zeros((MAX_STREAMS, graph.state_size), np.int64)

    @abstractmethod
    def step(self, x: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (y, next state). The rows are independent."""

    def _run(self, codes: np.ndarray, streams: np.ndarray, fresh: np.ndarray) -> np.ndarray:
        y = np.empty((len(codes), self.graph.y.size), np.int64)
        if not self.graph.states:
            for start in range(0, len(codes), self._CHUNK_ROWS):
                x = codes[start : start + self._CHUNK_ROWS]
                y[start : start + len(x)] = self.step(x, x[:, :0])[0]
            return y
        for rows in _rounds(streams):
            state = self._states[streams[rows]] * ~fresh[rows, None]
            y[rows], self._states[streams[rows]] = self.step(codes[rows], state)
        return y

    def _read_state(self, stream: int) -> np.ndarray:
        return self._states[stream].copy()

    def _write_state(self, stream: int, state: np.ndarray) -> None:
        self._states[stream] = state


def _rounds(streams: np.ndarray) -> list[np.ndarray]:
    """Group the rows so that round k holds the k-th row of every stream."""
    by_stream = np.argsort(streams, kind="stable")
    grouped = streams[by_stream]
    turn = np.arange(len(streams)) - np.searchsorted(grouped, grouped)
    return np.split(by_stream[np.argsort(turn, kind="stable")], np.cumsum(np.bincount(turn))[:-1])
