"""Finding and running AMD's tools."""

from __future__ import annotations

import logging
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from fpgafc.runtime.tools import run
from fpgafc.vivado.scripts import DEADLINE_MINUTES

logger = logging.getLogger(__name__)

_HOMES = ("XILINX_VIVADO", "XILINX_HLS", "XILINX_VITIS")
# In order of preference. vitis-run takes no arguments for its script, so none of them gets any.
_HLS_TOOLS = {
    "vitis-run": ("--mode", "hls", "--tcl"),
    "vitis_hls": ("-f",),
    "vivado_hls": ("-f",),
}


@dataclass(frozen=True)
class Tool:
    name: str
    path: str
    options: tuple[str, ...]

    @property
    def backend(self) -> str:
        return "vivado" if self.name == "vivado_hls" else "vitis"

    def run(self, script: Path) -> None:
        log = script.with_suffix(".log")
        logger.info(
            "Running %s on %s. This can take a while; its log is %s", self.name, script, log
        )
        command = [self.path, *self.options, script.name]
        run(self.name, command, script.parent, 3 * 60 * DEADLINE_MINUTES, log)


def find_hls_tool() -> Tool | None:
    return next(filter(None, (_find(name, options) for name, options in _HLS_TOOLS.items())), None)


def find_vivado() -> Tool | None:
    return _find("vivado", ("-mode", "batch", "-nojournal", "-nolog", "-notrace", "-source"))


def _find(name: str, options: tuple[str, ...]) -> Tool | None:
    """On PATH, or where AMD's settings script says that the tools are."""
    homes = [str(Path(os.environ[home], "bin")) for home in _HOMES if os.environ.get(home)]
    path = shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), *homes]))
    return Tool(name, str(Path(path).absolute()), options) if path else None
