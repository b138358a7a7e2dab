"""`monitor`: watch a file, standard input or an iterator."""

from __future__ import annotations

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Iterable, Sequence

from fpgafc.runtime import live_rows
from fpgafc.runtime.errors import InputError
from fpgafc.runtime.files import PathLike
from fpgafc.runtime.monitor import Monitor
from fpgafc.workflows.load import ModelSource, as_model, load, name_of


def monitor(
    models: Sequence[ModelSource] | ModelSource,
    source: PathLike | Iterable[Any],
    *,
    on: str | None = None,
    follow: bool = False,
    idle_seconds: float = 3600,
    **options: Any,
) -> dict[str, Any]:
    """Run until the source ends, or is silent for `idle_seconds`. `options` go to `Monitor`.

    `source` is a CSV file, "-" for standard input, or an iterable of rows. The FPGA holds one
    model, so at most one may be an overlay's folder; the others are files, and run on the CPU.
    A model for the ARM runs there, as a file or as a folder, wherever `on` puts the others.
    """
    sources: list[Any] = list(models) if isinstance(models, (list, tuple)) else [models]
    names = [name_of(model) for model in sources]
    if len(set(names)) < len(names):
        raise InputError(f"the models need different names, not {', '.join(names)}")
    hardware = [as_model(model).on_fpga for model in sources]
    folders = [
        model
        for model, on_fpga in zip(sources, hardware)
        if on_fpga and isinstance(model, (str, os.PathLike)) and Path(model).is_dir()
    ]
    if on in (None, "fpga") and len(folders) > 1:
        raise InputError(
            "the FPGA holds one model at a time; give the others as files, such as "
            f"{Path(folders[1]) / 'model.fpgafc'}, to run them on the processor"
        )
    with ExitStack() as stack:
        loaded = {
            name: stack.enter_context(load(model, on if on_fpga or not any(hardware) else "cpu"))
            for name, model, on_fpga in zip(names, sources, hardware)
        }
        watcher = stack.enter_context(Monitor(loaded, **options))
        before, latest = watcher.rows, None
        for row, position in _rows(watcher, source, idle_seconds, follow):
            latest = watcher.push(row, position)
        return {
            "rows": watcher.rows - before,
            "active_alarms": watcher.active_alarms,
            "latest": latest,
        }


def _rows(watcher: Monitor, source: Any, idle_seconds: float, follow: bool) -> Iterable[Any]:
    if not isinstance(source, (str, os.PathLike)):
        rows = source.to_dict("records") if hasattr(source, "to_dict") else source
        return ((row, None) for row in rows)
    if source == "-":
        lines = live_rows.pipe_lines(sys.stdin.fileno(), idle_seconds)
        return live_rows.csv_rows(lines, watcher.features)
    path, position = Path(source), watcher.position
    done = position[0] if position and live_rows.still_holds(path, position) else 0
    lines = live_rows.file_lines(path, idle_seconds if follow else None)
    return live_rows.csv_rows(lines, watcher.features, done)
