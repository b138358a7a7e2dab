"""From a log's times and values to a frozen, scored forecaster."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

import fpgafc
from fpgafc.data.features import fit_scaler
from fpgafc.models.settings import ForecastSettings, WindowSettings
from fpgafc.prognosis.forecasting import corrected_online, forecast_scores, forecast_trace
from fpgafc.prognosis.linear import fit_baselines
from fpgafc.prognosis.series import Series
from fpgafc.runtime.compiled import processor_engine
from fpgafc.runtime.engine import Engine
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.explanation import TabNetForecaster
from fpgafc.runtime.forecaster import Forecaster
from fpgafc.runtime.graph import Format, source
from fpgafc.runtime.intervals import COVERAGE
from fpgafc.runtime.model import Forecast, FrozenModel, KnownAnswers
from fpgafc.runtime.scaling import Scaler
from fpgafc.runtime.tools import find_compiler
from fpgafc.runtime.window_engine import WindowEngine
from fpgafc.runtime.window_graph import INPUT_FORMAT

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
    settings: ForecastSettings | WindowSettings,
    memo: dict[object, Any] | None = None,
) -> FrozenModel:
    """The rows from `train_rows` on are scored and plotted, and choose nothing.

    A search hands in a `memo`, which keeps what its trials have in common.
    """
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
    unit = fit_scaler(np.vstack([training.signals, -training.signals]))
    scales = np.sqrt(np.nanmean(training.changes**2, axis=0))
    if isinstance(settings, WindowSettings):
        fitted = _fit_windowed(settings, training, unit, scales)
    else:
        fitted = _fit_streaming(settings, series, known, unit, scales, {} if memo is None else memo)
    graph, scaler = fitted.engine.graph, _scaler(unit, fitted.engine.graph.x.format)
    codes = scaler.encode(training.signals, graph.x)[0]
    found = fitted.engine.run(codes, 0, training.age == 0)[:, : len(scales)]
    errors = training.changes - found * 2.0**-graph.y.format.frac * scales
    widths = np.nanquantile(np.abs(errors), COVERAGE, axis=0)
    task = replace(task, change_scales=scales.tolist(), half_widths=widths.tolist())
    facts: dict[str, Any] = {
        "fpgafc": fpgafc.__version__,
        "settings": asdict(settings),
        "train_rows": train_rows,
        "test_rows": len(values) - train_rows,
        **fitted.facts,
        "baselines": fit_baselines(training),
    }
    model = FrozenModel(kind, features, features[0], task, scaler, graph, fitted.known, facts)
    if kind == "tabnet":
        explained = TabNetForecaster(model, fitted.engine).explain(
            values[:train_rows], hours[:train_rows]
        )
        facts |= explained.summary()
    if tested:
        columns = Forecaster(model, fitted.engine).predict(values, hours)
        others = {}
        if fitted.twin is not None:
            others["float"] = corrected_online(series, fitted.twin * scales, task.half_widths)
        scores = forecast_scores(series, columns, facts["baselines"], known, others)
        facts["trace"] = forecast_trace(series, columns, known)
        return replace(model, scores=scores)
    return model


class _Fitted(NamedTuple):
    engine: Engine
    known: KnownAnswers
    facts: dict[str, Any]
    twin: np.ndarray | None = None  # a quantized network's float twin's outputs, for every step


def _scaler(unit: Scaler, format: Format) -> Scaler:
    return Scaler(unit.offset, unit.gain * _TYPICAL_RANGE * 2.0**format.frac)


# These two import what they need, so that bad input is refused before the wait for TensorFlow.
def _fit_streaming(
    settings: ForecastSettings,
    series: Series,
    known: int,
    unit: Scaler,
    scales: np.ndarray,
    memo: dict[object, Any],
) -> _Fitted:
    from fpgafc.models.distillation import distil
    from fpgafc.models.freezing import known_answers
    from fpgafc.models.lowering import lower
    from fpgafc.models.recurrent import SIGNAL_RANGE

    inputs = (_TYPICAL_RANGE * unit.scale(series.signals)).clip(-SIGNAL_RANGE, SIGNAL_RANGE)
    result = distil(settings, series, known, inputs, scales, memo)
    graph = lower(result.network)
    scaler = _scaler(unit, graph.x.format)
    codes = scaler.encode(series.signals[:known], graph.x)[0]
    answers = known_answers(result.network, graph, scaler, codes, settings.seed)
    facts = {"nonlinear": result.nonlinear, "curves": result.curves}
    facts["weights"] = result.network.count_params()
    return _Fitted(processor_engine(graph), answers, facts, result.float_outputs)


def _fit_windowed(
    settings: WindowSettings, training: Series, unit: Scaler, scales: np.ndarray
) -> _Fitted:
    find_compiler()
    from fpgafc.models.windowed.forecasting import fit_window, window_answers

    scaler = _scaler(unit, INPUT_FORMAT)
    codes = scaler.encode(training.signals, source(len(unit.gain), INPUT_FORMAT))[0]
    inputs = codes * np.float32(2.0**-INPUT_FORMAT.frac)
    network, graph, facts = fit_window(settings, training, inputs, scales)
    answers = window_answers(network, graph, scaler, codes, settings.seed)
    return _Fitted(WindowEngine(graph), answers, facts)
