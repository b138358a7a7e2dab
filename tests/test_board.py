"""The overlay's folder, as the board would use it."""

import os
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pytest
from conftest import REFERENCE_MODELS, ROOT, require_program
from environments import ARM_COMPILER, arm_python, pynq_python
from nbclient import NotebookClient

import fpgafc
from fpgafc.runtime.codec import Codec
from fpgafc.runtime.errors import DeviceError
from fpgafc.runtime.wire import WireFormat
from fpgafc.sim.board import VirtualBoard
from fpgafc.workflows.board_files import write_board_files


def last_line(command, environment, folder):
    done = subprocess.run(
        command, env=environment, cwd=folder, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()[-1]


def test_real_pynq_drives_the_rtl(vendor, tmp_path):
    if sys.version_info >= (3, 13):
        pytest.skip("pynq 3.1.2's pinned dependencies have no wheels for this Python")
    vendor("vivado")
    command = [pynq_python(), ROOT / "tests/board/under_pynq.py"]
    for kind in ("dsae", "lstm"):
        built = fpgafc.build(ROOT / f"overlays/{kind}.fpgafc", engine="rtl", out=tmp_path)
        graph = fpgafc.read_model(Path(built.overlay, "model.fpgafc")).graph
        command += [built.overlay, VirtualBoard.for_graph(graph).library_path]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    assert last_line(command, environment, tmp_path) == "all held"

    # These are found from the files alone, before pynq is so much as imported.
    overlay = Path(built.overlay)
    with pytest.raises(DeviceError, match="not a PYNQ board"):
        fpgafc.load(overlay)
    (overlay / "model.fpgafc").write_bytes((ROOT / "overlays/dsae.fpgafc").read_bytes())
    with pytest.raises(DeviceError, match="built from another model"):
        fpgafc.load(overlay)
    (overlay / "overlay.hwh").write_text("<EDK")
    with pytest.raises(DeviceError, match="missing or damaged"):
        fpgafc.load(overlay)


def test_known_answers_on_an_emulated_cortex_a9(dsae, tmp_path):
    for program in ("qemu-arm", ARM_COMPILER, "apt-get"):
        require_program(program)
    write_board_files(dsae, tmp_path)
    command, environment = arm_python()
    command += [ROOT / "tests/board/known_answers.py", "fpgafc.pyz", *REFERENCE_MODELS]
    assert last_line(command, environment, tmp_path) == "all held on armv7l"


@pytest.mark.parametrize("compiler", ["none", ARM_COMPILER])
def test_an_arm_model_loads_on_an_emulated_board_with_numpy_alone(compiler, tmp_path):
    """A folder brings its library. A bare file brings no code, so the board compiles its own."""
    for program in ("qemu-arm", ARM_COMPILER, "apt-get"):
        require_program(program)
    overlay = fpgafc.build(ROOT / "overlays/bl-datransformer.fpgafc", out=tmp_path).overlay
    command, environment = arm_python()
    command += [ROOT / "tests/board/arm_model.py", "." if compiler == "none" else "model.fpgafc"]
    assert last_line(command, environment | {"CXX": compiler}, overlay) == "all held on armv7l"


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_c_scales_and_packs_as_numpy_does(dsae, kind, monkeypatch):
    values = dsae.known.inputs.astype(kind)
    values[::97, 3], values[::101, 8], values[5] = np.nan, -np.inf, np.finfo(kind).max
    sound = np.isfinite(values).all(axis=1)
    codes = dsae.scaler.encode(values[sound], dsae.graph.x)[0]
    np.testing.assert_array_equal(
        Codec(dsae).pack(values)[0][sound], WireFormat(dsae.graph).x.pack(codes)
    )
    compiled = [fpgafc.load(dsae, on) for on in ("cpu", "rtl")]
    monkeypatch.setenv("CXX", "no-such-compiler")
    expected = fpgafc.load(dsae).diagnose(values)
    for classifier in compiled:
        np.testing.assert_equal(vars(classifier.diagnose(values)), vars(expected))
    assert [compiled[0].predict(row)[0] for row in values[:300]] == expected.prediction[
        :300
    ].tolist()


def execute(notebook, folder):
    book = nbformat.read(notebook, as_version=4)
    NotebookClient(book, timeout=600, resources={"metadata": {"path": folder}}).execute()
    return str([cell.get("outputs") for cell in book.cells])


def test_the_notebooks_run_in_order(tmp_path, monkeypatch):
    monkeypatch.setenv("FPGAFC_QUICK", "1")
    outputs = [execute(path, tmp_path) for path in sorted(ROOT.glob("notebooks/*.ipynb"))]
    assert len(outputs) == 4 and all("image/png" in own for own in outputs)
    assert "raised" in outputs[2]
    for name, target in (("hfr", "rtl"), ("voltage", "rtl"), ("explained", "cpu")):
        overlay = tmp_path / "overlays" / name
        assert f"Running on: {target}" in execute(overlay / "start.ipynb", overlay)


def test_speed_and_doctor(cli, dsae_file, vendor):
    measured = cli("speed", dsae_file)
    assert list(measured["targets"]) == ["cpu"] and "no bitstream" in measured["not_run"][0]
    assert cli("doctor")["Vivado"]["found"] is None
    vendor("vivado")
    assert cli("doctor")["Vivado"]["found"].endswith("vivado")
