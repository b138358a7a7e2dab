import json
import os
import shutil
from pathlib import Path

import pytest

import fpgafc
from fpgafc.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
REFERENCE_MODELS = sorted((ROOT / "overlays").glob("*.fpgafc"))


def pytest_configure(config):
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
