"""`speed`: latency and throughput on this machine, through the call that a user makes."""

from __future__ import annotations

import platform
import statistics
import time
from typing import Any, Callable, Sequence

from fpgafc.runtime.driver import Driver
from fpgafc.runtime.errors import DeviceError
from fpgafc.runtime.forecaster import Forecaster
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.overlay import on_board
from fpgafc.workflows.load import ModelSource, as_model, load

_SECONDS_EACH = 0.3


def speed(model: ModelSource, *, on: Sequence[str] | str | None = None) -> dict[str, Any]:
    """By default for "cpu", and for "fpga" where it can be loaded."""
    result: dict[str, Any] = {"targets": {}, "not_run": []}
    usual = ("fpga", "cpu") if as_model(model).on_fpga else ("cpu",)
    for target in [on] if isinstance(on, str) else on or usual:
        try:
            predictor = load(model, target)
        except DeviceError as error:
            if on:
                raise
            result["not_run"].append(f"{target}: {error}")
            continue
        with predictor:
            result["targets"][target] = _measure(predictor, target)
    return result


def _measure(predictor: Any, target: str) -> dict[str, Any]:
    streaming = isinstance(predictor, Forecaster)
    call = predictor.push if streaming else predictor.predict
    rows = predictor.model.example_rows(_batch_rows(predictor.model))
    row, engine = rows[0], predictor.engine
    machine = "board" if on_board() else f"this {platform.machine()} computer"
    return {
        "call_latency_us": 1e6 * _median_seconds(lambda: call(row)),
        "samples_per_second": len(rows) / _median_seconds(lambda: call(rows)),
        "batch_rows": len(rows),
        "core_latency_cycles": engine.latency_cycles if isinstance(engine, Driver) else None,
        "origin": f"simulation on {machine}" if target in ("rtl", "hls") else machine,
    }


def _batch_rows(model: FrozenModel) -> int:
    if not model.on_fpga:
        return 200
    return 2_000 if model.graph.states else 100_000


def _median_seconds(action: Callable[[], object]) -> float:
    action()
    timings: list[float] = []
    end = time.perf_counter() + _SECONDS_EACH
    while len(timings) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        action()
        timings.append(time.perf_counter() - start)
    return statistics.median(timings)
