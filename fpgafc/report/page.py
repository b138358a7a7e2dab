"""The report: one HTML file that needs nothing else."""

from __future__ import annotations

from typing import Any

import jinja2
import numpy as np

from fpgafc.report import labels
from fpgafc.report.plots import confusion_plot, curves_plot
from fpgafc.runtime.columns import split_unit
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.wire import WireFormat

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("fpgafc.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters["grouped"] = lambda number: f"{number:,.10g}"


def render_report(model: FrozenModel, build: dict[str, Any]) -> str:
    """`build` is the content of `build.json`."""
    matrices = [node.attrs["weights"] for node in model.graph.nodes if node.op == "dense"]
    lows, highs = model.scaler.decode(model.graph.x.bounds)
    widths = [format.width for format in model.graph.x.fields]
    names = model.task.names(split_unit(model.target)[0])
    plots = {}
    if model.scores:
        plots["confusion"] = confusion_plot(model.scores["model"]["confusion"], names)
    if curves := model.training.get("curves"):
        plots["curves"] = curves_plot(
            curves, {"accuracy": "Accuracy", "mse": "MSE of the class index"}
        )
    return _ENVIRONMENT.get_template("classifier.html").render(
        model=model,
        training=model.training,
        build=build,
        check=build["verification"],
        wire=WireFormat(model.graph),
        inputs=list(zip(model.features, widths, lows, highs, strict=True)),
        weights=sum(matrix.size for matrix in matrices),
        nonzero=sum(map(np.count_nonzero, matrices)),
        class_names=names,
        plots=plots,
        labels=labels,
    )
