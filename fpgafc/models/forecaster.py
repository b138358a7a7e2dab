"""From a log's times and values to a frozen, scored forecaster."""

from __future__ import annotations

from dataclasses import asdict, replace

import numpy as np

import fpgafc
from fpgafc.data.features import fit_scaler
from fpgafc.models.settings import ForecastSettings
from fpgafc.prognosis.forecasting import corrected_online, forecast_scores, forecast_trace
from fpgafc.prognosis.linear import fit_baselines
from fpgafc.prognosis.series import Series
from fpgafc.runtime.compiled import processor_engine
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.forecaster import Forecaster
from fpgafc.runtime.intervals import COVERAGE
from fpgafc.runtime.model import Forecast, FrozenModel
from fpgafc.runtime.scaling import Scaler

MAX_FEATURES = 16
MIN_EXAMPLES = 100
_TYPICAL_RANGE = 2.5  # of the network's range of 4, which leaves room for worse than was seen


def check_examples(training: Series) -> None:
    examples = int(np.isfinite(training.changes).sum(axis=0).min())
    if examples < MIN_EXAMPLES:
        raise InputError(
            f"too few rows: {examples} training steps have a measurement one horizon later, and "
            f"{MIN_EXAMPLES} are needed. Add data, or shorten the longest horizon"
        )
    if not np.nanstd(training.changes, axis=0).all():
        raise InputError("the target never changes in the training rows")


def fit_forecaster(
    kind: str,
    hours: np.ndarray,
    values: np.ndarray,
    train_rows: int,
    *,
    features: list[str],
    task: Forecast,
    settings: ForecastSettings,
) -> FrozenModel:
    """The rows from `train_rows` on are scored and plotted, and choose nothing."""
    if len(features) > MAX_FEATURES:
        raise InputError(f"a forecaster takes at most {MAX_FEATURES} inputs, not {len(features)}")
    series = Series.of(task, hours, values)
    training = series.head(int(np.searchsorted(series.row, train_rows)))
    check_examples(training)
    known, tested = len(training), train_rows < len(values)
    if tested and np.isnan(series.changes[known:]).all(axis=0).any():
        raise InputError(
            "too few rows: the held-out part is shorter than the longest horizon; "
            "lower --train-fraction, or set it to 1 to go without scores"
        )
    # Imported here, so that bad input is refused before the wait for TensorFlow.
    from fpgafc.models.distillation import distil
    from fpgafc.models.freezing import known_answers
    from fpgafc.models.lowering import lower
    from fpgafc.models.recurrent import SIGNAL_RANGE

    unit = fit_scaler(np.vstack([training.signals, -training.signals]))
    inputs = (_TYPICAL_RANGE * unit.scale(series.signals)).clip(-SIGNAL_RANGE, SIGNAL_RANGE)
    scales = np.sqrt(np.nanmean(training.changes**2, axis=0))
    result = distil(settings, series, known, inputs, scales)
    graph = lower(result.network)
    scaler = Scaler(unit.offset, unit.gain * _TYPICAL_RANGE * 2.0**graph.x.format.frac)

    engine, codes = processor_engine(graph), scaler.encode(training.signals, graph.x)[0]
    fitted = engine.run(codes, 0, training.age == 0) * 2.0**-graph.y.format.frac * scales
    widths = np.nanquantile(np.abs(training.changes - fitted), COVERAGE, axis=0)
    task = replace(task, change_scales=scales.tolist(), half_widths=widths.tolist())
    answers = known_answers(result.network, graph, scaler, codes, settings.seed)
    facts = {
        "fpgafc": fpgafc.__version__,
        "settings": asdict(settings),
        "train_rows": train_rows,
        "test_rows": len(values) - train_rows,
        "nonlinear": result.nonlinear,
        "curves": result.curves,
        "baselines": fit_baselines(training),
    }
    model = FrozenModel(kind, features, features[0], task, scaler, graph, answers, facts)
    if not tested:
        return model
    columns = Forecaster(model, engine).predict(values, hours)
    twin = {"float": corrected_online(series, result.float_outputs * scales, task.half_widths)}
    scores = forecast_scores(series, columns, model.training["baselines"], known, twin)
    return replace(
        model, scores=scores, training=facts | {"trace": forecast_trace(series, columns, known)}
    )
