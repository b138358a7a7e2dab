"""An AXI4-Lite slave that turns each transaction into one plain register access."""

from __future__ import annotations

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from fpgafc.runtime.registers import SHELL_ADDRESS_BITS

AXI_LITE = wiring.Signature(
    {
        "awaddr": Out(SHELL_ADDRESS_BITS),
        "awvalid": Out(1),
        "awready": In(1),
        "wdata": Out(32),
        "wstrb": Out(4),
        "wvalid": Out(1),
        "wready": In(1),
        "bresp": In(2),
        "bvalid": In(1),
        "bready": Out(1),
        "araddr": Out(SHELL_ADDRESS_BITS),
        "arvalid": Out(1),
        "arready": In(1),
        "rdata": In(32),
        "rresp": In(2),
        "rvalid": In(1),
        "rready": Out(1),
    }
)
_READ_CLOCKS = 8  # enough for a word to come out of the state RAM


class LiteSlave(wiring.Component):
    """Every access is answered OKAY: on a Zynq, an error or no answer takes Python down with it.

    Registers are whole words, and a write of fewer bytes is dropped.
    """

    def __init__(self) -> None:
        ports = {
            "bus": In(AXI_LITE),
            "address": Out(SHELL_ADDRESS_BITS),
            "write": Out(1),
            "write_data": Out(32),
            "reading": Out(1),
            "read_data": In(32),
        }
        super().__init__(ports)

    def elaborate(self, platform: None) -> Module:
        m, bus = Module(), self.bus
        waited = Signal(range(_READ_CLOCKS))
        m.d.sync += self.write.eq(0)
        with m.FSM():
            with m.State("idle"):
                with m.If(bus.awvalid & bus.wvalid):
                    m.d.sync += self.address[2:].eq(bus.awaddr[2:])
                    m.next = "take write"
                with m.Elif(bus.arvalid):
                    m.d.sync += self.address[2:].eq(bus.araddr[2:])
                    m.next = "take read"
            with m.State("take write"):
                m.d.comb += [bus.awready.eq(1), bus.wready.eq(1)]
                m.d.sync += [self.write.eq(bus.wstrb.all()), self.write_data.eq(bus.wdata)]
                m.next = "answer write"
            with m.State("answer write"):
                m.d.comb += bus.bvalid.eq(1)
                with m.If(bus.bready):
                    m.next = "idle"
            with m.State("take read"):
                m.d.comb += bus.arready.eq(1)
                m.d.sync += self.reading.eq(1)
                m.next = "read"
            with m.State("read"):
                m.d.sync += [waited.eq(waited + 1), bus.rdata.eq(self.read_data)]
                with m.If(waited == _READ_CLOCKS - 1):
                    m.d.sync += self.reading.eq(0)
                    m.next = "answer read"
            with m.State("answer read"):
                m.d.comb += bus.rvalid.eq(1)
                with m.If(bus.rready):
                    m.next = "idle"
        return m
