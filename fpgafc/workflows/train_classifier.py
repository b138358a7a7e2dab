"""`train` for a classifier: the classes, the inputs and the split."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fpgafc.data.classes import UNKNOWN, check_trainable, classes_of, define_classes
from fpgafc.data.features import usable_features
from fpgafc.data.log import Log
from fpgafc.data.relevance import judge_features
from fpgafc.models.classifier import fit_classifier
from fpgafc.models.settings import DsaeSettings
from fpgafc.prognosis.splits import held_out_rows
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.model import FrozenModel

logger = logging.getLogger(__name__)


def train_classifier(
    log: Log,
    target: str,
    features: Sequence[str] | None,
    bins: Sequence[float] | None,
    split: str,
    train_fraction: float,
    settings: DsaeSettings,
) -> FrozenModel:
    if target in (features or ()):
        raise InputError(f"{target!r} is the target, so it cannot be a feature too")
    task = define_classes(log, target, bins)
    classes = classes_of(log, target, task)
    labelled, classes = log.take(classes != UNKNOWN), classes[classes != UNKNOWN]
    test = held_out_rows(classes, split, train_fraction)
    check_trainable(classes[~test], task, target)
    left_out: dict[str, str] = {}
    if features is None:
        training = labelled.take(~test)
        usable, left_out = usable_features(training, target)
        measured = training.numbers(target) if bins else None
        left_out |= judge_features(training.matrix(usable), usable, classes[~test], measured)
        if not (features := [name for name in usable if name not in left_out]):
            raise InputError(f"every column restates {target!r}; name the inputs with --features")
    values = labelled.matrix(features)
    complete = ~np.isnan(values).any(axis=1)
    skipped = len(log) - int(complete.sum())
    logger.info("Inputs: %s", ", ".join(features))
    if left_out:
        logger.info("Left out: %s", ", ".join(f"{name} ({why})" for name, why in left_out.items()))
    if skipped:
        logger.warning("%d of %d rows have a missing value, and are skipped", skipped, len(log))
    values, classes, test = values[complete], classes[complete], test[complete]
    check_trainable(classes[~test], task, target)
    model = fit_classifier(
        values, classes, test, features=list(features), target=target, task=task, settings=settings
    )
    facts = {"split": split, "left_out": left_out, "skipped_rows": skipped}
    return replace(model, training={**model.training, **facts})
