/* Many starts are screened on a sample of the rows. Fewer are climbed a little, and fewer still to
 * the top. Parts of the best are then drawn again, and the survivors move on to more rows. */
#include "fit/search.h"

#include "base/parallel.h"
#include "fit/starts.h"

#include <stdatomic.h>
#include <string.h>

enum {
  MOST_LANES = 16,
  ROWS_WORTH_LANES = 700 /* up to here, a start for each thread beats all threads on one start */
};

static const effort screen = {0}, glance = {6, 1e-2}, rough = {60, 1e-2}, full = {2000, 1e-7};

typedef struct searcher {
  survey *survey;
  objective *whole;
  const double *start;
  arena memory;
  gsl_rng *generator;
  size_t *shuffled; /* the rows; each sample is the first so many */
  bool *given, *kept;
  double *values;
  summit *pool;
  size_t count;

  /* Each lane is a thread's own copy of the model on the present sample. */
  objective lanes[MOST_LANES];
  int lane_count;
  cov_monitor monitor;
  atomic_bool stopped;
  summit *batch;
  size_t batch_size;
  effort effort;
  atomic_size_t next;
  cov_error failure; /* of the lane that stopped the others */
} searcher;

static const space *space_of(const searcher *s) { return s->whole->space; }

/* ---- Lanes ---- */

static void close_lanes(searcher *s) {
  for (int i = 0; i < s->lane_count; i++) {
    s->whole->evaluations += s->lanes[i].evaluations;
    if (s->lanes[i].model != s->whole->model) cov_model_free(s->lanes[i].model);
  }
  s->lane_count = 0;
}

static void searcher_release(searcher *s) {
  close_lanes(s);
  arena_free(&s->memory);
}

static bool others_go_on(void *context, const cov_progress *progress) {
  (void)progress;
  return !((searcher *)context)->stopped;
}

static bool caller_goes_on(void *context, const cov_progress *progress) {
  searcher *s = context;
  cov_progress overall = {"trying starts", s->whole->evaluations + progress->done, 0, NAN};
  return !s->stopped && monitor_poll(s->monitor, overall, NULL) == COV_OK;
}

