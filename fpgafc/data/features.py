"""Choosing a model's inputs, and fitting their scaling, from the training rows."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from fpgafc.data.log import Log
from fpgafc.runtime.columns import bare_name
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.scaling import Scaler
from fpgafc.runtime.units import is_time_name

_BULK_PERCENTILES = (2, 98)
_HEADROOM = 1.05
_P_AIR, _T_AIR, _T_H2 = ("pressure", "air"), ("temperature", "air"), ("temperature", "hydrogen")
_SCHEMES = (
    *((), (_P_AIR,), (_T_AIR,), (_T_H2,)),
    *((_P_AIR, _T_AIR), (_T_AIR, _T_H2), (_P_AIR, _T_H2), (_P_AIR, _T_AIR, _T_H2)),
)
_NAME_PARTS = {
    "pressure": "(p|pre|press|pressure)",
    "temperature": "(t|temp|temperature)",
    "air": "(air|cathode)",
    "hydrogen": "(h2|hydrogen|anode)",
}


def named_features(log: Log, names: Sequence[str]) -> list[str]:
    features = [log.resolve(name) for name in names]
    if len(set(features)) < len(features):
        raise InputError(f"{max(features, key=features.count)!r} is named twice as a feature")
    return features


def scheme_features(log: Log, scheme: int) -> list[str]:
    """The gas signals of the BL-DATransformer paper's input scheme, found by their names."""
    features = []
    for role in _SCHEMES[scheme - 1]:
        quantity, gas = _NAME_PARTS[role[0]], _NAME_PARTS[role[1]]
        orders = ("".join(parts) for parts in permutations([quantity, gas, "(in|inlet)"]))
        pattern = re.compile("|".join(orders))
        found = [
            name for name in log.columns if pattern.fullmatch(re.sub(r"\W", "", bare_name(name)))
        ]
        if len(found) != 1:
            raise InputError(
                f"scheme {scheme} needs one column of the inlet {role[1]} {role[0]}, and this log "
                f"has {len(found)} that are named so; give the columns with --features instead"
            )
        features += found
    return features


def usable_features(
    training: Log, target: str, *, needed: bool = True
) -> tuple[list[str], dict[str, str]]:
    """The columns that can be inputs, and for each of the others the reason why not."""
    reasons = {name: _fault(training, name) for name in training.columns if name != target}
    features = [name for name, reason in reasons.items() if reason is None]
    left_out = {name: reason for name, reason in reasons.items() if reason is not None}
    if needed and not features:
        found = "; ".join(f"{name}: {reason}" for name, reason in left_out.items())
        raise InputError(f"no column can be an input ({found or 'there is only the target'})")
    return features, left_out


def _fault(log: Log, name: str) -> str | None:
    if name == log.time_column or is_time_name(name):
        return "time"
    if not log.holds_numbers(name):
        return "text"
    values = log.numbers(name)
    present = values[~np.isnan(values)]
    if 2 * len(present) <= len(values):
        return "mostly empty"
    if present.min() == present.max():
        return "constant"
    steps = np.diff(present)
    if steps.min() > 0 and np.isclose(steps, np.median(steps), rtol=1e-3).mean() > 0.8:
        return "counts rows"
    return None


def fit_scaler(values: np.ndarray) -> Scaler:
    """Spread each signal from -1 to 1. Spikes fall outside, and cost the rest no resolution."""
    offsets, gains = [], []
    for column in values.T:
        low, high = np.percentile(column, _BULK_PERCENTILES)
        reach = (high - low) / 2 or np.inf  # a signal that seldom moves keeps its whole range
        sound = column[(column >= low - reach) & (column <= high + reach)]
        span = _HEADROOM * (sound.max() - sound.min()) or max(abs(sound[0]), 1)
        # A short gain and offset make exact rounding ties reachable, so that `verify` tries them.
        mantissa, exponent = np.frexp(2 / span)
        grid = 2.0 ** -(exponent + 8)
        offsets.append(np.round((sound.max() + sound.min()) / 2 / grid) * grid)
        gains.append(np.ldexp(np.floor(mantissa * 16) / 16, exponent))
    return Scaler(np.array(offsets), np.array(gains))
