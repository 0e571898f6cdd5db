#include "fit/mcmc/t_mixture.h"

#include "base/special.h"
#include "base/vector.h"
#include "fit/mcmc/tune.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

double shape_log_volume(const double *shape, size_t size) {
  double sum = 0;
  for (size_t i = 0; i < size; i++) sum += log(shape[i * size + i]);
  return sum;
}

void t_mixture_settle(t_mixture *q) {
  double half = (double)q->size / 2, total = 0;
  double constant = log_gamma_ratio(PROPOSAL_DF / 2, half) - half * log(PROPOSAL_DF * M_PI);
  for (size_t k = 0; k < q->count; k++) total += q->weights[k];
  for (size_t k = 0; k < q->count; k++) {
    q->weights[k] /= total;
    q->log_factors[k] = log(q->weights[k]) + constant - shape_log_volume(q->shapes[k], q->size);
  }
}

void t_mixture_whiten(const t_mixture *q, size_t k, const double *u, double *z) {
  for (size_t i = 0; i < q->size; i++) {
    const double *row = q->shapes[k] + i * q->size;
    z[i] = (u[i] - q->centres[k][i] - dot(row, z, i)) / row[i];
  }
}

void t_mixture_place(const t_mixture *q, size_t k, double *z) {
  for (size_t i = q->size; i-- > 0;)
    z[i] = q->centres[k][i] + dot(q->shapes[k] + i * q->size, z, i + 1);
}

double t_mixture_log_density(const t_mixture *q, const double *u, double *shares, double *work) {
  double highest = -INFINITY, total = 0, power = (PROPOSAL_DF + (double)q->size) / 2;
  for (size_t k = 0; k < q->count; k++) {
    t_mixture_whiten(q, k, u, work);
    shares[k] = q->log_factors[k] - power * log1p(dot(work, work, q->size) / PROPOSAL_DF);
    highest = fmax(highest, shares[k]);
  }
  for (size_t k = 0; k < q->count; k++) total += shares[k] = exp(shares[k] - highest);
  for (size_t k = 0; k < q->count; k++) shares[k] /= total;
  return highest + log(total);
}

size_t pick_index(const double *weights, size_t count, gsl_rng *generator) {
  if (count == 1) return 0;
  double total = 0;
  for (size_t k = 0; k < count; k++) total += weights[k];
  double left = total * gsl_rng_uniform_pos(generator);
  size_t k = 0;
  while (k + 1 < count && (left -= weights[k]) > 0) k++;
  return k;
}

void t_mixture_draw(const t_mixture *q, gsl_rng *generator, double *u) {
  size_t k = pick_index(q->weights, q->count, generator);
  double scale = sqrt(PROPOSAL_DF / gsl_ran_chisq(generator, PROPOSAL_DF));
  for (size_t i = 0; i < q->size; i++) u[i] = gsl_ran_gaussian_ziggurat(generator, scale);
  t_mixture_place(q, k, u);
}

t_mixture t_mixture_copy(const t_mixture *q, arena *memory) {
  t_mixture copy = *q;
  for (size_t k = 0; k < q->count; k++) {
    copy.centres[k] = arena_copy(memory, q->centres[k], q->size, sizeof(double));
    copy.shapes[k] = arena_copy(memory, q->shapes[k], q->size * q->size, sizeof(double));
  }
  return copy;
}

moments moments_new(size_t size, arena *memory) {
  return (moments){0, NUMBERS(memory, size), NUMBERS(memory, size * size)};
}

void moments_add(moments *m, const t_mixture *q, size_t k, const double *u, double weight,
                 double *work) {
  t_mixture_whiten(q, k, u, work);
  m->weight += weight;
  add_scaled(m->sum, weight, work, q->size);
  for (size_t i = 0; i < q->size; i++)
    add_scaled(m->squares + i * q->size, weight * work[i], work, i + 1);
}

void t_mixture_refit(t_mixture *q, size_t k, moments *m, double draws) {
  size_t size = q->size;
  double trust = (5 + (double)smaller(size, MOST_CORRELATED)) * m->weight / draws;
  double total = m->weight + trust;
  for (size_t i = 0; i < size; i++) {
    double *row = m->squares + i * size;
    m->sum[i] /= total;
    row[i] += trust;
    for (size_t j = 0; j <= i; j++)
      row[j] = j < i && size > MOST_CORRELATED ? 0 : row[j] / total - m->sum[i] * m->sum[j];
  }
  if (!factorise_lower(m->squares, size)) return;
  t_mixture_place(q, k, m->sum);
  memcpy(q->centres[k], m->sum, size * sizeof *m->sum);
  cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, (int)size,
              (int)size, 1, m->squares, (int)size, q->shapes[k], (int)size);
}
