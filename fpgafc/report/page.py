"""The report: one HTML file that needs nothing else."""

from __future__ import annotations

from typing import Any

import jinja2
import numpy as np

from fpgafc.report import labels
from fpgafc.report.networks import importance_plot, masks_plot, rounds_plot
from fpgafc.report.plots import confusion_plot, curves_plot, errors_plot, forecasts_plot
from fpgafc.runtime.columns import split_unit
from fpgafc.runtime.graph import StepGraph
from fpgafc.runtime.model import Classes, Forecast, FrozenModel
from fpgafc.runtime.wire import WireFormat

ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("fpgafc.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
ENVIRONMENT.filters["grouped"] = lambda number: f"{number:,.10g}"


def render_report(model: FrozenModel, build: dict[str, Any]) -> str:
    """`build` is the content of `build.json`."""
    lows, highs = model.scaler.decode(model.graph.x.bounds)
    widths = [format.width for format in model.graph.x.fields]
    return ENVIRONMENT.get_template(f"{type(model.task).__name__.lower()}.html").render(
        model=model,
        training=model.training,
        build=build,
        check=build["verification"],
        inputs=list(zip(model.signals, widths, lows, highs, strict=True)),
        plots=_plots(model),
        class_names=_class_names(model),
        labels=labels,
        **(_hardware_facts(model.step_graph) if model.on_fpga else {}),
    )


def _hardware_facts(graph: StepGraph) -> dict[str, Any]:
    matrices = [node.attrs["weights"] for node in graph.nodes if node.op == "dense"]
    # One that only picks values out is wiring.
    matrices = [own for own in matrices if (np.abs(own).sum(axis=0) != 1).any()]
    return {
        "wire": WireFormat(graph),
        "weights": sum(matrix.size for matrix in matrices),
        "nonzero": sum(map(np.count_nonzero, matrices)),
    }


def _class_names(model: FrozenModel) -> list[str]:
    return model.task.names(split_unit(model.target)[0]) if isinstance(model.task, Classes) else []


def _plots(model: FrozenModel) -> dict[str, str]:
    plots, metrics = {}, {"rmse": "RMSE / usual change"}
    if isinstance(model.task, Classes):
        metrics = {"accuracy": "Accuracy", "mse": "MSE of the class index"}
        if model.scores:
            plots["confusion"] = confusion_plot(
                model.scores["model"]["confusion"], _class_names(model)
            )
    elif isinstance(model.task, Forecast) and model.scores:
        horizons = model.task.horizons
        plots["errors"] = errors_plot(model.scores, horizons)
        plots["forecasts"] = forecasts_plot(model.training["trace"], horizons, model.target)
    if curves := model.training.get("curves"):
        plots["curves"] = curves_plot(curves, metrics)
    if rounds := model.training.get("rounds"):
        plots["rounds"] = rounds_plot(rounds, model.training["rounds_kept"])
    if masks := model.training.get("masks"):
        plots["importance"] = importance_plot(model.training["importance"])
        plots["masks"] = masks_plot(masks, model.features)
    return plots
