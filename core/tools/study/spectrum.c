/* A stationary kernel's spectral density, by Filon's method: the kernel is cut into panels on which
 * it is a polynomial, and those are integrated against the wave exactly, however fast it is. */
#include "kernel/prior_process.h"
#include "tools/study/legendre.h"

#include <covary/study.h>
#include <float.h>
#include <stdlib.h>

enum { NODES = 32, TERMS = 16, MOST_PANELS = 100000 };

/* Every panel's width is a power of two that divides its start, so that its ends are exact. */
static const double NEAREST = 0x1p-100, FARTHEST = 0x1p150;

typedef struct panel {
  double middle, half, series[TERMS], error;
} panel;

typedef struct profile {
  const prior_process *process;
  const double *direction;
  points origin, along;
  double nodes[NODES], weights[NODES], legendre[NODES][NODES];
  double variance, last; /* the kernel at 0, and at FARTHEST */
  double octaves[2];     /* its integrals over the last two doublings of distance */
  panel *panels;
  size_t count;
} profile;

static void evaluate(const profile *p, double middle, double half, double *k) {
  const covariance *cov = &p->process->cov;
  for (size_t c = 0; c < cov->width; c++)
    EACH (i, NODES) column(&p->along, c)[i] = (middle + half * p->nodes[i]) * p->direction[c];
  fill_cross(&p->process->workers, all_terms(cov), &p->origin, &p->along, (matrix_view){k, NODES});
}

/* False if the terms that are left out matter. */
static bool fit_panel(const profile *p, const double *k, panel *fit) {
  double low = INFINITY, high = -INFINITY, rest = 0;
  for (size_t n = 0; n < NODES; n++) {
    double sum = 0;
    for (size_t i = 0; i < NODES; i++) sum += p->weights[i] * p->legendre[i][n] * k[i];
    if (n < TERMS) fit->series[n] = ((double)n + 0.5) * sum;
    if (n >= TERMS) rest = fmax(rest, ((double)n + 0.5) * fabs(sum));
    low = fmin(low, k[n]);
    high = fmax(high, k[n]);
  }
  /* Far out, the rounding of the distance itself shows. */
  double size = fmax(high, -low), jitter = DBL_EPSILON * fit->middle / fit->half * (high - low);
  fit->error = rest + DBL_EPSILON * size;
  return rest <= 1e-12 * size + 1e-15 * p->variance + 16 * jitter;
}

static int by_width(const void *a, const void *b) {
  const panel *first = a, *second = b;
  if (first->half != second->half) return first->half < second->half ? -1 : 1;
  return first->middle < second->middle ? -1 : 1;
}

/* A panel is at most twice as wide as the one before, so that it cannot step over a narrow peak of
 * a kernel that has shown some. */
static cov_status cut_panels(profile *p, cov_error *error) {
  _Alignas(64) double k[NODES];
  evaluate(p, 0, 0, k);
  p->variance = k[0];
  evaluate(p, FARTHEST, 0, k);
  p->last = k[0];
  double start = 0, width = NEAREST;
  for (size_t attempt = 0; start < FARTHEST; attempt++) {
    if (p->count == MOST_PANELS || attempt == 4 * (size_t)MOST_PANELS)
      return FAIL(error, COV_INVALID,
                  "the kernel is still oscillating at a distance of %.3g. One that never dies away "
                  "has lines in its spectrum, and no density",
                  start);
    panel *fit = &p->panels[p->count];
    *fit = (panel){start + width / 2, width / 2};
    evaluate(p, fit->middle, fit->half, k);
    TRY(check_finite_kernel(k, NODES, error));
    if (!fit_panel(p, k, fit) && start > 0 && width > start * 0x1p-40) {
      width /= 2;
      continue;
    }
    p->count += fit->error > 0;
    if (start >= FARTHEST / 4) p->octaves[start >= FARTHEST / 2] += width * fit->series[0];
    start += width;
    if (fmod(start, 2 * width) == 0) width *= 2;
  }
  qsort(p->panels, p->count, sizeof *p->panels, by_width);
  return COV_OK;
}

/* The integrals over [-1, 1] of P_n(t) cos(z t) for even n, and P_n(t) sin(z t) for odd n. They are
 * spherical Bessel functions, whose recurrence is stable only for n < z. */
