"""`verify`: every stage against the answers that Keras gave when the model was frozen."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.driver import Driver
from fpgafc.runtime.engine import Engine
from fpgafc.runtime.errors import VerificationError
from fpgafc.runtime.wire import WireFormat
from fpgafc.sim.board import VirtualBoard
from fpgafc.targets.hls.engine import HlsEngine
from fpgafc.targets.hls.project import BACKENDS
from fpgafc.targets.tools import find_compiler
from fpgafc.workflows.load import ModelSource, as_model

logger = logging.getLogger(__name__)

_HLS_STAGES = dict(zip(BACKENDS, ("hls", "hls_vivado"), strict=True))


@dataclass(frozen=True)
class Verification:
    vectors: int
    mismatches: dict[str, int]  # for each stage, the vectors with any wrong bit
    cycles_per_sample: float  # of the shell and core, over one long batch
    latency_cycles: int  # of the core
    simulator: str
    origin: str = "RTL simulation of the rtl engine"


def verify(
    model: ModelSource,
    *,
    hls_project: Path | None = None,
    design: Mapping[str, str] | None = None,
) -> Verification:
    """Raise VerificationError on one wrong bit.

    The hardware sources are generated afresh, unless a folder from `hls_projects/` or the Verilog
    files of a `design` are given.
    """
    model = as_model(model)
    graph, codes, expected = model.graph, model.known_codes(), model.known.outputs
    find_compiler()

    def count_wrong(engine: Engine) -> int:
        return int(np.any(engine.run(codes) != expected, axis=1).sum())

    def check_hls(backend: str) -> int:
        return count_wrong(HlsEngine(graph, backend, hls_project and hls_project / backend))

    logger.info("Compiling the C simulations and the virtual board")
    with ThreadPoolExecutor(1) as pool:
        hls = {stage: pool.submit(check_hls, backend) for backend, stage in _HLS_STAGES.items()}
        board = VirtualBoard(design) if design else VirtualBoard.for_graph(graph)
        mismatches = {"cpu": count_wrong(CpuEngine(graph))}
        mismatches |= {stage: job.result() for stage, job in hls.items()}
    wire = WireFormat(graph)
    whole_batch = 8 * len(codes) * max(wire.sample.beats, wire.y.beats)
    with closing(Driver(graph, board, transfer_bytes=whole_batch)) as driver:
        mismatches["rtl"] = count_wrong(driver)
        rate, latency = driver.batch_cycles / len(codes), driver.latency_cycles
        board.disturb(gaps=0.3, stalls=0.5)
        mismatches["rtl_stalled"] = count_wrong(driver)
    result = Verification(len(codes), mismatches, round(rate, 4), latency, board.simulator)
    if failed := [f"{stage} on {count}" for stage, count in mismatches.items() if count]:
        raise VerificationError(
            f"not bit-exact: of {len(codes)} vectors, Keras differs from {', '.join(failed)}. "
            "Do not deploy this design",
            result,
        )
    return result
