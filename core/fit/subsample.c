#include "fit/subsample.h"

#include "fit/constants.h"
#include "kernel/grouping.h"

#include <gsl/gsl_statistics.h>
#include <stdlib.h>

/* At a low rank rows are cheap, and on few of them the bound would favour noise alone. */
static size_t cheap_rows(const data_scales *s) {
  const cov_model *m = s->model;
  if (solver_of(m)->ops->takes_rank) {
    double cheapness = square(FIRST_ROWS / 2.0 / (double)rank_asked(&m->problem));
    return (size_t)clamp(FIRST_ROWS * cheapness, FIRST_ROWS, FIRST_LINEAR_ROWS);
  }
  bool is_linear = solver_of(m)->ops->linear_time && !has_heavy_tails(m->posterior.family);
  return is_linear ? FIRST_LINEAR_ROWS : FIRST_ROWS;
}

size_t first_sample_size(const data_scales *s) {
  size_t n = model_rows(s->model),
         enough = cheap_rows(s) + ROWS_PER_COEFFICIENT * s->model->mean.rank;
  return (double)n < NEARLY_ALL * (double)enough ? n : enough;
}

/* A row's position on a space-filling curve through the inputs. */
typedef struct stop {
  uint64_t place;
  size_t index; /* in the rows' sorted order */
} stop;

static int compare_stops(const void *first, const void *second) {
  const stop *a = first, *b = second;
  if (a->place != b->place) return a->place < b->place ? -1 : 1;
  return (a->index > b->index) - (a->index < b->index);
}

/* Morton's curve, which interleaves the coordinates' bits. */
static void follow_curve(const data_scales *s, stop *stops) {
  enum { BITS = 20 };
  size_t n = model_rows(s->model), inputs = s->model->spec.inputs;
  for (size_t c = 0; c < inputs; c++) {
    const double *x = column(&s->model->problem.x, c);
    double low, high;
    gsl_stats_minmax(&low, &high, x, 1, n);
    for (size_t i = 0; i < n; i++) {
      uint64_t cell =
          (uint64_t)(clamp((x[s->order[i]] - low) / (high - low), 0, 1) * ((1 << BITS) - 1));
      for (size_t bit = 0; bit < BITS; bit++)
        stops[i].place |= (cell >> bit & 1) << (bit * inputs + c);
      stops[i].index = i;
    }
  }
  qsort(stops, n, sizeof *stops, compare_stops);
}

/* Most of the evidence in large spatial data is about the shortest distances, which scattered rows
 * would not show. So rows come in patches, and each halving of the spacing is twice as common. */
static cov_status take_patches(const data_scales *s, gsl_rng *generator, bool *taken, size_t *rows,
                               size_t *count, cov_error *error) {
  size_t n = model_rows(s->model);
  SCRATCH(scratch);
  stop *stops = NEW(&scratch, stop, n);
  if (!stops) return OUT_OF_MEMORY(error);
  follow_curve(s, stops);
  while (*count < n / 2) {
    size_t size = RUN_ROWS + (size_t)(2 * sqrt((double)*count));
    double spacing = 1 / gsl_rng_uniform_pos(generator);
    size_t step = (size_t)fmin(pow(floor(spacing), 2), (double)n / (double)size);
    size_t first = gsl_rng_uniform_int(generator, n - (size - 1) * step);
    for (size_t k = first; k < first + size * step; k += step) {
      size_t i = stops[k].index;
      if (!taken[i]) rows[(*count)++] = s->order[i];
      taken[i] = true;
    }
  }
  return COV_OK;
}

/* Of the kernel's ways of grouping the rows, the one with the largest groups that are still small
 * beside a first sample; or one with no groups. */
static partition small_groups(const data_scales *s, arena *memory) {
  const covariance *kernel = &s->model->kernel;
  size_t n = model_rows(s->model), most_rows = first_sample_size(s) / FEWEST_SAMPLED_GROUPS;
  partition best = {0};
  for (size_t k = 0; k < kernel->term_count; k++) {
    column_set by = grouping_columns(kernel, kernel->terms[k], memory);
    partition own = by.count ? partition_rows(&s->model->problem.x, by, memory) : best;
    if (own.count < n && n <= own.count * most_rows && (!best.count || own.count < best.count))
      best = own;
  }
  return best;
}

/* Scattered rows of many small groups would each be alone in theirs, and could not tell a group's
 * effect from noise. So the rows of each group are moved up to its first. */
static cov_status keep_groups_whole(const data_scales *s, size_t *rows, cov_error *error) {
  size_t n = model_rows(s->model), seen = 0;
  SCRATCH(scratch);
  partition groups = small_groups(s, &scratch);
  size_t *turn = NEW(&scratch, size_t, groups.count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  if (groups.count == 0) return COV_OK;
  for (size_t i = 0; i < n; i++) {
    size_t *own = &turn[groups.of_row[rows[i]]];
    if (*own == 0) *own = ++seen;
    groups.of_row[rows[i]] = *own;
  }
  return sort_by_key(rows, n, groups.of_row, seen + 1, &scratch) ? COV_OK : OUT_OF_MEMORY(error);
}

/* The rows are drawn from their sorted order, so the order that they came in does not matter.
 * Scattered rows of a long series would all be far apart, so those come in runs, fine and coarse.
 */
cov_status shuffle_rows(const data_scales *s, gsl_rng *generator, bool in_patches, size_t *rows,
                        cov_error *error) {
  size_t n = model_rows(s->model), count = 0;
  SCRATCH(scratch);
  bool *taken = NEW(&scratch, bool, n);
  if (!taken) return OUT_OF_MEMORY(error);
  size_t inputs = s->model->spec.inputs;
  bool many = n > ROWS_FACTOR * first_sample_size(s), in_runs = many && inputs == 1;
  if (many && inputs > 1 && inputs <= MOST_PROXY_INPUTS && in_patches)
    TRY(take_patches(s, generator, taken, rows, &count, error));
  while (in_runs && count < n / 2) {
    size_t step = (size_t)pow((double)n / RUN_ROWS, gsl_rng_uniform(generator));
    size_t first = gsl_rng_uniform_int(generator, n - (RUN_ROWS - 1) * step);
    for (size_t i = first; i < first + RUN_ROWS * step; i += step) {
      if (!taken[i]) rows[count++] = s->order[i];
      taken[i] = true;
    }
  }
  size_t in_order = count;
  for (size_t i = 0; i < n; i++)
    if (!taken[i]) rows[count++] = s->order[i];
  gsl_ran_shuffle(generator, rows + in_order, n - in_order, sizeof *rows);
  return keep_groups_whole(s, rows, error);
}
