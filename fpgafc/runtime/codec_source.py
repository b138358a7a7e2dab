"""The C source of a classifier's scaling, packing and unpacking."""

from __future__ import annotations

from typing import Any

from fpgafc.runtime.c_source import graph_in_c
from fpgafc.runtime.model import FrozenModel
from fpgafc.runtime.wire import BEAT_BITS, Layout, WireFormat

# Adding ROUNDER leaves a float's rounded value, half to even, in the low bits of its mantissa.
_SHARED = """
#include <math.h>
#define ROUNDER 12582912.0f
#define ROUNDER_BITS 0x4B400000u
static inline uint32_t bits_of(float value) { uint32_t b; memcpy(&b, &value, 4); return b; }

#define UNROLLED _Pragma("GCC unroll 256")

#if defined(__arm__) && defined(__ARM_NEON)
#include <arm_neon.h>
#define NOT_VECTORISED __attribute__((flatten, optimize("no-tree-vectorize", "fp-contract=off")))
#define four_float vld1q_f32
static inline float32x4_t four_double(const double *values) {
  register float32x4_t four __asm__("q1");  // gcc would put the lanes together in memory
  __asm__("vldmia %1, {d4-d7}\\n vcvt.f32.f64 s4, d4\\n vcvt.f32.f64 s5, d5\\n"
          "vcvt.f32.f64 s6, d6\\n vcvt.f32.f64 s7, d7"
          : "=w"(four) : "r"(values), "m"(*(const double(*)[4])values) : "d4", "d5", "d6", "d7");
  return four;
}
#else
#define NOT_VECTORISED
#endif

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

// Each code less its lowest, right only if the result is 0: no signal is missing or saturates.
#if defined(four_float) && SIGNALS >= 4
static inline uint32_t raise_REAL(const REAL *values, uint32_t *raised) {
  uint32x4_t outside = vdupq_n_u32(0);
  UNROLLED EACH(k, (INPUTS + 3) / 4) {
    int i = 4 * k + 4 > INPUTS ? INPUTS - 4 : 4 * k;  // the last four overlap those before
    float32x4_t centred = vsubq_f32(four_REAL(values + i), vld1q_f32(OFFSET + i));
    float32x4_t sum = vaddq_f32(vmulq_f32(centred, vld1q_f32(GAIN + i)), vld1q_f32(RAISE + i));
    uint32x4_t codes = veorq_u32(vreinterpretq_u32_f32(sum), vdupq_n_u32(ROUNDER_BITS));
    vst1q_u32(raised + i, codes);
    outside = vorrq_u32(outside, vandq_u32(codes, vld1q_u32(BEYOND + i)));
  }
  uint32x2_t halves = vorr_u32(vget_low_u32(outside), vget_high_u32(outside));
  return vget_lane_u32(vpmax_u32(halves, halves), 0);
}
#else
static inline uint32_t raise_REAL(const REAL *values, uint32_t *raised) {
  uint32_t outside = 0;
  EACH(i, INPUTS) {
    raised[i] = bits_of(((float)values[i] - OFFSET[i]) * GAIN[i] + RAISE[i]) ^ ROUNDER_BITS;
    outside |= raised[i] & BEYOND[i];
  }
  return outside;
}
#endif

// The few rows that saturate are done again afterwards, which keeps the main loop in registers.
NOT_VECTORISED void pack_REAL(int count, const REAL *restrict values, uint32_t *restrict words,
                              uint8_t *restrict flags) {
  uint32_t raised[INPUTS], any = 0;
  EACH(row, count) {
    uint32_t outside = raise_REAL(values + row * INPUTS, raised);
    pack_row(raised, words + row * SAMPLE_WORDS);
    flags[row] = outside != 0, any |= outside;
  }
  if (any) EACH(row, count) if (flags[row]) {
    int32_t x[INPUTS];
    flags[row] = encode_REAL(values + row * INPUTS, x);
    EACH(i, INPUTS) raised[i] = x[i] - (int32_t)LO[i];
    pack_row(raised, words + row * SAMPLE_WORDS);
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


def classifier_in_c(model: FrozenModel) -> str:
    graph, wire = model.step_graph, WireFormat(model.step_graph)
    floats = {"OFFSET": model.scaler.offset, "GAIN": model.scaler.gain}
    floats["LO"], floats["HI"] = graph.x.bounds
    floats["RAISE"] = (3 << 22) - floats["LO"]  # ROUNDER, less the lowest code
    words = BEAT_BITS // 32
    return "\n".join(
        [
            graph_in_c(graph),
            *(_table("float", name, [float(v).hex() for v in own]) for name, own in floats.items()),
            _table("uint32_t", "BEYOND", [f"~0u << {format.width}" for format in wire.x.formats]),
            f"#define SIGNALS {graph.x.size}",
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
