"""The cycle counters behind every throughput and latency figure."""

from __future__ import annotations

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

_EVENTS = ("beat_in", "batch_out", "result_out", "core_took", "core_gave")


class Counters(wiring.Component):
    """The events are all registered first, which keeps the counters off the datapath's timing."""

    def __init__(self) -> None:
        counts = {"results": Out(32), "batch_cycles": Out(32), "core_latency": Out(16)}
        super().__init__({**dict.fromkeys(_EVENTS, In(1)), **counts, "running": Out(1)})

    def elaborate(self, platform: None) -> Module:
        m = Module()
        seen = {name: Signal(name=f"seen_{name}") for name in _EVENTS}
        m.d.sync += [signal.eq(getattr(self, name)) for name, signal in seen.items()]
        with m.If(seen["result_out"]):
            m.d.sync += self.results.eq(self.results + 1)

        running, entered, answered = self.running, Signal(), Signal()
        with m.If(running):
            m.d.sync += [
                self.batch_cycles.eq(self.batch_cycles + 1),
                running.eq(~seen["batch_out"]),
                entered.eq(entered | seen["core_took"]),
                answered.eq(answered | seen["core_gave"]),
            ]
            with m.If(entered & ~answered):
                m.d.sync += self.core_latency.eq(self.core_latency + 1)
        with m.Elif(seen["beat_in"]):
            m.d.sync += [running.eq(1), entered.eq(0), answered.eq(0)]
            m.d.sync += [self.batch_cycles.eq(1), self.core_latency.eq(0)]
        return m
