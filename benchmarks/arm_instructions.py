"""Instructions on an emulated Cortex-A9, for the reference models. They are not cycles."""

import subprocess
import sys
from pathlib import Path

from common import show

import fpgafc
from fpgafc.runtime.tools import scratch_folder
from fpgafc.workflows.board_files import write_board_files

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))
from environments import arm_python  # noqa: E402

MODEL = HERE.parent / "overlays" / "dsae.fpgafc"
ROWS = 16_384  # what the driver packs at a time
SETUP = f"""
import gc, sys; sys.path.append("fpgafc.pyz")
import numpy as np, fpgafc
from fpgafc.runtime.codec import Codec
classifier = fpgafc.load({str(MODEL)!r})
model, codec = classifier.model, Codec(classifier.model)
doubles = model.example_rows({ROWS})
singles, row = doubles.astype("f"), doubles[0]
beats, best, scores = codec.pack(singles)[0], np.empty({ROWS}, "i"), np.empty(({ROWS}, 3))
offset, gain = model.scaler.offset, model.scaler.gain
w0, w1, w2, b0, b1, b2 = (np.ones(s, "f") for s in ((10, 32), (32, 16), (16, 3), 32, 16, 3))
transformer = fpgafc.load({str(MODEL.with_stem("bl-datransformer"))!r})
steps = transformer.model.example_rows(50)
def plain(x):
    x = np.maximum((x - offset) * gain @ w0 + b0, 0)
    return (np.maximum(x @ w1 + b1, 0) @ w2 + b2).argmax()
single = singles[0]
gc.collect()
"""
# Each is (the statement, the samples in it, how often to run it).
CASES = {
    "scale and pack, float32": ("codec.pack(singles)", ROWS, 6),
    "scale and pack, float64": ("codec.pack(doubles)", ROWS, 6),
    "scale and pack, one row": ("codec.pack(singles[:1])", 1, 200),
    "unpack and pick the class": ("codec._call('unpack', beats, best, scores)", ROWS, 6),
    "predict on cpu, a batch": ("classifier.predict(singles)", ROWS, 2),
    "predict on cpu, one row": ("classifier.predict(row)", 1, 2000),
    "10-32-16-3 in float32 numpy, one row": ("plain(single)", 1, 2000),
    "bl-datransformer, a batch": ("transformer.push(steps)", 50, 2),
    "bl-datransformer, one row": ("transformer.push(steps[0])", 1, 100),
}

if __name__ == "__main__":
    with scratch_folder() as folder:
        write_board_files(fpgafc.read_model(MODEL), folder)
        plugin = folder / "count.so"
        build = [
            "gcc",
            "-O2",
            "-w",
            "-shared",
            "-fPIC",
            HERE / "count_instructions.c",
            "-o",
            plugin,
        ]
        subprocess.run(build, check=True)
        command, environment = arm_python("-plugin", plugin)
        environment |= {"PYTHONHASHSEED": "0"}

        def count(statement, repeats):
            code = f"{SETUP}\nfor _ in range({repeats}): {statement}"
            printed = subprocess.check_output([*command, "-c", code], cwd=folder, env=environment)
            return int(printed.split()[-1])

        count("pass", 0)  # compiles the C, and Python's byte code
        rows = [["", "instructions a sample"]]
        for name, (statement, samples, repeats) in CASES.items():
            # A difference, so that starting up and the first call's own work drop out.
            spent = count(statement, repeats + 1) - count(statement, 1)
            rows.append([name, round(spent / (samples * repeats))])
    show("qemu-arm -cpu cortex-a9, Debian's armhf Python and numpy", rows)
