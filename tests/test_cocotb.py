"""An AXI implementation that is not ours, in a four-state simulator, agrees with the shell."""

import pytest
from cocotb_tools.runner import get_results, get_runner
from conftest import require_program
from test_shell import BOARDS

from fpgafc.runtime.tools import write_files
from fpgafc.targets.shell.verilog import design_files
from fpgafc.targets.templates import SHELL_MODULE


@pytest.mark.parametrize("board", ["two results a beat", "several beats", "slow stand-in"])
def test_cocotbext_axi_agrees(board, tmp_path):
    require_program("iverilog")
    files = design_files(*BOARDS[board]())
    write_files(tmp_path, files)
    runner, common = get_runner("icarus"), {"hdl_toplevel": SHELL_MODULE, "build_dir": tmp_path}
    runner.build(sources=[tmp_path / name for name in files], timescale=("1ns", "1ps"), **common)
    results = runner.test(test_module="cocotb_bench", extra_env={"BOARD": board}, **common)
    assert get_results(results) == (1, 0)
