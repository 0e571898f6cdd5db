/* A Newton step is generalised least squares on pseudo-observations, which are the noise times the
 * slope of the log posterior (`force`), with the columns X that laplace.h describes. */
#include "base/parallel.h"
#include "inference/laplace/laplace.h"

#include <covary/system.h>
#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

static size_t columns_of(const latent_posterior *p) {
  return state_of(p)->nonconcave_count + p->design.rank;
}
static vectors basis_of(const latent_posterior *p) { return some_of(p->weights, 1, columns_of(p)); }

/* The curvature is about greatest where the row alone would put f. */
static double greatest_curvature(const latent_posterior *p, size_t row) {
  if (!has_heavy_tails(p->family)) return state_of(p)->guess_precision[row];
  return p->family->bounding_curvature(&p->data, p->data.noise[row], 0);
}

static bool is_nonconcave(const latent_posterior *p, size_t row) {
  double least = has_heavy_tails(p->family) ? 1e-3 * greatest_curvature(p, row) : 0;
  return state_of(p)->curvature[row] < least;
}

/* Allocates the weights anew, since the number of non-concave rows depends on the parameters. */
static cov_status make_room(latent_posterior *p, size_t nonconcave, cov_error *error) {
  laplace *l = state_of(p);
  if (l->weights == p->weights.data && nonconcave <= l->nonconcave_room) return COV_OK;
  size_t room = nonconcave + nonconcave / 4, columns = room + p->design.most,
         stride = p->weights.stride;
  TRY(cov_check_memory(8 * (double)columns * (double)(stride + columns),
                       "noise with so many rows in its tails", error));
  SCRATCH(memory);
  size_t *rows = NEW(&memory, size_t, room);
  double *weights = NUMBERS(&memory, (1 + columns) * stride);
  double *root = NUMBERS(&memory, columns * columns), *parts = NUMBERS(&memory, columns);
  if (memory.failed) return OUT_OF_MEMORY(error);
  arena old = l->system_memory;
  l->system_memory = memory;
  memory = old;
  l->nonconcave = rows;
  l->nonconcave_room = room;
  l->weights = p->weights.data = weights;
  l->root = root;
  l->parts = parts;
  return COV_OK;
}

/* A step is a difference of terms as large as the pseudo-observations, so the noise is held down
 * where they would be huge. At the mode the force is zero, and that limit does nothing. */
static inline double noise_for(double precision, double force, double unit) {
  const double longest_step = 1e5, negligible = 1e-30;
  double least = (fabs(force) / longest_step + negligible / unit) / unit;
  return 1 / (precision > least ? precision : least);
}

static cov_status choose_noise(latent_posterior *p, bool bend, cov_error *error) {
  laplace *l = state_of(p);
  size_t n = p->data.count, nonconcave = 0;
  bool signs = bend && p->plan->settled && p->plan->current->ops->takes_negative_noise;
  for (size_t i = 0; bend && !signs && i < n; i++) nonconcave += is_nonconcave(p, i);
  TRY(make_room(p, nonconcave, error));
  double *noise = problem_of(p)->noise;
  const double *force = l->force, *curvature = l->curvature, *scales = p->data.noise;
  double unit = unit_of(p->family, p->data.params, 1);
  if (scales)
    EACH (i, n) noise[i] = noise_for(curvature[i], force[i], sqrt(scales[i]));
  else
    EACH (i, n) noise[i] = noise_for(curvature[i], force[i], unit);
  problem_of(p)->negative_noise = false;
  for (size_t i = 0; signs && i < n; i++) {
    if (!(curvature[i] < 0)) continue;
    noise[i] = -noise_for(-curvature[i], force[i], unit_at(p, i));
    problem_of(p)->negative_noise = true;
  }
  l->nonconcave_count = 0;
  for (size_t i = 0; l->nonconcave_count < nonconcave; i++) {
    if (!is_nonconcave(p, i)) continue;
    l->nonconcave[l->nonconcave_count++] = i;
    noise[i] = noise_for(greatest_curvature(p, i), force[i], unit_at(p, i));
  }
  return COV_OK;
}

