/* The general filter, for rows as they arrive. */
#include "solver/online.h"

#include "solver/statespace/general/passes.h"
#include "solver/statespace/series.h"

enum { ROWS_AT_ONCE = 16 };

struct online_filter {
  linear_system system;
  walker walker;
  size_t row_count;
  track track; /* room for some rows; `before` is the time of the last one taken */
  vectors values, means;
  double *filtered, *peaks; /* as track_filter carries them */
  double *work;
};

static online_filter *start(const problem *p, size_t first_new, size_t vector_count,
                            arena *memory) {
  online_filter *f = NEW(memory, online_filter, 1);
  if (!f || system_find(&f->system, p->workers.cov, false, memory, NULL) != COV_OK) return NULL;
  linear_system *s = &f->system;
  const double *time = column(&p->x, s->form.column);
  if (!times_come_last(time, first_new, p->x.count)) return NULL;
  system_tune(s, memory);
  if (memory->failed) return NULL;
  s->epoch = time[first_new];
  f->walker = walker_new(s, memory);
  track *t = &f->track;
  *t = (track){.width = s->width, .before = -INFINITY};
  t->time = NUMBERS(memory, ROWS_AT_ONCE);
  t->noise = NUMBERS(memory, ROWS_AT_ONCE);
  t->precisions = NUMBERS(memory, ROWS_AT_ONCE);
  t->loadings = NUMBERS(memory, ROWS_AT_ONCE * s->width);
  t->spreads = NUMBERS(memory, ROWS_AT_ONCE * s->width);
  f->values = (vectors){NUMBERS(memory, vector_count * ROWS_AT_ONCE), vector_count, ROWS_AT_ONCE};
  f->means = (vectors){NUMBERS(memory, vector_count * s->width), vector_count, s->width};
  f->filtered = NUMBERS(memory, area_of(s));
  f->peaks = NUMBERS(memory, s->width);
  f->work = NUMBERS(memory, s->width);
  return memory->failed ? NULL : f;
}

/* Filters the rows at these places, and whitens their part of b. */
static bool take_some(online_filter *f, const points *rows, const double *noise, vectors b,
                      const size_t *places, size_t count) {
  track *t = &f->track;
  const double *time = column(rows, f->system.form.column);
  if (time[places[0]] < t->before) return false;
  t->count = count;
  for (size_t j = 0; j < count; j++) {
    t->time[j] = time[places[j]];
    t->noise[j] = noise[places[j]];
    load_row(&f->system, (term_range){0, SIZE_MAX}, rows, places[j], t->loadings + j * t->width);
    for (size_t k = 0; k < b.count; k++) vector_at(f->values, k)[j] = vector_at(b, k)[places[j]];
  }
  f->row_count += count;
  if (track_filter(&f->walker, t, f->filtered, f->peaks, least_pivot(f->row_count)) < count)
    return false;
  track_whiten(&f->walker, t, f->values, f->means.data);
  for (size_t j = 0; j < count; j++) {
    if (t->precisions[j] < 0) return false;
    for (size_t k = 0; k < b.count; k++) vector_at(b, k)[places[j]] = vector_at(f->values, k)[j];
  }
  t->before = t->time[count - 1];
  return true;
}

static bool extend(online_filter *f, const points *rows, const double *noise, vectors b) {
  SCRATCH(scratch);
  size_t *order = NEW(&scratch, size_t, rows->count);
  sort_times(column(rows, f->system.form.column), rows->count, order, &scratch);
  bool sound = !scratch.failed && system_serves(&f->system, rows, NULL) == COV_OK;
  for (size_t first = 0; sound && first < rows->count; first += ROWS_AT_ONCE)
    sound = take_some(f, rows, noise, b, order + first, smaller(ROWS_AT_ONCE, rows->count - first));
  return sound;
}

/* With g = A'h, the mean is g'x and the variance is g'P g + h'Q h. */
static bool forecast(online_filter *f, term_range terms, const points *at, double *products,
                     double *variances) {
  const linear_system *s = &f->system;
  track *t = &f->track;
  double *h = t->loadings;
  if (system_serves(s, at, NULL) != COV_OK) return false;
  for (size_t j = 0; j < at->count; j++) {
    t->count = 1;
    t->time[0] = column(at, s->form.column)[j];
    if (!(t->time[0] >= t->before)) return false;
    load_row(s, terms, at, j, h);
    memset(f->work, 0, s->width * sizeof *f->work);
    walker_start(&f->walker, t, B_AND_UNIT_Q);
    bool moves = walker_reach(&f->walker, 0);
    if (moves) add_disturbed(&f->walker, h, f->work);
    variances[j] = state_dot(s->width, h, f->work);
    if (moves) move_vector(&f->walker, BACK, h);
    combine_rows(s->width, f->filtered, s->size, h, f->work);
    variances[j] += state_dot(s->width, h, f->work);
    for (size_t k = 0; k < f->means.count; k++)
      products[j * f->means.count + k] = state_dot(s->width, h, vector_at(f->means, k));
  }
  return true;
}

const online_ops general_statespace_online = {start, extend, forecast};
