"""An imported model on an engine. It gives what the Keras model gave."""

from __future__ import annotations

from typing import Any

import numpy as np

from fpgafc.runtime.engine import MAX_STREAMS
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.model import Outputs
from fpgafc.runtime.predictor import Predictor
from fpgafc.runtime.rows import as_table

_BATCH_STEPS = 1 << 20


class ImportedModel(Predictor):
    def predict(self, rows: Any) -> np.ndarray:
        """An output row for each input row, or Keras's own shapes for a batch of sequences.

        Rows are one sequence from zero state; a windowed model answers for the window that ends at
        each row. A row with a missing value gives NaN, and the sequence starts afresh after it.
        """
        return self.run(rows)[0]

    def run(self, rows: Any) -> tuple[np.ndarray, np.ndarray]:
        """The outputs, and for each input row whether it saturated."""
        task = self.model.task_as(Outputs)
        batch = getattr(rows, "ndim", 2) == 3
        values = as_table(rows.reshape(-1, rows.shape[2]) if batch else rows, self.model.features)
        codes, saturated, missing = self._encode(values)
        if batch:
            if missing.any():
                raise InputError("a batch of sequences must have no missing values")
            outputs = self._sequences(codes.reshape(rows.shape))
            outputs = outputs[:, -1] if task.window_steps is not None else outputs
        elif task.window_steps:
            outputs = self._windows(codes, missing, task.window_steps)
        else:
            outputs = self.engine.run(codes, 0, np.append(True, missing)[:-1]).astype(float)
            outputs[missing] = np.nan
        outputs = outputs * 2.0**-self.model.graph.y.format.frac
        if task.softmax:
            outputs = np.exp(outputs - outputs.max(axis=-1, keepdims=True))
            outputs /= outputs.sum(axis=-1, keepdims=True)
        return outputs, saturated

    def _sequences(self, codes: np.ndarray) -> np.ndarray:
        """Sequences take turns, which keeps the pipeline full."""
        outputs = np.empty((*codes.shape[:2], self.model.graph.y.size))
        for start in range(0, len(codes), MAX_STREAMS):
            turns = codes[start : start + MAX_STREAMS].swapaxes(0, 1)
            step, stream = np.indices(turns.shape[:2]).reshape(2, -1)
            flat = self.engine.run(turns.reshape(len(step), -1), stream, step == 0)
            outputs[start : start + MAX_STREAMS] = flat.reshape(*turns.shape[:2], -1).swapaxes(0, 1)
        return outputs

    def _windows(self, codes: np.ndarray, missing: np.ndarray, steps: int) -> np.ndarray:
        outputs = np.full((len(codes), self.model.graph.y.size), np.nan)
        gaps_before = np.append(0, np.cumsum(missing))
        ends = np.flatnonzero(gaps_before[steps:] == gaps_before[:-steps]) + steps - 1
        for part in np.array_split(ends, len(ends) * steps // _BATCH_STEPS + 1):
            outputs[part] = self._sequences(codes[part[:, None] + np.arange(1 - steps, 1)])[:, -1]
        return outputs
