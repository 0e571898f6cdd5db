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

static double sd_of(const covariance *cov, const leaf *l) {
  return sqrt(cov->terms[l->term]->factor);
}

static bool has_lengths(const leaf *l) { return l->def->form == COV_PROFILE; }

static bool sees(const leaf *l, size_t index) {
  for (size_t k = 0; k < l->setup.inputs; k++)
    if (l->columns[k] == index) return true;
  return false;
}

/* Takes the angle of the rotated leaf that varies fastest. */
static void choose_angle(metric *m, const covariance *cov) {
  const double step = M_PI / 32;
  double fastest = 0;
  for (size_t i = 0; i < cov->leaf_count; i++) {
    const leaf *l = cov->leaves[i];
    if (!leaf_is_rotated(l)) continue;
    double rate = sd_of(cov, l) * fmax(l->per_length[0], l->per_length[1]);
    if (rate <= fastest) continue;
    fastest = rate;
    for (size_t d = 0; d < m->dims; d++)
      for (size_t k = 0; k < 2; k++)
        if (m->columns[d] == l->columns[k]) m->plane[k] = d;
    double angle = step * round(atan2(l->sine, l->cosine) / step);
    m->cosine = cos(angle);
    m->sine = sin(angle);
  }
}

/* How far a unit step along one of the metric's axes goes along a column. */
static double step_along(const metric *m, size_t axis, size_t index) {
  for (size_t k = 0; m->sine != 0 && k < 2; k++) {
    if (axis != m->plane[k]) continue;
    if (index == m->columns[axis]) return m->cosine;
    return index != m->columns[m->plane[1 - k]] ? 0 : k == 0 ? m->sine : -m->sine;
  }
  return index == m->columns[axis];
}

/* The root of the sum over leaves of variance / length^2, along an axis. Where no leaf has a
 * length, the column's width stands for one. */
static double sensitivity(const metric *m, const covariance *cov, size_t axis, double half_width,
                          double *step) {
  double by_lengths = 0, by_width = 0;
  for (size_t i = 0; i < cov->leaf_count; i++) {
    const leaf *l = cov->leaves[i];
    if (!has_lengths(l)) {
      if (half_width > 0 && sees(l, m->columns[axis]))
        by_width = hypot(by_width, sd_of(cov, l) / half_width / 2);
      continue;
    }
    for (size_t k = 0; k < l->setup.inputs; k++) step[k] = step_along(m, axis, l->columns[k]);
    leaf_rotate(l, step);
    for (size_t k = 0; k < l->setup.inputs; k++)
      by_lengths = hypot(by_lengths, sd_of(cov, l) * l->per_length[k] * step[k]);
  }
  return clamp(by_lengths > 0 ? by_lengths : by_width, DBL_MIN, DBL_MAX);
}

/* A power of two keeps squares in range and changes no comparison. */
static void normalise(metric *m, const double *half_widths) {
  double widest = 0;
  for (size_t d = 0; d < m->dims; d++) widest = fmax(widest, m->scale[d] * half_widths[d]);
  for (size_t d = 0; widest >= DBL_MIN && d < m->dims; d++)
    m->scale[d] = ldexp(m->scale[d], -ilogb(widest));
}

/* Rows that a mapping tells apart must not count as repeats, so the columns behind it are axes,
 * unless the sphere's already stand for them. They also stand for a mapped scale's own column. */
static bool is_axis(const covariance *cov, size_t index) {
  bool is_mapped = false, has_sphere = false;
  for (size_t i = 0; i < cov->leaf_count; i++) {
    const leaf *l = cov->leaves[i];
    if (sees(l, index) && !(l->mapping && l->source->kind == COV_KERNEL_SCALE)) return true;
    is_mapped |= leaf_maps_from(l, index);
    has_sphere |= l->sphere != NO_INPUT;
  }
  return is_mapped && !(has_sphere && globe_has(cov->globe, index));
}

metric metric_new(arena *memory, const covariance *cov, const points *x) {
  const double steps_per_doubling = 2;
  metric m = {0, NEW(memory, size_t, cov->columns), NUMBERS(memory, cov->columns),
              NUMBERS(memory, cov->columns)};
  double *half_widths = NUMBERS(memory, cov->columns), largest = 0;
  double *step = NUMBERS(memory, cov->columns);
  if (memory->failed) return m;
  for (size_t c = 0; c < cov->columns; c++)
    if (is_axis(cov, c)) m.columns[m.dims++] = c;
  m.needed = m.dims;
  for (size_t c = cov->width; c < cov->columns; c++)
    for (size_t i = 0; i < cov->leaf_count; i++)
      if (leaf_has_feature(cov->leaves[i], c)) m.columns[m.needed++] = c;
  choose_angle(&m, cov);
  for (size_t d = 0; d < m.dims; d++) {
    half_widths[d] = measure(x, m.columns[d], &m.origin[d]);
    m.scale[d] = sensitivity(&m, cov, d, half_widths[d], step);
    largest = fmax(largest, m.scale[d]);
  }
  for (size_t d = 0; d < m.dims; d++)
    m.scale[d] = exp2(round(steps_per_doubling * log2(m.scale[d] / largest)) / steps_per_doubling);
  if (m.scale[m.plane[0]] == m.scale[m.plane[1]]) m.sine = 0;
  normalise(&m, half_widths);
  return m;
}

