"""Runs on the board's processor, or an emulator of it. Arguments: fpgafc.pyz, then model files."""

import platform
import sys

import numpy as np

sys.path.append(sys.argv[1])

import fpgafc
from fpgafc.cli.main import main
from fpgafc.runtime.codec import Codec
from fpgafc.runtime.compiled import CompiledEngine
from fpgafc.runtime.cpu import CpuEngine
from fpgafc.runtime.wire import WireFormat

for path in sys.argv[2:]:
    predictor = fpgafc.load(path)
    model, known, codes = predictor.model, predictor.model.known, predictor.model.known_codes()
    assert isinstance(predictor.engine, CompiledEngine)
    assert (predictor.engine.run(codes, 0, known.fresh) == known.outputs).all()
    assert (
        CpuEngine(model.graph).run(codes[:500], 0, known.fresh[:500]) == known.outputs[:500]
    ).all()
    wire = WireFormat(model.graph)
    assert (wire.x.unpack(wire.x.pack(codes)) == codes).all()
    if model.graph.states:
        assert np.isfinite(predictor.predict(model.example_rows(30))["forecast_1h"][-1])
    else:
        scores = predictor.diagnose(known.inputs).scores
        assert (scores * 2.0**model.graph.y.format.frac == known.outputs).all()
        for kind in (np.float32, np.float64):
            assert (Codec(model).pack(known.inputs.astype(kind))[0] == wire.x.pack(codes)).all()
    assert main(["speed", path, "--on", "cpu"]) == 0
print("all held on", platform.machine())
