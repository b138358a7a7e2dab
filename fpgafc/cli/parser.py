"""The commands and their options. Nothing heavy may be imported here."""

from __future__ import annotations

import argparse

from fpgafc import __version__
from fpgafc.cli.log_commands import add_log_commands
from fpgafc.cli.options import (
    add_data,
    add_keep_suspect,
    add_protocol,
    command_in,
    list_of,
    model_command,
    seed,
    training_command,
)
from fpgafc.models.settings import FORECASTERS

_COMPRESS_OPTIONS = [
    ("--tolerance", float, "T", "points of accuracy (default: 0.5 to 2), or %% of RMSE (2)"),
    ("--luts", int, "N", "the core's budget (default: 70 %% of the chip)"),
    ("--dsps", int, "N", "default: 220"),
    ("--trials", int, "N", "in the study, of all workers and runs (default: 60)"),
    ("--minutes", float, "M", "end within about this time (default: 8)"),
    (
        "--study",
        str,
        "FILE",
        "or a database's URL, which workers can share (default: beside --out)",
    ),
    ("--split", str, "NAME", "default: as the model was trained"),
    ("--train-fraction", float, "F", "default: as the model was trained"),
]


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fpgafc",
        description="Fuel-cell health monitoring on a PYNQ-Z2. Start with: fpgafc demo",
    )
    parser.add_argument("--version", action="version", version=f"fpgafc {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    demo = command_in(commands, "demo", "simulate a bench, then train, verify, build and report")
    demo.add_argument("--out", default="fpgafc-demo", metavar="DIR", help="default: %(default)s")

    simulate = commands.add_parser("simulate", help="write a simulated log")
    simulators = simulate.add_subparsers(dest="simulator", metavar="KIND", required=True)
    bench = command_in(simulators, "bench", "ten signals and HFR under load cycles, once a second")
    bench.add_argument("--rows", type=int, metavar="N", help="default: 36363")
    ageing = command_in(simulators, "ageing", "a long test of a stack that loses voltage")
    ageing.add_argument("--hours", type=float, metavar="H", help="default: 1500")
    ageing.add_argument("--step-hours", type=float, metavar="H", help="between rows (default: 0.1)")
    ageing.add_argument("--load", choices=["dynamic", "steady"], help="default: dynamic")
    ageing.add_argument("--cells", type=int, metavar="N", help="default: 5")
    ageing.add_argument("--shape", help="linear (default), root, accelerating, knee or break-in")
    ageing.add_argument("--truth", metavar="CSV", help="also write the true voltage and its losses")
    for simulator in (bench, ageing):
        simulator.add_argument("--seed", type=seed, default=0, metavar="N")
        simulator.add_argument("--out", required=True, metavar="CSV")

    add_log_commands(commands)

    train = commands.add_parser("train", help="train, freeze and score a model")
    kinds = train.add_subparsers(dest="kind", metavar="KIND", required=True)
    dsae = training_command(kinds, "dsae")
    dsae.add_argument(
        "--bins", type=list_of(float), metavar="A,B", help="cut a numeric target here"
    )
    dsae.add_argument(
        "--split",
        choices=["blocks", "class-tail", "time"],
        help="hold out interleaved blocks (default), the end of each class, or the end of the log",
    )

    for kind in FORECASTERS:
        forecaster = training_command(kinds, kind)
        forecaster.add_argument("--horizon", metavar="1h,24h", help="default: 1, 12 and 48 rows")
        forecaster.add_argument("--step", metavar="30min", help="default: from rows and horizons")
        forecaster.add_argument("--split", choices=["time"], help="the end of the log is held out")

    compare = command_in(commands, "compare", "train several forecasters, and score them alike")
    add_data(compare)
    compare.add_argument("--target", required=True, metavar="COL")
    compare.add_argument("--kinds", type=list_of(str), metavar="A,B", help="default: all nine")
    compare.add_argument("--features", type=list_of(str), metavar="A,B", help="default: chosen")
    compare.add_argument("--horizon", metavar="1h,24h", help="default: 1, 12 and 48 rows")
    compare.add_argument("--step", metavar="30min", help="default: from rows and horizons")
    compare.add_argument(
        "--train-fraction", dest="train_fractions", type=list_of(float), metavar="0.4,0.6"
    )
    compare.add_argument("--seeds", "--seed", type=list_of(seed), metavar="0,1", help="default: 0")
    compare.add_argument("--epochs", type=int, metavar="N", help="default: each kind's own")
    compare.add_argument(
        "--out", metavar="DIR", help="run it again to resume (default: fpgafc-compare)"
    )
    add_protocol(compare)
    add_keep_suspect(compare)

    compress = model_command(commands, "compress", "search for the smallest design that will do")
    add_data(compress)
    compress.add_argument("--out", required=True, metavar="MODEL")
    for flag, convert, placeholder, summary in _COMPRESS_OPTIONS:
        compress.add_argument(flag, type=convert, metavar=placeholder, help=summary)
    add_keep_suspect(compress)

    importer = command_in(commands, "import", "freeze a QKeras model of your own")
    importer.add_argument("keras_file", metavar="KERAS_FILE", help="a .keras or .h5 file")
    importer.add_argument(
        "--features", type=list_of(str), metavar="A,B", help="its inputs' columns"
    )
    importer.add_argument("--out", required=True, metavar="MODEL")
    importer.set_defaults(command="import_model")

    predict = model_command(commands, "predict", "write a prediction for each row of a log")
    predict.add_argument("--out", required=True, metavar="CSV")
    evaluate = model_command(commands, "evaluate", "score a model on a log, beside baselines")
    targets = ["cpu", "hls", "rtl", "fpga"]
    for command in (predict, evaluate):
        add_data(command)
        command.add_argument("--on", choices=targets, default="cpu", help="default: %(default)s")

    model_command(commands, "verify", "prove that every target gives what Keras gave")

    build = model_command(
        commands, "build", "write the verified files for the board, and the report"
    )
    build.add_argument(
        "--engine", choices=["hls", "rtl"], default="hls", help="the core meant for the bitstream"
    )
    build.add_argument("--clock", type=float, default=100, metavar="MHZ", help="default: 100")
    build.add_argument("--out", default=".", metavar="DIR", help="holds hls_projects and overlays")
    build.add_argument(
        "--no-vendor-tools", action="store_true", help="write the folders, but do not run Vivado"
    )

    monitor = command_in(commands, "monitor", "watch live rows with one or more models")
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
    monitor.add_argument("--rul-drop", type=list_of(float), metavar="3.5,4", help="show hours left")
    monitor.add_argument("--rul-target", metavar="COL", help="default: the forecaster's target")
    monitor.add_argument("--rul-initial", type=float, metavar="V", help="default: the first hour's")
    monitor.add_argument("--log", metavar="FILE", help="append each row here, and resume from it")
    monitor.add_argument("--on", choices=targets, help="default: fpga for a folder, cpu for a file")

    speed = model_command(commands, "speed", "measure latency and throughput on this machine")
    speed.add_argument(
        "--on", type=list_of(str), metavar="A,B", help="default: cpu, and fpga if here"
    )
    command_in(commands, "doctor", "list the tools that were found, and what the others would add")
    return parser
