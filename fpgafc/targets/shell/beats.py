"""Between 64-bit AXI-Stream beats and whole samples or results."""

from __future__ import annotations

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.fifo import SyncFIFO
from amaranth.lib.wiring import In, Out

from fpgafc.runtime.wire import BEAT_BITS, Layout, WireFormat


def framed(bits: int) -> stream.Signature:
    """A stream of words, of which the one that ends a batch is marked `last`."""
    return stream.Signature(data.StructLayout({"data": bits, "last": 1}))


class Gather(wiring.Component):
    """Joins beats into samples. TLAST inside a sample ends it there, and pulses `cut`."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        super().__init__(
            {"beats": In(framed(BEAT_BITS)), "words": Out(framed(layout.bits)), "cut": Out(1)}
        )

    def elaborate(self, platform: None) -> Module:
        m = Module()
        # Two entries give full rate with a TREADY that comes from registers alone.
        m.submodules.skid = skid = SyncFIFO(width=BEAT_BITS + 1, depth=2)
        beat, last = skid.r_data[:BEAT_BITS], skid.r_data[BEAT_BITS]
        index = Signal(range(self._layout.beats))
        complete = index == self._layout.beats - 1
        m.d.comb += [
            skid.w_data.eq(self.beats.payload),
            skid.w_en.eq(self.beats.valid),
            self.beats.ready.eq(skid.w_rdy),
            skid.r_en.eq(~self.words.valid | self.words.ready),
            self.cut.eq(skid.r_en & skid.r_rdy & last & ~complete),
        ]
        with m.If(skid.r_en):
            m.d.sync += self.words.valid.eq(skid.r_rdy & (complete | last))
            m.d.sync += self.words.payload.last.eq(last)
            for position in range(self._layout.beats):
                with m.If(index == position):
                    start = position * BEAT_BITS
                    m.d.sync += self.words.payload.data[start : start + BEAT_BITS].eq(beat)
            with m.If(skid.r_rdy):
                m.d.sync += index.eq(Mux(complete | last, 0, index + 1))
        return m


class Scatter(wiring.Component):
    """Splits results into beats, with TLAST on the last beat of a batch only."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        super().__init__({"words": In(framed(layout.bits)), "beats": Out(framed(BEAT_BITS))})

    def elaborate(self, platform: None) -> Module:
        m = Module()
        index = Signal(range(self._layout.beats))
        complete = index == self._layout.beats - 1
        free = ~self.beats.valid | self.beats.ready
        m.d.comb += self.words.ready.eq(free & complete)
        with m.If(free):
            m.d.sync += [
                self.beats.valid.eq(self.words.valid),
                self.beats.payload.data.eq(
                    Cat(self.words.payload.data).word_select(index, BEAT_BITS)
                ),
                self.beats.payload.last.eq(self.words.payload.last & complete),
            ]
            with m.If(self.words.valid):
                m.d.sync += index.eq(Mux(complete, 0, index + 1))
        return m


class Share(wiring.Component):
    """Packs narrow results into beats. A batch's last beat leaves its spare slots zero."""

    def __init__(self, wire: WireFormat) -> None:
        self._slots, self._slot_bits = wire.results_per_beat, wire.slot_bits
        super().__init__({"words": In(framed(wire.y.bits)), "beats": Out(framed(BEAT_BITS))})

    def elaborate(self, platform: None) -> Module:
        m = Module()
        index, word = Signal(range(self._slots)), self.words.payload
        free = ~self.beats.valid | self.beats.ready
        m.d.comb += self.words.ready.eq(free)
        with m.If(free):
            complete = (index == self._slots - 1) | word.last
            m.d.sync += self.beats.valid.eq(self.words.valid & complete)
            m.d.sync += self.beats.payload.last.eq(word.last)
            for position in range(self._slots):
                slot = self.beats.payload.data.word_select(position, self._slot_bits)
                with m.If(index == position):
                    m.d.sync += slot.eq(word.data)
                with m.Elif(index == 0):
                    m.d.sync += slot.eq(0)
            with m.If(self.words.valid):
                m.d.sync += index.eq(Mux(complete, 0, index + 1))
        return m
