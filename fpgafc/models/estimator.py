"""The DSAE as a scikit-learn classifier."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fpgafc.data.classes import check_trainable
from fpgafc.models.classifier import fit_classifier
from fpgafc.models.settings import DsaeSettings
from fpgafc.runtime.classifier import Classifier, Diagnosis
from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.files import PathLike
from fpgafc.runtime.model import Classes
from fpgafc.runtime.modelfile import save_model


class DSAEClassifier(ClassifierMixin, BaseEstimator):
    """Trains on every row that it is given, and predicts with the frozen model, `model_`.

    The parameters are those of `DsaeSettings`; `random_state` is its seed.
    """

    def __init__(
        self,
        *,
        hidden: tuple[int, ...] = DsaeSettings.hidden,
        epochs: int = DsaeSettings.epochs,
        pretrain: bool = DsaeSettings.pretrain,
        lut_price: float = DsaeSettings.lut_price,
        attempts: int = DsaeSettings.attempts,
        distillation: float = DsaeSettings.distillation,
        input_bits: int | None = DsaeSettings.input_bits,
        weight_bits: int | None = DsaeSettings.weight_bits,
        activation_bits: int | None = DsaeSettings.activation_bits,
        sparsity: float | None = DsaeSettings.sparsity,
        target_activation: float = DsaeSettings.target_activation,
        kl_weight: float = DsaeSettings.kl_weight,
        random_state: int = DsaeSettings.seed,
    ) -> None:
        self.hidden = hidden
        self.epochs = epochs
        self.pretrain = pretrain
        self.lut_price = lut_price
        self.attempts = attempts
        self.distillation = distillation
        self.input_bits = input_bits
        self.weight_bits = weight_bits
        self.activation_bits = activation_bits
        self.sparsity = sparsity
        self.target_activation = target_activation
        self.kl_weight = kl_weight
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> DSAEClassifier:
        options = self.get_params()
        settings = DsaeSettings(seed=options.pop("random_state"), **options)
        target = str(getattr(y, "name", None) or "class")
        values, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        task = Classes(self.classes_.tolist())
        check_trainable(classes, task, target)
        unnamed = [f"x{index}" for index in range(values.shape[1])]
        self.model_ = fit_classifier(
            values,
            classes,
            np.zeros(len(classes), bool),
            features=list(getattr(self, "feature_names_in_", unnamed)),
            target=target,
            task=task,
            settings=settings,
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        best = self._diagnose(X).scores.argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self._diagnose(X).scores, axis=1)

    def save(self, path: PathLike) -> None:
        """Write the model file that `verify`, `build` and `load` take."""
        check_is_fitted(self, "model_")
        save_model(self.model_, path)

    def _diagnose(self, X: Any) -> Diagnosis:
        check_is_fitted(self, "model_")
        values = validate_data(self, X, reset=False, dtype=np.float64)
        return Classifier(self.model_, CpuEngine(self.model_.step_graph)).diagnose(values)
