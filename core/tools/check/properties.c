/* What must hold of a kernel's values. */
#include "tools/check/trial.h"

#include <lapacke.h>
#include <pthread.h>
#include <string.h>

/* As a share of the largest result. A sound formula can lose half its digits, as acos does near 1.
 */
static const double tolerance = 1e-7;

bool differ(const trial *t, size_t which, double a, double b) {
  return !(fabs(a - b) <= tolerance * t->sizes[which]);
}

cov_status check_finite(trial *t, cov_error *error) {
  (void)error;
  for (size_t which = 0; which < t->outputs; which++)
    for (size_t pair = 0; pair < PAIRS; pair++) {
      double result = t->reference[which][pair];
      if (isfinite(result) || !is_required(t, which, pair)) continue;
      bool skipped = is_unwritten(result);
      const char *state = skipped ? "was not written" : isnan(result) ? "is NaN" : "is infinite";
      blame_pair(t, skipped ? COV_FAULT_UNWRITTEN : COV_FAULT_NOT_FINITE, pair,
                 arena_format(t->memory, "%s %s", output_name(t, which), state));
      return COV_OK;
    }
  return COV_OK;
}

/* ---- The same result, however it is asked for ---- */

typedef struct change {
  bool found;
  size_t which, pair;
  double result;
} change;

static change find_change(const trial *t, pass how, const workspace *space) {
  run_pass(t, how, space);
  for (size_t which = 0; which < (how.gradient ? t->outputs : 1); which++)
    for (size_t pair = 0; pair < PAIRS; pair++) {
      double result = space->results[which][pair];
      if (differ(t, which, result, t->reference[which][pair]) && is_required(t, which, pair))
        return (change){true, which, pair, result};
    }
  return (change){0};
}

static void blame_change(trial *t, cov_fault fault, change seen, const char *when) {
  blame_pair(t, fault, seen.pair,
             arena_format(t->memory, "%s is %s, but %s %s", output_name(t, seen.which),
                          FIGURE(t->reference[seen.which][seen.pair]), FIGURE(seen.result), when));
}

cov_status check_batches(trial *t, cov_error *error) {
  (void)error;
  const struct {
    pass how;
    const char *when;
  } ways[] = {
      {{&t->setup, COV_BATCH, true}, "when the same call is made later"},
      {{&t->setup, COV_BATCH, false}, "when the gradient is not asked for"},
      {{&t->setup, COV_LANES, true}, "in a smaller batch"},
      {{&t->setup, (size_t)5 * COV_LANES, true, true}, "at another place in another batch"}};
  for (size_t i = 0; i < sizeof ways / sizeof *ways && !t->found.fault; i++) {
    change seen = find_change(t, ways[i].how, t->spaces);
    if (seen.found) blame_change(t, COV_FAULT_BATCH, seen, ways[i].when);
  }
  return COV_OK;
}

typedef struct racer {
  const trial *trial;
  size_t index;
  pthread_barrier_t *start;
  change seen;
} racer;

static void *race(void *argument) {
  racer *self = argument;
  const trial *t = self->trial;
  pass how = {&t->setup, COV_BATCH, .gradient = true, .shuffled = self->index == 1};
  pthread_barrier_wait(self->start);
  for (int lap = 0; lap < 100 && !self->seen.found; lap++)
    self->seen = find_change(t, how, &t->spaces[self->index]);
  return NULL;
}

/* One long race finds more than many short ones, which end before the threads overlap. */
cov_status check_threads(trial *t, cov_error *error) {
  if (t->number != 0) return COV_OK;
  pthread_barrier_t start;
  pthread_barrier_init(&start, NULL, 2);
  racer racers[] = {{t, 0, &start}, {t, 1, &start}};
  pthread_t other;
  int failure = pthread_create(&other, NULL, race, &racers[1]);
  if (!failure) {
    race(&racers[0]);
    pthread_join(other, NULL);
  }
  pthread_barrier_destroy(&start);
  if (failure) return FAIL(error, COV_NO_MEMORY, "cannot start a thread: %s", strerror(failure));
  change seen = racers[0].seen.found ? racers[0].seen : racers[1].seen;
  if (seen.found) blame_change(t, COV_FAULT_THREADS, seen, "while another thread calls the kernel");
  return COV_OK;
}

/* ---- A covariance ---- */

