"""From rows and classes to a frozen, scored classifier."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

import fpgafc
from fpgafc.data.features import fit_scaler
from fpgafc.models.bits import INPUT_RANGE, code_scaler, in_codes
from fpgafc.models.perceptron import Perceptron
from fpgafc.models.settings import DsaeSettings
from fpgafc.models.shrinking import Shrinker, Shrunk
from fpgafc.prognosis.classification import baseline_predictions, class_scores, fit_baselines
from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.model import Classes, FrozenModel
from fpgafc.runtime.scaling import Scaler

logger = logging.getLogger(__name__)

MAX_FEATURES = 256
_CURVE_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Teacher:
    """The float network, and the examples on which its quantized copy is made."""

    unit: Scaler
    network: Perceptron
    x: np.ndarray
    wanted: np.ndarray
    noise: float
    few_rows: bool
    curves: list[dict[str, Any]]

    def inputs(self, values: np.ndarray) -> np.ndarray:
        return _scaled(self.unit, values)


def _scaled(unit: Scaler, values: np.ndarray) -> np.ndarray:
    return INPUT_RANGE * unit.scale(values).clip(-1, 1)


def train_teacher(
    values: np.ndarray, classes: np.ndarray, test: np.ndarray, settings: DsaeSettings
) -> Teacher:
    from fpgafc.models.dsae import DsaeTrainer

    unit = fit_scaler(values[~test])
    curves = _Curves(inputs := _scaled(unit, values), classes, test)
    trainer = DsaeTrainer(settings, inputs[~test], classes[~test], partial(curves.observe, "float"))
    weights = trainer.train_float().get_weights()
    network = Perceptron(list(map(np.vstack, zip(weights[::2], weights[1::2], strict=True))))
    return Teacher(
        unit, network, *trainer.examples(), trainer.noise, trainer.few_rows, curves.points
    )


def fit_classifier(
    values: np.ndarray,
    classes: np.ndarray,
    test: np.ndarray,
    *,
    features: list[str],
    target: str,
    task: Classes,
    settings: DsaeSettings,
    teacher: Teacher | None = None,
) -> FrozenModel:
    """The rows marked `test` are scored and plotted. They choose nothing, not even an epoch.

    A search hands in the `teacher` that it has trained on these rows already.
    """
    if len(features) > MAX_FEATURES:
        raise InputError(
            f"{len(features)} inputs are more than the limit of {MAX_FEATURES}; "
            "name the ones to use with --features"
        )
    # Imported here, so that bad input is refused before the wait for TensorFlow.
    from fpgafc.models.freezing import known_answers
    from fpgafc.models.lowering import lower
    from fpgafc.models.quantized_classifier import quantized_network

    teacher = teacher or train_teacher(values, classes, test, settings)
    inputs = teacher.inputs(values)
    shrunk, curves = _shrink(teacher, settings, lambda: _Curves(inputs, classes, test))
    bits = shrunk.bits[0]
    seen = shrunk.network.forward(in_codes(teacher.x, bits))[1]
    network = quantized_network(shrunk, float(np.abs(seen).max()))
    graph, scaler = lower(network, bits.tolist()), code_scaler(teacher.unit, bits)
    codes = scaler.encode(values, graph.x)[0]
    scaled = scaler.scale(values).clip(*graph.x.bounds)

    known = known_answers(network, graph, scaler, codes[~test], settings.seed)

    baselines, scores = fit_baselines(scaled[~test], classes[~test]), {}
    if test.any():
        predictions = {
            "model": CpuEngine(graph).run(codes[test]).argmax(axis=1),
            "float": teacher.network.forward(inputs[test])[1].argmax(axis=1),
            **baseline_predictions(baselines, scaled[test]),
        }
        count = len(task.labels)
        scores = {k: class_scores(classes[test], found, count) for k, found in predictions.items()}
    training = {
        "fpgafc": fpgafc.__version__,
        "settings": {**asdict(settings), "hidden": list(settings.hidden)},
        "train_rows": int((~test).sum()),
        "test_rows": int(test.sum()),
        "input_noise": teacher.noise,
        "units": [len(own) for own in shrunk.bits[1:]],
        "curves": teacher.curves + curves.points,
        "baselines": baselines,
    }
    return FrozenModel("dsae", features, target, task, scaler, graph, known, training, scores)


def _shrink(
    teacher: Teacher, settings: DsaeSettings, new_curves: Callable[[], _Curves]
) -> tuple[Shrunk, _Curves]:
    """Greedy pruning ends somewhere else each time, so the best of several attempts is kept."""
    logger.info("Pruning it, and choosing its bits")
    opinion = softmax(teacher.network.forward(teacher.x)[1], axis=1)
    wanted = settings.distillation * opinion + (1 - settings.distillation) * teacher.wanted
    attempts = []
    for attempt in range(settings.attempts):
        observe = partial((curves := new_curves()).observe, "quantized")
        shrinker = Shrinker(
            settings, teacher.x, wanted, observe, few_rows=teacher.few_rows, attempt=attempt
        )
        with threadpool_limits(1):  # more are no faster, and their number would change the result
            attempts.append((shrinker.shrink(teacher.network), curves))
    return min(attempts, key=lambda pair: pair[0].cost)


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
