"""`verify` for the kinds that run on the board's processor."""

from __future__ import annotations

import logging
from dataclasses import dataclass

from fpgafc.runtime.errors import VerificationError
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.window_engine import TOLERANCE, WindowEngine, errors_from
from fpgafc.runtime.window_graph import WindowGraph
from fpgafc.targets.arm import cross

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ArmVerification:
    vectors: int
    mismatches: dict[str, int]  # for each stage, the vectors that are beyond the tolerance
    largest_error: dict[str, float]  # as a share of the largest forecast
    tolerance: float
    not_run: list[str]
    cycles_per_sample: None = None
    latency_cycles: None = None


def verify_arm(model: FrozenModel, graph: WindowGraph) -> ArmVerification:
    known, codes = model.known, model.known_codes()
    found, not_run = {"host": WindowEngine(graph).run(codes, 0, known.fresh)}, []
    if cross.can_emulate():
        logger.info("Running the known answers on an emulated Cortex-A9")
        found["arm"] = cross.emulate(graph, codes, known.fresh)
    else:
        not_run.append(f"The emulated Cortex-A9, which needs {cross.COMPILER} and {cross.EMULATOR}")
    errors = {stage: errors_from(own, known.outputs, graph) for stage, own in found.items()}
    result = ArmVerification(
        len(codes),
        {stage: int((own > TOLERANCE).sum()) for stage, own in errors.items()},
        {stage: float(own.max()) for stage, own in errors.items()},
        TOLERANCE,
        not_run,
    )
    if failed := [f"{stage} on {count}" for stage, count in result.mismatches.items() if count]:
        raise VerificationError(
            f"of {len(codes)} vectors, Keras differs by more than {TOLERANCE:g} from "
            f"{', '.join(failed)}. Do not deploy this model",
            result,
        )
    return result
