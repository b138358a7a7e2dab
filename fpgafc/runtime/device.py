"""What the driver needs from a board, in the words of pynq's `MMIO` and `PynqBuffer`."""

from __future__ import annotations

import time
from typing import Any, Callable, Protocol

from fpgafc.runtime.errors import DeviceError

PATIENCE_SECONDS = 0.5


class Registers(Protocol):
    def read(self, offset: int) -> int: ...
    def write(self, offset: int, value: int) -> None: ...


class Buffer(Protocol):
    """An array of uint64 that the DMA can reach."""

    device_address: int

    def __getitem__(self, index: slice) -> Any: ...
    def __setitem__(self, index: slice, values: Any) -> None: ...
    def flush(self) -> None: ...
    def invalidate(self) -> None: ...
    def freebuffer(self) -> None: ...


class Device(Protocol):
    @property
    def dma(self) -> Registers: ...
    @property
    def shell(self) -> Registers: ...
    def allocate(self, beats: int) -> Buffer: ...
    def close(self) -> None: ...


def wait_until(done: Callable[[], bool], what: str, progress: Callable[[], int] = int) -> None:
    """Poll `done`. Give up when `progress` has stood still for a whole period of patience."""
    deadline, seen = time.monotonic() + PATIENCE_SECONDS, None
    while not done():
        if time.monotonic() > deadline:
            reached = progress()
            if reached == seen:
                raise DeviceError(f"timed out waiting for {what}")
            deadline, seen = time.monotonic() + PATIENCE_SECONDS, reached
