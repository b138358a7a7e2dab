"""The `hls` target: the project's C simulation, run from Python."""

from __future__ import annotations

import ctypes
from importlib.metadata import version
from pathlib import Path

import numpy as np

from fpgafc.runtime.engine import SoftwareEngine
from fpgafc.runtime.graph import StepGraph
from fpgafc.runtime.tools import built, find_compiler, read_files, run, scratch_folder
from fpgafc.runtime.wire import WireFormat
from fpgafc.targets.hls.project import write_project

COMPILER_FLAGS = ["-std=c++14", "-O1", "-w", "-Ifirmware/ap_types"]


class HlsEngine(SoftwareEngine):
    """Simulates the sources in `project`, or those of a project written for the purpose."""

    def __init__(
        self, graph: StepGraph, backend: str = "vitis", project: Path | None = None
    ) -> None:
        super().__init__(graph)
        self._wire = WireFormat(graph)
        compiler = find_compiler()
        with scratch_folder() as folder:
            if project is None:
                write_project(graph, project := folder, backend)
            self._run_steps = ctypes.CDLL(str(_compile(project, compiler))).run_steps

    def step(self, x: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        samples = self._wire.core_in.pack(np.hstack([x, state]))
        results = np.empty((len(x), self._wire.core_out.beats), np.uint64)
        self._run_steps(samples.ctypes, results.ctypes, len(x))
        codes = self._wire.core_out.unpack(results)
        return codes[:, : self.graph.y.size], codes[:, self.graph.y.size :]


def _compile(project: Path, compiler: str) -> Path:
    sources = {f"firmware/{name}": text for name, text in read_files(project / "firmware").items()}
    sources["bridge.cpp"] = (project / "bridge.cpp").read_text()
    command = [compiler, *COMPILER_FLAGS, "-fPIC", "-fvisibility=hidden", "-shared", "bridge.cpp"]
    command += ["-o", "hls.so"]
    recipe = f"{command} {version('hls4ml')}"
    return built("hls.so", sources, recipe, lambda folder: run("The C++ compiler", command, folder))
