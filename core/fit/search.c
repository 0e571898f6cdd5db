/* Many starts are screened on a sample of the rows. Fewer are climbed a little, and fewer still to
 * the top. Parts of the best are then drawn again, and the survivors move on to more rows. */
#include "fit/search.h"

#include "checkpoint/checkpoint.h"
#include "fit/placing.h"
#include "fit/subsample.h"
#include "fit/workers.h"
#include "model/places.h"
#include "model/start/starts.h"

#include <string.h>

/* For each start that is climbed to the top, so many are screened, and so many climbed a little. */
enum { SCREENED = 12, GLANCED = 3, MOST_USUAL_CLIMBS = 12 };
/* In a round of redrawing, each of up to 8 terms is drawn 8 times, and the best 2 go on. */
enum { REDRAWN_TERMS = 8, REDRAWS = 8, REDRAWS_KEPT = 2, REDRAW_ROUNDS = 3 };

static const stopping screen = {0}, glance = {6, 1e-2}, rough = {60, 1e-2}, full = {2000, 1e-6};

typedef struct searcher {
  survey *survey;
  objective *whole;
  const double *start;
  arena memory;
  gsl_rng *generator;
  size_t *shuffled; /* the rows; each sample is the first so many */
  bool *given, *kept;
  double *values;
  optimum *pool;
  size_t count;
  workers workers;
  checkpoint saved;
} searcher;

static const space *space_of(const searcher *s) { return s->whole->space; }

static void searcher_release(searcher *s) {
  s->whole->checkpoint = NULL;
  workers_close(&s->workers);
  arena_free(&s->memory);
}

static cov_status improve_from(searcher *s, size_t first, stopping limit, cov_error *error) {
  return workers_maximise(&s->workers, s->pool + first, s->count - first, limit, error);
}

/* ---- The pool ---- */

/* A later start must be clearly better to displace an earlier, so that rounding decides nothing. */
static void rank_from(searcher *s, size_t first) {
  for (size_t i = first + 1; i < s->count; i++)
    for (size_t j = i; j > first && s->pool[j].value > s->pool[j - 1].value + 1e-6; j--) {
      optimum higher = s->pool[j];
      s->pool[j] = s->pool[j - 1];
      s->pool[j - 1] = higher;
    }
}

static void keep_best(searcher *s, size_t first, size_t count) {
  rank_from(s, first);
  s->count = smaller(s->count, first + count);
  while (s->count > larger(first, 1) && isinf(s->pool[s->count - 1].value)) s->count--;
}

/* Keeps the different maxima that more rows or more effort might yet put first. */
static void keep_contenders(searcher *s, size_t most, double margin) {
  const double same_height = 0.05;
  keep_best(s, 0, s->count);
  size_t kept = 1;
  for (size_t i = 1; i < s->count && kept < most; i++) {
    optimum other = s->pool[i];
    if (other.value < s->pool[0].value - margin ||
        other.value > s->pool[kept - 1].value - same_height)
      continue;
    s->pool[i] = s->pool[kept];
    s->pool[kept++] = other;
  }
  s->count = kept;
}

static cov_status add_values(searcher *s, const double *values, cov_error *error) {
  optimum *added = &s->pool[s->count];
  if (!added->u) added->u = NUMBERS(&s->memory, space_of(s)->size);
  if (!added->u) return OUT_OF_MEMORY(error);
  *added = (optimum){added->u, -INFINITY, 1};
  space_point(space_of(s), values, added->u);
  s->count++;
  return COV_OK;
}

static cov_status add_drawn(searcher *s, gsl_rng *generator, const bool *kept, cov_error *error) {
  cov_progress progress = {"drawing starts", .objective = NAN};
  TRY(monitor_poll(s->whole->model->problem.monitor, progress, error));
  TRY(propose(s->survey, (proposal){generator, kept}, s->values, error));
  return add_values(s, s->values, error);
}

static void load_values(searcher *s, const optimum *from) {
  const params *table = &s->whole->model->params;
  memcpy(s->values, s->start, table->count * sizeof *s->values);
  if (from) space_values(space_of(s), table, from->u, from->scale, s->values);
}

/* ---- Stages ---- */

