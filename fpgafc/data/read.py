"""The one reader behind every command."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from fpgafc.data.delimited import read_delimited
from fpgafc.data.log import Data, Log
from fpgafc.data.numbers import parse_numbers
from fpgafc.data.workbooks import read_old_workbook, read_parquet, read_workbook
from fpgafc.runtime.columns import find_column
from fpgafc.runtime.errors import InputError

MAX_FILE_BYTES = 1 << 30
_READERS = {
    ".parquet": read_parquet,
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".ods"], read_workbook),
}
_READERS[".xls"] = read_old_workbook

Range = tuple[float | None, float | None]


def read_log(
    data: Data,
    *,
    time: str | None = None,
    rows: tuple[int | None, int | None] | None = None,
    hours: Range | None = None,
    decimal: str | None = None,
) -> Log:
    """Read a file, several files that are parts of one log, or a DataFrame.

    `rows` and `hours` keep a range, without its end. Rows count from 0. Hours are those of the
    time column, or count from the first row where it holds timestamps.
    """
    if isinstance(data, Log):
        log = replace(data, time=time or data.time)
    elif isinstance(data, pd.DataFrame):
        table = data.reset_index() if isinstance(data.index, pd.DatetimeIndex) else data
        if isinstance(data.index, pd.DatetimeIndex):
            time = time or str(table.columns[0])
        index = pd.MultiIndex.from_product([[""], range(len(table))])
        log = Log(table.set_axis(index).rename(columns=str), time, decimal)
    else:
        log = _join([_read_file(path, time, decimal) for path in paths_of(data)])
    if time is not None:
        log.resolve(time)
    if rows is not None:
        log = log.take(slice(*rows))
    if hours is not None:
        log = log.take(_within(log, *hours))
    if not len(log):
        raise InputError("the range holds no rows" if rows or hours else "the data has no rows")
    return log


def paths_of(data: Data) -> list[Path]:
    """The files behind `data`."""
    if isinstance(data, Log):
        return [Path(file) for file in data.table.index.unique(0) if file]
    if isinstance(data, pd.DataFrame):
        return []
    return [Path(data)] if isinstance(data, str | os.PathLike) else [Path(path) for path in data]


def _read_file(path: Path, time: str | None, decimal: str | None) -> Log:
    if not path.exists() or path.is_dir():
        raise InputError(f"there is no file {path}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES >> 30} GB; export fewer columns")
    try:
        sheet = _READERS.get(path.suffix.lower(), read_delimited)(path, decimal)
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from None
    index = pd.MultiIndex.from_product([[str(path)], sheet.table.index])
    return Log(sheet.table.set_axis(index), time, sheet.decimal)


def _join(parts: list[Log]) -> Log:
    if not parts:
        raise InputError("no data file was given")
    if len(parts) == 1:
        return parts[0]
    files = [path.resolve() for part in parts for path in paths_of(part)]
    if len(set(files)) < len(files):
        raise InputError(f"{max(files, key=files.count)} is given twice")
    tables = [_aligned(part, parts[0]) for part in parts]
    if parts[0].time_column is not None:
        # The unit does not matter for the order.
        starts = [np.nanmin(replace(parts[0], table=t).hours(assumed_unit=1)) for t in tables]
        tables = [tables[index] for index in np.argsort(starts, kind="stable")]
    return Log(pd.concat(tables), parts[0].time)


def _aligned(part: Log, first: Log) -> pd.DataFrame:
    """The part with the first one's columns, and with its own decimal mark already applied."""
    try:
        order = [find_column(name, part.columns) for name in first.columns]
    except InputError as error:
        raise InputError(f"{paths_of(part)[0]} is not a part of the same log: {error}") from None
    table = part.table.iloc[:, order].set_axis(first.columns, axis=1)
    for name in table.select_dtypes(exclude=["number", "bool", "datetime"]):
        if part.holds_numbers(name):
            values, unreadable = parse_numbers(table[name], part.decimal)
            table[name] = table[name].astype(object).where(unreadable, values)
    return table


def _within(log: Log, start: float | None, end: float | None) -> np.ndarray:
    hours = log.elapsed_hours()
    return (hours >= (-np.inf if start is None else start)) & (
        hours < (np.inf if end is None else end)
    )
