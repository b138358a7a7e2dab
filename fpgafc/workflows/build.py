"""`build`: the HLS projects and the overlay's folder, verified, sized and reported."""

from __future__ import annotations

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike, check_output
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.overlay import BITSTREAM
from fpgafc.runtime.tools import find_compiler, scratch_folder, write_files
from fpgafc.runtime.window_graph import WindowGraph
from fpgafc.targets.hls.project import BACKENDS, golden_vectors, write_project
from fpgafc.targets.rtl.core import generate_core
from fpgafc.targets.shell.verilog import design_files
from fpgafc.targets.synthesis import BUDGET, ORIGIN, PART, count_core, count_resources
from fpgafc.targets.templates import CORE_MODULE, SHELL_MODULE
from fpgafc.vivado.scripts import board_clock, write_hls_script, write_vivado_scripts
from fpgafc.workflows.board_files import publish, write_board_files, write_report
from fpgafc.workflows.build_arm import ArmBuild, build_arm
from fpgafc.workflows.fit_check import misfit, remedy
from fpgafc.workflows.load import ModelSource, as_model, name_of
from fpgafc.workflows.vendor import ALL_STAGES, run_vendor_tools, set_aside_stale_bitstream
from fpgafc.workflows.verify import Verification, verify_hardware

logger = logging.getLogger(__name__)

_CLOCK_RANGE_MHZ = (10, 250)  # what the Zynq's FCLK can give


@dataclass(frozen=True)
class Build:
    name: str
    engine: str  # the one chosen for a bitstream
    clock_mhz: float
    part: str
    verification: Verification
    resources: dict[str, Any]  # the core alone
    resources_with_shell: dict[str, Any]
    budget: dict[str, Any]
    fits: bool
    hls_project: str
    overlay: str
    report: str
    not_run: list[str] = field(default_factory=lambda: list(ALL_STAGES))
    hls: dict[str, Any] | None = None  # the HLS tool's figures for its core
    vivado: dict[str, Any] | None = None  # Vivado's, for the whole design
    bitstream: str | None = None


def build(
    model: ModelSource,
    *,
    engine: str = "hls",
    clock_mhz: float = 100,
    out: PathLike = ".",
    vendor_tools: bool = True,
    name: str | None = None,
) -> Build | ArmBuild:
    """Write `hls_projects/NAME` and `overlays/NAME` in `out`, but only once they are verified.

    Then go on to the bitstream, as far as the tools that are installed allow. A model for
    the ARM gets only `overlays/NAME`.
    """
    if engine not in ("hls", "rtl"):
        raise InputError(f"the engine must be hls or rtl, not {engine!r}")
    if not _CLOCK_RANGE_MHZ[0] <= clock_mhz <= _CLOCK_RANGE_MHZ[1]:
        raise InputError("the clock must be from {} to {} MHz".format(*_CLOCK_RANGE_MHZ))
    frozen, name = as_model(model), name or name_of(model)
    if Path(name).name != name or name == "..":
        raise InputError(f"{name!r} cannot name a folder")
    if isinstance(frozen.graph, WindowGraph):
        return build_arm(frozen, frozen.graph, name, Path(out))
    file = "MODEL" if isinstance(model, FrozenModel) else model
    if problem := misfit(frozen, file):
        raise InputError(problem)
    project, overlay = Path("hls_projects", name), Path("overlays", name)
    report = overlay / "report.html"
    for path in (report, project / BACKENDS[0] / "build.tcl"):
        check_output(Path(out) / path)
    find_compiler()
    clock_mhz = board_clock(clock_mhz)

    with scratch_folder() as staging:
        design = _write_sources(frozen, staging / project, staging / overlay, clock_mhz)
        digests = {
            backend: write_hls_script(
                frozen.step_graph, staging / project / backend, backend, clock_mhz
            )
            for backend in BACKENDS
        }
        digests["overlay"] = write_vivado_scripts(
            frozen.step_graph, staging / overlay, engine, clock_mhz, digests
        )
        verification = verify_hardware(frozen, hls_project=staging / project, design=design)
        logger.info("Counting resources with Yosys")
        with ThreadPoolExecutor(1) as pool:
            shell = pool.submit(count_resources, design, SHELL_MODULE, CORE_MODULE)
            core = count_core(frozen.step_graph)
        total, origin = asdict(core + shell.result()), {"engine": "rtl", "origin": ORIGIN}
        result = Build(
            name=name,
            engine=engine,
            clock_mhz=clock_mhz,
            part=PART,
            verification=verification,
            resources=asdict(core) | origin,
            resources_with_shell=total | origin,
            budget=asdict(BUDGET),
            fits=all(total[kind] <= limit for kind, limit in asdict(BUDGET).items()),
            hls_project=str(Path(out) / project),
            overlay=str(Path(out) / overlay),
            report=str(Path(out) / report),
        )
        write_report(frozen, result, staging / overlay)
        set_aside_stale_bitstream(Path(out) / overlay, digests["overlay"])
        publish(staging, Path(out))
    folders = Path(out) / project, Path(out) / overlay
    vendor = run_vendor_tools(frozen, *folders, engine, digests, vendor_tools)
    if vendor.hls or vendor.vivado:
        result = replace(result, **asdict(vendor))
        if vendor.vivado:
            bitstream = str(Path(out) / overlay / BITSTREAM)
            result = replace(result, bitstream=bitstream, clock_mhz=vendor.vivado["clock_mhz"])
        with scratch_folder() as staging:
            write_report(frozen, result, staging / overlay)
            publish(staging, Path(out))
    if not result.fits:
        logger.warning("This design does not fit the %s. %s", PART, remedy(frozen, file))
    return result


def _write_sources(
    model: FrozenModel, project: Path, overlay: Path, clock_mhz: float
) -> dict[str, str]:
    logger.info("Writing the hls4ml projects and the Verilog")
    first = np.cumsum(model.known.fresh) == 1
    golden = golden_vectors(
        model.step_graph, model.known_codes()[first], model.known.outputs[first]
    )
    for backend in BACKENDS:
        write_project(model.step_graph, project / backend, backend, clock_mhz)
        write_files(project / backend, golden)
    design = design_files(model.step_graph, generate_core(model.step_graph).verilog)
    write_files(overlay / "rtl", design)
    write_board_files(model, overlay)
    return design
