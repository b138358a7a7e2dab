"""The report's plots, as data URIs. None of them touches pyplot's global state."""

from __future__ import annotations

import base64
import io
import warnings
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fpgafc.report.labels import PREDICTORS

BLUE, ORANGE, GREY = "#1f5fa8", "#d9731a", "#6b7480"


def figure(width: float, height: float, columns: int = 1, rows: int = 1) -> tuple[Figure, Any]:
    canvas = Figure((width, height), layout="constrained")
    axes = canvas.subplots(rows, columns, squeeze=False).ravel()
    for plot in axes:
        plot.spines[["top", "right"]].set_visible(False)
    return canvas, axes


def data_uri(canvas: Figure) -> str:
    image = io.BytesIO()
    with warnings.catch_warnings():  # a name in another script gets boxes; the page's text has it
        warnings.filterwarnings("ignore", "Glyph .* missing")
        canvas.savefig(image, format="png", dpi=160, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def confusion_plot(confusion: list[list[int]], names: list[str]) -> str:
    counts = np.array(confusion)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = 2.2 + 0.6 * len(names)
    canvas, (plot,) = figure(side + 1.4, side)
    plot.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        plot.text(
            column,
            row,
            f"{count:,}\n{shares[row, column]:.0%}",
            ha="center",
            va="center",
            color=colour,
        )
    short = [name if len(name) <= 28 else f"{name[:27]}…" for name in names]
    plot.set_xticks(range(len(names)), short, rotation=20, ha="right", parse_math=False)
    plot.set_yticks(range(len(names)), short, parse_math=False)
    plot.set(xlabel="Predicted", ylabel="Actual")
    return data_uri(canvas)


def curves_plot(points: list[dict[str, Any]], metrics: dict[str, str]) -> str:
    canvas, axes = figure(9, 3.1, len(metrics))
    epochs = np.arange(1, len(points) + 1)
    float_epochs = sum(point["phase"] == "float" for point in points)
    for plot, (metric, title) in zip(axes, metrics.items(), strict=True):
        for side, label, colour in (
            ("train", "Training rows", BLUE),
            ("validation", "Validation rows", ORANGE),
            ("test", "Held-out rows", ORANGE),
        ):
            if (key := f"{side}_{metric}") in points[0]:
                plot.plot(epochs, [point[key] for point in points], color=colour, label=label)
        if float_epochs < len(points):
            span = float_epochs + 0.5, len(points)
            plot.axvspan(*span, color=GREY, alpha=0.12, lw=0, label="Quantized and pruned")
        plot.set(xlabel="Epoch", ylabel=title, xlim=(0.5, len(points)))
    canvas.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False
    )
    return data_uri(canvas)


def errors_plot(scores: dict[str, Any], horizons: list[str]) -> str:
    canvas, (plot,) = figure(9, 3)
    colours = {
        "model": BLUE,
        "float": "#8db8e6",
        "persistence": "#40464e",
        "drift": GREY,
        "ridge": ORANGE,
    }
    reference = np.maximum(scores["persistence"]["rmse"], 1e-30)
    for index, (name, own) in enumerate(scores.items()):
        places = np.arange(len(horizons)) + (index - (len(scores) - 1) / 2) * 0.8 / len(scores)
        heights, colour = own["rmse"] / reference, colours.get(name, "#aab1ba")
        plot.bar(places, heights, 0.75 / len(scores), color=colour, label=PREDICTORS[name])
    plot.axhline(1, color=GREY, lw=0.6)
    plot.set_xticks(range(len(horizons)), horizons)
    plot.set(xlabel="Horizon", ylabel="RMSE over persistence's")
    canvas.legend(loc="outside right upper", frameon=False)
    return data_uri(canvas)


def forecasts_plot(traces: list[dict[str, list[float]]], horizons: list[str], target: str) -> str:
    canvas, axes = figure(9, 0.6 + 2 * len(traces), rows=len(traces))
    for plot, trace, horizon in zip(axes, traces, horizons, strict=True):
        hours = trace["hours"]
        band = {"color": BLUE, "alpha": 0.18, "lw": 0, "label": "90 % interval"}
        plot.fill_between(hours, trace["low"], trace["high"], **band)
        plot.plot(hours, trace["measured"], ".", color="#222", ms=2.5, label="Measured")
        plot.plot(hours, trace["forecast"], color=BLUE, lw=1.1, label="Forecast")
        plot.set_title(f"{horizon} ahead", loc="left", fontsize=10)
        plot.set_ylabel(target, parse_math=False)
    axes[-1].set_xlabel("Running hours after the training rows")
    handles = axes[0].get_legend_handles_labels()
    canvas.legend(*handles, loc="outside upper center", ncols=3, frameon=False)
    return data_uri(canvas)
