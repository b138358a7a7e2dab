"""The plot of remaining life."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fpgafc.report.plots import BLUE, GREY, ORANGE, figure
from fpgafc.runtime.degradation import Futures


def life_figure(
    result: dict[str, Any], hours: np.ndarray, health: np.ndarray, futures: Futures, start: float
) -> Figure:
    canvas, (plot,) = figure(10, 4.8)
    now, deepest = result["at_hours"], max(result["drop"])
    lives = [life for key in ("rul_hours", "rul_high") for life in result[key] if life]
    shown = futures.hours <= hours[-1] + 1.1 * min(max(lives, default=np.inf), 3 * hours[-1]) + 50
    low, middle, high = 100 * (np.percentile(futures.paths[:, shown], [5, 50, 95], axis=0) - 1)
    plot.plot(start + hours, 100 * (health - 1), color="#222", lw=0.7, label="Measured, hourly")
    plot.plot(
        start + hours,
        100 * (futures.irreversible - 1),
        color=ORANGE,
        label="Without the reversible loss",
    )
    plot.plot(start + futures.hours[shown], middle, color=BLUE, label="Expected")
    plot.fill_between(
        start + futures.hours[shown], low, high, color=BLUE, alpha=0.15, lw=0, label="90 % band"
    )
    for drop, life, least, most in zip(
        *(result[k] for k in ("drop", "rul_hours", "rul_low", "rul_high")), strict=True
    ):
        plot.axhline(-drop, color=GREY, lw=0.6, ls="--")
        words = "not reached" if life is None else f"{life:,.0f} h left"
        plot.annotate(
            f"{drop:g} %: {words}", (start, -drop), (4, 2), textcoords="offset points", fontsize=9
        )
        if life:
            plot.plot(
                [now + least, now + (most or futures.hours[-1])], [-drop] * 2, color=BLUE, lw=3
            )
            plot.plot(now + life, -drop, "o", color=BLUE)
    plot.set(xlabel="Time (h)", xlim=(start, start + futures.hours[shown][-1]))
    plot.set_ylim(bottom=min(-1.3 * deepest, 100 * (health.min() - 1) - 0.2))
    plot.set_ylabel("Change from the initial value (%)")
    plot.set_title(
        result["target"] + ", simulated" * result["simulated"], loc="left", parse_math=False
    )
    canvas.legend(loc="outside lower center", ncols=4, frameon=False)
    return canvas
