"""What `compress` may try for a model, and how it judges each try on validation rows."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from fpgafc.data.classes import UNKNOWN, check_trainable, classes_of
from fpgafc.data.log import Log
from fpgafc.models.classifier import Teacher, fit_classifier, train_teacher
from fpgafc.models.forecaster import fit_forecaster
from fpgafc.models.settings import DsaeSettings, settings_for
from fpgafc.prognosis.series import plan_forecast
from fpgafc.prognosis.splits import held_out_rows
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.model import Classes, Forecast, FrozenModel
from fpgafc.workflows.load import load

_FINAL_ATTEMPTS = 8
_FITTED_SHARE = 0.8  # of the training rows; the rest are for validation
_SEARCHED = (
    "lut_price",
    "distillation",
    "input_bits",
    "weight_bits",
    "activation_bits",
    "sparsity",
)


class Candidates(ABC):
    """`space` has a list of choices or a (low, high) range for each setting, and for the `size`."""

    unit: str  # of a loss
    tolerance: float
    space: dict[str, Any]
    sizes: list[dict[str, Any]]
    ladder: tuple[tuple[int, float], ...]  # the first trials: a size, and a factor on the price

    def __init__(self, model: FrozenModel, *data: np.ndarray) -> None:
        self._model = model
        kept = {k: v for k, v in model.training["settings"].items() if k not in _SEARCHED}
        self.own = settings_for(model.kind, kept)
        described = repr((model.kind, self.own, model.features, model.output_names)).encode()
        self.digest = hashlib.sha256(described + b"".join(a.tobytes() for a in data)).hexdigest()

    def settings(self, point: dict[str, Any]) -> Any:
        chosen = {key: value for key, value in point.items() if key != "size"}
        return replace(self.own, **self.sizes[point["size"]], **chosen)

    def first_points(self) -> list[dict[str, Any]]:
        """`train`'s defaults, at a ladder of prices."""
        usual = {key: value for key, value in asdict(self.own).items() if key in self.space}
        return [
            usual
            | {"size": min(size, len(self.sizes) - 1), "lut_price": factor * usual["lut_price"]}
            for size, factor in self.ladder
        ]

    def _offer(self, *sizes: dict[str, Any]) -> None:
        self.sizes = [size for k, size in enumerate(sizes) if size not in sizes[:k]]
        self.space = {"size": list(range(len(self.sizes))), **self.space}

    @abstractmethod
    def fit(self, settings: Any, *, final: bool = False) -> FrozenModel:
        """A trial is scored on the validation rows. The `final` fit trains on those too."""

    @abstractmethod
    def loss(self, model: FrozenModel) -> float:
        """On the validation rows, against the float network of the given model's size."""


