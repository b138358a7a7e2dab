"""`load`: a model on a target. On the board this needs numpy alone."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Union

from fpgafc.runtime.classifier import Classifier
from fpgafc.runtime.compiled import processor_engine
from fpgafc.runtime.driver import Driver
from fpgafc.runtime.engine import Engine
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.explanation import TabNetForecaster
from fpgafc.runtime.files import PathLike
from fpgafc.runtime.forecaster import Forecaster
from fpgafc.runtime.graph import StepGraph
from fpgafc.runtime.imported import ImportedModel
from fpgafc.runtime.model import Classes, Forecast, FrozenModel, Outputs
from fpgafc.runtime.modelfile import read_model
from fpgafc.runtime.overlay import OVERLAY_MODEL, RECORD, on_board, open_overlay
from fpgafc.runtime.window_engine import WindowEngine
from fpgafc.runtime.window_graph import WindowGraph

_PREDICTORS = {Classes: Classifier, Forecast: Forecaster, Outputs: ImportedModel}

ModelSource = Union[FrozenModel, PathLike]


def load(source: ModelSource, on: str | None = None) -> Any:
    """Open a model file, or a folder from `overlays/`, on "cpu", "hls", "rtl" or "fpga".

    A file runs on the CPU and a folder on the FPGA, unless `on` says otherwise or the model is
    one for the ARM. The result is a `Classifier`, a `Forecaster` or an `ImportedModel`.
    """
    folder = None if isinstance(source, FrozenModel) or not Path(source).is_dir() else Path(source)
    model = as_model(source)
    on = on or ("fpga" if folder and model.on_fpga else "cpu")
    if isinstance(model.graph, WindowGraph) and on == "cpu":
        forecaster = TabNetForecaster if model.kind == "tabnet" else Forecaster
        return forecaster(model, WindowEngine(model.graph, folder))
    graph = model.step_graph
    engine = open_overlay(folder, model) if on == "fpga" else _open_engine(graph, on)
    return _PREDICTORS[type(model.task)](model, engine)


def best_target(folder: PathLike) -> str:
    """For notebooks: "fpga" on a board, "cpu" if it has no bitstream, and on a PC "rtl"."""
    if not as_model(folder).on_fpga:
        return "cpu"
    if not on_board():
        return "rtl"
    return "fpga" if (Path(folder) / RECORD).exists() else "cpu"


def name_of(model: ModelSource) -> str:
    if isinstance(model, FrozenModel):
        return model.kind
    path = Path(model).resolve()
    return path.name if path.is_dir() else path.stem


def as_model(source: ModelSource) -> FrozenModel:
    if isinstance(source, FrozenModel):
        return source
    return read_model(Path(source) / OVERLAY_MODEL if Path(source).is_dir() else source)


def _open_engine(graph: StepGraph, on: str) -> Engine:
    if on == "cpu":
        return processor_engine(graph)
    if on == "hls":
        from fpgafc.targets.hls.engine import HlsEngine

        return HlsEngine(graph)
    if on == "rtl":
        from fpgafc.sim.board import VirtualBoard

        return Driver(graph, VirtualBoard.for_graph(graph))
    raise InputError(f"the target must be cpu, hls, rtl or fpga, not {on!r}")
