"""What the benchmarks share. Run each from the top of the checkout."""

import sys
import time
from pathlib import Path

from fpgafc.cli.text import table

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def shared(name):
    if not (DATA / name).exists():
        sys.exit(f"this benchmark needs {DATA / name}; docs/benchmarks.md says where it is from")
    return DATA / name


def show(title, rows):
    cells = [[f"{cell:.4g}" if isinstance(cell, float) else cell for cell in row] for row in rows]
    print(f"\n{title}\n{table(cells)}", flush=True)


def best_seconds(action, repeats=5):
    timings = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        timings.append(time.perf_counter() - start)
    return min(timings)