class ClassifierCandidates(Candidates):
    unit = "points of accuracy"
    ladder = ((0, 1), (0, 2), (0, 0.5), (1, 1), (0, 3), (0, 1.5), (0, 0.2))

    def __init__(self, model: FrozenModel, log: Log, split: str, train_fraction: float) -> None:
        self._task = model.task_as(Classes)
        classes, values = classes_of(log, model.target, self._task), log.matrix(model.features)
        values, classes = values[classes != UNKNOWN], classes[classes != UNKNOWN]
        test, complete = (
            held_out_rows(classes, split, train_fraction),
            ~np.isnan(values).any(axis=1),
        )
        self._values, self._classes, self._test = (
            values[complete],
            classes[complete],
            test[complete],
        )
        self._validation = np.zeros_like(self._test)
        self._validation[~self._test] = held_out_rows(
            self._classes[~self._test], "blocks", _FITTED_SHARE
        )
        check_trainable(self._classes[~self._test & ~self._validation], self._task, model.target)
        super().__init__(model, self._values, self._classes, self._test)
        # Few rows cannot show a small loss: one standard error of an accuracy of 0.9.
        self.tolerance = round(float(np.clip(30 / self._validation.sum() ** 0.5, 0.5, 2)), 1)
        self.space = {
            "lut_price": (0.5, 200.0),
            "distillation": (0.0, 1.0),
            "input_bits": [None, 6],
            "weight_bits": [None, 5],
            "activation_bits": [None, 4, 6],
            "sparsity": [None, 0.9],
        }
        usual = tuple(min(units, max(DsaeSettings.hidden)) for units in self.own.hidden)
        half = tuple(-(-units // 2) for units in usual)
        self._offer(*({"hidden": own} for own in (usual, half, usual[:1])))
        self._teachers: dict[tuple[int, ...], Teacher] = {}

    def fit(self, settings: Any, *, final: bool = False) -> FrozenModel:
        rows, scored = (slice(None), self._test) if final else (~self._test, self._validation)
        return fit_classifier(
            self._values[rows],
            self._classes[rows],
            scored[rows],
            features=self._model.features,
            target=self._model.target,
            task=self._task,
            settings=replace(settings, attempts=_FINAL_ATTEMPTS if final else 1),
            teacher=None if final else self._teacher(settings),
        )

    def loss(self, model: FrozenModel) -> float:
        """Half the loss that the float network's odds imply, raised where more is counted.

        The implied loss is steady, but on simulated benches at least twice too high, as some of
        those odds are noise. The count is so noisy that the luckiest trial would win by it.
        """
        values, actual = self._values[self._validation], self._classes[self._validation]
        teacher = self._teacher(self.own)
        odds = softmax(teacher.network.forward(teacher.inputs(values))[1], axis=1)
        found = load(model).diagnose(values).scores.argmax(axis=1)
        counted = np.mean(odds.argmax(axis=1) == actual) - np.mean(found == actual)
        implied = np.mean(odds.max(axis=1) - odds[np.arange(len(found)), found]) / 2
        return float(100 * (implied + max(counted - implied, 0) / 3))

    def _teacher(self, settings: DsaeSettings) -> Teacher:
        if settings.hidden not in self._teachers:
            values, classes, validation = (
                own[~self._test] for own in (self._values, self._classes, self._validation)
            )
            self._teachers[settings.hidden] = train_teacher(values, classes, validation, settings)
        return self._teachers[settings.hidden]


class ForecasterCandidates(Candidates):
    unit, tolerance = "% of RMSE", 2.0
    ladder = ((0, 3), (0, 8), (0, 1), (0, 16), (1, 2), (0, 0.3))  # there is time for few trials

    def __init__(self, model: FrozenModel, log: Log, split: str, train_fraction: float) -> None:
        if split != "time":
            raise InputError(f"a {model.kind} model is split by time")
        self._hours = log.with_time_of(model.task_as(Forecast).time_column).ordered_hours()
        self._values, self._known = log.matrix(model.features), int(len(log) * train_fraction)
        super().__init__(model, self._hours, self._values, np.array(self._known))
        self.space = {
            "lut_price": (10.0, 3000.0),
            "distillation": (0.0, 1.0),
            "input_bits": [7, 8, 9, 10],
            "weight_bits": [5, 6, 7],
            "activation_bits": [5, 6, 7, 8],
        }
        defaults = asdict(settings_for(model.kind, {}))
        usual: dict[str, int] = {
            k: min(getattr(self.own, k), defaults[k])
            for k in ("units", "channels")
            if k in defaults
        }
        self._offer(usual, {key: -(-2 * size // 3) for key, size in usual.items()})
        self._memo: dict[object, Any] = {}
        self._float_rmse: list[float] = []

    def fit(self, settings: Any, *, final: bool = False) -> FrozenModel:
        end = None if final else self._known
        hours, values = self._hours[:end], self._values[:end]
        rows, old = (
            self._known if final else int(self._known * _FITTED_SHARE),
            self._model.task_as(Forecast),
        )
        step = f"{old.step_hours * 3600:.6f}s"
        model = fit_forecaster(
            self._model.kind,
            hours,
            values,
            rows,
            features=self._model.features,
            task=plan_forecast(hours[:rows], values[:rows], old.horizons, step, old.time_column),
            settings=settings,
            memo=None if final else self._memo,
        )
        if not final and all(getattr(settings, k) == getattr(self.own, k) for k in self.sizes[0]):
            self._float_rmse = model.scores["float"]["rmse"]
        return model

    def loss(self, model: FrozenModel) -> float:
        if not self._float_rmse:
            self.fit(self.own)
        return float(
            100 * (np.mean(np.divide(model.scores["model"]["rmse"], self._float_rmse)) - 1)
        )
