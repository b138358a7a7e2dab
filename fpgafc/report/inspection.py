"""The page that `inspect` writes."""

from __future__ import annotations

from typing import Any

import numpy as np

from fpgafc.report.page import ENVIRONMENT
from fpgafc.report.plots import BLUE, GREY, ORANGE, data_uri, figure

_MOST_PLOTS, _PLOT_POINTS = 24, 600


def render_inspection(
    result: dict[str, Any], signals: dict[str, np.ndarray], hours: np.ndarray | None
) -> str:
    facts = result["signals"]
    moving = [name for name, own in facts.items() if own["min"] != own["max"]]
    shown = sorted(moving, key=lambda name: -abs(facts[name].get("spearman") or 0))[:_MOST_PLOTS]
    plots = {}
    if shown:
        plots["signals"] = _signals_plot(
            {name: signals[name] for name in shown}, hours, result["suspect"]
        )
    if related := [
        name for name in shown if facts[name].get("spearman") and name != result["target"]
    ]:
        plots["correlations"] = _correlations_plot({name: facts[name] for name in related})
    return ENVIRONMENT.get_template("inspection.html").render(
        **result, plots=plots, moving=len(moving)
    )


def _signals_plot(
    signals: dict[str, np.ndarray], hours: np.ndarray | None, suspect: dict[str, Any] | None
) -> str:
    rows = -(-len(signals) // 3)
    canvas, axes = figure(10, 0.4 + 1.5 * rows, 3, rows)
    for plot, (name, values) in zip(axes, signals.items(), strict=False):
        # The lowest and highest of each stretch, so that no spike is lost in drawing.
        times = np.arange(len(values)) if hours is None else hours
        starts = np.arange(0, len(values), len(values) // _PLOT_POINTS + 1)
        ends = np.column_stack([pick.reduceat(values, starts) for pick in (np.fmin, np.fmax)])
        plot.plot(np.repeat(times[starts], 2), ends.ravel(), color=BLUE, lw=0.6)
        if suspect:
            plot.axvspan(
                times[suspect["first_row"]],
                times[suspect["last_row"]],
                color=ORANGE,
                alpha=0.25,
                lw=0,
            )
        plot.set_title(_drawable(name), loc="left", fontsize=9, parse_math=False)
        plot.tick_params(labelsize=8)
    for plot in axes[len(signals) :]:
        plot.set_visible(False)
    canvas.supxlabel("Row" if hours is None else "Time (h)", fontsize=10)
    return data_uri(canvas)


def _correlations_plot(facts: dict[str, dict[str, Any]]) -> str:
    canvas, (plot,) = figure(10, 1 + 0.3 * len(facts))
    for index, (key, colour) in enumerate(
        (("pearson", GREY), ("spearman", BLUE), ("kendall", ORANGE))
    ):
        places = np.arange(len(facts)) + 0.27 * (index - 1)
        plot.barh(
            places, [own[key] for own in facts.values()], 0.27, color=colour, label=key.title()
        )
    plot.set_yticks(range(len(facts)), list(map(_drawable, facts)), parse_math=False)
    plot.set(xlim=(-1, 1), ylim=(len(facts) - 0.5, -0.5))
    canvas.legend(loc="outside upper center", ncols=3, frameon=False)
    return data_uri(canvas)


def _drawable(name: str) -> str:
    """Without what matplotlib's font lacks; the table has the name in full."""
    return "".join(letter if ord(letter) < 0x2E80 else "?" for letter in name[:40])
