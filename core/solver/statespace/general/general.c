/* The statespace solver for any system: see system.h. W gives the innovations, each over its
 * standard deviation, and leaves them in order of time. */
#include "base/matrix.h"
#include "solver/online.h"
#include "solver/statespace/general/derivatives.h"
#include "solver/statespace/general/rank.h"
#include "solver/statespace/general/windows.h"
#include "solver/statespace/series.h"

#include <covary/system.h>
#include <pthread.h>
#include <stdio.h>

typedef struct general {
  solver base;
  size_t room, revision;
  factored f;
  double log_det;
  double *spare;

  arena present; /* for the present parameters */
  walker walker;
  double *carried; /* a state for each of a few vectors */

  /* For all that has a state at each row. It is kept while wide enough, as new pages are slow. */
  arena wide;
  size_t width;
  double *adjoints, *responses;

  pthread_mutex_t lock; /* for the walker and the boundaries, which predictions share */
  boundaries boundaries;
} general;

/* So many vectors share the work of finding the transitions. */
enum { TOGETHER = 16 };

/* ---- Choosing and making ---- */

static cov_status check_room(const linear_system *s, size_t room, cov_error *error) {
  double bytes = 8 * (4 * (double)room * (double)s->width +
                      2 * (double)stretches_for(room) * (double)area_of(s));
  if (cov_check_memory(bytes, "", NULL) == COV_OK) return COV_OK;
  char what[80];
  snprintf(what, sizeof what, "the statespace solver on %zu rows of %zu states", room, s->size);
  return cov_check_memory(bytes, what, error);
}

static cov_status assess(const problem *p, size_t room, const solver *made, double *cost,
                         cov_error *error) {
  if (p->noise_cov) return FAIL(error, COV_INVALID, "noise_cov ties the rows together");
  SCRATCH(scratch);
  linear_system s;
  TRY(system_find(&s, p->workers.cov, true, &scratch, error));
  TRY(system_serves(&s, &p->x, error));
  *cost = 2e4 + (double)p->x.count * cost_per_row(&s);
  return made && ((const general *)made)->width >= s.width ? COV_OK : check_room(&s, room, error);
}

static cov_status create(const problem *p, size_t room, solver **made, cov_error *error) {
  SCRATCH(memory);
  general *s = NEW(&memory, general, 1);
  if (!s) return OUT_OF_MEMORY(error);
  s->f.order = NEW(&memory, size_t, room);
  track *t = &s->f.track;
  double **arrays[] = {&t->time, &t->noise, &t->precisions, &s->spare};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) *arrays[i] = NUMBERS(&memory, room);
  if (memory.failed) return OUT_OF_MEMORY(error);
  s->base = (solver){&general_statespace_solver, p, memory};
  memory = (arena){0};
  s->room = room;
  pthread_mutex_init(&s->lock, NULL);
  *made = &s->base;
  return COV_OK;
}

static void forget(arena *memory) {
  arena_free(memory);
  *memory = (arena){0};
}

static void release(solver *base) {
  general *s = (general *)base;
  pthread_mutex_destroy(&s->lock);
  arena_free(&s->present);
  arena_free(&s->wide);
  arena_free(&s->boundaries.memory);
}

static void describe(const solver *base, char *text, size_t size) {
  size_t states = ((const general *)base)->f.system.size;
  snprintf(text, size, ", with %zu state%s", states, states == 1 ? "" : "s");
}

static cov_status widen(general *s, cov_error *error) {
  const size_t width = s->f.system.width;
  if (width <= s->width) return COV_OK;
  forget(&s->wide);
  s->width = 0;
  double **arrays[] = {&s->f.track.loadings, &s->f.track.spreads, &s->adjoints, &s->responses};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
    *arrays[i] = arena_alloc(&s->wide, s->room, width * sizeof(double));
  s->f.covariances = arena_alloc(&s->wide, stretches_for(s->room), width * width * sizeof(double));
  s->base.other_bytes = s->wide.bytes;
  if (s->wide.failed) return OUT_OF_MEMORY(error);
  s->width = width;
  return COV_OK;
}

/* ---- The order of the rows ---- */

static double *in_time_order(const general *s, const double *v, double *out) {
  for (size_t i = 0; i < s->f.track.count; i++) out[i] = v[s->f.order[i]];
  return out;
}

