"""`compare`: several kinds of forecaster on one log, in one table and one report."""

from __future__ import annotations

import hashlib
import json
import logging
import time
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

import fpgafc
from fpgafc.data.log import Data, Log
from fpgafc.data.read import paths_of, read_log
from fpgafc.data.write import write_csv
from fpgafc.models.settings import FORECASTERS, setting_names, settings_for
from fpgafc.report.comparison import render_comparison
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike, check_output, replacing
from fpgafc.runtime.window_graph import WindowGraph
from fpgafc.targets.estimate import estimate_resources
from fpgafc.workflows.evaluate import training_summary
from fpgafc.workflows.train import train

logger = logging.getLogger(__name__)

_METRICS = ["rmse", "mae", "mape", "r2"]
_COSTS = ["weights", "luts", "multiplications", "train_seconds"]


def compare(
    data: Data,
    *,
    target: str,
    kinds: Sequence[str] = FORECASTERS,
    features: Sequence[str] | None = None,
    horizon: str | Sequence[str] | None = None,
    step: str | None = None,
    train_fractions: Sequence[float] = (0.6,),
    seeds: Sequence[int] = (0,),
    protocol: str = "causal",
    keep_suspect: bool = False,
    out: PathLike = "fpgafc-compare",
    **settings: Any,
) -> pd.DataFrame:
    """A row for each training fraction, horizon, and kind or baseline; scores are means of seeds.

    Each finished run is kept in `out`, with its model, and is not made again for the same data and
    options. A setting goes to every kind that has it. `attrs` names the files written.
    """
    kinds, seeds = list(dict.fromkeys(kinds)), list(dict.fromkeys(seeds))
    train_fractions = sorted(set(train_fractions))
    own = _settings_by_kind(kinds, seeds, settings)
    if not (kinds and seeds and train_fractions) or not all(0 < f < 1 for f in train_fractions):
        raise InputError("give a kind, a seed, and training fractions above 0 and under 1")
    if protocol == "paper" and len(kinds) > 1:
        raise InputError("each paper smooths in its own way, so give --protocol paper one kind")
    places = {"csv": Path(out, "comparison.csv"), "report": Path(out, "report.html")}
    for path in places.values():
        check_output(path, paths_of(data))
    log, runs = read_log(data), []
    shared: dict[str, Any] = {"target": target, "features": features, "horizon": horizon}
    shared |= {"step": step, "protocol": protocol, "keep_suspect": keep_suspect}
    digest = _digest(log)
    plan = list(product(train_fractions, seeds, kinds))
    for number, (fraction, seed, kind) in enumerate(plan, 1):
        options = {**shared, **own[kind], "train_fraction": fraction, "seed": seed}
        key = json.dumps([fpgafc.__version__, digest, options], sort_keys=True, default=list)
        name = f"{kind}-{fraction:g}-{seed}-{hashlib.sha256(key.encode()).hexdigest()[:10]}"
        record = Path(out, "runs", f"{name}.json")
        logger.info("Run %d of %d: %s%s", number, len(plan), name, ", kept" * record.exists())
        if not record.exists():
            _run(kind, log, options, record)
        runs.append({**json.loads(record.read_text()), "train_fraction": fraction, "seed": seed})

    table = _summarise(runs)
    table.attrs = {
        **{key: str(path) for key, path in places.items()},
        "target": runs[0]["target"],
        "seeds": seeds,
        "inputs": {run["kind"]: run["features"] for run in runs},
        "simulated": log.is_simulated,
        "procedures": sorted({run["procedure"] for run in runs if "procedure" in run}),
    }
    write_csv(table, places["csv"])
    with replacing(places["report"]) as scratch:
        scratch.write_text(render_comparison(table), encoding="utf-8")
    return table


def _settings_by_kind(
    kinds: list[str], seeds: list[int], settings: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    if "dsae" in kinds:
        raise InputError("compare is for forecasters; `train dsae` shows its own baselines")
    own = {kind: {k: v for k, v in settings.items() if k in setting_names(kind)} for kind in kinds}
    for kind, seed in product(kinds, seeds):
        settings_for(kind, {**own[kind], "seed": seed})
    if unused := [
        key for key in settings if key == "seed" or not any(key in v for v in own.values())
    ]:
        raise InputError(f"none of these kinds takes a setting {unused[0]!r} here")
    return own


def _digest(log: Log) -> str:
    cells = pd.util.hash_pandas_object(log.table, index=False).to_numpy().tobytes()
    return hashlib.sha256(cells + repr((log.columns, log.time)).encode()).hexdigest()


def _run(kind: str, log: Log, options: dict[str, Any], record: Path) -> None:
    """The record is written last, so a run that is cut short is made again."""
    from fpgafc.models import framework  # noqa: F401 (its import is no part of a kind's time)

    start = time.perf_counter()
    if options["protocol"] == "paper":
        result = train(kind, log, **options)
    else:
        model = train(kind, log, **options, out=record.with_suffix(".fpgafc"))
        result = training_summary(model)
        if isinstance(model.graph, WindowGraph):
            result["multiplications"] = model.graph.multiplications
        else:
            result["luts"] = estimate_resources(model.graph).lut
    with replacing(record) as scratch:
        scratch.write_text(json.dumps({**result, "train_seconds": time.perf_counter() - start}))


def _summarise(runs: list[dict[str, Any]]) -> pd.DataFrame:
    """The baselines are those of the first kind: its inputs are theirs."""
    rows = []
    for run in runs:
        for name, scores in run["scores"].items():
            ours = name == "model"
            if ours or (name != "float" and run["kind"] == runs[0]["kind"]):
                rows += [
                    {
                        "train_fraction": run["train_fraction"],
                        "order": (index, not ours),
                        "horizon": horizon,
                        "kind": run["kind"] if ours else name,
                        **{key: scores[key][index] for key in _METRICS},
                        "to_persistence": scores["rmse"][index]
                        / max(run["scores"]["persistence"]["rmse"][index], 1e-30),
                        **{key: float(run.get(key, "nan") if ours else "nan") for key in _COSTS},
                    }
                    for index, horizon in enumerate(run["horizons"])
                ]
    ordered = pd.DataFrame(rows).sort_values(["train_fraction", "order"], kind="stable")
    groups = ordered.drop(columns="order").groupby(
        ["train_fraction", "horizon", "kind"], sort=False
    )
    table = groups.mean()
    table.insert(1, "rmse_spread", groups["rmse"].std().where(table["train_seconds"].notna()))
    return table.reset_index()
