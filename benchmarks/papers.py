"""Fills in the tables of docs/papers.md. It takes about 50 minutes, and resumes.

Name some kinds to make only their runs, for instance on another core.
"""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import shared

import fpgafc
from fpgafc.data.ageing import REFERENCE_TASK
from fpgafc.models.settings import FORECASTERS

PAGE, RUNS, SEEDS = Path("docs/papers.md"), Path("fpgafc-compare"), range(5)
AGEING = {"target": "Utot", "horizon": "0.5h,6h,24h"}
# What each paper adds to its protocol, as far as FC1 has it.
PAPERS = {
    "tcn-gru": {"features": ["DoutAIR", "TinH2"], "train_fractions": [0.8]},
    "bl-datransformer": {"scheme": 7, "train_fractions": [0.7]},
    "redl": {"features": [], "window": 50},
    "tabnet": {
        "features": ["TinH2", "ToutH2", "TinAIR", "ToutAIR", "TinWAT", "I", "PoutAIR", "HrAIRFC"],
        "train_fractions": [0.5],
    },
}


def markdown(rows):
    lines = [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def fc1_then_fc2(fc1, fc2):
    """As the REDL paper has it: all of FC1 to train on and, after a stop, FC2 to test on."""
    first, second = (
        pd.DataFrame({"Time (h)": log.hours(assumed_unit=1), "Utot (V)": log.numbers("Utot")})
        for log in (fc1, fc2)
    )
    both = pd.concat([first, second[::5] + np.array([2000, 0])], ignore_index=True)
    return both, {"train_fractions": [round(len(first) / len(both), 4)]}


def by_paper(kind, fc1, fc2):
    log, options = fc1_then_fc2(fc1, fc2) if kind == "redl" else (fc1, {})
    options |= {"target": "Utot", "kinds": [kind], "seeds": SEEDS, **PAPERS[kind]}
    return fpgafc.compare(log, protocol="paper", out=RUNS / f"paper-{kind}", **options)


def causal_on_fc2(fc2):
    models = sorted((RUNS / "fc1" / "runs").glob("redl-*.fpgafc"))
    runs = [fpgafc.evaluate(model, fc2)["scores"] for model in models]
    return pd.DataFrame(
        {
            "kind": kind,
            **{key: np.mean([run[name][key][0] for run in runs]) for key in ("rmse", "r2")},
        }
        for kind, name in (("redl", "model"), ("persistence", "persistence"))
    )


def classifier():
    log, task = shared("hfr/stack_hfr.csv"), {"target": "HFR", "bins": [115, 123]}
    classes = np.digitize(pd.read_csv(log)["HFR"], task["bins"])
    paper = [fpgafc.train("dsae", log, **task, seed=k, protocol="paper")["scores"] for k in SEEDS]
    causal = [fpgafc.train("dsae", log, **task, seed=k).scores for k in SEEDS]
    repeated = np.mean(classes[1:] == classes[:-1])
    rows = [["Accuracy", "Ours", "Logistic", "Majority", "Persistence"]]
    for name, runs in (("The paper's random split", paper), ("Blocks of time", causal)):
        means = [
            np.mean([run[k]["accuracy"] for run in runs]) for k in ("model", "logistic", "majority")
        ]
        rows.append([name, *(f"{value:.3f}" for value in (*means, repeated))])
    return markdown(rows)


def protocols(kind, paper, causal):
    rows = [["", "Our RMSE, mV", "Our R²", "Persistence's RMSE, mV", "Persistence's R²"]]
    for name, table in (("The paper's protocol", paper), ("Causal, 0.5 h ahead", causal)):
        own = [table[table["kind"] == which].iloc[0] for which in (kind, "persistence")]
        cells = [(f"{1000 * row['rmse']:#.3g}", f"{row['r2']:.4f}") for row in own]
        rows.append([name, *cells[0], *cells[1]])
    return markdown(rows)


def every_kind(table, rival):
    rmse = table.pivot(index="kind", columns="horizon", values="rmse")[table["horizon"].unique()]
    rows = [["RMSE, mV", *rmse.columns, f"To {rival}", "Weights", "Multiplications", "Training, s"]]
    for kind, costs in table.drop_duplicates("kind").set_index("kind").iterrows():
        sizes = costs[["weights", "multiplications", "train_seconds"]]
        rows.append(
            [
                f"`{kind}`" if kind in FORECASTERS else kind,
                *(f"{1000 * error:#.3g}".rstrip(".") for error in rmse.loc[kind]),
                f"{(rmse.loc[kind] / rmse.loc[rival]).mean():.3f}",
                *("" if pd.isna(size) else f"{size:,.0f}" for size in sizes),
            ]
        )
    return markdown(rows)


if __name__ == "__main__":
    kinds = sys.argv[1:] or FORECASTERS
    fc1 = fpgafc.read_log(shared("phm2014/FC1_30min.csv"))
    fc2 = fpgafc.read_log(shared("phm2014/FC2_6min_to_550h.csv"), time="Time (h)")
    measured = fpgafc.compare(fc1, **AGEING, kinds=kinds, seeds=SEEDS, out=RUNS / "fc1")
    ageing = fpgafc.simulate_ageing().log
    simulated = fpgafc.compare(ageing, **REFERENCE_TASK, kinds=kinds, out=RUNS / "simulated")
    papers = {kind: by_paper(kind, fc1, fc2) for kind in PAPERS if kind in kinds}
    if sys.argv[1:]:
        sys.exit()
    tables = {
        kind: protocols(kind, table, causal_on_fc2(fc2) if kind == "redl" else measured)
        for kind, table in papers.items()
    }
    tables |= {
        "dsae": classifier(),
        "fc1": every_kind(measured, "persistence"),
        "simulated": every_kind(simulated, "ridge"),
    }
    marked = re.compile(r"(<!-- (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
    text = marked.sub(lambda m: f"{m[1]}{tables[m[2]]}\n{m[3]}", PAGE.read_text("utf-8"))
    PAGE.write_text(text, "utf-8")