/* Whether a leaf measures two columns by one length, whatever its parameters. */
static bool share_a_length(const covariance *cov, size_t first, size_t second) {
  for (size_t i = 0; i < cov->leaf_count; i++) {
    const leaf *l = cov->leaves[i];
    for (size_t j = 0; has_lengths(l) && j < l->setup.inputs; j++)
      for (size_t k = 0; l->columns[j] == first && k < l->setup.inputs; k++)
        if (l->columns[k] == second && l->lengths[j] == l->lengths[k]) return true;
  }
  return false;
}

/* The metric of the order, which takes each column's width for its unit. An order that followed the
 * lengths would be a new one after any change in them, and the evidence would jump at random. */
static metric metric_of_widths(arena *memory, const covariance *cov, const metric *like,
                               const points *x) {
  size_t dims = like->dims;
  metric m = {dims, like->columns, NUMBERS(memory, dims), NUMBERS(memory, dims)};
  double *half_widths = NUMBERS(memory, dims), least = DBL_MAX;
  if (memory->failed) return m;
  for (size_t d = 0; d < dims; d++) half_widths[d] = measure(x, m.columns[d], &m.origin[d]);
  for (size_t d = 0; d < dims; d++) {
    double unit = half_widths[d];
    for (size_t e = 0; e < dims; e++)
      if (half_widths[e] > unit && share_a_length(cov, m.columns[d], m.columns[e]))
        unit = half_widths[e];
    m.scale[d] = unit;
    if (unit > 0) least = fmin(least, unit);
  }
  for (size_t d = 0; d < dims; d++) m.scale[d] = m.scale[d] > 0 ? least / m.scale[d] : 1;
  normalise(&m, half_widths);
  return m;
}

bool metric_equals(const metric *a, const metric *b) {
  bool turned_alike = a->sine == b->sine &&
                      (a->sine == 0 || (a->plane[0] == b->plane[0] && a->plane[1] == b->plane[1] &&
                                        a->cosine == b->cosine));
  return turned_alike && memcmp(a->scale, b->scale, a->dims * sizeof *a->scale) == 0;
}

void metric_place(const metric *m, const points *x, size_t row, double *coordinates) {
  const double farthest = 1e100;
  for (size_t d = 0; d < m->dims; d++)
    coordinates[d] = column(x, m->columns[d])[row] - m->origin[d];
  if (m->sine != 0) {
    double *first = &coordinates[m->plane[0]], *second = &coordinates[m->plane[1]];
    double along = m->cosine * *first + m->sine * *second;
    *second = m->cosine * *second - m->sine * *first;
    *first = along;
  }
  for (size_t d = 0; d < m->dims; d++) {
    double scaled = coordinates[d] * m->scale[d];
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

void sites_remeasure(arena *memory, sites *s, const metric *m) {
  size_t n = s->x.count, distinct = s->tree.distinct;
  SCRATCH(scratch);
  double *coordinates = NUMBERS(&scratch, n * m->dims);
  memory->failed |= scratch.failed;
  if (memory->failed) return;
  for (size_t r = 0; r < n; r++) metric_place(m, &s->x, r, coordinates + r * m->dims);
  s->tree = tree_of_ranked(memory, coordinates, n, m->dims);
  s->tree.distinct = distinct;
}

sites sites_new(arena *memory, const covariance *cov, const metric *m, const points *x,
                size_t key_columns) {
  size_t n = x->count;
  sites s = {NEW(memory, uint32_t, n), points_new(memory, n, cov->columns)};
  SCRATCH(scratch);
  uint32_t *rows = NEW(&scratch, uint32_t, n);
  double *coordinates = NUMBERS(&scratch, n * m->dims);
  gsl_rng *generator = random_new(&scratch, 0, 0);
  metric fixed = metric_of_widths(&scratch, cov, m, x);
  memory->failed |= scratch.failed;
  if (memory->failed) return s;

  /* Sorting undoes the order that the rows came in. The shuffle then keeps ties, as between rows at
   * one place, from going by the values of y. */
  for (size_t i = 0; i < n; i++) rows[i] = (uint32_t)i;
  qsort_r(rows, n, sizeof *rows, compare_rows, &(row_values){x, key_columns});
  if (n > 0) gsl_ran_shuffle(generator, rows, n, sizeof *rows);
  for (size_t i = 0; i < n; i++) metric_place(&fixed, x, rows[i], coordinates + i * m->dims);
  s.tree.distinct = tree_new(&scratch, coordinates, n, m->dims, s.row).distinct;
  memory->failed |= scratch.failed;
  if (memory->failed) return s;
  for (size_t r = 0; r < n; r++) s.row[r] = rows[s.row[r]];
  for (size_t c = 0; c < cov->columns; c++)
    for (size_t r = 0; r < n; r++) column(&s.x, c)[r] = column(x, c)[s.row[r]];
  s.x.count = n;
  points_pad(&s.x, cov->columns);
  arena_free(&scratch);
  sites_remeasure(memory, &s, m);
  return s;
}
