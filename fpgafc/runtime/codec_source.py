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

// Each code less its lowest, right only if the result is 0: no signal is missing or saturates.
#if defined(__ARM_NEON) && SIGNALS >= 4
#include <arm_neon.h>
static inline uint32_t raise_row(const float *values, uint32_t *raised) {
  uint32x4_t outside = vdupq_n_u32(0);
  UNROLLED EACH(k, (INPUTS + 3) / 4) {
    int i = 4 * k + 4 > INPUTS ? INPUTS - 4 : 4 * k;  // the last four overlap those before
    float32x4_t centred = vsubq_f32(vld1q_f32(values + i), vld1q_f32(OFFSET + i));
    float32x4_t sum = vaddq_f32(vmulq_f32(centred, vld1q_f32(GAIN + i)), vld1q_f32(RAISE + i));
    uint32x4_t codes = veorq_u32(vreinterpretq_u32_f32(sum), vdupq_n_u32(ROUNDER_BITS));
    vst1q_u32(raised + i, codes);
    outside = vorrq_u32(outside, vandq_u32(codes, vld1q_u32(BEYOND + i)));
  }
  uint32x2_t halves = vorr_u32(vget_low_u32(outside), vget_high_u32(outside));
  return vget_lane_u32(vpmax_u32(halves, halves), 0);
}
#else
static inline uint32_t raise_row(const float *values, uint32_t *raised) {
  uint32_t outside = 0;
  EACH(i, INPUTS) {
    raised[i] = bits_of((values[i] - OFFSET[i]) * GAIN[i] + RAISE[i]) ^ ROUNDER_BITS;
    outside |= raised[i] & BEYOND[i];
  }
  return outside;
}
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
    float singles[INPUTS];
    uint32_t raised[INPUTS];
    if (sizeof(REAL) > 4) UNROLLED EACH(i, INPUTS) singles[i] = (float)values[i];
    uint32_t outside = raise_row(sizeof(REAL) > 4 ? singles : (const float *)values, raised);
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


def classifier_in_c(model: FrozenModel) -> str:
    graph, wire = model.graph, WireFormat(model.graph)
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
