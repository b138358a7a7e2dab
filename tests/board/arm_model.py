"""Runs on the board's processor, or an emulator of it, in an ARM model's overlay folder."""

import platform
import sys

import numpy as np

sys.path.append("fpgafc.pyz")

import fpgafc
from fpgafc.runtime.window_engine import errors_from

forecaster = fpgafc.load(sys.argv[1])
model, known, rows = forecaster.model, forecaster.model.known, slice(50)
found = forecaster.engine.run(model.known_codes()[rows], 0, known.fresh[rows])
assert errors_from(found, known.outputs[rows], model.graph).max() <= 1e-5
assert np.isfinite(forecaster.predict(model.example_rows(20))["forecast_1h"][-1])
assert np.float32(1e-38) / np.float32(100) > 0  # loading did not turn on flush-to-zero
print("all held on", platform.machine())
