"""Telling at once that a model is too large for the chip, and how to shrink it."""

from __future__ import annotations

import shlex

from fpgafc.runtime.model import FrozenModel, Outputs
from fpgafc.targets.estimate import estimate_resources
from fpgafc.targets.synthesis import BUDGET, PART

_DOUBT = 1.25  # the estimate can be this much too high, so nearer the limit Yosys decides


def misfit(model: FrozenModel, file: object) -> str | None:
    size = estimate_resources(model.step_graph)
    if size.lut <= _DOUBT * BUDGET.lut and size.dsp <= BUDGET.dsp:
        return None
    return (
        f"This design needs about {size.lut:,} LUTs and {size.dsp:,} DSPs, and the {PART} has "
        f"{BUDGET.lut:,} and {BUDGET.dsp}. {remedy(model, file)}"
    )


def remedy(model: FrozenModel, file: object) -> str:
    if isinstance(model.task, Outputs):
        return "Give the network fewer units or bits, or prune it, and import it again"
    data = model.training.get("files") or ["DATA"]
    command = ["fpgafc", "compress", str(file), *data, "--out", "smaller.fpgafc"]
    return f"Shrink it with: {shlex.join(command)}"
