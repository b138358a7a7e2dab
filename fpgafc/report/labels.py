"""What the keys of the results are called, on the page and in the terminal."""

from __future__ import annotations

from typing import Any

PREDICTORS = {
    "model": "Frozen model",
    "float": "Float network",
    "logistic": "Logistic regression",
    "majority": "Majority class",
    "persistence": "Persistence",
    "drift": "Drift",
    "ewma": "EWMA",
    "ridge": "Ridge on 48 steps",
    "linear": "Ridge on the same inputs",
}
CLASS_METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mse": "MSE",
    "balanced_accuracy": "Balanced accuracy",
}
STAGES = {
    "cpu": "Step graph in numpy",
    "cpu_compiled": "Step graph in C",
    "hls": "hls4ml C simulation, Vitis HLS project",
    "hls_vivado": "hls4ml C simulation, Vivado HLS project",
    "host": "Compiled for this computer",
    "arm": "Cross-compiled, on an emulated Cortex-A9",
    "rtl": "RTL through the DMA driver",
    "rtl_stalled": "RTL, with random gaps and stalls",
}
RESOURCES = {"lut": "LUTs", "ff": "Flip-flops", "dsp": "DSPs", "bram": "Block RAMs"}
_COMPARED = {
    "train_fraction": ("Trained on", ".0%"),
    "horizon": ("Horizon", ""),
    "rmse": ("RMSE", "#.4g"),
    "rmse_spread": ("± seeds", ".2g"),
    "to_persistence": ("/ persistence", ".3f"),
    "mae": ("MAE", "#.4g"),
    "mape": ("MAPE, %", "#.3g"),
    "r2": ("R²", ".3f"),
    "weights": ("Weights", ",.0f"),
    "luts": ("LUTs, est.", ",.0f"),
    "multiplications": ("Multiplications", ",.0f"),
    "train_seconds": ("Training, s", ".0f"),
}


def comparison_cells(rows: list[dict[str, Any]]) -> list[list[str]]:
    """A heading and the rows, without the columns that are empty."""

    def cell(value: Any, form: str) -> str:
        return "" if value is None or value != value else format(value, form)

    columns = [
        [title, *(cell(row[key], form) for row in rows)] for key, (title, form) in _COMPARED.items()
    ]
    names = ["", *(PREDICTORS.get(row["kind"], row["kind"]) for row in rows)]
    return list(map(list, zip(names, *(own for own in columns if any(own[1:])))))
