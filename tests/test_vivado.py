"""The Tcl scripts under tclsh against stand-ins, and the parsers on real reports."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from graphs import with_one_weight_changed

import fpgafc
from fpgafc.runtime.errors import DeviceError, ToolError, VerificationError
from fpgafc.runtime.handoff import read_handoff
from fpgafc.runtime.tools import read_files
from fpgafc.targets.rtl.core import generate_core
from fpgafc.vivado import reports


@pytest.fixture
def out(tmp_path):
    return tmp_path / "my builds [1]"


def names(commands):
    return [command[1] for command in commands]


@pytest.mark.parametrize(
    ("tool", "year"),
    [("vitis-run", 2024.1), ("vitis_hls", 2022.2), ("vitis_hls", 2020.2), ("vivado_hls", 2020.1)],
)
def test_each_generation_builds_in_a_path_with_spaces(tool, year, vendor, dsae, out):
    commands = vendor("vivado", tool, core=generate_core(dsae.graph).verilog, year=year)
    built = fpgafc.build(dsae, out=out, name="hfr $x {")
    overlay, order = Path(built.overlay), names(commands())
    assert order.index("csynth_design") < order.index("cosim_design") < order.index("launch_runs")
    assert built.not_run == ["A real board"] and built.clock_mhz == 100
    for name in ("overlay.bit", "overlay.hwh", "overlay.tcl", "ip/component.xml"):
        assert (overlay / name).exists()
    assert set(read_handoff(overlay / "overlay.hwh")) == {"dma", "accelerator"}
    assert all(figure in Path(built.report).read_text() for figure in ("7,777", "6,543"))


def test_stages_resume_and_run_again_when_their_inputs_change(vendor, dsae, out):
    commands = vendor("vivado", "vitis_hls", core=generate_core(dsae.graph).verilog, progress="40%")
    with pytest.raises(ToolError, match=r"(?s)build\.log.*too many LUTs"):
        fpgafc.build(dsae, out=out)
    assert "csynth_design" in names(commands())
    vendor(progress="100%")
    first = fpgafc.build(dsae, out=out)
    assert {command[0] for command in commands()} == {"vivado"}
    rescaled = replace(dsae, target="another name, but the same hardware")
    assert fpgafc.build(rescaled, out=out).bitstream == first.bitstream and not commands()

    later = fpgafc.build(dsae, out=out, clock_mhz=130, vendor_tools=False)
    assert later.bitstream is None and later.clock_mhz == 125 and not commands()
    assert [path.parent.name for path in out.rglob("*.bit")] == ["previous"]


def test_failed_setup_builds_again_at_the_clock_that_the_slack_allows(vendor, dsae, out):
    commands = vendor("vivado", critical_ns=12.3)
    built = fpgafc.build(dsae, out=out, engine="rtl")
    assert names(commands()).count("validate_bd_design") == 2
    assert built.clock_mhz == built.vivado["clock_mhz"] == pytest.approx(1000 / 13)


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [
        ({"hold_ns": -0.2}, ToolError, "hold timing fails"),
        ({"cosim": "Fail"}, ToolError, "co-simulation did not pass"),
        ({"wrong": True}, VerificationError, "Keras differs from rtl"),
    ],
)
def test_a_failure_never_yields_an_overlay(script, error, message, vendor, dsae, out):
    graph = with_one_weight_changed(dsae.graph, 0) if "wrong" in script else dsae.graph
    vendor("vivado", "vitis-run", core=generate_core(graph).verilog, **script)
    with pytest.raises(error, match=message):
        fpgafc.build(dsae, out=out)
    # Nor does running the script by hand afterwards.
    options = ["-mode", "batch", "-nojournal", "-nolog", "-notrace", "-source", "build.tcl"]
    assert subprocess.run(["vivado", *options], cwd=out / "overlays/dsae/vivado").returncode
    assert not list(out.rglob("*.bit"))


def test_the_folders_build_by_themselves_elsewhere(vendor, dsae, out, tmp_path):
    vendor("vivado", "vitis_hls", core=generate_core(dsae.graph).verilog)
    fpgafc.build(dsae, out=out, vendor_tools=False)
    moved = out.rename(tmp_path / "another machine")
    options = ["-mode", "batch", "-nojournal", "-nolog", "-notrace", "-source"]
    subprocess.run(["vitis_hls", "-f", "hls_projects/dsae/vitis/build.tcl"], cwd=moved, check=True)
    subprocess.run(["vivado", *options, "overlays/dsae/vivado/build.tcl"], cwd=moved, check=True)
    assert fpgafc.build(dsae, out=moved, vendor_tools=False).bitstream

    rtl = moved / "overlays/dsae/rtl"
    if shutil.which("iverilog"):
        command = [
            "iverilog",
            "-g2005",
            "-o",
            tmp_path / "compiled",
            "-s",
            "fpgafc_accelerator",
            *read_files(rtl),
        ]
        assert subprocess.run(command, cwd=rtl, capture_output=True, text=True).stderr == ""


def test_every_setting_exists_in_a_real_hand_off(vendor, dsae, out, shared):
    commands = vendor("vivado")
    fpgafc.build(dsae, out=out, engine="rtl")
    recorded = " ".join(" ".join(command) for command in commands() if command[1] == "set_property")
    real = (shared / "vendor-output/hwh/dma_tutorial.hwh").read_text()
    settings = re.findall(r"CONFIG\.(\w+) (\{[^}]*\}|\S+)", recorded)
    assert len(settings) > 25
    for name, value in settings:
        assert f'NAME="{name}"' in real
        if name.startswith("PCW_"):
            assert f'NAME="{name}" VALUE="{value.strip("{}").removesuffix(".0")}"' in real


def test_the_parsers_read_every_real_report(shared):
    folder = shared / "vendor-output/reports"
    found = {path.name: reports.read_synthesis(path) for path in folder.glob("*.xml")}
    assert len(found) == 5 and all(
        own["lut"] > 0 and own["period_ns"] > 0 for own in found.values()
    )
    example = found["vitis_axis_example_csynth.xml"]
    assert (example["lut"], example["ff"], example["latency_cycles"]) == (218, 149, None)
    assert found["vitis_2025_snn_top_csynth.xml"]["latency_cycles"] > 1 << 32
    assert found["hls4ml_myproject_csynth.xml"]["dsp"] > 0
    assert not reports.cosimulation_passed(folder / "vivado_hls_cosim_fail.rpt")
    used = reports.read_utilization(folder / "hls4ml_vivado_synth_utilization.rpt")
    assert used == {"lut": 1526, "ff": 2428, "dsp": 66, "bram": 0}
    timing = reports.read_timing(folder / "vivado_2025_timing_summary_hold_fail.rpt")
    assert timing == {"setup_ns": 0.822, "hold_ns": -0.267, "pulse_ns": 1.968}
    with pytest.raises(ToolError, match="not a report"):
        reports.read_timing(folder / "vivado_hls_cosim_fail.rpt")


def test_real_hand_offs_are_read_and_told_from_ours(shared, tmp_path):
    for path in (shared / "vendor-output/hwh").glob("*.hwh"):
        with pytest.raises(DeviceError, match=r"it maps .*dma"):
            read_handoff(path)
    text = (shared / "vendor-output/hwh/dma_axis_ip_example.hwh").read_text()
    text = text.replace('INSTANCE="axi_dma"', 'INSTANCE="dma"')
    (tmp_path / "a.hwh").write_text(text.replace('INSTANCE="example_0"', 'INSTANCE="accelerator"'))
    with pytest.raises(DeviceError, match=r"data_width = 32, not 64"):
        read_handoff(tmp_path / "a.hwh")
