"""Each command calls its workflow, and returns the result for --json and as text."""

from __future__ import annotations

import json
from argparse import Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import fpgafc
from fpgafc.cli import text
from fpgafc.cli.log_commands import PREPARE_OPTIONS
from fpgafc.models.settings import setting_names
from fpgafc.runtime.errors import InputError

if TYPE_CHECKING:
    from fpgafc.data.log import Log
    from fpgafc.runtime.model import FrozenModel

    Output = tuple[dict[str, Any], str]


def demo(options: Namespace) -> Output:
    model, built = fpgafc.demo(options.out)
    trained, made = _trained(model), _built(built)
    return trained | made, f"{text.training(trained)}\n\n{text.build(made)}"


def simulate(options: Namespace) -> Output:
    from fpgafc.data.write import write_csv
    from fpgafc.runtime.files import check_output

    files, facts = {}, {}
    if options.simulator == "bench":
        table = fpgafc.simulate_bench(**_given(options, "rows", "seed"))
    else:
        from fpgafc.data.ageing import DROPS_PERCENT

        names = ("hours", "step_hours", "load", "cells", "shape", "seed")
        run = fpgafc.simulate_ageing(**_given(options, *names))
        table, files = run.log, {options.truth: run.truth} if options.truth else {}
        ends = {f"{drop:g}": run.end_of_life_hours(drop) for drop in DROPS_PERCENT}
        facts = {"stop_hours": run.stop_hours, "end_of_life_hours": ends}
    files[options.out] = table
    for path in files:
        check_output(path)
    for path, content in files.items():
        write_csv(content, path)
    result = {"out": options.out, "rows": len(table), "columns": list(table), "simulated": True}
    return result | facts, text.simulation(result | facts)


def inspect(options: Namespace) -> Output:
    result = fpgafc.inspect(_log(options), target=options.target, out=options.out)
    return result, text.inspection(result)


def prepare(options: Namespace) -> Output:
    chosen = _given(options, *PREPARE_OPTIONS)
    if not options.hfr:
        table = fpgafc.prepare(_log(options), **chosen, out=options.out)
    elif chosen:
        raise InputError("--hfr reads spectra, not a log, and takes no other option")
    else:
        table = fpgafc.hfr_from_spectra(options.data, out=options.out)
    result = {"out": options.out, "rows": len(table), "columns": list(table)}
    return result, f"Wrote {len(table):,} rows to {options.out}"


def rul(options: Namespace) -> Output:
    names = ("target", "drop", "initial", "stops", "cells", "model", "backtest", "keep_suspect")
    result = fpgafc.rul(_log(options), **_given(options, *names, "out"))
    return result, text.life(result)


def import_model(options: Namespace) -> Output:
    model = fpgafc.import_model(options.keras_file, features=options.features, out=options.out)
    result = {**_trained(model), "out": options.out, "vectors": len(model.known.inputs)}
    inputs = f"Its inputs are the columns {', '.join(model.features)}"
    return result, f"Exact on {result['vectors']:,} vectors. {inputs}\nSaved {options.out}"


def train(options: Namespace) -> Output:
    names = ("target", "features", "bins", "horizon", "step", "split", "train_fraction")
    chosen = _given(
        options, *names, "keep_suspect", "protocol", "out", *setting_names(options.kind)
    )
    if options.protocol == "paper":
        result = fpgafc.train(options.kind, _log(options), **chosen)
        return result, f"{result['procedure']}\n\n{text.training(result)}"
    if options.out is None:
        raise InputError("name the model's file with --out")
    result = _trained(fpgafc.train(options.kind, _log(options), **chosen))
    return result | {"out": options.out}, f"{text.training(result)}\n\nSaved {options.out}"


def compare(options: Namespace) -> Output:
    names = ("target", "kinds", "features", "horizon", "step", "train_fractions", "seeds")
    chosen = _given(options, *names, "protocol", "epochs", "keep_suspect", "out")
    table = fpgafc.compare(_log(options), **chosen)
    result = {"table": json.loads(table.to_json(orient="records")), **table.attrs}
    return result, text.comparison(result)


def compress(options: Namespace) -> Output:
    names = ("tolerance", "luts", "dsps", "trials", "minutes", "study", "split", "train_fraction")
    chosen = _given(options, *names, "keep_suspect", "out")
    facts = vars(fpgafc.compress(options.model, _log(options), **chosen)).copy()
    result = _trained(facts.pop("model")) | facts | {"out": options.out}
    return result, f"{text.training(result)}\n\n{text.compression(result)}"


def predict(options: Namespace) -> Output:
    table = fpgafc.predict(options.model, _log(options), on=options.on, out=options.out)
    result = {
        "out": options.out,
        "on": options.on,
        "rows": len(table),
        "empty_rows": int(table.iloc[:, -2].isna().sum()),
        "saturated_rows": int(table["saturated"].sum()),
    }
    empty = f" ({result['empty_rows']:,} without a prediction)" if result["empty_rows"] else ""
    return result, f"Wrote {len(table):,} rows to {options.out}{empty}"


def evaluate(options: Namespace) -> Output:
    result = fpgafc.evaluate(options.model, _log(options), on=options.on)
    return result, f"Scores on {result['rows']:,} rows\n\n{text.scores(result)}"


def verify(options: Namespace) -> Output:
    result = asdict(fpgafc.verify(options.model))
    return result, "\n\n".join([text.verification(result), *text.not_run(result)])


def build(options: Namespace) -> Output:
    chosen = {"engine": options.engine, "clock_mhz": options.clock, "out": options.out}
    result = _built(fpgafc.build(options.model, **chosen, vendor_tools=not options.no_vendor_tools))
    return result, text.build(result)


def monitor(options: Namespace) -> Output:
    names = (
        "on",
        "follow",
        "idle_seconds",
        "debounce",
        "stale_rows",
        "log",
        "rul_drop",
        "rul_target",
        "rul_initial",
    )
    result = fpgafc.monitor(
        options.models, options.source, alarms=options.alarm or (), **_given(options, *names)
    )
    active = ", ".join(result["active_alarms"]) or "none"
    return result, f"Watched {result['rows']:,} rows. Active alarms: {active}"


def speed(options: Namespace) -> Output:
    result = fpgafc.speed(options.model, on=options.on)
    return result, text.speeds(result)


def doctor(options: Namespace) -> Output:
    result = fpgafc.doctor()
    return result, text.tools(result)


def _given(options: Namespace, *names: str) -> dict[str, Any]:
    """Options left out keep the defaults of the Python function."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def _log(options: Namespace) -> Log:
    return fpgafc.read_log(options.data, **_given(options, "time", "rows", "hours", "decimal"))


def _trained(model: FrozenModel) -> dict[str, Any]:
    from fpgafc.workflows.evaluate import training_summary

    return training_summary(model)


def _built(built: Any) -> dict[str, Any]:
    result = asdict(built)
    return result.pop("verification") | result
