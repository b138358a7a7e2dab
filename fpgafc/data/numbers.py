"""Numbers as people and spreadsheets spell them."""

from __future__ import annotations

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

MISSING = frozenset(["", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "---", "\u2013"])

_NUMBER = re.compile(r"[-+]?(?=[.,]?\d)[\d.,]+(?:[eE][-+]?\d+)?")
# Marks that group digits and can mean nothing else, the typographic minus, and full-width digits.
_TIDY = str.maketrans(
    {
        **{chr(0xFF0B + k): chr(0x2B + k) for k in range(15)},
        "\u2212": "-",
        "\u00a0": "",
        "\u202f": "",
        "\u2019": "",
        "'": "",
    }
)
_SPACED = r"(?<=\d) (?=\d{3}(?!\d))"


def _grouped(mark: str) -> str:
    """Digits in threes, such as 1,234,567.8, for the grouping mark given."""
    decimal = "." if mark == "," else ","
    return rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{decimal}]\d*)?"


def _tidy(cell: str) -> str:
    return re.sub(_SPACED, "", cell.strip().translate(_TIDY))


def is_number(cell: str) -> bool:
    cell = _tidy(cell)
    return bool(_NUMBER.fullmatch(cell)) and (
        cell.count(".") + cell.count(",") <= 1
        or any(re.fullmatch(_grouped(mark), cell) for mark in ".,")
    )


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells prove, if they agree. 1,234 proves nothing; 1,23 and 0,234 do."""
    proven = set()
    for cell in map(_tidy, filter(is_number, cells)):
        marks = re.findall("[.,]", cell)
        if len(marks) > 1:
            repeated = marks[-1] == marks[0]
            proven.add({".": ",", ",": "."}[marks[0]] if repeated else marks[-1])
        elif marks and not re.fullmatch(_grouped(marks[0]), cell):
            proven.add(marks[0])
    return proven.pop() if len(proven) == 1 else None


def parse_numbers(column: pd.Series, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The values, with NaN where there is none, and which cells hold something unreadable."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64, na_value=np.nan), np.zeros(len(column), bool)
    if pd.api.types.is_object_dtype(column):  # pandas may have read a part of it already
        done = column.map(lambda cell: isinstance(cell, int | float)).to_numpy(bool)
        values, unreadable = parse_numbers(column.mask(done).astype("string"), decimal)
        values[done] = column[done]
        return values, unreadable
    # Each distinct spelling is read once. The position -1, an empty cell, takes the entry added.
    positions, distinct = pd.factorize(column)
    cells = pd.Series([*distinct, ""], dtype=object).astype(str).str.strip()
    missing = cells.str.casefold().isin(MISSING).to_numpy()
    cells = cells.str.translate(_TIDY).str.replace(_SPACED, "", regex=True)
    if decimal := decimal or decimal_mark(cells[:1000]):
        group = "." if decimal == "," else ","
        grouped = cells.str.fullmatch(_grouped(group))
        cells = cells.mask(grouped, cells.str.replace(group, "")).str.replace(decimal, ".")
    values = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return values[positions], (np.isnan(values) & ~missing)[positions]
