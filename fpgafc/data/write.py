"""Writing a table for pandas and spreadsheets."""

from __future__ import annotations

import pandas as pd

from fpgafc.runtime.files import PathLike, replacing

_FORMULA_START = r"^(?=[=+\-@\t\r])(?![-+]?[\d.,]+$)"


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which keeps it text."""
    safe = table.copy()
    for name in safe.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]):
        safe[name] = safe[name].astype("string").str.replace(_FORMULA_START, "'", regex=True)
    safe.columns = safe.columns.astype("string").str.replace(_FORMULA_START, "'", regex=True)
    with replacing(path) as scratch:
        safe.to_csv(scratch, index=False, encoding="utf-8")
