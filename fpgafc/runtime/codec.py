"""A classifier's scaling, packing and unpacking in C: numpy on the ARM would starve the FPGA."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from fpgafc.runtime.c_source import graph_in_c
from fpgafc.runtime.driver import Driver
from fpgafc.runtime.errors import FpgafcError
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.tools import compile_c
from fpgafc.runtime.wire import BEAT_BITS, Layout, WireFormat

SATURATED, MISSING = 1, 2

# Adding ROUNDER leaves a float's rounded value, half to even, in the low bits of its mantissa.
_SHARED = """
#include <math.h>
#define ROUNDER 12582912.0f
#define ROUNDER_BITS 0x4B400000u
static inline uint32_t bits_of(float value) { uint32_t b; memcpy(&b, &value, 4); return b; }

static inline int decide(const int64_t *y, double *scores) {
  int best = 0;
  EACH(i, OUTPUTS) { scores[i] = (OUTPUT)y[i] * UNIT; best = y[i] > y[best] ? i : best; }
  return best;
}

void unpack(int count, const uint32_t *words, int32_t *best, double *scores) {
  for (int row = 0; row < count; row++, words += RESULT_WORDS, scores += OUTPUTS) {
    int64_t y[OUTPUTS];
    unpack_row(words, y);
    best[row] = decide(y, scores);
  }
}
"""
_FOR_EACH_TYPE = """
static inline int encode_REAL(const REAL *values, int32_t *x) {
  int flags = 0;
  EACH(i, INPUTS) {
    float rounded = (((float)values[i] - OFFSET[i]) * GAIN[i] + ROUNDER) - ROUNDER;
    float kept = rounded > LO[i] ? rounded : LO[i];
    kept = kept < HI[i] ? kept : HI[i];
    x[i] = (int32_t)kept;
    flags |= kept != rounded;
  }
  if (flags) EACH(i, INPUTS) flags |= isfinite(values[i]) ? 0 : 2;
  return flags;
}

static __attribute__((noinline)) int pack_any_REAL(const REAL *values, uint32_t *words) {
  int32_t x[INPUTS];
  int flags = encode_REAL(values, x);
  uint32_t raised[INPUTS];
  EACH(i, INPUTS) raised[i] = x[i] - (int32_t)LO[i];
  pack_row(raised, words);
  return flags;
}

void pack_REAL(int count, const REAL *restrict values, uint32_t *restrict words,
               uint8_t *restrict flags) {
  for (const uint8_t *end = flags + count; flags < end; values += INPUTS, words += SAMPLE_WORDS) {
    uint32_t raised[INPUTS], outside = 0;
    _Pragma("GCC unroll 256")
    EACH(i, INPUTS) {
      float scaled = ((float)values[i] - OFFSET[i]) * GAIN[i];
      raised[i] = bits_of(scaled + (ROUNDER - LO[i])) ^ ROUNDER_BITS;
      outside |= raised[i] >> BITS[i];
    }
    pack_row(raised, words);
    *flags++ = __builtin_expect(outside, 0) ? pack_any_REAL(values, words) : 0;
  }
}

FAST void classify_REAL(int count, const REAL *values, int32_t *best, double *scores,
                        uint8_t *flags) {
  for (int row = 0; row < count; row++, values += INPUTS, scores += OUTPUTS) {
    int32_t x[INPUTS];
    int64_t y[OUTPUTS];
    flags[row] = encode_REAL(values, x);
    step(x, 0, y);
    best[row] = decide(y, scores);
  }
}
"""
_ONE_ROW = """
int classify_one(const char *bytes) {
  double values[INPUTS], scores[OUTPUTS];
  int32_t best;
  uint8_t flags;
  memcpy(values, bytes, sizeof values);
  classify_double(1, values, &best, scores, &flags);
  return flags & 2 ? -1 : best;
}
"""


class Codec:
    def __init__(self, model: FrozenModel) -> None:
        path = str(compile_c(classifier_in_c(model)))
        self._library, self._wire = ctypes.CDLL(path), WireFormat(model.graph)
        self.classify_one = ctypes.PyDLL(path).classify_one  # too short to give up the GIL for

    @classmethod
    def of(cls, model: FrozenModel) -> Codec | None:
        """None where numpy has to do the work, with the same bits."""
        if (
            model.graph.states
            or "bits" not in model.graph.x.attrs
            or model.graph.x.format.width > 16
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


def classifier_in_c(model: FrozenModel) -> str:
    graph, wire = model.graph, WireFormat(model.graph)
    floats = {"OFFSET": model.scaler.offset, "GAIN": model.scaler.gain}
    floats["LO"], floats["HI"] = graph.x.bounds
    words = BEAT_BITS // 32
    return "\n".join(
        [
            graph_in_c(graph),
            *(_table("float", name, [float(v).hex() for v in own]) for name, own in floats.items()),
            _table("int", "BITS", [format.width for format in wire.x.formats]),
            f"#define UNIT {(2.0**-graph.y.format.frac).hex()}",
            f"#define OUTPUT {'int32_t' if graph.y.format.width < 32 else 'int64_t'}",
            f"#define SAMPLE_WORDS {words * wire.x.beats}",
            f"#define RESULT_WORDS {words * wire.y.beats}",
            _pack_row(wire.x),
            _unpack_row(wire.y),
            _SHARED,
            *(_FOR_EACH_TYPE.replace("REAL", real) for real in ("float", "double")),
            _ONE_ROW,
        ]
    )


def _table(kind: str, name: str, values: list[Any]) -> str:
    return f"static const {kind} {name}[] = {{{', '.join(map(str, values))}}};"


def _shifted(value: str, bits: int) -> str:
    return f"{value} {'<<' if bits >= 0 else '>>'} {abs(bits)}"


def _pack_row(layout: Layout) -> str:
    """From codes raised to start at zero. Turning each top bit over gives two's complement."""
    fields = list(enumerate(zip(layout.offsets, layout.formats)))
    signs = sum(1 << offset + format.width - 1 for _, (offset, format) in fields)
    lines = []
    for word in range(2 * layout.beats):
        parts = [
            _shifted(f"raised[{index}]", offset - 32 * word)
            for index, (offset, format) in fields
            if offset < 32 * word + 32 and offset + format.width > 32 * word
        ]
        flip = signs >> 32 * word & 0xFFFF_FFFF
        lines.append(f"  words[{word}] = ({' | '.join(parts) or 0}) ^ {flip}u;")
    return "\n".join(
        ["static inline void pack_row(const uint32_t *raised, uint32_t *words) {", *lines, "}"]
    )


def _unpack_row(layout: Layout) -> str:
    lines = []
    for index, (offset, format) in enumerate(zip(layout.offsets, layout.formats)):
        parts = [
            _shifted(f"(uint64_t)words[{word}]", 32 * word - offset)
            for word in range(offset // 32, (offset + format.width - 1) // 32 + 1)
        ]
        spare, kind = 64 - format.width, "int64_t" if format.signed else "uint64_t"
        lines.append(f"  y[{index}] = ({kind})(({' | '.join(parts)}) << {spare}) >> {spare};")
    return "\n".join(
        ["static inline void unpack_row(const uint32_t *words, int64_t *y) {", *lines, "}"]
    )
