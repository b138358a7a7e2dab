"""A device for the driver that is backed by the simulated RTL."""

from __future__ import annotations

import ctypes
import weakref
from typing import Any

import numpy as np

from fpgafc.runtime.errors import DeviceError

FAULTS = ("no TLAST", "early TLAST", "stalled core", "decode error")
_MEMORY_BASE = 0x1800_0000
_MEMORY_BYTES = 128 << 20  # a PYNQ image's pool for DMA buffers


class Harness:
    """Needs only numpy, so that an environment like the board's can use it too."""

    def __init__(self, library_path: str) -> None:
        self._library = library = ctypes.CDLL(library_path)
        library.board_open.restype = ctypes.c_void_p
        library.board_access.restype = ctypes.c_char_p
        self._memory = np.zeros(_MEMORY_BYTES // 8, np.uint64)
        self._allocated_beats = 0
        memory = ctypes.c_void_p(self._memory.ctypes.data)
        self._handle = ctypes.c_void_p(library.board_open(memory, _MEMORY_BASE, _MEMORY_BYTES))
        self._release = weakref.finalize(self, library.board_close, self._handle)
        self.dma = _Registers(self, shell=False)
        self.shell = _Registers(self, shell=True)

    def disturb(self, *, gaps: float, stalls: float, seed: int = 0) -> None:
        """Set the chance, in each clock, that the DMA sends nothing and that it takes nothing."""
        self._library.board_disturb(
            self._live(), ctypes.c_double(gaps), ctypes.c_double(stalls), seed
        )

    def inject(self, fault: str) -> None:
        """Break the next transfer, to show how a driver copes. `fault` is one of FAULTS."""
        self._library.board_inject(self._live(), 1 + FAULTS.index(fault))

    def allocate(self, beats: int) -> _Buffer:
        start, end = self._allocated_beats, self._allocated_beats + beats
        if end > len(self._memory):
            raise DeviceError(f"no memory for a DMA buffer of {8 * beats} bytes")
        self._allocated_beats = end
        return _Buffer(self._memory[start:end], _MEMORY_BASE + 8 * start)

    def close(self) -> None:
        self._release()

    def access(self, shell: bool, write: bool, offset: int, value: int = 0) -> int:
        word = ctypes.c_uint32(value)
        broken = self._library.board_access(self._live(), shell, write, offset, ctypes.byref(word))
        if broken:
            raise DeviceError(f"AXI violation on the virtual board: {broken.decode()}")
        return word.value

    def _live(self) -> ctypes.c_void_p:
        if not self._release.alive:
            raise DeviceError("this virtual board is closed")
        return self._handle


class _Registers:
    def __init__(self, board: Harness, *, shell: bool) -> None:
        self._board, self._shell = board, shell

    def read(self, offset: int) -> int:
        return self._board.access(self._shell, False, offset)

    def write(self, offset: int, value: int) -> None:
        self._board.access(self._shell, True, offset, value)


class _Buffer:
    """The processor sees a cached copy, so a missing flush or invalidate gives wrong data."""

    def __init__(self, memory: np.ndarray, device_address: int) -> None:
        self._memory, self._cache = memory, np.zeros_like(memory)
        self.device_address = device_address

    def __getitem__(self, index: slice) -> np.ndarray:
        return self._cache[index]

    def __setitem__(self, index: slice, values: Any) -> None:
        self._cache[index] = values

    def flush(self) -> None:
        self._memory[:] = self._cache

    def invalidate(self) -> None:
        self._cache[:] = self._memory

    def freebuffer(self) -> None:
        self._cache = self._cache[:0]
