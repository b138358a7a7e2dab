"""Every operation on every target, and the HLS project's own test bench."""

import subprocess

import numpy as np
import pytest
from conftest import require_program
from graphs import delay_line, mlp, random_codes, random_graph, side_by_side

from fpgafc.runtime.compiled import CompiledEngine
from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.driver import Driver
from fpgafc.runtime.tools import find_compiler, write_files
from fpgafc.sim.board import VirtualBoard
from fpgafc.targets.hls.engine import COMPILER_FLAGS, HlsEngine
from fpgafc.targets.hls.project import BACKENDS, golden_vectors, write_project
from fpgafc.targets.rtl.core import generate_core
from fpgafc.targets.synthesis import count_resources


def assert_matches_numpy(engine, rows=2000):
    codes = random_codes(engine.graph, rows)
    streams, reference = np.arange(rows) % 40, CpuEngine(engine.graph)
    np.testing.assert_array_equal(engine.run(codes, streams), reference.run(codes, streams))
    np.testing.assert_array_equal(engine.read_state(39), reference.read_state(39))


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_in_c(seed):
    assert_matches_numpy(CompiledEngine(random_graph(seed)))


def test_random_graphs_in_rtl():
    graph = side_by_side(range(12))
    assert_matches_numpy(Driver(graph, VirtualBoard.for_graph(graph)))


@pytest.mark.parametrize("simulator", ["cxxrtl", "verilator"])
def test_each_simulator(simulator):
    if simulator == "verilator":
        require_program("verilator")
    graph = random_graph(20)
    assert_matches_numpy(Driver(graph, VirtualBoard.for_graph(graph, simulator)), rows=400)


@pytest.mark.parametrize(("backend", "seeds"), [("vitis", [0, 1, 2]), ("vivado", [3, 4, 5])])
def test_random_graphs_in_hls(backend, seeds):
    assert_matches_numpy(HlsEngine(side_by_side(seeds), backend))


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_hls_test_bench_fails_on_one_wrong_bit(backend, tmp_path):
    graph = mlp([4, 3, 2]) if backend == "vitis" else delay_line(12, 12)
    codes = random_codes(graph, 50)
    write_project(graph, tmp_path, backend)
    write_files(tmp_path, golden_vectors(graph, codes, CpuEngine(graph).run(codes)))
    sources = ["testbench.cpp", "firmware/fpgafc_core.cpp", "firmware/step.cpp"]
    subprocess.run([find_compiler(), *COMPILER_FLAGS, "-O0", *sources], cwd=tmp_path, check=True)

    def run_bench():
        done = subprocess.run(["./a.out"], cwd=tmp_path, capture_output=True, text=True, timeout=60)
        return done.returncode, done.stdout.splitlines()[-1]

    assert run_bench() == (0, "PASS: 0 of 50 vectors differ")
    golden = tmp_path / "tb_data/golden.txt"
    text = golden.read_text()
    golden.write_text(f"{text[:-2]}{int(text[-2], 16) ^ 1:x}\n")
    assert run_bench() == (1, "FAIL: 1 of 50 vectors differ")
    golden.write_text(text[: len(text) // 2])
    assert run_bench()[0] == 2

    top, network = ((tmp_path / name).read_text() for name in sources[1:])
    assert f"PIPELINE II=1 {'style=flp' if backend == 'vitis' else 'enable_flush'}" in top
    assert "INTERFACE" not in network
    assert not [
        p for p in tmp_path.rglob("*.*") if p.suffix != ".out" and str(tmp_path) in p.read_text()
    ]


def test_shift_registers_and_small_rams_count_as_luts():
    verilog = """module top(input clk, input [7:0] d, input [5:0] a, b, output [7:0] q, output r);
      reg [79:0] line; reg bits [0:63];
      always @(posedge clk) begin line <= {line[71:0], d}; bits[a] <= d[0]; end
      assign q = line[79:72]; assign r = bits[b];
    endmodule"""
    assert count_resources({"top.v": verilog}, "top").lut >= 8 + 2


def test_the_core_is_the_same_each_time():
    assert generate_core(mlp([6, 8, 3])) == generate_core(mlp([6, 8, 3]))