/* The caller's start is first in the pool, and is climbed however it looks. */
static cov_status explore(searcher *s, size_t climbs, cov_error *error) {
  TRY(add_values(s, s->start, error));
  load_values(s, NULL);
  TRY(add_drawn(s, NULL, s->given, error));
  if (memcmp(s->pool[0].u, s->pool[1].u, space_of(s)->size * sizeof(double)) == 0) s->count--;
  for (size_t i = 0; i < SCREENED * climbs; i++) TRY(add_drawn(s, s->generator, s->given, error));
  TRY(improve_from(s, 0, screen, error));
  keep_best(s, 1, GLANCED * climbs);
  TRY(improve_from(s, 0, glance, error));
  keep_best(s, 1, climbs);
  return improve_from(s, 0, rough, error);
}

static void keep_all_but(searcher *s, size_t term) {
  for (size_t i = 0; i < s->whole->model->params.count; i++) {
    const scope *sc = &s->survey->scopes[i];
    s->kept[i] = s->given[i] || (sc->leaf ? sc->leaf->term != term : true);
  }
}

/* A sum is often right but for one term, which has died or taken another's job. */
static cov_status redraw_term(searcher *s, size_t term, cov_error *error) {
  size_t first = s->count;
  keep_all_but(s, term);
  for (size_t i = 0; i < REDRAWS; i++) {
    load_values(s, &s->pool[0]);
    TRY(add_drawn(s, s->generator, s->kept, error));
  }
  TRY(improve_from(s, first, screen, error));
  keep_best(s, first, REDRAWS_KEPT);
  return COV_OK;
}

static cov_status redraw_terms(searcher *s, cov_error *error) {
  size_t terms = s->whole->model->kernel.term_count;
  for (int round = 0; terms > 1 && round < REDRAW_ROUNDS; round++) {
    keep_contenders(s, 4, INFINITY);
    double before = s->pool[0].value;
    size_t first = s->count;
    if (isinf(before)) break;
    for (size_t i = 0; i < smaller(terms, REDRAWN_TERMS); i++)
      TRY(redraw_term(s, terms > REDRAWN_TERMS ? gsl_rng_uniform_int(s->generator, terms) : i,
                      error));
    TRY(improve_from(s, first, glance, error));
    keep_best(s, first, REDRAWS_KEPT);
    TRY(improve_from(s, first, rough, error));
    keep_best(s, 0, s->count);
    if (s->pool[0].value < before + 0.1) break;
  }
  return COV_OK;
}

/* The ratio of two outputs follows their trends, unless a further term takes up the difference in
 * those and leaves it to follow their detail. Such a start looks poor, so it is not screened. */
static cov_status offer_trends(searcher *s, cov_error *error) {
  const cov_model *m = s->whole->model;
  bool has_ratio = false;
  for (size_t i = 0; i < m->params.count; i++)
    has_ratio |= !s->given[i] && m->params.list[i].def.role == COV_ROLE_RATIO;
  for (size_t term = 1; has_ratio && term < smaller(m->kernel.term_count, REDRAWN_TERMS); term++) {
    keep_best(s, 0, s->count);
    keep_all_but(s, term);
    load_values(s, &s->pool[0]);
    TRY(propose(s->survey, (proposal){NULL, s->kept, .as_trend = true}, s->values, error));
    TRY(add_values(s, s->values, error));
    TRY(improve_from(s, s->count - 1, rough, error));
  }
  return COV_OK;
}

/* More of the parameters that make for many maxima call for more starts. */
static size_t usual_climbs(const searcher *s) {
  const cov_model *m = s->whole->model;
  size_t climbs = m->kernel.term_count;
  for (size_t i = 0; i < m->params.count; i++) {
    cov_role role = m->params.list[i].def.role;
    climbs += !s->given[i] && (role == COV_ROLE_PERIOD || role == COV_ROLE_POSITION) ? 2 : 0;
    climbs += !s->given[i] && is_angle(&m->params.list[i].def) ? 2 : 0;
  }
  return smaller(climbs + climbs % 2, MOST_USUAL_CLIMBS);
}

static cov_status set_up(searcher *s, size_t climbs, uint64_t seed, cov_error *error) {
  const cov_model *m = s->whole->model;
  s->generator = random_new(&s->memory, seed, 0);
  s->shuffled = NEW(&s->memory, size_t, model_rows(m));
  s->given = NEW(&s->memory, bool, m->params.count);
  s->kept = NEW(&s->memory, bool, m->params.count);
  s->values = NUMBERS(&s->memory, m->params.count);
  s->pool = NEW(&s->memory, optimum, SCREENED * (larger(climbs, MOST_USUAL_CLIMBS) + 1));
  if (s->memory.failed) return OUT_OF_MEMORY(error);
  TRY(survey_shuffle(s->survey, s->generator, s->shuffled, error));
  /* A period or position that the user gave picks out the maximum that is meant. */
  for (size_t i = 0; i < m->params.count; i++) {
    const parameter *param = &m->params.list[i];
    bool picks = param->def.role == COV_ROLE_PERIOD || param->def.role == COV_ROLE_POSITION;
    s->given[i] = param->spec.fixed || (picks && param->spec.has_value);
  }
  return COV_OK;
}

