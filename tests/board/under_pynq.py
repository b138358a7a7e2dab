"""Runs where pynq 3.1.2 is installed and TensorFlow is not; test_board.py starts it.

The unmodified pynq classes drive the RTL, through a device that decodes addresses by the hand-off.
Arguments: a classifier's overlay and its compiled design, then a forecaster's.
"""

import gc
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pynq
from pynq.buffer import PynqBuffer
from pynq.metadata.runtime_metadata_parser import RuntimeMetadataParser
from pynqmetadata.frontends import Metadata

CLASSIFIER, CLASSIFIER_RTL, FORECASTER, FORECASTER_RTL = sys.argv[1:]
sys.path.append(f"{CLASSIFIER}/fpgafc.pyz")

import fpgafc  # noqa: E402
from fpgafc.runtime.errors import DeviceError  # noqa: E402
from fpgafc.sim.harness import Harness  # noqa: E402

SLCR, FCLK0 = 0xF800_0000, 0xF800_0170


class SimulatedZ2(pynq.Device):
    def __init__(self):
        super().__init__("simulated")
        self.arch, self.capabilities = "armv7l", {"REGISTER_RW": True}
        self.clocks = {SLCR + 0x100: 26 << 12, SLCR + 0x104: 21 << 12, SLCR + 0x108: 20 << 12}
        self.clocks[SLCR + 0x120] = 2 << 8
        self.designs = {CLASSIFIER: CLASSIFIER_RTL, FORECASTER: FORECASTER_RTL}
        self.accesses, self.flushes, self.has_memory, self.clock_stuck = [], True, True, False

    def get_bitfile_metadata(self, bitfile_name, partial=False):
        parser = RuntimeMetadataParser(Metadata(input=Path(bitfile_name).with_suffix(".hwh")))
        parser.refresh_hierarchy_dict()
        return parser

    def download(self, bitstream, parser=None):
        self.board = Harness(self.designs[str(Path(bitstream.bitfile_name).parent)])
        ports = {"dma": self.board.dma, "accelerator": self.board.shell}
        self.ports = {parser.ip_dict[name]["phys_addr"]: port for name, port in ports.items()}
        self.post_download(bitstream, parser)

    def read_registers(self, address, length):
        if address >= SLCR:
            return self.clocks.get(address, 0).to_bytes(4, "little")
        self.accesses.append(address)
        return self.ports[address & ~0xFFF].read(address & 0xFFF).to_bytes(4, "little")

    def write_registers(self, address, data):
        value = int.from_bytes(data, "little")
        if address >= SLCR:
            self.clocks[address] = (
                1 << 20 | 5 << 8 if self.clock_stuck and address == FCLK0 else value
            )
        else:
            self.accesses.append(address)
            self.ports[address & ~0xFFF].write(address & 0xFFF, value)

    def allocate(self, shape, dtype, **_):
        if not self.has_memory:
            raise RuntimeError("Allocate failed: 4294967295")
        memory = self.board.allocate(shape[0])
        buffer = PynqBuffer(shape, dtype, device=self, device_address=memory.device_address)
        buffer.bo = memory, buffer.view(np.ndarray)
        return buffer

    def flush(self, bo, *_):
        if self.flushes:
            bo[0][:] = bo[1]
            bo[0].flush()

    def invalidate(self, bo, *_):
        bo[0].invalidate()
        bo[1][:] = bo[0][:]


def fails(message, action):
    start = time.monotonic()
    try:
        action()
    except (DeviceError, KeyboardInterrupt) as error:
        assert message in repr(error), error
        assert time.monotonic() - start < 2, message
    else:
        raise AssertionError(f"no error for {message}")


def both_kinds_are_bit_exact():
    for folder in (CLASSIFIER, FORECASTER):
        with fpgafc.load(folder) as predictor:
            model, engine = predictor.model, predictor.engine
            assert not engine.read_state(0).any()
            assert (
                engine.run(model.known_codes(), 0, model.known.fresh) == model.known.outputs
            ).all()
            rows = model.example_rows(40_000 if folder == CLASSIFIER else 300)
            np.testing.assert_equal(
                predictor.predict(rows), fpgafc.load(folder, "cpu").predict(rows)
            )


def a_steady_call_takes_at_most_eight_accesses():
    for folder in (CLASSIFIER, FORECASTER):
        with fpgafc.load(folder) as predictor:
            call, row = (
                getattr(predictor, "push", predictor.predict),
                predictor.model.example_rows(1),
            )
            call(row)
            device.accesses.clear()
            call(row)
            assert 0 < len(device.accesses) <= 8, device.accesses


def each_fault_has_its_error_and_the_next_call_works():
    faults = {"no TLAST": "no TLAST", "early TLAST": "short packet", "stalled core": "stalled"}
    with fpgafc.load(CLASSIFIER) as classifier:
        rows = classifier.model.example_rows(500)
        expected = classifier.predict(rows)
        for fault, message in {**faults, "decode error": "decode_error"}.items():
            device.board.inject(fault)
            fails(message, lambda: classifier.predict(rows))
            assert (classifier.predict(rows) == expected).all()


def a_stream_raises_until_it_is_restored():
    with fpgafc.load(FORECASTER) as forecaster:
        rows, stream = forecaster.model.example_rows(80), forecaster.stream(3)
        expected = forecaster.predict(rows)["forecast_1h"]
        stream.push(rows[:40])
        saved, read = stream.state(), device.board.dma.read

        def interrupted(offset):
            device.board.dma.read = read
            raise KeyboardInterrupt

        device.board.dma.read = interrupted
        fails("KeyboardInterrupt", lambda: stream.push(rows[40:]))
        assert read(0x04) & read(0x34) & 1, "the DMA was left running"
        fails("lost its state", lambda: stream.push(rows[40:]))
        stream.restore(saved)
        np.testing.assert_equal(stream.push(rows[40:])["forecast_1h"], expected[40:])


def a_faulty_board_is_refused_at_load():
    for name, value, message in [
        ("flushes", False, "wrong answers"),
        ("has_memory", False, "no memory"),
        ("clock_stuck", True, "clock is 200 MHz"),
        ("designs", {CLASSIFIER: FORECASTER_RTL}, "the FPGA holds model"),
    ]:
        sound = getattr(device, name)
        setattr(device, name, value)
        fails(message, lambda: fpgafc.load(CLASSIFIER))
        gc.collect()
        setattr(device, name, sound)
        fpgafc.load(CLASSIFIER).close()


def another_pll_is_made_up_for():
    device.clocks[SLCR + 0x108] = 32 << 12
    with fpgafc.load(CLASSIFIER):
        assert pynq.Clocks.fclk0_mhz == 100
    device.clocks[SLCR + 0x108] = 20 << 12


def a_second_overlay_closes_the_first():
    first = fpgafc.load(CLASSIFIER)
    with fpgafc.load(FORECASTER):
        fails("closed", lambda: first.predict(first.model.example_rows(1)))
    assert fpgafc.speed(CLASSIFIER)["targets"]["fpga"]["core_latency_cycles"] <= 16


assert not find_spec("tensorflow") and "fpgafc.pyz" in fpgafc.__file__
pynq.Device.active_device = device = SimulatedZ2()
both_kinds_are_bit_exact()
a_steady_call_takes_at_most_eight_accesses()
each_fault_has_its_error_and_the_next_call_works()
a_stream_raises_until_it_is_restored()
a_faulty_board_is_refused_at_load()
another_pll_is_made_up_for()
a_second_overlay_closes_the_first()
print("all held")
