"""Fuel-cell health monitoring on a PYNQ-Z2: from a test-bench log to bit-exact hardware.

Names are imported when first used, so that `import fpgafc` is quick and works on the board.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from fpgafc.data.ageing import simulate_ageing as simulate_ageing
    from fpgafc.data.bench import simulate_bench as simulate_bench
    from fpgafc.data.read import read_log as read_log
    from fpgafc.models.estimator import DSAEClassifier as DSAEClassifier
    from fpgafc.runtime.errors import FpgafcError as FpgafcError
    from fpgafc.runtime.modelfile import read_model as read_model
    from fpgafc.runtime.modelfile import save_model as save_model
    from fpgafc.runtime.monitor import Monitor as Monitor
    from fpgafc.workflows.build import build as build
    from fpgafc.workflows.compare import compare as compare
    from fpgafc.workflows.compress import compress as compress
    from fpgafc.workflows.demo import demo as demo
    from fpgafc.workflows.doctor import doctor as doctor
    from fpgafc.workflows.evaluate import evaluate as evaluate
    from fpgafc.workflows.import_model import import_model as import_model
    from fpgafc.workflows.inspect import inspect as inspect
    from fpgafc.workflows.load import best_target as best_target
    from fpgafc.workflows.load import load as load
    from fpgafc.workflows.monitor import monitor as monitor
    from fpgafc.workflows.predict import predict as predict
    from fpgafc.workflows.prepare import hfr_from_spectra as hfr_from_spectra
    from fpgafc.workflows.prepare import prepare as prepare
    from fpgafc.workflows.rul import rul as rul
    from fpgafc.workflows.speed import speed as speed
    from fpgafc.workflows.train import train as train
    from fpgafc.workflows.verify import verify as verify

_MODULES = {
    "DSAEClassifier": "models.estimator",
    "FpgafcError": "runtime.errors",
    "read_log": "data.read",
    "read_model": "runtime.modelfile",
    "save_model": "runtime.modelfile",
    "best_target": "workflows.load",
    "Monitor": "runtime.monitor",
    "hfr_from_spectra": "workflows.prepare",
    "simulate_ageing": "data.ageing",
    "import_model": "workflows.import_model",
    "simulate_bench": "data.bench",
    **{
        name: f"workflows.{name}"
        for name in (
            "build",
            "compare",
            "compress",
            "demo",
            "doctor",
            "evaluate",
            "inspect",
            "prepare",
            "rul",
            "load",
            "monitor",
            "predict",
            "speed",
            "train",
            "verify",
        )
    },
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'fpgafc' has no attribute {name!r}")
    return getattr(import_module(f"fpgafc.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
