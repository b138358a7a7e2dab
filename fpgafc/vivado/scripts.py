"""The Tcl scripts. Each holds a digest of its inputs, and leaves it beside what it built."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping
from pathlib import Path

from fpgafc.runtime.graph import StepGraph
from fpgafc.runtime.handoff import ACCELERATOR_CELL, DMA_CELL, DMA_SETTINGS
from fpgafc.runtime.overlay import RECORD
from fpgafc.runtime.tools import read_files, write_files
from fpgafc.targets.hls.convert import NETWORK
from fpgafc.targets.hls.project import integer_bits
from fpgafc.targets.shell.verilog import shell_ports
from fpgafc.targets.synthesis import PART
from fpgafc.targets.templates import render

TOP_MODULE = "fpgafc_accelerator"
DEADLINE_MINUTES = 240


def board_clock(mhz: float) -> float:
    """The fastest clock up to `mhz` that the board can make: 1000 MHz over a whole number."""
    return round(1000 / math.ceil(1000 / mhz - 1e-3), 3)


def write_hls_script(graph: StepGraph, project: Path, backend: str, clock_mhz: float) -> str:
    values = {"backend": backend, "network": NETWORK, "part": PART, "widest": integer_bits(graph)}
    values["period_ns"] = round(1000 / clock_mhz, 3)
    return _write(project, {"build.tcl": "hls.tcl"}, read_files(project), values)


def write_vivado_scripts(
    graph: StepGraph, overlay: Path, engine: str, clock_mhz: float, hls_digests: Mapping[str, str]
) -> str:
    top = render("vivado/accelerator.v.j2", top=TOP_MODULE, ports=shell_ports(graph))
    write_files(overlay / "rtl", {f"{TOP_MODULE}.v": top})
    values = {
        "top": TOP_MODULE,
        "part": PART,
        "engine": engine,
        "clock_mhz": clock_mhz,
        "hls_digests": hls_digests,
        "fingerprint": f"{graph.fingerprint:016x}",
        "accelerator": ACCELERATOR_CELL,
        "dma": DMA_CELL,
        "dma_settings": DMA_SETTINGS,
        "record": RECORD,
        "deadline_minutes": DEADLINE_MINUTES,
    }
    scripts = {name: name for name in ("build.tcl", "package_ip.tcl")}
    return _write(overlay / "vivado", scripts, read_files(overlay / "rtl"), values)


def _write(
    folder: Path, scripts: dict[str, str], inputs: dict[str, str], values: Mapping[str, object]
) -> str:
    def rendered(digest: str) -> dict[str, str]:
        return {n: render(f"vivado/{t}.j2", digest=digest, **values) for n, t in scripts.items()}

    digest = hashlib.sha256(repr(sorted((inputs | rendered("")).items())).encode()).hexdigest()[:32]
    write_files(folder, rendered(digest))
    return digest
