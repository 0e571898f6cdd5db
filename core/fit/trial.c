#include "fit/trial.h"

#include "fit/constants.h"
#include "kernel/sources.h"
#include "model/start/starts.h"

#include <string.h>

/* A period or a position has many maxima, so it takes more draws to start near the right one. */
static size_t draws_needed(const cov_model *m) {
  size_t draws = 0;
  for (size_t i = 0; i < m->params.count; i++) {
    const parameter *param = &m->params.list[i];
    bool picks = param->def.role == COV_ROLE_PERIOD || param->def.role == COV_ROLE_POSITION;
    if (!m->chosen[i] && !param->spec.fixed)
      draws = larger(draws, picks ? SCOUTING_DRAWS_TO_PICK : SCOUTING_DRAWS);
  }
  return draws;
}

void narrow_ranges(const data_scales *s) {
  for (size_t i = 0; i < s->model->params.count; i++) {
    param_range *sc = &s->ranges[i];
    cov_role role = s->model->params.list[i].def.role;
    if (sc->use != USE_KERNEL) continue;
    bool is_change = sc->leaf->def == &fade_out_def;
    if (is_change && role == COV_ROLE_LENGTH)
      sc->widest = fmax(sc->finest, sc->widest * WIDEST_CHANGE);
    if (is_change) sc->high = sc->widest;
    if (role == COV_ROLE_PERIOD || (is_change && role == COV_ROLE_POSITION)) sc->low = sc->finest;
  }
}

static size_t first_open_period(const data_scales *s) {
  const cov_model *m = s->model;
  for (size_t i = 0; i < m->params.count; i++)
    if (is_free_period(s, i) && !m->chosen[i]) return i;
  return NO_PARAM;
}

/* With the new period at its longest, the residuals are those of the model without the new term.
 * They show the cycles that are left, which the stronger ones hide in the data. */
static cov_status find_cycles_left(const data_scales *s, size_t index, double *values, peaks *found,
                                   cov_error *error) {
  cov_model *m = s->model;
  const param_range *sc = &s->ranges[index];
  values[index] = param_confine(&m->params.list[index], sc->high);
  params_follow(&m->params, values);
  model_set_values(m, values);
  cov_status status = model_reach(m, WEIGHTS_KNOWN, false, error);
  if (status != COV_OK) return is_bad_point(status) ? COV_OK : status;
  SCRATCH(scratch);
  periodogram_request request = {.count = model_rows(m), sc->finest, sc->widest};
  const double *x = column(&m->problem.x, sc->columns[0]);
  TRY(sort_series(x, m->posterior.weights.data, &request, &scratch, error));
  return find_peaks(request, found, error);
}

/* Moves `best` from the most ordinary start to the best of several. */
static cov_status pick_start(data_scales *s, objective *f, const double *start, uint64_t seed,
                             optimum *best, cov_error *error) {
  const cov_model *m = s->model;
  size_t draws = draws_needed(m), size = f->space->size, period = first_open_period(s);
  if (draws == 0) return COV_OK;
  SCRATCH(scratch);
  gsl_rng *generator = random_new(&scratch, seed, 0);
  double *values = arena_copy(&scratch, start, m->params.count, sizeof *values);
  bool *kept = arena_copy(&scratch, m->chosen, m->params.count, sizeof *kept);
  optimum drawn = {NUMBERS(&scratch, size)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  peaks left = {0};
  if (period != NO_PARAM) TRY(find_cycles_left(s, period, values, &left, error));
  TRY(evaluate_start(f, best, error));
  for (size_t i = 0; i < draws; i++) {
    size_t peak = i / SCOUTING_DRAWS_OF_A_PEAK;
    if (period != NO_PARAM) kept[period] = peak < smaller(left.count, SCOUTED_PEAKS);
    if (period != NO_PARAM && kept[period]) values[period] = left.periods[peak];
    TRY(propose(s, (proposal){generator, kept}, values, error));
    space_point(f->space, values, drawn.u);
    TRY(evaluate_start(f, &drawn, error));
    if (drawn.value <= best->value) continue;
    memcpy(best->u, drawn.u, size * sizeof *best->u);
    best->value = drawn.value;
  }
  return COV_OK;
}

cov_status trial_fit(data_scales *s, objective *f, const double *start, cov_effort effort,
                     uint64_t seed, optimum *best, cov_error *error) {
  space_point(f->space, start, best->u);
  if (effort == COV_SCOUT) TRY(pick_start(s, f, start, seed, best, error));
  return maximise(f, best,
                  effort == COV_SCOUT     ? SCOUTING
                  : effort == COV_ADVANCE ? ADVANCING
                                          : FINISHING,
                  error);
}
