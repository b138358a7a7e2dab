"""A classifier's target: a column of labels, or a column of numbers cut at `bins`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fpgafc.data.log import Log
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.model import Classes

MAX_CLASSES = 32
MIN_ROWS = 40
MIN_CLASS_ROWS = 4
UNKNOWN = -1


def define_classes(log: Log, target: str, bins: Sequence[float] | None) -> Classes:
    if bins is not None:
        edges = [float(edge) for edge in bins]
        if not edges or not np.isfinite(edges).all() or np.any(np.diff(edges) <= 0):
            raise InputError(f"the bins must be numbers that rise, such as 89,91; got {edges}")
        if not log.holds_numbers(target):
            raise InputError(f"{target!r} holds labels, not numbers; leave out --bins")
        return Classes(list(range(len(edges) + 1)), edges)
    if not _has_numeric_labels(log, target):
        return Classes(sorted(pd.Series(log.labels(target)).dropna().unique()))
    values = pd.Series(log.numbers(target)).dropna()
    if values.nunique() > MAX_CLASSES or np.any(values % 1):
        thirds = ",".join(f"{edge:.4g}" for edge in values.quantile([1 / 3, 2 / 3]))
        raise InputError(
            f"{target!r} is a measurement, not a set of classes; say where to cut it. "
            f"For three even classes: --bins {thirds}"
        )
    return Classes([int(value) for value in sorted(values.unique())])


def classes_of(log: Log, target: str, task: Classes) -> np.ndarray:
    """Each row's class index, or UNKNOWN where its target is missing."""
    if task.bins is not None:
        values = log.numbers(target)
        return np.where(np.isnan(values), UNKNOWN, np.digitize(values, task.bins))
    numeric = not isinstance(task.labels[0], str | bool)
    cells = pd.Series(log.numbers(target) if numeric else log.labels(target))
    keys = pd.Index(task.labels if numeric else [str(label).casefold() for label in task.labels])
    classes = keys.get_indexer(cells if numeric else cells.astype("string").str.casefold())
    if (strange := (classes == UNKNOWN) & cells.notna().to_numpy()).any():
        row = int(strange.argmax())
        raise InputError(f"{log.where(row)}: {cells[row]!r} is none of the labels {task.labels}")
    return classes


def check_trainable(classes: np.ndarray, task: Classes, target: str) -> None:
    """`classes` are those of the training rows."""
    counts, names = np.bincount(classes, minlength=len(task.labels)), task.names(target)
    if len(classes) < MIN_ROWS:
        raise InputError(
            f"too few rows: {len(classes)} complete rows are left to train on, "
            f"and at least {MIN_ROWS} are needed"
        )
    if len(counts) > MAX_CLASSES:
        raise InputError(f"{target!r} has {len(counts)} classes; the limit is {MAX_CLASSES}")
    remedy = "add data, or move the bins" if task.bins else "add data, or remove those rows"
    if np.count_nonzero(counts) == 1:
        raise InputError(
            f"there is only one class: every training row has {names[classes[0]]!r}; "
            + ("move the bins" if task.bins else "a classifier needs examples of at least two")
        )
    if counts.min() < MIN_CLASS_ROWS:
        raise InputError(
            f"the class {names[counts.argmin()]!r} has {counts.min()} training rows and needs at "
            f"least {MIN_CLASS_ROWS}; {remedy}"
        )


def _has_numeric_labels(log: Log, target: str) -> bool:
    return log.holds_numbers(target) and not pd.api.types.is_bool_dtype(log.cells(target))
