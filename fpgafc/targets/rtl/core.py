"""The pipelined core as one Verilog-2001 module."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from fpgafc.runtime.graph import StepGraph
from fpgafc.runtime.wire import WireFormat
from fpgafc.targets.rtl.lowering import lower
from fpgafc.targets.rtl.netlist import Wire
from fpgafc.targets.rtl.schedule import count_stages, schedule
from fpgafc.targets.templates import render

# Two adders fit the first stage delay. A stream's next step waits for the whole pipeline, so a
# graph with state takes longer stages where that keeps it within _MOST_STAGES.
_STAGE_DELAYS = [tenths / 10 for tenths in range(46, 82, 2)]
_MOST_STAGES = 28


@dataclass(frozen=True)
class Core:
    verilog: str
    latency_cycles: int


@lru_cache(maxsize=4)
def generate_core(graph: StepGraph) -> Core:
    wires, words = lower(graph, "in_word")
    plan = schedule(wires, [word.wire for word in words], _stage_delay(graph, wires))
    number = {wire: index for index, wire in enumerate(wires)}
    registers: dict[str, tuple[int, str]] = {}

    def name(wire: Wire, stage: int) -> str:
        """The wire as `stage` sees it, through as many registers as that takes."""
        current = f"w{number[wire]}"
        for later in range(plan.stage_of[wire] + 1, stage + 1):
            previous, current = current, f"w{number[wire]}_{later}"
            registers[current] = wire.width, previous
        return current

    def fill(verilog: str, args: tuple[Wire, ...], stage: int) -> str:
        return re.sub(r"@(\d)", lambda match: name(args[int(match[1])], stage), verilog)

    assignments = [
        (wire.width, f"w{number[wire]}", fill(wire.verilog, wire.args, plan.stage_of[wire]))
        for wire in wires
    ]
    wire_format = WireFormat(graph)
    fields = [
        fill(word.bits(0, format.width), (word.wire,), plan.stages)
        for word, format in zip(words, wire_format.core_out.formats, strict=True)
    ]
    latency = plan.stages + 1  # the input is registered too
    verilog = render(
        "targets/rtl/core.v.j2",
        wire=wire_format,
        latency=latency,
        registers=registers,
        assignments=assignments,
        fields=fields[::-1],
    )
    return Core(verilog, latency)


def _stage_delay(graph: StepGraph, wires: list[Wire]) -> float:
    fitting = (
        delay
        for delay in _STAGE_DELAYS
        if not graph.states or count_stages(wires, delay) <= _MOST_STAGES
    )
    return next(fitting, _STAGE_DELAYS[-1])
