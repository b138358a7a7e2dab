"""How codes lie in the core's words and in the DMA's 64-bit beats."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from fpgafc.runtime.engine import MAX_STREAMS
from fpgafc.runtime.graph import Format, Node, StepGraph
from fpgafc.runtime.registers import SHELL_IDENTITY

BEAT_BITS = 64
STREAM_BITS = (MAX_STREAMS - 1).bit_length()


class Layout:
    """Fields side by side from bit 0 up, with no padding; signed ones in two's complement."""

    def __init__(self, formats: Sequence[Format]) -> None:
        self.formats = list(formats)
        *self.offsets, self.bits = np.cumsum([0] + [f.width for f in formats]).tolist()
        self.beats = -(-self.bits // BEAT_BITS)

    @classmethod
    def of(cls, nodes: Sequence[Node]) -> Layout:
        return cls([format for node in nodes for format in node.fields])

    def pack(self, codes: np.ndarray) -> np.ndarray:
        """(rows, fields) of codes to (rows, beats) of uint64."""
        fields = np.ascontiguousarray(codes.T, np.int64).view(np.uint64)
        beats = np.zeros((self.beats, len(codes)), np.uint64)
        for values, format, offset in zip(fields, self.formats, self.offsets):
            beat, shift = divmod(offset, BEAT_BITS)
            values = values & np.uint64((1 << format.width) - 1)
            beats[beat] |= values << np.uint64(shift)
            if shift + format.width > BEAT_BITS:
                beats[beat + 1] |= values >> np.uint64(BEAT_BITS - shift)
        return np.ascontiguousarray(beats.T)

    def unpack(self, beats: np.ndarray) -> np.ndarray:
        """(rows, beats) of uint64 to (rows, fields) of int64."""
        fields = np.empty((len(self.formats), len(beats)), np.int64)
        for values, format, offset in zip(fields, self.formats, self.offsets):
            beat, shift = divmod(offset, BEAT_BITS)
            bits = beats[:, beat] >> np.uint64(shift)
            if shift + format.width > BEAT_BITS:
                bits |= beats[:, beat + 1] << np.uint64(BEAT_BITS - shift)
            values[:] = bits & np.uint64((1 << format.width) - 1)
            if format.signed:
                values -= (values >> format.width - 1) << format.width
        return fields.T


class WireFormat:
    """Every layout of one graph."""

    def __init__(self, graph: StepGraph) -> None:
        self.x = Layout.of([graph.x])
        self.y = Layout.of([graph.y])
        self.state = Layout.of(graph.states)
        self.core_in = Layout.of(graph.sources)
        self.core_out = Layout.of(graph.results)
        # A sample that has state also names its stream, and whether that starts afresh.
        routing = [Format.of_bits(bits, 0, signed=False) for bits in (STREAM_BITS, 1)]
        self.sample = Layout(self.x.formats + (routing if graph.states else []))
        # Narrow results share a beat, each in a slot that numpy can view as a number.
        self.slot_bits = next((bits for bits in (8, 16, 32) if self.y.bits <= bits), BEAT_BITS)
        self.results_per_beat = BEAT_BITS // self.slot_bits
        self.identity = SHELL_IDENTITY + (self.results_per_beat > 1)
        # An HLS tool pads a stream's data to whole bytes.
        self.core_in_port_bits = -(-self.core_in.bits // 8) * 8
        self.core_out_port_bits = -(-self.core_out.bits // 8) * 8

    def result_beats(self, results: int) -> int:
        return -(-results // self.results_per_beat) * self.y.beats

    def split_results(self, beats: np.ndarray, results: int) -> np.ndarray:
        """A batch's beats as (results, beats of one), as if no beat were shared."""
        slots = beats.view(f"<u{self.slot_bits // 8}")[: results * self.y.beats]
        return slots.astype(np.uint64, copy=False).reshape(results, -1)
