/* A Newton step is generalised least squares on pseudo-observations, noise times force, with the
 * columns X that laplace.h describes. */
#include "base/parallel.h"
#include "likelihood/laplace.h"

#include <covary/system.h>
#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

static size_t columns_of(const cov_model *m) { return m->laplace->bent_count + m->mean.rank; }
static vectors basis_of(const cov_model *m) { return some_of(m->weights, 1, columns_of(m)); }

/* That of Student-t noise where the residual is zero. */
static double greatest_curvature(const laplace *l, size_t row) {
  return student_weight(l->data.df, l->given[row], 0);
}

static bool is_bent(const laplace *l, size_t row) {
  return l->curvature[row] < 1e-3 * greatest_curvature(l, row);
}

/* The weights move here, since their number now depends on the parameters. */
static cov_status make_room(cov_model *m, size_t bent, cov_error *error) {
  laplace *l = m->laplace;
  if (l->weights == m->weights.data && bent <= l->bent_room) return COV_OK;
  size_t room = bent + bent / 4, columns = room + m->mean.feature_count, stride = m->weights.stride;
  TRY(cov_check_memory(8 * (double)columns * (double)(stride + columns),
                       "Student-t noise with so many rows in its tails", error));
  SCRATCH(memory);
  size_t *rows = NEW(&memory, size_t, room);
  double *weights = NUMBERS(&memory, (1 + columns) * stride);
  double *root = NUMBERS(&memory, columns * columns), *parts = NUMBERS(&memory, columns);
  if (memory.failed) return OUT_OF_MEMORY(error);
  arena old = l->system_memory;
  l->system_memory = memory;
  memory = old;
  l->bent = rows;
  l->bent_room = room;
  l->weights = m->weights.data = weights;
  l->root = root;
  l->parts = parts;
  return COV_OK;
}

/* A step is a difference of terms as large as the pseudo-observations, so the noise is held down
 * where they would be huge. At the mode the force is zero, and that limit does nothing. */
static cov_status choose_noise(cov_model *m, bool bend, cov_error *error) {
  const double longest_step = 1e5, negligible = 1e-30;
  laplace *l = m->laplace;
  size_t n = model_rows(m), bent = 0;
  for (size_t i = 0; bend && i < n; i++) bent += is_bent(l, i);
  TRY(make_room(m, bent, error));
  l->bent_count = 0;
  for (size_t i = 0; i < n; i++) {
    double unit = family_unit(&l->data, i), precision = l->curvature[i];
    double least = (fabs(l->force[i]) / longest_step + negligible / unit) / unit;
    if (bend && is_bent(l, i)) {
      l->bent[l->bent_count++] = i;
      precision = greatest_curvature(l, i);
    }
    m->problem.noise[i] = 1 / (precision > least ? precision : least);
  }
  return COV_OK;
}

static void load_pseudo_observations(const cov_model *m, const double *force, double *out) {
  const double *noise = m->problem.noise;
  EACH (i, model_rows(m)) out[i] = noise[i] * force[i];
}

static void load_weights(cov_model *m) {
  const laplace *l = m->laplace;
  m->weights.count = 1 + columns_of(m);
  memset(m->weights.data, 0, m->weights.count * m->weights.stride * sizeof(double));
  load_pseudo_observations(m, l->force, m->weights.data);
  for (size_t j = 0; j < l->bent_count; j++) vector_at(basis_of(m), j)[l->bent[j]] = 1;
  for (size_t k = 0; k < m->mean.rank; k++)
    mean_feature(&m->mean, k, &m->problem.x, vector_at(basis_of(m), l->bent_count + k));
}

static cov_status whiten(cov_model *m, vectors b, double *log_det, cov_error *error) {
  solver_of(m)->factored = 0;
  cov_status status = plan_whiten(&m->plan, b, log_det, error);
  if (status != COV_NOT_DEFINITE) return status;
  if (has_outliers(m)) return model_explain_failure(m, error);
  return FAIL(error, status,
              "the covariance matrix is not positive definite at row %zu: the kernel's variance is "
              "too large for the precision of the data, or the kernel is not valid",
              row_number(m, solver_of(m)->failed_row));
}

cov_status newton_refactor(cov_model *m, cov_error *error) {
  return whiten(m, (vectors){0}, NULL, error);
}

/* Finds L from the whitened columns, and gives how many of its rows are sound. The log determinant
 * goes from that of A to that of I + K diag(curvature). */
static size_t factor_columns(cov_model *m) {
  laplace *l = m->laplace;
  vectors x = basis_of(m);
  int size = (int)x.count;
  m->log_det -= sum_of_logs(m->problem.noise, model_rows(m));
  if (size == 0) return 0;
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, size, (int)model_rows(m), 1, x.data,
              (int)x.stride, 0, l->root, size);
  for (size_t j = 0; j < l->bent_count; j++) {
    double noise = m->problem.noise[l->bent[j]], wanted = l->curvature[l->bent[j]];
    l->root[j * x.count + j] += wanted / (1 - wanted * noise);
    m->log_det += log(noise * (1 - wanted * noise));
  }
  int failed = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', size, l->root, size);
  return failed ? (size_t)failed - 1 : x.count;
}

