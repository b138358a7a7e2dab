"""Loading an overlay's folder onto the real board, through pynq."""

from __future__ import annotations

import json
import weakref
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from fpgafc.runtime.driver import Driver
from fpgafc.runtime.errors import DeviceError
from fpgafc.runtime.handoff import ACCELERATOR_CELL, DMA_CELL, read_handoff
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.registers import SHELL_ADDRESS_BITS
from fpgafc.runtime.tools import is_arm

OVERLAY_MODEL, RECORD = "model.fpgafc", "overlay.json"
BITSTREAM, HANDOFF = "overlay.bit", "overlay.hwh"  # pynq wants one stem for both
_SELF_TEST_VECTORS = 2048

_drivers: weakref.WeakSet[Driver] = weakref.WeakSet()


def on_board() -> bool:
    return is_arm() and find_spec("pynq") is not None


def open_overlay(folder: Path | None, model: FrozenModel) -> Driver:
    """Check the files, program the FPGA, check its clock and identity, and test it."""
    if folder is None or not all((folder / name).exists() for name in (RECORD, BITSTREAM)):
        raise DeviceError(
            "there is no bitstream for this model. Run `fpgafc build` where Vivado is installed "
            'and load its folder in overlays, or use on="cpu" (--on cpu) for the same bits'
        )
    addresses, clock_mhz = read_handoff(folder / HANDOFF), _recorded_clock(folder, model)
    for earlier in list(_drivers):  # the FPGA holds one design, and must be idle to take another
        earlier.close()
    try:
        import pynq

        pynq.Overlay(str((folder / BITSTREAM).absolute()))
    except ImportError:
        raise DeviceError(
            'this is not a PYNQ board; use on="cpu", or on="rtl" to simulate'
        ) from None
    except (OSError, RuntimeError) as error:
        raise DeviceError(
            f"pynq could not load the overlay ({error}). Run from Jupyter, or as root after "
            "`source /etc/profile.d/pynq_venv.sh; source /etc/profile.d/xrt_setup.sh`"
        ) from error
    _set_clock(pynq.Clocks, clock_mhz)
    driver = Driver(model.step_graph, _PynqDevice(pynq, addresses))
    _drivers.add(driver)
    try:
        _self_test(driver, model)
    except BaseException:
        driver.close()
        raise
    return driver


def _recorded_clock(folder: Path, model: FrozenModel) -> float:
    try:
        record = json.loads((folder / RECORD).read_text())
        built_for, clock_mhz = int(record["fingerprint"], 16), float(record["clock_mhz"])
    except (ValueError, LookupError, TypeError) as error:
        raise DeviceError(f"{folder / RECORD} is damaged ({error}); copy it again") from None
    if built_for != model.step_graph.fingerprint:
        raise DeviceError(f"the bitstream in {folder} was built from another model; build it again")
    return clock_mhz


def _set_clock(clocks: Any, timed_mhz: float) -> None:
    """pynq copies only the divisors, which give another clock if Vivado assumed another PLL."""

    def is_right() -> bool:
        return bool(0.9 * timed_mhz <= clocks.fclk0_mhz <= 1.001 * timed_mhz)

    if not is_right():
        clocks.fclk0_mhz = 1000 / np.ceil(1000 / timed_mhz - 1e-3)
    if not is_right():
        raise DeviceError(
            f"the FPGA's clock is {clocks.fclk0_mhz:g} MHz, and the overlay was timed for "
            f"{timed_mhz:g} MHz; is this a PYNQ-Z2 with its stock boot image?"
        )


def _self_test(driver: Driver, model: FrozenModel) -> None:
    rows, known = slice(_SELF_TEST_VECTORS), model.known
    codes = model.scaler.encode(known.inputs[rows], model.step_graph.x)[0]
    wrong = np.any(driver.run(codes, 0, known.fresh[rows]) != known.outputs[rows], axis=1).sum()
    if wrong:
        raise DeviceError(
            f"the FPGA gave wrong answers to {wrong} of {len(codes)} known vectors; "
            "check the power supply, or build at a slower --clock"
        )
    driver.write_state(0, np.zeros(model.step_graph.state_size, np.int64))


class _PynqDevice:
    def __init__(self, pynq: Any, addresses: dict[str, int]) -> None:
        self._pynq = pynq
        self.dma = pynq.MMIO(addresses[DMA_CELL], 1 << SHELL_ADDRESS_BITS)
        self.shell = pynq.MMIO(addresses[ACCELERATOR_CELL], 1 << SHELL_ADDRESS_BITS)

    def allocate(self, beats: int) -> Any:
        try:
            return self._pynq.allocate((beats,), np.uint64)
        except (RuntimeError, MemoryError, OSError) as error:
            raise DeviceError(
                f"no memory for a DMA buffer of {8 * beats} bytes ({error}); "
                "shut down other notebooks that use the FPGA"
            ) from error

    def close(self) -> None:
        """The design stays in the FPGA."""
