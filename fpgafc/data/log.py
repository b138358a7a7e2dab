"""A log: one or more files of a test bench, as one table that knows where each row came from."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fpgafc.data.clock import parse_timestamps
from fpgafc.data.numbers import decimal_mark, is_missing, is_number, parse_numbers
from fpgafc.runtime.columns import bare_name, find_column, split_unit
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.rows import find_time_column
from fpgafc.runtime.units import time_unit

PAPER_PROTOCOL = "paper: uses the future"  # `prepare` marks such rows in the column Protocol


@dataclass(frozen=True, eq=False)
class Log:
    table: pd.DataFrame  # indexed by (file, line)
    time: str | None = None  # the time column as the user named it, perhaps with a unit
    decimal: str | None = None

    def __len__(self) -> int:
        return len(self.table)

    @property
    def columns(self) -> list[str]:
        return list(self.table.columns)

    @property
    def is_simulated(self) -> bool:
        """fpgafc's simulators mark every row that they make."""
        return "Source" in self.columns and bool((self.cells("Source") == "simulated").any())

    def resolve(self, name: str) -> str:
        """The column's own spelling of `name`."""
        return self.columns[find_column(name, self.columns)]

    def where(self, row: int) -> str:
        file, line = self.table.index[row]
        return f"{file}, line {line}" if file else f"row {line}"

    def take(self, rows: np.ndarray | slice) -> Log:
        return replace(self, table=self.table.iloc[rows])

    def with_column(self, name: str, values: np.ndarray) -> Log:
        return replace(self, table=self.table.assign(**{name: values}))

    def cells(self, name: str) -> pd.Series:
        return self.table[self.resolve(name)]

    def holds_numbers(self, name: str) -> bool:
        """Whether most of what the column holds is numbers. Stray text does not change its kind."""
        cells = self.cells(name)
        if pd.api.types.is_numeric_dtype(cells) or pd.api.types.is_datetime64_any_dtype(cells):
            return pd.api.types.is_numeric_dtype(cells)
        filled = cells.dropna()
        sample = [str(cell) for cell in filled.iloc[:: len(filled) // 500 + 1]]
        return 2 * sum(map(is_number, sample)) > sum(not is_missing(cell) for cell in sample)

    def numbers(self, name: str) -> np.ndarray:
        """The column as floats, with NaN where a value is missing or infinite."""
        cells = self.cells(name)
        values, unreadable = parse_numbers(cells, self.decimal)
        if unreadable.any():
            row = int(unreadable.argmax())
            cell = str(cells.iloc[row])
            found = f"{self.where(row)}: column {cells.name!r} has {cell!r}"
            if is_number(cell) and decimal_mark([cell]) is None:
                raise InputError(
                    f"{found}, where the comma could mark decimals or thousands; "
                    "say which with --decimal , or --decimal ."
                )
            raise InputError(f"{found}, which is not a number; correct it, or leave the cell empty")
        return np.where(np.isfinite(values), values, np.nan)

    def lenient_numbers(self, name: str) -> np.ndarray:
        """For looking a column over: what cannot be read is NaN."""
        values = parse_numbers(self.cells(name), self.decimal)[0]
        return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        return np.column_stack([self.numbers(name) for name in names])

    def labels(self, name: str) -> np.ndarray:
        """Text labels, or None. Spellings that differ only in case or spaces are one label."""
        cells = self.cells(name).astype("string").str.strip().replace("", pd.NA)
        spelling: dict[str, str] = {}
        for label in cells.value_counts().index:
            spelling.setdefault(label.casefold(), label)
        # These mark a gap. "None", on the other hand, is a common name for no fault.
        for gap in ("nan", "n/a", "#n/a", "na", "null", "-"):
            spelling.pop(gap, None)
        return cells.str.casefold().map(spelling).astype(object).to_numpy(na_value=None)

    @cached_property
    def time_column(self) -> str | None:
        if self.time is not None:
            return self.resolve(self.time)
        return find_time_column(tuple(self.columns))

    @property
    def time_label(self) -> str:
        """The time column's name, with the unit that the user gave it if it has none of its own."""
        column = self.time_column or ""
        return self.time if self.time and not time_unit(column) and time_unit(self.time) else column

    def with_time_of(self, trained_with: str) -> Log:
        """Unless the user named one, use the column that a model was trained with, and its unit."""
        column = find_time_column(tuple(self.columns), trained_with)
        if self.time or column is None:
            return self
        borrows = not split_unit(column)[1] and bare_name(column) == bare_name(trained_with)
        return replace(self, time=trained_with if borrows else column)

    @property
    def lacks_time_unit(self) -> bool:
        column = self.time_column
        return column is not None and self.holds_numbers(column) and not time_unit(self.time_label)

    def elapsed_hours(self) -> np.ndarray:
        """`hours`, but with timestamps counted from the first of them."""
        hours = self.hours()
        return hours if self.holds_numbers(str(self.time_column)) else hours - np.nanmin(hours)

    def ordered_hours(self, assumed_unit: float | None = None) -> np.ndarray:
        """`hours`, which must never fall."""
        hours = self.hours(assumed_unit)
        if (early := hours < np.fmax.accumulate(hours)).any():
            raise InputError(
                f"{self.where(int(early.argmax()))}: time runs backwards in {self.time_column!r}; "
                "sort the rows, keep one run with --rows, or name another column with --time"
            )
        return hours

    def hours(self, assumed_unit: float | None = None) -> np.ndarray:
        """Each row's time: as the column counts it, or since 1970 for timestamps."""
        column = self.time_column
        if column is None:
            raise InputError("no time column was found; name it with --time")
        if self.holds_numbers(column):
            unit = time_unit(self.time_label) or assumed_unit
            if unit is None:
                raise InputError(
                    f"the unit of the time column {column!r} is not given; add it, as in --time "
                    f'"{column} (h)"; s, min and d (as in a spreadsheet date) do too'
                )
            return self.numbers(column) * unit
        cells, by_name = self.cells(column), {bare_name(name): name for name in self.columns}
        if bare_name(column) in ("date", "time") and {"date", "time"} <= set(by_name):
            date, time = (self.table[by_name[key]].astype("string") for key in ("date", "time"))
            cells = date.str.strip() + " " + time.str.strip()
        return parse_timestamps(cells, column)


Data = Log | pd.DataFrame | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