static cov_status open_lanes(searcher *s, size_t rows, cov_error *error) {
  close_lanes(s);
  cov_model *m = s->whole->model;
  /* A curve is the caller's function, which other threads may not run. */
  bool shared = rows <= ROWS_WORTH_LANES && m->spec.mean.param_count == 0;
  int wanted = shared ? threads_for(1e9, MOST_LANES) : 1;
  while (s->lane_count < wanted) {
    cov_model *copy = m;
    if (shared || rows < model_rows(m)) {
      TRY(model_subset(m, s->shuffled, rows, &copy, error));
      cov_model_monitor(copy, (cov_monitor){s->lane_count ? others_go_on : caller_goes_on, s});
    }
    s->lanes[s->lane_count++] = objective_new(space_of(s), copy, &s->memory);
  }
  return s->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

static cov_status improve(objective *f, summit *at, effort limit, cov_error *error) {
  if (limit.evaluations) return climb(f, at, limit, error);
  cov_progress progress = {"trying starts", f->evaluations, 0, NAN};
  TRY(monitor_poll(f->model->problem.monitor, progress, error));
  cov_status status = objective_value(f, at->u, &at->value, error);
  at->scale = f->scale;
  if (status != COV_OK) at->value = -INFINITY;
  return is_bad_point(status) ? COV_OK : status;
}

static void work_through(void *context, int thread, int threads) {
  (void)threads;
  searcher *s = context;
  cov_error why;
  for (size_t i; !s->stopped && (i = s->next++) < s->batch_size;)
    if (improve(&s->lanes[thread], &s->batch[i], s->effort, &why) != COV_OK &&
        !atomic_exchange(&s->stopped, true))
      s->failure = why;
}

/* Each start's result is its own, whichever thread takes it, so a seed always gives one answer. */
static cov_status improve_from(searcher *s, size_t first, effort limit, cov_error *error) {
  s->batch = s->pool + first;
  s->batch_size = s->count - first;
  s->effort = limit;
  s->next = 0;
  run_shared(s->batch_size > 1 ? s->lane_count : 1, work_through, s);
  return s->stopped ? FAIL(error, s->failure.status, "%s", s->failure.message) : COV_OK;
}

/* ---- The pool ---- */

/* A later start must be clearly better to displace an earlier, so that rounding decides nothing. */
static void rank_from(searcher *s, size_t first) {
  for (size_t i = first + 1; i < s->count; i++)
    for (size_t j = i; j > first && s->pool[j].value > s->pool[j - 1].value + 1e-6; j--) {
      summit higher = s->pool[j];
      s->pool[j] = s->pool[j - 1];
      s->pool[j - 1] = higher;
    }
}

static void keep_best(searcher *s, size_t first, size_t count) {
  rank_from(s, first);
  s->count = smaller(s->count, first + count);
  while (s->count > larger(first, 1) && isinf(s->pool[s->count - 1].value)) s->count--;
}

/* Keeps the different maxima that more rows or more care might yet put first. */
static void keep_contenders(searcher *s, size_t most, double margin) {
  const double same_height = 0.05;
  keep_best(s, 0, s->count);
  size_t kept = 1;
  for (size_t i = 1; i < s->count && kept < most; i++) {
    summit other = s->pool[i];
    if (other.value < s->pool[0].value - margin ||
        other.value > s->pool[kept - 1].value - same_height)
      continue;
    s->pool[i] = s->pool[kept];
    s->pool[kept++] = other;
  }
  s->count = kept;
}

static cov_status add_values(searcher *s, const double *values, cov_error *error) {
  summit *added = &s->pool[s->count];
  if (!added->u) added->u = NEW(&s->memory, double, space_of(s)->size);
  if (!added->u) return OUT_OF_MEMORY(error);
  *added = (summit){added->u, -INFINITY, 1};
  space_point(space_of(s), values, added->u);
  s->count++;
  return COV_OK;
}

static cov_status add_drawn(searcher *s, gsl_rng *generator, const bool *kept, cov_error *error) {
  TRY(propose(s->survey, (proposal){generator, kept}, s->values, error));
  return add_values(s, s->values, error);
}

static void load_values(searcher *s, const summit *from) {
  const params *table = &s->whole->model->params;
  memcpy(s->values, s->start, table->count * sizeof *s->values);
  if (from) space_values(space_of(s), table, from->u, from->scale, s->values);
}

/* ---- Stages ---- */

/* Screens the starts from `first` on, and climbs the better ones, `climbs` of them to the top. */
static cov_status winnow(searcher *s, size_t first, size_t protected, size_t climbs,
                         cov_error *error) {
  TRY(improve_from(s, first, screen, error));
  keep_best(s, first + protected, 3 * climbs);
  TRY(improve_from(s, first, glance, error));
  keep_best(s, first + protected, climbs);
  return improve_from(s, first, rough, error);
}

static cov_status explore(searcher *s, size_t climbs, cov_error *error) {
  TRY(add_values(s, s->start, error));
  load_values(s, NULL);
  TRY(add_drawn(s, NULL, s->given, error));
  if (memcmp(s->pool[0].u, s->pool[1].u, space_of(s)->size * sizeof(double)) == 0) s->count--;
  for (size_t i = 0; i < 12 * climbs; i++) TRY(add_drawn(s, s->generator, s->given, error));
  return winnow(s, 0, 1, climbs, error);
}

/* A sum is often right but for one term, which has died or taken another's job. */
static cov_status redraw_term(searcher *s, size_t term, cov_error *error) {
  const cov_model *m = s->whole->model;
  size_t first = s->count;
  for (size_t i = 0; i < m->params.count; i++) {
    const scope *sc = &s->survey->scopes[i];
    s->kept[i] = s->given[i] || (sc->leaf ? sc->leaf->term != term : true);
  }
  for (size_t i = 0; i < 8; i++) {
    load_values(s, &s->pool[0]);
    TRY(add_drawn(s, s->generator, s->kept, error));
  }
  TRY(improve_from(s, first, screen, error));
  keep_best(s, first, 2);
  return COV_OK;
}

static cov_status redraw_terms(searcher *s, cov_error *error) {
  size_t terms = s->whole->model->kernel.term_count;
  for (int round = 0; terms > 1 && round < 3; round++) {
    keep_contenders(s, 4, INFINITY);
    double before = s->pool[0].value;
    size_t first = s->count;
    if (isinf(before)) break;
    for (size_t i = 0; i < smaller(terms, 8); i++)
      TRY(redraw_term(s, terms > 8 ? gsl_rng_uniform_int(s->generator, terms) : i, error));
    TRY(improve_from(s, first, glance, error));
    keep_best(s, first, 2);
    TRY(improve_from(s, first, rough, error));
    keep_best(s, 0, s->count);
    if (s->pool[0].value < before + 0.1) break;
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
  }
  return smaller(climbs + climbs % 2, 12);
}

/* The sample is drawn from the rows in sorted order, so their given order does not matter. */
static cov_status set_up(searcher *s, size_t climbs, uint64_t seed, cov_error *error) {
  const cov_model *m = s->whole->model;
  s->generator = random_new(&s->memory, seed, 0);
  s->shuffled = arena_copy(&s->memory, s->survey->order, model_rows(m), sizeof *s->shuffled);
  s->given = NEW(&s->memory, bool, m->params.count);
  s->kept = NEW(&s->memory, bool, m->params.count);
  s->values = NEW(&s->memory, double, m->params.count);
  s->pool = NEW(&s->memory, summit, 40 * larger(climbs, 12) + 64);
  if (s->memory.failed) return OUT_OF_MEMORY(error);
  gsl_ran_shuffle(s->generator, s->shuffled, model_rows(m), sizeof *s->shuffled);
  /* A period or position that the user gave picks out the maximum that is meant. */
  for (size_t i = 0; i < m->params.count; i++) {
    const parameter *param = &m->params.list[i];
    bool picks = param->def.role == COV_ROLE_PERIOD || param->def.role == COV_ROLE_POSITION;
    s->given[i] = param->spec.fixed || (picks && param->spec.has_value);
  }
  return COV_OK;
}

static cov_status run_stages(searcher *s, cov_fit_options options, cov_error *error) {
  size_t n = model_rows(s->whole->model), first_sample = 256 + 4 * s->whole->model->mean.rank;
  TRY(set_up(s, options.restarts, options.seed, error));
  size_t climbs = options.has_restarts ? options.restarts : usual_climbs(s);
  if (climbs == 0 || space_of(s)->size == 0) return add_values(s, s->start, error);

  size_t rows = 2 * n < 3 * first_sample ? n : first_sample;
  TRY(open_lanes(s, rows, error));
  TRY(explore(s, climbs, error));
  TRY(redraw_terms(s, error));
  while (rows < n) {
    keep_contenders(s, 3, 3);
    /* The caller's start may be the maximum of all the rows, which a sample does not show. */
    TRY(add_values(s, s->start, error));
    rows = 8 * rows > n ? n : 4 * rows;
    TRY(open_lanes(s, rows, error));
    TRY(improve_from(s, 0, screen, error));
    keep_contenders(s, 2, 0.02 * (double)rows);
    if (s->count > 1 || rows < n) TRY(improve_from(s, 0, rough, error));
  }
  keep_best(s, 0, 1);
  return COV_OK;
}

cov_status search(survey *surveyed, objective *f, const double *start, cov_fit_options options,
                  summit *best, cov_error *error) {
  SCOPED(searcher_release) searcher s = {surveyed, f, start, .monitor = f->model->problem.monitor};
  cov_status status = run_stages(&s, options, error);
  close_lanes(&s);
  if (s.count == 0) return status;
  rank_from(&s, 0);
  memcpy(best->u, s.pool[0].u, f->space->size * sizeof *best->u);
  best->value = s.pool[0].value;
  best->scale = s.pool[0].scale;
  return status == COV_OK ? climb(f, best, full, error) : status;
}
