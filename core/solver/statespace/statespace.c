/* A Kalman filter over the rows in order of time. W gives the innovations, each over its standard
 * deviation, and leaves them in that order. */
#include "base/parallel.h"
#include "solver/online.h"
#include "solver/statespace/gradient.h"
#include "solver/statespace/posterior.h"

#include <covary/system.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* Strips that are kept from one evaluation to the next, since new pages are slow. */
typedef struct store {
  strip *data;
  size_t count;
} store;

typedef struct statespace {
  solver base;
  size_t room;
  form form;
  matern_tables tables;
  series series;
  double log_det;
  size_t unused_factors; /* in a row, up to the present one */
  stepper stepper, second_stepper;
  store predicted, adjoints, states, roots;

  /* For rows that are out of order. The arrays are made when that first happens. */
  bool shuffled, order_known;
  size_t revision, *order;
  double *time, *noise, *spare[2];

  pthread_mutex_t lock;         /* for what predictions share */
  pthread_mutex_t stepper_lock; /* held by the reader that has the stepper */
  smoothing smoothing;          /* its count is 0 and its roots null until they are known */
} statespace;

/* ---- Choosing and making ---- */

static double cost_per_row(const form *f) {
  shape sh;
  shape_of_blocks(f->blocks, f->block_count, &sh);
  double size = (double)f->size, entries = 0, transitions = 0;
  for (size_t i = 0; i < f->size; i++) entries += (double)(row_end(&sh, i) - sh.start[i]);
  for (const block *b = f->blocks; b < f->blocks + f->block_count; b++)
    transitions += (double)(b->count * b->count) * (8 + square((double)b->size));
  return 15 + transitions + size * entries * (recursions_for(&sh) == &any_recursions ? 3 : 1.2);
}

static cov_status check_room(const form *f, size_t room, cov_error *error) {
  double bytes = (double)strips_for(room) * (double)((triangle(f->size) + f->size) * sizeof(strip));
  if (cov_check_memory(bytes, "", NULL) == COV_OK) return COV_OK;
  char what[80];
  snprintf(what, sizeof what, "the statespace solver on %zu rows of %zu states", room, f->size);
  return cov_check_memory(bytes, what, error);
}

static cov_status assess(const problem *p, size_t room, const solver *made, double *cost,
                         cov_error *error) {
  if (p->noise_cov) return FAIL(error, COV_INVALID, "noise_cov ties the rows together");
  form f;
  TRY(form_find(&f, p->workers.cov, true, error));
  *cost = 4000 + (double)p->x.count * cost_per_row(&f);
  return made ? COV_OK : check_room(&f, room, error);
}

static cov_status create(const problem *p, size_t room, solver **made, cov_error *error) {
  arena memory = {0};
  statespace *s = NEW(&memory, statespace, 1);
  if (!s) return OUT_OF_MEMORY(error);
  s->base = (solver){&statespace_solver, p, memory};
  s->room = room;
  pthread_mutex_init(&s->lock, NULL);
  pthread_mutex_init(&s->stepper_lock, NULL);
  *made = &s->base;
  return COV_OK;
}

static void release(solver *base) {
  pthread_mutex_destroy(&((statespace *)base)->lock);
  pthread_mutex_destroy(&((statespace *)base)->stepper_lock);
}

static void describe(const solver *base, char *text, size_t size) {
  size_t states = ((const statespace *)base)->form.size;
  snprintf(text, size, ", with %zu state%s", states, states == 1 ? "" : "s");
}

/* Room for `width` numbers at each row. */
static strip *reserve(statespace *s, store *kept, size_t width) {
  size_t count = strips_for(s->room) * width;
  if (!kept->data || count > kept->count)
    *kept = (store){NEW(&s->base.memory, strip, count), count};
  return kept->data;
}

/* A later, smaller request may succeed, so the failure is forgotten. */
static cov_status check_memory(statespace *s, cov_error *error) {
  if (!s->base.memory.failed) return COV_OK;
  s->base.memory.failed = false;
  return OUT_OF_MEMORY(error);
}

static double cost_of(const statespace *s) {
  return (double)s->series.count * cost_per_row(&s->form);
}

static cov_status poll(const statespace *s, const char *task, cov_error *error) {
  const double worth_polling = 5e7;
  if (cost_of(s) < worth_polling) return COV_OK;
  return monitor_poll(s->base.problem->monitor, (cov_progress){task, .objective = NAN}, error);
}

/* ---- The order of the rows ---- */

