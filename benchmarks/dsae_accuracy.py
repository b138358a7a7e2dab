"""The classifier's accuracy with its defaults, as a mean of 5 seeds."""

import numpy as np
import pandas as pd
from common import shared, show

import fpgafc
from fpgafc.data.bench import BINS, HFR
from fpgafc.models.classifier import fit_classifier
from fpgafc.models.settings import DsaeSettings
from fpgafc.runtime.model import Classes
from fpgafc.targets.estimate import estimate_resources

SEEDS = range(5)
PREDICTORS = ("model", "float", "logistic", "majority")


def simulated(seed):
    return [
        fpgafc.train("dsae", fpgafc.simulate_bench(seed=seed), target=HFR, bins=BINS, seed=seed)
    ]


def faults(seed):
    log = shared("faults/eis_faults.csv")
    return [fpgafc.train("dsae", log, target="State", split="class-tail", seed=seed)]


def resistance(seed):
    table = pd.read_csv(shared("hfr/stack_hfr.csv"))
    task = Classes([0, 1, 2], [115, 123])
    classes, fold = np.digitize(table.pop("HFR"), task.bins), np.arange(len(table)) // 25 % 4
    names = {"features": list(table), "target": "HFR", "task": task}
    return [
        fit_classifier(table.to_numpy(), classes, fold == k, settings=DsaeSettings(seed), **names)
        for k in range(4)
    ]


def main():
    for task in (simulated, faults, resistance):
        scores = [
            [np.mean([model.scores[name]["accuracy"] for model in models]) for name in PREDICTORS]
            + [np.mean([estimate_resources(model.graph).lut for model in models])]
            for models in map(task, SEEDS)
        ]
        rows = [[f"seed {seed}", *row] for seed, row in zip(SEEDS, scores, strict=True)]
        show(
            task.__name__,
            [["", *PREDICTORS, "LUTs, estimated"], *rows, ["mean", *np.mean(scores, axis=0)]],
        )


if __name__ == "__main__":
    main()
