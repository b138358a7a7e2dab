"""A classifier's scaling, packing and unpacking in C: numpy on the ARM would starve the FPGA."""

from __future__ import annotations

import ctypes

import numpy as np

from fpgafc.runtime.codec_source import classifier_in_c
from fpgafc.runtime.driver import Driver
from fpgafc.runtime.errors import FpgafcError
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.tools import compile_c
from fpgafc.runtime.wire import WireFormat

SATURATED, MISSING = 1, 2  # the flags of a row


class Codec:
    def __init__(self, model: FrozenModel) -> None:
        path = str(compile_c(classifier_in_c(model)))
        self._library, self._wire = ctypes.CDLL(path), WireFormat(model.step_graph)
        self.classify_one = ctypes.PyDLL(path).classify_one  # too short to give up the GIL for

    @classmethod
    def of(cls, model: FrozenModel) -> Codec | None:
        """None where numpy has to do the work, with the same bits."""
        if (
            model.step_graph.states
            or "bits" not in model.step_graph.x.attrs
            or model.step_graph.x.format.width > 16
        ):
            return None
        try:
            return cls(model)
        except (FpgafcError, OSError):
            return None

    def pack(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's beats, and its flags."""
        real, values = _as_c_array(values)
        beats = np.empty((len(values), self._wire.sample.beats), np.uint64)
        flags = np.empty(len(values), np.uint8)
        self._call(f"pack_{real}", values, beats, flags)
        return beats, flags

    def classify(self, values: np.ndarray, driver: Driver | None) -> tuple[np.ndarray, ...]:
        """Each row's best class, scores and flags: in the FPGA if there is a driver."""
        best, flags = np.empty(len(values), np.int32), np.empty(len(values), np.uint8)
        scores = np.empty((len(values), len(self._wire.y.formats)))

        def pack(rows: slice) -> np.ndarray:
            beats, flags[rows] = self.pack(values[rows])
            return beats

        def unpack(rows: slice, beats: np.ndarray) -> None:
            self._call("unpack", beats, best[rows], scores[rows])

        if driver:
            driver.transfer(len(values), pack, unpack)
        else:
            real, values = _as_c_array(values)
            self._call(f"classify_{real}", values, best, scores, flags)
        return best, scores, flags

    def _call(self, name: str, *arrays: np.ndarray) -> None:
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
        getattr(self._library, name)(len(arrays[0]), *pointers)


def _as_c_array(values: np.ndarray) -> tuple[str, np.ndarray]:
    if values.dtype == np.float32:
        return "float", np.ascontiguousarray(values)
    return "double", np.ascontiguousarray(values, np.float64)
