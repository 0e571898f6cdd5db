/* The Karhunen-Loeve expansion on given points, and what is done with one of either kind. */
#include "tools/study/expansion.h"

#include "base/random.h"

#include <covary/system.h>
#include <float.h>
#include <gsl/gsl_cblas.h>
#include <lapacke.h>

void cov_expansion_free(cov_expansion *expansion) {
  if (!expansion) return;
  cov_kernel_free(expansion->kernel);
  arena memory = expansion->memory;
  arena_free(&memory);
}

void expansion_release(cov_expansion **expansion) { cov_expansion_free(*expansion); }

cov_status expansion_new(const cov_kernel *kernel, size_t count, cov_expansion **made,
                         cov_error *error) {
  if (count == 0) return FAIL(error, COV_INVALID, "an expansion needs at least one term");
  arena memory = {0};
  cov_expansion *e = *made = NEW(&memory, cov_expansion, 1);
  if (!e) return OUT_OF_MEMORY(error);
  *e = (cov_expansion){memory, cov_kernel_retain(kernel)};
  e->values = NUMBERS(&e->memory, count);
  e->errors = NUMBERS(&e->memory, count);
  return e->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

cov_status expansion_solve(cov_expansion *e, matrix_view matrix, size_t size, size_t count,
                           vectors *eigenvectors, cov_error *error) {
  SCRATCH(scratch);
  *eigenvectors = (vectors){NUMBERS(&e->memory, count * size), count, size};
  double *values = NUMBERS(&scratch, size), least = 0;
  int *support = NEW(&scratch, int, 2 * size), n = (int)size, found = 0;
  /* LAPACKE prints if it cannot allocate these itself. They allow for blocks of 64 columns. */
  int room = (64 + 6) * n, integer_room = 10 * n;
  double *work = NUMBERS(&scratch, (size_t)room);
  int *integer_work = NEW(&scratch, int, (size_t)integer_room);
  if (scratch.failed || e->memory.failed) return OUT_OF_MEMORY(error);
  /* LAPACK gives the smallest first. */
  for (size_t i = 0; i < size; i++) {
    double *row = matrix.data + i * matrix.stride;
    if (first_not_finite(row, i + 1) <= i)
      return FAIL(error, COV_INVALID, "the kernel's values are too large to find its eigenvalues");
    EACH (j, i + 1) row[j] *= -1;
  }
  int failed = LAPACKE_dsyevr_work(
      LAPACK_COL_MAJOR, 'V', 'I', 'U', n, matrix.data, (int)matrix.stride, 0, 0, 1, (int)count, 0,
      &found, values, eigenvectors->data, n, support, work, room, integer_work, integer_room);
  if (failed || (size_t)found < count)
    return FAIL(error, COV_INVALID, "the kernel's eigenvalues could not be found");
  double rounding = (8 + sqrt((double)size)) * DBL_EPSILON * fabs(values[0]), sum = 0;
  e->count = 0;
  for (size_t j = 0; j < count; j++) {
    sum += e->values[j] = -values[j];
    e->errors[j] = rounding;
    e->count += e->values[j] > 4 * rounding;
    least = fmin(least, e->values[j]);
  }
  eigenvectors->count = e->count;
  if (least >= -1e-6 * e->values[0] && sum <= (1 + 1e-2) * e->total) return COV_OK;
  return FAIL(error, COV_NOT_DEFINITE,
              "the kernel is not positive definite here, or varies too finely for the interval "
              "(k:check() tests the first)");
}

void expansion_orient(cov_expansion *e) {
  for (size_t j = 0; j < e->count; j++) {
    double *load = vector_at(e->loads, j);
    int n = (int)e->nodes.rows;
    double peak = fabs(load[cblas_idamax(n, load, 1)]);
    size_t first = 0;
    while (fabs(load[first]) < peak / 1000) first++;
    if (load[first] > 0) continue;
    cblas_dscal(n, -1, load, 1);
    if (e->series.data) cblas_dscal((int)e->series.stride, -1, vector_at(e->series, j), 1);
  }
}

static cov_status keep_points(cov_expansion *e, cov_points at, cov_error *error) {
  cov_variable *variables = at.variables ? NEW(&e->memory, cov_variable, at.inputs) : NULL;
  for (size_t i = 0; variables && i < at.inputs; i++)
    variables[i].name = arena_string(&e->memory, at.variables[i].name);
  e->nodes = (cov_points){arena_copy(&e->memory, at.x, at.rows * at.inputs, sizeof *at.x), at.rows,
                          at.inputs, variables, at.metric};
  return e->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

cov_status cov_expansion_on_points(const cov_kernel *kernel, cov_points at, const double *weights,
                                   size_t count, cov_expansion **expansion, cov_error *error) {
  size_t n = at.rows;
  if (n == 0) return FAIL(error, COV_INVALID, "an expansion needs at least one point");
  count = smaller(count, n);
  TRY(cov_check_memory(8 * (double)n * (double)(n + count), "an expansion on so many points",
                       error));
  PROCESS(p);
  TRY(process_open(&p, kernel, at, error));
  double *roots = NUMBERS(&p.memory, n);
  if (!roots) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) {
    roots[i] = weights ? sqrt(weights[i]) : 1;
    if (!isfinite(roots[i]))
      return FAIL(error, COV_INVALID, "weight %zu must be finite, and not negative", i + 1);
  }
  SCOPED(expansion_release) cov_expansion *e = NULL;
  matrix_view k;
  TRY(expansion_new(kernel, count, &e, error));
  TRY(process_matrix(&p, at.x, n, &p.memory, &k, error));
  TRY(keep_points(e, at, error));
  for (size_t i = 0; i < n; i++) {
    double *row = k.data + i * k.stride;
    EACH (j, i + 1) row[j] *= roots[i] * roots[j];
    e->total += row[i];
  }
  TRY(expansion_solve(e, k, n, count, &e->loads, error));
  for (size_t j = 0; j < e->count; j++)
    EACH (i, n) vector_at(e->loads, j)[i] *= roots[i] / e->values[j];
  expansion_orient(e);
  *expansion = e;
  e = NULL;
  return COV_OK;
}

cov_eigenvalues cov_expansion_values(const cov_expansion *expansion) {
  return (cov_eigenvalues){expansion->count, expansion->values, expansion->errors,
                           expansion->total};
}

/* ---- Evaluation ---- */

enum { BLOCK = 128 };

/* For a block of points: row i of `out` gets every eigenfunction at point i. */
static cov_status evaluate_block(const cov_expansion *e, const prior_process *p,
                                 const points *nodes, const points *x, matrix_view work,
                                 double *out, cov_error *error) {
  size_t inside = 0;
  const double *places = column(x, 0);
  for (size_t i = 0; e->series.data && i < x->count; i++)
    inside += places[i] >= e->from && places[i] <= e->to;
  if (inside < x->count) {
    fill_cross(&p->workers, all_terms(&p->cov), x, nodes, work);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)x->count, (int)e->count,
                (int)nodes->count, 1, work.data, (int)work.stride, e->loads.data,
                (int)e->loads.stride, 0, out, (int)e->count);
  }
  for (size_t i = 0; inside && i < x->count; i++)
    if (places[i] >= e->from && places[i] <= e->to)
      series_at(e, places[i], work.data, out + i * e->count);
  return check_finite_kernel(out, x->count * e->count, error);
}

