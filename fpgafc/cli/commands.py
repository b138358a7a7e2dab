"""Each command calls its workflow, and returns the result for --json and as text."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import asdict, fields
from typing import TYPE_CHECKING, Any

import fpgafc
from fpgafc.cli import text
from fpgafc.models.settings import KINDS

if TYPE_CHECKING:
    from fpgafc.data.log import Log
    from fpgafc.runtime.model import FrozenModel
    from fpgafc.workflows.build import Build

Output = tuple[dict[str, Any], str]


def demo(options: Namespace) -> Output:
    model, built = fpgafc.demo(options.out)
    trained, made = _trained(model), _built(built)
    return trained | made, f"{text.training(trained)}\n\n{text.build(made)}"


def simulate(options: Namespace) -> Output:
    from fpgafc.data.write import write_csv

    table = fpgafc.simulate_bench(**_given(options, "rows", "seed"))
    write_csv(table, options.out)
    result = {"out": options.out, "rows": len(table), "columns": list(table), "simulated": True}
    return result, f"Wrote {len(table):,} simulated rows to {options.out}"


def train(options: Namespace) -> Output:
    settings = [setting.name for setting in fields(KINDS[options.kind])]
    names = ["target", "features", "bins", "split", "train_fraction", "out", *settings]
    result = _trained(fpgafc.train(options.kind, _log(options), **_given(options, *names)))
    return result | {"out": options.out}, f"{text.training(result)}\n\nSaved {options.out}"


def predict(options: Namespace) -> Output:
    table = fpgafc.predict(options.model, _log(options), on=options.on, out=options.out)
    result = {
        "out": options.out,
        "on": options.on,
        "rows": len(table),
        "empty_rows": int(table.isna().any(axis=1).sum()),
        "saturated_rows": int(table["saturated"].sum()),
    }
    empty = f" ({result['empty_rows']:,} without a prediction)" if result["empty_rows"] else ""
    return result, f"Wrote {len(table):,} rows to {options.out}{empty}"


def evaluate(options: Namespace) -> Output:
    result = fpgafc.evaluate(options.model, _log(options), on=options.on)
    return result, f"Scores on {result['rows']:,} rows\n\n{text.scores(result)}"


def verify(options: Namespace) -> Output:
    result = asdict(fpgafc.verify(options.model))
    return result, text.verification(result)


def build(options: Namespace) -> Output:
    chosen = {"engine": options.engine, "clock_mhz": options.clock, "out": options.out}
    result = _built(fpgafc.build(options.model, **chosen))
    return result, text.build(result)


def _given(options: Namespace, *names: str) -> dict[str, Any]:
    """Options left out keep the defaults of the Python function."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def _log(options: Namespace) -> Log:
    return fpgafc.read_log(options.data, **_given(options, "time", "rows", "hours", "decimal"))


def _trained(model: FrozenModel) -> dict[str, Any]:
    facts = {k: v for k, v in model.training.items() if k not in ("curves", "baselines")}
    described = {"kind": model.kind, "target": model.target, "features": model.features}
    return {**described, "classes": model.task.names(model.target), "scores": model.scores, **facts}


def _built(built: Build) -> dict[str, Any]:
    result = asdict(built)
    return result.pop("verification") | result
