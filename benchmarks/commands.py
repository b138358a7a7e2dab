"""Wall time and peak memory of whole commands, each in a new process with empty caches."""

import os
import subprocess
import sys
import time

import numpy as np
from common import show

from fpgafc.runtime.tools import scratch_folder

LONG = "long.csv --target Utot --horizon 12min,30min,1h --out long.fpgafc"
COMMANDS = [
    "--help",
    "inspect wide.csv --target c1",
    "demo",
    "simulate ageing --hours 15000 --out long.csv",
    f"train tcn-gru {LONG}",
    "predict long.fpgafc long.csv --out predictions.csv",
    "compress fpgafc-demo/demo.fpgafc fpgafc-demo/simulated_bench.csv --out small.fpgafc",
]

if __name__ == "__main__":
    rows = [["", "seconds", "peak MB"]]
    with scratch_folder() as folder:
        values = np.random.default_rng(0).normal(50, 5, (15_000, 25)).round(4)
        lines = [",".join(map(str, row)) for row in values[:, 1:].tolist()]
        with (folder / "wide.csv").open("w") as file:
            file.write("Time (s)," + ",".join(f"c{k}" for k in range(1, 25)) + "\n")
            file.writelines(f"{k},{lines[k % len(lines)]}\n" for k in range(1_500_000))
        caches = {name: str(folder / name) for name in ("FPGAFC_CACHE", "YOWASP_CACHE_DIR")}
        environment = {**os.environ, **caches, "FPGAFC_SIMULATOR": "cxxrtl"}  # only pip's tools
        for command in COMMANDS:
            start, arguments = (
                time.perf_counter(),
                [sys.executable, "-m", "fpgafc", *command.split()],
            )
            process = subprocess.Popen(
                arguments, cwd=folder, env=environment, stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit(f"{command} failed")
            rows.append(
                [command.split(" --")[0], time.perf_counter() - start, usage.ru_maxrss >> 10]
            )
    show("wide.csv has 1.5 million rows of 25 columns, and long.csv 150,000 rows", rows)
