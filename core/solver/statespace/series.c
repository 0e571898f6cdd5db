#include "solver/statespace/series.h"

#include "solver/statespace/blocks.h"

#include <stdlib.h>
#include <string.h>

static inline void load(double *to, const double *from, size_t count, double filler) {
  EACH (j, count) to[j] = from[j];
  for (size_t j = count; j < padded(count); j++) to[j] = filler;
}

COV_VECTOR static void load_times(const series *x, stepper *s, size_t first, size_t count) {
  const double *time = x->time + first;
  double *length = s->length;
  load(s->end, time, count, time[count - 1]);
  size_t fresh = first == 0;
  length[0] = x->time_before ? time[0] - *x->time_before : INFINITY;
  EACH (j, count - fresh) length[j + fresh] = time[j + fresh] - (time + fresh - 1)[j];
  for (size_t j = count; j < padded(count); j++) length[j] = 0;
}

size_t series_enter(const series *x, stepper *s, size_t first, needs wanted) {
  size_t count = smaller(STEPS, x->count - first);
  size_t next = first < s->first ? first - STEPS : first + STEPS;
  s->first = first;
  s->next = next < x->count && x->count - next >= STEPS ? next : first;
  load_times(x, s, first, count);
  expect_values(s, x->time);
  stepper_move(s, (intervals){s->length, s->end, count}, wanted);
  return count;
}

COV_VECTOR static void find_gains(const series *x, stepper *s, size_t first) {
  const walk w = s->walk;
  size_t size = s->shape.size;
  const strip *predicted = strips_at(x->predicted, triangle(size), first);
  load(w.noise, x->noise + first, w.count, 1);
  EACH_STEP (j, w.count) {
    w.precision[j] = 1 / (predicted[0][j] + w.noise[j]);
    w.kept[j] = w.noise[j] < INFINITY ? w.noise[j] * w.precision[j] : 1;
  }
  for (size_t i = 0; i < size; i++)
    strip_term(w.gain[i], true, 1, predicted[triangle(i)], w.precision, w.count);
  expect_values(s, x->noise);
  expect_strips(s, x->predicted, triangle(size));
}

void series_find_gains(const series *x, stepper *s, size_t first) { find_gains(x, s, first); }

/* ---- Factoring and whitening ---- */

COV_VECTOR static size_t judge_pivots(const stepper *s, const double *predicted, double limit,
                                      bool indefinite, double *root, double *log_det) {
  const double *noise = s->walk.noise;
  size_t count = s->walk.count;
  _Alignas(64) strip margin, logs;
  prior_variance(s, (term_range){0, SIZE_MAX}, s->steps, margin);
  int64_t unsound = 0;
  double flip = indefinite ? -1 : 1;
#pragma omp simd reduction(+ : unsound)
  for (size_t j = 0; j < count; j++) {
    double pivot = predicted[j] + noise[j], least = limit * (margin[j] + fabs(noise[j]));
    pivot = pivot < 0 ? flip * pivot : pivot;
    margin[j] = noise[j] < INFINITY ? pivot - least : 1;
    unsound += !(margin[j] > 0);
    root[j] = 1 / sqrt(pivot);
    logs[j] = cov_log(pivot);
  }
  *log_det += strip_sum(logs, count);
  for (size_t j = 0; unsound && j < count; j++)
    if (!(margin[j] > 0)) return j;
  return count;
}

size_t strip_judge_pivots(const stepper *s, const double *predicted, double least, bool indefinite,
                          double *root, double *log_det) {
  return judge_pivots(s, predicted, least, indefinite, root, log_det);
}

/* By Sylvester's law of inertia, the posterior is proper just if these add up to 0. */
static int count_excess_of_negatives(const walk *w, const double *predicted) {
  int excess = 0;
  for (size_t j = 0; j < w->count; j++)
    excess += (w->noise[j] < 0) - (predicted[j] + w->noise[j] < 0);
  return excess;
}

COV_VECTOR static void write_product(double *out, const double *a, const double *b, size_t count) {
  EACH (j, count) out[j] = a[j] * b[j];
}

