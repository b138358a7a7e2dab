"""Checking Vivado's hardware hand-off (`.hwh`) before any register is touched.

On a Zynq, an access to an address where nothing answers takes the whole board down.
"""

from __future__ import annotations

from pathlib import Path
from xml.etree import ElementTree

from fpgafc.runtime.errors import DeviceError

DMA_CELL, ACCELERATOR_CELL = "dma", "accelerator"
DMA_SETTINGS = {
    "c_include_sg": 0,
    "c_sg_length_width": 26,
    "c_include_mm2s": 1,
    "c_include_s2mm": 1,
    "c_m_axi_mm2s_data_width": 64,
    "c_m_axis_mm2s_tdata_width": 64,
    "c_m_axi_s2mm_data_width": 64,
    "c_s_axis_s2mm_tdata_width": 64,
}


def read_handoff(path: Path) -> dict[str, int]:
    """The base address of the DMA and of the accelerator."""
    try:
        root = ElementTree.parse(path).getroot()
        addresses = {
            span.attrib["INSTANCE"]: int(span.attrib["BASEVALUE"], 16)
            for span in root.iterfind(".//MEMRANGE[@MEMTYPE='REGISTER']")
        }
    except (OSError, ElementTree.ParseError, KeyError, ValueError) as error:
        raise DeviceError(f"{path} is missing or damaged ({error}); copy it again") from None
    if not {DMA_CELL, ACCELERATOR_CELL} <= set(addresses):
        raise DeviceError(
            f"{path} is not from an fpgafc overlay: it maps {', '.join(addresses) or 'nothing'}, "
            f"not {DMA_CELL} and {ACCELERATOR_CELL}"
        )
    found = {
        parameter.get("NAME", "").lower(): parameter.get("VALUE")
        for parameter in root.iterfind(f".//MODULE[@INSTANCE='{DMA_CELL}']/PARAMETERS/PARAMETER")
    }
    for name, value in DMA_SETTINGS.items():
        if found.get(name) != str(value):
            raise DeviceError(f"in {path} the DMA has {name} = {found.get(name)}, not {value}")
    return addresses
