"""`verify`: every stage against the answers that Keras gave when the model was frozen."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fpgafc.runtime.compiled import CompiledEngine
from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.driver import Driver
from fpgafc.runtime.engine import MAX_STREAMS, Engine
from fpgafc.runtime.errors import InputError, VerificationError
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.tools import find_compiler
from fpgafc.runtime.window_graph import WindowGraph
from fpgafc.runtime.wire import WireFormat
from fpgafc.sim.board import VirtualBoard
from fpgafc.targets.hls.engine import HlsEngine
from fpgafc.targets.hls.project import BACKENDS
from fpgafc.workflows.fit_check import misfit
from fpgafc.workflows.load import ModelSource, as_model
from fpgafc.workflows.verify_arm import ArmVerification, verify_arm

logger = logging.getLogger(__name__)

_HLS_STAGES = dict(zip(BACKENDS, ("hls", "hls_vivado"), strict=True))


@dataclass(frozen=True)
class Verification:
    vectors: int
    mismatches: dict[str, int]  # for each stage, the vectors with any wrong bit
    cycles_per_sample: float  # of the shell and core, over one long batch, of 64 streams in turn
    single_stream_cycles_per_sample: float | None  # where each step waits for the one before
    latency_cycles: int  # of the core
    simulator: str
    origin: str = "RTL simulation of the rtl engine"


def verify(model: ModelSource, **sources: Any) -> Verification | ArmVerification:
    """Raise VerificationError on one wrong bit or, for the ARM, an error beyond its tolerance."""
    frozen = as_model(model)
    if isinstance(frozen.graph, WindowGraph):
        return verify_arm(frozen, frozen.graph)
    if problem := misfit(frozen, "MODEL" if model is frozen else model):
        raise InputError(problem)
    return verify_hardware(frozen, **sources)


def verify_hardware(
    model: FrozenModel,
    *,
    hls_project: Path | None = None,
    design: Mapping[str, str] | None = None,
) -> Verification:
    """On fresh sources, or on a folder from `hls_projects/` or the Verilog of a `design`."""
    graph, known, codes = model.step_graph, model.known, model.known_codes()
    find_compiler()
    everything, sequence = np.arange(len(codes)), np.cumsum(known.fresh) - 1
    # With state, the first sequence is long and runs alone; the others also run side by side.
    alone, others = (
        (everything[sequence == 0], everything[sequence > 0]) if graph.states else (everything,) * 2
    )
    rng = np.random.default_rng(0)
    streams = rng.permutation(MAX_STREAMS)[sequence]

    def count_wrong(engine: Engine, *batches: np.ndarray) -> int:
        outputs = (engine.run(codes[rows], streams[rows], known.fresh[rows]) for rows in batches)
        wrong = (found != known.outputs[rows] for found, rows in zip(outputs, batches, strict=True))
        return sum(int(flags.any(axis=1).sum()) for flags in wrong)

    def check_hls(backend: str) -> int:
        return count_wrong(
            HlsEngine(graph, backend, hls_project and hls_project / backend), everything
        )

    logger.info("Compiling the C simulations and the virtual board")
    with ThreadPoolExecutor(1) as pool:
        hls = {stage: pool.submit(check_hls, backend) for backend, stage in _HLS_STAGES.items()}
        board = VirtualBoard(design) if design else VirtualBoard.for_graph(graph)
        wire = WireFormat(graph)
        whole_batch = 8 * len(codes) * max(wire.sample.beats, wire.y.beats)
        with closing(Driver(graph, board, transfer_bytes=whole_batch)) as driver:
            wrong = count_wrong(driver, alone)
            rate = single = round(driver.batch_cycles / len(alone), 4)
            if graph.states:
                turn = others - np.flatnonzero(known.fresh)[sequence[others]]
                wrong += count_wrong(driver, others[np.argsort(turn, kind="stable")])
                rate = round(driver.batch_cycles / len(others), 4)
            latency = driver.latency_cycles
            board.disturb(gaps=0.3, stalls=0.5)
            stalled = count_wrong(driver, _shuffled(others, sequence[others], rng))
        mismatches = {
            "cpu": count_wrong(CpuEngine(graph), everything),
            "cpu_compiled": count_wrong(CompiledEngine(graph), everything),
            **{stage: job.result() for stage, job in hls.items()},
            "rtl": wrong,
            "rtl_stalled": stalled,
        }
    result = Verification(
        len(codes), mismatches, rate, single if graph.states else None, latency, board.simulator
    )
    if failed := [f"{stage} on {count}" for stage, count in mismatches.items() if count]:
        raise VerificationError(
            f"not bit-exact: of {len(codes)} vectors, Keras differs from {', '.join(failed)}. "
            "Do not deploy this design",
            result,
        )
    return result


def _shuffled(rows: np.ndarray, sequence: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The sequences interleaved at random, each still in its own order."""
    shuffled = np.empty_like(rows)
    shuffled[np.argsort(rng.permutation(sequence), kind="stable")] = rows
    return shuffled
