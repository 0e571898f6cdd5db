/* The Karhunen-Loeve expansion on an interval, by Galerkin's method with Legendre's polynomials.
 *
 * A rough kernel has a kink along x = y, across which any rule converges slowly. So the integrals
 * are over the triangle y < x, and the nodes crowd towards its edges. */
#include "base/parallel.h"
#include "tools/study/expansion.h"
#include "tools/study/legendre.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

enum { PANEL = 64, DEGREES_PER_PANEL = 24, FEWEST = 40, ENOUGH = 400, BLOCK = 32 };

/* On [0, 1]. */
typedef struct rule {
  double *u, *w;
  size_t count;
} rule;

static cov_status make_rule(rule *r, size_t degree, arena *memory, cov_error *error) {
  size_t panels = (degree + DEGREES_PER_PANEL - 1) / DEGREES_PER_PANEL;
  double nodes[PANEL], weights[PANEL];
  *r = (rule){NUMBERS(memory, panels * PANEL), NUMBERS(memory, panels * PANEL), panels * PANEL};
  if (memory->failed || !gauss_rule(PANEL, nodes, weights)) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < r->count; i++) {
    size_t panel = i / PANEL;
    double angle = M_PI * ((double)panel + (1 + nodes[i % PANEL]) / 2) / (double)panels;
    r->u[i] = square(sin(angle / 2));
    r->w[i] = weights[i % PANEL] * M_PI / 4 * sin(angle) / (double)panels;
  }
  return COV_OK;
}

static double place(const cov_expansion *e, double u) {
  return fmin(e->from + (e->to - e->from) * u, e->to);
}

/* The polynomials that are orthonormal on [0, 1]. */
static void basis_at(double u, size_t size, double *out) {
  legendre_all(2 * u - 1, size, out);
  EACH (n, size) out[n] *= sqrt(2 * (double)n + 1);
}

void series_at(const cov_expansion *e, double x, double *work, double *out) {
  size_t size = e->series.stride;
  basis_at((x - e->from) / (e->to - e->from), size, work);
  for (size_t j = 0; j < e->count; j++) out[j] = dot(vector_at(e->series, j), work, size);
}

typedef struct projection {
  const rule *r;
  size_t first, size;
  const double *k; /* by row of the block: the kernel at the inner nodes */
  double
      *moments; /* by outer node: the integral from 0 to it of the kernel times each polynomial */
} projection;

COV_VECTOR static void project_row(const rule *r, double end, const double *k, size_t size,
                                   double *moments) {
  for (size_t first = 0; first < r->count; first += PANEL) {
    double t[PANEL], present[PANEL], previous[PANEL] = {0};
    EACH (i, PANEL) {
      t[i] = 2 * end * r->u[first + i] - 1;
      present[i] = end * r->w[first + i] * k[first + i];
    }
    for (size_t n = 0; n < size; n++) {
      double sum = 0;
#pragma omp simd reduction(+ : sum)
      for (size_t i = 0; i < PANEL; i++) {
        double next = legendre_next((double)n, t[i], present[i], previous[i]);
        sum += previous[i] = present[i];
        present[i] = next;
      }
      moments[n] += sum;
    }
  }
  EACH (n, size) moments[n] *= sqrt(2 * (double)n + 1);
}

static void project_share(void *context, int thread, int threads) {
  const projection *p = context;
  for (size_t i = (size_t)thread; i < BLOCK; i += (size_t)threads)
    project_row(p->r, p->r->u[p->first + i], p->k + i * p->r->count, p->size,
                p->moments + (p->first + i) * p->size);
}

/* Also sets the total. `outer` are the rule's nodes. */
static cov_status find_moments(cov_expansion *e, const prior_process *p, const rule *r,
                               const points *outer, size_t size, double *moments,
                               cov_error *error) {
  SCRATCH(scratch);
  size_t count = r->count;
  double *k = NUMBERS(&scratch, BLOCK * count), *y = NUMBERS(&scratch, count);
  points inner = points_new(&scratch, count, p->cov.columns);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t first = 0; first < count; first += BLOCK) {
    for (size_t i = 0; i < BLOCK; i++) {
      for (size_t j = 0; j < count; j++) y[j] = place(e, r->u[first + i] * r->u[j]);
      inner.count = 0;
      TRY(covariance_load(&p->cov, &inner, (incoming){y, count, 1}, error));
      points one = {outer->data + first + i, 1, outer->stride};
      fill_cross(&p->workers, all_terms(&p->cov), &one, &inner,
                 (matrix_view){k + i * count, count});
    }
    TRY(check_finite_kernel(k, BLOCK * count, error));
    run_shared(threads_for((double)(BLOCK * count * size) / 4, BLOCK), project_share,
               &(projection){r, first, size, k, moments});
  }
  fill_diagonal(&p->workers, all_terms(&p->cov), outer, y);
  e->total = (e->to - e->from) * dot(y, r->w, count);
  return COV_OK;
}

