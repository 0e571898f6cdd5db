/* Making a mixture of experts, and predicting with it. */
#include "composite/experts.h"

#include "model/predictive.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <string.h>

typedef struct experts {
  composite base; /* with no parts until it is fitted */
  cov_experts_spec spec;
  cov_fit fit;
  bool has_fit;
  /* Each input's mean, then each one's sd, then the gate's coefficients. */
  double numbers[];
} experts;

static const composite_ops experts_ops;

static experts *experts_of(const cov_model *m) { return (experts *)m->composite; }

const cov_experts_spec *cov_model_experts(const cov_model *model) {
  return model->composite && model->composite->ops == &experts_ops ? &experts_of(model)->spec
                                                                   : NULL;
}

cov_gate experts_gate(const cov_model *m) {
  experts *e = experts_of(m);
  return (cov_gate){e->spec.count, gate_terms(m->spec.inputs, e->spec.quadratic),
                    e->numbers + 2 * m->spec.inputs};
}

double *experts_features(const cov_model *m, const double *x, size_t count, arena *memory) {
  const experts *e = experts_of(m);
  size_t inputs = m->spec.inputs, terms = experts_gate(m).terms;
  double *features = arena_alloc(memory, count, terms * sizeof(double));
  for (size_t i = 0; features && i < count; i++) {
    double *h = features + i * terms, *product = h + 1 + inputs;
    h[0] = 1;
    for (size_t j = 0; j < inputs; j++)
      h[1 + j] = (x[i * inputs + j] - e->numbers[j]) / e->numbers[inputs + j];
    for (size_t j = 1; e->spec.quadratic && j <= inputs; j++)
      for (size_t l = 1; l <= j; l++) *product++ = h[l] * h[j];
  }
  return features;
}

cov_rows experts_rows(const cov_model *m, const size_t *labels, size_t k, bool others,
                      size_t *positions, arena *memory) {
  size_t inputs = m->spec.inputs, count = 0;
  for (size_t i = 0; i < model_rows(m); i++) count += (labels[i] == k) != others;
  double *x = NUMBERS(memory, count * inputs), *y = NUMBERS(memory, count);
  size_t *numbers = NEW(memory, size_t, count);
  if (memory->failed) return (cov_rows){0};
  for (size_t i = 0, row = 0; row < count; i++) {
    if ((labels[i] == k) == others) continue;
    for (size_t j = 0; j < inputs; j++) x[row * inputs + j] = column(&m->problem.x, j)[i];
    if (positions) positions[row] = i;
    y[row] = given_y(m)[i];
    numbers[row++] = row_number(m, i);
  }
  return (cov_rows){.x = x, .y = y, .count = count, .numbers = numbers};
}

/* ---- Predicting ---- */

cov_status experts_check_fitted(const cov_model *m, cov_error *error) {
  return m->composite->count ? COV_OK : FAIL(error, COV_INVALID, "fit the experts first");
}

static cov_status find_weights(const cov_model *m, cov_query query, arena *memory,
                               const double **weights, cov_error *error) {
  TRY(experts_check_fitted(m, error));
  if (query.count && !query.x) return FAIL(error, COV_INVALID, "x is null");
  if (query.component || query.functionals)
    return composite_refuse(m, "a component, slope or integral", error);
  SCRATCH(scratch);
  const double *features = experts_features(m, query.x, query.count, &scratch);
  double *found = arena_alloc(memory, query.count, m->composite->count * sizeof(double));
  if (!features || !found) return OUT_OF_MEMORY(error);
  cov_gate_weights(experts_gate(m), features, query.count, found);
  *weights = found;
  return COV_OK;
}

typedef struct question {
  const cov_model *model;
  cov_query query;
} question;

static cov_status ask_expert(void *context, size_t k, cov_predictive **part, cov_error *error) {
  const question *q = context;
  return cov_model_predictive(q->model->composite->parts[k], q->query, part, error);
}

static cov_status predictive(const cov_model *m, cov_query query, cov_predictive **out,
                             cov_error *error) {
  size_t count = m->composite->count;
  SCOPED(predictive_release) cov_predictive *p = predictive_new(query.count, count);
  if (!p) return OUT_OF_MEMORY(error);
  TRY(find_weights(m, query, &p->memory, &p->weights, error));
  p->summary.weights = p->weights;
  p->summary.experts = p->weight_stride = count;
  TRY(predictive_finish_mixture(p, ask_expert, &(question){m, query}, error));
  *out = p;
  p = NULL;
  return COV_OK;
}

/* A draw has a function from each expert, and at each point the gate picks one of them. */
static cov_status sample(const cov_model *m, cov_query query, bool noisy, size_t count,
                         uint64_t seed, double *draws, cov_error *error) {
  const composite *c = m->composite;
  size_t size = count * query.count;
  SCRATCH(scratch);
  const double *weights = NULL;
  TRY(find_weights(m, query, &scratch, &weights, error));
  double *own = NUMBERS(&scratch, size);
  unsigned char *picked = NEW(&scratch, unsigned char, size);
  gsl_rng *generator = random_new(&scratch, seed, 2);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < size; i++)
    picked[i] = (unsigned char)draw_index(weights + i % query.count * c->count, c->count,
                                          sizeof(double), generator);
  for (size_t k = 0; k < c->count; k++) {
    TRY(cov_model_sample(c->parts[k], query, noisy, count, seed * COV_MOST_EXPERTS + k, own,
                         error));
    for (size_t i = 0; i < size; i++)
      if (picked[i] == k) draws[i] = own[i];
  }
  return COV_OK;
}

