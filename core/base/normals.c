/* Box and Muller's transform of SplitMix64 (Steele, Lea and Flood, 2014). Each number depends on a
 * counter alone, so the loops are vector loops. */
#include "base/normals.h"

#include "base/vector.h"

#include <string.h>

static const uint64_t GOLDEN_STEP = 0x9E3779B97F4A7C15;

static inline uint64_t mix_bits(uint64_t z) {
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

/* Strictly between 0 and 1. The bits become a mantissa, as AVX2 cannot convert 64-bit integers. */
static inline double uniform_at(uint64_t counter) {
  uint64_t bits = mix_bits(counter) >> 12 | UINT64_C(0x3FF) << 52;
  double from_one;
  memcpy(&from_one, &bits, sizeof bits);
  return from_one - (1 - 0x1p-53);
}

normal_stream normals_start(uint64_t seed, uint64_t stream) {
  return (normal_stream){mix_bits(mix_bits(seed + GOLDEN_STEP) + stream)};
}

enum { PAIRS = 64 };

COV_VECTOR static void fill_pairs(uint64_t counter, double *restrict out) {
  EACH (i, PAIRS) {
    double radius = sqrt(-2 * cov_log(uniform_at(counter + 2 * i * GOLDEN_STEP)));
    double turns = uniform_at(counter + (2 * i + 1) * GOLDEN_STEP);
    out[i] = radius * cov_cos_turns(turns);
    out[PAIRS + i] = radius * cov_sin_turns(turns);
  }
}

void normals_fill(normal_stream *stream, double *out, size_t count) {
  double batch[2 * PAIRS];
  for (size_t first = 0, size = sizeof batch / sizeof *batch; first < count; first += size) {
    fill_pairs(stream->counter, batch);
    stream->counter += size * GOLDEN_STEP;
    memcpy(out + first, batch, smaller(size, count - first) * sizeof *out);
  }
}
