"""Reading what the HLS tools and Vivado report, from 2019.1 to 2025.2."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from fpgafc.runtime.errors import ToolError

_UTILIZATION = {
    "lut": "Slice LUTs",
    "ff": "Slice Registers",
    "dsp": "DSPs",
    "bram": "Block RAM Tile",
}


def read_synthesis(path: Path) -> dict[str, Any]:
    """An HLS tool's estimates. A latency that it calls `undef` is None."""
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise _unreadable(path) from error
    area = {item.tag: item.text or "0" for item in root.iterfind("AreaEstimates/Resources/*")}
    period = root.findtext("PerformanceEstimates/SummaryOfTimingAnalysis/EstimatedClockPeriod")
    if not period or not {"LUT", "FF"} <= set(area):
        raise _unreadable(path)

    def cycles(tag: str) -> int | None:
        text = root.findtext(f"PerformanceEstimates/SummaryOfOverallLatency/{tag}", "")
        return int(text) if text.isdigit() else None

    return {
        "version": root.findtext("ReportVersion/Version"),
        "period_ns": float(period),
        "latency_cycles": cycles("Worst-caseLatency"),
        "interval_cycles": cycles("Interval-max"),
        "lut": int(area["LUT"]),
        "ff": int(area["FF"]),
        "dsp": int(area.get("DSP", area.get("DSP48E", 0))),
        "bram": int(area.get("BRAM_18K", 0)) / 2,
    }


def cosimulation_passed(path: Path) -> bool:
    return _find(path, r"Verilog *\| *(Pass|Fail|NA)") == "Pass"


def read_utilization(path: Path) -> dict[str, float]:
    return {
        key: float(_find(path, rf"\| {row}\*? *\| *([\d.]+)")) for key, row in _UTILIZATION.items()
    }


def read_timing(path: Path) -> dict[str, float]:
    """The worst setup, hold and pulse-width slack, in nanoseconds."""
    figures = _find(path, r"Design Timing Summary\n(?:.*\n){1,9}? *((?:-?[\d.]+ +){11}\d+)").split()
    return {
        f"{name}_ns": float(figures[4 * k]) for k, name in enumerate(("setup", "hold", "pulse"))
    }


def _find(path: Path, pattern: str) -> str:
    match = re.search(pattern, path.read_text(errors="replace"))
    if not match:
        raise _unreadable(path)
    return match[1]


def _unreadable(path: Path) -> ToolError:
    return ToolError(f"{path} is not a report that fpgafc can read; it may be cut short")