static void note_best(searcher *s, optimum *best) {
  rank_from(s, 0);
  if (s->count == 0 || isinf(s->pool[0].value)) return;
  memcpy(best->u, s->pool[0].u, space_of(s)->size * sizeof *best->u);
  best->value = s->pool[0].value;
  best->scale = s->pool[0].scale;
}

static bool has_chosen_values(const cov_model *m) {
  for (size_t i = 0; i < m->params.count; i++)
    if (m->chosen[i] && !m->params.list[i].spec.fixed) return true;
  return false;
}

/* Whether the smaller samples, being patches, have shown all the detail that there is. */
static bool is_past_detail(const searcher *s, size_t rows) {
  return survey_sketch_neighbours(s->survey) && rows > 10000;
}

/* More rows show finer detail, so each term is offered that job. The caller's start joins in too,
 * as it may be a maximum that no sample shows. */
static cov_status move_up(searcher *s, size_t rows, cov_error *error) {
  size_t terms = s->whole->model->kernel.term_count;
  bool settled = is_past_detail(s, rows);
  keep_contenders(s, settled ? 2 : 3, 3);
  for (size_t term = 0; !settled && terms > 1 && term < smaller(terms, 16); term++) {
    load_values(s, &s->pool[0]);
    if (propose_finest(s->survey, term, s->given, s->values)) TRY(add_values(s, s->values, error));
  }
  if (has_chosen_values(s->whole->model)) {
    TRY(add_values(s, s->start, error));
    optimum callers = s->pool[s->count - 1];
    memmove(s->pool + 1, s->pool, (s->count - 1) * sizeof *s->pool);
    s->pool[0] = callers;
  }
  for (size_t i = 0; i < s->count; i++) s->pool[i].value = -INFINITY;
  TRY(workers_open(&s->workers, s->shuffled, rows, error));
  if (settled && s->count == 1) return COV_OK;
  TRY(improve_from(s, 0, screen, error));
  keep_contenders(s, terms > 2 ? 3 : 2, (settled ? 0.001 : 0.02) * (double)rows);
  return COV_OK;
}

static cov_status save_pool(searcher *s, cov_error *error) {
  return checkpoint_reach(&s->saved, false, s->workers.rows, s->pool, s->count, error);
}

static cov_status refine(searcher *s, cov_error *error) {
  size_t terms = s->whole->model->kernel.term_count, rows = s->workers.rows;
  TRY(save_pool(s, error));
  /* The top with few neighbours is only near the true one. */
  const stopping sketch = {rough.evaluations, 3e-5 * (double)rows};
  if (is_past_detail(s, rows)) return improve_from(s, 0, sketch, error);
  bool last = rows == model_rows(s->whole->model);
  if (last && s->count == 1) return COV_OK;
  /* The terms of a sum take many steps to settle which does what. */
  return improve_from(s, 0, last && terms == 1 ? glance : rough, error);
}

static cov_status resume(searcher *s, cov_error *error) {
  s->count = smaller(s->saved.count, SCREENED * MOST_USUAL_CLIMBS / 2);
  memcpy(s->pool, s->saved.points, s->count * sizeof *s->pool);
  TRY(workers_open(&s->workers, s->shuffled, s->saved.rows, error));
  return refine(s, error);
}

static cov_status begin(searcher *s, size_t climbs, cov_error *error) {
  TRY(workers_open(&s->workers, s->shuffled, survey_sample_size(s->survey), error));
  TRY(explore(s, climbs, error));
  TRY(redraw_terms(s, error));
  TRY(offer_trends(s, error));
  return save_pool(s, error);
}

static cov_status run_stages(searcher *s, size_t climbs, optimum *best, cov_error *error) {
  const cov_model *m = s->whole->model;
  TRY(s->saved.count ? resume(s, error) : begin(s, climbs, error));
  size_t n = model_rows(m), rows = s->workers.rows;
  while (rows < n) {
    note_best(s, best);
    rows = 8 * rows > n || solver_of(m)->ops->needs_all_rows ? n : 4 * rows;
    TRY(move_up(s, rows, error));
    TRY(refine(s, error));
  }
  return COV_OK;
}

