"""The forecasters' errors with their defaults. Name a kind, or none for both."""

import sys

import numpy as np
import pandas as pd
from common import shared, show

import fpgafc
from fpgafc.data.ageing import REFERENCE_TASK
from fpgafc.targets.synthesis import count_core

SEEDS = range(3)
BASELINES = ("persistence", "drift", "ewma", "ridge")
AGEING = {"target": "Utot", "horizon": "0.5h,6h,24h"}
FC1_PUBLISHED = [4.54e-3, 9.65e-3, 13.75e-3]  # the best of the baselines that come with the data


def row(name, runs, best=None):
    """RMSE as a mean over the runs, and its mean ratio to the best baseline at each horizon."""
    rmse = {key: np.mean([run[key]["rmse"] for run in runs], axis=0) for key in runs[0]}
    best = best or np.min([rmse[key] for key in BASELINES], axis=0)
    ratios = [np.mean(rmse["model"] / other) for other in (best, rmse["persistence"])]
    coverage = np.min(np.mean([run["model"]["coverage"] for run in runs], axis=0))
    return [name, *(1000 * rmse["model"]), *ratios, coverage]


def ageing(kind):
    fc1, fc2 = (shared(f"phm2014/{name}.csv") for name in ("FC1_30min", "FC2_6min_to_550h"))
    models = [fpgafc.train(kind, fc1, **AGEING, seed=seed) for seed in SEEDS]
    falling = pd.read_csv(fc1)
    falling["Utot (V)"] -= np.clip(falling["Time (h)"] - 693, 0, None) / 461 * 0.5
    large = fpgafc.simulate_ageing(load="steady", cells=540, step_hours=0.5).log
    rows = [
        row("FC1", [model.scores for model in models], FC1_PUBLISHED),
        row("FC1's models on FC2", [fpgafc.evaluate(m, fc2)["scores"] for m in models]),
        *(
            row(name, [fpgafc.train(kind, log, **AGEING).scores])
            for name, log in (
                ("FC2", fc2),
                ("FC1 falling 0.5 V", falling),
                ("simulated 360 V", large),
            )
        ),
    ]
    heading = ["", "0.5 h", "6 h", "24 h", "/ best baseline", "/ persistence", "least coverage"]
    show(f"{kind}: RMSE in mV", [heading, *rows])


def reference(kind):
    log, rows = fpgafc.simulate_ageing().log, []
    stacks = [fpgafc.simulate_ageing(300, seed=seed).log for seed in range(1, 21)]
    for seed in SEEDS:
        model = fpgafc.train(kind, log, **REFERENCE_TASK, seed=seed)
        rmse = {name: np.array(own["rmse"]) for name, own in model.scores.items()}
        covered = [fpgafc.evaluate(model, stack)["scores"]["model"]["coverage"] for stack in stacks]
        ratios = [np.mean(rmse["model"] / rmse[other]) for other in ("ridge", "float")]
        size = count_core(model.graph)
        rows.append(
            [
                seed,
                *(1000 * rmse["model"]),
                *ratios,
                np.min(covered),
                np.max(covered),
                size.lut,
                size.dsp,
            ]
        )
    heading = [
        "seed",
        *REFERENCE_TASK["horizon"],
        "/ ridge",
        "/ float",
        "coverage from",
        "to",
        "LUT",
        "DSP",
    ]
    show(f"{kind}: simulated reference task", [heading, *rows, ["mean", *np.mean(rows, 0)[1:]]])


def main(kinds=("tcn-gru", "lstm")):
    for kind in kinds:
        reference(kind)
        ageing(kind)


if __name__ == "__main__":
    main(sys.argv[1:] or ("tcn-gru", "lstm"))
