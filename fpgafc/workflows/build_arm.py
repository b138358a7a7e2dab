"""`build` for the kinds that run on the board's processor."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fpgafc.runtime.files import check_output
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.tools import scratch_folder, write_files
from fpgafc.runtime.window_engine import library_name
from fpgafc.runtime.window_graph import WindowGraph
from fpgafc.runtime.window_source import WindowSource
from fpgafc.targets.arm import cross
from fpgafc.workflows.board_files import publish, write_board_files, write_report
from fpgafc.workflows.vendor import set_aside_stale_bitstream
from fpgafc.workflows.verify_arm import ArmVerification, verify_arm


@dataclass(frozen=True)
class ArmBuild:
    name: str
    verification: ArmVerification
    resources: dict[str, Any]
    overlay: str
    report: str
    library: str | None  # cross-compiled; without it, the board compiles its own at first load
    not_run: list[str]
    engine: str = "arm"
    bitstream: None = None


def build_arm(model: FrozenModel, graph: WindowGraph, name: str, out: Path) -> ArmBuild:
    overlay, source = Path("overlays", name), WindowSource(graph)
    check_output(out / overlay / "report.html")
    verification, library = verify_arm(model, graph), cross.cross_compile(source)
    not_run = [*verification.not_run, "The model on a real board"]
    if not library:
        not_run.append("Cross-compiling, so the board's gcc compiles the model at its first load")
    result = ArmBuild(
        name=name,
        verification=verification,
        resources={
            **dict.fromkeys(("lut", "ff", "dsp", "bram"), 0),
            "engine": "arm",
            "origin": "no part of it is in the FPGA",
            "weights": model.training.get("weights", len(graph.weights)),
            "multiplications": graph.multiplications,
            "memory_bytes": 4 * source.memory_floats,
        },
        overlay=str(out / overlay),
        report=str(out / overlay / "report.html"),
        library=str(out / overlay / library_name(source)) if library else None,
        not_run=not_run,
    )
    with scratch_folder() as staging:
        write_files(staging / overlay, {"arm/network.c": source.text})
        if library:
            shutil.copyfile(library, staging / overlay / library_name(source))
        write_board_files(model, staging / overlay)
        write_report(model, result, staging / overlay)
        set_aside_stale_bitstream(out / overlay, "arm")
        publish(staging, out)
    return result
