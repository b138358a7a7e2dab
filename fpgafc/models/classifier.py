"""From rows and classes to a frozen, scored classifier."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

import fpgafc
from fpgafc.data.features import fit_scaler
from fpgafc.models.input_bits import INPUT_RANGE, code_scaler, share_bits
from fpgafc.models.settings import DsaeSettings
from fpgafc.prognosis.classification import baseline_predictions, class_scores, fit_baselines
from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.model import Classes, FrozenModel

MAX_FEATURES = 256
_CURVE_ROWS = 4096


def fit_classifier(
    values: np.ndarray,
    classes: np.ndarray,
    test: np.ndarray,
    *,
    features: list[str],
    target: str,
    task: Classes,
    settings: DsaeSettings,
) -> FrozenModel:
    """The rows marked `test` are scored and plotted. They choose nothing, not even an epoch."""
    if len(features) > MAX_FEATURES:
        raise InputError(
            f"{len(features)} inputs are more than the limit of {MAX_FEATURES}; "
            "name the ones to use with --features"
        )
    # Imported here, so that bad input is refused before the wait for TensorFlow.
    from fpgafc.models.dsae import DsaeTrainer
    from fpgafc.models.framework import keras
    from fpgafc.models.freezing import known_answers
    from fpgafc.models.lowering import lower

    unit = fit_scaler(values[~test])
    inputs = INPUT_RANGE * unit.scale(values).clip(-1, 1)
    curves = _Curves(inputs, classes, test)
    trainer = DsaeTrainer(settings, inputs[~test], classes[~test], curves.observe)
    teacher = trainer.train_float()
    if settings.input_bits:
        bits = np.full(len(features), settings.input_bits)
    else:
        bits = share_bits(lambda x: np.asarray(teacher(x)[0]), inputs[~test])
    student = trainer.train_quantized(teacher, bits)
    network = keras.Model(student.input, student.outputs[0])
    graph, scaler = lower(network, bits.tolist()), code_scaler(unit, bits)
    codes = scaler.encode(values, graph.x)[0]
    scaled = scaler.scale(values).clip(*graph.x.bounds)

    known = known_answers(network, graph, scaler, codes[~test], settings.seed)

    baselines, scores = fit_baselines(scaled[~test], classes[~test]), {}
    if test.any():
        predictions = {
            "model": CpuEngine(graph).run(codes[test]).argmax(axis=1),
            "float": np.argmax(teacher(inputs[test])[0], axis=1),
            **baseline_predictions(baselines, scaled[test]),
        }
        count = len(task.labels)
        scores = {k: class_scores(classes[test], found, count) for k, found in predictions.items()}
    training = {
        "fpgafc": fpgafc.__version__,
        "settings": {**asdict(settings), "hidden": list(settings.hidden)},
        "train_rows": int((~test).sum()),
        "test_rows": int(test.sum()),
        "input_noise": trainer.noise,
        "curves": curves.points,
        "baselines": baselines,
    }
    return FrozenModel("dsae", features, target, task, scaler, graph, known, training, scores)


class _Curves:
    """Accuracy and MSE after each epoch, on an even sample of each side of the split."""

    def __init__(self, inputs: np.ndarray, classes: np.ndarray, test: np.ndarray) -> None:
        self.points: list[dict[str, Any]] = []
        self._sides = {}
        for side, rows in (("train", np.flatnonzero(~test)), ("test", np.flatnonzero(test))):
            if len(rows := rows[:: len(rows) // _CURVE_ROWS + 1]):
                self._sides[side] = inputs[rows], classes[rows]

    def observe(self, phase: str, scores_of: Callable[[np.ndarray], np.ndarray]) -> None:
        point: dict[str, Any] = {"phase": phase}
        for side, (inputs, classes) in self._sides.items():
            errors = np.argmax(scores_of(inputs), axis=1) - classes
            point[f"{side}_accuracy"] = round(float(np.mean(errors == 0)), 5)
            point[f"{side}_mse"] = round(float(np.mean(errors**2)), 5)
        self.points.append(point)
