#include "fit/trial.h"

#include "model/start/starts.h"

#include <string.h>

static const stopping stopping_by_effort[] = {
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

void narrow_scopes(const survey *s) {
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
                             optimum *best, cov_error *error) {
  const cov_model *m = s->model;
  size_t draws = draws_needed(m), size = f->space->size;
  if (draws == 0) return COV_OK;
  SCRATCH(scratch);
  gsl_rng *generator = random_new(&scratch, seed, 0);
  double *values = arena_copy(&scratch, start, m->params.count, sizeof *values);
  optimum drawn = {NUMBERS(&scratch, size)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(evaluate_start(f, best, error));
  for (size_t i = 0; i < draws; i++) {
    TRY(propose(s, (proposal){generator, m->chosen}, values, error));
    space_point(f->space, values, drawn.u);
    TRY(evaluate_start(f, &drawn, error));
    if (drawn.value <= best->value) continue;
    memcpy(best->u, drawn.u, size * sizeof *best->u);
    best->value = drawn.value;
  }
  return COV_OK;
}

cov_status trial_fit(survey *s, objective *f, const double *start, cov_effort effort, uint64_t seed,
                     optimum *best, cov_error *error) {
  space_point(f->space, start, best->u);
  if (effort == COV_SCOUT) TRY(pick_start(s, f, start, seed, best, error));
  return maximise(f, best, stopping_by_effort[effort], error);
}
