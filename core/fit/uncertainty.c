/* Standard errors, from differences of the exact gradient. Those cost a gradient for each
 * parameter, so where that is dear the information matrix serves, which agrees with them on many
 * rows. */
#include "fit/constants.h"
#include "fit/record.h"
#include "fit/rungs.h"
#include "model/start/starts.h"

#include <lapacke.h>
#include <string.h>

cov_status sound_space(const data_scales *s, space *sp, arena *memory, cov_error *error) {
  const cov_model *m = s->model;
  TRY(space_new(sp, s, m->fit->summary.method, false, m->params.values, memory, error));
  size_t size = 0;
  for (size_t k = 0; k < sp->size; k++)
    if (!m->fit->doubtful[sp->coordinates[k].param]) sp->coordinates[size++] = sp->coordinates[k];
  sp->size = size;
  return COV_OK;
}

static cov_status gradient_at(objective *f, const double *u, double *gradient, cov_error *error) {
  double value;
  TRY(objective_value(f, u, &value, error));
  return objective_gradient(f, gradient, error);
}

/* Each step is a small part of the coordinate's own error, which `estimate` tells roughly. */
static cov_status negative_hessian(objective *f, double *u, const double *estimate, double *hessian,
                                   double *centre, cov_error *error) {
  size_t size = f->space->size;
  TRY(gradient_at(f, u, centre, error));
  for (size_t k = 0; k < size; k++) {
    cov_progress progress = {"standard errors", k, size, NAN};
    TRY(monitor_poll(f->model->problem.monitor, progress, error));
    double here = u[k], step = HESSIAN_STEP / sqrt(fmax(estimate[k * size + k], 1)),
           *row = hessian + k * size;
    if (here + step > f->space->coordinates[k].high) step = -step;
    u[k] = here + step;
    TRY(gradient_at(f, u, row, error));
    for (size_t j = 0; j < size; j++) row[j] = (centre[j] - row[j]) / (u[k] - here);
    u[k] = here;
  }
  for (size_t k = 0; k < size; k++)
    for (size_t j = 0; j < k; j++)
      hessian[k * size + j] = (hessian[k * size + j] + hessian[j * size + k]) / 2;
  return COV_OK;
}

bool invert_definite(double *matrix, size_t size) {
  return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)size, matrix, (int)size) == 0 &&
         LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', (int)size, matrix, (int)size) == 0;
}

static cov_status find_errors(cov_model *m, const double *values, double *errors,
                              cov_error *error) {
  SCRATCH(scratch);
  space sp;
  data_scales s;
  TRY(data_scales_measure(&s, m, &scratch, error));
  TRY(set_variance_ranges(&s, error));
  model_set_values(m, values);
  TRY(sound_space(&s, &sp, &scratch, error));
  size_t size = sp.size;
  objective f = objective_new(&sp, m, &scratch);
  f.slack = 0;
  double *u = NUMBERS(&scratch, size), *centre = NUMBERS(&scratch, size), value;
  double *estimate = NUMBERS(&scratch, size * size), *hessian = NUMBERS(&scratch, size * size);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < m->params.count; i++) errors[i] = NAN;
  if (size == 0) return COV_OK;
  space_point(&sp, values, u);
  cov_status status = objective_value(&f, u, &value, error);
  FREEZE(m);
  if (status == COV_OK) status = objective_curvature(&f, estimate, error);
  if (status == COV_OK && evaluation_cost(m) > DEAR_EVALUATION)
    hessian = estimate;
  else if (status == COV_OK)
    status = negative_hessian(&f, u, estimate, hessian, centre, error);
  /* At the edge of what can be evaluated, or short of a maximum, there are no errors to give. */
  if (status != COV_OK) return is_bad_point(status) ? COV_OK : status;
  if (!invert_definite(hessian, size)) return COV_OK;
  for (size_t k = 0; k < size; k++) {
    const coordinate *c = &sp.coordinates[k];
    errors[c->param] = sqrt(hessian[k * size + k]) * coordinate_slope(c, values[c->param]);
  }
  return COV_OK;
}

cov_status cov_model_standard_errors(cov_model *model, double *errors, cov_error *error) {
  if (model->composite) return composite_by_param(model, cov_model_standard_errors, errors, error);
  fit_record *record = model->fit;
  size_t count = model->params.count;
  if (!record) return FAIL(error, COV_INVALID, "standard errors need a model as a fit left it");
  if (!record->standard_errors) {
    SCRATCH(scratch);
    double *values = arena_copy(&scratch, model->params.values, count, sizeof *values);
    if (!values) return OUT_OF_MEMORY(error);
    cov_status status = find_errors(model, values, errors, error);
    model_set_values(model, values);
    TRY(status);
    record->standard_errors = arena_copy(&record->memory, errors, count, sizeof *errors);
    return COV_OK;
  }
  memcpy(errors, record->standard_errors, count * sizeof *errors);
  return COV_OK;
}
