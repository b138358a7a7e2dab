"""From a series to a quantized forecaster: a teacher, then a float twin, then its QKeras copy."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from fpgafc.models.recurrent import Network, Precision
from fpgafc.models.settings import ForecastSettings
from fpgafc.models.stream_training import StreamTrainer
from fpgafc.prognosis.linear import fit_ridge, smoothed_design

logger = logging.getLogger(__name__)

_VALIDATION_SHARE = 0.2
_TEACHER_WIDTH = 2
_CLEAR_GAIN = 0.05  # in validation RMSE; less than this is usually luck
_CURVE_STEPS = 4096
_FLOAT_RATE, _QUANTIZED_RATE, _WEIGHT_DECAY = 0.01, 0.006, 0.15
_MEASURED_SHARE = 0.5  # of the target, where the network is trusted; its forecast is the rest


@dataclass(frozen=True, eq=False)
class Distilled:
    network: Any  # the QKeras model
    float_outputs: np.ndarray  # the float twin's, for every step
    teacher_share: list[float]  # for each horizon, how far the teacher went beyond a linear filter
    curves: list[dict[str, Any]]


def distil(
    settings: ForecastSettings, inputs: np.ndarray, changes: np.ndarray, later: np.ndarray
) -> Distilled:
    """`changes` are those of the training steps. `later` ones, after them, are only plotted."""
    rng, known = np.random.default_rng(settings.seed), len(changes)
    shape = inputs.shape[1], changes.shape[1]
    design = smoothed_design(inputs[:known].astype(np.float64))
    linear, linear_error = fit_ridge(design, changes)
    emphasis = 1 / (linear_error + 1e-4)  # so that each horizon counts by its relative error
    taught, share = _teach(settings, inputs[:known], changes, design, emphasis, rng)
    taught = share * taught + (1 - share) * (design @ linear)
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
    twin.initialise(rng, fit_ridge(inputs[:known].astype(float), taught)[0].clip(-7, 7))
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
    return Distilled(student.model, floating.outputs(0, len(inputs)), share.tolist(), curves)


def _teach(
    settings: ForecastSettings,
    inputs: np.ndarray,
    changes: np.ndarray,
    design: np.ndarray,
    emphasis: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """What a wide network teaches, and for each horizon how far it beats a linear filter.

    An ageing log often holds little more than the filter can find, and a network would learn its
    noise. The student is then taught the filter alone, so it cannot.
    """
    logger.info("Training the teacher")
    cut = int(len(changes) * (1 - _VALIDATION_SHARE))
    early = design @ fit_ridge(design[:cut], changes[:cut])[0]
    teacher = Network(
        Precision(settings, quantized=False), inputs.shape[1], changes.shape[1], _TEACHER_WIDTH
    )
    teacher.initialise(
        rng, fit_ridge(design[:cut, : inputs.shape[1]], changes[:cut])[0].clip(-7, 7)
    )
    trainer, best = (
        StreamTrainer(teacher, inputs, emphasis, rng),
        (np.inf, teacher.model.get_weights()),
    )
    end = min(cut + 2 * _CURVE_STEPS, len(changes))

    def validation_error(forecasts: np.ndarray) -> np.ndarray:
        squares = (forecasts - changes[cut:end]) ** 2
        return np.sqrt(np.nansum(squares, axis=0) / np.maximum(np.isfinite(squares).sum(axis=0), 1))

    def keep_best() -> None:
        nonlocal best
        if (error := validation_error(trainer.outputs(cut, end)) @ np.sqrt(emphasis)) < best[0]:
            best = error, teacher.model.get_weights()

    trainer.fit(
        changes[:cut],
        epochs=settings.epochs,
        learning_rate=_FLOAT_RATE,
        weight_decay=_WEIGHT_DECAY,
        after_epoch=keep_best,
    )
    teacher.model.set_weights(best[1])
    bent = trainer.outputs(0, len(changes))
    gain = 1 - (validation_error(bent[cut:end]) + 1e-9) / (validation_error(early[cut:end]) + 1e-9)
    share = np.clip((gain - _CLEAR_GAIN) / _CLEAR_GAIN, 0, 1)
    return bent + _MEASURED_SHARE * np.nan_to_num(changes - bent), share