static const double *in_time_order(const statespace *s, const double *v, double *room) {
  if (!s->shuffled) return v;
  for (size_t i = 0; i < s->series.count; i++) room[i] = v[s->order[i]];
  return room;
}

static void to_time_order(const statespace *s, double *v) {
  if (s->shuffled) memcpy(v, in_time_order(s, v, s->spare[0]), s->series.count * sizeof *v);
}

static void to_row_order(const statespace *s, double *v) {
  if (!s->shuffled) return;
  memcpy(s->spare[0], v, s->series.count * sizeof *v);
  for (size_t i = 0; i < s->series.count; i++) v[s->order[i]] = s->spare[0][i];
}

static cov_status find_order(statespace *s, const double *time, cov_error *error) {
  size_t n = s->series.count;
  s->order_known = s->shuffled = false;
  for (size_t i = 1; i < n; i++) s->shuffled |= time[i] < time[i - 1];
  if (s->shuffled) {
    double **arrays[] = {&s->time, &s->noise, &s->spare[0], &s->spare[1]};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
      if (!*arrays[i]) *arrays[i] = NUMBERS(&s->base.memory, s->room);
    if (!s->order) s->order = NEW(&s->base.memory, size_t, s->room);
    TRY(check_memory(s, error));
    SCRATCH(scratch);
    sort_times(time, n, s->order, &scratch);
    if (scratch.failed) return OUT_OF_MEMORY(error);
    in_time_order(s, time, s->time);
  }
  s->order_known = true;
  s->revision = s->base.problem->revision;
  return COV_OK;
}

/* ---- Factoring ---- */

/* Takes up the present parameters and rows. */
static cov_status refresh(statespace *s, cov_error *error) {
  const problem *p = s->base.problem;
  form *f = &s->form;
  s->smoothing = (smoothing){0};
  if (form_find(f, p->workers.cov, false, error) != COV_OK) return COV_DECLINED;
  for (size_t i = 0; i < f->part_count; i++)
    mode_prepare(&f->parts[i].mode, s->tables, &s->base.memory);
  stepper_follow(&s->stepper, f, f->blocks, f->block_count, &s->base.memory);
  s->series = (series){p->x.count, .predicted = reserve(s, &s->predicted, triangle(f->size)),
                       .indefinite = p->negative_noise, .noise_is_uniform = p->noise_is_uniform};
  TRY(check_memory(s, error));
  const double *time = column(&p->x, f->column);
  if (!s->order_known || s->revision != p->revision) TRY(find_order(s, time, error));
  s->series.time = s->shuffled ? s->time : time;
  s->series.noise = in_time_order(s, p->noise, s->noise);
  return COV_OK;
}

/* A sampler asks for the evidence alone, time after time, and writing the factor to memory would
 * take longer than finding it. It is then found again if it is needed after all. Predictions need
 * not ask, since their weights have been through whiten_transposed. */
enum { UNUSED_BEFORE_SPARING = 3 };

static const series *factored_series(statespace *s) {
  double same_log_det;
  s->unused_factors = 0;
  if (!s->series.keeps_no_factor) return &s->series;
  s->series.keeps_no_factor = false;
  series_factor(&s->series, &s->stepper, (vectors){0}, 0, &same_log_det);
  return &s->series;
}

static cov_status factor(statespace *s, vectors b, cov_error *error) {
  TRY(refresh(s, error));
  bool is_for_evidence = b.count > 0 && b.count <= FILTERED_TOGETHER;
  s->series.keeps_no_factor = s->unused_factors++ >= UNUSED_BEFORE_SPARING && is_for_evidence;
  TRY(poll(s, "filtering", error));
  for (size_t k = 0; k < b.count; k++) to_time_order(s, vector_at(b, k));
  size_t n = s->series.count;
  size_t sound = series_factor(&s->series, &s->stepper, b, least_pivot(n), &s->log_det);
  if (sound < n) {
    s->base.failed_row = s->shuffled ? s->order[sound] : sound;
    return COV_NOT_DEFINITE;
  }
  s->base.factored = n;
  return COV_OK;
}

static cov_status whiten(solver *base, vectors b, double *log_det, cov_error *error) {
  statespace *s = (statespace *)base;
  if (base->factored == 0 || base->factored < base->problem->x.count) {
    TRY(factor(s, b, error));
  } else {
    /* Cross-validation comes here while other threads may be predicting. */
    pthread_mutex_lock(&s->stepper_lock);
    for (size_t k = 0; k < b.count; k++) to_time_order(s, vector_at(b, k));
    series_whiten(factored_series(s), &s->stepper, b);
    pthread_mutex_unlock(&s->stepper_lock);
  }
  if (log_det) *log_det = s->log_det;
  return COV_OK;
}

