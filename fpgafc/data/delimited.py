"""Reading one delimited text file, as benches and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import itertools
import re
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import charset_normalizer
import pandas as pd

from fpgafc.data.header import Header, find_header
from fpgafc.data.numbers import MISSING, decimal_mark, is_number
from fpgafc.runtime.errors import InputError

_SEPARATORS = "\t;|, "  # a tie goes to the earlier one: commas and spaces also occur inside cells
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_TOP_LINES = 300
_NOT_ASCII = re.compile(rb"[\x80-\xff]+[ -~]{0,20}")


@dataclass(frozen=True)
class Sheet:
    table: pd.DataFrame  # indexed by line number
    decimal: str | None  # where the file proves it


def read_delimited(path: Path, decimal: str | None = None) -> Sheet:
    content = path.read_bytes()
    # The top, and whatever else is not plain ASCII, are all that can tell the encoding.
    sample = content[: 1 << 16]
    if b"\0" not in sample:
        odd = () if content.isascii() else itertools.islice(_NOT_ASCII.finditer(content), 200)
        sample = b"\n".join([sample.rpartition(b"\n")[0] or sample, *(match[0] for match in odd)])
    found = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=1.0).best()
    if found is None or str(found).count("\0") > len(sample) // 20:
        raise InputError("it is not a text file; save it as CSV")
    encoding = {"utf_8": "utf_8_sig"}.get(found.encoding, found.encoding)
    return read_text(
        io.TextIOWrapper(io.BytesIO(content.rstrip(b"\x1a")), encoding, "replace"), decimal
    )


def read_text(source: IO[str], decimal: str | None = None) -> Sheet:
    top = [line.rstrip("\n") for line in itertools.islice(source, _TOP_LINES)]
    try:
        splits = {separator: _split(top, separator) for separator in _SEPARATORS}
    except csv.Error as error:
        raise InputError(f"it is not a table ({error})") from None
    separator = max(splits, key=lambda key: _count_numbers(splits[key][-30:]))
    header = find_header(splits[separator])
    body = splits[separator][header.first_data_row :]
    decimal = decimal or decimal_mark(itertools.chain.from_iterable(body[:50]))

    source.seek(0)
    for _ in range(header.first_data_row):
        source.readline()
    warnings.filterwarnings("ignore", category=pd.errors.DtypeWarning, module=__name__)
    try:
        table = pd.read_csv(
            source,
            sep=r"\s+" if separator == " " else separator,
            names=range(max(map(len, [header.names, *body]))),
            index_col=False,
            decimal=decimal or ".",
            skipinitialspace=True,
            skip_blank_lines=False,  # so that rows keep their line numbers
            keep_default_na=False,  # "None" may be a label
            na_values=[""],
        )
    except pd.errors.ParserError as error:
        where = re.sub(
            r"(?<=line )\d+", lambda n: str(int(n[0]) + header.first_data_row), str(error).strip()
        )
        raise InputError(f"its rows do not match its header ({where.split(': ')[-1]})") from None
    table.index += header.first_data_row + 1
    return Sheet(name_columns(table, header), decimal)


def name_columns(table: pd.DataFrame, header: Header) -> pd.DataFrame:
    """Drop the rows that hold no data, and the columns that hold nothing at all."""
    padding = _is_padding(table, header)
    table = table[~padding] if padding.any() else table
    names = header.names + [""] * (table.shape[1] - len(header.names))
    last_named = max(position for position, name in enumerate(names) if name)
    filled = table.notna().any()
    if filled[last_named + 1 :].any():
        line = table.iloc[:, last_named + 1 :].dropna(how="all").index[0]
        raise InputError(
            f"line {line} has more cells than the header has names. If commas are both separator "
            "and decimal mark, save it again with semicolons"
        )
    kept = [position for position, name in enumerate(names) if name or filled[position]]
    return table[kept].set_axis([names[k] or f"column {k + 1}" for k in kept], axis=1)


def _is_padding(table: pd.DataFrame, header: Header) -> pd.Series:
    """Empty rows, repeats of the header, and remarks that stand alone on a line."""
    alone = table.iloc[:, 1:].isna().all(axis=1)
    padding = alone & table[0].isna()
    if not pd.api.types.is_numeric_dtype(table[0]):
        first = table[0].astype(str).str.strip()
        if table.shape[1] > 1:
            padding |= alone & ~first.str.match(r"[-+.,]?\d") & ~first.str.casefold().isin(MISSING)
        padding |= alone & first.str.startswith("#")
    for line in header.lines:
        column = next(
            position for position, cell in enumerate(line) if cell and not is_number(cell)
        )
        if not pd.api.types.is_numeric_dtype(table[column]):
            padding |= table[column].astype(str).str.strip() == line[column]
    return padding


def _split(lines: list[str], separator: str) -> list[list[str]]:
    if separator == " ":
        lines = [line.strip() for line in lines]
    # Line by line, so that a stray quote in the preamble cannot swallow the table.
    return [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]


def _count_numbers(rows: list[list[str]]) -> int:
    return sum(is_number(cell) for row in rows for cell in row)
