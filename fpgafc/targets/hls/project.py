"""A whole HLS project: hls4ml's network, a streaming top, a test bench and a build script."""

from __future__ import annotations

import re
from itertools import islice
from pathlib import Path

import numpy as np

from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.graph import StepGraph
from fpgafc.runtime.tools import write_files
from fpgafc.runtime.wire import Layout, WireFormat
from fpgafc.targets.hls.convert import NETWORK, write_network
from fpgafc.targets.templates import CORE_MODULE, render

BACKENDS = ("vitis", "vivado")
MAX_PORT_BITS = 4096  # Vitis HLS has no wider integer

# hls4ml's own scripts would build the network without our top, and test it against nothing.
_REPLACED = ("build_prj.tcl", "build_opt.tcl", "project.tcl", "vivado_synth.tcl", "build_lib.sh")


def write_project(graph: StepGraph, folder: Path, backend: str, clock_mhz: float = 100) -> None:
    wire = WireFormat(graph)
    if (widest := integer_bits(graph)) > MAX_PORT_BITS:
        raise InputError(
            f"a sample and its state take {widest} bits, and an HLS port has at most "
            f"{MAX_PORT_BITS}; use fewer signals, units or bits"
        )
    types = write_network(graph, folder, backend.title(), clock_mhz)
    for name in (*_REPLACED, f"{NETWORK}_test.cpp", f"{NETWORK}_bridge.cpp"):
        (folder / name).unlink(missing_ok=True)
    _inline(folder / "firmware" / f"{NETWORK}.cpp")

    ports: list[dict[str, object]] = []
    sides = ("sample", graph.sources, wire.core_in), ("result", graph.results, wire.core_out)
    for side, nodes, layout in sides:
        fields = zip(layout.offsets, layout.formats, strict=True)
        for index, node in enumerate(nodes):
            port = {"side": side, "name": f"{side}_{index}", "type": types[len(ports)]}
            ports.append({**port, "node": node, "fields": list(islice(fields, node.size))})
    values = {"wire": wire, "ports": ports, "backend": backend, "network": NETWORK}
    values["widest"] = widest
    names = {
        "core.h": f"firmware/{CORE_MODULE}.h",
        "core.cpp": f"firmware/{CORE_MODULE}.cpp",
        "testbench.cpp": "testbench.cpp",
        "bridge.cpp": "bridge.cpp",
    }
    write_files(folder, {n: render(f"targets/hls/{t}.j2", **values) for t, n in names.items()})


def integer_bits(graph: StepGraph) -> int:
    """The AP_INT_MAX_W that the core's ports need; 1024 is the tools' own."""
    wire = WireFormat(graph)
    return max(wire.core_in_port_bits, wire.core_out_port_bits, 1024)


def golden_vectors(graph: StepGraph, x: np.ndarray, y: np.ndarray) -> dict[str, str]:
    """One stream from zero state: `x` and Keras's `y`. The state in between is the graph's."""
    engine, wire = CpuEngine(graph), WireFormat(graph)
    states = np.zeros((len(x) + 1, graph.state_size), np.int64)
    for row in range(len(x) if graph.states else 0):
        states[row + 1] = engine.step(x[row : row + 1], states[row : row + 1])[1]
    samples = _hexadecimal(wire.core_in, np.hstack([x, states[:-1]]))
    results = _hexadecimal(wire.core_out, np.hstack([y, states[1:]]))
    lines = [f"{sample} {result}\n" for sample, result in zip(samples, results, strict=True)]
    return {"tb_data/golden.txt": "".join([f"{len(lines)}\n", *lines])}


def _hexadecimal(layout: Layout, codes: np.ndarray) -> list[str]:
    return [" ".join(f"{beat:016x}" for beat in row) for row in layout.pack(codes).tolist()]


def _inline(source: Path) -> None:
    """hls4ml writes the network as a top with ports of its own; ours is the top now."""
    text = re.sub(r" *#pragma HLS (INTERFACE|ARRAY_RESHAPE) .*\n", "", source.read_text())
    source.write_text(re.sub(r"#pragma HLS PIPELINE.*", "#pragma HLS INLINE", text))
