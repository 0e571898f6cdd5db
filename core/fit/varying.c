/* Learning noise that varies. Its log variance g has a Gaussian process for a prior, and is set to
 * its posterior mode by Fisher scoring. The evidence has the slope (r alpha^2 - h) / 2 in a row's
 * g, where r is the row's noise and h = r A^-1[i][i], and its information is at most h / 2. So each
 * step is a plain regression, of g + slope / information with errors of 1 / sqrt(information), and
 * that regression's evidence chooses the second kernel's parameters. */
#include "fit/varying.h"
#include "fit/constants.h"
#include "fit/record.h"
#include "fit/rungs.h"

#include <string.h>

typedef struct learning {
  cov_model *model;
  cov_fit_options options;
  bool fits;        /* otherwise the parameters of both processes are kept */
  double *x, *logs; /* the inputs, and each row's present g */
  double *working, *errors;
  double *target, *last_change; /* of g */
  double step;                  /* the share of a change that is made */
  size_t evaluations;
  arena memory;
} learning;

static void learning_release(learning *l) { arena_free(&l->memory); }

static cov_status learning_start(learning *l, cov_error *error) {
  const cov_model *m = l->model;
  size_t n = model_rows(m), inputs = m->spec.inputs;
  l->x = NUMBERS(&l->memory, n * inputs);
  double **vectors_of_rows[] = {&l->logs, &l->working, &l->errors, &l->target, &l->last_change};
  for (size_t k = 0; k < sizeof vectors_of_rows / sizeof *vectors_of_rows; k++)
    *vectors_of_rows[k] = NUMBERS(&l->memory, n);
  if (l->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) {
    for (size_t c = 0; c < inputs; c++) l->x[i * inputs + c] = column(&m->problem.x, c)[i];
    noise_factor(m)[i] = expected_noise_factor(m)[i] = 1;
  }
  model_set_values(l->model, m->params.values);
  return COV_OK;
}

static double *noise_value(const cov_model *m) { return &m->params.values[m->noise_slots[0]]; }

/* Whether the second process may estimate the overall level, which it does in fewer rounds. */
static bool sets_level(const learning *l) {
  const parameter *noise = &l->model->params.list[l->model->noise_slots[0]];
  const cov_param *spec = &noise->spec;
  return l->fits && noise->uses == 1 && param_is_fitted(noise) && !spec->has_min &&
         !spec->has_max && !spec->prior.kind;
}

/* An approximate evidence has slopes of its own. The fit of the noise's level follows those, so the
 * working rows must too, or the two would pull against each other for ever. */
static cov_status follow_approximation(const learning *l, double scale, cov_error *error) {
  cov_model *m = l->model;
  SCRATCH(scratch);
  double *unused = NUMBERS(&scratch, m->params.count);
  if (!unused) return OUT_OF_MEMORY(error);
  evidence_slopes slopes;
  TRY(m->posterior.method->gradient(&m->posterior, scale, l->options.method == COV_REML, unused,
                                    &slopes, error));
  for (size_t i = 0; i < model_rows(m); i++)
    l->working[i] = l->logs[i] + exp(l->logs[i]) * slopes.by_noise[i] * square(l->errors[i]);
  return COV_OK;
}

static cov_status find_working_rows(const learning *l, cov_error *error) {
  const double least_information = 1e-6;
  cov_model *m = l->model;
  if (*noise_value(m) == 0) return FAIL(error, COV_INVALID, "noise that varies cannot be 0");
  bool restricted = l->options.method == COV_REML;
  TRY(model_reach(m, WEIGHTS_KNOWN, true, error));
  TRY(solver_of(m)->ops->inverse_diagonal(solver_of(m), m->spare, error));
  double scale = variant_scale(m, 1, restricted);
  for (size_t i = 0; i < model_rows(m); i++) {
    double noise = *noise_value(m) * noise_factor(m)[i], precision = m->spare[i];
    for (size_t k = 1; restricted && k < m->posterior.weights.count; k++)
      precision -= square(vector_at(m->posterior.weights, k)[i]);
    double slope = noise * (square(m->posterior.weights.data[i]) / scale - precision) / 2;
    double share = noise / (noise + square(own_column(m, COLUMN_ERROR)[i]));
    double information = fmax(noise * precision * share / 2, least_information);
    l->logs[i] = log(noise);
    l->working[i] = l->logs[i] + slope / information;
    l->errors[i] = 1 / sqrt(information);
  }
  return cov_model_is_approximate(m) ? follow_approximation(l, scale, error) : COV_OK;
}

