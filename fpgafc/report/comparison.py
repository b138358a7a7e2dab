"""The page that `compare` writes."""

from __future__ import annotations

import pandas as pd

from fpgafc.report import labels
from fpgafc.report.page import ENVIRONMENT
from fpgafc.report.plots import BLUE, GREY, ORANGE, data_uri, figure


def render_comparison(table: pd.DataFrame) -> str:
    parts = [
        {
            "fraction": fraction,
            "plot": _plot(rows),
            "tables": {
                horizon: labels.comparison_cells(
                    own.assign(train_fraction=None, horizon=None).to_dict("records")
                )
                for horizon, own in rows.groupby("horizon", sort=False)
            },
        }
        for fraction, rows in table.groupby("train_fraction")
    ]
    return ENVIRONMENT.get_template("comparison.html").render(parts=parts, **table.attrs)


def _plot(rows: pd.DataFrame) -> str:
    horizons = rows.groupby("horizon", sort=False)
    canvas, axes = figure(9, 1 + 0.24 * rows["kind"].nunique(), horizons.ngroups)
    for plot, (horizon, own) in zip(axes, horizons, strict=True):
        colours = [
            GREY if name in labels.PREDICTORS else BLUE if pd.notna(luts) else ORANGE
            for name, luts in zip(own["kind"], own["luts"], strict=True)
        ]
        spread = (own["rmse_spread"] * own["to_persistence"] / own["rmse"]).fillna(0)
        plot.barh(range(len(own)), own["to_persistence"], color=colours, xerr=spread)
        names = [labels.PREDICTORS.get(name, name) for name in own["kind"]]
        plot.set_yticks(range(len(own)), names if plot is axes[0] else [""] * len(own))
        plot.axvline(1, color="black", lw=0.6)
        plot.invert_yaxis()
        plot.set_title(f"{horizon} ahead", loc="left", fontsize=10)
    canvas.supxlabel("RMSE over persistence's. Blue: FPGA. Orange: ARM. Grey: baseline.", size=10)
    return data_uri(canvas)
