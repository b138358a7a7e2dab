"""The commands and their options. Nothing heavy may be imported here."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from fpgafc import __version__
from fpgafc.models.settings import KINDS

_FORECASTERS = {
    "tcn-gru": "with dilated causal convolutions and two GRU layers",
    "lstm": "with one LSTM layer",
}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fpgafc",
        description="Fuel-cell health monitoring on a PYNQ-Z2. Start with: fpgafc demo",
    )
    parser.add_argument("--version", action="version", version=f"fpgafc {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    demo = _command(commands, "demo", "simulate a bench, then train, verify, build and report")
    demo.add_argument("--out", default="fpgafc-demo", metavar="DIR", help="default: %(default)s")

    simulate = commands.add_parser("simulate", help="write a simulated log")
    simulators = simulate.add_subparsers(dest="simulator", metavar="KIND", required=True)
    bench = _command(simulators, "bench", "ten signals and HFR under load cycles, once a second")
    bench.add_argument("--rows", type=int, metavar="N", help="default: 36363")
    ageing = _command(simulators, "ageing", "a long test of a stack that loses voltage")
    ageing.add_argument("--hours", type=float, metavar="H", help="default: 1500")
    ageing.add_argument("--step-hours", type=float, metavar="H", help="between rows (default: 0.1)")
    ageing.add_argument("--load", choices=["dynamic", "steady"], help="default: dynamic")
    ageing.add_argument("--cells", type=int, metavar="N", help="default: 5")
    ageing.add_argument("--shape", help="linear (default), root, accelerating, knee or break-in")
    ageing.add_argument("--truth", metavar="CSV", help="also write the true voltage and its losses")
    for simulator in (bench, ageing):
        simulator.add_argument("--seed", type=_seed, default=0, metavar="N")
        simulator.add_argument("--out", required=True, metavar="CSV")

    train = commands.add_parser("train", help="train, freeze and score a model")
    kinds = train.add_subparsers(dest="kind", metavar="KIND", required=True)
    dsae = _training(kinds, "dsae", "classify a column, with a deep sparse auto-encoder network")
    dsae.add_argument("--bins", type=_list(float), metavar="A,B", help="cut a numeric target here")
    dsae.add_argument(
        "--split",
        choices=["blocks", "class-tail", "time"],
        help="hold out interleaved blocks (default), the end of each class, or the end of the log",
    )

    for kind, summary in _FORECASTERS.items():
        forecaster = _training(kinds, kind, f"forecast a column, {summary}")
        forecaster.add_argument("--horizon", metavar="1h,24h", help="default: 1, 12 and 48 rows")
        forecaster.add_argument("--step", metavar="30min", help="default: from rows and horizons")
        forecaster.add_argument("--split", choices=["time"], help="the end of the log is held out")

    importer = _command(commands, "import", "freeze a QKeras model of your own")
    importer.add_argument("keras_file", metavar="KERAS_FILE", help="a .keras or .h5 file")
    importer.add_argument("--features", type=_list(str), metavar="A,B", help="its inputs' columns")
    importer.add_argument("--out", required=True, metavar="MODEL")
    importer.set_defaults(command="import_model")

    predict = _model_command(commands, "predict", "write a prediction for each row of a log")
    predict.add_argument("--out", required=True, metavar="CSV")
    evaluate = _model_command(commands, "evaluate", "score a model on a log, beside baselines")
    targets = ["cpu", "hls", "rtl", "fpga"]
    for command in (predict, evaluate):
        _add_data(command)
        command.add_argument("--on", choices=targets, default="cpu", help="default: %(default)s")

    _model_command(commands, "verify", "prove that numpy, hls4ml and the RTL give Keras's bits")

    build = _model_command(commands, "build", "write the verified hardware sources and the report")
    build.add_argument(
        "--engine", choices=["hls", "rtl"], default="hls", help="the core meant for the bitstream"
    )
    build.add_argument("--clock", type=float, default=100, metavar="MHZ", help="default: 100")
    build.add_argument("--out", default=".", metavar="DIR", help="holds hls_projects and overlays")
    build.add_argument(
        "--no-vendor-tools", action="store_true", help="write the folders, but do not run Vivado"
    )

    monitor = _command(commands, "monitor", "watch live rows with one or more models")
    monitor.add_argument("models", nargs="+", metavar="MODEL")
    monitor.add_argument("source", metavar="SOURCE", help="a CSV file, or - for standard input")
    monitor.add_argument("--follow", action="store_true", help="wait for the file to grow")
    monitor.add_argument("--idle-seconds", type=float, metavar="S", help="stop after this silence")
    monitor.add_argument(
        "--alarm", action="append", metavar="RULE", help='such as "prediction=2", "forecast_1h<3.2"'
    )
    monitor.add_argument(
        "--debounce", type=int, metavar="ROWS", help="to raise or clear (default 3)"
    )
    monitor.add_argument("--stale-rows", type=int, metavar="ROWS", help="default: 300")
    monitor.add_argument("--log", metavar="FILE", help="append each row here, and resume from it")
    monitor.add_argument("--on", choices=targets, help="default: fpga for a folder, cpu for a file")

    speed = _model_command(commands, "speed", "measure latency and throughput on this machine")
    speed.add_argument(
        "--on", type=_list(str), metavar="A,B", help="default: cpu, and fpga if here"
    )
    _command(commands, "doctor", "list the tools that were found, and what the others would add")
    return parser


def _command(group: Any, name: str, summary: str) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = group.add_parser(name, help=summary, description=summary)
    command.add_argument("--json", action="store_true", help="print the result as one JSON object")
    return command


def _model_command(group: Any, name: str, summary: str) -> argparse.ArgumentParser:
    command = _command(group, name, summary)
    command.add_argument("model", metavar="MODEL", help="a .fpgafc file, or a folder in overlays")
    return command


def _add_data(command: argparse.ArgumentParser) -> None:
    command.add_argument("data", nargs="+", metavar="DATA", help="a log, or the parts of one")
    group = command.add_argument_group("reading the log")
    group.add_argument("--time", metavar="COL", help='the time column; "COL (h)" gives it a unit')
    group.add_argument("--rows", type=_range(int), metavar="A:B", help="keep rows A to B-1, from 0")
    group.add_argument("--hours", type=_range(float), metavar="A:B", help="keep this span of time")
    group.add_argument("--decimal", choices=".,", metavar="MARK", help=". or , where it is unclear")


def _training(group: Any, kind: str, summary: str) -> argparse.ArgumentParser:
    command = _command(group, kind, summary)
    _add_data(command)
    command.add_argument("--target", required=True, metavar="COL")
    command.add_argument("--out", required=True, metavar="MODEL")
    command.add_argument(
        "--features", type=_list(str), metavar="A,B", help="default: chosen for you"
    )
    command.add_argument("--train-fraction", type=float, metavar="F", help="the rest is held out")
    settings = command.add_argument_group("the model")
    for setting in fields(KINDS[kind]):
        flag, default = "--" + setting.name.replace("_", "-"), setting.default
        summary, convert = setting.metadata["help"], setting.metadata["kind"]
        if convert is bool:
            settings.add_argument(flag, action="store_true", default=None, help=summary)
            continue
        if isinstance(default, tuple):
            convert, default = _list(convert), ",".join(map(str, default))
        shown = "" if default is None else f" (default: {default})"
        settings.add_argument(flag, type=convert, metavar="N", help=summary + shown)
    return command


def _list(convert: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def comma_separated(text: str) -> list[Any]:
        # A comma inside brackets belongs to a column's unit.
        return [convert(item.strip()) for item in re.split(r",(?![^(\[]*[)\]])", text)]

    return comma_separated


def _range(convert: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    def start_colon_end(text: str) -> tuple[Any, ...]:
        start, end = text.split(":")
        return tuple(convert(bound) if bound else None for bound in (start, end))

    return start_colon_end


def _seed(text: str) -> int:
    if not text.isdigit():
        raise argparse.ArgumentTypeError(f"a seed is a whole number from 0 up, not {text!r}")
    return int(text)
