"""Each stream's state in block RAM, and which streams have a step in flight."""

from __future__ import annotations

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from fpgafc.runtime.engine import MAX_STREAMS
from fpgafc.runtime.wire import STREAM_BITS

WORD_BITS = 32
WORD_INDEX_BITS = 9

HOST_PORT = wiring.Signature(
    {
        "stream": Out(STREAM_BITS),
        "word": Out(WORD_INDEX_BITS),
        "read": Out(1),
        "write": Out(1),
        "clear": Out(1),  # with `write`: every word of the stream, and its in-flight mark
        "write_data": Out(WORD_BITS),
        "read_data": In(WORD_BITS),  # three clocks after `read` rises
    }
)


class StateStore(wiring.Component):
    """The host shares the datapath's RAM ports, so it may use them only while that is idle."""

    def __init__(self, bits: int) -> None:
        self._bits = bits
        super().__init__(
            {
                "advance": In(1),  # `state` may change; always so when `fetch` is set
                "fetch": In(1),
                "fetch_stream": In(STREAM_BITS),
                "in_flight": Out(1),  # of `fetch_stream`
                "state": Out(bits),  # of `fetch_stream`, from the clock after `advance`
                "fetch_mark": Out(1),  # travels with the step, and comes back as `store_mark`
                "store_mark": In(1),
                "store": In(1),
                "store_stream": In(STREAM_BITS),
                "next_state": In(bits),
                "host": In(HOST_PORT),
            }
        )

    def elaborate(self, platform: None) -> Module:
        m = Module()
        host = self.host
        write_stream = Mux(host.write, host.stream, self.store_stream)
        words = []
        # A memory for each 32-bit word: each is one RAMB18, and none needs byte enables.
        for index, start in enumerate(range(0, self._bits, WORD_BITS)):
            update = self.next_state[start : start + WORD_BITS]
            memory = Memory(shape=len(update), depth=MAX_STREAMS, init=[])
            m.submodules[f"word{index}"] = memory
            read, write = memory.read_port(), memory.write_port()
            m.d.comb += [
                read.addr.eq(Mux(host.read, host.stream, self.fetch_stream)),
                read.en.eq(self.advance),
                write.addr.eq(write_stream),
                write.data.eq(Mux(host.write, host.write_data, update)),
                write.en.eq(self.store | host.write & (host.clear | (host.word == index))),
            ]
            words.append(read.data)
        m.d.comb += self.state.eq(Cat(words))
        # A word is picked in two clocks, since block RAM answers late in its own.
        fours = [Signal(WORD_BITS, reset_less=True) for _ in words[::4]]
        for index, four in enumerate(fours):
            m.d.sync += four.eq(
                Cat(words[4 * index : 4 * index + 4]).word_select(host.word[:2], WORD_BITS)
            )
        m.d.sync += host.read_data.eq(Cat(fours).word_select(host.word[2:], WORD_BITS))

        # A stream is in flight while its two marks differ. Each has one writer, so each is LUT RAM.
        m.submodules.fetched = fetched = Memory(shape=1, depth=MAX_STREAMS, init=[])
        m.submodules.stored = stored = Memory(shape=1, depth=MAX_STREAMS, init=[])
        seen = [memory.read_port(domain="comb") for memory in (fetched, stored)]
        m.d.comb += [port.addr.eq(self.fetch_stream) for port in seen]
        m.d.comb += [
            self.in_flight.eq(seen[0].data ^ seen[1].data),
            self.fetch_mark.eq(~seen[0].data),
        ]
        for memory, stream, mark, event in (
            (fetched, self.fetch_stream, self.fetch_mark, self.fetch),
            (stored, self.store_stream, self.store_mark, self.store),
        ):
            write = memory.write_port()
            m.d.comb += [
                write.addr.eq(Mux(host.clear, host.stream, stream)),
                write.data.eq(mark & ~host.clear),
                write.en.eq(event | host.clear),
            ]
        return m
