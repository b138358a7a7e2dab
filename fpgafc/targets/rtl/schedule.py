"""Cutting the wires into pipeline stages."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_matrix

from fpgafc.targets.rtl.netlist import Wire


@dataclass(frozen=True)
class Schedule:
    stages: int
    stage_of: dict[Wire, int]


def count_stages(wires: list[Wire], stage_delay: float) -> int:
    """The fewest stages in which no path takes longer than `stage_delay`."""
    earliest: dict[Wire, int] = {}
    for wire, too_far in _cuts(wires, stage_delay).items():
        starts = [earliest[arg] for arg in wire.args] + [earliest[far] + 1 for far in too_far]
        earliest[wire] = max(starts, default=0)
    return max(earliest.values()) + 1


def schedule(wires: list[Wire], outputs: list[Wire], stage_delay: float) -> Schedule:
    """Among the shortest pipelines, the one with the fewest register bits.

    Every constraint bounds a difference of two stages, so the linear program's corners are whole.
    """
    stages, count = count_stages(wires, stage_delay), len(wires)
    made = {wire: index for index, wire in enumerate(wires)}  # the stage that computes it
    last = {wire: index + count for wire, index in made.items()}  # the last stage that reads it
    gaps = [(made[wire], last[wire], 0) for wire in wires]
    for wire, too_far in _cuts(wires, stage_delay).items():
        gaps += [(made[far], made[wire], 1) for far in too_far]
        gaps += [(made[arg], made[wire], 0) for arg in wire.args]
        gaps += [(made[wire], last[arg], 0) for arg in wire.args]
    earlier, later, least = np.array(gaps).T
    rows = np.tile(np.arange(len(gaps)), 2)
    matrix = coo_matrix(
        (np.repeat([1, -1], len(gaps)), (rows, np.concatenate([earlier, later]))),
        shape=(len(gaps), 2 * count),
    )
    bounds = np.tile([0, stages - 1], (2 * count, 1))
    bounds[[made[wire] for wire in wires if not wire.args]] = 0
    bounds[[last[wire] for wire in outputs]] = stages - 1
    widths = np.array([wire.width for wire in wires])
    cost = np.concatenate([-widths, widths])
    solution = linprog(cost, matrix, -least, bounds=bounds, method="highs-ds").x
    return Schedule(stages, {wire: round(solution[made[wire]]) for wire in wires})


def _cuts(wires: list[Wire], stage_delay: float) -> dict[Wire, list[Wire]]:
    """For each wire, the nearest ancestors that are too far away to share its stage."""
    within: dict[Wire, dict[Wire, float]] = {}
    cuts = {}
    for wire in wires:
        own = min(wire.delay, stage_delay)
        paths = {wire: own}
        for arg in wire.args:
            for ancestor, delay in within[arg].items():
                paths[ancestor] = max(paths.get(ancestor, 0.0), delay + own)
        within[wire] = {near: delay for near, delay in paths.items() if delay <= stage_delay}
        cuts[wire] = [far for far, delay in paths.items() if delay > stage_delay]
    return cuts
