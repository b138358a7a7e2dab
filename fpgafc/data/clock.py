"""Reading timestamps, however they are spelt, as hours."""

from __future__ import annotations

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from fpgafc.runtime.errors import InputError

_DAY_HOURS = 24


def parse_timestamps(cells: pd.Series, column: str) -> np.ndarray:
    """Hours since 1970, or since the first midnight for times of day. NaN where a cell is empty."""
    if pd.api.types.is_datetime64_any_dtype(cells):
        return _hours(pd.to_datetime(cells, utc=True))
    cells = cells.astype("string").str.strip().replace("", pd.NA)
    filled = cells.dropna()
    if filled.empty:
        raise InputError(f"the time column {column!r} is empty")
    first = filled.iloc[0]
    if re.fullmatch(r"\d+:\d\d:\d\d([.,]\d+)?", first):
        spans = pd.to_timedelta(cells.str.replace(",", "."), errors="coerce")
        hours = (spans / pd.Timedelta(hours=1)).to_numpy(np.float64, na_value=np.nan)
        midnights = np.diff(pd.Series(hours).ffill(), prepend=hours[0]) < -_DAY_HOURS / 2
        readings = [hours + _DAY_HOURS * np.cumsum(midnights)]
    else:
        readings = [
            _hours(pd.to_datetime(cells, format=format, errors="coerce", utc=True))
            for format in _formats(first)
        ]
    unread = [np.isnan(hours) & cells.notna().to_numpy() for hours in readings]
    whole = [hours for hours, bad in zip(readings, unread, strict=True) if not bad.any()]
    if not whole:
        cell = cells[min(unread, key=np.sum)].iloc[0] if unread else first
        raise InputError(
            f"{cell!r} in {column!r} cannot be read as a time; write times as 2024-01-31 14:05:00"
        )
    return _unambiguous(whole, first, column)


def _formats(cell: str) -> list[str]:
    if re.match(r"\d{4}[-/.]?\d\d?[-/.]?\d", cell):
        return ["ISO8601"]
    clock = re.search(r"[ ,T]+\d\d?:\d\d(:\d\d)?([.,]\d+)?( ?[AP]M)?$", cell, re.IGNORECASE)
    date = re.fullmatch(
        r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)", cell[: clock.start()] if clock else cell
    )
    if not date:  # such as 31 Jan 2024
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return list(filter(None, [guess_datetime_format(cell)]))
    time = ""
    if clock:
        seconds, fraction, noon = clock.groups(default="")
        time = re.split(r"\d", clock[0])[0] + ("%I:%M" if noon else "%H:%M") + ":%S" * bool(seconds)
        time += (fraction and f"{fraction[0]}%f") + (noon and f"{noon[:-2]}%p")
    mark, year = date[1], "%Y" if len(date[2]) == 4 else "%y"
    orders = [("%d", "%m")] + [("%m", "%d")] * (
        mark != "."
    )  # no one puts the month first with dots
    return [mark.join([*order, year]) + time for order in orders]


def _hours(stamps: pd.Series) -> np.ndarray:
    since = (stamps - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(hours=1)
    return since.to_numpy(np.float64, na_value=np.nan)


def _unambiguous(readings: list[np.ndarray], example: str, column: str) -> np.ndarray:
    """Day first or month first? The wrong one jumps by a month at the stroke of midnight."""
    steps = [np.diff(hours[~np.isnan(hours)]) for hours in readings]
    if len(readings) == 1 or np.allclose(*steps):
        return readings[0]
    smooth = [
        hours
        for hours, step in zip(readings, steps, strict=True)
        if np.abs(step).max() < _DAY_HOURS / 2
    ]
    if len(smooth) != 1:
        raise InputError(
            f"{example!r} in {column!r} could have the day or the month first; "
            "write dates as 2024-01-31, or name a column of elapsed time with --time"
        )
    return smooth[0]
