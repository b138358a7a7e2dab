"""From a series to a quantized forecaster: a teacher, then a float twin, then its QKeras copy."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from fpgafc.models.recurrent import Network, Precision
from fpgafc.models.settings import ForecastSettings
from fpgafc.models.stream_training import StreamTrainer
from fpgafc.prognosis.linear import clear_gain, fit_ridge, linear_forecasts
from fpgafc.prognosis.series import Series

logger = logging.getLogger(__name__)

_VALIDATION_SHARE = 0.2
_TEACHER_WIDTH = 2
_CURVE_STEPS = 4096
_FLOAT_RATE, _QUANTIZED_RATE, _WEIGHT_DECAY = 0.01, 0.006, 0.15
_MEASURED_SHARE = 0.5  # of the target, where the network is trusted; its forecast is the rest


@dataclass(frozen=True, eq=False)
class Distilled:
    network: Any  # the QKeras model
    float_outputs: np.ndarray  # the float twin's, for every step
    nonlinear: list[bool]  # for each horizon, whether the teacher clearly beat a linear filter
    curves: list[dict[str, Any]]


def distil(
    settings: ForecastSettings, series: Series, known: int, inputs: np.ndarray, scales: np.ndarray
) -> Distilled:
    """Learn from the first `known` steps; the later ones are only plotted.

    `inputs` are the signals as the network takes them, and `scales` the changes that it gives as 1.
    """
    rng, training = np.random.default_rng(settings.seed), series.head(known)
    changes, later = training.changes / scales, series.changes[known:] / scales
    shape = inputs.shape[1], changes.shape[1]
    linear, errors = (values / scales for values in linear_forecasts(training))
    emphasis = 1 / (np.nanmean(errors**2, axis=0) + 1e-4)  # each horizon counts by relative error
    bent, cut = _teach(settings, inputs[:known], changes, emphasis, rng)
    # An ageing log often holds little more than a linear filter can find, and a network would
    # learn its noise. The student is then taught the filter alone, so that it cannot.
    trusted = clear_gain((bent - changes)[cut:], errors[cut:], series.task.horizon_steps) > 0
    taught = np.where(trusted, bent + _MEASURED_SHARE * np.nan_to_num(changes - bent), linear)
    curves: list[dict[str, Any]] = []

    def watch(phase: str, trainer: StreamTrainer) -> None:
        point: dict[str, Any] = {"phase": phase}
        first = max(known - _CURVE_STEPS, 0)
        for side, start, actual in (("train", first, changes[first:]), ("test", known, later)):
            if np.isfinite(actual := actual[:_CURVE_STEPS]).any():
                errors = trainer.outputs(start, start + len(actual)) - actual
                point[f"{side}_rmse"] = round(float(np.sqrt(np.nanmean(errors**2))), 5)
        curves.append(point)

    logger.info("Distilling it into the float twin")
    twin = Network(Precision(settings, quantized=False), *shape)
    twin.initialise(rng, fit_ridge(inputs[:known].astype(float), taught)[0])
    floating = StreamTrainer(twin, inputs, emphasis, rng)
    floating.fit(
        taught,
        epochs=settings.epochs,
        learning_rate=_FLOAT_RATE,
        weight_decay=_WEIGHT_DECAY,
        after_epoch=lambda: watch("float", floating),
    )

    logger.info("Quantizing and pruning")
    student = Network(Precision(settings, quantized=True), *shape)
    student.model.set_weights(twin.model.get_weights())
    rounding = StreamTrainer(student, inputs, emphasis, rng)
    rounding.fit(
        taught,
        epochs=2 * settings.epochs,  # the first half prunes, and the second heals
        learning_rate=_QUANTIZED_RATE,
        sparsity=settings.sparsity,
        after_epoch=lambda: watch("quantized", rounding),
    )
    return Distilled(student.model, floating.outputs(0, len(inputs)), trusted.tolist(), curves)


def _teach(
    settings: ForecastSettings,
    inputs: np.ndarray,
    changes: np.ndarray,
    emphasis: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, int]:
    """A wide network's forecasts, at its best epoch, and the step where its validation starts."""
    logger.info("Training the teacher")
    cut = int(len(changes) * (1 - _VALIDATION_SHARE))
    shape = inputs.shape[1], changes.shape[1]
    teacher = Network(Precision(settings, quantized=False), *shape, _TEACHER_WIDTH)
    teacher.initialise(rng, fit_ridge(inputs[:cut].astype(float), changes[:cut])[0])
    trainer, best = (
        StreamTrainer(teacher, inputs, emphasis, rng),
        (np.inf, teacher.model.get_weights()),
    )
    held_out = changes[cut : cut + 2 * _CURVE_STEPS]

    def keep_best() -> None:
        nonlocal best
        error = np.nansum(emphasis * (trainer.outputs(cut, cut + len(held_out)) - held_out) ** 2)
        if error < best[0]:
            best = error, teacher.model.get_weights()

    trainer.fit(
        changes[:cut],
        epochs=settings.epochs,
        learning_rate=_FLOAT_RATE,
        weight_decay=_WEIGHT_DECAY,
        after_epoch=keep_best,
    )
    teacher.model.set_weights(best[1])
    return trainer.outputs(0, len(changes)), cut