static void whiten_transposed(const solver *base, vectors b) {
  statespace *s = (statespace *)base;
  series_whiten_transposed(factored_series(s), &s->stepper, b);
  for (size_t k = 0; k < b.count; k++) to_row_order(s, vector_at(b, k));
}

static void divide(const solver *base, double *v) {
  statespace *s = (statespace *)base;
  to_time_order(s, v);
  series_whiten(factored_series(s), &s->stepper, (vectors){v, 1});
  whiten_transposed(base, (vectors){v, 1});
}

/* ---- Derivatives ---- */

typedef struct contraction {
  statespace *s;
  vectors u;
  double *diagonal;
  const double *added, *taken; /* one more vector for each sign, or null */
  sensitivities sums[2], taken_sums;
} contraction;

static void contract_vector(statespace *s, const double *v, double *diagonal, sensitivities sums) {
  series_contract(&s->series, &s->stepper, in_time_order(s, v, s->spare[0]), s->adjoints.data,
                  diagonal, sums);
}

/* With two threads, the second finds the trace. One alone finds it in the first vector's pass. */
static void contract_share(void *context, int thread, int threads) {
  contraction *c = context;
  statespace *s = c->s;
  if (thread == 1)
    series_contract(&s->series, &s->second_stepper, NULL, NULL, c->diagonal, c->sums[1]);
  if (thread != 0) return;
  for (size_t k = 0; k < c->u.count + (c->added != NULL); k++)
    contract_vector(s, k < c->u.count ? vector_at(c->u, k) : c->added,
                    k == 0 && threads == 1 ? c->diagonal : NULL, c->sums[0]);
  if (c->taken) contract_vector(s, c->taken, NULL, c->taken_sums);
}

static cov_status run_contraction(contraction *c, double *gradient, cov_error *error) {
  statespace *s = c->s;
  solver *base = &s->base;
  form *f = &s->form;
  SCRATCH(scratch);
  links chain;
  TRY(poll(s, "differentiating", error));
  TRY(form_link(f, base->problem->workers.cov, &scratch, &chain, error));
  const double saved_share = 0.1; /* at worst, when the second thread must first be woken */
  int threads = threads_for(saved_share * cost_of(s), base->problem->workers.size > 1 ? 2 : 1);
  if (threads > 1) stepper_follow(&s->second_stepper, f, f->blocks, f->block_count, &base->memory);
  reserve(s, &s->adjoints, f->size);
  s->smoothing.count = 0;
  TRY(check_memory(s, error));
  factored_series(s);
  run_shared(threads, contract_share, c);
  to_row_order(s, c->diagonal);
  for (const dependence *d = chain.list; d < chain.list + chain.count; d++)
    gradient[d->param] +=
        d->slope * (c->sums[0][d->part][d->field] + c->sums[1][d->part][d->field] -
                    c->taken_sums[d->part][d->field]);
  return COV_OK;
}

static cov_status contract(solver *base, vectors u, double *gradient, double *diagonal,
                           cov_error *error) {
  return run_contraction(&(contraction){(statespace *)base, u, diagonal}, gradient, error);
}

static cov_status contract_difference(solver *base, const double *a, const double *b, vectors u,
                                      double *gradient, cov_error *error) {
  SCRATCH(scratch);
  double *diagonal = NUMBERS(&scratch, base->problem->x.stride);
  if (!diagonal) return OUT_OF_MEMORY(error);
  return run_contraction(&(contraction){(statespace *)base, u, diagonal, a, b}, gradient, error);
}

static cov_status inverse_diagonal(solver *base, double *out, cov_error *error) {
  (void)error;
  statespace *s = (statespace *)base;
  series_inverse_diagonal(factored_series(s), &s->stepper, out);
  to_row_order(s, out);
  return COV_OK;
}

/* Adds the products for the block that the stepper follows. */
static void multiply_block(statespace *s, links chain, smoothed v, double *product, vectors out) {
  const block *b = s->stepper.blocks;
  for (size_t i = 0; i < b->count; i++)
    for (mode_field field = 0; field < FIELDS; field++) {
      if (!s->form.parts[b->parts[i]].varies[field]) continue;
      series_multiply_slope(&s->series, &s->stepper, v, i, field, product);
      to_row_order(s, product);
      for (const dependence *d = chain.list; d < chain.list + chain.count; d++)
        if (d->part == b->parts[i] && d->field == field)
          add_scaled(vector_at(out, d->param), d->slope, product, s->series.count);
    }
}

