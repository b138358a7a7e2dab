"""Finding a column by name, whatever its case and with or without its unit."""

from __future__ import annotations

import difflib
import re
from typing import Sequence

from fpgafc.runtime.errors import InputError

_UNIT = re.compile(r"(.+?)\s*(?:\((.*)\)|\[(.*)\])")
_WIDE_BRACKETS = str.maketrans("\uff08\uff09", "()")
_MOST_LISTED = 20


def split_unit(column: str) -> tuple[str, str]:
    """Split "Utot (V)" or "Utot [V]" into ("Utot", "V"). The unit is "" where there is none."""
    match = _UNIT.fullmatch(column.strip().translate(_WIDE_BRACKETS))
    return (match[1], (match[2] or match[3] or "").strip()) if match else (column.strip(), "")


def _fold(text: str) -> str:
    return re.sub(r"[\s_]+", "", text).casefold()


def bare_name(column: str) -> str:
    """The name without unit, case, spaces and underscores."""
    return _fold(split_unit(column)[0])


def find_column(wanted: str, columns: Sequence[str]) -> int:
    """The position of `wanted`. An exact match beats a loose one; a tie is an error."""
    for key in (str, _fold, bare_name):
        hits = [index for index, column in enumerate(columns) if key(column) == key(wanted)]
        if len(hits) > 1:
            rivals = ", ".join(repr(columns[index]) for index in hits)
            raise InputError(f"{wanted!r} could be any of the columns {rivals}; rename all but one")
        if hits:
            _check_unit(wanted, columns[hits[0]])
            return hits[0]
    raise InputError(f"there is no column {wanted!r}. {_suggest(wanted, columns)}")


def _check_unit(wanted: str, found: str) -> None:
    # Only letters and digits count, so that (°C) is [C]; a wrong scale would be a wrong result.
    ours, theirs = (
        re.sub(r"\W|deg", "", split_unit(name)[1].casefold().replace("²", "2"))
        for name in (wanted, found)
    )
    if ours and theirs and ours != theirs:
        raise InputError(
            f"{wanted!r} is needed, but the data has {found!r}, in another unit; "
            "convert the column, or rename it if the units are the same"
        )


def _suggest(wanted: str, columns: Sequence[str]) -> str:
    by_name = {bare_name(column): column for column in columns}
    name = bare_name(wanted)
    near = difflib.get_close_matches(name, by_name) or [key for key in by_name if name in key]
    if near:
        return f"Did you mean {' or '.join(repr(by_name[key]) for key in near[:3])}?"
    more = ", ..." if len(columns) > _MOST_LISTED else ""
    return f"The columns are: {', '.join(columns[:_MOST_LISTED])}{more}"
