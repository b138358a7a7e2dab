"""The reference forecasters in overlays/: size, cycles, clock rate, and software speed."""

from dataclasses import astuple

from clock import ecp5_mhz
from common import best_seconds, show

import fpgafc
from fpgafc.runtime.tools import scratch_folder
from fpgafc.runtime.wire import WireFormat
from fpgafc.targets.rtl.core import generate_core
from fpgafc.targets.shell.verilog import design_files
from fpgafc.targets.templates import SHELL_MODULE

if __name__ == "__main__":
    rows = [
        ["", "LUT", "DSP", "with shell: LUT", "FF", "BRAM", "state bits", "64 streams", "1", "MHz"]
    ]
    speeds = [["", "cpu", "hls4ml C simulation", "ratio"]]
    log = fpgafc.simulate_ageing(1000, seed=1).log
    for kind in ("tcn-gru", "lstm"):
        model = fpgafc.read_model(f"overlays/{kind}.fpgafc")
        with scratch_folder() as folder:
            built = fpgafc.build(model, out=folder)
        row = [kind, built.resources["lut"], built.resources["dsp"]]
        row += [built.resources_with_shell[key] for key in ("lut", "ff", "bram")]
        row += [WireFormat(model.graph).state.bits, *astuple(built.verification)[2:4]]
        design = design_files(model.graph, generate_core(model.graph).verilog)
        rows.append([*row, ecp5_mhz(design, SHELL_MODULE)])
        seconds = [
            best_seconds(lambda forecaster=forecaster: forecaster.predict(log), 3)
            for forecaster in (fpgafc.load(model, "cpu"), fpgafc.load(model, "hls"))
        ]
        speeds.append([kind, *(round(len(log) / s) for s in seconds), seconds[1] / seconds[0]])
    show("Sizes: Yosys. Cycles a forecast: RTL simulation. MHz: ECP5, with the shell", rows)
    show("Rows a second through load(...).predict", speeds)
