"""`train`: from a log to a frozen, scored model."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fpgafc.data.features import named_features
from fpgafc.data.log import PAPER_PROTOCOL, Data, Log
from fpgafc.data.quality import refuse_suspect
from fpgafc.data.read import paths_of, read_log
from fpgafc.models.settings import DsaeSettings, settings_for
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike, check_output
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.modelfile import save_model
from fpgafc.workflows.fit_check import misfit
from fpgafc.workflows.papers import by_paper
from fpgafc.workflows.train_classifier import train_classifier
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
    protocol: str = "causal",
    out: PathLike | None = None,
    **settings: Any,
) -> Any:
    """Train, freeze and score a model, and save it to `out` if that is given.

    `data` is a file, a list of files, a DataFrame, or what `read_log` returns. `bins` is for a
    classifier; `horizon` and `step`, such as "6h", are for a forecaster. `settings` are those of
    the kind, such as `seed` and `hidden`.

    The result is a `FrozenModel`. With `protocol="paper"` it is only a dict of scores.
    """
    if protocol not in ("causal", "paper"):
        raise InputError(f"the protocol is causal or paper, not {protocol!r}")
    if protocol == "paper" and (out is not None or split):
        raise InputError(
            "the paper's protocol has its own split, and gives scores, never a model to deploy; "
            "leave out --out and --split"
        )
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
    refuse_unsound(log, keep_suspect)
    features = None if features is None else named_features(log, features)
    horizons = horizon.split(",") if isinstance(horizon, str) else horizon
    if protocol == "paper":
        return by_paper(kind, log, target, features, bins, horizons, step, train_fraction, chosen)
    if classifies:
        model = train_classifier(log, target, features, bins, split or "blocks", fraction, chosen)
    else:
        model = train_forecaster(kind, log, target, features, horizons, step, fraction, chosen)
    model = with_source(replace(model, training=model.training | {"train_fraction": fraction}), log)
    if out is not None:
        save_model(model, out)
    if model.on_fpga and (problem := misfit(model, out or "MODEL")):
        logger.warning("%s", problem)
    return model


def refuse_unsound(log: Log, keep_suspect: bool) -> None:
    if "Protocol" in log.columns and (log.cells("Protocol") == PAPER_PROTOCOL).any():
        raise InputError(
            "this table was prepared with --protocol paper, which lets the future into each row, "
            "so its scores would be false; prepare it again without that"
        )
    if not keep_suspect:
        refuse_suspect(log)


def with_source(model: FrozenModel, log: Log) -> FrozenModel:
    source = {"files": [path.name for path in paths_of(log)], "simulated": log.is_simulated}
    return replace(model, training=model.training | source)