static void to_time_order(const general *s, double *v) {
  memcpy(v, in_time_order(s, v, s->spare), s->f.track.count * sizeof *v);
}

static void to_row_order(const general *s, double *v) {
  memcpy(s->spare, v, s->f.track.count * sizeof *v);
  for (size_t i = 0; i < s->f.track.count; i++) v[s->f.order[i]] = s->spare[i];
}

static cov_status find_order(general *s, cov_error *error) {
  const problem *p = s->base.problem;
  const double *time = column(&p->x, s->f.system.form.column);
  track *t = &s->f.track;
  bool sorted = t->count == p->x.count && s->revision == p->revision;
  if (sorted) in_time_order(s, time, t->time);
  for (size_t i = 1; sorted && i < t->count; i++) sorted = t->time[i - 1] <= t->time[i];
  if (sorted) return COV_OK;
  SCRATCH(scratch);
  t->count = 0;
  sort_times(time, p->x.count, s->f.order, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  t->count = p->x.count;
  s->revision = p->revision;
  in_time_order(s, time, t->time);
  return COV_OK;
}

/* ---- Factoring ---- */

/* Takes up the present parameters and rows. */
static cov_status refresh(general *s, cov_error *error) {
  const problem *p = s->base.problem;
  factored *f = &s->f;
  linear_system *system = &f->system;
  s->base.factored = 0;
  forget(&s->present);
  arena_free(&s->boundaries.memory);
  s->boundaries = (boundaries){0};
  if (system_find(system, p->workers.cov, false, &s->present, error) != COV_OK ||
      system_serves(system, &p->x, error) != COV_OK)
    return COV_DECLINED;
  system_tune(system, &s->present);
  s->walker = walker_new(system, &s->present);
  s->carried = NUMBERS(&s->present, TOGETHER * system->width);
  if (s->present.failed) return OUT_OF_MEMORY(error);
  TRY(widen(s, error));
  TRY(find_order(s, error));
  in_time_order(s, p->noise, f->track.noise);
  f->track.width = system->width;
  f->track.before = -INFINITY;
  f->indefinite = p->negative_noise;
  f->rows = &p->x;
  f->monitor = &p->monitor;
  system->epoch = p->x.count ? f->track.time[p->x.count / 2] : 0;
  return COV_OK;
}

static cov_status factor(general *s, cov_error *error) {
  TRY(refresh(s, error));
  factored *f = &s->f;
  const size_t n = f->track.count, area = area_of(&f->system), width = f->system.width;
  double *p = NUMBERS(&s->present, area), *peaks = NUMBERS(&s->present, width);
  if (s->present.failed) return OUT_OF_MEMORY(error);
  /* By Sylvester's law of inertia, the posterior is proper just if this ends at 0. */
  ptrdiff_t excess_of_negatives = 0;
  for (size_t k = 0; k < stretches_for(n); k++) {
    TRY(poll_stretch(f, k, "filtering", error));
    const track t = stretches_of(&f->track, k, k + 1);
    const size_t *order = f->order + k * STRETCH;
    for (size_t i = 0; i < t.count; i++) {
      double *h = t.loadings + i * width;
      memset(h + width - COV_LANES, 0, COV_LANES * sizeof *h);
      load_row(&f->system, (term_range){0, SIZE_MAX}, f->rows, order[i], h);
    }
    memcpy(f->covariances + k * area, p, area * sizeof *p);
    size_t sound = track_filter(&s->walker, &t, p, peaks, least_pivot(n));
    for (size_t i = 0; i < sound; i++) {
      if (t.precisions[i] < 0 && !f->indefinite) sound = i;
      excess_of_negatives += (t.noise[i] < 0) - (t.precisions[i] < 0);
      s->spare[k * STRETCH + i] = fabs(t.precisions[i]);
    }
    if (sound == t.count) continue;
    s->base.failed_row = order[sound];
    return COV_NOT_DEFINITE;
  }
  if (excess_of_negatives != 0) {
    s->base.failed_row = f->order[0];
    return COV_NOT_DEFINITE;
  }
  s->log_det = -sum_of_logs(s->spare, n);
  s->base.factored = n;
  return COV_OK;
}

static void run_pass(general *s, void (*pass)(walker *, const track *, vectors, double *),
                     vectors b) {
  for (size_t k = 0; k < b.count; k += TOGETHER) {
    memset(s->carried, 0, TOGETHER * s->f.system.width * sizeof *s->carried);
    pass(&s->walker, &s->f.track, some_of(b, k, smaller(TOGETHER, b.count - k)), s->carried);
  }
}

static cov_status whiten(solver *base, vectors b, double *log_det, cov_error *error) {
  general *s = (general *)base;
  if (base->factored == 0 || base->factored < base->problem->x.count) TRY(factor(s, error));
  /* Cross-validation comes here while other threads may be predicting. */
  pthread_mutex_lock(&s->lock);
  for (size_t k = 0; k < b.count; k++) to_time_order(s, vector_at(b, k));
  run_pass(s, track_whiten, b);
  pthread_mutex_unlock(&s->lock);
  if (log_det) *log_det = s->log_det;
  return COV_OK;
}

static void whiten_transposed(const solver *base, vectors b) {
  general *s = (general *)base;
  pthread_mutex_lock(&s->lock);
  run_pass(s, track_whiten_transposed, b);
  for (size_t k = 0; k < b.count; k++) to_row_order(s, vector_at(b, k));
  pthread_mutex_unlock(&s->lock);
}

static void divide(const solver *base, double *v) {
  general *s = (general *)base;
  to_time_order(s, v);
  run_pass(s, track_whiten, (vectors){v, 1});
  whiten_transposed(base, (vectors){v, 1});
}

/* ---- Derivatives ---- */

static cov_status find_slopes(general *s, arena *memory, number_slopes *slopes, cov_error *error) {
  const kernel_workers *workers = &s->base.problem->workers;
  return system_link(&s->f.system, workers->cov, workers->evaluators, memory, slopes, error);
}

/* `added` and `taken` are one more vector for each sign, or null. */
static cov_status contract_all(general *s, vectors u, const double *added, const double *taken,
                               double *diagonal, double *gradient, cov_error *error) {
  SCRATCH(scratch);
  number_slopes slopes;
  TRY(find_slopes(s, &scratch, &slopes, error));
  double *sums = NUMBERS(&scratch, s->f.system.number_count);
  double *taken_sums = NUMBERS(&scratch, s->f.system.number_count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  /* The first vector shares the trace's passes. */
  for (size_t k = 0; k < u.count + 2; k++) {
    const double *v = k < u.count ? vector_at(u, k) : k == u.count ? added : taken;
    if (!v && k > 0) continue;
    contraction c = {v ? in_time_order(s, v, s->spare) : NULL,
                     s->adjoints,
                     k == 0 ? diagonal : NULL,
                     s->responses,
                     slopes.varies,
                     k > u.count ? taken_sums : sums};
    TRY(factored_contract(&s->f, c, error));
  }
  to_row_order(s, diagonal);
  for (size_t i = 0; i < slopes.count; i++) {
    const number_slope *d = &slopes.list[i];
    gradient[d->param] += d->slope * (sums[d->number] - taken_sums[d->number]);
  }
  return COV_OK;
}

static cov_status contract(solver *base, vectors u, double *gradient, double *diagonal,
                           cov_error *error) {
  return contract_all((general *)base, u, NULL, NULL, diagonal, gradient, error);
}

static cov_status contract_difference(solver *base, const double *a, const double *b, vectors u,
                                      double *gradient, cov_error *error) {
  SCRATCH(scratch);
  double *diagonal = NUMBERS(&scratch, base->problem->x.stride);
  if (!diagonal) return OUT_OF_MEMORY(error);
  return contract_all((general *)base, u, a, b, diagonal, gradient, error);
}

static cov_status inverse_diagonal(solver *base, double *out, cov_error *error) {
  general *s = (general *)base;
  TRY(factored_contract(&s->f, (contraction){.diagonal = out}, error));
  to_row_order(s, out);
  return COV_OK;
}

static cov_status multiply(solver *base, const double *v, vectors out, cov_error *error) {
  general *s = (general *)base;
  SCRATCH(scratch);
  number_slopes slopes;
  TRY(find_slopes(s, &scratch, &slopes, error));
  memset(out.data, 0, out.count * out.stride * sizeof *out.data);
  return factored_multiply(&s->f, slopes, in_time_order(s, v, s->spare), s->responses, s->adjoints,
                           out, error);
}

/* ---- Prediction ---- */

/* Writes posterior variances where the request has `explained`. */
static cov_status predict(general *s, const cross_request *r, cov_error *error) {
  SCRATCH(scratch);
  ranking ranked = rank_points(&s->f, r->terms, r->at, &scratch);
  walker own = walker_new(&s->f.system, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  pthread_mutex_lock(&s->lock);
  cov_status status = boundaries_find(&s->boundaries, &s->f, &own, r, &ranked, s->adjoints, error);
  const boundaries known = s->boundaries;
  pthread_mutex_unlock(&s->lock);
  TRY(status);
  return windows_predict(&known, &s->f, &own, r, &ranked, error);
}

static cov_status cross(const solver *base, const cross_request *r, cov_error *error) {
  general *s = (general *)base;
  if (r->at->count == 0) return COV_OK;
  if (system_serves(&s->f.system, r->at, error) != COV_OK)
    return r->at->functionals ? COV_DECLINED : COV_INVALID;
  TRY(predict(s, r, error));
  if (!r->explained) return COV_OK;
  SCRATCH(scratch);
  double *prior = NUMBERS(&scratch, padded(r->at->count));
  if (!prior) return OUT_OF_MEMORY(error);
  fill_diagonal(r->workers, r->terms, r->at, prior);
  for (size_t i = 0; i < r->at->count; i++)
    r->explained[i] = prior[i] - clamp(r->explained[i], 0, s->f.indefinite ? INFINITY : prior[i]);
  return COV_OK;
}

/* A simulation runs over all the rows for each draw, which is not worth it for a few points. And
 * negative noise cannot be simulated. */
static cov_status draw(const solver *base, term_range terms, const points *at, gsl_rng *generator,
                       vectors draws, cov_error *error) {
  general *s = (general *)base;
  const size_t count = at->count;
  TRY(system_serves(&s->f.system, at, error));
  const double few = sqrt((double)draws.count * (double)(s->f.track.count + count));
  SCRATCH(scratch);
  if ((double)count > clamp(few, STEPS, 4 * STRETCH) && !s->f.indefinite) {
    ranking ranked = rank_points(&s->f, terms, at, &scratch);
    walker own = walker_new(&s->f.system, &scratch);
    if (scratch.failed) return OUT_OF_MEMORY(error);
    return factored_simulate(&s->f, &own, &ranked, generator, draws, error);
  }
  TRY(cov_check_memory(16 * square((double)count), "sampling at so many points", error));
  kernel_workers workers = kernel_workers_new(&scratch, base->problem->workers.cov, 1);
  cross_request r = {.terms = terms,
                     .at = at,
                     .explained = NUMBERS(&scratch, padded(count)),
                     .posterior = {NUMBERS(&scratch, count * count), count}};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(predict(s, &r, error));
  matrix_mirror(r.posterior.data, count);
  fill_diagonal(&workers, terms, at, r.explained);
  for (size_t i = 0; i < count; i++)
    r.explained[i] = fmax(r.explained[i], r.posterior.data[i * count + i]);
  return matrix_draw(r.posterior.data, r.explained, count, draws.count, generator, draws.data,
                     error);
}

const solver_ops general_statespace_solver = {.name = "statespace",
                                              .summary =
                                                  "exact in O(n) for these kernels on one input",
                                              .predicts_at_once = true,
                                              .takes_functionals = true,
                                              .takes_negative_noise = true,
                                              .linear_time = true,
                                              .predicts_locally = true,
                                              .assess = assess,
                                              .create = create,
                                              .whiten = whiten,
                                              .whiten_transposed = whiten_transposed,
                                              .contract = contract,
                                              .inverse_diagonal = inverse_diagonal,
                                              .multiply_derivatives = multiply,
                                              .cross = cross,
                                              .cost_varies = has_harmonics,
                                              .draw = draw,
                                              .divide = divide,
                                              .contract_difference = contract_difference,
                                              .online = &general_statespace_online,
                                              .describe = describe,
                                              .release = release};
