import json
import os
import shutil
from pathlib import Path

import pytest

import fpgafc
from fpgafc.cli.main import main
from fpgafc.targets.yosys import run_yosys

ROOT = Path(__file__).resolve().parents[1]
REFERENCE_MODELS = [ROOT / "overlays" / f"{name}.fpgafc" for name in ("dsae", "lstm", "tcn-gru")]


def pytest_configure(config):
    # The tests must not start a real Vivado, where one is installed.
    folders = os.environ["PATH"].split(os.pathsep)
    amd = ("vivado", "vitis-run", "vitis_hls", "vivado_hls")
    kept = [folder for folder in folders if not any(shutil.which(t, path=folder) for t in amd)]
    os.environ["PATH"] = os.pathsep.join(kept)
    for name in ("XILINX_VIVADO", "XILINX_HLS", "XILINX_VITIS"):
        os.environ.pop(name, None)
    if not hasattr(config, "workerinput"):  # Yosys compiles itself at first use: not twice at once
        run_yosys("design -reset", ROOT)
    os.environ["FPGAFC_CACHE"] = str(ROOT / ".pytest_cache" / "fpgafc")


def require_program(name):
    """Outside CI a missing program skips its tests. CI installs every one."""
    if not shutil.which(name):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("the measured data in ../shared is not here")
    return folder


@pytest.fixture(scope="session")
def dsae_file():
    return ROOT / "overlays" / "dsae.fpgafc"


@pytest.fixture(scope="session")
def dsae(dsae_file):
    return fpgafc.read_model(dsae_file)


@pytest.fixture
def bench():
    return fpgafc.simulate_bench(2000, seed=3)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and returns its JSON, or its error where it `fails`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        status = main([*map(str, arguments), "--json"])
        printed = capsys.readouterr()
        result = json.loads(printed.out)
        assert (status != 0) == fails, printed.err
        if fails:
            assert printed.err.count("fpgafc: error:") == 1
        return result["error"] if fails else result

    return run


@pytest.fixture
def vendor(tmp_path, monkeypatch):
    """Puts stand-ins for AMD's tools on PATH. Returns a function that lists their commands."""
    require_program("tclsh")
    folder, record = tmp_path / "amd tools", tmp_path / "record.tsv"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(*tools, core="", **script):
        for tool in tools:
            stand_in = ROOT / "tests/vendor/stand_in.tcl"
            (folder / tool).write_text(f'#!/bin/sh\nexec tclsh "{stand_in}" {tool} "$@"\n')
            (folder / tool).chmod(0o755)
        (folder / "core.v").write_text(core)
        monkeypatch.setenv("FPGAFC_WORK", str(tmp_path))
        for name, value in {"record": record, "core": folder / "core.v", **script}.items():
            monkeypatch.setenv(f"STAND_IN_{name.upper()}", str(value))

        def commands():
            lines = record.read_text().splitlines() if record.exists() else []
            record.unlink(missing_ok=True)
            return [line.split("\t") for line in lines]

        return commands

    return install
