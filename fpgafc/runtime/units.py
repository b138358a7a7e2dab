"""Units of time, and the names that time columns go by."""

from __future__ import annotations

import re

from fpgafc.runtime.columns import bare_name, split_unit
from fpgafc.runtime.errors import InputError

_TIME_NAME = re.compile(
    r"(elapsed|test|run|total|operating|ageing|aging)?(time|zeit|temps)(stamp|stempel)?(s|sec|min|h)?"
    r"|date|datum|date.?time|elapsed|hours|seconds|minutes"
)
_HOURS = {
    **dict.fromkeys(["ms", "msec", "milliseconds"], 1 / 3_600_000),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1 / 3600),
    **dict.fromkeys(["min", "mins", "mn", "minute", "minutes"], 1 / 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 1.0),
    **dict.fromkeys(["d", "day", "days"], 24.0),
}


def hours_in(unit: str) -> float | None:
    return _HOURS.get(unit.strip().casefold())


def is_time_name(column: str) -> bool:
    name = bare_name(column)
    # T alone is more often a temperature.
    return bool(_TIME_NAME.fullmatch(name)) or (name == "t" and time_unit(column) is not None)


def time_unit(column: str) -> float | None:
    """Hours in one unit of a column called, say, "Time (min)", "time_s" or "Hours"."""
    name, unit = split_unit(column)
    return hours_in(unit or re.split(r"[\s_/]+", name)[-1])


def parse_duration(text: str) -> float:
    """Hours in "24h", "30min" or "1.5 d"."""
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([a-zA-Z]+)\s*", text)
    unit = hours_in(match[2]) if match else None
    if not match or not unit or not float(match[1]):
        raise InputError(f"{text!r} is not a length of time; write it like 90s, 30min, 6h or 2d")
    return float(match[1]) * unit
