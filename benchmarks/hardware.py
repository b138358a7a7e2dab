"""The reference designs in overlays/: size, cycles and clock rate. Name kinds, or none for all."""

import sys

from clock import ecp5_mhz
from common import show

import fpgafc
from fpgafc.runtime.tools import scratch_folder
from fpgafc.runtime.wire import WireFormat
from fpgafc.targets.estimate import estimate_resources
from fpgafc.targets.rtl.core import generate_core
from fpgafc.targets.shell.verilog import design_files
from fpgafc.targets.templates import SHELL_MODULE

KINDS = ("dsae", "tcn-gru", "lstm")


def main(kinds=KINDS):
    rows = [["", "LUT", "estimated", "DSP", "with shell: LUT", "FF", "BRAM", "state bits"]]
    rows[0] += ["cycles", "with one stream", "latency", "MHz"]
    for kind in kinds:
        model = fpgafc.read_model(f"overlays/{kind}.fpgafc")
        with scratch_folder() as folder:
            built = fpgafc.build(model, out=folder, vendor_tools=False)
        check = built.verification
        row = [kind, built.resources["lut"], estimate_resources(model.graph).lut]
        row += [built.resources["dsp"], *map(built.resources_with_shell.get, ("lut", "ff", "bram"))]
        row += [WireFormat(model.graph).state.bits, check.cycles_per_sample]
        row += [check.single_stream_cycles_per_sample or "", check.latency_cycles]
        design = design_files(model.graph, generate_core(model.graph).verilog)
        rows.append([*row, ecp5_mhz(design, SHELL_MODULE)])
    show("Sizes: Yosys. Cycles a sample: RTL simulation. MHz: ECP5, with the shell", rows)


if __name__ == "__main__":
    main(sys.argv[1:] or KINDS)
