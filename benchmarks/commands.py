"""Wall time and peak memory of whole commands, each in a new process with empty caches."""

import os
import subprocess
import sys
import time

from common import show

from fpgafc.runtime.tools import scratch_folder

LONG = "long.csv --target Utot --horizon 12min,30min,1h --out long.fpgafc"
COMMANDS = [
    "--help",
    "demo",
    "simulate ageing --hours 15000 --out long.csv",
    f"train tcn-gru {LONG}",
    "predict long.fpgafc long.csv --out predictions.csv",
]

if __name__ == "__main__":
    rows = [["", "seconds", "peak MB"]]
    with scratch_folder() as folder:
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
    show("long.csv has 150,000 rows", rows)
