"""Runs inside the simulator: cocotbext-axi drives the shell. test_cocotb.py starts it."""

import os
import random

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)
from graphs import random_codes
from test_shell import BOARDS

from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.registers import Shell
from fpgafc.runtime.wire import WireFormat


def pauses(seed, chance):
    rng = random.Random(seed)
    while True:
        yield rng.random() < chance


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def shell_speaks_axi(dut):
    graph = BOARDS[os.environ["BOARD"]]()[0]
    wire, reference = WireFormat(graph), CpuEngine(graph)
    clock = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
    dut.aresetn.value = 0
    cocotb.start_soon(Clock(dut.aclk, 10, "ns").start())
    await ClockCycles(dut.aclk, 4)
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), **clock)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), **clock)
    lite = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), **clock)
    write, read = lite.write_if, lite.read_if
    channels = [write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel]
    for seed, channel in enumerate([source, sink, *channels]):
        channel.set_pause_generator(pauses(seed, 0.4))
    await ClockCycles(dut.aclk, 4)
    dut.aresetn.value = 1

    assert await lite.read_dword(Shell.IDENTITY) == wire.identity
    assert await lite.read_qword(Shell.FINGERPRINT_LOW) == graph.fingerprint
    assert (
        (await lite.read(0x400, 4)).resp == (await lite.write(0x404, b"1234")).resp == AxiResp.OKAY
    )

    sizes, expected = (1, 2, 7, 1, 150), []
    for size in sizes:  # queued back to back, which the driver never does
        codes, streams = random_codes(graph, size, size), np.arange(size) % 3
        slots = wire.y.pack(reference.run(codes, streams)).astype(f"<u{wire.slot_bits // 8}")
        expected.append(slots.tobytes() + bytes(-slots.nbytes % 8))
        routed = np.column_stack([codes, streams, 0 * streams]) if graph.states else codes
        await source.send(wire.sample.pack(routed).tobytes())
    for packet in expected:
        assert bytes((await sink.recv()).tdata) == packet
    assert await lite.read_dword(Shell.RESULTS) == sum(sizes)
    assert sink.empty()

    if graph.states:
        await lite.write_dword(Shell.STREAM, 2)
        state = wire.state.pack(reference.read_state(2)[None]).tobytes()
        assert (await lite.read(Shell.STATE_WINDOW, len(state))).data == state
