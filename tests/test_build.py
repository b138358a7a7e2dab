import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

import fpgafc
from fpgafc.runtime.errors import DeviceError


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_reference_design_meets_its_budget(cli, dsae_file, bench, tmp_path):
    notes = tmp_path / "overlays/dsae/notes.txt"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    result = cli("build", dsae_file)
    assert result["resources"]["lut"] <= 4500 and result["resources"]["dsp"] == 0
    assert result["resources"]["lut"] < result["resources_with_shell"]["lut"]
    assert result["resources"]["origin"] == "Yosys estimate"
    assert result["latency_cycles"] <= 16 and result["bitstream"] is None
    assert notes.read_text() == "mine"
    assert not list(tmp_path.rglob("*.bit"))
    for backend in ("vitis", "vivado"):
        project = Path(result["hls_project"], backend)
        for name in re.findall(r"add_files (?:-tb )?(\S+)", (project / "build.tcl").read_text()):
            assert (project / name).exists()
    assert json.loads(Path(result["overlay"], "build.json").read_text())["fits"]

    with pytest.raises(DeviceError, match=r'no bitstream.*Vivado.*on="cpu"'):
        fpgafc.load(result["overlay"])
    from_folder = fpgafc.load(result["overlay"], on="cpu").predict(bench)
    assert (from_folder == fpgafc.load(dsae_file).predict(bench)).all()


def test_the_report_stands_alone_and_keeps_text_as_text(dsae, tmp_path):
    hostile = "<script>$\\frac{</script>"
    task = replace(dsae.task, labels=[hostile, "b", "c"], bins=None)
    model = replace(dsae, task=task, target=hostile, features=[hostile, *dsae.features[1:]])
    page = Path(fpgafc.build(model, out=tmp_path / "a b", name="x&y").report).read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "x&amp;y" in page
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)', page))
    for part in ("Scores", "Confusion", "Training", "Bit accuracy", "Resources", "Not run"):
        assert part in page
    assert "simulated data" in page
    sources = [text for path, text in snapshot(tmp_path).items() if path.suffix != ".html"]
    assert not any(b"<script>" in text or str(tmp_path).encode() in text for text in sources)


def test_a_failed_build_leaves_the_earlier_one(cli, dsae, tmp_path, monkeypatch):
    fpgafc.save_model(dsae, "m.fpgafc")
    cli("build", "m.fpgafc", "--out", "out")
    before = snapshot(tmp_path / "out")
    outputs = dsae.known.outputs.copy()
    outputs[5000, 1] ^= 1
    fpgafc.save_model(replace(dsae, known=replace(dsae.known, outputs=outputs)), "m.fpgafc")
    assert "cpu on 1," in cli("build", "m.fpgafc", "--out", "out", fails=True)
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", "")
    for command in (["build", "m.fpgafc", "--out", "out"], ["verify", "m.fpgafc"], ["demo"]):
        assert "no C++ compiler" in cli(*command, fails=True)
    assert snapshot(tmp_path / "out") == before


@pytest.mark.parametrize(
    "arguments",
    [
        ("hfr/stack_hfr.csv", "--target", "HFR", "--bins", "115,123"),
        ("faults/eis_faults.csv", "--target", "State"),
    ],
    ids=["hfr", "faults"],
)
def test_measured_data_trains_and_builds(arguments, cli, shared):
    trained = cli(
        "train", "dsae", shared / "data" / arguments[0], *arguments[1:], "--out", "m.fpgafc"
    )
    assert trained["scores"]["model"]["accuracy"] > trained["scores"]["majority"]["accuracy"] + 0.3
    built = cli("build", "m.fpgafc")
    assert built["fits"] and not any(built["mismatches"].values())
