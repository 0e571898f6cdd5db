#include "tools/geo/strips.h"

#include <stdlib.h>

void column_range(const points *set, size_t index, double *low, double *high) {
  const double *x = column(set, index);
  *low = *high = x[0];
  for (size_t i = 0; i < set->count; i++) {
    *low = fmin(*low, x[i]);
    *high = fmax(*high, x[i]);
  }
}

static int compare_keys(const void *first, const void *second) {
  const strip_key *a = first, *b = second;
  if (a->across[0] != b->across[0]) return a->across[0] < b->across[0] ? -1 : 1;
  if (a->across[1] != b->across[1]) return a->across[1] < b->across[1] ? -1 : 1;
  if (a->along != b->along) return a->along < b->along ? -1 : 1;
  return (a->row > b->row) - (a->row < b->row);
}

typedef struct span {
  size_t axis;
  double low, width;
} span;

static int widest_first(const void *first, const void *second) {
  const span *a = first, *b = second;
  return (a->width < b->width) - (a->width > b->width);
}

cov_status strips_new(strips *s, const points *set, size_t axes, double reach, arena *memory,
                      cov_error *error) {
  /* A little more than the reach, so that no rounding can hide a pair. */
  *s = (strips){NEW(memory, strip_key, set->count), set->count, axes > 2 ? MOST_STRIP_RUNS : axes,
                reach * (1 + 1e-6)};
  span *spans = NEW(memory, span, axes);
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t c = 0; c < axes; c++) {
    double low, high;
    column_range(set, c, &low, &high);
    spans[c] = (span){c, low, high - low};
  }
  qsort(spans, axes, sizeof *spans, widest_first);
  for (size_t i = 0; i < set->count; i++) {
    s->keys[i] = (strip_key){.along = column(set, spans[0].axis)[i], .row = i};
    for (size_t c = 1; c < smaller(axes, 3); c++) {
      double offset = column(set, spans[c].axis)[i] - spans[c].low;
      s->keys[i].across[c - 1] = (int32_t)(offset / fmax(s->reach, 1e-9 * spans[c].width));
    }
  }
  qsort(s->keys, s->count, sizeof *s->keys, compare_keys);
  return COV_OK;
}

static size_t first_from(const strips *s, size_t low, strip_key key) {
  for (size_t high = s->count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (compare_keys(&s->keys[middle], &key) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

row_run strips_run(const strips *s, size_t row, size_t k) {
  static const int32_t later[MOST_STRIP_RUNS][2] = {{0, 0}, {1, 0}, {0, 1}, {1, -1}, {1, 1}};
  const strip_key *own = &s->keys[row];
  strip_key key = {{own->across[0] + later[k][0], own->across[1] + later[k][1]},
                   own->along - s->reach};
  size_t first = first_from(s, row + 1, key);
  key.along = own->along + s->reach;
  key.row = SIZE_MAX;
  return (row_run){first, first_from(s, first, key)};
}
