"""Reading Excel and Parquet files."""

from __future__ import annotations

import io
import zipfile
from pathlib import Path

import pandas as pd

from fpgafc.data.delimited import Sheet, read_delimited, read_text
from fpgafc.runtime.errors import InputError

MAX_CELLS = 100_000_000
_MOST_WORKBOOK_BYTES = 300 << 20  # unpacked


def read_workbook(path: Path, decimal: str | None = None) -> Sheet:
    """The sheet is written out as text, so that one set of rules finds its header and units."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_WORKBOOK_BYTES:
                raise InputError("it unpacks to more than 300 MB; save it as CSV")
    try:
        sheets = pd.read_excel(path, None, header=None, engine="calamine", na_filter=False)
    except Exception as error:  # calamine and zip each have several of their own
        raise InputError(f"it is not a whole workbook ({error})") from None
    longest = max(map(len, sheets.values()), default=0)
    tables = [name for name, sheet in sheets.items() if len(sheet) and 4 * len(sheet) > longest]
    if len(tables) != 1:
        found = f"the sheets {', '.join(tables)} all hold data" if tables else "it is empty"
        raise InputError(f"{found}; save the one with the log as a file of its own")
    sheet = sheets[tables[0]]
    if sheet.shape[1] == 1:  # a CSV that was pasted into one column
        return read_text(io.StringIO("\n".join(map(str, sheet[0]))), decimal)
    return read_text(io.StringIO(sheet.to_csv(sep="\t", header=False, index=False)), decimal)


def read_old_workbook(path: Path, decimal: str | None = None) -> Sheet:
    """Many benches write plain text under the name .xls."""
    with path.open("rb") as file:
        binary = file.read(2) in (b"\xd0\xcf", b"PK")
    return (read_workbook if binary else read_delimited)(path, decimal)


def read_parquet(path: Path, decimal: str | None = None) -> Sheet:
    from pyarrow import ArrowException, parquet

    try:
        size = parquet.read_metadata(path)
        if size.num_rows * size.num_columns > MAX_CELLS:
            raise InputError(f"it has more than {MAX_CELLS:,} cells; export fewer columns")
        table = pd.read_parquet(path)
    except ArrowException as error:
        raise InputError(f"it is not a whole Parquet file ({error})") from None
    if isinstance(table.index, pd.DatetimeIndex) or table.index.name:
        table = table.reset_index(names=table.index.name or "Timestamp")
    return Sheet(table.set_axis(range(1, len(table) + 1)).rename(columns=str), decimal)
