"""Which columns a classifier should see, judged on the training rows."""

from __future__ import annotations

import numpy as np
import pandas as pd

MOST_CHOSEN = 32
_MOST_ROWS, _DECOYS = 4000, 8


def judge_features(
    values: np.ndarray, names: list[str], classes: np.ndarray, measured: np.ndarray | None
) -> dict[str, str]:
    """The reason for leaving out each column that should be. `measured` is a binned target."""
    from sklearn.ensemble import ExtraTreesClassifier

    rows = slice(None, None, len(values) // _MOST_ROWS + 1)
    table, classes = pd.DataFrame(values[rows], columns=names), classes[rows]
    target = None if measured is None else pd.Series(measured[rows])
    left_out = {
        name: "restates the target" for name in names if _restates(table[name], classes, target)
    }
    table = table.drop(columns=list(left_out))
    if table.shape[1] < 2:
        return left_out
    # Trees find bends and interactions. A column must beat shuffled decoys, which hold nothing.
    rng, ranks = np.random.default_rng(0), table.rank(pct=True).fillna(0.5).to_numpy()
    decoys = [rng.permutation(ranks[:, k % ranks.shape[1]]) for k in range(_DECOYS)]
    forest = ExtraTreesClassifier(150, min_samples_leaf=5, max_features=0.4, random_state=0)
    worth = forest.fit(np.column_stack([ranks, *decoys]), classes).feature_importances_
    own, luck = worth[:-_DECOYS], 1.25 * worth[-_DECOYS:].max()
    for place, column in enumerate(np.argsort(-own, kind="stable")):
        if place and (own[column] <= luck or place >= MOST_CHOSEN):
            left_out[table.columns[column]] = "no clear gain"
    return left_out


def _restates(column: pd.Series, classes: np.ndarray, target: pd.Series | None) -> bool:
    """The target in other units, or a code for its class. A sensor that tells well is neither."""
    if target is not None and abs(column.corr(target, method="spearman")) > 0.995:
        return True
    usual = column.groupby(classes).transform("median")
    return bool(usual.nunique() > 1 and np.mean((column == usual) | column.isna()) > 0.995)
