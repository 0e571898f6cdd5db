#include "base/arena.h"

#include "base/platform.h"

#include <covary/system.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

enum { ALIGNMENT = 64, PAGE = 4096, HUGE_PAGE = 2 << 20 };

struct arena_block {
  struct arena_block *previous;
};

static char *aligned(char *address, size_t boundary) {
  return address + (-(uintptr_t)address & (boundary - 1));
}

void *arena_alloc(arena *memory, size_t count, size_t size) {
  size_t overhead = sizeof(struct arena_block) + ALIGNMENT, bytes = count * size;
  struct arena_block *block = NULL;
  if (cov_check_memory((double)count * (double)size, "", NULL) == COV_OK)
    block = calloc(1, overhead + bytes);
  if (!block) {
    memory->failed = true;
    return NULL;
  }
  block->previous = memory->last;
  memory->last = block;
  memory->bytes += bytes;
  char *start = aligned((char *)(block + 1), ALIGNMENT);
#ifdef __SANITIZE_ADDRESS__
  /* The room left over from aligning would hide an overrun of a few elements. */
  char *head = (char *)(block + 1), *end = start + bytes;
  ASAN_POISON_MEMORY_REGION(head, (size_t)(start - head));
  ASAN_POISON_MEMORY_REGION(end, (size_t)(head + ALIGNMENT + bytes - end));
#endif
  /* Huge pages spare a large matrix most of its page faults and TLB misses. */
  if (bytes >= 2 * HUGE_PAGE) platform_prefer_huge_pages(aligned(start, PAGE), bytes - 2 * PAGE);
  return start;
}

void *arena_copy(arena *memory, const void *source, size_t count, size_t size) {
  void *copy = source ? arena_alloc(memory, count, size) : NULL;
  return copy ? memcpy(copy, source, count * size) : NULL;
}

char *arena_string(arena *memory, const char *source) {
  return source ? arena_copy(memory, source, strlen(source) + 1, 1) : NULL;
}

char *arena_format(arena *memory, const char *format, ...) {
  char *text = NULL;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (length < 0) {
    memory->failed = true;
    return NULL;
  }
  char *copy = arena_string(memory, text);
  free(text);
  return copy;
}

void arena_free(arena *memory) {
  /* The arena may itself lie in one of its blocks. */
  struct arena_block *block = memory->last;
  *memory = (arena){0};
  while (block) {
    struct arena_block *previous = block->previous;
    free(block);
    block = previous;
  }
}
