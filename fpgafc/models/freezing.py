"""Known-answer vectors: hard inputs in physical units, and what Keras itself makes of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from fpgafc.models.framework import tf
from fpgafc.runtime.compiled import processor_engine
from fpgafc.runtime.errors import VerificationError
from fpgafc.runtime.graph import Node, StepGraph
from fpgafc.runtime.model import KnownAnswers
from fpgafc.runtime.scaling import Scaler

KNOWN_VECTORS, KNOWN_STREAMS = 10_240, 64


def known_answers(
    network: Any, graph: StepGraph, scaler: Scaler, codes: np.ndarray, seed: int
) -> KnownAnswers:
    """Ask Keras, which does its own rounding, and hold the graph to the result.

    `codes` are typical inputs. A graph with state gets one long sequence and many short ones.
    """
    rng, format, (lo, hi) = np.random.default_rng(seed), graph.x.format, graph.x.bounds
    shapes = [(1,) * (len(network.input_shape) - 2) + (KNOWN_VECTORS,)]
    shapes += [(KNOWN_STREAMS, KNOWN_VECTORS // KNOWN_STREAMS)] * bool(graph.states)
    inputs, answers, fresh = [], [], []
    ask = tf.function(network, reduce_retracing=True)
    for shape in shapes:
        inputs.append(hard_inputs(codes, KNOWN_VECTORS, scaler, graph.x, rng))
        # Keras saturates the widest signals itself, but its x + (q - x) would lose q by a huge x.
        beyond = (hi == format.hi) * (hi - lo)
        scaled = scaler.scale(inputs[-1]).clip(lo - beyond, hi + beyond) * np.float32(
            2.0**-format.frac
        )
        answers.append(np.reshape(ask(scaled.reshape(*shape, -1)), (KNOWN_VECTORS, -1)))
        fresh.append(np.arange(KNOWN_VECTORS) % shape[-1] == 0)
    outputs = np.vstack(answers).astype(np.float64) * 2.0**graph.y.format.frac
    known = KnownAnswers(np.vstack(inputs), outputs.astype(np.int64), np.concatenate(fresh))
    ours = processor_engine(graph).run(scaler.encode(known.inputs, graph.x)[0], 0, known.fresh)
    if wrong := np.any(ours != outputs, axis=1).sum():
        raise VerificationError(
            f"the frozen graph differs from Keras on {wrong} of {len(ours)} vectors, "
            "so the model was not saved"
        )
    return known


def _typical_codes(codes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Drawn from the mean and covariance of `codes`: a model file holds none of the user's rows."""
    covariance = np.atleast_2d(np.cov(codes.T)) + np.eye(codes.shape[1])
    return np.rint(
        rng.multivariate_normal(codes.mean(axis=0), covariance, count, method="cholesky")
    )


def hard_inputs(
    codes: np.ndarray, count: int, scaler: Scaler, sample: Node, rng: np.random.Generator
) -> np.ndarray:
    """Physical values. Half of the rows are like `codes`; the rest are made to find faults."""
    typical = _typical_codes(codes, count, rng)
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
