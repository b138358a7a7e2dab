"""The options that several commands share."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from fpgafc.models.settings import KINDS


def command_in(group: Any, name: str, summary: str) -> argparse.ArgumentParser:
    command: argparse.ArgumentParser = group.add_parser(name, help=summary, description=summary)
    command.add_argument("--json", action="store_true", help="print the result as one JSON object")
    return command


def model_command(group: Any, name: str, summary: str) -> argparse.ArgumentParser:
    command = command_in(group, name, summary)
    command.add_argument("model", metavar="MODEL", help="a .fpgafc file, or a folder in overlays")
    return command


def add_data(command: argparse.ArgumentParser) -> None:
    command.add_argument("data", nargs="+", metavar="DATA", help="a log, or the parts of one")
    group = command.add_argument_group("reading the log")
    group.add_argument("--time", metavar="COL", help='the time column; "COL (h)" gives it a unit')
    group.add_argument("--rows", type=_range(int), metavar="A:B", help="keep rows A to B-1, from 0")
    group.add_argument("--hours", type=_range(float), metavar="A:B", help="keep this span of time")
    group.add_argument("--decimal", choices=".,", metavar="MARK", help=". or , where it is unclear")


def training_command(group: Any, kind: str) -> argparse.ArgumentParser:
    command = command_in(group, kind, KINDS[kind][1])
    add_data(command)
    command.add_argument("--target", required=True, metavar="COL")
    command.add_argument("--out", metavar="MODEL", help="needed, but for --protocol paper")
    add_protocol(command)
    command.add_argument(
        "--features", type=list_of(str), metavar="A,B", help="default: chosen for you"
    )
    command.add_argument("--train-fraction", type=float, metavar="F", help="the rest is held out")
    add_keep_suspect(command)
    settings = command.add_argument_group("the model")
    for setting in fields(KINDS[kind][0]):
        flag, default = "--" + setting.name.replace("_", "-"), setting.default
        summary, convert = setting.metadata["help"], setting.metadata["kind"]
        if convert is bool:
            settings.add_argument(flag, action="store_true", default=None, help=summary)
            continue
        if convert is str:
            settings.add_argument(flag, choices=setting.metadata["choices"], help=summary)
            continue
        if isinstance(default, tuple):
            convert, default = list_of(convert), ",".join(map(str, default))
        shown = "" if default is None else f" (default: {default})"
        settings.add_argument(flag, type=convert, metavar="N", help=summary + shown)
    return command


def list_of(convert: Callable[[str], Any]) -> Callable[[str], list[Any]]:
    def comma_separated(text: str) -> list[Any]:
        # A comma inside brackets belongs to a column's unit.
        return [convert(item.strip()) for item in re.split(r",(?![^(\[]*[)\]])", text)]

    return comma_separated


def _range(convert: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    def start_colon_end(text: str) -> tuple[Any, ...]:
        start, end = text.split(":")
        return tuple(convert(bound) if bound else None for bound in (start, end))

    return start_colon_end


def seed(text: str) -> int:
    if not text.isdigit():
        raise argparse.ArgumentTypeError(f"a seed is a whole number from 0 up, not {text!r}")
    return int(text)


def add_protocol(command: argparse.ArgumentParser) -> None:
    summary = "paper: score as the kind's paper does, which can see the future; gives no model"
    command.add_argument("--protocol", choices=["causal", "paper"], help=summary)


def add_keep_suspect(command: argparse.ArgumentParser) -> None:
    summary = "go on although some rows do not look measured"
    command.add_argument("--keep-suspect", action="store_true", help=summary)
