"""`load`: a model on a target. On the board this needs numpy alone."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Union

from fpgafc.runtime.compiled import processor_engine
from fpgafc.runtime.driver import Driver
from fpgafc.runtime.engine import Engine
from fpgafc.runtime.errors import DeviceError, InputError
from fpgafc.runtime.files import PathLike
from fpgafc.runtime.forecaster import Forecaster
from fpgafc.runtime.graph import StepGraph
from fpgafc.runtime.imported import ImportedModel
from fpgafc.runtime.model import Classes, Forecast, FrozenModel, Outputs
from fpgafc.runtime.modelfile import read_model
from fpgafc.runtime.predictor import Classifier

OVERLAY_MODEL = "model.fpgafc"

_PREDICTORS = {Classes: Classifier, Forecast: Forecaster, Outputs: ImportedModel}

ModelSource = Union[FrozenModel, PathLike]


def load(source: ModelSource, on: str | None = None) -> Any:
    """Open a model file, or a folder from `overlays/`, on "cpu", "hls", "rtl" or "fpga".

    A file runs on the CPU and a folder on the FPGA, unless `on` says otherwise. The result is a
    `Classifier`, a `Forecaster` or an `ImportedModel`.
    """
    is_folder = not isinstance(source, FrozenModel) and Path(source).is_dir()
    model = as_model(source)
    predictor = _PREDICTORS[type(model.task)]
    return predictor(model, open_engine(model.graph, on or ("fpga" if is_folder else "cpu")))


def as_model(source: ModelSource) -> FrozenModel:
    if isinstance(source, FrozenModel):
        return source
    return read_model(Path(source) / OVERLAY_MODEL if Path(source).is_dir() else source)


def open_engine(graph: StepGraph, on: str) -> Engine:
    if on == "cpu":
        return processor_engine(graph)
    if on == "hls":
        from fpgafc.targets.hls.engine import HlsEngine

        return HlsEngine(graph)
    if on == "rtl":
        from fpgafc.sim.board import VirtualBoard

        return Driver(graph, VirtualBoard.for_graph(graph))
    if on == "fpga":
        raise DeviceError(
            "there is no bitstream for this model: making one takes Vivado, which this release "
            'does not run. Use on="cpu" (--on cpu) for the same bits on the processor, or '
            'on="rtl" for the simulated FPGA'
        )
    raise InputError(f"the target must be cpu, hls, rtl or fpga, not {on!r}")