size_t series_resume(const series *x, stepper *s, size_t first, vectors b, double least,
                     filter_state *state) {
  size_t size = s->shape.size, together = smaller(b.count, FILTERED_TOGETHER);
  strip *values = s->free;
  double *root = s->free[FILTERED_TOGETHER];
  memset(values, 0, FILTERED_TOGETHER * sizeof *values);
  int excess = 0;
  for (; first < x->count; first += STEPS) {
    size_t count = series_enter(x, s, first, B_AND_Q);
    strip *predicted = strips_at(x->predicted, triangle(size), x->keeps_no_factor ? 0 : first);
    memcpy(s->walk.noise, x->noise + first, count * sizeof(double));
    for (size_t k = 0; k < together; k++) {
      memcpy(values[k], vector_at(b, k) + first, count * sizeof(double));
      expect_values(s, vector_at(b, k));
    }
    expect_values(s, x->noise);
    if (!x->keeps_no_factor) expect_strips(s, x->predicted, triangle(size));
    s->run->filter(&s->walk, state->covariance, state->means, predicted, values);
    size_t sound = judge_pivots(s, *predicted, least, x->indefinite, root, &state->log_det);
    if (sound < count) return first + sound;
    if (x->indefinite) excess += count_excess_of_negatives(&s->walk, *predicted);
    if (b.count > together) find_gains(x, s, first);
    for (size_t k = 0; k < b.count; k++) {
      double *own = vector_at(b, k) + first;
      if (k >= together) s->run->innovate(&s->walk, state->means + k * size, own);
      write_product(own, k < together ? values[k] : own, root, count);
    }
  }
  return excess != 0 ? 0 : x->count;
}

size_t series_factor(const series *x, stepper *s, vectors b, double least, double *log_det) {
  size_t size = s->shape.size, together = smaller(b.count, FILTERED_TOGETHER);
  double carried[triangle(size)], means[FILTERED_TOGETHER * size];
  memset(carried, 0, sizeof carried);
  memset(means, 0, sizeof means);
  filter_state state = {carried, means};
  size_t done = 0, sound = filter_blocks(x, s, some_of(b, 0, together), least, &state, &done);
  if (sound == done) sound = series_resume(x, s, done, some_of(b, 0, together), least, &state);
  *log_det = state.log_det;
  if (sound == x->count && b.count > together)
    series_whiten(x, s, some_of(b, together, b.count - together));
  return sound;
}

COV_VECTOR static void find_roots(const walk *w, bool with_signs, double *root) {
  EACH_STEP (j, w->count)
    root[j] = copysign(sqrt(fabs(w->precision[j])), with_signs ? w->precision[j] : 1);
}

/* So many vectors share the work of finding the transitions. */
enum { GROUP = 16 };

static void whiten_group(const series *x, stepper *s, vectors b, bool transposed) {
  double carried[GROUP][s->shape.size], *root = *s->free;
  memset(carried, 0, sizeof carried);
  for (size_t i = 0, strips = strips_for(x->count); i < strips; i++) {
    size_t first = STEPS * (transposed ? strips - 1 - i : i),
           count = series_enter(x, s, first, ONLY_B);
    find_gains(x, s, first);
    find_roots(&s->walk, transposed, root);
    for (size_t k = 0; k < b.count; k++) {
      double *values = vector_at(b, k) + first;
      expect_values(s, vector_at(b, k));
      if (!transposed) s->run->innovate(&s->walk, carried[k], values);
      write_product(values, values, root, count);
      if (transposed) s->run->innovate_transposed(&s->walk, carried[k], values);
    }
  }
}

void series_whiten(const series *x, stepper *s, vectors b) {
  for (size_t k = 0; k < b.count; k += GROUP)
    whiten_group(x, s, some_of(b, k, smaller(GROUP, b.count - k)), false);
}

void series_whiten_transposed(const series *x, stepper *s, vectors b) {
  for (size_t k = 0; k < b.count; k += GROUP)
    whiten_group(x, s, some_of(b, k, smaller(GROUP, b.count - k)), true);
}

/* ---- Smoothing ---- */

void series_filtered(const series *x, size_t size, size_t row, double *out) {
  const strip *p = strips_at(x->predicted, triangle(size), row);
  size_t j = row % STEPS;
  double precision = 1 / (p[0][j] + x->noise[row]);
  for (size_t i = 0; i < size; i++) {
    double gain = p[triangle(i)][j] * precision;
    out[triangle(i)] = gain * x->noise[row];
    for (size_t k = 1; k <= i; k++)
      out[packed(i, k)] = p[packed(i, k)][j] - gain * p[triangle(k)][j];
  }
}

void series_inverse_diagonal(const series *x, stepper *s, double *out) {
  double carried[triangle(s->shape.size)];
  memset(carried, 0, sizeof carried);
  BACKWARDS (first, x) {
    series_enter(x, s, first, ONLY_B);
    find_gains(x, s, first);
    s->run->inform(&s->walk, carried, s->free, out + first);
  }
}

/* Givens rotations make R lower triangular, and leave R'R as it was. */
static inline void make_triangular(size_t size, double (*r)[MOST_STATES]) {
  for (size_t i = size; i-- > 1;)
    for (size_t other = 0; other < i; other++) {
      double length = sqrt(square(r[i][i]) + square(r[other][i]));
      if (!(length > 0)) continue;
      double cosine = r[i][i] / length, sine = r[other][i] / length;
      r[i][i] = length;
      for (size_t k = 0; k < i; k++) {
        double kept = cosine * r[i][k] + sine * r[other][k];
        r[other][k] = cosine * r[other][k] - sine * r[i][k];
        r[i][k] = kept;
      }
    }
}

