/* Allocations that are checked once and freed together. */
#ifndef COVARY_BASE_ARENA_H
#define COVARY_BASE_ARENA_H

#include "base/error.h"

/* Starts as {0}. After one allocation fails, `failed` stays set. */
typedef struct arena {
  struct arena_block *last;
  size_t bytes;
  bool failed;
} arena;

/* Zeroed and aligned for any vector load. Null on failure, and never otherwise. */
void *arena_alloc(arena *memory, size_t count, size_t size);
#define NEW(memory, type, count) ((type *)arena_alloc(memory, count, sizeof(type)))
#define NUMBERS(memory, count) NEW(memory, double, count)

/* Copies. A null source gives null, and is no failure. */
void *arena_copy(arena *memory, const void *source, size_t count, size_t size);
char *arena_string(arena *memory, const char *source);
char *arena_format(arena *memory, const char *format, ...) __attribute__((format(printf, 2, 3)));

void arena_free(arena *memory);

/* Declares an arena that lasts to the end of the block. */
#define SCRATCH(name) SCOPED(arena_free) arena name = {0}

#endif
