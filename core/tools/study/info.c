/* What can be said of a kernel: from its plugins' declarations, and failing those, its values. */
#include "kernel/prior_process.h"

#include <covary/study.h>
#include <float.h>
#include <string.h>

enum { MOST_PROBES = 5, MOST_AXES = 16 };

/* A few points, and the kernel's matrix at them. */
typedef struct probe {
  const prior_process *process;
  size_t inputs;
  double *x, k[MOST_PROBES][MOST_PROBES];
  cov_error stop; /* once its status is set, nothing more is tried */
} probe;

static double *probe_point(const probe *p, size_t i) { return p->x + i * p->inputs; }

/* False where the kernel is not valid, which is for the caller to pass over. */
static bool try_points(probe *p, size_t count) {
  if (p->stop.status) return false;
  SCRATCH(scratch);
  matrix_view k;
  cov_error failure;
  cov_status status = process_matrix(p->process, p->x, count, &scratch, &k, &failure);
  if (status == COV_CANCELLED || status == COV_NO_MEMORY) p->stop = failure;
  for (size_t i = 0; status == COV_OK && i < count; i++)
    memcpy(p->k[i], k.data + i * k.stride, count * sizeof *k.data);
  return status == COV_OK;
}

static bool differ(const probe *p, double a, double b) {
  return fabs(a - b) > 1e-6 * fmax(fmax(p->k[0][0], p->k[1][1]), p->k[2][2]);
}

/* Points 2 and 3 are points 0 and 1, moved. Every coordinate is exact. */
static bool changes_with_place(probe *p) {
  static const double moves[][3] = {{1, 1, 1},          {1, 2, 1},
                                    {20, 27, 19},       {0.25, 0.4375, 0.3125},
                                    {0.25, 0.4375, -1}, {0x1p-12, 0x1p-11, 0x1p-10},
                                    {300, 700, 5000}};
  for (size_t m = 0; m < sizeof moves / sizeof *moves; m++)
    for (size_t axis = 0; axis < smaller(p->inputs, MOST_AXES); axis++) {
      for (size_t i = 0; i < 4; i++)
        for (size_t c = 0; c < p->inputs; c++)
          probe_point(p, i)[c] = moves[m][i % 2] + (i >= 2 && c == axis ? moves[m][2] : 0);
      if (try_points(p, 4) &&
          (differ(p, p->k[0][0], p->k[2][2]) || differ(p, p->k[0][1], p->k[2][3])))
        return true;
    }
  return false;
}

/* Points 1 to 4 are equally far from the origin. */
static bool changes_with_direction(probe *p) {
  static const double ends[MOST_PROBES][2] = {{0, 0}, {5, 0}, {0, 5}, {3, 4}, {3, -4}};
  for (int power = -24; power <= 24; power++)
    for (size_t axis = 1; axis < smaller(p->inputs, MOST_AXES); axis++) {
      memset(p->x, 0, MOST_PROBES * p->inputs * sizeof *p->x);
      for (size_t i = 0; i < MOST_PROBES; i++) {
        probe_point(p, i)[0] = ldexp(ends[i][0], power);
        probe_point(p, i)[axis] = ldexp(ends[i][1], power);
      }
      if (!try_points(p, MOST_PROBES)) continue;
      for (size_t i = 2; i < MOST_PROBES; i++)
        if (differ(p, p->k[0][1], p->k[0][i])) return true;
    }
  return false;
}

/* The variance of the function's fourth difference, as a share of its own; NaN where not valid. */
static double fourth_difference(probe *p, double base, size_t axis, double step) {
  static const double weights[MOST_PROBES] = {1, -4, 6, -4, 1};
  for (size_t i = 0; i < MOST_PROBES; i++)
    for (size_t c = 0; c < p->inputs; c++)
      probe_point(p, i)[c] = base + (c == axis ? (double)i * step : 0);
  if (!try_points(p, MOST_PROBES)) return NAN;
  double sum = 0;
  for (size_t i = 0; i < MOST_PROBES; i++) sum += weights[i] * dot(weights, p->k[i], MOST_PROBES);
  return p->k[0][0] > 0 ? sum / p->k[0][0] : NAN;
}

/* That variance goes as step^(2 nu). It is read at the shortest steps that rounding allows. */
static double measure_along(probe *p, double base, size_t axis) {
  const double visible = 3e6 * DBL_EPSILON;
  for (int power = base == 0 ? -100 : -40; power < 40; power++) {
    double step = ldexp(1, power), first = fourth_difference(p, base, axis, step);
    if (first <= visible) continue;
    double second = fourth_difference(p, base, axis, 2 * step);
    double third = fourth_difference(p, base, axis, 4 * step);
    double near = log2(second / first) / 2, far = log2(third / second) / 2;
    if (near > COV_SMOOTHEST_SEEN) break;
    return fabs(near - far) < 0.1 && near > -0.01 ? fmax(near, 0) : NAN;
  }
  return COV_SMOOTHEST_SEEN;
}