static void wave_moments(const profile *p, double z, double *moments) {
  if (z > TERMS) {
    moments[0] = 2 * sin(z) / z;
    moments[1] = (moments[0] - 2 * cos(z)) / z;
    for (size_t n = 1; n + 1 < TERMS; n++)
      moments[n + 1] = (n % 2 ? -1 : 1) * (2 * (double)n + 1) / z * moments[n] + moments[n - 1];
    return;
  }
  for (size_t n = 0; n < TERMS; n++) moments[n] = 0;
  for (size_t i = 0; i < NODES / 2; i++) {
    const double waves[] = {cos(z * p->nodes[i]), sin(z * p->nodes[i])};
    for (size_t n = 0; n < TERMS; n++)
      moments[n] += 2 * p->weights[i] * p->legendre[i][n] * waves[n % 2];
  }
}

/* What lies beyond the panels. At frequency 0, a tail that falls as a power is a geometric series.
 */
static double beyond(const profile *p, double omega) {
  if (omega > 0) return -p->last * sin(omega * FARTHEST) / omega;
  if (p->octaves[0] == 0) return 0;
  double ratio = p->octaves[1] / p->octaves[0];
  return ratio < 1 - 1e-9 ? p->octaves[1] * ratio / (1 - ratio) : INFINITY;
}

static double density_at(const profile *p, double omega, double *error) {
  double sum = beyond(p, omega), moments[TERMS] = {0};
  *error = 0;
  for (size_t i = 0; i < p->count; i++) {
    const panel *piece = &p->panels[i];
    if (i == 0 || piece->half != piece[-1].half) wave_moments(p, omega * piece->half, moments);
    double parts[2] = {0};
    for (size_t n = 0; n < TERMS; n++) parts[n % 2] += piece->series[n] * moments[n];
    /* Neighbours cancel only if the phase is exact, so what its product rounds away is kept. */
    double phase = omega * piece->middle, rest = fma(omega, piece->middle, -phase);
    double even = parts[0] * cos(rest) - parts[1] * sin(rest);
    double odd = parts[1] * cos(rest) + parts[0] * sin(rest);
    sum += piece->half * (even * cos(phase) - odd * sin(phase));
    *error += 4 * piece->error * fmin(piece->half, 4 / omega);
  }
  return fmax(2 * sum, 0);
}

static cov_status check_leaf(const leaf *l, cov_error *error) {
  if (leaf_smoothness(l) == 0)
    return FAIL(error, COV_INVALID, "%s is not continuous, and so has no spectral density",
                l->label);
  for (size_t i = 0; l->def->form == COV_PROFILE && i < l->setup.inputs; i++)
    if (l->per_length[i] > 1e20 || l->per_length[i] < 1e-30)
      return FAIL(error, COV_INVALID, "%s: a spectrum needs lengths from 1e-20 to 1e30", l->label);
  return COV_OK;
}

cov_status cov_kernel_spectrum(const cov_kernel *kernel, cov_points direction,
                               const double *frequencies, size_t count, double *density,
                               double *errors, cov_error *error) {
  if (direction.rows != 1 || first_not_finite(direction.x, direction.inputs) < direction.inputs)
    return FAIL(error, COV_INVALID, "the direction must be one finite point");
  for (size_t i = 0; i < count; i++)
    if (!(fabs(frequencies[i]) < 1e100))
      return FAIL(error, COV_INVALID, "frequency %zu is %g", i + 1, frequencies[i]);
  PROCESS(process);
  TRY(process_open(&process, kernel, direction, error));
  const covariance *cov = &process.cov;
  for (size_t i = 0; i < cov->term_count; i++)
    if (!node_declares(cov, cov->terms[i], COV_STATIONARY))
      return FAIL(
          error, COV_INVALID,
          "only a stationary kernel has a spectral density, and term %zu is not declared so",
          i + 1);
  for (size_t i = 0; i < cov->leaf_count; i++) TRY(check_leaf(cov->leaves[i], error));
  profile p = {&process, direction.x, points_new(&process.memory, 1, cov->columns),
               points_new(&process.memory, NODES, cov->columns),
               .panels = NEW(&process.memory, panel, MOST_PANELS)};
  if (process.memory.failed || !gauss_rule(NODES, p.nodes, p.weights)) return OUT_OF_MEMORY(error);
  p.origin.count = 1;
  p.along.count = NODES;
  for (size_t i = 0; i < NODES; i++) legendre_all(p.nodes[i], NODES, p.legendre[i]);
  TRY(cut_panels(&p, error));
  for (size_t i = 0; i < count; i++)
    density[i] = density_at(&p, 2 * M_PI * fabs(frequencies[i]), errors + i);
  return COV_OK;
}
