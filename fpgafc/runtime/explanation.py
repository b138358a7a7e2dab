"""TabNet's account of its forecasts: which inputs each decision step looked at."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fpgafc.runtime.forecaster import Forecaster

_SHOWN_ROWS = 200


@dataclass(frozen=True, eq=False)
class Explanation:
    """For each row given. A row without a forecast has NaN."""

    features: list[str]
    masks: np.ndarray  # (rows, decision steps, features); a mask adds up to 1
    weights: np.ndarray  # (rows, decision steps): how much each step added to the decision

    @property
    def local_importance(self) -> np.ndarray:
        """(rows, features): the masks, weighted, as shares. All zero where no step decided."""
        total = (self.masks * self.weights[..., None]).sum(axis=1)
        return total / np.maximum(total.sum(axis=1, keepdims=True), 1e-30)

    @property
    def global_importance(self) -> dict[str, float]:
        """Each feature's share over all rows, the largest first."""
        total = np.nansum(self.masks * self.weights[..., None], axis=(0, 1))
        shares = (total / max(total.sum(), 1e-30)).tolist()
        return dict(sorted(zip(self.features, shares), key=lambda pair: -pair[1]))

    def summary(self) -> dict[str, Any]:
        """Small enough for a model file, and enough for the report's plots."""
        rows = np.flatnonzero(np.isfinite(self.weights[:, 0]))
        rows = rows[:: len(rows) // _SHOWN_ROWS + 1]
        shown = np.concatenate([self.masks, self.local_importance[:, None]], axis=1)[rows]
        percent = np.rint(100 * shown).astype(int).transpose(1, 2, 0)
        return {"importance": self.global_importance, "masks": percent.tolist()}


class TabNetForecaster(Forecaster):
    def explain(self, rows: Any, hours: Any = None) -> Explanation:
        """Explain the forecasts that `predict` gives for these rows. No stream is disturbed."""
        features, signals = self.model.features, len(self.model.signals)
        results = self._network_outputs(rows, hours)[:, self.model.graph.y.size :]
        steps = results.reshape(len(results), results.shape[1] // (signals + 1), signals + 1)
        masks = steps[..., : len(features)].copy()
        masks[..., 0] += steps[..., len(features) : signals].sum(axis=2)  # the target's step mean
        return Explanation(features, masks, steps[..., -1])
