"""Units of time."""

from __future__ import annotations

_HOURS = {
    **dict.fromkeys(["ms", "msec", "milliseconds"], 1 / 3_600_000),
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1 / 3600),
    **dict.fromkeys(["min", "mins", "mn", "minute", "minutes"], 1 / 60),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], 1.0),
    **dict.fromkeys(["d", "day", "days"], 24.0),
}


def hours_in(unit: str) -> float | None:
    return _HOURS.get(unit.strip().casefold())