static cov_status make_second(const learning *l, cov_model **second, cov_error *error) {
  const cov_model *m = l->model, *earlier = cov_model_noise_process(m);
  cov_rows rows = {.x = l->x, .y = l->working, .errors = l->errors, .count = model_rows(m)};
  cov_mean known = {.trend = COV_NO_TREND, .value = log(*noise_value(m))};
  TRY(noise_second_new(m, rows, sets_level(l) ? (cov_mean){0} : known, second, error));
  if (!earlier) return COV_OK;
  model_set_values(*second, earlier->params.values);
  for (size_t i = 0; i < earlier->params.count; i++) (*second)->chosen[i] = true;
  return COV_OK;
}

/* Laplace's estimate of what integrating over g, and not knowing it, does to the evidence. */
static cov_status find_penalty(const learning *l, const cov_model *second, double *penalty,
                               cov_error *error) {
  size_t n = model_rows(second);
  cov_evidence evidence;
  TRY(cov_model_evidence(second, &evidence, error));
  *penalty = evidence.value - (double)n * cov_score(l->working, l->target, l->errors, n).log_score;
  return COV_OK;
}

/* Gives the model a new second process, and leaves that one's g in `target`. */
static cov_status regress(learning *l, bool many_starts, cov_error *error) {
  cov_model *m = l->model;
  SCOPED(model_release) cov_model *second = NULL;
  TRY(find_working_rows(l, error));
  TRY(make_second(l, &second, error));
  cov_model_monitor(second, m->problem.monitor);
  cov_fit_options options = {.has_restarts = !many_starts, .seed = l->options.seed};
  if (l->fits) TRY(model_fit_params(second, options, error));
  TRY(cov_model_predict(second, (cov_query){.x = l->x, .count = model_rows(m)},
                        (cov_prediction){.mean = l->target}, error));
  cov_model_monitor(second, (cov_monitor){0});
  double level = sets_level(l) ? second->posterior.beta[0] : second->spec.mean.value, penalty;
  TRY(find_penalty(l, second, &penalty, error));
  noise_process *made;
  TRY(noise_process_new(&second, level, penalty, &made, error));
  noise_process_release(&m->variant.process);
  m->variant.process = made;
  return COV_OK;
}

/* Moves g towards the target, and says whether it was within the tolerance. Where the noise is far
 * too low a step overshoots, so it is limited, and halved when it undoes the one before. */
static bool move_noise(learning *l, double tolerance) {
  const double longest_step = 2;
  cov_model *m = l->model;
  size_t n = model_rows(m);
  double largest = 0, along = 0, before = dot(l->last_change, l->last_change, n);
  for (size_t i = 0; i < n; i++) {
    double change = l->target[i] - l->logs[i];
    along += change * l->last_change[i];
    largest = fmax(largest, fabs(change));
    l->last_change[i] = change;
  }
  l->step = along < -before / 2 ? l->step / 2 : fmin(1, NOISE_STEP_GROWTH * l->step);
  double level = m->variant.process->level, step = largest <= tolerance ? 1 : l->step;
  for (size_t i = 0; i < n; i++)
    noise_factor(m)[i] =
        exp(l->logs[i] + step * clamp(l->last_change[i], -longest_step, longest_step) - level);
  if (sets_level(l)) *noise_value(m) = exp(level);
  model_set_values(m, m->params.values);
  return largest <= tolerance;
}

static cov_status fit_first(learning *l, cov_fit_options options, cov_error *error) {
  if (!l->fits) return COV_OK;
  TRY(model_fit_params(l->model, options, error));
  l->evaluations += l->model->fit->summary.evaluations;
  return COV_OK;
}

static cov_status settle(learning *l, double tolerance, bool *settled, cov_error *error) {
  cov_fit_options onwards = {.method = l->options.method, .has_restarts = true};
  TRY(fit_first(l, l->options, error));
  *settled = false;
  l->step = 1;
  for (size_t round = 0; round < MOST_NOISE_ROUNDS && !*settled; round++) {
    cov_progress progress = {"learning the noise", round, 0, NAN};
    TRY(monitor_poll(l->model->problem.monitor, progress, error));
    TRY(regress(l, round == 0, error));
    *settled = move_noise(l, tolerance);
    TRY(fit_first(l, onwards, error));
  }
  return COV_OK;
}

