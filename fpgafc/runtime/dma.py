"""One round trip through the AXI DMA, with a deadline, in six register accesses."""

from __future__ import annotations

from typing import Callable

import numpy as np

from fpgafc.runtime.device import Buffer, Device, wait_until
from fpgafc.runtime.errors import DeviceError
from fpgafc.runtime.registers import Dma, DmaControl, DmaStatus

BEAT_BYTES = 8
_ERRORS = (DmaStatus.INTERNAL_ERROR, DmaStatus.SLAVE_ERROR, DmaStatus.DECODE_ERROR)


class DmaLink:
    """Owns a buffer for each direction, allocated once."""

    def __init__(self, device: Device, send_beats: int, receive_beats: int) -> None:
        self._registers = device.dma
        self._send: Buffer = device.allocate(send_beats)
        self._receive: Buffer = device.allocate(receive_beats)

    def reset(self) -> None:
        """Abandon any transfer. A reset through one channel resets both."""
        self._write(Dma.SEND_CONTROL, DmaControl.RESET)
        wait_until(lambda: not self._read(Dma.SEND_CONTROL) & DmaControl.RESET, "the DMA's reset")

    def start(self) -> None:
        self._write(Dma.SEND_CONTROL, DmaControl.RUN)
        self._write(Dma.RECEIVE_CONTROL, DmaControl.RUN)
        wait_until(lambda: not any(s & DmaStatus.HALTED for s in self._statuses()), "the DMA")

    def exchange(self, beats: np.ndarray, expected: int, progress: Callable[[], int]) -> np.ndarray:
        """Send `beats` as one packet and return a copy of the `expected` beats that answer it."""
        self._send[: beats.size] = beats.ravel()
        self._send.flush()
        # Receive is armed first: until then the DMA takes only a few beats.
        self._write(Dma.RECEIVE_ADDRESS, self._receive.device_address)
        self._write(Dma.RECEIVE_LENGTH, expected * BEAT_BYTES)
        self._write(Dma.SEND_ADDRESS, self._send.device_address)
        self._write(Dma.SEND_LENGTH, beats.size * BEAT_BYTES)
        try:
            wait_until(self._received, "the accelerator's results", progress)
        except DeviceError as error:
            raise DeviceError(f"{error} ({self._describe()})") from None
        received = self._read(Dma.RECEIVE_LENGTH)
        if received != expected * BEAT_BYTES:
            raise DeviceError(f"short packet: {received} of {expected * BEAT_BYTES} bytes came")
        self._receive.invalidate()
        return np.array(self._receive[:expected], np.uint64)

    def close(self) -> None:
        self.reset()  # the DMA must not go on writing to memory that was given back
        self._send.freebuffer()
        self._receive.freebuffer()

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
