"""`compress`: the smallest design that stays within a tolerance and a budget."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from fpgafc.data.log import Data
from fpgafc.data.read import paths_of, read_log
from fpgafc.report.front import front_figure
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike, check_output, replacing
from fpgafc.runtime.model import Classes, FrozenModel, Outputs
from fpgafc.runtime.modelfile import save_model
from fpgafc.targets.estimate import estimate_resources
from fpgafc.targets.synthesis import BUDGET, ORIGIN, count_core
from fpgafc.workflows.candidates import Candidates, ClassifierCandidates, ForecasterCandidates
from fpgafc.workflows.load import ModelSource, as_model
from fpgafc.workflows.study import search
from fpgafc.workflows.train import refuse_unsound, with_source

logger = logging.getLogger(__name__)

_USABLE_SHARE = 0.7  # of the chip; the shell, the DMA and routing need the rest
_MOST_FINAL_FITS = 3
_DOUBT = 1.2  # the estimate can be this much too high


@dataclass(frozen=True, eq=False)
class Compression:
    model: FrozenModel
    resources: dict[str, Any]  # of its core, from Yosys
    shrunk: bool  # if not, the model that was given is the smallest, and is kept
    estimated_lut_before: int
    loss: float | None  # of the chosen trial, on the validation rows
    tolerance: float
    unit: str  # of those two
    trials: list[dict[str, Any]]
    study: str | None
    plot: str | None


def compress(
    model: ModelSource,
    data: Data,
    *,
    tolerance: float | None = None,
    luts: int = int(_USABLE_SHARE * BUDGET.lut),
    dsps: int = BUDGET.dsp,
    trials: int = 60,
    minutes: float = 8,
    study: PathLike | None = None,
    split: str | None = None,
    train_fraction: float | None = None,
    keep_suspect: bool = False,
    out: PathLike | None = None,
) -> Compression:
    """Train the model's kind again on `data`, in many ways, and keep the smallest that will do.

    `tolerance` is in points of accuracy or, for a forecaster, per cent of RMSE. `study` is a file
    or a database's URL; by default it lies beside `out`, as does the plot of the trials.
    """
    given = as_model(model)
    if not given.on_fpga or isinstance(given.task, Outputs):
        raise InputError("compress takes a dsae, tcn-gru or lstm model that `train` has made")
    fraction = _fraction_of(given) if train_fraction is None else train_fraction
    if not (0 < fraction <= 1 and trials > 0 and minutes > 0 and luts > 0 and dsps >= 0):
        raise InputError("trials, minutes, the budget and the training fraction must be above 0")
    plot = None if out is None else f"{out}.front.png"
    study = study or (None if out is None else f"{out}.study")
    inputs = paths_of(data) + ([] if isinstance(model, FrozenModel) else [model])
    for path in (out, plot, None if "://" in str(study) else study):
        if path is not None:
            check_output(path, inputs)
    log = read_log(data)
    refuse_unsound(log, keep_suspect)
    kind = ClassifierCandidates if isinstance(given.task, Classes) else ForecasterCandidates
    split = split or given.training.get("split", "blocks")
    candidates = kind(given, log, split, fraction)
    tolerance = candidates.tolerance if tolerance is None else tolerance

    with _quiet_training():
        tried = search(candidates, study, tolerance, trials, 60 * minutes)
        chosen = _choose(candidates, tried, tolerance, luts, dsps)
    if plot:
        title = f"{given.kind} of {given.target}" + ", simulated" * log.is_simulated
        figure = front_figure(tried, chosen and chosen[0], tolerance, candidates.unit, title)
        with replacing(plot) as scratch:
            figure.savefig(scratch, format="png", dpi=140)
    before, found = estimate_resources(given.step_graph), given
    # Yosys has the last word, but would take very long on a design that is far too large.
    fits = before.lut <= _DOUBT * luts and _is_within(given, luts, dsps)
    if not (chosen or fits):
        raise InputError(_shortfall(tried, tolerance, candidates.unit, luts, dsps))
    if chosen and (not fits or estimate_resources(chosen[1].step_graph).lut < before.lut):
        facts = chosen[1].training | {"split": split, "train_fraction": fraction}
        found = with_source(replace(chosen[1], training=facts), log)
    if out is not None:
        save_model(found, out)
    return Compression(
        model=found,
        resources=asdict(count_core(found.step_graph)) | {"engine": "rtl", "origin": ORIGIN},
        shrunk=found is not given,
        estimated_lut_before=before.lut,
        loss=chosen[0]["loss"] if chosen else None,
        tolerance=tolerance,
        unit=candidates.unit,
        trials=tried,
        study=None if study is None or "://" in str(study) else str(study),  # a URL has a password
        plot=plot,
    )


def _fraction_of(model: FrozenModel) -> float:
    """So that the rows which were held out stay so."""
    trained, tested = model.training["train_rows"], model.training["test_rows"]
    return float(model.training.get("train_fraction", round(trained / (trained + tested), 2)))


@contextmanager
def _quiet_training() -> Iterator[None]:
    training = logging.getLogger("fpgafc.models")
    level = training.level
    training.setLevel(logging.WARNING)
    try:
        yield
    finally:
        training.setLevel(level)


def _choose(
    candidates: Candidates, tried: list[dict[str, Any]], tolerance: float, luts: int, dsps: int
) -> tuple[dict[str, Any], FrozenModel] | None:
    """The smallest trial that will do, made again on all the training rows, and then counted."""
    sound = [
        own
        for own in tried
        if own["loss"] <= tolerance and own["lut"] <= _DOUBT * luts and own["dsp"] <= dsps
    ]
    for trial in sorted(sound, key=lambda trial: trial["lut"])[:_MOST_FINAL_FITS]:
        logger.info("Training as in the trial of about %d LUTs, on all training rows", trial["lut"])
        model = candidates.fit(candidates.settings(trial["point"]), final=True)
        if _is_within(model, luts, dsps):
            return trial, model
    return None


def _is_within(model: FrozenModel, luts: int, dsps: int) -> bool:
    size = count_core(model.step_graph)
    return size.lut <= luts and size.dsp <= dsps


def _shortfall(
    tried: list[dict[str, Any]], tolerance: float, unit: str, luts: int, dsps: int
) -> str:
    small = [trial for trial in tried if trial["lut"] <= luts and trial["dsp"] <= dsps]
    best = min(small, key=lambda t: t["loss"]) if small else min(tried, key=lambda t: t["lut"])
    return (
        f"none of {len(tried)} designs loses at most {tolerance:g} {unit} within {luts:,} LUTs and "
        f"{dsps} DSPs. The nearest loses {best['loss']:.2f}, with about {best['lut']:,} LUTs and "
        f"{best['dsp']} DSPs. Raise --tolerance, --luts or --trials; the trials so far are kept"
    )
