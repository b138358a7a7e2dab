"""The C routines that a window graph's generated code calls. Matrices lie row after row."""

KERNELS = """
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define INLINE static inline __attribute__((always_inline))
#define ROUTINE static __attribute__((noinline, unused))
#define UNROLLED _Pragma("GCC unroll 4")
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define FAST __attribute__((target_clones("fma", "default")))
#else
#define FAST
#endif
typedef const float *restrict in;
typedef float *restrict out;
typedef float four __attribute__((vector_size(16), aligned(4), may_alias));
#if defined(__arm__) && defined(__ARM_NEON)  // gcc would first copy the lane to a whole register
#include <arm_neon.h>
#define ADD_PRODUCT(sum, a, b, lane) \\
  sum = vmlaq_lane_f32(sum, a, lane < 2 ? vget_low_f32(b) : vget_high_f32(b), lane % 2)
#else
#define ADD_PRODUCT(sum, a, b, lane) sum += a * b[lane]
#endif

INLINE float maximum(float a, float b) { return a > b ? a : b; }
INLINE float minimum(float a, float b) { return a < b ? a : b; }
INLINE float add(float a, float b) { return a + b; }
INLINE float multiply(float a, float b) { return a * b; }

// Unlike libm's, this one is vectorised. Its series is within 2e-7 for what the rounding leaves.
INLINE float exponential(float x) {
  x = minimum(maximum(x, -60.f), 60.f);
  int32_t raised = (int32_t)(x * 1.44269504f + 127.5f);
  float r = x - (raised - 127) * 0.693147181f;
  union { int32_t bits; float value; } power = {raised << 23};
  float tail = 1.f / 6 + r * (1.f / 24 + r * (1.f / 120 + r * (1.f / 720)));
  return power.value * (1 + r * (1 + r * (0.5f + r * tail)));
}
INLINE float relu_of(float x) { return maximum(x, 0); }
INLINE float elu_of(float x) { return maximum(x, 0) + (exponential(minimum(x, 0)) - 1); }
INLINE float sigmoid_of(float x) { return 1 / (1 + exponential(-x)); }
INLINE float tanh_of(float x) { return 1 - 2 / (1 + exponential(2 * x)); }

// `rows` rows and 4 * `fours` columns of a product, which stay in registers until they are whole.
INLINE void tile(int rows, int fours, int inner, in a, int a_step, in b, int b_step, in bias,
                 out y, int y_step) {
  four sums[4][4];
  UNROLLED EACH(r, rows) UNROLLED EACH(c, fours)
    sums[r][c] = bias ? ((const four *)bias)[c] : (four){0};
  int k = 0;
  for (; k + 4 <= inner; k += 4) {
    four factors[4];
    UNROLLED EACH(r, rows) factors[r] = *(const four *)(a + r * a_step + k);
#define LANE(lane) UNROLLED EACH(c, fours) UNROLLED EACH(r, rows) \\
      ADD_PRODUCT(sums[r][c], ((const four *)b)[c], factors[r], lane); b += b_step
    LANE(0); LANE(1); LANE(2); LANE(3);
  }
  for (; k < inner; k++, b += b_step)
    UNROLLED EACH(c, fours) UNROLLED EACH(r, rows)
      sums[r][c] += ((const four *)b)[c] * a[r * a_step + k];
  UNROLLED EACH(r, rows) UNROLLED EACH(c, fours) ((four *)(y + r * y_step))[c] = sums[r][c];
}

// y = a b + bias. A step is the distance between a matrix's rows.
FAST static void product(int rows, int inner, int columns, in a, int a_step, in b, int b_step,
                         in bias, out y, int y_step) {
#define TILES(high, wide) for (; c + 4 * wide <= columns; c += 4 * wide) \\
    tile(high, wide, inner, a, a_step, b + c, b_step, bias ? bias + c : 0, y + c, y_step)
  while (rows) {
    int c = 0, high = rows >= 4 ? 4 : 1;
    if (high == 4) { TILES(4, 2); TILES(4, 1); } else { TILES(1, 4); TILES(1, 1); }
    for (; c < columns; c++) EACH(r, high) {
      float sum = bias ? bias[c] : 0;
      EACH(k, inner) sum += a[r * a_step + k] * b[k * b_step + c];
      y[r * y_step + c] = sum;
    }
    rows -= high, a += high * a_step, y += high * y_step;
  }
}

// Each run is a start in `memory`, or -1 for zeros, and a length.
ROUTINE void gather(int count, const int32_t *runs, const float *memory, float *y) {
  for (; count--; y += runs[1], runs += 2)
    if (runs[0] < 0) __builtin_memset(y, 0, 4 * runs[1]);
    else __builtin_memcpy(y, memory + runs[0], 4 * runs[1]);
}

INLINE void lstm(int steps, int units, in x, in weights, float *y, out spare) {
  float *cell = spare, *gates = spare + units;
  EACH(u, units) cell[u] = 0;
  EACH(t, steps) {
    product(1, t ? units : 0, 4 * units, y - units, 0, weights, 4 * units, x, gates, 0);
    EACH(u, units) {
      cell[u] = sigmoid_of(gates[units + u]) * cell[u]
                + sigmoid_of(gates[u]) * tanh_of(gates[2 * units + u]);
      y[u] = sigmoid_of(gates[3 * units + u]) * tanh_of(cell[u]);
    }
    x += 4 * units, y += units;
  }
}

INLINE void rnn(int steps, int units, in x, in weights, float *y, out spare) {
  EACH(t, steps) {
    product(1, t ? units : 0, units, y - units, 0, weights, units, x, spare, 0);
    EACH(u, units) y[u] = tanh_of(spare[u]);
    x += units, y += units;
  }
}

INLINE void standardise(int count, in x, out y) {
  float mean = 0, square = 0;
  EACH(i, count) mean += x[i];
  mean /= count;
  EACH(i, count) square += (x[i] - mean) * (x[i] - mean);
  float scale = 1 / __builtin_sqrtf(square / count + NORM_EPSILON);
  EACH(i, count) y[i] = (x[i] - mean) * scale;
}

INLINE void normalise(int count, in x, out y) {
  float square = 0;
  EACH(i, count) square += x[i] * x[i];
  float scale = 1 / __builtin_sqrtf(square / count + NORM_EPSILON);
  EACH(i, count) y[i] = x[i] * scale;
}

// Michelot's method: raise the threshold until what lies above it adds up to 1.
ROUTINE void sparsemax(int count, in x, out y) {
  float top = x[0], threshold = -1;
  EACH(i, count) top = maximum(top, x[i]);
  for (int before = count + 1, above;; before = above) {
    float sum = -1;
    above = 0;
    EACH(i, count) if (x[i] - top > threshold) sum += x[i] - top, above++;
    if (above >= before) break;
    threshold = sum / above;
  }
  EACH(i, count) y[i] = maximum(x[i] - top - threshold, 0);
}

// ProbSparse: a query's measure is its largest score less its mean one, over a sample of the keys.
// The `active` best have a share of attention, which ramps up so that near ties change little.
ROUTINE void shares(int queries, int keys, int active, in scores, out measures, out share) {
  int stride = keys / active > 1 ? keys / active : 1;
  EACH(q, queries) {
    float top = scores[q * keys], sum = 0;
    for (int k = 0; k < keys; k += stride)
      top = maximum(top, scores[q * keys + k]), sum += scores[q * keys + k];
    measures[q] = top - sum / ((keys + stride - 1) / stride);
  }
  float bar = -1;
  EACH(q, queries) {
    int rank = 0;
    EACH(other, queries) rank += measures[other] >= measures[q];
    if (rank > active) bar = maximum(bar, measures[q]);
  }
  EACH(q, queries) share[q] = minimum(maximum((measures[q] - bar) / RAMP, 0), 1);
}

INLINE void attention(int queries, int keys, int width, int heads, int causal, int active,
                      in query, in key, in value, out y, out spare) {
  int size = width / heads;
  float *turned = spare, *scores = turned + width * keys, *share = scores + queries * keys;
  EACH(k, keys) EACH(c, width) turned[c * keys + k] = key[k * width + c] / __builtin_sqrtf(size);
  for (int c = 0; c < width; c += size) {
    product(queries, size, keys, query + c, width, turned + c * keys, keys, 0, scores, keys);
    if (active < queries) shares(queries, keys, active, scores, share + queries, share);
    EACH(q, queries) {
      float *row = scores + q * keys, own = active < queries ? share[q] : 1, top = row[0], sum = 0;
      int seen = causal ? q + 1 : keys;
      if (own > 0) {
        EACH(k, seen) top = maximum(top, row[k]);
        EACH(k, seen) sum += row[k] = exponential(row[k] - top);
      }
      float scale = own > 0 ? own / sum : 0, even = (1 - own) / seen;
      EACH(k, seen) row[k] = row[k] * scale + even;
      for (int k = seen; k < keys; k++) row[k] = 0;
    }
    product(queries, keys, size, scores, keys, value + c, width, 0, y + c, width);
  }
}
"""
