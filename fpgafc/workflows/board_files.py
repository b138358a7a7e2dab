"""What an overlay's folder holds for the board: the model, this package, a notebook, the report."""

from __future__ import annotations

import json
import shutil
import zipfile
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import fpgafc
from fpgafc.report.page import render_report
from fpgafc.runtime.files import replacing
from fpgafc.runtime.model import Classes, Forecast, FrozenModel
from fpgafc.runtime.modelfile import save_model
from fpgafc.runtime.overlay import OVERLAY_MODEL
from fpgafc.runtime.tools import write_files

ARCHIVE = "fpgafc.pyz"

_OPEN = f"""import sys

sys.path.append("{ARCHIVE}")  # on the board, nothing needs installing
import fpgafc

# "cpu" is the ARM, and needs no bitstream. "rtl" is the simulated FPGA.
on = fpgafc.best_target(".")
predictor = fpgafc.load(".", on)
print("Running on:", on)
print("Inputs:", ", ".join(predictor.model.features))"""
_ROWS = """# Made-up rows. Put yours here: an array in that column order, or a dict of columns.
rows = predictor.model.example_rows(40)"""
_USES = {
    Classes: "diagnosis = predictor.diagnose(rows)\ndiagnosis.prediction, diagnosis.margin",
    Forecast: "{name: column[-1] for name, column in predictor.stream().push(rows).items()}",
}


def write_board_files(model: FrozenModel, overlay: Path) -> None:
    save_model(model, overlay / OVERLAY_MODEL)
    package = Path(fpgafc.__file__).parent
    with zipfile.ZipFile(overlay / ARCHIVE, "w") as archive:
        members = {f"fpgafc/{p.relative_to(package).as_posix()}": p for p in package.rglob("*.py")}
        for name, path in sorted({**members, "__main__.py": package / "__main__.py"}.items()):
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED)
    use = _USES.get(type(model.task), "predictor.predict(rows)")
    explain = ["predictor.explain(rows).global_importance"] * (model.kind == "tabnet")
    cells = [_OPEN, _ROWS, use, *explain, 'predictor.close()\nfpgafc.speed(".")']
    code: dict[str, object] = {
        "cell_type": "code",
        "execution_count": None,
        "metadata": {},
        "outputs": [],
    }
    notebook = {
        "cells": [{**code, "source": source} for source in cells],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    (overlay / "start.ipynb").write_text(json.dumps(notebook, indent=1))


def write_report(model: FrozenModel, result: Any, overlay: Path) -> None:
    # The folder travels, so it holds no path of this machine.
    paths = ("hls_project", "overlay", "report", "bitstream", "library")
    facts = {key: value for key, value in asdict(result).items() if key not in paths}
    pages = {"build.json": json.dumps(facts, indent=1), "report.html": render_report(model, facts)}
    write_files(overlay, pages)


def publish(staging: Path, out: Path) -> None:
    """File by file, so that the user's own files stay. All are copied before any is replaced."""
    with ExitStack() as pending:
        for source in filter(Path.is_file, sorted(staging.rglob("*"))):
            place = out / source.relative_to(staging)
            if not (source.suffix == ".ipynb" and place.exists()):  # the user may have edited it
                shutil.copyfile(source, pending.enter_context(replacing(place)))
