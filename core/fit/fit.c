/* A whole fit: measure the data's scales, maximise from many starts, and record what was found. */
#include "fit/constants.h"
#include "fit/multistart.h"
#include "fit/record.h"
#include "fit/trial.h"
#include "fit/varying.h"
#include "model/average.h"
#include "model/start/starts.h"

#include <covary/average.h>
#include <string.h>

static void move_to(cov_model *m, objective *f, const optimum *top) {
  space_values(f->space, &m->params, top->u, top->scale, f->values);
  model_set_values(m, f->values);
  for (size_t i = 0; i < m->params.count; i++) m->chosen[i] = true;
  model_forget_fit(m);
}

static cov_status conclude(const data_scales *s, objective *f, optimum *top, const pool *maxima,
                           cov_effort effort, cov_error *error) {
  cov_model *m = s->model;
  /* A final fit steps back from a nearly singular A, which other rounding could spoil. */
  bool is_final = effort == COV_WHOLE_FIT || effort == COV_FINISH;
  if (is_final && top->at_edge && shorten_lengths(f, top->u, EDGE_MARGIN))
    TRY(evaluate_start(f, top, error));
  SCRATCH(memory);
  cov_fit summary = {.method = f->space->method,
                     .objective = top->value,
                     .converged = top->converged,
                     .evaluations = larger(1, f->evaluations)};
  TRY(find_rivals(f, maxima, top, &memory, &summary, error));
  move_to(m, f, top);
  TRY(record_start(m, summary, &memory, error));
  return is_final ? diagnose(s, f->space, top, error) : COV_OK;
}

/* `start` holds the model's values. Gives whether the model has moved for good. */
static cov_status fit_from(cov_model *m, double *start, cov_effort effort, cov_fit_options options,
                           bool *moved, cov_error *error) {
  SCRATCH(scratch);
  data_scales s;
  space sp;
  const fit_record *earlier = m->fit;
  TRY(data_scales_measure(&s, m, &scratch, error));
  if (effort != COV_WHOLE_FIT) narrow_ranges(&s);
  TRY(set_variance_ranges(&s, error));
  /* Starting values are made again, as rows may have been added since the last. */
  TRY(propose(&s, (proposal){NULL, m->chosen}, start, error));
  model_set_values(m, start);
  TRY(model_reach(m, NOTHING_KNOWN, false, error));
  TRY(plan_rank(&m->plan, error));
  TRY(space_new(&sp, &s, options.method, true, start, &scratch, error));
  objective f = objective_new(&sp, m, &scratch);
  optimum top = {NUMBERS(&scratch, sp.size), -INFINITY, 1};
  bool lengths_may_swap = m->kernel.leaf_count > 1 || leaf_is_rotated(m->kernel.leaves[0]);
  pool maxima = {&sp, &m->params, &scratch, lengths_may_swap};
  if (scratch.failed) return OUT_OF_MEMORY(error);

  cov_status status = effort == COV_WHOLE_FIT
                          ? multistart_maximise(&s, &f, start, options, &top, &maxima, error)
                          : trial_fit(&s, &f, start, effort, options.seed, &top, error);
  if (status == COV_OK && isinf(top.value)) {
    /* No start could be evaluated, so the caller's own is evaluated again to report the cause. */
    model_set_values(m, start);
    TRY(model_gradient(m, 1, false, f.gradient, error));
    return FAIL(error, COV_INVALID, "no start has a finite objective; check the priors and bounds");
  }
  bool left_range = status == COV_OK && !top.converged && f.declined.status == COV_DECLINED;
  if (status == COV_OK && !left_range) status = conclude(&s, &f, &top, &maxima, effort, error);
  const candidate *only = m->plan.candidates;
  if (status == COV_INVALID && m->plan.asked && only->obstacle.status == COV_DECLINED) {
    left_range = true;
    f.declined = only->obstacle;
  }
  if (left_range)
    status =
        FAIL(error, COV_INVALID,
             "the fit moved out of the %s solver's range, to where %s; give solver=\"auto\", or "
             "fix or bound the parameters that led there",
             only->ops->name, f.declined.message);
  *moved = status == COV_OK || (status == COV_CANCELLED && isfinite(top.value));
  if (*moved && status != COV_OK) move_to(m, &f, &top);
  if (!*moved && m->fit != earlier) model_forget_fit(m);
  return status;
}

static cov_status fit_params(cov_model *model, cov_effort effort, cov_fit_options options,
                             cov_error *error) {
  if (model_rows(model) == 0) return FAIL(error, COV_INVALID, "the model has no rows to fit");
  if (options.method > COV_REML) return FAIL(error, COV_INVALID, "unknown method of fitting");
  if (!options.has_restarts) options.restarts = 0;
  if (options.restarts > MOST_RESTARTS)
    return FAIL(error, COV_INVALID, "a fit can have at most %d restarts", MOST_RESTARTS);
  SCRATCH(scratch);
  double *before = arena_copy(&scratch, model->params.values, model->params.count, sizeof *before);
  double *start = arena_copy(&scratch, before, model->params.count, sizeof *start);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  bool moved = false;
  cov_status status = fit_from(model, start, effort, options, &moved, error);
  if (!moved) model_set_values(model, before);
  return status;
}

cov_status model_fit_params(cov_model *model, cov_fit_options options, cov_error *error) {
  return fit_params(model, COV_WHOLE_FIT, options, error);
}

static cov_status fit_all(cov_model *m, cov_effort effort, cov_fit_options options,
                          cov_error *error) {
  if (!m->spec.noise.kernel || model_rows(m) == 0) return fit_params(m, effort, options, error);
  if (effort != COV_WHOLE_FIT)
    return FAIL(error, COV_INVALID, "noise that varies needs a whole fit");
  return noise_fit(m, options, error);
}

cov_status fit_with_effort(cov_model *m, cov_effort effort, cov_fit_options options,
                           cov_error *error) {
  TRY(fit_all(m, effort, options, error));
  m->spec.transform.of_median = false;
  bool is_final = effort == COV_WHOLE_FIT || effort == COV_FINISH;
  return cov_model_set_averaging(m, is_final && !options.no_average, error);
}

static cov_status fit_whole(cov_model *model, cov_fit_options options, cov_error *error) {
  DELEGATE(model, fit, error, options);
  return fit_with_effort(model, COV_WHOLE_FIT, options, error);
}

cov_status cov_model_fit(cov_model *model, cov_fit_options options, cov_error *error) {
  cov_status status = fit_whole(model, options, error);
  average_share_budget(model);
  return status;
}
