"""The options of the commands that need only a log."""

from __future__ import annotations

from typing import Any

from fpgafc.cli.options import add_data, add_keep_suspect, command_in, list_of, seed

# For `prepare`: each option's type, its placeholder and its meaning. No type makes a switch.
PREPARE_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "power": (None, "", "add the stack's power"),
    "rvlr": (None, "", "add the relative voltage loss rate, which takes the load out"),
    "voltage": (str, "COL", "for these two (default: found by name)"),
    "current": (str, "COL", "likewise"),
    "polarization": (str, "FILE", "the new stack's curve (default: from the log's first hours)"),
    "initial_hours": (float, "H", "how many hours that is (default: 24)"),
    "columns": (list_of(str), "A,B", "the columns to filter (default: every signal)"),
    "sample": (str, "70s", "keep the first row of each such interval"),
    "cgan": (list_of(str), "A,B", "rebuild outliers by a GAN, given these columns (paper only)"),
    "srsc": (None, "", "replace each outlier by a random value from just before it"),
    "moving_mean": (int, "ROWS", "smooth by a mean"),
    "savitzky_golay": (int, "ROWS", "smooth by a cubic fit"),
    "wavelet": (None, "", "denoise by wavelets (paper only)"),
    "gaussian": (float, "PERCENT", "add noise"),
    "protocol": (str, "paper", "use the forms that need the future; for plots, not for training"),
    "seed": (seed, "N", "for --srsc, --cgan and --gaussian"),
}


def add_log_commands(commands: Any) -> None:
    inspect = command_in(commands, "inspect", "show a log's columns, gaps, faults and correlations")
    inspect.add_argument("--target", metavar="COL", help="correlate the others with this")
    inspect.add_argument("--out", metavar="HTML", help="also write a page with plots")

    prepare = command_in(commands, "prepare", "filter a log, or add health indicators to it")
    prepare.add_argument("--out", required=True, metavar="CSV")
    prepare.add_argument("--hfr", action="store_true", help="each DATA is a spectrum; give its HFR")
    for name, (convert, placeholder, summary) in PREPARE_OPTIONS.items():
        kind = {"type": convert, "metavar": placeholder} if convert else {"action": "store_true"}
        prepare.add_argument("--" + name.replace("_", "-"), default=None, help=summary, **kind)

    rul = command_in(commands, "rul", "estimate the hours left until each percentage drop")
    rul.add_argument("--target", required=True, metavar="COL", help="a column, power or RVLR")
    rul.add_argument("--drop", required=True, type=list_of(float), metavar="3.5,4")
    rul.add_argument("--initial", type=float, metavar="V", help="default: the first hour's median")
    rul.add_argument("--stops", type=list_of(float), metavar="H,H", help="past and planned stops")
    rul.add_argument("--cells", type=int, metavar="N", help="default: as many as have a column")
    rul.add_argument("--model", metavar="MODEL", help="a forecaster, to inform the first hours")
    rul.add_argument("--backtest", action="store_true", help="score it from earlier origins too")
    rul.add_argument("--out", metavar="PNG", help="also write a plot")
    add_keep_suspect(rul)
    for command in (inspect, prepare, rul):
        add_data(command)
