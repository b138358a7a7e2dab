"""Finding the names, the units and the first row of data among the top rows of a table."""

from __future__ import annotations

import re
from dataclasses import dataclass
from statistics import median

from fpgafc.data.numbers import is_missing, is_number
from fpgafc.runtime.columns import split_unit
from fpgafc.runtime.errors import InputError

_UNIT = re.compile(
    r"[\[(<].*[\])>]|.*[/%°º²].*|-|[mkµμu]?(?:[VAWsgl]|Hz|Ohms?|Ω|Pa[ag]?|bar[ag]?)|[CKhd]|deg ?C"
    r"|sec|min|hours?|hrs?|psi[ag]?|rpm|ppm|[ns]?lpm|slm|sccm",
    re.IGNORECASE,
)
_LOOK_AHEAD_ROWS = 30


@dataclass(frozen=True)
class Header:
    names: list[str]  # with their units in brackets; "" where a column has no name
    lines: list[list[str]]  # the rows that they came from, which some loggers repeat
    first_data_row: int


def find_header(rows: list[list[str]]) -> Header:
    rows = [[cell.strip() for cell in row] for row in rows]
    numbers = [sum(map(is_number, row)) for row in rows]
    if not any(numbers):
        raise InputError("it has no rows of numbers")
    usual = median([count for count in numbers if count][-_LOOK_AHEAD_ROWS:])

    def is_text(index: int) -> bool:
        words = [cell for cell in rows[index] if not is_number(cell) and not _is_filler(cell)]
        return len(words) > max(usual / 2, numbers[index]) and 2 * numbers[index] <= usual

    texts = [index for index in range(len(rows)) if is_text(index)]
    data = [index for index, count in enumerate(numbers) if 2 * count > usual]

    def starts_data(index: int) -> bool:
        # A preamble can hold numbers too, but then a new row of names follows.
        above = [rows[k] for k in texts if k < index]
        below = [rows[k] for k in texts if index < k < min(index + _LOOK_AHEAD_ROWS, data[-1])]
        widest = max(map(_distinct, above), default=0)
        return bool(above) and all(row in above or _distinct(row) < widest for row in below)

    start = next(filter(starts_data, data), None)
    if start is None:  # names that are mostly numbers, such as the frequencies of a spectrum
        if all(is_number(cell) or is_missing(cell) for cell in rows[data[0]]):
            raise InputError("it has no row of column names above its numbers")
        return Header(rows[data[0]], [rows[data[0]]], data[0] + 1)

    above = [index for index in texts if index < start]
    named = [index for index in above if not _is_units(rows[index])] or above[:1]
    names_row = max(named, key=lambda index: (_distinct(rows[index]), index))
    beside = [index for index in (names_row + 1, names_row - 1) if 0 <= index < start]
    units_row = next((index for index in beside if _is_units(rows[index])), None)
    used = [names_row] if units_row is None else [names_row, units_row]
    units = [] if units_row is None else rows[units_row]
    names = [
        _with_unit(name, units[column] if column < len(units) else "")
        for column, name in enumerate(rows[names_row])
    ]
    names[0] = names[0].lstrip("# ") or names[0]
    first = max(used) + 1
    while first < start and all(map(_is_rule, filter(None, rows[first]))):
        first += 1
    return Header(names, [rows[index] for index in used], first)


def _is_rule(cell: str) -> bool:
    return bool(re.fullmatch(r"[-=~_*]{4,}", cell))


def _is_filler(cell: str) -> bool:
    return is_missing(cell) or _is_rule(cell)


def _distinct(row: list[str]) -> int:
    return len({cell for cell in row if not _is_filler(cell)})


def _is_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell == "-" or not _is_filler(cell)]
    units = [cell for cell in cells if _UNIT.fullmatch(cell) and not split_unit(cell)[1]]
    return 2 * len(units) > len(cells) and not any(map(is_number, cells))


def _with_unit(name: str, unit: str) -> str:
    unit = re.sub(r"^[\[(](.*)[\])]$", r"\1", unit)
    if not name or is_missing(unit) or unit.startswith("<") or split_unit(name)[1]:
        return name
    return f"{name} ({unit})"
