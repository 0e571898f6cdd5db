#include "solver/vecchia/sites.h"

#include "base/random.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* ---- The metric ---- */

/* Gives half the column's width, which cannot overflow. */
static double measure(const points *x, size_t index, double *middle) {
  const double *values = column(x, index);
  double low = x->count ? values[0] : 0, high = low;
#pragma omp simd reduction(min : low) reduction(max : high)
  for (size_t i = 0; i < x->count; i++) {
    low = values[i] < low ? values[i] : low;
    high = values[i] > high ? values[i] : high;
  }
  *middle = low / 2 + high / 2;
  return high / 2 - low / 2;
}

/* The root of the sum of variance / length^2 over the leaves on a column, or NaN if there are none.
 * Where no leaf has a length, the column's width stands for one. */
static double sensitivity(const covariance *cov, size_t index, double half_width) {
  double sums[2] = {0, 0};
  bool seen[2] = {false, false};
  for (size_t i = 0; i < cov->leaf_count; i++) {
    const leaf *l = cov->leaves[i];
    bool has_length = l->def->form == COV_PROFILE;
    for (size_t k = 0; k < l->setup.inputs; k++) {
      if (l->columns[k] != index) continue;
      double per_length = has_length ? l->per_length[k] : half_width > 0 ? 0.5 / half_width : 0;
      sums[has_length] = hypot(sums[has_length], sqrt(cov->terms[l->term]->factor) * per_length);
      seen[has_length] = true;
    }
  }
  return seen[0] || seen[1] ? clamp(sums[seen[1]], DBL_MIN, DBL_MAX) : NAN;
}

metric metric_new(arena *memory, const covariance *cov, const points *x) {
  const double steps_per_doubling = 2;
  metric m = {0, NEW(memory, size_t, cov->columns), NUMBERS(memory, cov->columns),
              NUMBERS(memory, cov->columns)};
  double *half_widths = NUMBERS(memory, cov->columns), largest = 0, widest = 0;
  if (memory->failed) return m;
  for (size_t c = 0; c < cov->columns; c++) {
    half_widths[m.dims] = measure(x, c, &m.origin[m.dims]);
    m.scale[m.dims] = sensitivity(cov, c, half_widths[m.dims]);
    if (isnan(m.scale[m.dims])) continue;
    largest = fmax(largest, m.scale[m.dims]);
    m.columns[m.dims++] = c;
  }
  for (size_t d = 0; d < m.dims; d++) {
    m.scale[d] = exp2(round(steps_per_doubling * log2(m.scale[d] / largest)) / steps_per_doubling);
    widest = fmax(widest, m.scale[d] * half_widths[d]);
  }
  /* A power of two keeps squares in range and changes no comparison. */
  for (size_t d = 0; widest >= DBL_MIN && d < m.dims; d++)
    m.scale[d] = ldexp(m.scale[d], -ilogb(widest));
  return m;
}

bool metric_equals(const metric *a, const metric *b) {
  return memcmp(a->scale, b->scale, a->dims * sizeof *a->scale) == 0;
}

void metric_place(const metric *m, const points *x, size_t row, double *coordinates) {
  const double farthest = 1e100;
  for (size_t d = 0; d < m->dims; d++) {
    double scaled = (column(x, m->columns[d])[row] - m->origin[d]) * m->scale[d];
    coordinates[d] = fabs(scaled) < farthest ? scaled : scaled > 0 ? farthest : -farthest;
  }
}

/* ---- The order ---- */

typedef struct row_values {
  const points *x;
  size_t columns;
} row_values;

static int compare_rows(const void *first, const void *second, void *context) {
  const row_values *values = context;
  uint32_t a = *(const uint32_t *)first, b = *(const uint32_t *)second;
  for (size_t c = 0; c < values->columns; c++) {
    const double *x = column(values->x, c);
    if (x[a] != x[b]) return x[a] < x[b] ? -1 : 1;
  }
  return 0;
}

sites sites_new(arena *memory, const covariance *cov, const metric *m, const points *x,
                size_t telling) {
  size_t n = x->count;
  sites s = {NEW(memory, uint32_t, n), points_new(memory, n, cov->columns)};
  SCRATCH(scratch);
  uint32_t *rows = NEW(&scratch, uint32_t, n);
  double *coordinates = NUMBERS(&scratch, n * m->dims);
  gsl_rng *generator = random_new(&scratch, 0, 0);
  memory->failed |= scratch.failed;
  if (memory->failed) return s;

  /* Sorting undoes the order that the rows came in. The shuffle then keeps ties, as between rows at
   * one place, from going by the values of y. */
  for (size_t i = 0; i < n; i++) rows[i] = (uint32_t)i;
  qsort_r(rows, n, sizeof *rows, compare_rows, &(row_values){x, telling});
  if (n > 0) gsl_ran_shuffle(generator, rows, n, sizeof *rows);
  for (size_t i = 0; i < n; i++) metric_place(m, x, rows[i], coordinates + i * m->dims);
  s.tree = tree_new(memory, coordinates, n, m->dims, s.row);
  if (memory->failed) return s;
  for (size_t r = 0; r < n; r++) s.row[r] = rows[s.row[r]];
  for (size_t c = 0; c < cov->columns; c++)
    for (size_t r = 0; r < n; r++) column(&s.x, c)[r] = column(x, c)[s.row[r]];
  s.x.count = n;
  points_pad(&s.x, cov->columns);
  return s;
}
