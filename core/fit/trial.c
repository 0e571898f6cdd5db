#include "fit/trial.h"

#include "fit/record.h"
#include "fit/starts.h"

#include <string.h>

static const effort efforts[] = {
    [COV_SCOUT] = {6, 0.1}, [COV_ADVANCE] = {40, 0.05}, [COV_FINISH] = {150, 1e-3}};

/* A period or a position has many maxima, of which a start must be near the right one. */
static size_t draws_needed(const cov_model *m) {
  size_t draws = 0;
  for (size_t i = 0; i < m->params.count; i++) {
    const parameter *param = &m->params.list[i];
    bool picks = param->def.role == COV_ROLE_PERIOD || param->def.role == COV_ROLE_POSITION;
    if (!m->chosen[i] && !param->spec.fixed) draws = larger(draws, picks ? 16 : 6);
  }
  return draws;
}

/* Keeps each part to its own job. A period finer than the rows is an alias of a longer one, and a
 * change that is spread over most of the data, or lies beyond them, is a trend. */
static void narrow_scopes(const survey *s) {
  for (size_t i = 0; i < s->model->params.count; i++) {
    scope *sc = &s->scopes[i];
    cov_role role = s->model->params.list[i].def.role;
    if (sc->use != USE_KERNEL) continue;
    bool is_change = sc->leaf->def == &fade_out_def;
    if (is_change && role == COV_ROLE_LENGTH) sc->widest = fmax(sc->finest, sc->widest / 10);
    if (is_change) sc->high = sc->widest;
    if (role == COV_ROLE_PERIOD || (is_change && role == COV_ROLE_POSITION)) sc->low = sc->finest;
  }
}

/* Moves `best` from the most ordinary start to the best of several. */
static cov_status pick_start(survey *s, objective *f, const double *start, uint64_t seed,
                             summit *best, cov_error *error) {
  const cov_model *m = s->model;
  size_t draws = draws_needed(m), size = f->space->size;
  if (draws == 0) return COV_OK;
  SCRATCH(scratch);
  gsl_rng *generator = random_new(&scratch, seed, 0);
  double *values = arena_copy(&scratch, start, m->params.count, sizeof *values);
  summit drawn = {NUMBERS(&scratch, size)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(find_footing(f, best, error));
  for (size_t i = 0; i < draws; i++) {
    TRY(propose(s, (proposal){generator, m->chosen}, values, error));
    space_point(f->space, values, drawn.u);
    TRY(find_footing(f, &drawn, error));
    if (drawn.value <= best->value) continue;
    memcpy(best->u, drawn.u, size * sizeof *best->u);
    best->value = drawn.value;
  }
  return COV_OK;
}

static cov_status try_from(cov_model *m, double *start, cov_care care, cov_fit_options options,
                           cov_error *error) {
  SCRATCH(scratch);
  survey s;
  space sp;
  TRY(survey_take(&s, m, &scratch, error));
  narrow_scopes(&s);
  TRY(survey_variances(&s, error));
  TRY(propose(&s, (proposal){NULL, m->chosen}, start, error));
  model_set_values(m, start);
  TRY(space_new(&sp, &s, options.method, true, start, &scratch, error));
  objective f = objective_new(&sp, m, &scratch);
  summit top = {NUMBERS(&scratch, sp.size), -INFINITY, 1};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  space_point(&sp, start, top.u);
  if (care == COV_SCOUT) TRY(pick_start(&s, &f, start, options.seed, &top, error));
  TRY(climb(&f, &top, efforts[care], error));
  /* If no point had a value, the evidence at the start says why. */
  if (isfinite(top.value)) space_values(&sp, &m->params, top.u, top.scale, start);
  model_set_values(m, start);
  TRY(record_start(m, options.method, top.value, m->params.count + 8, error));
  if (isinf(top.value)) return FAIL(error, COV_INVALID, "no start has a finite objective");
  m->fit->summary.converged = top.converged;
  m->fit->summary.evaluations = larger(1, f.evaluations);
  return care == COV_FINISH ? diagnose(&s, &sp, &top, error) : COV_OK;
}

cov_status fit_on_trial(cov_model *m, cov_care care, cov_fit_options options, cov_error *error) {
  if (model_rows(m) == 0) return FAIL(error, COV_INVALID, "the model has no rows to fit");
  if (m->spec.noise.kernel) return FAIL(error, COV_INVALID, "noise that varies needs a whole fit");
  SCRATCH(scratch);
  double *before = arena_copy(&scratch, m->params.values, m->params.count, sizeof *before);
  double *start = arena_copy(&scratch, before, m->params.count, sizeof *start);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  cov_status status = try_from(m, start, care, options, error);
  if (status != COV_OK) {
    model_set_values(m, before);
    model_forget_fit(m);
    return status;
  }
  for (size_t i = 0; i < m->params.count; i++) m->chosen[i] = true;
  return COV_OK;
}
