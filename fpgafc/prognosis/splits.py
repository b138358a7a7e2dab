"""Which rows are held out. Neighbouring rows are near copies, so no split is row by row."""

from __future__ import annotations

import numpy as np

from fpgafc.runtime.errors import InputError

SPLITS = ("blocks", "class-tail", "time")
_BLOCKS = 32


def held_out_rows(classes: np.ndarray, split: str, train_fraction: float) -> np.ndarray:
    """A mask of the test rows.

    "blocks" interleaves stretches of the log, "class-tail" holds out the end of each class, and
    "time" the end of the log.
    """
    if split not in SPLITS:
        raise InputError(f"the split must be one of {', '.join(SPLITS)}, not {split!r}")
    choose = _interleaved if split == "blocks" else tail
    test = choose(len(classes), train_fraction)
    # Blocks are cut within each class where plain ones would leave a class short on one side.
    if split == "class-tail" or (split == "blocks" and _lopsided(classes, test, train_fraction)):
        for label in np.unique(classes):
            rows = classes == label
            test[rows] = choose(int(rows.sum()), train_fraction)
    return test


def class_folds(classes: np.ndarray, folds: int) -> np.ndarray:
    """Each row's fold: four interleaved stretches of every class."""
    fold = np.zeros(len(classes), int)
    for label in np.unique(classes):
        rows = np.flatnonzero(classes == label)
        fold[rows] = np.arange(len(rows)) * 4 * folds // len(rows) % folds
    return fold


def tail(rows: int, train_fraction: float) -> np.ndarray:
    return np.arange(rows) >= int(rows * train_fraction)


def _interleaved(rows: int, train_fraction: float) -> np.ndarray:
    block = np.arange(rows) // max(rows // _BLOCKS, 1)
    held = 1 - train_fraction + 1e-9
    return np.floor((block + 1) * held) > np.floor(block * held)


def _lopsided(classes: np.ndarray, test: np.ndarray, train_fraction: float) -> bool:
    share = np.array([test[classes == label].mean() for label in np.unique(classes)])
    return bool(np.any(share < (1 - train_fraction) / 3) or np.any(1 - share < train_fraction / 2))