static void load_pseudo_observations(const latent_posterior *p, const double *force, double *out) {
  const double *noise = problem_of(p)->noise;
  EACH (i, p->data.count) out[i] = noise[i] * force[i];
}

static void load_weights(latent_posterior *p) {
  const laplace *l = state_of(p);
  p->weights.count = 1 + columns_of(p);
  memset(p->weights.data, 0, p->weights.count * p->weights.stride * sizeof(double));
  load_pseudo_observations(p, l->force, p->weights.data);
  for (size_t j = 0; j < l->nonconcave_count; j++) vector_at(basis_of(p), j)[l->nonconcave[j]] = 1;
  for (size_t k = 0; k < p->design.rank; k++)
    design_column(p, k, vector_at(basis_of(p), l->nonconcave_count + k));
}

/* Finds L from X' A^-1 X, and gives how many of its rows are sound. The log determinant
 * goes from that of A to that of I + K diag(curvature). */
static size_t factor_columns(latent_posterior *p) {
  laplace *l = state_of(p);
  vectors x = basis_of(p);
  int size = (int)x.count;
  EACH (i, p->data.count) l->trial[i] = fabs(problem_of(p)->noise[i]);
  p->log_det -= sum_of_logs(l->trial, p->data.count);
  if (size == 0) return 0;
  for (size_t j = 0; j < l->nonconcave_count; j++) {
    double noise = problem_of(p)->noise[l->nonconcave[j]], wanted = l->curvature[l->nonconcave[j]];
    l->root[j * x.count + j] += wanted / (1 - wanted * noise);
    p->log_det += log(noise * (1 - wanted * noise));
  }
  int failed = LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', size, l->root, size);
  return failed ? (size_t)failed - 1 : x.count;
}

/* As a coefficient heads for infinity, the rows that it rests on lose all their curvature. */
static cov_status check_coefficients(const latent_posterior *p, size_t sound, cov_error *error) {
  const double vanishing = 1e-10;
  const laplace *l = state_of(p);
  size_t n = p->data.count, size = columns_of(p);
  for (size_t k = 0, j = l->nonconcave_count; j < size; k++, j++) {
    design_column(p, k, l->trial);
    double least = p->family->separation ? vanishing * dot(l->trial, l->trial, n) / (double)n : 0;
    if (j >= sound || !(square(l->root[j * size + j]) > least))
      return refuse_coefficient(p, k, error);
  }
  return COV_OK;
}

/* The non-concave rows' part of L belongs to the covariance, and the rest to `triangle`. */
static void share_out_factor(latent_posterior *p) {
  const laplace *l = state_of(p);
  size_t size = columns_of(p), nonconcave = l->nonconcave_count, rank = p->design.rank;
  p->log_det_features = -2 * p->design.log_volume;
  for (size_t j = 0; j < size; j++)
    *(j < nonconcave ? &p->log_det : &p->log_det_features) += 2 * log(l->root[j * size + j]);
  for (size_t k = 0; k < rank; k++)
    memcpy(p->triangle + k * rank, l->root + (nonconcave + k) * size + nonconcave,
           (k + 1) * sizeof(double));
}

/* Completes a step whose alpha is A^-1 times the pseudo-observations. The slope at a non-concave
 * row acts on its coefficient too. With `mend`, it also undoes what rounding has added to H'
 * alpha. */
static void complete_step(latent_posterior *p, const double *force, bool mend) {
  laplace *l = state_of(p);
  vectors z = basis_of(p);
  size_t n = p->data.count, size = l->holds_coefficients ? l->nonconcave_count : z.count;
  double *f = l->step.f, *alpha = l->step.alpha, *parts = l->parts;
  const double *noise = problem_of(p)->noise;
  for (size_t j = 0; j < size; j++)
    parts[j] = j < l->nonconcave_count ? -force[l->nonconcave[j]] : 0;
  for (size_t k = 0; mend && k < p->design.rank; k++) {
    design_column(p, k, f);
    parts[l->nonconcave_count + k] = dot(f, l->mode.alpha, n);
  }
  memset(l->step.beta, 0, p->design.rank * sizeof *parts);
  load_pseudo_observations(p, force, f);
  if (size > 0)
    cblas_dtrmv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, (int)size, l->root,
                (int)z.count, parts, 1);
  for (size_t j = 0; j < size; j++) {
    parts[j] += dot(vector_at(z, j), f, n);
    add_scaled(alpha, -parts[j], vector_at(z, j), n);
  }
  EACH (i, n) f[i] -= noise[i] * alpha[i];
  if (size == 0) return;
  cblas_dtrmv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, (int)size, l->root, (int)z.count,
              parts, 1);
  for (size_t j = 0; j < l->nonconcave_count; j++) f[l->nonconcave[j]] -= parts[j];
  memcpy(l->step.beta, parts + l->nonconcave_count, (size - l->nonconcave_count) * sizeof *parts);
}

