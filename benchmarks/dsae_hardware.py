"""The demo's classifier beside its 8-bit baseline: size, cycles, clock rate and software speed."""

import numpy as np
from alkaid.codegen import RTLModel
from alkaid.trace import FVArray, trace
from clock import ecp5_mhz
from common import best_seconds, show

import fpgafc
from fpgafc.data.bench import BINS, HFR
from fpgafc.runtime.tools import scratch_folder
from fpgafc.targets.rtl.core import generate_core
from fpgafc.targets.shell.verilog import design_files
from fpgafc.targets.synthesis import count_resources
from fpgafc.targets.templates import CORE_MODULE, SHELL_MODULE

EIGHT_BITS = {"input_bits": 8, "weight_bits": 8, "activation_bits": 8, "sparsity": 0}


def stock_alkaid(graph):
    """The same graph through alkaid's own tracer, pipeliner and Verilog writer."""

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
        stages = generate_core(graph).latency_cycles - 1
        RTLModel(logic, folder, "peer", n_stages=stages).write()
        files = {path.name: path.read_text() for path in sorted(folder.glob("src/**/*.v"))}
    return count_resources(files, "peer")


if __name__ == "__main__":
    bench = fpgafc.simulate_bench()
    rows = [["", "accuracy", "LUT", "FF", "DSP", "stock alkaid LUT", "cycles", "latency", "MHz"]]
    for name, settings in (("8-bit, unpruned", EIGHT_BITS), ("defaults", {})):
        model = fpgafc.train("dsae", bench, target=HFR, bins=BINS, **settings)
        core, check = generate_core(model.graph).verilog, fpgafc.verify(model)
        size = count_resources({f"{CORE_MODULE}.v": core}, CORE_MODULE)
        row = [name, model.scores["model"]["accuracy"], size.lut, size.ff, size.dsp]
        row += [stock_alkaid(model.graph).lut, check.cycles_per_sample, check.latency_cycles]
        rows.append([*row, ecp5_mhz(design_files(model.graph, core), SHELL_MODULE)])
    show("Simulated bench. Core: Yosys. Cycles: RTL simulation. MHz: ECP5, with the shell", rows)

    values = fpgafc.simulate_bench(200_000, seed=1)[model.features].to_numpy()
    rows = [["rows in a call", "cpu", "hls4ml C simulation", "ratio"]]
    with fpgafc.load(model, "cpu") as ours, fpgafc.load(model, "hls") as peer:
        for count in (1, 2_000, 200_000):
            seconds = [
                best_seconds(lambda p=p, n=count: p.predict(values[:n]), 200 if count == 1 else 3)
                for p in (ours, peer)
            ]
            rows.append([count, *(round(count / s) for s in seconds), seconds[1] / seconds[0]])
    show("Samples a second through load(...).predict", rows)
