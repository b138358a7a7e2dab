"""One round trip through the AXI DMA, with a deadline, in six register accesses."""

from __future__ import annotations

import weakref
from contextlib import suppress
from typing import Callable

import numpy as np

from fpgafc.runtime.device import Buffer, Device, Registers, wait_until
from fpgafc.runtime.errors import DeviceError
from fpgafc.runtime.registers import Dma, DmaControl, DmaStatus

BEAT_BYTES = 8
_ERRORS = (DmaStatus.INTERNAL_ERROR, DmaStatus.SLAVE_ERROR, DmaStatus.DECODE_ERROR)


class DmaLink:
    """Owns the device, and a buffer for each direction, allocated once."""

    def __init__(self, device: Device, send_beats: int, receive_beats: int) -> None:
        self._registers = device.dma
        buffers: list[Buffer] = []
        # Also run at exit and on garbage collection, so the DMA never outlives its memory.
        self.close = weakref.finalize(self, _release, device, buffers)
        buffers += [device.allocate(send_beats)]
        buffers += [device.allocate(receive_beats)]
        self._send, self._receive = buffers

    def reset(self) -> None:
        _reset(self._registers)

    def start(self) -> None:
        self._write(Dma.SEND_CONTROL, DmaControl.RUN)
        self._write(Dma.RECEIVE_CONTROL, DmaControl.RUN)
        wait_until(lambda: not any(s & DmaStatus.HALTED for s in self._statuses()), "the DMA")

    def send(self, beats: np.ndarray, expected: int) -> None:
        """Start one packet on its way, to be answered by `expected` beats."""
        self._send[: beats.size] = beats.ravel()
        self._send.flush()
        # Receive is armed first: until then the DMA takes only a few beats.
        self._write(Dma.RECEIVE_ADDRESS, self._receive.device_address)
        self._write(Dma.RECEIVE_LENGTH, expected * BEAT_BYTES)
        self._write(Dma.SEND_ADDRESS, self._send.device_address)
        self._write(Dma.SEND_LENGTH, beats.size * BEAT_BYTES)

    def receive(self, expected: int, outstanding: Callable[[], int]) -> np.ndarray:
        """A copy of the answer. `outstanding` counts the results that the shell still owes."""
        try:
            wait_until(self._received, "the results", outstanding)
        except DeviceError:
            if any(status & DmaStatus.HALTED for status in self._statuses()):
                cause = "the DMA halted on an error"
            elif owed := outstanding():
                cause = f"the accelerator stalled, with {owed} results to go"
            else:
                cause = "every result was sent, but no TLAST ended the packet"
            raise DeviceError(f"{cause} ({self._describe()})") from None
        received = self._read(Dma.RECEIVE_LENGTH)
        if received != expected * BEAT_BYTES:
            raise DeviceError(
                f"short packet: TLAST came after {received} of {expected * BEAT_BYTES} bytes"
            )
        self._receive.invalidate()
        return np.array(self._receive[:expected], np.uint64)

    def _received(self) -> bool:
        status = self._read(Dma.RECEIVE_STATUS)
        if status & DmaStatus.HALTED or any(status & error for error in _ERRORS):
            raise DeviceError("the DMA halted")
        return bool(status & DmaStatus.IDLE)

    def _statuses(self) -> tuple[int, int]:
        return self._read(Dma.SEND_STATUS), self._read(Dma.RECEIVE_STATUS)

    def _describe(self) -> str:
        parts = []
        for channel, status in zip(("send", "receive"), self._statuses()):
            flags = [str(flag.name).lower() for flag in DmaStatus if status & flag]
            parts.append(f"{channel} status {status:#x}: {', '.join(flags) or 'running'}")
        return "; ".join(parts)

    def _read(self, offset: int) -> int:
        return self._registers.read(int(offset))

    def _write(self, offset: int, value: int) -> None:
        self._registers.write(int(offset), int(value))  # pynq refuses numpy's integers


def _reset(registers: Registers) -> None:
    """Abandon any transfer. A reset through one channel resets both."""
    control = int(Dma.SEND_CONTROL)
    registers.write(control, int(DmaControl.RESET))
    wait_until(lambda: not registers.read(control) & DmaControl.RESET, "the DMA's reset")


def _release(device: Device, buffers: list[Buffer]) -> None:
    with suppress(DeviceError):  # a device that is gone has stopped; a stuck one keeps its memory
        _reset(device.dma)
        for buffer in buffers:
            buffer.freebuffer()
    device.close()
