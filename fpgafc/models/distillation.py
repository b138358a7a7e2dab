"""From a series to a quantized forecaster: a teacher, then a float twin, then its QKeras copy."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fpgafc.models.recurrent import Network, Precision
from fpgafc.models.settings import ForecastSettings
from fpgafc.models.stream_surgery import StreamSurgery
from fpgafc.models.stream_training import StreamTrainer
from fpgafc.prognosis.linear import clear_gain, fit_ridge, linear_forecasts
from fpgafc.prognosis.series import Series

logger = logging.getLogger(__name__)

_VALIDATION_SHARE = 0.2
_TEACHER_WIDTH = 2
_CURVE_STEPS, _CHECKED_STEPS = 4096, 12_288
_LONGER, _QUANTIZED_DECAY = 3, 0.05  # the quantized network has this many times the epochs
_FLOAT_RATE, _QUANTIZED_RATE, _WEIGHT_DECAY = 0.01, 0.008, 0.15


@dataclass(frozen=True, eq=False)
class Distilled:
    network: Any  # the QKeras model
    float_outputs: np.ndarray  # the float twin's, for every step
    nonlinear: list[bool]  # for each horizon, whether the teacher clearly beat a linear filter
    curves: list[dict[str, Any]]


@dataclass(frozen=True, eq=False)
class _Floats:
    """All that comes before the quantized network."""

    teacher: np.ndarray  # its forecasts, for the training steps
    linear: np.ndarray
    trusted: np.ndarray
    emphasis: np.ndarray
    twin_weights: list[np.ndarray]
    twin_outputs: np.ndarray
    curves: list[dict[str, Any]]


def distil(
    settings: ForecastSettings,
    series: Series,
    known: int,
    inputs: np.ndarray,
    scales: np.ndarray,
    memo: dict[object, Any],
) -> Distilled:
    """Learn from the first `known` steps; the later ones are only plotted.

    `inputs` are the signals as the network takes them, and `scales` the changes that it gives as 1.
    `memo` keeps the float networks for a search, which tries the same sizes many times.
    """
    changes, later = series.head(known).changes / scales, series.changes[known:] / scales
    shape = inputs.shape[1], changes.shape[1]

    def point(phase: str, trainer: StreamTrainer) -> dict[str, Any]:
        found: dict[str, Any] = {"phase": phase}
        first = max(known - _CURVE_STEPS, 0)
        for side, start, actual in (("train", first, changes[first:]), ("test", known, later)):
            if np.isfinite(actual := actual[:_CURVE_STEPS]).any():
                errors = trainer.outputs(start, start + len(actual)) - actual
                found[f"{side}_rmse"] = round(float(np.sqrt(np.nanmean(errors**2))), 5)
        return found

    sizes = settings.units, getattr(settings, "channels", 0)
    if sizes not in memo:
        memo[sizes] = _train_floats(settings, series.head(known), inputs, scales, point)
    floats: _Floats = memo[sizes]

    logger.info("Quantizing and pruning")
    student = Network(Precision(settings, quantized=True), *shape)
    student.model.set_weights(floats.twin_weights)
    rng, curves, epochs = (
        np.random.default_rng([settings.seed, 1]),
        list(floats.curves),
        _LONGER * settings.epochs,
    )
    trainer = StreamTrainer(student, inputs, floats.emphasis, rng)
    errors = np.nanmean((floats.twin_outputs[:known] - changes) ** 2, axis=0) + 1e-4
    surgery = StreamSurgery(trainer, settings, known, errors)

    def error() -> float:
        first = max(known - _CHECKED_STEPS, 0)
        return float(np.nanmean((trainer.outputs(first, known) - changes[first:]) ** 2 / errors))

    def after_epoch(epoch: int) -> None:
        with threadpool_limits(1):  # more are no faster, and their number would change the result
            surgery.catch_up((epoch + 1) / epochs, error)
        curves.append(point("quantized", trainer))

    taught = _taught(floats.teacher, floats.linear, floats.trusted, changes, settings.distillation)
    trainer.fit(
        taught,
        epochs=epochs,
        learning_rate=_QUANTIZED_RATE,
        weight_decay=_QUANTIZED_DECAY,
        after_epoch=after_epoch,
    )
    return Distilled(student.model, floats.twin_outputs, floats.trusted.tolist(), curves)


def _taught(
    teacher: np.ndarray, linear: np.ndarray, trusted: np.ndarray, changes: np.ndarray, share: float
) -> np.ndarray:
    """An ageing log often holds little more than a linear filter can find, and a network would
    learn its noise. The student is then taught the filter alone, so that it cannot.
    """
    return np.where(trusted, teacher + (1 - share) * np.nan_to_num(changes - teacher), linear)


def _train_floats(
    settings: ForecastSettings,
    training: Series,
    inputs: np.ndarray,
    scales: np.ndarray,
    point: Callable[[str, StreamTrainer], dict[str, Any]],
) -> _Floats:
    rng, known, changes = (
        np.random.default_rng(settings.seed),
        len(training),
        training.changes / scales,
    )
    linear, errors = (values / scales for values in linear_forecasts(training))
    emphasis = 1 / (np.nanmean(errors**2, axis=0) + 1e-4)  # each horizon counts by relative error
    bent, cut = _teach(settings, inputs[:known], changes, emphasis, rng)
    trusted = clear_gain((bent - changes)[cut:], errors[cut:], training.task.horizon_steps) > 0
    taught = _taught(bent, linear, trusted, changes, ForecastSettings.distillation)

    logger.info("Distilling it into the float twin")
    twin = Network(Precision(settings, quantized=False), inputs.shape[1], changes.shape[1])
    twin.initialise(rng, fit_ridge(inputs[:known].astype(float), taught)[0])
    trainer = StreamTrainer(twin, inputs, emphasis, rng)
    curves: list[dict[str, Any]] = []
    trainer.fit(
        taught,
        epochs=settings.epochs,
        learning_rate=_FLOAT_RATE,
        weight_decay=_WEIGHT_DECAY,
        after_epoch=lambda _: curves.append(point("float", trainer)),
    )
    outputs = trainer.outputs(0, len(inputs))
    return _Floats(bent, linear, trusted, emphasis, twin.model.get_weights(), outputs, curves)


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

    def keep_best(_: int) -> None:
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