/* As a coefficient heads for infinity, the rows that it rests on lose all their curvature. */
static cov_status check_coefficients(const cov_model *m, size_t sound, cov_error *error) {
  const double vanishing = 1e-10;
  const laplace *l = m->laplace;
  size_t n = model_rows(m), size = columns_of(m);
  for (size_t k = 0, j = l->bent_count; j < size; k++, j++) {
    mean_feature(&m->mean, k, &m->problem.x, l->trial);
    double least = has_outliers(m) ? 0 : vanishing * dot(l->trial, l->trial, n) / (double)n;
    if (j < sound && square(l->root[j * size + j]) > least) continue;
    const char *name = m->mean.features[m->mean.kept[k]].name;
    if (has_outliers(m))
      return FAIL(error, COV_INVALID, "the data cannot determine the mean's coefficient of %s",
                  name);
    return FAIL(
        error, COV_INVALID,
        "the mean has no finite estimate (see its coefficient '%s'), since %s; give a known "
        "mean such as \"zero\", or put the effect in the kernel",
        name,
        l->data.family == COV_BERNOULLI ? "it alone can tell the class of some rows"
                                        : "it alone can fit some counts that are all 0");
  }
  return COV_OK;
}

/* The bent rows' part of L belongs to the covariance, and the rest is the model's own triangle. */
static void share_out_factor(cov_model *m) {
  const laplace *l = m->laplace;
  size_t size = columns_of(m), bent = l->bent_count, rank = m->mean.rank;
  m->log_det_features = -2 * m->mean.log_volume;
  for (size_t j = 0; j < size; j++)
    *(j < bent ? &m->log_det : &m->log_det_features) += 2 * log(l->root[j * size + j]);
  for (size_t k = 0; k < rank; k++)
    memcpy(m->triangle + k * rank, l->root + (bent + k) * size + bent, (k + 1) * sizeof(double));
}

/* Completes a step whose alpha is A^-1 times the pseudo-observations. The force on a bent row acts
 * on its coefficient too. With `mend`, it also undoes what rounding has added to H' alpha. */
static void complete_step(cov_model *m, const double *force, bool mend) {
  laplace *l = m->laplace;
  vectors z = basis_of(m);
  size_t n = model_rows(m), size = z.count;
  double *f = l->step.f, *alpha = l->step.alpha, *parts = l->parts;
  const double *noise = m->problem.noise;
  for (size_t j = 0; j < size; j++) parts[j] = j < l->bent_count ? -force[l->bent[j]] : 0;
  for (size_t k = 0; mend && k < m->mean.rank; k++) {
    mean_feature(&m->mean, k, &m->problem.x, f);
    parts[l->bent_count + k] = dot(f, l->mode.alpha, n);
  }
  load_pseudo_observations(m, force, f);
  if (size > 0)
    cblas_dtrmv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)size, l->root,
                (int)size, parts, 1);
  for (size_t j = 0; j < size; j++) {
    parts[j] += dot(vector_at(z, j), f, n);
    add_scaled(alpha, -parts[j], vector_at(z, j), n);
  }
  EACH (i, n) f[i] -= noise[i] * alpha[i];
  if (size == 0) return;
  cblas_dtrmv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, (int)size, l->root, (int)size,
              parts, 1);
  for (size_t j = 0; j < l->bent_count; j++) f[l->bent[j]] -= parts[j];
  memcpy(l->step.beta, parts + l->bent_count, m->mean.rank * sizeof *parts);
}

/* Multiplies the whitened columns by L^-T. */
static cov_status make_basis(cov_model *m, bool *definite, cov_error *error) {
  laplace *l = m->laplace;
  vectors z = basis_of(m);
  int size = (int)z.count, n = (int)model_rows(m);
  LIMIT_THREADS(threads_for(square(size) * n / 20, m->problem.crew.size));
  size_t sound = factor_columns(m);
  *definite = l->bent_count == 0 || sound == z.count;
  if (!*definite) return COV_OK;
  TRY(check_coefficients(m, sound, error));
  share_out_factor(m);
  if (size > 0) {
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', size, l->root, size);
    cblas_dtrmm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, size, n, 1,
                l->root, size, z.data, (int)z.stride);
  }
  return COV_OK;
}

cov_status newton_factor(cov_model *m, bool bend, bool *definite, cov_error *error) {
  laplace *l = m->laplace;
  TRY(choose_noise(m, bend, error));
  load_weights(m);
  TRY(whiten(m, m->weights, &m->log_det, error));
  TRY(make_basis(m, definite, error));
  if (!*definite) return COV_OK;
  solver_of(m)->ops->whiten_transposed(solver_of(m), m->weights);
  memcpy(l->step.alpha, m->weights.data, model_rows(m) * sizeof(double));
  complete_step(m, l->force, true);
  return COV_OK;
}

void newton_step(cov_model *m, const double *force) {
  load_pseudo_observations(m, force, m->laplace->step.alpha);
  solver_of(m)->ops->divide(solver_of(m), m->laplace->step.alpha);
  complete_step(m, force, false);
}

/* By how many times a row's negative precision raises the variance of its own coefficient. */
double laplace_false_peak(const cov_model *m, size_t *row) {
  const double harmless = 4;
  const laplace *l = m->laplace;
  double greatest = 1;
  for (size_t j = 0; l && model_rows(m) > 0 && j < l->bent_count; j++) {
    double variance = 0, wanted = l->curvature[l->bent[j]];
    for (size_t k = j; k < l->bent_count; k++) variance += square(l->root[k * columns_of(m) + j]);
    double ratio = 1 - variance * wanted / (1 - wanted * m->problem.noise[l->bent[j]]);
    if (ratio <= greatest) continue;
    greatest = ratio;
    if (row) *row = l->bent[j];
  }
  return log(greatest / harmless);
}
