"""Back-tests of remaining life, beside a straight line."""

import sys

import numpy as np
from common import shared, show

import fpgafc
from fpgafc.data.ageing import SHAPES
from fpgafc.prognosis.life import Health, backtest, backtest_scores

# The estimator has the first three shapes among its own, but neither the knee nor the break-in.
# It was developed on seeds 1000 to 1099; pass a first seed to see those.
STACKS, FIRST_SEEDS = 50, (0, 2000)
HEADING = ["", "cases", "error, h", "|%Er|", "PHM score", "alpha-lambda", "horizon, h", "coverage"]
METRICS = [
    "median_error_hours",
    "median_error_percent",
    "phm_score",
    "alpha_lambda",
    "prognostic_horizon_hours",
]


def health_of(log):
    log = fpgafc.read_log(log)
    return Health.of(log.hours(assumed_unit=1), log.numbers("Utot"))


def rows_of(name, cases):
    scores = backtest_scores(cases)
    return [
        [
            f"{name}, {key}",
            len(cases),
            *(scores[key][m] for m in METRICS),
            scores[key].get("coverage", ""),
        ]
        for key in ("model", "line")
    ]


def simulated(first):
    by_shape = {shape: [] for shape in SHAPES}
    for seed in range(first, first + STACKS):
        shape = list(SHAPES)[seed % len(SHAPES)]
        run = fpgafc.simulate_ageing(2000, load="steady", step_hours=0.25, shape=shape, seed=seed)
        health = health_of(run.log)
        for drop in (3.5, 4.5, 5.5):  # origins up to the first crossing, while life is in question
            end = health.true_life(drop, 0) or 0
            by_shape[shape] += backtest(health, [drop], np.arange(300, end, 200))
    rows = [row for shape, cases in by_shape.items() if cases for row in rows_of(shape, cases)]
    everything = [case for cases in by_shape.values() for case in cases]
    title = f"{STACKS} simulated stacks, from seed {first}"
    show(title, [HEADING, *rows, *rows_of("all", everything)])
    return everything


if __name__ == "__main__":
    cases = [case for first in sys.argv[1:] or FIRST_SEEDS for case in simulated(int(first))]
    show("Together", [HEADING, *rows_of("all", cases)])
    if not sys.argv[1:]:
        fc1 = health_of(shared("phm2014/FC1_30min.csv"))
        cases = backtest(fc1, [2, 2.5, 3, 3.5], np.arange(300, fc1.hours[-1], 25))
        show("FC1", [HEADING, *rows_of("FC1", cases)])
        fc2 = fpgafc.read_log(shared("phm2014/FC2_6min_to_550h.csv"), time="Time (h)")
        life = fpgafc.rul(fc2, target="power", drop=[3.5, 4, 4.5, 5, 5.5])
        lives = zip(*(life[k] for k in ("drop", "rul_median", "rul_low", "rul_high")), strict=True)
        show("FC2's power at 550 h", [["drop, %", "median hours", "from", "to"], *lives])