/* An approximate solver's choices move with the parameters, and would keep the noise from rest. */
static double settled_tolerance(const cov_model *m) {
  return cov_model_is_approximate(m) ? NEARLY_SETTLED_LOG_NOISE : SETTLED_LOG_NOISE;
}

static cov_status expect_from_others(const learning *l, cov_error *error) {
  const noise_process *process = l->model->variant.process;
  cov_held_out out = {.mean = l->target, .sd = l->last_change};
  TRY(cov_model_loo(process->model, out, error));
  for (size_t i = 0; i < model_rows(l->model); i++) {
    double variance = square(out.sd[i]) - square(l->errors[i]);
    expected_noise_factor(l->model)[i] =
        isnan(out.mean[i]) ? 1 : mean_factor(out.mean[i] - process->level, variance);
  }
  return COV_OK;
}

static void conclude(const learning *l, bool settled) {
  cov_model *m = l->model;
  cov_fit *fit = &m->fit->summary;
  const cov_model *second = cov_model_noise_process(m);
  size_t more = 0;
  for (size_t i = 0; i < second->params.count; i++)
    more += param_is_fitted(&second->params.list[i]);
  fit->estimated += more;
  fit->aic += 2 * (double)more;
  fit->bic += log((double)model_rows(m)) * (double)more;
  fit->evaluations = l->evaluations;
  fit->converged &= settled;
  if (!settled)
    m->fit->warnings[fit->warning_count++] = "the noise did not settle: this is its last estimate";
}

/* The best kernel parameters for constant noise need not be the best for varying noise, so both
 * processes are fitted from many starts again once the noise is roughly known. */
static cov_status fit_both(cov_model *m, cov_fit_options options, cov_error *error) {
  SCOPED(learning_release) learning l = {.model = m, .options = options, .fits = true};
  bool settled;
  noise_process_release(&m->variant.process);
  TRY(learning_start(&l, error));
  TRY(settle(&l, ROUGH_LOG_NOISE, &settled, error));
  TRY(settle(&l, settled_tolerance(m), &settled, error));
  TRY(expect_from_others(&l, error));
  conclude(&l, settled);
  return COV_OK;
}

static void swap_fits(cov_model *a, cov_model *b) {
  noise_process *process = a->variant.process;
  fit_record *record = a->fit;
  a->variant.process = b->variant.process;
  a->fit = b->fit;
  b->variant.process = process;
  b->fit = record;
}

/* The rounds' own notices would each tell of a small part of the work. */
static bool pass_on_progress(void *owner, const cov_progress *progress) {
  return progress->notice || cov_model_poll(owner, *progress, NULL) == COV_OK;
}

/* The work is done on a copy, since the two processes suit each other only at the end. */
cov_status noise_fit(cov_model *m, cov_fit_options options, cov_error *error) {
  if (options.checkpoint)
    return FAIL(error, COV_INVALID, "a fit of noise that varies cannot keep a checkpoint");
  TRY(announce(m, FITTING_NOISE, error));
  SCOPED(model_release) cov_model *copy = NULL;
  TRY(cov_model_clone(m, &copy, error));
  cov_model_monitor(copy, (cov_monitor){pass_on_progress, m});
  TRY(fit_both(copy, options, error));
  size_t bytes = model_rows(m) * sizeof(double);
  memcpy(noise_factor(m), noise_factor(copy), bytes);
  memcpy(expected_noise_factor(m), expected_noise_factor(copy), bytes);
  memcpy(m->chosen, copy->chosen, m->params.count * sizeof *m->chosen);
  model_set_values(m, copy->params.values);
  swap_fits(m, copy);
  return COV_OK;
}

cov_status noise_relearn(cov_model *m, cov_method method, cov_error *error) {
  if (!m->variant.process) return COV_OK;
  SCOPED(learning_release) learning l = {.model = m, .options = {.method = method}};
  bool settled;
  TRY(learning_start(&l, error));
  return settle(&l, settled_tolerance(m), &settled, error);
}