cov_status check_symmetry(trial *t, cov_error *error) {
  (void)error;
  const double *value = t->reference[VALUE];
  for (size_t pair = 0; pair < PAIRS && !t->found.fault; pair++) {
    double mirrored = value[pair % POINTS * POINTS + pair / POINTS];
    if (differ(t, VALUE, value[pair], mirrored))
      blame_change(t, COV_FAULT_ASYMMETRIC, (change){true, VALUE, pair, mirrored},
                   "with the points swapped");
  }
  return COV_OK;
}

/* The least eigenvalue of the covariance among some points. The packed routine uses one thread. */
static double least_eigenvalue(const trial *t, const finding *among) {
  double packed[POINTS * (POINTS + 1) / 2], eigenvalues[POINTS], work[3 * POINTS], *entry = packed;
  for (size_t i = 0; i < among->point_count; i++)
    for (size_t j = 0; j <= i; j++)
      *entry++ = t->reference[VALUE][among->points[i] * POINTS + among->points[j]];
  lapack_int failure =
      LAPACKE_dspev_work(LAPACK_COL_MAJOR, 'N', 'U', (lapack_int)among->point_count, packed,
                         eigenvalues, NULL, 1, work);
  return failure ? NAN : eigenvalues[0];
}

/* Drops the point that matters least, if the least eigenvalue then stays below the limit. */
static bool drop_point(const trial *t, finding *example, double limit) {
  finding best = *example;
  for (size_t i = 0; i < example->point_count && example->point_count > 1; i++) {
    finding fewer = *example;
    fewer.points[i] = fewer.points[--fewer.point_count];
    double least = least_eigenvalue(t, &fewer);
    if (least < limit) {
      limit = least;
      best = fewer;
    }
  }
  bool dropped = best.point_count < example->point_count;
  *example = best;
  return dropped;
}

cov_status check_definite(trial *t, cov_error *error) {
  (void)error;
  finding example = {COV_FAULT_INDEFINITE, .point_count = POINTS};
  for (size_t i = 0; i < POINTS; i++) example.points[i] = i;
  double least = least_eigenvalue(t, &example), limit = -tolerance * t->sizes[VALUE];
  if (!(least < limit)) return COV_OK;
  while (drop_point(t, &example, fmin(limit, 1e-3 * least))) continue;
  example.text =
      arena_format(t->memory, "the covariance matrix of these points has the eigenvalue %s",
                   FIGURE(least_eigenvalue(t, &example)));
  t->found = example;
  return COV_OK;
}

/* ---- Declared structure ---- */

static bool stays_inside(const trial *t, double shift) {
  for (size_t i = 0; i < POINTS * t->inputs; i++)
    if (t->points[i] + shift < t->domain.min || t->points[i] + shift > t->domain.max) return false;
  return true;
}

static bool same_difference(const trial *t, size_t first, size_t second) {
  const double *a = t->points + first / POINTS * t->inputs,
               *b = t->points + first % POINTS * t->inputs;
  const double *c = t->points + second / POINTS * t->inputs,
               *d = t->points + second % POINTS * t->inputs;
  for (size_t i = 0; i < t->inputs; i++)
    if (a[i] - b[i] != c[i] - d[i]) return false;
  return true;
}

/* Pairs with one difference must have one value: those in the trial, which the lattices have many
 * of, and those that a shift makes, where the domain leaves room for it. */
cov_status check_stationary(trial *t, cov_error *error) {
  (void)error;
  if (t->def->form == COV_PROFILE || !(t->def->flags & COV_STATIONARY)) return COV_OK;
  double shift = (isinf(t->domain.max) ? 1 : -1) * (t->domain.integer ? 3 : 0.8125 * t->spread);
  change seen = {0};
  if (stays_inside(t, shift))
    seen = find_change(t, (pass){&t->setup, COV_BATCH, .shift = shift}, t->spaces);
  if (seen.found) {
    blame_change(t, COV_FAULT_NOT_STATIONARY, seen,
                 arena_format(t->memory, "with %s added to every coordinate", FIGURE(shift)));
    return COV_OK;
  }
  const double *value = t->reference[VALUE];
  for (size_t pair = 0; pair < POINTS; pair++)
    for (size_t other = POINTS; other < PAIRS; other++) {
      if (!same_difference(t, pair, other) || !differ(t, VALUE, value[pair], value[other]))
        continue;
      t->found = (finding){
          COV_FAULT_NOT_STATIONARY,
          arena_format(t->memory,
                       "the value is %s for the first two points, but %s for the last two",
                       FIGURE(value[pair]), FIGURE(value[other])),
          4,
          {0, pair, other / POINTS, other % POINTS}};
      return COV_OK;
    }
  return COV_OK;
}
