"""Known-answer vectors: hard inputs in physical units, and what Keras itself makes of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.errors import VerificationError
from fpgafc.runtime.graph import Node, StepGraph
from fpgafc.runtime.model import KnownAnswers
from fpgafc.runtime.scaling import Scaler

KNOWN_VECTORS = 10_240


def typical_codes(codes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Drawn from the mean and covariance of `codes`: a model file holds none of the user's rows."""
    covariance = np.atleast_2d(np.cov(codes.T)) + np.eye(codes.shape[1])
    return np.rint(
        rng.multivariate_normal(codes.mean(axis=0), covariance, count, method="cholesky")
    )


def hard_inputs(
    typical: np.ndarray, scaler: Scaler, sample: Node, rng: np.random.Generator
) -> np.ndarray:
    """Physical values. Half of the rows are `typical`; the rest are made to find faults."""
    codes, shape, (lo, hi) = typical.astype(np.float64), typical.shape, sample.bounds.astype(int)
    kinds = {"typical": 0.5, "anywhere": 0.2, "extreme": 0.1, "tie": 0.2}
    kind = rng.choice(list(kinds), (shape[0], 1), p=list(kinds.values()))
    ends = [lo, hi, lo - 0.5, hi + 0.5, 9 * lo - 9, 9 * hi]
    codes = np.where(kind == "anywhere", rng.integers(lo, hi + 1, shape), codes)
    codes = np.where(kind == "extreme", np.choose(rng.integers(len(ends), size=shape), ends), codes)
    values = scaler.decode(codes + 0.5 * (kind == "tie"))
    # A third of the ties stay; the others go to the nearest float32 on either side.
    nudge = (rng.integers(-1, 2, shape) * (kind == "tie")).astype(np.float32)
    values = np.where(nudge == 0, values, np.nextafter(values, np.copysign(np.inf, nudge)))
    huge = (kind == "extreme") & (rng.random(shape) < 0.1)
    return np.where(huge, np.copysign(np.finfo(np.float32).max, codes), values).astype(np.float32)


def record_answers(
    network: Any, graph: StepGraph, scaler: Scaler, inputs: np.ndarray
) -> KnownAnswers:
    """Ask Keras, which does its own rounding, and hold the graph to the result."""
    format, (lo, hi) = graph.x.format, graph.x.bounds
    # Keras saturates the widest signals itself, but its sum x + (q - x) would lose q by a huge x.
    beyond = (hi == format.hi) * (hi - lo)
    scaled = scaler.scale(inputs).clip(lo - beyond, hi + beyond)
    answers = np.asarray(network(scaled * np.float32(2.0**-format.frac)), np.float64)
    answers = answers * 2.0**graph.y.format.frac
    wrong = (CpuEngine(graph).run(scaler.encode(inputs, graph.x)[0]) != answers).any(axis=1).sum()
    if wrong:
        raise VerificationError(
            f"the frozen graph differs from Keras on {wrong} of {len(inputs)} vectors. "
            "Keras is exact only up to 24 bits in a sum; use fewer bits or narrower layers"
        )
    return KnownAnswers(inputs, answers.astype(np.int64))
