"""`train`: from a log to a frozen, scored model."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fpgafc.data.classes import UNKNOWN, check_trainable, classes_of, define_classes
from fpgafc.data.features import named_features, usable_features
from fpgafc.data.log import PAPER_PROTOCOL, Data, Log
from fpgafc.data.quality import refuse_suspect
from fpgafc.data.read import paths_of, read_log
from fpgafc.data.relevance import judge_features
from fpgafc.models.classifier import fit_classifier
from fpgafc.models.settings import DsaeSettings, settings_for
from fpgafc.prognosis.splits import held_out_rows
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike, check_output
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.modelfile import save_model
from fpgafc.workflows.train_forecaster import train_forecaster

logger = logging.getLogger(__name__)


def train(
    kind: str,
    data: Data,
    *,
    target: str,
    features: Sequence[str] | None = None,
    bins: Sequence[float] | None = None,
    horizon: str | Sequence[str] | None = None,
    step: str | None = None,
    split: str | None = None,
    train_fraction: float | None = None,
    keep_suspect: bool = False,
    out: PathLike | None = None,
    **settings: Any,
) -> FrozenModel:
    """Train, freeze and score a model, and save it to `out` if that is given.

    `data` is a file, a list of files, a DataFrame, or what `read_log` returns. `bins` is for a
    classifier; `horizon` and `step`, such as "6h", are for a forecaster. `settings` are those of
    the kind, such as `seed` and `hidden`.
    """
    chosen = settings_for(kind, settings)
    classifies = isinstance(chosen, DsaeSettings)
    if horizon or step if classifies else bins is not None or split not in (None, "time"):
        wrong = "horizon or step" if classifies else "bins, and is split by time"
        raise InputError(f"a {kind} model takes no {wrong}")
    fraction = (0.75 if classifies else 0.6) if train_fraction is None else train_fraction
    if not 0 < fraction <= 1:
        raise InputError(f"the training fraction must be above 0 and at most 1, not {fraction}")
    if out is not None:
        check_output(out, paths_of(data))
    log = read_log(data)
    target = log.resolve(target)
    if "Protocol" in log.columns and (log.cells("Protocol") == PAPER_PROTOCOL).any():
        raise InputError(
            "this table was prepared with --protocol paper, which lets the future into each row, "
            "so its scores would be false; prepare it again without that"
        )
    if not keep_suspect:
        refuse_suspect(log)
    features = None if features is None else named_features(log, features)
    if classifies:
        model = _train_classifier(log, target, features, bins, split or "blocks", fraction, chosen)
    else:
        horizons = horizon.split(",") if isinstance(horizon, str) else horizon
        model = train_forecaster(kind, log, target, features, horizons, step, fraction, chosen)
    source = {"files": [path.name for path in paths_of(log)], "simulated": log.is_simulated}
    model = replace(model, training={**model.training, **source})
    if out is not None:
        save_model(model, out)
    return model


def _train_classifier(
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
