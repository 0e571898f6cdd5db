/* Fitting a mixture of experts, by hard expectation-maximisation. Each round fits every expert to
 * its own rows, fits the gate to how well they predict each row from the others, and gives each row
 * to its likeliest expert. */
#include "composite/experts.h"
#include "model/marginal.h"

#include <gsl/gsl_sort_double.h>
#include <string.h>

enum {
  FEWEST_ROWS = 8,  /* fewer would not tell an expert's noise from its signal */
  FIRST_ROUNDS = 3, /* that every start gets */
  FINALISTS = 3,    /* the starts that go further */
  MOST_ROUNDS = 40,
  PATIENCE = 3 /* rounds without a gain; rows move all at once, so they may go in circles */
};
static const double LEAST_GAIN = 1e-3;

typedef struct task {
  const cov_model *whole;
  const cov_experts_spec *spec;
  size_t rows;
  const double *features;
  cov_fit_options options;
  size_t *evaluations; /* in all the fits so far */
} task;

/* An assignment of rows to experts, with what was fitted to it. All zeros stands for none. */
typedef struct division {
  arena memory;
  cov_model *experts[COV_MOST_EXPERTS];
  cov_gate gate;
  size_t *owners, *likeliest; /* by row: its expert, and the one that it would go to next */
  double objective;           /* the gate's */
  bool settled;
} division;

static void division_release(division *d) {
  for (size_t k = 0; k < COV_MOST_EXPERTS; k++) cov_model_free(d->experts[k]);
  arena_free(&d->memory);
  *d = (division){0};
}

static void swap(division *a, division *b) {
  division kept = *a;
  *a = *b;
  *b = kept;
}

/* An expert that chooses its own few rows can often pass through them all, and would then claim to
 * have no noise. A prior about the scatter between neighbouring rows, which is where a fit starts,
 * prevents that, and many rows overrule it. */
static cov_status new_expert(const task *t, size_t k, cov_rows rows, cov_model **expert,
                             cov_error *error) {
  cov_model_spec spec = t->whole->spec;
  spec.kernel = t->spec->kernels[k];
  spec.rows = rows;
  if (!spec.noise.variance.prior.kind && !spec.noise.variance.fixed &&
      !spec.noise.variance.formula) {
    SCOPED(model_release) cov_model *plain = NULL;
    TRY(model_new(&spec, false, &plain, error));
    double mode = plain->params.values[plain->noise_slots[0]];
    spec.noise.variance.prior = (cov_prior){COV_LOGNORMAL, log(mode) + 1, 1};
  }
  TRY(cov_model_new(&spec, expert, error));
  cov_model_monitor(*expert, t->whole->problem.monitor);
  return COV_OK;
}

static cov_status copy_values(const cov_model *from, cov_model *to, cov_error *error) {
  for (size_t i = 0; i < from->params.count; i++)
    TRY(cov_model_set(to, &i, &from->params.values[i], 1, error));
  return COV_OK;
}

/* Fits expert k, and fills its column with the log density of each row, as it predicts that from
 * its other rows. Without an earlier division, or with `many_starts`, the fit tries many starts. */
