"""The search behind `compress`: an Optuna study that resumes, and that workers can share."""

from __future__ import annotations

import logging
import math
import time
import uuid
from pathlib import Path
from typing import Any

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

import fpgafc
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike
from fpgafc.targets.estimate import estimate_resources
from fpgafc.workflows.candidates import Candidates

logger = logging.getLogger(__name__)

_STATE = optuna.trial.TrialState
_FINISHING_SECONDS = 50  # for the final fit's extra rows and attempts, and for Yosys


def search(
    candidates: Candidates, place: PathLike | None, tolerance: float, trials: int, seconds: float
) -> list[dict[str, Any]]:
    """Go on until the study has `trials`, or the time is nearly up. Returns all that it has."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    start, latest, longest, worker = time.monotonic(), 0.0, 0.0, uuid.uuid4().hex[:8]
    study = _open(candidates, place)
    for point in candidates.first_points():
        study.enqueue_trial(point, skip_if_exists=True)
    while len(done := study.get_trials(states=[_STATE.COMPLETE])) < trials:
        # The next trial and the final fit must both end in time.
        if done and time.monotonic() + latest + longest + _FINISHING_SECONDS > start + seconds:
            logger.info("The time is up; run this again to go on")
            break
        began, trial = time.monotonic(), study.ask()
        # Seeded by the trial's number, a search repeats, but no two workers draw alike.
        seed = (candidates.own.seed + trial.number) % 2**32
        study.sampler = optuna.samplers.TPESampler(n_startup_trials=6, seed=seed)
        point = {name: _suggest(trial, name, own) for name, own in candidates.space.items()}
        try:
            model = candidates.fit(candidates.settings(point))
        except BaseException:
            study.tell(trial, state=_STATE.FAIL)
            raise
        longest = max(longest, latest := time.monotonic() - began)
        size, loss = estimate_resources(model.step_graph), candidates.loss(model)
        trial.set_user_attr("result", {**size._asdict(), "loss": loss, "worker": worker})
        # The sampler then works along the edge of the tolerance, not on tiny, useless designs.
        excess = max(loss - tolerance, 0) / candidates.tolerance
        study.tell(trial, math.log1p(size.lut) + 2 * excess)
        logger.info(
            "Trial %d of %d: about %d LUTs, %+.2f %s",
            len(done) + 1,
            trials,
            size.lut,
            loss,
            candidates.unit,
        )
    return [
        {**own.user_attrs["result"], "point": own.params}
        for own in study.get_trials(states=[_STATE.COMPLETE])
    ]


def _open(candidates: Candidates, place: PathLike | None) -> optuna.Study:
    """The name tells one model and data from any other, so a file can hold many studies."""
    try:
        storage: Any = place
        if place is not None and "://" not in str(place):
            Path(place).parent.mkdir(parents=True, exist_ok=True)
            storage = JournalStorage(JournalFileBackend(str(place)))
        return optuna.create_study(
            storage=storage,
            study_name=f"fpgafc-{fpgafc.__version__}-{candidates.digest[:16]}",
            load_if_exists=True,
        )
    except Exception as error:  # JSON, SQLAlchemy and each database's driver have their own
        raise InputError(
            f"the study cannot be opened ({error}); name another with --study"
        ) from None


def _suggest(trial: optuna.Trial, name: str, space: Any) -> Any:
    if isinstance(space, list):
        return trial.suggest_categorical(name, space)
    return trial.suggest_float(name, *space, log=space[0] > 0)