static double measure(probe *p, bool stationary) {
  static const double bases[] = {0, 0.296875, 0.671875, 3.140625};
  double least = INFINITY;
  for (size_t b = stationary ? 0 : 1; b < (stationary ? 1 : sizeof bases / sizeof *bases); b++)
    for (size_t axis = 0; axis < p->inputs; axis++) {
      double nu = axis < MOST_AXES ? measure_along(p, bases[b], axis) : NAN;
      if (isnan(nu) && stationary) return NAN;
      least = fmin(least, nu);
    }
  return isinf(least) ? NAN : least;
}

/* ---- Declarations ---- */

static bool is_isotropic(const covariance *cov, const leaf *l) {
  if (l->setup.inputs < cov->width || l->mapping) return false;
  if (l->def->form != COV_PROFILE) return l->def->flags & COV_ISOTROPIC;
  for (size_t i = 1; i < l->setup.inputs; i++)
    if (l->per_length[i] != l->per_length[0]) return false;
  return true;
}

static bool is_discrete(const leaf *l) {
  return l->def->domain && l->def->domain(&l->setup).integer;
}

/* A sum or a product is as rough as its roughest part. One without variance plays no part. */
static void gather(const covariance *cov, const node *n, cov_kernel_facts *facts) {
  if (n->factor == 0) return;
  for (size_t i = 0; i < n->part_count; i++) gather(cov, n->parts[i], facts);
  const leaf *l = n->leaf;
  if (!l) return;
  if (!node_declares(cov, n, COV_STATIONARY)) facts->stationary = COV_UNKNOWN;
  if (!is_isotropic(cov, l)) facts->isotropic = COV_UNKNOWN;
  for (size_t i = 0; i < l->setup.inputs; i++) facts->has_functions |= l->columns[i] >= cov->width;
  if (is_discrete(l)) return;
  facts->discrete = false;
  double nu = l->source->kind == COV_KERNEL_LEAF ? leaf_smoothness(l) : INFINITY;
  facts->declared = fmin(facts->declared, nu);
  if (isnan(nu)) facts->smoothness = NAN;
}

cov_status cov_kernel_info(const cov_kernel *kernel, cov_points like, cov_kernel_facts *facts,
                           cov_error *error) {
  if (like.metric != COV_EUCLIDEAN)
    return FAIL(error, COV_INVALID, "a kernel's properties are known only on Euclidean inputs");
  PROCESS(process);
  like.rows = 0;
  TRY(process_open(&process, kernel, like, error));
  const covariance *cov = &process.cov;
  probe p = {&process, like.inputs, NUMBERS(&process.memory, MOST_PROBES * like.inputs)};
  if (!p.x) return OUT_OF_MEMORY(error);

  *facts = (cov_kernel_facts){COV_YES, COV_YES, 0, INFINITY, NAN, .discrete = true};
  for (size_t i = 0; i < cov->term_count; i++) gather(cov, cov->terms[i], facts);
  facts->discrete &= is_discrete(cov->leaves[0]);
  if (facts->stationary != COV_YES && changes_with_place(&p)) facts->stationary = COV_NO;
  if (like.inputs == 1 || facts->stationary == COV_NO)
    facts->isotropic = facts->stationary;
  else if (facts->isotropic != COV_YES || facts->stationary != COV_YES)
    facts->isotropic = changes_with_direction(&p) ? COV_NO : COV_UNKNOWN;

  bool known = !facts->has_functions && (!isnan(facts->smoothness) || facts->declared == 0);
  facts->smoothness = known && !facts->discrete ? facts->declared : NAN;
  if (!known && !facts->discrete) facts->measured = measure(&p, facts->stationary == COV_YES);
  /* A rough part may be too faint for the values to show. */
  if (!facts->has_functions && facts->declared < facts->measured) facts->measured = facts->declared;
  return p.stop.status ? FAIL(error, p.stop.status, "%s", p.stop.message) : COV_OK;
}

cov_status cov_kernel_variogram(const cov_kernel *kernel, cov_points at, double *gamma,
                                cov_error *error) {
  if (at.rows == 0) return COV_OK;
  PROCESS(p);
  points x;
  TRY(process_open(&p, kernel, at, error));
  TRY(process_load(&p, at.x, at.rows, &p.memory, &x, error));
  double *shared = NUMBERS(&p.memory, x.stride), *own = NUMBERS(&p.memory, x.stride);
  if (p.memory.failed) return OUT_OF_MEMORY(error);
  points first = points_part(&x, 0, 1);
  fill_cross(&p.workers, all_terms(&p.cov), &first, &x, (matrix_view){shared, x.stride});
  fill_diagonal(&p.workers, all_terms(&p.cov), &x, own);
  EACH (i, at.rows) gamma[i] = (own[0] + own[i]) / 2 - shared[i];
  return check_finite_kernel(gamma, at.rows, error);
}
