"""A frozen classifier on an engine."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from fpgafc.runtime.codec import MISSING, SATURATED, Codec
from fpgafc.runtime.compiled import CompiledEngine
from fpgafc.runtime.driver import Driver
from fpgafc.runtime.engine import Engine
from fpgafc.runtime.model import Classes, FrozenModel
from fpgafc.runtime.predictor import Predictor
from fpgafc.runtime.rows import as_table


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

    def columns(self) -> dict[str, np.ndarray]:
        """What `predict` writes and the monitor logs."""
        return {"prediction": self.prediction, "margin": self.margin, "saturated": self.saturated}


class Classifier(Predictor):
    def __init__(self, model: FrozenModel, engine: Engine) -> None:
        super().__init__(model, engine)
        self._labels = np.array(model.task_as(Classes).labels)
        self._codec = Codec.of(model) if isinstance(engine, (CompiledEngine, Driver)) else None
        # One row on the processor takes less time than any call of numpy's, so it makes none.
        self._one = (
            self._codec.classify_one if self._codec and not isinstance(engine, Driver) else None
        )
        self._one_shape, self._float64 = (len(model.features),), np.dtype(np.float64)
        self._answers = [*self._labels[:, None], np.array([None])]

    def predict(self, rows: Any) -> np.ndarray:
        """The label of each row, or None where one of its inputs is missing."""
        if (
            self._one
            and type(rows) is np.ndarray
            and rows.shape == self._one_shape
            and rows.dtype is self._float64
        ):
            return self._answers[self._one(rows.tobytes())].copy()
        return self.diagnose(rows).prediction

    def diagnose(self, rows: Any) -> Diagnosis:
        values = as_table(rows, self.model.features)
        if self._codec:
            driver = self.engine if isinstance(self.engine, Driver) else None
            best, scores, flags = self._codec.classify(values, driver)
            saturated, missing = flags == SATURATED, flags >= MISSING
        else:
            codes, saturated, missing = self._encode(values)
            scores = self.engine.run(codes) * 2.0**-self.model.graph.y.format.frac
            best = scores.argmax(axis=1)
        prediction = self._labels[best]
        if missing.any():
            prediction = prediction.astype(object)
            prediction[missing], scores[missing] = None, np.nan
        return Diagnosis(prediction, scores, saturated)