/* The steps of `inform`, taken on each row of R. */
COV_VECTOR static void find_root(const walk *w, double (*r)[MOST_STATES], strip *out) {
  const shape *sh = w->shape;
  for (size_t j = w->count; j-- > 0;) {
    for (size_t row = 0; row < sh->size; row++) {
      r[row][0] *= w->kept[j];
      for (size_t k = 1; k < sh->size; k++) r[row][0] -= w->gain[k][j] * r[row][k];
    }
    make_triangular(sh->size, r);
    r[0][0] = sqrt(square(r[0][0]) + w->precision[j]);
    for (size_t row = 0; row < sh->size; row++) {
      for (size_t i = 0; i < sh->size; i++) {
        if (i <= row) out[packed(row, i)][j] = r[row][i];
        r[row][i] = 0;
      }
      for (size_t i = 0; i <= row; i++)
        for (size_t k = sh->start[i]; k < row_end(sh, i); k++)
          r[row][k] += entry(w->b, i, k)[j] * out[packed(row, i)][j];
    }
  }
}

void series_information_roots(const series *x, stepper *s, strip *roots) {
  double carried[s->shape.size][MOST_STATES];
  memset(carried, 0, sizeof carried);
  BACKWARDS (first, x) {
    series_enter(x, s, first, ONLY_B);
    find_gains(x, s, first);
    strip *out = strips_at(roots, triangle(s->shape.size), first);
    if (x->indefinite)
      s->run->inform(&s->walk, *carried, out, *s->free);
    else
      find_root(&s->walk, carried, out);
  }
}

void strip_adjoints(const stepper *s, const double *u, double *carried, strip *adjoints) {
  memcpy(adjoints, u, s->walk.count * sizeof *u);
  for (size_t i = 1; i < s->shape.size; i++) memset(adjoints[i], 0, s->walk.count * sizeof *u);
  s->run->pull_back(&s->walk, carried, adjoints);
}

COV_VECTOR static void multiply_by_q(const stepper *s, const strip *x, strip *out) {
  const walk *w = &s->walk;
  for (size_t i = 0; i < s->shape.size; i++) {
    strip_term(out[i], true, 1, entry(w->q, i, 0), x[0], w->count);
    size_t end = i == 0 ? s->shape.size : s->shape.end[i];
    for (size_t k = larger(1, s->shape.start[i]); k < end; k++)
      strip_term(out[i], false, 1, either_entry(w->q, i, k), x[k], w->count);
  }
}

void strip_states(const stepper *s, const strip *adjoints, double *carried, strip *states) {
  multiply_by_q(s, adjoints, states);
  s->run->push(&s->walk, carried, states);
}

void series_smooth(const series *x, stepper *s, const double *u, strip *adjoints, strip *states) {
  size_t size = s->shape.size;
  double adjoint[MOST_STATES] = {0}, state[MOST_STATES] = {0};
  BACKWARDS (first, x) {
    series_enter(x, s, first, ONLY_B);
    strip_adjoints(s, u + first, adjoint, strips_at(adjoints, size, first));
  }
  FORWARDS (first, x) {
    series_enter(x, s, first, B_AND_Q);
    strip_states(s, strips_at(adjoints, size, first), state, strips_at(states, size, first));
  }
}

/* ---- Sorting ---- */

bool times_come_last(const double *time, size_t first, size_t count) {
  double earliest = INFINITY;
  for (size_t i = first; i < count; i++) earliest = fmin(earliest, time[i]);
  for (size_t i = 0; i < first; i++)
    if (time[i] > earliest) return false;
  return true;
}

typedef struct timed {
  double time;
  size_t place;
} timed;

static int compare_timed(const void *first, const void *second) {
  const timed *a = first, *b = second;
  if (a->time != b->time) return a->time < b->time ? -1 : 1;
  return (a->place > b->place) - (a->place < b->place);
}

void sort_times(const double *time, size_t count, size_t *order, arena *memory) {
  if (memory->failed) return;
  size_t rising = 0;
  for (; rising < count && (rising == 0 || time[rising - 1] <= time[rising]); rising++)
    order[rising] = rising;
  if (rising == count) return;
  timed *list = NEW(memory, timed, count);
  if (memory->failed) return;
  for (size_t i = 0; i < count; i++) list[i] = (timed){time[i], i};
  qsort(list, count, sizeof *list, compare_timed);
  for (size_t i = 0; i < count; i++) order[i] = list[i].place;
}