static cov_status fit_expert(const task *t, division *d, size_t k, const division *earlier,
                             bool many_starts, double *log_densities, cov_error *error) {
  SCRATCH(scratch);
  size_t *positions = NEW(&scratch, size_t, t->rows);
  double *means = NUMBERS(&scratch, t->rows), *sd = NUMBERS(&scratch, t->rows);
  cov_rows own = experts_rows(t->whole, d->owners, k, false, positions, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  cov_rows others = experts_rows(t->whole, d->owners, k, true, positions + own.count, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(new_expert(t, k, own, &d->experts[k], error));
  cov_model *expert = d->experts[k];
  if (earlier) TRY(copy_values(earlier->experts[k], expert, error));
  TRY(cov_model_fit(expert,
                    (cov_fit_options){t->options.method, earlier && !many_starts,
                                      .seed = t->options.seed, .no_average = true},
                    error));
  *t->evaluations += cov_model_last_fit(expert)->evaluations;
  TRY(cov_model_loo(expert, (cov_pointwise){means, sd}, error));
  TRY(cov_model_predict(expert, (cov_query){others.x, others.count},
                        (cov_prediction){means + own.count, .sd_obs = sd + own.count}, error));
  const observation_model normal = observed_directly(INFINITY);
  for (size_t i = 0; i < t->rows; i++) {
    double found =
        marginal_log_density((marginal){&normal, means[i], sd[i]}, given_y(t->whole)[positions[i]]);
    log_densities[positions[i] * t->spec->count + k] = isnan(found) ? -INFINITY : found;
  }
  return COV_OK;
}

/* One round of expectation-maximisation. It leaves `d` empty if an expert has too few rows. */
static cov_status divide(const task *t, const size_t *owners, const division *earlier,
                         bool many_starts, division *d, cov_error *error) {
  size_t n = t->rows, count = t->spec->count, sizes[COV_MOST_EXPERTS] = {0};
  for (size_t i = 0; i < n; i++) sizes[owners[i]]++;
  for (size_t k = 0; k < count; k++)
    if (sizes[k] < FEWEST_ROWS) return COV_OK;
  SCRATCH(scratch);
  double *densities = NUMBERS(&scratch, n * count), *work = NUMBERS(&scratch, n * count);
  d->gate = experts_gate(t->whole);
  d->gate.coefficients = NUMBERS(&d->memory, count * d->gate.terms);
  d->owners = arena_copy(&d->memory, owners, n, sizeof *owners);
  d->likeliest = NEW(&d->memory, size_t, n);
  if (scratch.failed || d->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < count; k++)
    TRY(fit_expert(t, d, k, earlier, many_starts, densities, error));

  if (earlier) {
    memcpy(d->gate.coefficients, earlier->gate.coefficients,
           count * d->gate.terms * sizeof(double));
  } else { /* The gate starts as the best guess at each row's expert. */
    for (size_t i = 0; i < n * count; i++) work[i] = owners[i / count] == i % count ? 0 : -INFINITY;
    TRY(cov_gate_fit(d->gate, (cov_gate_rows){t->features, work, n}, error));
  }
  cov_gate_rows rows = {t->features, densities, n};
  TRY(cov_gate_fit(d->gate, rows, error));
  d->objective = cov_gate_objective(d->gate, rows, NULL);
  cov_gate_weights(d->gate, t->features, n, work);
  for (size_t i = 0; i < n * count; i++) {
    size_t row = i / count;
    work[i] = densities[i] + log(work[i]);
    if (work[i] > work[row * count + d->likeliest[row]]) d->likeliest[row] = i % count;
  }
  return COV_OK;
}

/* Replaces a division by the best that so many more rounds come to. */
static cov_status improve(const task *t, division *best, size_t rounds, cov_error *error) {
  SCOPED(division_release) division worse = {0};
  for (size_t round = 0, idle = 0; round < rounds && !best->settled; round++) {
    const division *last = idle ? &worse : best;
    SCOPED(division_release) division next = {0};
    if (idle < PATIENCE && memcmp(last->likeliest, last->owners, t->rows * sizeof(size_t)) != 0)
      TRY(divide(t, last->likeliest, last, false, &next, error));
    best->settled = !next.owners;
    bool gains = next.owners && next.objective > best->objective + LEAST_GAIN;
    swap(gains ? best : &worse, &next);
    idle = gains ? 0 : idle + 1;
  }
  return COV_OK;
}

/* A first division cuts the rows, in the order of a column, into runs. The first cuts y evenly, for
 * experts that overlap. The others cut each input in turn, evenly at first and then at random. */
static cov_status start(const task *t, size_t number, division *d, cov_error *error) {
  const cov_model *m = t->whole;
  size_t n = t->rows, count = t->spec->count, inputs = m->spec.inputs, labels[COV_MOST_EXPERTS];
  SCRATCH(scratch);
  size_t *order = NEW(&scratch, size_t, n), *owners = NEW(&scratch, size_t, n);
  gsl_rng *generator = random_new(&scratch, t->options.seed, number);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  bool even = number <= inputs;
  double shares[COV_MOST_EXPERTS], total = 0, end = 0;
  for (size_t k = 0; k < count; k++) {
    total += shares[k] = even ? 1 : gsl_ran_exponential(generator, 1);
    labels[k] = k;
  }
  if (!even) gsl_ran_shuffle(generator, labels, count, sizeof *labels);
  gsl_sort_index(
      order, number && inputs ? column(&m->problem.x, (number - 1) % inputs) : given_y(m), 1, n);
  for (size_t k = 0, i = 0; k < count; k++) {
    end += FEWEST_ROWS + shares[k] * (double)(n - count * FEWEST_ROWS) / total;
    for (; i < n && ((double)i + 0.5 <= end || k + 1 == count); i++) owners[order[i]] = labels[k];
  }
  TRY(divide(t, owners, NULL, true, d, error));
  return d->owners ? improve(t, d, FIRST_ROUNDS, error) : COV_OK;
}

typedef struct ranking {
  division best[FINALISTS + 1]; /* in order, and then room for another */
} ranking;

static void ranking_release(ranking *r) {
  for (size_t i = 0; i <= FINALISTS; i++) division_release(&r->best[i]);
}

static bool is_better(const division *a, const division *b) {
  return a->owners && (!b->owners || a->objective > b->objective);
}

static cov_status best_division(const task *t, division *found, cov_error *error) {
  size_t restarts =
      t->options.has_restarts ? t->options.restarts : 3 * t->spec->count + t->whole->spec.inputs;
  SCOPED(ranking_release) ranking r = {0};
  for (size_t number = 0; number < 2 || number - 2 < restarts; number++) {
    division_release(&r.best[FINALISTS]);
    TRY(start(t, number, &r.best[FINALISTS], error));
    for (size_t i = FINALISTS; i > 0 && is_better(&r.best[i], &r.best[i - 1]); i--)
      swap(&r.best[i], &r.best[i - 1]);
  }
  for (size_t i = 0; i < FINALISTS && r.best[i].owners; i++) {
    TRY(improve(t, &r.best[i], MOST_ROUNDS, error));
    if (is_better(&r.best[i], &r.best[0])) swap(&r.best[i], &r.best[0]);
  }
  /* An expert's rows have changed, so it is refitted from many starts to escape its old maximum. */
  TRY(divide(t, r.best[0].owners, &r.best[0], true, found, error));
  return improve(t, found, MOST_ROUNDS, error);
}

cov_status experts_fit(cov_model *m, cov_fit_options options, cov_error *error) {
  size_t evaluations = 0;
  task t = {m, cov_model_experts(m), model_rows(m), NULL, options, &evaluations};
  if (options.checkpoint) return composite_refuse(m, "a checkpoint", error);
  if (t.rows < t.spec->count * FEWEST_ROWS)
    return FAIL(error, COV_INVALID, "%zu experts need at least %zu rows, not %zu", t.spec->count,
                t.spec->count * FEWEST_ROWS, t.rows);
  SCRATCH(scratch);
  double *x = NUMBERS(&scratch, t.rows * m->spec.inputs);
  if (!x) return OUT_OF_MEMORY(error);
  cov_model_rows(m, x, NULL, NULL, NULL);
  t.features = experts_features(m, x, t.rows, &scratch);
  if (!t.features) return OUT_OF_MEMORY(error);
  SCOPED(division_release) division d = {0};
  TRY(best_division(&t, &d, error));
  cov_fit fit = {options.method, NAN, d.objective, d.settled, evaluations, .aic = NAN, .bic = NAN};
  return experts_install(m, d.experts, d.gate.coefficients, &fit, error);
}
