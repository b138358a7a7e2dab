"""The DMA driver. The same code runs on the virtual board and on a real one."""

from __future__ import annotations

import logging
import threading
from contextlib import contextmanager
from typing import Callable, Iterator

import numpy as np

from fpgafc.runtime.device import Device, wait_until
from fpgafc.runtime.dma import DmaLink
from fpgafc.runtime.engine import Engine
from fpgafc.runtime.errors import DeviceError
from fpgafc.runtime.graph import StepGraph
from fpgafc.runtime.registers import Shell, ShellStatus
from fpgafc.runtime.wire import WireFormat

logger = logging.getLogger(__name__)


class Driver(Engine):
    """Runs a graph on the `device` that holds it, and closes the device when it is closed.

    A batch of any size is sent in transfers of at most `transfer_bytes` each way.
    """

    def __init__(self, graph: StepGraph, device: Device, *, transfer_bytes: int = 1 << 17) -> None:
        super().__init__(graph)
        self._device, self._wire = device, WireFormat(graph)
        self._check_identity()
        beats = self._wire.sample.beats, self._wire.y.beats
        self._transfer_rows = max(transfer_bytes // (8 * max(beats)), 1)
        self._link = DmaLink(device, *(self._transfer_rows * count for count in beats))
        self._lock = threading.Lock()
        self._interrupted, self._results_due = False, 0
        self._lost_streams: set[int] = set()
        self._used_streams: set[int] = set()
        self._reset()

    @property
    def batch_cycles(self) -> int:
        """From the first beat in to the last beat out, of the latest transfer."""
        with self._session():
            return self._read(Shell.BATCH_CYCLES)

    @property
    def latency_cycles(self) -> int:
        """What the core alone took over the first sample of the latest transfer."""
        with self._session():
            return self._read(Shell.CORE_LATENCY)

    def close(self) -> None:
        with self._lock:
            self._link.close()

    def transfer(
        self,
        count: int,
        pack: Callable[[slice], np.ndarray],
        unpack: Callable[[slice, np.ndarray], None],
    ) -> None:
        """Send `count` samples as `pack` gives their beats, and hand `unpack` the results' beats.

        While one chunk is in the FPGA, the next is packed and the one before is unpacked.
        """
        size = self._transfer_rows
        chunks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
        if not chunks:
            return
        with self._session():
            packed, answered = pack(chunks[0]), None
            self._interrupted = True
            try:
                for chunk, following in zip(chunks, [*chunks[1:], None]):
                    rows = len(packed)
                    self._link.send(packed, self._wire.result_beats(rows))
                    self._results_due = (self._results_due + rows) % (1 << 32)
                    if following:
                        packed = pack(following)
                    if answered:
                        unpack(*answered)
                    beats = self._link.receive(self._wire.result_beats(rows), self._outstanding)
                    answered = chunk, self._wire.split_results(beats, rows)
            except BaseException as error:  # Ctrl-C too
                self._link.reset()
                if not isinstance(error, DeviceError):
                    logger.warning("A transfer was interrupted; the DMA is stopped")
                raise
            self._interrupted = False
        if answered:
            unpack(*answered)

    def _run(self, codes: np.ndarray, streams: np.ndarray, fresh: np.ndarray) -> np.ndarray:
        y = np.empty((len(codes), self.graph.y.size), np.int64)

        def pack(rows: slice) -> np.ndarray:
            if not self.graph.states:
                return self._wire.sample.pack(codes[rows])
            if not rows.start:  # the device is held from here on
                named, first_rows = np.unique(streams, return_index=True)
                self._refuse_lost(named[~fresh[first_rows]].tolist())
                self._keep(named.tolist())
            return self._wire.sample.pack(
                np.column_stack([codes[rows], streams[rows], fresh[rows]])
            )

        def unpack(rows: slice, beats: np.ndarray) -> None:
            y[rows] = self._wire.y.unpack(beats)

        self.transfer(len(codes), pack, unpack)
        return y

    def _outstanding(self) -> int:
        return (self._results_due - self._read(Shell.RESULTS)) % (1 << 32)

    def _read_state(self, stream: int) -> np.ndarray:
        with self._session():
            self._refuse_lost([stream])
            words = np.zeros(2 * self._wire.state.beats, "<u4")
            for index, offset in enumerate(self._open_window(stream)):
                words[index] = self._read(offset)
            return self._wire.state.unpack(words.view("<u8")[None])[0]

    def _write_state(self, stream: int, state: np.ndarray) -> None:
        words = self._wire.state.pack(state[None])[0].view("<u4")
        with self._session():
            self._lost_streams.add(stream)  # until every word is in
            for word, offset in zip(words, self._open_window(stream)):
                self._write(offset, word)
            self._keep([stream])

    def _open_window(self, stream: int) -> range:
        self._write(Shell.STREAM, stream)
        return range(
            Shell.STATE_WINDOW, Shell.STATE_WINDOW + -(-self._wire.state.bits // 32) * 4, 4
        )

    @contextmanager
    def _session(self) -> Iterator[None]:
        """Hold the device, after clearing up from a call that did not finish."""
        with self._lock:
            if not self._link.close.alive:
                raise DeviceError("this accelerator is closed; load it again")
            # A count that is not ours means that someone else has used or reloaded the FPGA.
            if self._interrupted or self._outstanding():
                self._check_identity()
                self._reset()
            yield

    def _reset(self) -> None:
        self._lost_streams |= self._used_streams
        self._link.reset()
        self._write(Shell.CONTROL, 1)
        wait_until(lambda: not self._read(Shell.STATUS) & ShellStatus.BUSY, "the shell's reset")
        self._link.start()
        self._interrupted, self._results_due = False, 0

    def _keep(self, streams: list[int]) -> None:
        self._used_streams.update(streams)
        self._lost_streams.difference_update(streams)

    def _refuse_lost(self, streams: list[int]) -> None:
        lost = self._lost_streams.intersection(streams)
        if lost:
            raise DeviceError(
                f"stream {min(lost)} lost its state when a call failed or the FPGA was reloaded; "
                "restore it or reset it"
            )

    def _check_identity(self) -> None:
        identity = self._read(Shell.IDENTITY)
        held = self._read(Shell.FINGERPRINT_HIGH) << 32 | self._read(Shell.FINGERPRINT_LOW)
        another_model = (
            identity >> 16 == self._wire.identity >> 16 and held != self.graph.fingerprint
        )
        if identity != self._wire.identity and not another_model:
            raise DeviceError(
                f"the FPGA does not hold this release's shell (it says {identity:#010x}, "
                f"not {self._wire.identity:#010x}); build the model again"
            )
        if another_model:
            raise DeviceError(
                f"the FPGA holds model {held:016x}, not {self.graph.fingerprint:016x}; "
                "build this model, or load the one that it was built from"
            )

    def _read(self, offset: int) -> int:
        return self._device.shell.read(int(offset))

    def _write(self, offset: int, value: int) -> None:
        self._device.shell.write(int(offset), int(value))
