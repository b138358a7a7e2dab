"""What an overlay's folder holds for the board: this package, and a notebook that uses it."""

from __future__ import annotations

import json
import zipfile
from pathlib import Path

import fpgafc
from fpgafc.runtime.model import Classes, Forecast, FrozenModel

ARCHIVE = "fpgafc.pyz"

_OPEN = f"""import sys

sys.path.append("{ARCHIVE}")  # on the board, nothing needs installing
import fpgafc

# "cpu" gives the same bits on the ARM, and needs no bitstream. "rtl" is the simulated FPGA.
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
    package = Path(fpgafc.__file__).parent
    with zipfile.ZipFile(overlay / ARCHIVE, "w") as archive:
        members = {f"fpgafc/{p.relative_to(package).as_posix()}": p for p in package.rglob("*.py")}
        for name, path in sorted({**members, "__main__.py": package / "__main__.py"}.items()):
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED)
    use = _USES.get(type(model.task), "predictor.predict(rows)")
    cells = [_OPEN, _ROWS, use, 'predictor.close()\nfpgafc.speed(".")']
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