/* Multiplies A^-1 X by L^-T. */
static cov_status make_basis(latent_posterior *p, bool *definite, cov_error *error) {
  laplace *l = state_of(p);
  vectors z = basis_of(p);
  int size = (int)z.count, n = (int)p->data.count;
  LIMIT_THREADS(threads_for(square(size) * n / 20, problem_of(p)->workers.size));
  size_t sound = factor_columns(p);
  *definite = (l->nonconcave_count == 0 && !problem_of(p)->negative_noise) || sound == z.count;
  if (!*definite) return COV_OK;
  TRY(check_coefficients(p, sound, error));
  share_out_factor(p);
  if (size > 0) {
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', size, l->root, size);
    cblas_dtrmm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, size, n, 1,
                l->root, size, z.data, (int)z.stride);
  }
  return COV_OK;
}

cov_status newton_factor(latent_posterior *p, bool bend, bool *definite, cov_error *error) {
  laplace *l = state_of(p);
  l->followed = false;
  TRY(choose_noise(p, bend, error));
  load_weights(p);
  p->plan->current->factored = 0;
  cov_status status = posterior_solve(p, p->weights, l->root, &p->log_det, error);
  *definite = status != COV_NOT_DEFINITE || !problem_of(p)->negative_noise;
  if (!*definite) return COV_OK;
  TRY(status);
  TRY(make_basis(p, definite, error));
  if (!*definite) return COV_OK;
  memcpy(l->step.alpha, p->weights.data, p->data.count * sizeof(double));
  complete_step(p, l->force, !l->holds_coefficients);
  return COV_OK;
}

void newton_step(latent_posterior *p, const double *force) {
  load_pseudo_observations(p, force, state_of(p)->step.alpha);
  p->plan->current->ops->divide(p->plan->current, state_of(p)->step.alpha);
  complete_step(p, force, false);
}

/* Where a mode is about to vanish, the posterior is flat in one direction, and the evidence has a
 * false peak of unlimited height. It shows in how many times a row's negative precision raises the
 * variance of its own coefficient. */
double laplace_false_peak(const latent_posterior *p, size_t *row) {
  const double harmless = 4;
  const laplace *l = state_of(p);
  double greatest = 1;
  solver *s = p->plan->current;
  if (p->data.count > 0 && problem_of(p)->negative_noise &&
      s->ops->inverse_diagonal(s, p->spare, NULL) == COV_OK)
    for (size_t i = 0; i < p->data.count; i++) {
      double ratio = problem_of(p)->noise[i] * p->spare[i];
      if (l->curvature[i] >= 0) continue;
      ratio *= 1 - l->curvature[i] / greatest_curvature(p, i);
      if (ratio <= greatest) continue;
      greatest = ratio;
      if (row) *row = i;
    }
  for (size_t j = 0; p->data.count > 0 && j < l->nonconcave_count; j++) {
    double variance = 0, wanted = l->curvature[l->nonconcave[j]];
    for (size_t k = j; k < l->nonconcave_count; k++)
      variance += square(l->root[k * columns_of(p) + j]);
    double ratio = 1 - variance * wanted / (1 - wanted * problem_of(p)->noise[l->nonconcave[j]]);
    if (ratio <= greatest) continue;
    greatest = ratio;
    if (row) *row = l->nonconcave[j];
  }
  return log(greatest / harmless);
}
