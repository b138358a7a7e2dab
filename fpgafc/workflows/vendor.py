"""The stages of `build` that need AMD's tools. Each is skipped while its inputs are unchanged."""

from __future__ import annotations

import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fpgafc.runtime.errors import ToolError, VerificationError
from fpgafc.runtime.handoff import read_handoff
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.overlay import BITSTREAM, HANDOFF, OVERLAY_MODEL, RECORD
from fpgafc.runtime.tools import read_files
from fpgafc.targets.shell.verilog import generate_shell
from fpgafc.targets.synthesis import BUDGET
from fpgafc.targets.templates import SHELL_MODULE
from fpgafc.vivado import reports
from fpgafc.vivado.tools import Tool, find_hls_tool, find_vivado
from fpgafc.workflows.verify import verify_hardware

logger = logging.getLogger(__name__)

_HLS = "HLS synthesis and C/RTL co-simulation"
_VIVADO = "Vivado: place and route, timing, and the bitstream"
_PACKAGE = "Packaging as an IP"
ALL_STAGES = (_HLS, _VIVADO, _PACKAGE, "A real board")


@dataclass
class VendorResults:
    hls: dict[str, Any] | None = None
    vivado: dict[str, Any] | None = None
    not_run: list[str] = field(default_factory=lambda: list(ALL_STAGES))


def set_aside_stale_bitstream(overlay: Path, digest: str) -> None:
    """A bitstream must never lie beside another design's model, but it took long to make."""
    if _built_digest(overlay) not in (None, digest):
        (overlay / "previous").mkdir(exist_ok=True)
        for name in (RECORD, BITSTREAM, HANDOFF, "overlay.tcl", OVERLAY_MODEL):
            if (overlay / name).exists():
                (overlay / name).replace(overlay / "previous" / name)
        logger.info("The earlier bitstream, with its model, is now in %s", overlay / "previous")


def run_vendor_tools(
    model: FrozenModel,
    project: Path,
    overlay: Path,
    engine: str,
    digests: Mapping[str, str],
    allowed: bool,
) -> VendorResults:
    """`digests` has the digest of each HLS backend's inputs, and of the overlay's.

    Unless `allowed`, no tool is run, and only what was built before is taken up.
    """
    results, vivado = VendorResults(), find_vivado() if allowed else None
    if engine == "hls":
        results.hls = _hls_core(model, project, digests, find_hls_tool() if allowed else None)
        if results.hls:
            results.not_run.remove(_HLS)
        elif vivado:
            logger.warning("Vivado is here but no HLS tool is; --engine rtl needs none")
            vivado = None
    if vivado and _built_digest(overlay) != digests["overlay"]:
        vivado.run(overlay / "vivado" / "build.tcl")
        if _built_digest(overlay) != digests["overlay"]:
            raise ToolError(f"Vivado made no bitstream; see {overlay / 'vivado' / 'build.log'}")
    if _built_digest(overlay) == digests["overlay"]:
        results.vivado = _checked_overlay(overlay)
        results.not_run.remove(_VIVADO)
    if vivado and not _is_stamped(overlay / "ip", digests["overlay"]):
        try:
            vivado.run(overlay / "vivado" / "package_ip.tcl")
        except ToolError as error:  # the overlay does not need it
            logger.warning("The IP was not packaged. %s", error)
    if _is_stamped(overlay / "ip", digests["overlay"]):
        results.not_run.remove(_PACKAGE)
    return results


def _hls_core(
    model: FrozenModel, project: Path, digests: Mapping[str, str], tool: Tool | None
) -> dict[str, Any] | None:
    def finished() -> Path | None:
        folders = {project / name / "results": digests[name] for name in ("vitis", "vivado")}
        return next((folder for folder, own in folders.items() if _is_stamped(folder, own)), None)

    if not finished() and tool:
        tool.run(project / tool.backend / "build.tcl")
        if not finished():
            raise ToolError(f"{tool.name} made no core; see {project / tool.backend / 'build.log'}")
    if not (folder := finished()):
        return None
    try:
        if not reports.cosimulation_passed(folder / "cosim.rpt"):
            raise VerificationError(f"C/RTL co-simulation did not pass; see {folder / 'cosim.rpt'}")
        logger.info("Verifying the HLS tool's Verilog on the virtual board")
        design = {
            f"{SHELL_MODULE}.v": generate_shell(model.step_graph),
            **read_files(folder / "verilog"),
        }
        check = verify_hardware(model, hls_project=project, design=design)
    except VerificationError:
        (folder / "digest.txt").unlink()  # so that the Vivado script will not take it either
        raise
    measured = {"simulated_cycles_per_sample": check.cycles_per_sample}
    return {**reports.read_synthesis(folder / "csynth.xml"), **measured, "origin": "HLS estimate"}


def _checked_overlay(overlay: Path) -> dict[str, Any]:
    """The script has checked the run's slack; this holds the reports themselves to it."""
    timing = reports.read_timing(overlay / "vivado" / "timing.rpt")
    used = reports.read_utilization(overlay / "vivado" / "utilization.rpt")
    if min(timing.values()) < 0 or any(used[kind] > getattr(BUDGET, kind) for kind in used):
        for name in (RECORD, BITSTREAM):
            (overlay / name).unlink()
        raise ToolError(f"Vivado's reports show failed timing or no fit: {timing | used}")
    read_handoff(overlay / HANDOFF)
    clock = json.loads((overlay / RECORD).read_text())["clock_mhz"]
    return {**used, **timing, "clock_mhz": clock, "origin": "Vivado report"}


def _is_stamped(folder: Path, digest: str) -> bool:
    return (folder / "digest.txt").exists() and (folder / "digest.txt").read_text() == digest


def _built_digest(overlay: Path) -> str | None:
    if not all((overlay / name).exists() for name in (RECORD, BITSTREAM, HANDOFF)):
        return None
    try:
        return str(json.loads((overlay / RECORD).read_text())["digest"])
    except (ValueError, KeyError):
        return "damaged"
