"""Rows from a CSV that is still being written, or from a pipe, without pandas."""

from __future__ import annotations

import csv
import os
import select
import time
import zlib
from pathlib import Path
from typing import Iterator, List, Optional, Sequence, Tuple

from fpgafc.runtime.columns import bare_name, find_column, split_unit
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.units import hours_in

Position = Optional[List[int]]  # where a line ends in its file, its length, and its checksum
Line = Tuple[bytes, Position]

_MOST_PREAMBLE_LINES, _MOST_LINE_BYTES = 300, 1 << 20
_POLL_SECONDS = 0.05


def file_lines(path: Path, idle_seconds: float | None) -> Iterator[Line]:
    """With `idle_seconds`, wait that long for more. A replaced file is read from its top."""
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    while True:
        with path.open("rb") as file:
            heard = time.monotonic()
            while True:
                start, line = file.tell(), file.readline(_MOST_LINE_BYTES)
                # When following, a line without its end is still being written.
                if line.endswith(b"\n") or (line and idle_seconds is None):
                    yield line, [file.tell(), len(line), zlib.crc32(line)]
                    heard = time.monotonic()
                    continue
                file.seek(start)
                if idle_seconds is None or time.monotonic() - heard > idle_seconds:
                    return
                if path.exists() and (
                    not os.path.samestat(path.stat(), os.fstat(file.fileno()))
                    or path.stat().st_size < start
                ):
                    break
                time.sleep(_POLL_SECONDS)


def still_holds(path: Path, position: Position) -> bool:
    """Whether the file has the same line in the same place, and so is the same file."""
    if position is None or not path.is_file():
        return False
    with path.open("rb") as file:
        file.seek(position[0] - position[1])
        return zlib.crc32(file.read(position[1])) == position[2]


def pipe_lines(descriptor: int, idle_seconds: float) -> Iterator[Line]:
    rest = b""
    while select.select([descriptor], [], [], idle_seconds)[0]:
        chunk = os.read(descriptor, 1 << 16)
        *lines, rest = (rest + (chunk or b"\n")).split(b"\n")
        yield from ((line, None) for line in lines)
        if len(rest) > _MOST_LINE_BYTES:
            raise InputError("the input has a line of more than 1 MB; it is not CSV")
        if not chunk:
            return


def csv_rows(
    lines: Iterator[Line], needed: Sequence[str], skip_to: int = 0
) -> Iterator[tuple[dict[str, str], Position]]:
    """The header is the first line that names a needed column. Lines up to `skip_to` are old."""
    names: list[str] = []
    header_line = 0
    wanted, separator, count = {bare_name(name) for name in needed}, ",", 0
    for count, (line, position) in enumerate(lines, 1):
        if names and position and position[0] <= skip_to and count > header_line + 1:
            skip_to *= position[0] < skip_to
            continue
        text = line.decode("utf-8-sig", "replace").strip("\r\n").replace("\0", "")
        if not names or not any(map(str.isdigit, text.split(separator)[0])):
            splits = {mark: _split(text, mark) for mark in "\t;,|"}
            hits = {mark: len(wanted & set(map(bare_name, own))) for mark, own in splits.items()}
            if 2 * max(hits.values()) > len(wanted):
                separator = max(hits, key=hits.__getitem__)
                names, header_line = splits[separator], count
                for name in needed:
                    find_column(name, names)
                continue
        if not names and count >= _MOST_PREAMBLE_LINES:
            break
        cells = _split(text, separator)
        numeric = any(cell[:1] in tuple("0123456789-+.") and cell != "-" for cell in cells)
        if names and not numeric and count == header_line + 1:  # a row of units
            units = dict(zip(names, (cell.strip("[]()") for cell in cells)))
            names = [
                f"{name} ({units[name]})"
                if hours_in(units.get(name, "")) and not split_unit(name)[1]
                else name
                for name in names
            ]
        elif position and position[0] <= skip_to:
            skip_to *= position[0] < skip_to
        elif names and numeric:
            # Where commas do not separate, they can only be decimal marks.
            cells = cells if separator == "," else [cell.replace(",", ".") for cell in cells]
            whole = len(names) - names.count("") <= len(cells) and not any(cells[len(names) :])
            yield dict(zip(names, cells if whole else [""] * len(names))), position
    if count and not names:
        raise InputError(f"no line names the columns {', '.join(needed)}; is this UTF-8 CSV?")


def _split(text: str, separator: str) -> list[str]:
    return [
        cell.strip() for cell in next(csv.reader([text.replace("\r", "")], delimiter=separator))
    ]
