"""Cross-compiling for the board's processor, and running the result in an emulator of it."""

from __future__ import annotations

import shutil
from pathlib import Path

import numpy as np

from fpgafc.runtime.tools import CORTEX_A9, built, compile_c, run, scratch_folder
from fpgafc.runtime.window_graph import WindowGraph
from fpgafc.runtime.window_source import FLAGS, WindowSource
from fpgafc.targets.templates import render

COMPILER, EMULATOR = "arm-linux-gnueabihf-gcc", "qemu-arm"


def cross_compile(source: WindowSource) -> Path | None:
    """None without a cross compiler. It names no version of libc, so any PYNQ image loads it."""
    compiler = shutil.which(COMPILER)
    return compile_c(source.text, [*FLAGS, "-nostdlib"], compiler) if compiler else None


def can_emulate() -> bool:
    return all(map(shutil.which, (COMPILER, EMULATOR)))


def emulate(graph: WindowGraph, codes: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """What the cross-compiled code gives for one stream, on an emulated Cortex-A9."""
    source = WindowSource(graph)
    main = render(
        "targets/arm/main.c.j2", memory_floats=source.memory_floats, weights=len(graph.weights)
    )
    # Two steps, so that the program starts as Python would, without flush-to-zero.
    commands = (
        [COMPILER, *FLAGS, *CORTEX_A9, "-fPIC", "-c", "main.c"],
        [COMPILER, "-static", "main.o", "-o", "network"],
    )
    program = built(
        "network",
        {"main.c": source.text + main},
        str(commands),
        lambda folder: [run("The cross compiler", command, folder) for command in commands],
    )
    with scratch_folder() as folder:
        graph.weights.astype("<f4").tofile(folder / "weights")
        np.column_stack([fresh, codes]).astype("<i4").tofile(folder / "samples")
        run("The emulator", [EMULATOR, "-cpu", "cortex-a9", program], folder)
        return np.fromfile(folder / "results", "<f4").reshape(len(codes), -1)
