/* The cuts of ordered classes stand for the mean's constant. They are parameters, so the posterior
 * takes them as known, and a term that is far from 0 would then seem to be known as well as the
 * level of f is. Unless a cut is fixed, the errors should be those that a free constant gives. */
#include "model/model.h"

#include <gsl/gsl_cblas.h>

static bool has_free_cuts(const cov_model *m) {
  bool is_free = m->mean.has_cuts;
  for (size_t k = 0; k < m->observed.param_count; k++) {
    const parameter *param = &m->params.list[m->observed.slots[k]];
    is_free &= param->def.role != COV_ROLE_CUT || !param->spec.fixed;
  }
  return is_free;
}

/* Replaces the one vector by A^-1 times it. The solver may work in memory of its own. */
static cov_status divide(const cov_model *m, vectors b, cov_error *error) {
  TRY(model_reach(m, WEIGHTS_KNOWN, true, error));
  solver *s = solver_of(m);
  cov_status status = COV_OK;
  pthread_mutex_lock((pthread_mutex_t *)&m->lock);
  if (s->ops->divide_all)
    status = s->ops->divide_all(s, b, error);
  else
    s->ops->divide(s, b.data);
  pthread_mutex_unlock((pthread_mutex_t *)&m->lock);
  return status;
}

/* With c = U'1, a unit of the constant moves the coefficients by T^-1 c, and its own precision,
 * given that they follow, is 1'A^-1 1 - c'c. */
cov_status allow_for_cuts(const cov_model *m, cov_coefficient *coefficients, cov_error *error) {
  const latent_posterior *p = &m->posterior;
  size_t n = model_rows(m), rank = m->mean.rank;
  if (rank == 0 || !has_free_cuts(m)) return COV_OK;
  SCRATCH(scratch);
  vectors ones = {NUMBERS(&scratch, p->weights.stride), 1, p->weights.stride};
  double *moves = NUMBERS(&scratch, rank), precision = 0;
  if (scratch.failed) return OUT_OF_MEMORY(error);
  EACH (i, n) ones.data[i] = 1;
  for (size_t k = 0; k < rank; k++)
    moves[k] = dot(ones.data, vector_at(p->weights, p->weights.count - rank + k), n);
  TRY(divide(m, ones, error));
  for (size_t i = 0; i < n; i++) precision += ones.data[i];
  precision -= dot(moves, moves, rank);
  cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, (int)rank, p->triangle,
              (int)rank, moves, 1);
  for (size_t k = 0; k < rank; k++) {
    double *own = &coefficients[m->mean.kept[k]].standard_error;
    *own = precision > 0 ? sqrt(square(*own) + square(moves[k]) / precision) : NAN;
  }
  return COV_OK;
}
