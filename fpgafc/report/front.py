"""The plot of a search's trials, and the front of accuracy against LUTs."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, LogLocator, NullFormatter, StrMethodFormatter

from fpgafc.report.plots import BLUE, GREY, ORANGE, figure

_TICKS = (-8, -4, -2, -1, 0, 0.5, 1, 2, 4, 8, 16, 32, 64, 128)  # in tolerances


def front_figure(
    trials: list[dict[str, Any]], chosen: Any, tolerance: float, unit: str, title: str
) -> Figure:
    canvas, (plot,) = figure(8, 4.6)
    luts, losses = np.array(sorted((max(own["lut"], 1), own["loss"]) for own in trials)).T
    plot.plot(luts, losses, ".", color=GREY, label="A trial")
    plot.step(luts, np.minimum.accumulate(losses), where="post", color=BLUE, label="The front")
    plot.axhline(tolerance, color=ORANGE, ls="--", lw=1, label="Tolerance")
    if chosen:
        plot.plot(chosen["lut"], chosen["loss"], "o", color=ORANGE, ms=9, label="Chosen")
    plot.set(xscale="log", xlabel="LUTs in the core, estimated")
    plot.set_ylabel(f"Loss on the validation rows, {unit}")
    scale = max(tolerance, 0.25)
    plot.set_yscale("symlog", linthresh=2 * scale)  # failed trials lie far up
    plot.xaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
    plot.yaxis.set_major_locator(FixedLocator([scale * k for k in _TICKS]))
    plot.xaxis.set_minor_formatter(NullFormatter())
    for axis in (plot.xaxis, plot.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    plot.set_title(title, loc="left", parse_math=False)
    canvas.legend(loc="outside lower center", ncols=4, frameon=False)
    return canvas