/* Row i of `out` gets the sum of the eigenfunctions with row i of `mix`, or without that, the
 * eigenfunction i. */
static cov_status evaluate(const cov_expansion *e, const double *x, size_t rows, vectors mix,
                           double *out, cov_error *error) {
  PROCESS(p);
  points nodes, at;
  TRY(process_open(&p, e->kernel, e->nodes, error));
  TRY(process_load(&p, e->nodes.x, e->nodes.rows, &p.memory, &nodes, error));
  TRY(process_load(&p, x, rows, &p.memory, &at, error));
  matrix_view work = {NUMBERS(&p.memory, BLOCK * nodes.stride), nodes.stride};
  double *block = NUMBERS(&p.memory, BLOCK * e->count);
  if (p.memory.failed) return OUT_OF_MEMORY(error);
  for (size_t first = 0; first < rows; first += BLOCK) {
    points some = points_part(&at, first, smaller(BLOCK, rows - first));
    if (e->count) TRY(evaluate_block(e, &p, &nodes, &some, work, block, error));
    for (size_t j = 0; j < mix.count; j++)
      for (size_t i = 0; i < some.count; i++) {
        const double *phi = block + i * e->count;
        out[j * rows + first + i] = mix.data ? dot(vector_at(mix, j), phi, e->count) : phi[j];
      }
  }
  return COV_OK;
}

cov_status cov_expansion_functions(const cov_expansion *expansion, const double *x, size_t rows,
                                   double *functions, cov_error *error) {
  return evaluate(expansion, x, rows, (vectors){NULL, expansion->count}, functions, error);
}

cov_status cov_expansion_sample(const cov_expansion *expansion, const double *x, size_t rows,
                                size_t count, uint64_t seed, double *draws, cov_error *error) {
  size_t terms = expansion->count;
  TRY(cov_check_memory(8 * (double)count * (double)terms, "so many draws", error));
  SCRATCH(scratch);
  vectors mix = {NUMBERS(&scratch, count * terms), count, terms};
  gsl_rng *generator = random_new(&scratch, seed, 0);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count * terms; i++)
    mix.data[i] = gsl_ran_gaussian_ziggurat(generator, sqrt(expansion->values[i % terms]));
  return evaluate(expansion, x, rows, mix, draws, error);
}
