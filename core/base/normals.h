/* Standard normal numbers in bulk, several times faster than GSL gives them one by one. */
#ifndef COVARY_BASE_NORMALS_H
#define COVARY_BASE_NORMALS_H

#include <stddef.h>
#include <stdint.h>

typedef struct normal_stream {
  uint64_t counter;
} normal_stream;

/* One seed gives unrelated numbers for different streams. */
normal_stream normals_start(uint64_t seed, uint64_t stream);
void normals_fill(normal_stream *stream, double *out, size_t count);

#endif