/* The vecchia solver's neighbours are frozen for a climb. Those that suit the top may be others,
 * and the value must be the one that goes with them. The step that this makes is the
 * approximation's own error, and a gain far below it is not worth another climb. */
static cov_status climb_to_the_top(objective *f, optimum *best, cov_error *error) {
  enum { MOST_CLIMBS = 2 };
  if (solver_of(f->model)->ops != &vecchia_solver) return maximise(f, best, full, error);
  stopping limit = {full.evaluations, clamp(2e-6 * (double)model_rows(f->model), 1e-4, 0.2)};
  for (int climbs = 0; climbs < MOST_CLIMBS; climbs++) {
    TRY(maximise(f, best, limit, error));
    double frozen = best->value;
    TRY(evaluate_start(f, best, error));
    if (best->value == frozen) break;
    limit.tolerance = clamp(fabs(best->value - frozen) / 20, limit.tolerance, 20 * limit.tolerance);
  }
  return COV_OK;
}

/* Inducing points that are rows are frozen too, and chosen again at the top. Once that no longer
 * helps, another climb would only follow the luck of the choice. Where the choice hardly matters
 * the rank is ample, and the top deserves the usual effort. Points that have moved are chosen no
 * more. */
static cov_status climb_with_points(objective *f, optimum *best, cov_error *error) {
  enum { MOST_CLIMBS = 5 };
  const stopping coarse = {full.evaluations, 0.05};
  const problem *p = &f->model->problem;
  if (rank_asked(p) >= p->x.count) return maximise(f, best, full, error);
  TRY(review_places(f, best, error));
  for (int climbs = 0; climbs < MOST_CLIMBS; climbs++) {
    TRY(maximise(f, best, coarse, error));
    double frozen = best->value;
    TRY(evaluate_start(f, best, error));
    if (climbs == 0) TRY(move_places(f, best, error));
    if (p->places.count) return maximise(f, best, coarse, error);
    if (best->value < frozen - coarse.tolerance) break;
    if (best->value > frozen + coarse.tolerance) continue;
    TRY(maximise(f, best, full, error));
    return evaluate_start(f, best, error);
  }
  return COV_OK;
}

static cov_status find_top(survey *surveyed, objective *f, const double *start,
                           cov_fit_options options, optimum *best, cov_error *error) {
  SCOPED(searcher_release) searcher s = {surveyed, f, start, .workers = {surveyed, f}};
  TRY(checkpoint_open(&s.saved, f, options, &s.memory, error));
  f->checkpoint = &s.saved;
  space_point(f->space, start, best->u);
  if (s.saved.searched) {
    memcpy(best->u, s.saved.points->u, f->space->size * sizeof *best->u);
    best->scale = s.saved.points->scale;
  } else if (f->space->size > 0 && !(options.has_restarts && options.restarts == 0)) {
    TRY(set_up(&s, options.restarts, options.seed, error));
    cov_status status =
        run_stages(&s, options.has_restarts ? options.restarts : usual_climbs(&s), best, error);
    bool on_all_rows =
        s.workers.rows == model_rows(f->model) && !survey_sketch_neighbours(surveyed);
    workers_close(&s.workers);
    /* What is best on a sample may be worse on all the rows than what the caller had. */
    bool trusted = status == COV_OK || !has_chosen_values(f->model);
    if (!trusted) best->value = -INFINITY;
    if (trusted || on_all_rows) note_best(&s, best);
    TRY(status);
  }
  TRY(checkpoint_reach(&s.saved, true, model_rows(f->model), best, 1, error));
  if (solver_of(f->model)->ops == &inducing_solver) return climb_with_points(f, best, error);
  return climb_to_the_top(f, best, error);
}

cov_status search(survey *surveyed, objective *f, const double *start, cov_fit_options options,
                  optimum *best, cov_error *error) {
  SCRATCH(scratch);
  points places = places_copy(f->model, &f->model->problem.places, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  cov_status status = find_top(surveyed, f, start, options, best, error);
  /* Where the fit will put the parameters back, the inducing points go back too. */
  if (isinf(best->value) || (status != COV_OK && status != COV_CANCELLED))
    TRY(model_set_places(f->model, &places, error));
  return status;
}
