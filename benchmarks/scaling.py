"""Every command and Python call, on a small input and on one ten times as large.

A command runs in a new process, and the call after it, so the call finds compiled code cached.
"""

import contextlib
import subprocess
import sys
from pathlib import Path

from common import best_seconds, show

import fpgafc
from fpgafc.models import framework  # noqa: F401 (a call finds TensorFlow imported)
from fpgafc.runtime.tools import scratch_folder

MODELS = Path(__file__).resolve().parents[1] / "overlays"
DSAE, LSTM, ARM = (MODELS / f"{kind}.fpgafc" for kind in ("dsae", "lstm", "bl-datransformer"))
ROWS = (6_000, 60_000)
HFR = {"target": "HFR", "bins": [89, 91]}
UTOT = {"target": "Utot", "features": ["I"], "horizon": "1h", "epochs": 2}
# Each is the command, its arguments and its options. The logs are bench.csv and ageing.csv.
SIZED = {
    "inspect": ("inspect", ["ageing.csv"], {"target": "Utot", "out": "look.html"}),
    "prepare": ("prepare", ["ageing.csv"], {"savitzky_golay": 21, "out": "out.csv"}),
    "rul": ("rul", ["ageing.csv"], {"target": "RVLR", "drop": [30]}),
    "train dsae": ("train", ["dsae", "bench.csv"], {**HFR, "out": "m"}),
    "train lstm, 2 epochs": ("train", ["lstm", "ageing.csv"], {**UTOT, "out": "f"}),
    "compress, 2 trials": ("compress", ["m", "bench.csv"], {"trials": 2, "out": "new"}),
    "compare, one rnn": ("compare", ["ageing.csv"], {**UTOT, "kinds": ["rnn"], "out": "new"}),
    "predict, dsae": ("predict", [DSAE, "bench.csv"], {"out": "out.csv"}),
    "predict, lstm": ("predict", [LSTM, "ageing.csv"], {"out": "out.csv"}),
    "predict, bl-datransformer": ("predict", [ARM, "ageing.csv"], {"out": "out.csv"}),
    "evaluate, lstm": ("evaluate", [LSTM, "ageing.csv"], {}),
    "monitor, dsae": ("monitor", [DSAE, "bench.csv"], {}),
}
UNSIZED = {name: (name, [DSAE], {}) for name in ("verify", "build", "speed")}
UNSIZED["doctor"] = ("doctor", [], {})


def seconds(command, arguments, options):
    """As a call and as a command. Each has an `out` of its own, so that neither resumes."""

    def own(name):
        return {k: f"{command}-{name}" if v == "new" else v for k, v in options.items()}

    flags = [
        str(word)
        for key, value in own("by-command").items()
        for word in (
            f"--{key.replace('_', '-')}",
            ",".join(map(str, value)) if isinstance(value, list) else value,
        )
    ]
    line = [sys.executable, "-m", "fpgafc", command, *map(str, arguments), *flags]
    as_command = best_seconds(lambda: subprocess.run(line, check=True, capture_output=True), 1)
    return as_command, best_seconds(
        lambda: getattr(fpgafc, command)(*arguments, **own("by-call")), 1
    )


def main():
    table = {name: [] for name in ("simulate bench", *SIZED, *UNSIZED)}
    for rows in ROWS:
        with scratch_folder() as folder, contextlib.chdir(folder):
            line = [sys.executable, "-m", "fpgafc", "simulate", "bench", "--out", "bench.csv"]
            table["simulate bench"] += [
                best_seconds(
                    lambda n=rows, a=line: subprocess.check_output([*a, "--rows", str(n)]), 1
                ),
                best_seconds(lambda n=rows: fpgafc.simulate_bench(n), 1),
            ]
            fpgafc.simulate_ageing(600, step_hours=600 / rows).log.to_csv("ageing.csv", index=False)
            for name, case in (SIZED | UNSIZED if rows == ROWS[0] else SIZED).items():
                table[name] += seconds(*case)
    heading = ["", *(f"{way}, {rows:,} rows" for rows in ROWS for way in ("command", "call"))]
    show("Seconds", [heading, *([name, *own, "", ""][:5] for name, own in table.items())])


if __name__ == "__main__":
    main()
