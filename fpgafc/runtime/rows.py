"""From the user's rows, in whichever container, to one array in the model's column order."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, Sequence

import numpy as np

from fpgafc.runtime.columns import bare_name, find_column
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.units import is_time_name, time_unit


def as_table(rows: Any, features: Sequence[str]) -> np.ndarray:
    """Accepts an array, a dict, a list of dicts or a DataFrame, of one row or of many."""
    if named := _by_name(rows):
        names = tuple(named)
        columns = [_floats(named[names[_position(name, names)]], name) for name in features]
        if len({column.size for column in columns}) > 1:
            raise InputError("the columns differ in length, or two have the same name")
        return np.stack([column.ravel() for column in columns], axis=1)
    table = np.atleast_2d(_floats(rows, "the input"))
    if not table.size and table.ndim == 2:
        return np.empty((0, len(features)))
    if table.ndim != 2 or table.shape[1] != len(features):
        raise InputError(
            f"each row needs {len(features)} values ({', '.join(features)}), "
            f"but the input has the shape {np.shape(rows)}"
        )
    return table


def as_hours(rows: Any, hours: Any, time_column: str, count: int) -> np.ndarray | None:
    """Each row's time, from `hours` or the rows' own time column; None where there is neither."""
    unit = 1.0
    if hours is None:
        named = _by_name(rows)
        index = getattr(rows, "index", None)
        if (name := find_time_column(tuple(named), time_column)) is not None:
            same = bare_name(name) == bare_name(time_column)
            hours, unit = (
                named[name],
                time_unit(name) or (same and time_unit(time_column)) or math.nan,
            )
        elif getattr(getattr(index, "dtype", None), "kind", "") == "M":
            hours = index
        else:
            return None
    times = np.asarray(getattr(hours, "values", hours)).ravel()
    if times.dtype.kind == "m":
        times = times / np.timedelta64(1, "h")
    elif times.dtype.kind == "U" and not any(times):  # an empty cell of a live row
        times = np.full(len(times), np.nan)
    elif times.dtype.kind == "M" or (times.size and not _is_number(times[0])):
        try:
            times = (times.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(
                1, "h"
            )
        except ValueError as error:
            raise InputError(
                f"times must be numbers or look like 2024-01-31 14:05 ({error})"
            ) from None
    elif math.isnan(unit):
        raise InputError("the time column's name gives no unit; pass the times as hours=...")
    else:
        times = _floats(times, "the time") * unit
    if len(times) != count:
        raise InputError(f"there are {count} rows but {len(times)} times")
    return times.astype(np.float64, copy=False)


@lru_cache(maxsize=64)
def find_time_column(columns: tuple[str, ...], trained_with: str = "") -> str | None:
    """The column that the model was trained with, or else the surest that is named like a time."""
    same = [name for name in columns if trained_with and bare_name(name) == bare_name(trained_with)]
    named = [name for name in columns if is_time_name(name)]
    # Elapsed time with a unit is the surest: no clock change or date order can upset it.
    return next(iter(same + [name for name in named if time_unit(name)] + named), None)


_position = lru_cache(maxsize=4096)(find_column)  # a monitor asks the same of every row


def _by_name(rows: Any) -> dict[str, Any]:
    """The columns, or nothing where the rows have no names."""
    if isinstance(rows, (list, tuple)) and rows and hasattr(rows[0], "keys"):
        rows = {key: [row.get(key) for row in rows] for key in rows[0].keys()}  # noqa: SIM118
    keys = list(rows.keys()) if hasattr(rows, "keys") else []
    return {str(key): rows[key] for key in keys} if any(isinstance(k, str) for k in keys) else {}


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError):
        return False
    return True


def _floats(values: Any, name: str) -> np.ndarray:
    try:
        if hasattr(values, "to_numpy"):  # pandas has missing values of its own
            return np.asarray(values.astype("float64"))
        array = np.asarray(values)
        return array if array.dtype.kind == "f" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers ({error})") from None
