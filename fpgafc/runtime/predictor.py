"""A frozen model on an engine, in physical units."""

from __future__ import annotations

from typing import TypeVar

import numpy as np

from fpgafc.runtime.engine import Engine
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.scaling import any_in_row

Self = TypeVar("Self", bound="Predictor")


class Predictor:
    def __init__(self, model: FrozenModel, engine: Engine) -> None:
        self.model, self.engine = model, engine

    def _encode(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The codes, and which rows saturated and which had a value missing."""
        codes, saturated = self.model.scaler.encode(values, self.model.graph.x)
        if not saturated.any():  # a missing value counts as saturated so far
            return codes, saturated, saturated
        missing = any_in_row(~np.isfinite(values))
        codes[missing] = 0
        return codes, saturated & ~missing, missing

    def close(self) -> None:
        self.engine.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