static cov_status hold_out(const cov_model *m, const size_t *folds, size_t fold,
                           cov_fit_options refit, cov_pointwise out, cov_error *error) {
  SCRATCH(scratch);
  size_t *positions = NEW(&scratch, size_t, model_rows(m));
  cov_rows held = experts_rows(m, folds, fold, false, positions, &scratch);
  cov_model_spec spec = m->spec;
  spec.rows = experts_rows(m, folds, fold, true, NULL, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  if (held.count == 0) return COV_OK;
  if (spec.rows.count == 0)
    return FAIL(error, COV_INVALID, "cross-validation needs at least two folds");
  SCOPED(model_release) cov_model *rest = NULL;
  TRY(cov_experts_new(&spec, &experts_of(m)->spec, &rest, error));
  cov_model_monitor(rest, m->problem.monitor);
  TRY(cov_model_fit(rest, refit, error));
  SCOPED(predictive_release) cov_predictive *p = NULL;
  TRY(predictive(rest, (cov_query){held.x, held.count}, &p, error));
  return predictive_judge(p, held.y, positions, out, error);
}

static cov_status cv(const cov_model *m, const size_t *folds, const cov_fit_options *refit,
                     cov_pointwise out, cov_error *error) {
  if (!refit)
    return FAIL(error, COV_INVALID,
                "cross-validation of experts always refits, since which expert has a row depends "
                "on that row's y");
  size_t count = 0;
  for (size_t i = 0; i < model_rows(m); i++) count = larger(count, folds[i] + 1);
  for (size_t fold = 0; fold < count; fold++) TRY(hold_out(m, folds, fold, *refit, out, error));
  return COV_OK;
}

/* ---- Making one ---- */

static cov_status install(cov_model *m, cov_experts_spec spec, cov_model *const *parts,
                          const double *gate, cov_error *error) {
  size_t inputs = m->spec.inputs, n = model_rows(m);
  size_t size = spec.count * gate_terms(inputs, spec.quadratic) * sizeof(double);
  SCRATCH(scratch);
  const char *labels[COV_MOST_EXPERTS] = {0};
  for (size_t k = 0; k < spec.count; k++) labels[k] = arena_format(&scratch, "%zu", k + 1);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  /* The kernels are retained first, since the state that is replaced may be their last owner. */
  for (size_t k = 0; k < spec.count; k++) cov_kernel_retain(spec.kernels[k]);
  cov_status status =
      composite_attach(m, &experts_ops, sizeof(experts) + 2 * inputs * sizeof(double) + size, parts,
                       labels, parts ? spec.count : 0, error);
  for (size_t k = 0; status != COV_OK && k < spec.count; k++)
    cov_kernel_free((cov_kernel *)spec.kernels[k]);
  TRY(status);
  experts *e = experts_of(m);
  e->spec = spec;
  for (size_t j = 0; j < inputs; j++) {
    const double *x = column(&m->problem.x, j);
    e->numbers[j] = gsl_stats_mean(x, 1, n);
    double sd = gsl_stats_sd_m(x, 1, n, e->numbers[j]);
    e->numbers[inputs + j] = sd > 0 ? sd : INFINITY;
  }
  if (parts) memcpy(experts_gate(m).coefficients, gate, size);
  return COV_OK;
}

cov_status experts_install(cov_model *m, cov_model *const *parts, const double *gate,
                           const cov_fit *fit, cov_error *error) {
  TRY(install(m, experts_of(m)->spec, parts, gate, error));
  experts_of(m)->has_fit = fit != NULL;
  if (fit) experts_of(m)->fit = *fit;
  return COV_OK;
}

static const cov_fit *last_fit(const cov_model *m) {
  const experts *e = experts_of(m);
  for (size_t k = 0; k < e->base.count; k++)
    if (!cov_model_last_fit(e->base.parts[k])) return NULL;
  return e->has_fit ? &e->fit : NULL;
}

static cov_status remove_rows(cov_model *m, const size_t *indices, size_t count, cov_error *error) {
  (void)indices, (void)count;
  return composite_refuse(m, "removing rows", error);
}

static cov_status copy(const cov_model *m, cov_model *plain, cov_error *error) {
  SCOPED(model_list_release) model_list parts = {0};
  TRY(composite_clone_parts(m, &parts, error));
  return install(plain, experts_of(m)->spec, m->composite->count ? parts.models : NULL,
                 experts_gate(m).coefficients, error);
}

static void release(cov_model *m) {
  const cov_experts_spec *spec = &experts_of(m)->spec;
  for (size_t k = 0; k < spec->count; k++) cov_kernel_free((cov_kernel *)spec->kernels[k]);
}

/* A fit assigns the rows to experts, so rows cannot be added, removed or held out without one. */
static const composite_ops experts_ops = {.name = "a mixture of experts",
                                          .part_name = "expert",
                                          .predictive = predictive,
                                          .sample = sample,
                                          .fit = experts_fit,
                                          .cv = cv,
                                          .last_fit = last_fit,
                                          .remove = remove_rows,
                                          .copy = copy,
                                          .release = release};

static bool is_plain(const cov_model_spec *spec) {
  const cov_family_traits *family = cov_family_traits_of(spec->likelihood.family);
  return family && family->gaussian && !spec->rows.censored &&
         !(spec->covariates || spec->rows.errors || spec_is_variant(spec));
}

static cov_status check_spec(const cov_model_spec *spec, size_t count, cov_error *error) {
  if (count < 2 || count > COV_MOST_EXPERTS)
    return FAIL(error, COV_INVALID, "there can be from 2 to %d experts, not %zu", COV_MOST_EXPERTS,
                count);
  if (spec->rows.count == 0) return FAIL(error, COV_INVALID, "a mixture of experts needs rows");
  if (!is_plain(spec) || spec->rows.functionals || spec->noise.covariance || spec->noise.by ||
      spec->noise.varies || spec->noise.use == COV_NOISE_ABSENT)
    return FAIL(
        error, COV_INVALID,
        "experts take only inputs and values of y, with plain Gaussian noise and no limits");
  for (size_t j = 0; spec->variables && j < spec->inputs; j++)
    if (spec->variables[j].levels)
      return FAIL(error, COV_INVALID, "the experts' gate needs numbers, but '%s' holds levels",
                  spec->variables[j].name ? spec->variables[j].name : "an input");
  return COV_OK;
}

cov_status cov_experts_new(const cov_model_spec *spec, const cov_experts_spec *given,
                           cov_model **model, cov_error *error) {
  TRY(check_spec(spec, given->count, error));
  cov_model_spec own = *spec;
  cov_experts_spec settled = *given;
  /* Each kernel is tried on all the rows, so that a bad one shows now. */
  SCOPED(model_list_release) model_list made = {0};
  for (size_t k = 0; k < given->count; k++) {
    own.kernel = given->kernels[k];
    if (k > 0 && own.kernel == given->kernels[k - 1])
      made.models[k] = cov_model_retain(made.models[k - 1]);
    else
      TRY(cov_model_new(&own, &made.models[k], error));
    settled.kernels[k] = made.models[k]->spec.kernel;
  }
  TRY(install(made.models[0], settled, NULL, NULL, error));
  *model = cov_model_retain(made.models[0]);
  return COV_OK;
}

/* All the experts' rows, in the order of their numbers. */
static cov_rows gather(const cov_experts *parts, size_t n, arena *memory) {
  size_t inputs = parts->models[0]->spec.inputs;
  double *x = NUMBERS(memory, 2 * n * inputs), *y = NUMBERS(memory, 2 * n),
         *keys = NUMBERS(memory, n);
  size_t *numbers = NEW(memory, size_t, n), *order = NEW(memory, size_t, n);
  if (memory->failed) return (cov_rows){0};
  for (size_t k = 0, first = n; k < parts->gate.experts; first += model_rows(parts->models[k++]))
    cov_model_rows(parts->models[k], x + first * inputs, y + first, NULL, numbers + (first - n));
  for (size_t i = 0; i < n; i++) keys[i] = (double)numbers[i];
  gsl_sort_index(order, keys, 1, n);
  for (size_t i = 0; i < n; i++) {
    memcpy(x + i * inputs, x + (n + order[i]) * inputs, inputs * sizeof *x);
    y[i] = y[n + order[i]];
    numbers[i] = (size_t)keys[order[i]];
  }
  return (cov_rows){.x = x, .y = y, .count = n, .numbers = numbers};
}

cov_status experts_assemble(const cov_experts *parts, cov_model **model, cov_error *error) {
  cov_model_spec spec = parts->models[0]->spec;
  cov_experts_spec given = {.count = parts->gate.experts,
                            .quadratic = parts->gate.terms != gate_terms(spec.inputs, false)};
  if (parts->gate.terms != gate_terms(spec.inputs, given.quadratic))
    return FAIL(error, COV_INVALID, "the gate does not suit the inputs");
  size_t n = 0;
  for (size_t k = 0; k < given.count; k++) {
    const cov_model *one = parts->models[k];
    if (one->spec.inputs != spec.inputs || !is_plain(&one->spec) || model_rows(one) == 0 ||
        one->composite)
      return FAIL(error, COV_INVALID,
                  "expert %zu is not a plain model of the same inputs as the others", k + 1);
    given.kernels[k] = one->spec.kernel;
    n += model_rows(one);
  }
  SCRATCH(scratch);
  spec.rows = gather(parts, n, &scratch);
  spec.noise = (cov_noise){0};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  SCOPED(model_release) cov_model *m = NULL;
  TRY(model_new(&spec, false, &m, error));
  TRY(install(m, given, parts->models, parts->gate.coefficients, error));
  *model = m;
  m = NULL;
  return COV_OK;
}
