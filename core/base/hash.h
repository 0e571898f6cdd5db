/* The FNV-1a hash. It detects accidental differences, and is not cryptographic. */
#ifndef COVARY_BASE_HASH_H
#define COVARY_BASE_HASH_H

#include <stdint.h>
#include <string.h>

#define HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
  for (size_t i = 0; i < size; i++)
    /* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): it cannot see the bytes of wider values */
    hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
  return hash;
}

static inline uint64_t hash_text(uint64_t hash, const char *text) {
  return hash_bytes(hash, text, strlen(text) + 1);
}

static inline uint64_t hash_numbers(uint64_t hash, const double *numbers, size_t count) {
  return hash_bytes(hash, numbers, count * sizeof *numbers);
}

#endif