/* With `size` polynomials. */
static cov_status solve(cov_expansion *e, const prior_process *p, size_t size, size_t count,
                        cov_error *error) {
  SCRATCH(scratch);
  rule r;
  TRY(make_rule(&r, size, &scratch, error));
  double *x = NUMBERS(&e->memory, r.count), width = e->to - e->from;
  double *basis = NUMBERS(&scratch, r.count * size), *moments = NUMBERS(&scratch, r.count * size);
  matrix_view matrix = {NUMBERS(&scratch, size * size), size};
  e->loads = (vectors){NUMBERS(&e->memory, count * r.count), count, r.count};
  if (scratch.failed || e->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < r.count; i++) {
    x[i] = place(e, r.u[i]);
    basis_at(r.u[i], size, basis + i * size);
    cblas_dscal((int)size, r.w[i], basis + i * size, 1);
  }
  points outer;
  e->nodes = (cov_points){x, r.count, 1};
  TRY(process_load(p, x, r.count, &scratch, &outer, error));
  TRY(find_moments(e, p, &r, &outer, size, moments, error));
  int n = (int)size, nodes = (int)r.count;
  cblas_dsyr2k(CblasRowMajor, CblasLower, CblasTrans, n, nodes, width, basis, n, moments, n, 0,
               matrix.data, n);
  TRY(expansion_solve(e, matrix, size, count, &e->series, error));
  for (size_t j = 0; j < e->count; j++) {
    cblas_dscal(n, 1 / sqrt(width), vector_at(e->series, j), 1);
    cblas_dgemv(CblasRowMajor, CblasNoTrans, nodes, n, width / e->values[j], basis, n,
                vector_at(e->series, j), 1, 0, vector_at(e->loads, j), 1);
  }
  return COV_OK;
}

/* Adds to each error the change from the solution before. True if none matters. */
static bool compare(cov_expansion *e, const double *before) {
  bool settled = true;
  for (size_t j = 0; j < e->count; j++) {
    double change = fabs(e->values[j] - before[j]);
    settled &= change <= 1e-11 * e->values[j] + 2 * e->errors[j];
    e->errors[j] += change;
  }
  return settled;
}

cov_status cov_expansion_on_interval(const cov_kernel *kernel, double from, double to, size_t count,
                                     cov_expansion **expansion, cov_error *error) {
  if (!(from < to && isfinite(to - from)))
    return FAIL(error, COV_INVALID, "the interval from %.15g to %.15g is empty or not finite", from,
                to);
  if (count > COV_MOST_EIGENFUNCTIONS)
    return FAIL(error, COV_INVALID, "an expansion on an interval can have %d terms, not %zu",
                COV_MOST_EIGENFUNCTIONS, count);
  PROCESS(p);
  points ends;
  TRY(process_open(&p, kernel, (cov_points){&from, 1, 1}, error));
  TRY(process_load(&p, (double[]){from, to}, 2, &p.memory, &ends, error));
  SCOPED(expansion_release) cov_expansion *e = NULL;
  TRY(expansion_new(kernel, count, &e, error));
  e->from = from;
  e->to = to;
  /* Eigenfunction j has about j / 2 waves, and polynomials need pi degrees for each. */
  size_t size = FEWEST + count * 5 / 3;
  double before[COV_MOST_EIGENFUNCTIONS];
  for (bool is_first = true;; is_first = false, size += size / 2) {
    memcpy(before, e->values, count * sizeof *before);
    bool is_last = !is_first && size >= ENOUGH;
    cov_status status = solve(e, &p, size, count, error);
    /* Too few nodes may miss so much that the matrix is no covariance. */
    if (status == COV_NOT_DEFINITE && !is_last) continue;
    TRY(status);
    if ((compare(e, before) && !is_first) || is_last) break;
  }
  expansion_orient(e);
  *expansion = e;
  e = NULL;
  return COV_OK;
}
