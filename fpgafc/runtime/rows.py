"""From the user's rows, in whichever container, to one array in the model's column order."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from fpgafc.runtime.columns import find_column
from fpgafc.runtime.errors import InputError


def as_table(rows: Any, features: Sequence[str]) -> np.ndarray:
    """Accepts an array, a dict, a list of dicts or a DataFrame, of one row or of many."""
    if isinstance(rows, (list, tuple)) and rows and hasattr(rows[0], "keys"):
        rows = {key: [row.get(key) for row in rows] for key in rows[0].keys()}  # noqa: SIM118
    keys = list(rows.keys()) if hasattr(rows, "keys") else []
    if any(isinstance(key, str) for key in keys):
        names = [str(key) for key in keys]
        columns = [_floats(rows[keys[find_column(name, names)]], name) for name in features]
        if len({column.size for column in columns}) > 1:
            raise InputError("the columns differ in length")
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


def _floats(values: Any, name: str) -> np.ndarray:
    try:
        if hasattr(values, "to_numpy"):  # pandas has missing values of its own
            return np.asarray(values.astype("float64"))
        array = np.asarray(values)
        return array if array.dtype.kind == "f" else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers ({error})") from None
