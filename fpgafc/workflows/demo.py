"""`demo`: the whole flow on simulated data."""

from __future__ import annotations

import logging
from pathlib import Path

from fpgafc.data.bench import BINS, HFR, simulate_bench
from fpgafc.data.write import write_csv
from fpgafc.runtime.files import PathLike
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.tools import find_compiler
from fpgafc.workflows.build import Build, build
from fpgafc.workflows.build_arm import ArmBuild
from fpgafc.workflows.train import train

logger = logging.getLogger(__name__)


def demo(out: PathLike = "fpgafc-demo") -> tuple[FrozenModel, Build | ArmBuild]:
    """Simulate a bench, train the DSAE on it, then verify and build that, all in `out`."""
    find_compiler()
    log, file = Path(out, "simulated_bench.csv"), Path(out, "demo.fpgafc")
    logger.info("Simulating a test bench")
    write_csv(simulate_bench(), log)
    return train("dsae", log, target=HFR, bins=BINS, out=file), build(
        file, out=out, vendor_tools=False
    )
