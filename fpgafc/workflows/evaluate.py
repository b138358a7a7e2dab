"""`evaluate`: a model's scores on other data, beside its baselines."""

from __future__ import annotations

from typing import Any

import numpy as np

from fpgafc.data.classes import UNKNOWN, classes_of
from fpgafc.data.log import Data
from fpgafc.data.read import read_log
from fpgafc.prognosis.classification import baseline_predictions, class_scores
from fpgafc.prognosis.forecasting import forecast_scores
from fpgafc.prognosis.series import Series
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.model import Classes, Forecast, FrozenModel, Outputs
from fpgafc.workflows.load import ModelSource, as_model, load


def evaluate(model: ModelSource, data: Data, *, on: str = "cpu") -> dict[str, Any]:
    """Scores on every complete row. The baselines were fitted on the model's training rows."""
    frozen, log = as_model(model), read_log(data)
    if isinstance(frozen.task, Outputs):
        raise InputError("an imported model has no target to be scored on; use `predict`")
    values = log.matrix(frozen.features)
    if isinstance(frozen.task, Forecast):
        hours = log.with_time_of(frozen.task.time_column).ordered_hours()
        with load(model, on) as forecaster:
            columns = forecaster.predict(values, hours)
        series = Series.of(frozen.task, hours, values)
        scores = forecast_scores(series, columns, frozen.training["baselines"])
        return {"rows": len(log), **describe(frozen), "scores": scores}
    classes = classes_of(log, frozen.target, frozen.task)
    complete = (classes != UNKNOWN) & ~np.isnan(values).any(axis=1)
    if not complete.any():
        raise InputError("no row has both the target and every input")
    values, classes = values[complete], classes[complete]
    with load(model, on) as classifier:
        predictions = {"model": classifier.diagnose(values).scores.argmax(axis=1)}
    scaled = frozen.scaler.scale(values).clip(*frozen.graph.x.bounds)
    predictions |= baseline_predictions(frozen.training["baselines"], scaled)
    count = len(frozen.task.labels)
    scores = {name: class_scores(classes, found, count) for name, found in predictions.items()}
    return {"rows": len(classes), **describe(frozen), "scores": scores}


def training_summary(model: FrozenModel) -> dict[str, Any]:
    """What `train` reports: all but the bulk that only plots need."""
    bulk = ("curves", "baselines", "trace", "masks")
    facts = {key: value for key, value in model.training.items() if key not in bulk}
    return {**describe(model), "scores": model.scores, **facts}


def describe(model: FrozenModel) -> dict[str, Any]:
    """What a table of scores needs beside the numbers."""
    facts = {"kind": model.kind, "target": model.target, "features": model.features}
    if isinstance(model.task, Forecast):
        return {**facts, "horizons": model.task.horizons, "step_hours": model.task.step_hours}
    return {
        **facts,
        "classes" if isinstance(model.task, Classes) else "outputs": model.output_names,
    }
