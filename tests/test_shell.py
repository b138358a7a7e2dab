"""The shell and the driver, on the virtual board."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import stand_in
from graphs import delay_line, mlp, random_codes, with_one_weight_changed

from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.driver import Driver
from fpgafc.runtime.errors import DeviceError
from fpgafc.runtime.graph import Format, StepGraph, quantize
from fpgafc.runtime.registers import Dma, Shell, ShellStatus
from fpgafc.sim.board import VirtualBoard
from fpgafc.targets.rtl.core import generate_core
from fpgafc.targets.shell.verilog import design_files

NARROW, WIDE, STATEFUL = mlp([10, 6, 3]), mlp([23, 4, 11], input_bits=8), delay_line(6, 23)


def with_scores_of(bits):
    return StepGraph(NARROW.x, quantize(NARROW.y, Format.of_bits(bits, NARROW.y.format.frac - 6)))


HALF, EIGHTH = with_scores_of(10), with_scores_of(2)
BOARDS = {
    "two results a beat": lambda: (HALF, generate_core(HALF).verilog),
    "eight results a beat": lambda: (EIGHTH, generate_core(EIGHTH).verilog),
    "one beat": lambda: (NARROW, generate_core(NARROW).verilog),
    "several beats": lambda: (WIDE, generate_core(WIDE).verilog),
    "1104 bits of state": lambda: (STATEFUL, generate_core(STATEFUL).verilog),
    "quick stand-in": lambda: (stand_in.GRAPH, stand_in.stand_in_core(3)),
    "slow stand-in": lambda: (stand_in.GRAPH, stand_in.stand_in_core(150)),
}


def open_board(name, **options):
    graph, core = BOARDS[name]()
    board = VirtualBoard(design_files(graph, core))
    return board, Driver(graph, board, **options)


@pytest.mark.parametrize("name", BOARDS)
@pytest.mark.parametrize(("gaps", "stalls"), [(0, 0), (0.7, 0), (0, 0.9), (0.4, 0.4)])
def test_any_batch_under_gaps_and_stalls(name, gaps, stalls):
    board, driver = open_board(name, transfer_bytes=2048)
    board.disturb(gaps=gaps, stalls=stalls, seed=1)
    reference, rng = CpuEngine(driver.graph), np.random.default_rng(0)
    for size in (1, 1, 2, 7, 0, 63, 255, 256, 257, 601):
        codes = random_codes(driver.graph, size, seed=size)
        streams = rng.choice([0, 1, 511] if size % 2 else np.arange(512), size)
        fresh = rng.random(size) < 0.02
        expected = reference.run(codes, streams, fresh)
        np.testing.assert_array_equal(driver.run(codes, streams, fresh), expected)
    assert board.shell.read(Shell.STATUS) == 0


@pytest.mark.parametrize(
    ("name", "beats"), [("one beat", 1), ("two results a beat", 1), ("several beats", 3)]
)
def test_the_counters_show_a_beat_each_clock(name, beats):
    _, driver = open_board(name)
    driver.run(random_codes(driver.graph, 1000))
    assert driver.latency_cycles == generate_core(driver.graph).latency_cycles
    assert 0 < driver.batch_cycles - 1000 * beats - driver.latency_cycles < 12


def test_state_moves_between_the_fpga_and_the_processor():
    _, driver = open_board("1104 bits of state")
    cpu, codes = CpuEngine(STATEFUL), random_codes(STATEFUL, 90)
    expected = CpuEngine(STATEFUL).run(codes)
    driver.run(codes[:30], 5)
    cpu.write_state(0, driver.read_state(5))
    np.testing.assert_array_equal(cpu.run(codes[30:60]), expected[30:60])
    driver.write_state(300, cpu.read_state(0))
    np.testing.assert_array_equal(driver.run(codes[60:], 300), expected[60:])
    assert not driver.read_state(299).any()


def test_a_new_driver_starts_from_zero_state():
    board, driver = open_board("1104 bits of state")
    driver.run(random_codes(STATEFUL, 1024), np.arange(1024) % 512)
    again = Driver(STATEFUL, board)
    assert not any(again.read_state(stream).any() for stream in (0, 1, 510, 511))


@pytest.mark.parametrize("name", ["one beat", "1104 bits of state"])
def test_every_address_answers(name):
    board, driver = open_board(name)
    for offset in range(0x24, 0x1000, 4):
        board.shell.write(offset, 0)
        assert board.shell.read(offset) == 0
    codes = random_codes(driver.graph, 10)
    np.testing.assert_array_equal(driver.run(codes), CpuEngine(driver.graph).run(codes))


def test_the_wrong_model_is_refused():
    with pytest.raises(DeviceError, match="the FPGA holds model"):
        Driver(with_one_weight_changed(NARROW), VirtualBoard.for_graph(NARROW))


def tamper_with_next_write(board, monkeypatch, register, change):
    write = board.dma.write

    def tampered(offset, value):
        if offset == register:
            monkeypatch.undo()
            value = change(value)
        write(offset, value)

    monkeypatch.setattr(board.dma, "write", tampered)


@pytest.mark.parametrize(
    ("register", "change", "message"),
    [
        (Dma.SEND_LENGTH, lambda length: length - 32, "short packet"),
        (Dma.SEND_LENGTH, lambda length: 0, "stalled"),
        (Dma.RECEIVE_LENGTH, lambda length: 8, "internal_error"),
        (Dma.RECEIVE_ADDRESS, lambda address: 64, "decode_error"),
    ],
)
def test_a_failed_call_says_why_and_the_next_one_works(register, change, message, monkeypatch):
    board, driver = open_board("several beats")
    codes = random_codes(WIDE, 200)
    tamper_with_next_write(board, monkeypatch, register, change)
    with pytest.raises(DeviceError, match=message):
        driver.run(codes)
    cut = board.shell.read(Shell.STATUS) & ShellStatus.CUT_SAMPLE
    assert bool(cut) == (message == "short packet")
    np.testing.assert_array_equal(driver.run(codes), CpuEngine(WIDE).run(codes))


def test_a_stream_is_never_continued_from_lost_state(monkeypatch):
    board, driver = open_board("1104 bits of state")
    codes = random_codes(STATEFUL, 60)
    driver.run(codes[:30])
    saved = driver.read_state(0)
    tamper_with_next_write(board, monkeypatch, Dma.RECEIVE_LENGTH, lambda length: 8)
    with pytest.raises(DeviceError, match="halted"):
        driver.run(codes[30:], 1)
    with pytest.raises(DeviceError, match="stream 0 lost its state"):
        driver.run(codes[30:])
    driver.write_state(0, saved)
    np.testing.assert_array_equal(driver.run(codes[30:]), CpuEngine(STATEFUL).run(codes)[30:])


def test_threads_share_a_driver_until_it_is_closed():
    _, driver = open_board("one beat")
    batches = [random_codes(NARROW, 50 + seed, seed) for seed in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for codes, found in zip(batches, pool.map(driver.run, batches), strict=True):
            np.testing.assert_array_equal(found, CpuEngine(NARROW).run(codes))
    driver.close()
    with pytest.raises(DeviceError, match="closed"):
        driver.run(batches[0])
