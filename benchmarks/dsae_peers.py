"""The classifier's size beside uniform 8-bit QKeras and HGQ2, both through stock alkaid.

Arguments: seeds, in place of 0 to 4. The method was developed on seeds from 101.
"""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from alkaid.codegen import RTLModel
from alkaid.trace import FVArray, trace
from common import show

import fpgafc
from fpgafc.data.bench import BINS, HFR
from fpgafc.models.classifier import train_teacher
from fpgafc.models.framework import keras, qkeras
from fpgafc.models.lowering import lower
from fpgafc.models.settings import DsaeSettings
from fpgafc.prognosis.splits import held_out_rows
from fpgafc.runtime.tools import scratch_folder
from fpgafc.targets.estimate import estimate_resources
from fpgafc.targets.rtl.core import generate_core
from fpgafc.targets.synthesis import count_core, count_resources

HERE = Path(__file__).resolve().parent
TRIALS, TOLERANCE = 12, 0.005


def hgq2_python():
    folder = HERE.parent / ".hgq2_cache"
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True, timeout=300)
        packages = ["hgq2==0.2.0", "keras==3.15.*", "alkaid==0.8.2", "jax"]
        subprocess.run([folder / "bin/pip", "install", "-q", *packages], check=True, timeout=900)
        (folder / "ready").touch()
    return folder / "bin/python"


def peer_luts(folder):
    files = {path.name: path.read_text() for path in sorted(folder.glob("src/**/*.v"))}
    return count_resources(files, "peer").lut


def peers_task(bench, features, seed):
    """The rows, the split and the scaling that `compress` searches with."""
    values, classes = bench[features].to_numpy(), np.digitize(bench[HFR], BINS)
    test = held_out_rows(classes, "blocks", 0.75)
    validation = np.zeros_like(test)
    validation[~test] = held_out_rows(classes[~test], "blocks", 0.8)
    teacher = train_teacher(values, classes, test | validation, DsaeSettings(seed))
    x, task = teacher.inputs(values), {}
    for name, rows in (("", ~test & ~validation), ("validation_", validation), ("test_", test)):
        task[f"{name}x"], task[f"{name}y"] = x[rows], classes[rows]
    found = teacher.network.forward(task["validation_x"])[1].argmax(axis=1)
    return task | {"least_accuracy": np.mean(found == task["validation_y"]) - TOLERANCE}


def hgq2(task, seconds, seed, stages):
    with scratch_folder() as folder:
        np.savez(folder / "task.npz", **task, stages=stages)
        command = [hgq2_python(), HERE / "hgq2_peer.py", folder, str(seconds), str(seed)]
        subprocess.run(command, check=True, timeout=seconds + 600)
        return json.loads((folder / "result.json").read_text())["accuracy"], peer_luts(folder)


def eight_bits(task, seed):
    """10-32-16-3 in QKeras, with 8 bits throughout."""
    keras.utils.set_random_seed(seed)
    bits = {f"{role}_quantizer": "quantized_bits(8,2,alpha=1)" for role in ("kernel", "bias")}
    source = keras.Input(task["x"].shape[1:])
    x = qkeras.QActivation("quantized_bits(8,1,alpha=1)")(source)
    for units in DsaeSettings.hidden:
        x = qkeras.QActivation("quantized_relu(8,3)")(qkeras.QDense(units, **bits)(x))
    network = keras.Model(source, qkeras.QDense(3, **bits)(x))
    rate = keras.optimizers.schedules.CosineDecay(0.01, 60 * len(task["x"]) // 256)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    network.compile(keras.optimizers.AdamW(rate, 0.05), loss, steps_per_execution=32)
    network.fit(task["x"], task["y"], 256, epochs=60, verbose=0)
    accuracy = np.mean(np.argmax(network(task["test_x"]), axis=1) == task["test_y"])
    return accuracy, stock_alkaid(lower(network))


def stock_alkaid(graph):
    """Through alkaid's own tracer, pipeliner and Verilog writer, with as many stages as ours."""

    def precision(format):
        return int(format.signed), format.width - format.signed - format.frac, format.frac

    def rule(node, x):
        if node.op == "quantize":
            return x.quantize(*precision(node.format), "SAT", "RND_CONV")
        weights = node.attrs["weights"] * 2.0 ** (node.args[0].format.frac - node.format.frac)
        return x @ weights + node.attrs["bias"] * 2.0**-node.format.frac

    x = FVArray.from_kif(*np.array([precision(format) for format in graph.x.fields]).T)
    logic = trace(x, graph.evaluate(rule, [x])[0])
    with scratch_folder() as folder:
        RTLModel(logic, folder, "peer", n_stages=generate_core(graph).latency_cycles - 1).write()
        return peer_luts(folder)


def contest(seed, first):
    bench = fpgafc.simulate_bench(seed=seed)
    model = fpgafc.train("dsae", bench, target=HFR, bins=BINS, seed=seed)
    start = time.perf_counter()
    small = fpgafc.compress(model, bench, trials=TRIALS)
    seconds, task = time.perf_counter() - start, peers_task(bench, model.features, seed)
    row = [model.scores["float"]["accuracy"]]
    for own in (model, small.model):
        row += [own.scores["model"]["accuracy"], count_core(own.graph).lut]
    row += hgq2(task, seconds, seed, generate_core(small.model.graph).latency_cycles - 1)
    row += [
        *(eight_bits(task, seed) if first else [np.nan] * 2),
        seconds,
        estimate_resources(model.graph).lut,
    ]
    print(f"Seed {seed}:", np.round(row, 4).tolist(), flush=True)
    return row


def main(seeds=range(5)):
    rows = [contest(seed, seed == seeds[0]) for seed in seeds]
    designs = ["train", "LUT", "compress", "LUT", "HGQ2", "LUT", "8 bits", "LUT"]
    heading = ["seed", "float", *designs, "search, s", "train's LUT, estimated"]
    rows = [
        *([seed, *row] for seed, row in zip(seeds, rows, strict=True)),
        ["mean", *np.nanmean(rows, 0)],
    ]
    show(
        "Simulated bench: accuracy on the held-out rows, and the core's LUTs from Yosys",
        [heading, *rows],
    )


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or range(5))
