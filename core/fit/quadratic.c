#include "fit/quadratic.h"

#include "fit/constants.h"

#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

quadratic quadratic_new(size_t size, double ridge, arena *memory) {
  quadratic q = {size,
                 ridge,
                 NUMBERS(memory, size * size),
                 NEW(memory, secant, MOST_SECANTS),
                 .curvature = NUMBERS(memory, size * size),
                 .factor = NUMBERS(memory, size * size),
                 .work = NUMBERS(memory, 2 * size),
                 .free = NEW(memory, size_t, size)};
  double *room = NUMBERS(memory, 2 * size * MOST_SECANTS);
  for (size_t i = 0; !memory->failed && i < MOST_SECANTS; i++)
    q.secants[i] = (secant){room + 2 * i * size, room + (2 * i + 1) * size};
  return q;
}

/* Puts M v in `product`, and gives v' M v. */
static double multiply(const double *matrix, const double *v, size_t size, double *product) {
  for (size_t k = 0; k < size; k++) product[k] = dot(matrix + k * size, v, size);
  return dot(v, product, size);
}

/* Its room goes to the end of the list. */
static void forget(quadratic *q, size_t index) {
  secant gone = q->secants[index];
  memmove(q->secants + index, q->secants + index + 1, (--q->count - index) * sizeof gone);
  q->secants[q->count] = gone;
}

secant *quadratic_note(quadratic *q, const double *step, const double *gradient_before) {
  if (q->count == MOST_SECANTS) forget(q, 0);
  secant *s = &q->secants[q->count++];
  memcpy(s->step, step, q->size * sizeof *step);
  memcpy(s->fall, gradient_before, q->size * sizeof *step);
  s->information = multiply(q->information, step, q->size, q->work);
  return s;
}

void quadratic_forget_distant(quadratic *q) {
  for (size_t i = q->count; i-- > 0;) {
    double then = q->secants[i].information;
    double now = multiply(q->information, q->secants[i].step, q->size, q->work);
    if (!(fmax(now, then) <= DISTANT_RATIO * fmin(now, then))) forget(q, i);
  }
}

/* Powell's damping keeps the curvature positive definite where the objective is not concave. */
static void correct(quadratic *q, const secant *s) {
  size_t size = q->size;
  double *expected = q->work, *fall = q->work + size;
  double modelled = multiply(q->curvature, s->step, size, expected);
  double found = dot(s->step, s->fall, size), least = POWELL_DAMPING * modelled;
  if (!(modelled > 0) || !isfinite(found)) return;
  double trust = found < least ? (modelled - least) / (modelled - found) : 1;
  found = fmax(found, least);
  for (size_t k = 0; k < size; k++) fall[k] = trust * s->fall[k] + (1 - trust) * expected[k];
  for (size_t k = 0; k < size; k++) {
    add_scaled(q->curvature + k * size, fall[k] / found, fall, size);
    add_scaled(q->curvature + k * size, -expected[k] / modelled, expected, size);
  }
}

static double damped(const quadratic *q, const double *gradient, double reach, size_t k) {
  double own = fmax(0, q->information[k * q->size + k]);
  return own * (1 + RELATIVE_RIDGE) + fabs(gradient[k]) / reach + q->ridge;
}

/* The way from `step` to the maximum over the free coordinates. False if rounding hides it. */
static bool find_way(quadratic *q, size_t count, const double *gradient, const double *step,
                     double *way) {
  for (size_t i = 0; i < count; i++) {
    const double *row = q->curvature + q->free[i] * q->size;
    way[i] = gradient[q->free[i]] - dot(row, step, q->size);
    for (size_t j = 0; j <= i; j++) q->factor[i * count + j] = row[q->free[j]];
  }
  int n = (int)count;
  if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', n, q->factor, n) != 0) return false;
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, n, q->factor, n, way, 1);
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, n, q->factor, n, way, 1);
  return first_not_finite(way, count) == count;
}

/* An active-set method: each coordinate that meets a limit is held there, and the rest go on. */
static bool step_within(quadratic *q, const double *gradient, const double *low, const double *high,
                        double *step) {
  size_t count = 0;
  for (size_t k = 0; k < q->size; k++) {
    step[k] = 0;
    if (gradient[k] > 0 ? high[k] > 0 : low[k] < 0) q->free[count++] = k;
  }
  for (double *way = q->work; count > 0;) {
    if (!find_way(q, count, gradient, step, way)) return false;
    double share = 1;
    size_t blocked = count;
    for (size_t i = 0; i < count; i++) {
      size_t k = q->free[i];
      double room = (way[i] > 0 ? high[k] : low[k]) - step[k];
      if (fabs(room) >= share * fabs(way[i])) continue;
      share = fmax(0, room / way[i]);
      blocked = i;
    }
    for (size_t i = 0; i < count; i++) step[q->free[i]] += share * way[i];
    if (blocked == count) break;
    q->free[blocked] = q->free[--count];
  }
  return true;
}

double quadratic_maximise(quadratic *q, const double *gradient, const double *low,
                          const double *high, double reach, double *step) {
  size_t size = q->size;
  memcpy(q->curvature, q->information, size * size * sizeof *q->curvature);
  for (size_t k = 0; k < size; k++) q->curvature[k * size + k] = damped(q, gradient, reach, k);
  for (size_t i = 0; i < q->count; i++) correct(q, &q->secants[i]);
  /* A coordinate whose slope far exceeds its information is running off along an exponential, as a
   * variance does to zero. The last steps overstate its curvature, and would make it crawl. */
  for (size_t k = 0; q->count > 0 && k < size; k++) {
    if (q->information[k * size + k] >= RUNAWAY_SHARE * fabs(gradient[k])) continue;
    for (size_t j = 0; j < size; j++) q->curvature[k * size + j] = q->curvature[j * size + k] = 0;
    q->curvature[k * size + k] = damped(q, gradient, reach, k);
  }
  /* Otherwise the corrections would let a coordinate that changes nothing wander off. */
  for (size_t k = 0; q->count > 0 && k < size; k++) q->curvature[k * size + k] += q->ridge;
  if (step_within(q, gradient, low, high, step))
    return dot(gradient, step, size) - multiply(q->curvature, step, size, q->work) / 2;
  for (size_t k = 0; k < size; k++)
    step[k] = clamp(gradient[k] / damped(q, gradient, reach, k), low[k], high[k]);
  return dot(gradient, step, size) / 2;
}
