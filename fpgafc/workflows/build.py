"""`build`: the HLS projects and the overlay's folder, verified, sized and reported."""

from __future__ import annotations

import json
import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fpgafc.report.page import render_report
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike, check_output, replacing
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.modelfile import save_model
from fpgafc.runtime.tools import find_compiler, scratch_folder, write_files
from fpgafc.targets.hls.project import BACKENDS, golden_vectors, write_project
from fpgafc.targets.rtl.core import generate_core
from fpgafc.targets.shell.verilog import design_files
from fpgafc.targets.synthesis import BUDGET, ORIGIN, PART, count_resources
from fpgafc.targets.templates import CORE_MODULE, SHELL_MODULE
from fpgafc.workflows.load import OVERLAY_MODEL, ModelSource, as_model
from fpgafc.workflows.verify import Verification, verify

logger = logging.getLogger(__name__)

_CLOCK_RANGE_MHZ = (10, 250)  # what the Zynq's FCLK can give
_NOT_RUN = (
    "HLS synthesis and C/RTL co-simulation",
    "Vivado synthesis, place and route, and timing",
    "The bitstream",
    "A real board",
)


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
    not_run: list[str]
    hls_project: str
    overlay: str
    report: str
    bitstream: str | None = None


def build(
    model: ModelSource,
    *,
    engine: str = "hls",
    clock_mhz: float = 100,
    out: PathLike = ".",
    name: str | None = None,
) -> Build:
    """Write `hls_projects/NAME` and `overlays/NAME` in `out`, but only once they are verified."""
    if engine not in ("hls", "rtl"):
        raise InputError(f"the engine must be hls or rtl, not {engine!r}")
    if not _CLOCK_RANGE_MHZ[0] <= clock_mhz <= _CLOCK_RANGE_MHZ[1]:
        raise InputError("the clock must be from {} to {} MHz".format(*_CLOCK_RANGE_MHZ))
    frozen, name = as_model(model), name or _name_of(model)
    if Path(name).name != name or name == "..":
        raise InputError(f"{name!r} cannot name a folder")
    project, overlay = Path("hls_projects", name), Path("overlays", name)
    report = overlay / "report.html"
    for path in (report, project / BACKENDS[0] / "build.tcl"):
        check_output(Path(out) / path)
    find_compiler()

    with scratch_folder() as staging:
        design = _write_sources(frozen, staging / project, staging / overlay, clock_mhz)
        verification = verify(frozen, hls_project=staging / project, design=design)
        logger.info("Counting resources with Yosys")
        core_file = {f"{CORE_MODULE}.v": design[f"{CORE_MODULE}.v"]}
        with ThreadPoolExecutor(1) as pool:
            shell = pool.submit(count_resources, design, SHELL_MODULE, CORE_MODULE)
            core = count_resources(core_file, CORE_MODULE)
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
            not_run=list(_NOT_RUN),
            hls_project=str(Path(out) / project),
            overlay=str(Path(out) / overlay),
            report=str(Path(out) / report),
        )
        # The folder travels, so it holds no path of this machine.
        facts = {
            k: v for k, v in asdict(result).items() if k not in ("hls_project", "overlay", "report")
        }
        pages = {
            "build.json": json.dumps(facts, indent=1),
            report.name: render_report(frozen, facts),
        }
        write_files(staging / overlay, pages)
        _publish(staging, Path(out))
    if not result.fits:
        logger.warning("This design does not fit the %s: train it with fewer units or bits", PART)
    return result


def _name_of(model: ModelSource) -> str:
    if isinstance(model, FrozenModel):
        return model.kind
    path = Path(model).absolute()
    return path.name if path.is_dir() else path.stem


def _write_sources(
    model: FrozenModel, project: Path, overlay: Path, clock_mhz: float
) -> dict[str, str]:
    logger.info("Writing the hls4ml projects and the Verilog")
    first = np.cumsum(model.known.fresh) == 1
    golden = golden_vectors(model.graph, model.known_codes()[first], model.known.outputs[first])
    for backend in BACKENDS:
        write_project(model.graph, project / backend, backend, clock_mhz)
        write_files(project / backend, golden)
    design = design_files(model.graph, generate_core(model.graph).verilog)
    write_files(overlay / "rtl", design)
    save_model(model, overlay / OVERLAY_MODEL)
    return design


def _publish(staging: Path, out: Path) -> None:
    """File by file, so that the user's own files stay. All are copied before any is replaced."""
    with ExitStack() as pending:
        for source in filter(Path.is_file, sorted(staging.rglob("*"))):
            scratch = pending.enter_context(replacing(out / source.relative_to(staging)))
            shutil.copyfile(source, scratch)
