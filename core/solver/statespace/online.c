/* The filter as Kalman meant it, for rows as they arrive. It keeps only its last strip. */
#include "solver/online.h"

#include "solver/statespace/posterior.h"

#include <string.h>

struct online_filter {
  form form;
  matern_tables tables;
  stepper stepper;
  filter_state state;
  size_t vector_count, row_count;
  series last; /* the last strip, whose arrays follow */
  double time[STEPS], noise[STEPS], time_before;
  vectors values;
  strip *states; /* at the last row, the filtered means are the smoothed ones too */
};

static online_filter *start(const problem *p, size_t first_new, size_t vector_count,
                            arena *memory) {
  online_filter *f = NEW(memory, online_filter, 1);
  if (!f || form_find(&f->form, p->workers.cov, false, NULL) != COV_OK) return NULL;
  if (!times_come_last(column(&p->x, f->form.column), first_new, p->x.count)) return NULL;
  size_t size = f->form.size;
  for (size_t i = 0; i < f->form.part_count; i++)
    mode_prepare(&f->form.parts[i].mode, f->tables, memory);
  stepper_follow(&f->stepper, &f->form, f->form.blocks, f->form.block_count, memory);
  f->state = (filter_state){NUMBERS(memory, triangle(size)),
                            NUMBERS(memory, size * larger(vector_count, FILTERED_TOGETHER))};
  f->vector_count = vector_count;
  f->last = (series){0, f->time, f->noise, NEW(memory, strip, triangle(size))};
  f->values = (vectors){NUMBERS(memory, vector_count * STEPS), vector_count, STEPS};
  f->states = NEW(memory, strip, size * vector_count);
  return memory->failed ? NULL : f;
}

/* Filters the rows at these places, and gives their whitened values in f->values. */
static bool take_strip(online_filter *f, const double *time, const double *noise, vectors b,
                       const size_t *places, size_t count) {
  if (f->row_count > 0) {
    f->time_before = f->time[f->last.count - 1];
    f->last.time_before = &f->time_before;
    if (time[places[0]] < f->time_before) return false;
  }
  for (size_t j = 0; j < count; j++) {
    f->time[j] = time[places[j]];
    f->noise[j] = noise[places[j]];
    for (size_t k = 0; k < b.count; k++) vector_at(f->values, k)[j] = vector_at(b, k)[places[j]];
  }
  f->last.count = count;
  f->row_count += count;
  double least = least_pivot(f->row_count);
  return series_resume(&f->last, &f->stepper, 0, f->values, least, &f->state) == count;
}

static bool extend(online_filter *f, const points *rows, const double *noise, vectors b) {
  const double *time = column(rows, f->form.column);
  SCRATCH(scratch);
  size_t *order = NEW(&scratch, size_t, rows->count), size = f->form.size;
  sort_times(time, rows->count, order, &scratch);
  if (scratch.failed) return false;
  for (size_t first = 0; first < rows->count; first += STEPS) {
    size_t count = smaller(STEPS, rows->count - first), *places = order + first;
    if (!take_strip(f, time, noise, b, places, count)) return false;
    for (size_t k = 0; k < b.count; k++)
      for (size_t j = 0; j < count; j++) vector_at(b, k)[places[j]] = vector_at(f->values, k)[j];
  }
  for (size_t i = 0; i < size * b.count; i++) f->states[i][f->last.count] = f->state.means[i];
  return true;
}

static bool forecast(online_filter *f, term_range terms, const points *at, double *products,
                     double *variances) {
  _Alignas(64) strip time = {0}, prior;
  memcpy(time, column(at, f->form.column), at->count * sizeof *time);
  for (size_t j = 0; j < at->count; j++)
    if (!(time[j] >= f->time[f->last.count - 1])) return false;
  smoothing known = {f->vector_count, .states = f->states};
  posterior_marginals(&f->last, &f->stepper, &known, (query){terms, time, at->count}, products,
                      variances);
  prior_variance(&f->stepper, terms, (intervals){.end = time, .count = at->count}, prior);
  for (size_t j = 0; j < at->count; j++) variances[j] = prior[j] - variances[j];
  return true;
}

const online_ops statespace_online = {start, extend, forecast};
