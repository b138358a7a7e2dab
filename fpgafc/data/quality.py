"""What is wrong with a log: outliers, stuck sensors, and stretches that are not measurements."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fpgafc.data.log import Log
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.units import is_time_name

_WINDOW_ROWS, _LIVELY, _FROZEN = 40, 0.9, 0.55  # the last two are shares of rows that change


@dataclass(frozen=True)
class Suspect:
    first_row: int
    last_row: int
    columns: list[str]


def signal_columns(log: Log) -> list[str]:
    names = [name for name in log.columns if log.columns.count(name) == 1]
    return [
        n for n in names if n != log.time_column and not is_time_name(n) and log.holds_numbers(n)
    ]


def count_spikes(values: np.ndarray) -> int:
    """Values far from both neighbours, on the same side. A step of the load is not one."""
    steps = np.diff(values[~np.isnan(values)])
    if len(steps) < 3:
        return 0
    # Against the usual move of its own stretch, or of the whole signal if that is larger.
    moves = np.abs(steps)
    stretches = np.resize(moves, (-(-len(moves) // 100), 100))
    local = np.repeat(np.partition(stretches, 75, axis=1)[:, 75], 100)[: len(moves)]
    sample = moves[:: len(moves) // 50_000 + 1]
    far = moves > 6 * np.maximum(
        local, np.percentile(sample[sample > 0], 75) if sample.any() else 0
    )
    return int(np.sum(far[:-1] & far[1:] & (steps[:-1] * steps[1:] < 0)))


def longest_stuck_run(values: np.ndarray) -> tuple[int, int] | None:
    """The first row and length of the longest repeat of one value, in a signal that is lively."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    lengths = np.diff(starts, append=len(values)) * (values[starts] != 0)  # zero is merely off
    longest = int(lengths.argmax())
    if (
        lengths[longest] < _WINDOW_ROWS
        or len(starts) < 0.5 * (len(values) - lengths[longest])
        or len(starts) < 10
    ):
        return None
    return int(starts[longest]), int(lengths[longest])


def find_suspect(columns: dict[str, np.ndarray]) -> Suspect | None:
    """The first stretch in which a third of the lively signals freeze together.

    Real sensors are noisy whatever the load does, so this is a hung logger or made-up rows.
    """
    frozen = {}
    for name, values in columns.items():
        windows = (len(values) - 1) // _WINDOW_ROWS * _WINDOW_ROWS
        if windows < 3 * _WINDOW_ROWS:
            return None
        now, before = (values[k : k + windows].reshape(-1, _WINDOW_ROWS) for k in (1, 0))
        changing = (now != before).mean(axis=1)
        if np.mean(changing > _LIVELY) >= 0.5 and not np.isnan(now).mean() > 0.5:
            off = np.abs(now[:, _WINDOW_ROWS // 2]) <= 0.05 * np.nanmedian(np.abs(now[:, 0]))
            frozen[name] = (changing < _FROZEN) & ~off, off & (changing < _FROZEN)
    if len(frozen) < 2:
        return None
    stuck, stopped = (np.array(flags) for flags in zip(*frozen.values(), strict=True))
    # While the stack is off, its sensors may well stand still.
    bad = (stuck.sum(axis=0) >= max(len(frozen) / 3, 2)) & ~stopped.any(axis=0)
    if not bad.any():
        return None
    first = int(bad.argmax())
    last = first + int(np.append(bad[first:], False).argmin())
    names = [name for name, own in zip(frozen, stuck[:, first], strict=True) if own]
    values = np.column_stack([columns[name] for name in names])
    end = len(values) if last == len(bad) else min((last + 1) * _WINDOW_ROWS, len(values))
    return Suspect(_onset(values, first * _WINDOW_ROWS), end - 1, names)


def _onset(values: np.ndarray, near: int) -> int:
    """The first row about `near` in which most of these signals repeat, or one of them leaps."""
    start = max(near - _WINDOW_ROWS, 1)
    steps = np.abs(np.diff(values[max(start - 200, 0) : start + 1], axis=0))
    local = np.abs(np.diff(values[start - 1 : near + _WINDOW_ROWS], axis=0))
    repeats = int(np.argmax((local == 0).mean(axis=1) > 0.75))
    leaps = np.flatnonzero((local > 20 * np.nanpercentile(steps, 95, axis=0)).any(axis=1))
    return start + int(min([repeats, *leaps[leaps >= repeats - 10]]))


def advice(log: Log, suspect: Suspect) -> str:
    """Where it goes wrong, and the option that leaves that out."""
    at, option = "", f"--rows :{suspect.first_row}"
    if log.time_column and log.holds_numbers(log.time_column) and not log.lacks_time_unit:
        hours = log.hours()[suspect.first_row]
        at, option = f"{hours:.6g} h, ", f"--hours :{hours:.6g}"
    listed = ", ".join(suspect.columns[:4]) + (" and more" if len(suspect.columns) > 4 else "")
    return (
        f"from {at}{log.where(suspect.first_row)} on, {suspect.last_row - suspect.first_row + 1} "
        f"rows do not look measured: {listed} freeze together. Leave them out with {option}"
    )


def refuse_suspect(log: Log) -> None:
    columns = {name: log.lenient_numbers(name) for name in signal_columns(log)}
    if suspect := find_suspect(columns):
        raise InputError(f"{advice(log, suspect)}, or pass --keep-suspect if they are sound")
