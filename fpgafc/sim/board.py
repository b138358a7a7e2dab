"""The virtual board: a design, compiled into the harness."""

from __future__ import annotations

from collections.abc import Mapping

from fpgafc.runtime.graph import StepGraph
from fpgafc.sim.harness import Harness
from fpgafc.sim.simulator import choose_simulator, compile_board
from fpgafc.targets.rtl.core import generate_core
from fpgafc.targets.shell.verilog import design_files


class VirtualBoard(Harness):
    """`design` maps the names of Verilog files, the shell's and a core's, to their text."""

    def __init__(self, design: Mapping[str, str], simulator: str | None = None) -> None:
        self.simulator = simulator or choose_simulator()
        self.library_path = str(compile_board(design, self.simulator))
        super().__init__(self.library_path)

    @classmethod
    def for_graph(cls, graph: StepGraph, simulator: str | None = None) -> VirtualBoard:
        """A board that holds the `rtl` engine's core."""
        return cls(design_files(graph, generate_core(graph).verilog), simulator)
