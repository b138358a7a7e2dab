"""Feeding the core, whatever its latency, and collecting its results."""

from __future__ import annotations

from amaranth import Cat, ClockSignal, Instance, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFO, SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from fpgafc.runtime.wire import STREAM_BITS, WireFormat
from fpgafc.targets.shell.beats import framed
from fpgafc.targets.shell.state import HOST_PORT, StateStore
from fpgafc.targets.templates import CORE_MODULE

# A sample goes in only when its result has a place, so the core is never stalled. A core whose
# latency is longer than this still works, at a lower rate.
IN_FLIGHT = 64


class Datapath(wiring.Component):
    def __init__(self, wire: WireFormat) -> None:
        self._wire = wire
        ports = {
            "samples": In(framed(wire.sample.bits)),
            "results": Out(framed(wire.y.bits)),
            "host": In(HOST_PORT),
            "reset_core": In(1),
            "core_took": Out(1),
            "core_gave": Out(1),
            "holding": Out(1),
        }
        super().__init__(ports)

    def elaborate(self, platform: None) -> Module:
        m, wire = Module(), self._wire
        sample = self.samples.payload
        x, routing = sample.data[: wire.x.bits], sample.data[wire.x.bits :]
        stream, fresh = routing[:STREAM_BITS], routing[STREAM_BITS:]

        offered, accepted = Signal(), Signal()
        offered_x, offered_fresh = Signal(len(x), reset_less=True), Signal(reset_less=True)
        core_in, core_out = Signal(wire.core_in_port_bits), Signal(wire.core_out_port_bits)
        core_valid = Signal()
        m.submodules.core = Instance(
            CORE_MODULE,
            i_ap_clk=ClockSignal(),
            i_ap_rst_n=~self.reset_core,
            i_sample_TDATA=core_in,
            i_sample_TVALID=offered,
            o_sample_TREADY=accepted,
            o_result_TDATA=core_out,
            o_result_TVALID=core_valid,
            i_result_TREADY=1,
        )
        mark = Signal(len(fresh))  # like `stream`, it has no bits where there is no state
        tag = Cat(sample.last, mark, stream)
        m.submodules.tags = tags = SyncFIFO(width=len(tag), depth=IN_FLIGHT)
        m.submodules.queue = queue = SyncFIFOBuffered(width=wire.y.bits + 1, depth=IN_FLIGHT + 1)

        held = Signal(range(IN_FLIGHT + 1))
        waiting, admit = Signal(), Signal()  # waiting: for this stream's previous step
        m.d.comb += [
            self.samples.ready.eq((~offered | accepted) & ~held[-1] & ~waiting),
            admit.eq(self.samples.valid & self.samples.ready),
            tags.w_data.eq(tag),
            tags.w_en.eq(admit),
            tags.r_en.eq(self.core_gave),
            queue.w_data.eq(Cat(core_out[: wire.y.bits], tags.r_data[0])),
            queue.w_en.eq(self.core_gave),
            queue.r_en.eq(self.results.ready),
            self.results.payload.eq(queue.r_data),
            self.results.valid.eq(queue.r_rdy),
            self.core_took.eq(offered & accepted),
            self.core_gave.eq(core_valid & ~self.reset_core),
            self.holding.eq(held.any() | self.samples.valid),
        ]
        # `admit` is late, so it only chooses between sums that are ready.
        leave = self.results.valid & self.results.ready
        with m.If(admit != leave):
            m.d.sync += held.eq(Mux(leave, held - 1, held + 1))
        with m.If(~offered | accepted):
            m.d.sync += [offered.eq(admit), offered_x.eq(x), offered_fresh.eq(fresh)]

        if not wire.state.bits:
            m.d.comb += core_in.eq(offered_x)
            return m
        m.submodules.store = store = StateStore(wire.state.bits)
        wiring.connect(m, wiring.flipped(self.host), store.host)
        m.d.comb += [
            store.advance.eq(~offered | accepted),
            store.fetch.eq(admit),
            store.fetch_stream.eq(stream),
            waiting.eq(store.in_flight),
            core_in.eq(Cat(offered_x, Mux(offered_fresh, 0, store.state))),
            store.store.eq(self.core_gave),
            mark.eq(store.fetch_mark),
            Cat(store.store_mark, store.store_stream).eq(tags.r_data[1:]),
            store.next_state.eq(core_out[wire.y.bits :]),
        ]
        return m