static cov_status multiply(solver *base, const double *v, vectors out, cov_error *error) {
  statespace *s = (statespace *)base;
  form *f = &s->form;
  SCRATCH(scratch);
  links chain;
  TRY(form_link(f, base->problem->workers.cov, &scratch, &chain, error));
  s->smoothing = (smoothing){0};
  smoothed room = {reserve(s, &s->adjoints, f->size), reserve(s, &s->states, f->size),
                   reserve(s, &s->roots, triangle(f->size))};
  double *product = NUMBERS(&scratch, s->series.count);
  TRY(check_memory(s, error));
  if (!product) return OUT_OF_MEMORY(error);
  memset(out.data, 0, out.count * out.stride * sizeof *out.data);
  v = in_time_order(s, v, s->spare[1]);
  for (size_t i = 0; i < f->block_count; i++) {
    block alone = f->blocks[i];
    alone.first = 0;
    stepper_follow(&s->stepper, f, &alone, 1, &base->memory);
    series_smooth(&s->series, &s->stepper, v, room.adjoints, room.states);
    multiply_block(s, chain, room, product, out);
  }
  stepper_follow(&s->stepper, f, f->blocks, f->block_count, &base->memory);
  return COV_OK;
}

/* ---- Prediction ---- */

/* The solver's own stepper if no other prediction has it, and otherwise a new one. */
typedef struct loan {
  stepper *stepper, own;
  pthread_mutex_t *held;
  arena memory;
} loan;

static cov_status borrow(statespace *s, loan *l, cov_error *error) {
  if (pthread_mutex_trylock(&s->stepper_lock) == 0) {
    l->held = &s->stepper_lock;
    l->stepper = &s->stepper;
    return COV_OK;
  }
  l->stepper = &l->own;
  stepper_follow(l->stepper, &s->form, s->form.blocks, s->form.block_count, &l->memory);
  return l->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

static void give_back(loan *l) {
  if (l->held) pthread_mutex_unlock(l->held);
  arena_free(&l->memory);
}

static cov_status smooth(statespace *s, stepper *with, const cross_request *r, cov_error *error) {
  size_t size = s->form.size, count = r->weights.count;
  smoothing *known = &s->smoothing;
  if (known->count != count) {
    known->adjoints = reserve(s, &s->adjoints, size * count);
    known->states = reserve(s, &s->states, size * count);
    TRY(check_memory(s, error));
    for (size_t k = 0, each = size * strips_for(s->series.count); k < count; k++)
      series_smooth(&s->series, with, in_time_order(s, vector_at(r->weights, k), s->spare[1]),
                    known->adjoints + k * each, known->states + k * each);
    known->count = count;
  }
  if (known->roots || !r->explained) return COV_OK;
  known->roots = reserve(s, &s->roots, triangle(size));
  TRY(check_memory(s, error));
  series_information_roots(&s->series, with, known->roots);
  return COV_OK;
}

static query query_of(const statespace *s, term_range terms, const points *at) {
  return (query){terms, column(at, s->form.column), at->count};
}

static cov_status cross(const solver *base, const cross_request *r, cov_error *error) {
  statespace *s = (statespace *)base;
  SCOPED(give_back) loan l = {0};
  TRY(borrow(s, &l, error));
  pthread_mutex_lock(&s->lock);
  cov_status status = smooth(s, l.stepper, r, error);
  smoothing known = s->smoothing;
  pthread_mutex_unlock(&s->lock);
  TRY(status);
  query at = query_of(s, r->terms, r->at);
  posterior_marginals(&s->series, l.stepper, &known, at, r->products, r->explained);
  /* The matrix holds the prior, so the posterior can simply overwrite it. */
  if (!r->posterior.data) return COV_OK;
  return posterior_covariance(&s->series, l.stepper, at, r->posterior, error);
}

static cov_status draw(const solver *base, term_range terms, const points *at, gsl_rng *generator,
                       vectors draws, cov_error *error) {
  statespace *s = (statespace *)base;
  SCOPED(give_back) loan l = {0};
  TRY(borrow(s, &l, error));
  return posterior_draw(&s->series, l.stepper, query_of(s, terms, at), generator, draws, error);
}

const solver_ops statespace_solver = {.name = "statespace",
                                      .summary = "exact in O(n) for these kernels on one input",
                                      .takes_negative_noise = true,
                                      .shortcut = true,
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
                                      .draw = draw,
                                      .divide = divide,
                                      .contract_difference = contract_difference,
                                      .online = &statespace_online,
                                      .describe = describe,
                                      .release = release};
