"""A frozen model on an engine, in physical units."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from fpgafc.runtime.engine import Engine
from fpgafc.runtime.model import Classes, FrozenModel
from fpgafc.runtime.rows import as_table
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


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """One entry for each row. A row with a missing input has no prediction and NaN scores."""

    prediction: np.ndarray
    scores: np.ndarray  # (rows, classes); their softmax is the classes' probabilities
    saturated: np.ndarray  # an input lay outside the range that the model was trained for

    @property
    def margin(self) -> np.ndarray:
        """The best score less the second best. Near zero, the class is a close call."""
        ranked = np.sort(self.scores, axis=1)
        return ranked[:, -1] - ranked[:, -2]


class Classifier(Predictor):
    def __init__(self, model: FrozenModel, engine: Engine) -> None:
        super().__init__(model, engine)
        self._labels = np.array(model.task_as(Classes).labels)

    def predict(self, rows: Any) -> np.ndarray:
        """The label of each row, or None where one of its inputs is missing."""
        return self.diagnose(rows).prediction

    def diagnose(self, rows: Any) -> Diagnosis:
        model = self.model
        values = as_table(rows, model.features)
        codes, saturated, missing = self._encode(values)
        outputs = self.engine.run(codes)
        prediction = self._labels[outputs.argmax(axis=1)]
        scores = outputs * 2.0**-model.graph.y.format.frac
        if missing.any():
            prediction = prediction.astype(object)
            prediction[missing], scores[missing] = None, np.nan
        return Diagnosis(prediction, scores, saturated)
