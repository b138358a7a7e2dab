"""The plots that only one kind has: REDL's rounds, and TabNet's masks."""

from __future__ import annotations

import numpy as np

from fpgafc.report.plots import BLUE, GREY, data_uri, figure


def rounds_plot(rounds: list[dict[str, float]], kept: int) -> str:
    canvas, axes = figure(9, 2.6, 2)
    numbers = np.arange(1, len(rounds) + 1)
    titles = {"aulc": "Area under the loss curve", "validation_rmse": "Validation RMSE"}
    for plot, (key, title) in zip(axes, titles.items(), strict=True):
        plot.plot(numbers, [own[key] for own in rounds], "o-", color=BLUE)
        plot.axvline(kept, color=GREY, ls="--", lw=0.8)
        plot.set(xlabel="Round", ylabel=title, xticks=numbers)
    return data_uri(canvas)


def importance_plot(importance: dict[str, float]) -> str:
    canvas, (plot,) = figure(9, 0.8 + 0.24 * len(importance))
    plot.barh(range(len(importance)), [100 * share for share in importance.values()], color=BLUE)
    plot.set_yticks(range(len(importance)), list(importance), parse_math=False)
    plot.invert_yaxis()
    plot.set_xlabel("Global importance (%)")
    return data_uri(canvas)


def masks_plot(masks: list[list[list[int]]], features: list[str]) -> str:
    """`masks` has percentages by feature and row: for each step, and last the local importance."""
    canvas, axes = figure(9, len(masks) * (0.6 + 0.15 * len(features)), rows=len(masks))
    titles = [*(f"Mask of step {step}" for step in range(1, len(masks))), "Local importance"]
    for plot, mask, title in zip(axes, masks, titles, strict=True):
        image = plot.imshow(mask, "Blues", vmin=0, vmax=100, aspect="auto", interpolation="none")
        plot.set_yticks(range(len(features)), features, parse_math=False, fontsize=8)
        plot.set_xticks([])
        plot.set_title(title, loc="left", fontsize=10)
    axes[-1].set_xlabel("The training rows, in order of time")
    canvas.colorbar(image, ax=axes, label="Share (%)", location="bottom", shrink=0.4, pad=0.01)
    return data_uri(canvas)
