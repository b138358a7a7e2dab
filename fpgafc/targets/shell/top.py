"""The shell's top level: the streams, the register map and the reset."""

from __future__ import annotations

from amaranth import Cat, ClockDomain, Module, Mux, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafc.runtime.engine import MAX_STREAMS
from fpgafc.runtime.registers import Shell
from fpgafc.runtime.wire import BEAT_BITS, STREAM_BITS, WireFormat
from fpgafc.targets.shell.beats import Gather, Scatter, Share
from fpgafc.targets.shell.counters import Counters
from fpgafc.targets.shell.datapath import Datapath
from fpgafc.targets.shell.lite import AXI_LITE, LiteSlave

AXI_STREAM = wiring.Signature(
    {
        "tdata": Out(BEAT_BITS),
        "tkeep": Out(BEAT_BITS // 8),
        "tlast": Out(1),
        "tvalid": Out(1),
        "tready": In(1),
    }
)


class AxiShell(wiring.Component):
    def __init__(self, wire: WireFormat, fingerprint: int) -> None:
        self._wire, self._fingerprint = wire, fingerprint
        ports = {
            "aclk": In(1),
            "aresetn": In(1),
            "s_axis": In(AXI_STREAM),
            "m_axis": Out(AXI_STREAM),
            "s_axi": In(AXI_LITE),
        }
        super().__init__(ports)

    def elaborate(self, platform: None) -> Module:
        m = Module()
        m.domains.sync = sync = ClockDomain()
        m.d.comb += [sync.clk.eq(self.aclk), sync.rst.eq(~self.aresetn)]
        m.submodules.lite = lite = LiteSlave()
        wiring.connect(m, wiring.flipped(self.s_axi), lite.bus)

        # A reset lasts a clock for each stream, and clears one stream's state in each.
        resetting, stream = Signal(init=1), Signal(STREAM_BITS)
        with m.If(resetting):
            m.d.sync += [stream.eq(stream + 1), resetting.eq(stream != MAX_STREAMS - 1)]
        with m.Elif(lite.write & (lite.address == Shell.STREAM)):
            m.d.sync += stream.eq(lite.write_data)
        with m.If(lite.write & (lite.address == Shell.CONTROL) & lite.write_data[0]):
            m.d.sync += [resetting.eq(1), stream.eq(0)]

        gather, datapath = Gather(self._wire.sample), Datapath(self._wire)
        scatter = Share(self._wire) if self._wire.results_per_beat > 1 else Scatter(self._wire.y)
        counters = Counters()
        for part in (gather, datapath, scatter, counters):
            m.submodules[type(part).__name__.lower()] = ResetInserter(resetting)(part)
        wiring.connect(m, gather.words, datapath.samples)
        wiring.connect(m, datapath.results, scatter.words)
        source, sink = self.s_axis, self.m_axis
        m.d.comb += [
            gather.beats.payload.eq(Cat(source.tdata, source.tlast)),
            gather.beats.valid.eq(source.tvalid),
            source.tready.eq(gather.beats.ready & ~resetting),
            Cat(sink.tdata, sink.tlast).eq(scatter.beats.payload),
            sink.tkeep.eq(-1),
            sink.tvalid.eq(scatter.beats.valid),
            scatter.beats.ready.eq(sink.tready),
            datapath.reset_core.eq(resetting),
            counters.beat_in.eq(source.tvalid & source.tready),
            counters.batch_out.eq(sink.tvalid & sink.tready & sink.tlast),
            counters.result_out.eq(scatter.words.valid & scatter.words.ready),
            counters.core_took.eq(datapath.core_took),
            counters.core_gave.eq(datapath.core_gave),
        ]

        busy = Signal(init=1)
        m.d.sync += busy.eq(resetting | source.tvalid | counters.running | datapath.holding)
        host, in_window = datapath.host, lite.address >= Shell.STATE_WINDOW
        cut, refused = Signal(), Signal()
        m.d.sync += [
            cut.eq((cut | gather.cut) & ~resetting),
            refused.eq((refused | in_window & (lite.write | lite.reading) & busy) & ~resetting),
            host.read.eq(in_window & lite.reading & ~busy),
            host.write.eq(in_window & lite.write & ~busy | resetting),
            host.clear.eq(resetting),
            host.stream.eq(stream),
            host.write_data.eq(Mux(resetting, 0, lite.write_data)),
            host.word.eq(lite.address[2:]),
        ]
        readable = {
            Shell.IDENTITY: self._wire.identity,
            Shell.FINGERPRINT_LOW: self._fingerprint & 0xFFFF_FFFF,
            Shell.FINGERPRINT_HIGH: self._fingerprint >> 32,
            Shell.STATUS: Cat(busy, cut, refused),
            Shell.RESULTS: counters.results,
            Shell.BATCH_CYCLES: counters.batch_cycles,
            Shell.CORE_LATENCY: counters.core_latency,
            Shell.STREAM: stream,
        }
        with m.Switch(lite.address):
            for address, value in readable.items():
                with m.Case(int(address)):
                    m.d.comb += lite.read_data.eq(value)
            with m.Default():
                m.d.comb += lite.read_data.eq(Mux(host.read, host.read_data, 0))
        return m
