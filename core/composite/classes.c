/* More than two classes: a Bernoulli model for each, against the rest. */
#include "composite/classes.h"

#include "composite/sharpness.h"
#include "model/model.h"
#include "model/predictive.h"

#include <string.h>

typedef struct classes {
  composite base;
  arena fit_memory;
  cov_fit fit; /* the sums over the parts' fits */
  double sharpness;
} classes;

static const composite_ops classes_ops;

static classes *classes_of(const cov_model *m) { return (classes *)m->composite; }
static size_t class_count(const cov_model *m) { return m->composite->count; }
static cov_model *part(const cov_model *m, size_t k) { return m->composite->parts[k]; }
static const char *class_of(const cov_model *one) { return one->spec.likelihood.classes[1]; }
static bool has_classes(const cov_model *m) {
  return m->composite && m->composite->ops == &classes_ops;
}

const char *cov_model_class(const cov_model *model, size_t index) {
  if (has_classes(model)) return index < class_count(model) ? class_of(part(model, index)) : NULL;
  return index < COV_MOST_FAMILY_CLASSES ? model->spec.likelihood.classes[index] : NULL;
}

double cov_classes_sharpness(const cov_model *model) {
  return has_classes(model) ? classes_of(model)->sharpness : 1;
}

cov_status classes_check_rows(const cov_model *m, cov_error *error) {
  for (size_t k = 0; k < class_count(m); k++)
    if (model_rows(part(m, k)) != model_rows(m))
      return FAIL(error, COV_INVALID,
                  "the rows of the class '%s' were changed on their own; add and remove rows "
                  "through the model of all the classes",
                  class_of(part(m, k)));
  return COV_OK;
}

/* ---- Fitting ---- */

static cov_status sum_fits(cov_model *m, cov_error *error) {
  classes *c = classes_of(m);
  arena_free(&c->fit_memory);
  c->fit_memory = (arena){0};
  c->fit = (cov_fit){.evidence = NAN};
  cov_fit sum = {.converged = true};
  size_t room = 0;
  for (size_t k = 0; k < class_count(m); k++) {
    if (!cov_model_last_fit(part(m, k))) return COV_OK;
    room += cov_model_last_fit(part(m, k))->warning_count;
  }
  const char **warnings = NEW(&c->fit_memory, const char *, room);
  for (size_t k = 0; warnings && k < class_count(m); k++) {
    const cov_fit *one = cov_model_last_fit(part(m, k));
    sum.method = one->method;
    sum.converged &= one->converged;
    sum.evidence += one->evidence;
    sum.objective += one->objective;
    sum.evaluations += one->evaluations;
    sum.estimated += one->estimated;
    sum.aic += one->aic;
    sum.bic += one->bic;
    for (size_t i = 0; i < one->warning_count; i++)
      warnings[sum.warning_count++] =
          arena_format(&c->fit_memory, "%s: %s", class_of(part(m, k)), one->warnings[i]);
  }
  if (c->fit_memory.failed) return OUT_OF_MEMORY(error);
  sum.warnings = warnings;
  c->fit = sum;
  return COV_OK;
}

static cov_status refuse_checkpoint(const cov_model *m, const cov_fit_options *options,
                                    cov_error *error) {
  return options && options->checkpoint ? composite_refuse(m, "a checkpoint", error) : COV_OK;
}

static cov_status fit(cov_model *m, cov_fit_options options, cov_error *error) {
  TRY(refuse_checkpoint(m, &options, error));
  for (size_t k = 0; k < class_count(m); k++) TRY(cov_model_fit(part(m, k), options, error));
  if (classes_check_rows(m, NULL) == COV_OK)
    TRY(find_sharpness(m, &classes_of(m)->sharpness, error));
  return sum_fits(m, error);
}

/* The summed fit is valid only until one class's model is changed or fitted on its own. */
static const cov_fit *last_fit(const cov_model *m) {
  double evidence = 0;
  for (size_t k = 0; k < class_count(m); k++) {
    const cov_fit *one = cov_model_last_fit(part(m, k));
    evidence += one ? one->evidence : NAN;
  }
  return evidence == classes_of(m)->fit.evidence ? &classes_of(m)->fit : NULL;
}

/* ---- Predicting ---- */

static cov_status check_query(const cov_model *m, cov_query query, cov_error *error) {
  bool latent = query.latent || query.component || query.functionals;
  return latent ? composite_refuse(m, "predicting the latent function", error) : COV_OK;
}

static cov_status predictive(const cov_model *m, cov_query query, cov_predictive **out,
                             cov_error *error) {
  TRY(check_query(m, query, error));
  SCOPED(predictive_release) cov_predictive *p = predictive_new(query.count, class_count(m));
  if (!p) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < class_count(m); k++)
    TRY(cov_model_predictive(part(m, k), query, &p->parts[k], error));
  TRY(predictive_finish_classes(p, classes_of(m)->sharpness, error));
  *out = p;
  p = NULL;
  return COV_OK;
}

cov_status cov_classes_sample(const cov_model *model, cov_query query, size_t count, uint64_t seed,
                              double *draws, cov_error *error) {
  if (!has_classes(model))
    return FAIL(error, COV_INVALID, "the model does not have more than two classes");
  TRY(check_query(model, query, error));
  size_t size = count * query.count, all = class_count(model);
  SCRATCH(scratch);
  double *usual = NUMBERS(&scratch, query.count), extra_power = classes_of(model)->sharpness - 1;
  if (!usual) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < all; k++) {
    TRY(cov_model_sample(part(model, k), query, false, count, seed * COV_MOST_CLASSES + k + 1,
                         draws + k * size, error));
    /* The draws are scaled as the sharpness scales their mean. */
    TRY(cov_model_predict(part(model, k), query, (cov_prediction){usual}, error));
    for (size_t i = 0; i < size; i++)
      draws[k * size + i] *= pow(usual[i % query.count], extra_power);
  }
  for (size_t i = 0; i < size; i++) {
    double total = 0;
    for (size_t k = 0; k < all; k++) total += draws[k * size + i];
    for (size_t k = 0; k < all; k++) draws[k * size + i] /= total;
  }
  return COV_OK;
}

static cov_status sample(const cov_model *m, cov_query query, bool noisy, size_t count,
                         uint64_t seed, double *draws, cov_error *error) {
  if (!noisy)
    return FAIL(error, COV_INVALID, "several classes have no one function: see cov_classes_sample");
  size_t size = count * query.count;
  SCRATCH(scratch);
  double *probabilities = arena_alloc(&scratch, size, class_count(m) * sizeof(double));
  gsl_rng *generator = random_new(&scratch, seed, 2);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(cov_classes_sample(m, query, count, seed, probabilities, error));
  for (size_t i = 0; i < size; i++)
    draws[i] =
        (double)draw_index(probabilities + i, class_count(m), size * sizeof(double), generator);
  return COV_OK;
}

/* Without folds, it leaves out one row at a time. */
static cov_status cv(const cov_model *m, const size_t *folds, const cov_fit_options *refit,
                     cov_pointwise out, cov_error *error) {
  TRY(classes_check_rows(m, error));
  TRY(refuse_checkpoint(m, refit, error));
  size_t n = model_rows(m), count = class_count(m);
  SCRATCH(scratch);
  double *probabilities = NUMBERS(&scratch, n * count);
  cov_pointwise one = {NUMBERS(&scratch, n), NUMBERS(&scratch, n)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < count; k++) {
    TRY(folds ? cov_model_cv(part(m, k), folds, refit, one, error)
              : cov_model_loo(part(m, k), one, error));
    for (size_t i = 0; i < n; i++)
      probabilities[i * count + k] = pow(one.mean[i], classes_of(m)->sharpness);
  }
  for (size_t i = 0; i < n; i++) {
    share_among_classes(probabilities + i * count, count);
    judge_classes(probabilities + i * count, count, given_y(m)[i], i, out);
  }
  return COV_OK;
}

static cov_status loo(cov_model *m, cov_pointwise out, cov_error *error) {
  return cv(m, NULL, NULL, out, error);
}

/* ---- Rows ---- */

static cov_status check_classes(cov_rows rows, size_t count, size_t last_number, cov_error *error) {
  if (rows.count && !rows.y) return FAIL(error, COV_INVALID, "y is null");
  for (size_t i = 0; i < rows.count; i++)
    TRY(check_class(rows.y[i], count, rows.numbers ? rows.numbers[i] : last_number + i + 1, error));
  return COV_OK;
}

/* The rows, with a y of 1 for class k and 0 for the rest. */
static cov_rows against_rest(cov_rows rows, size_t k, double *room) {
  for (size_t i = 0; i < rows.count; i++) room[i] = rows.y[i] == (double)k;
  rows.y = room;
  return rows;
}

static void keep_rows(cov_model *m, size_t count, size_t last_number) {
  m->problem.x.count = count;
  m->last_number = last_number;
  model_rows_changed(m);
}

static cov_status add(cov_model *m, cov_rows rows, cov_error *error) {
  size_t before = model_rows(m), last_number = m->last_number;
  TRY(model_admit(m, rows, error));
  TRY(classes_check_rows(m, error));
  TRY(check_classes(rows, class_count(m), last_number, error));
  if (rows.count == 0) return COV_OK;
  SCRATCH(scratch);
  double *room = NUMBERS(&scratch, rows.count);
  if (!room) return OUT_OF_MEMORY(error);
  TRY(model_reach(m, NOTHING_KNOWN, false, error));
  TRY(model_make_room(m, before + rows.count, error));
  TRY(model_append(m, against_rest(rows, 0, room), error));
  memcpy(given_y(m) + before, rows.y, rows.count * sizeof *rows.y);
  for (size_t k = 0; k < class_count(m); k++) {
    cov_status status = cov_model_add(part(m, k), against_rest(rows, k, room), error);
    if (status == COV_OK) continue;
    while (k-- > 0) keep_rows(part(m, k), before, last_number);
    keep_rows(m, before, last_number);
    return status;
  }
  return COV_OK;
}

static cov_status remove_rows(cov_model *m, const size_t *indices, size_t count, cov_error *error) {
  TRY(classes_check_rows(m, error));
  for (size_t k = 0; k < class_count(m); k++)
    TRY(cov_model_remove(part(m, k), indices, count, error));
  return COV_OK;
}

static cov_status reserve(cov_model *m, size_t rows, cov_error *error) {
  for (size_t k = 0; k < class_count(m); k++) TRY(cov_model_reserve(part(m, k), rows, error));
  return model_make_room(m, rows, error);
}

/* ---- Making one ---- */

static cov_status attach(cov_model *m, cov_model *const *parts, size_t count, double sharpness,
                         cov_error *error) {
  const char *names[COV_MOST_CLASSES] = {0};
  for (size_t k = 0; k < count; k++) names[k] = class_of(parts[k]);
  m->spec.likelihood.classes[0] = m->spec.likelihood.classes[1] = NULL;
  TRY(composite_attach(m, &classes_ops, sizeof(classes), parts, names, count, error));
  classes_of(m)->sharpness = sharpness;
  return sum_fits(m, error);
}

static cov_status copy(const cov_model *m, cov_model *plain, cov_error *error) {
  SCOPED(model_list_release) model_list parts = {0};
  TRY(composite_clone_parts(m, &parts, error));
  return attach(plain, parts.models, class_count(m), classes_of(m)->sharpness, error);
}

static void release(cov_model *m) { arena_free(&classes_of(m)->fit_memory); }

static const composite_ops classes_ops = {.name = "a model of more than two classes",
                                          .part_name = "class",
                                          .evidence = composite_sum_evidence,
                                          .predictive = predictive,
                                          .sample = sample,
                                          .fit = fit,
                                          .loo = loo,
                                          .cv = cv,
                                          .add = add,
                                          .reserve = reserve,
                                          .last_fit = last_fit,
                                          .remove = remove_rows,
                                          .copy = copy,
                                          .release = release};

static bool go_together(cov_model *const *parts, size_t count) {
  for (size_t k = 0; k < count; k++) {
    const cov_model *one = parts[k];
    if (!class_of(one) || !cov_family_traits_of(one->spec.likelihood.family)->binary ||
        model_rows(one) != model_rows(parts[0]) || model_width(one) != model_width(parts[0]))
      return false;
    for (size_t j = 0; j < k; j++)
      if (strcmp(class_of(one), class_of(parts[j])) == 0) return false;
  }
  return true;
}

cov_status classes_assemble(cov_model *const *parts, size_t count, double sharpness,
                            cov_model **model, cov_error *error) {
  if (!go_together(parts, count))
    return FAIL(error, COV_INVALID,
                "the models are not those of different classes on the same rows");
  SCOPED(model_release) cov_model *m = NULL;
  TRY(cov_model_clone(parts[0], &m, error));
  for (size_t i = 0; i < model_rows(m); i++) {
    given_y(m)[i] = NAN;
    for (size_t k = 0; k < count; k++)
      if (given_y(parts[k])[i] == 1) given_y(m)[i] = (double)k;
  }
  TRY(attach(m, parts, count, sharpness, error));
  *model = m;
  m = NULL;
  return COV_OK;
}

cov_status cov_classes_new(const cov_model_spec *spec, const char *const *names, size_t count,
                           cov_model **model, cov_error *error) {
  if (count < 2 || count > COV_MOST_CLASSES)
    return FAIL(error, COV_INVALID, "classification takes from 2 to %d classes, not %zu",
                COV_MOST_CLASSES, count);
  cov_model_spec own = *spec;
  if (own.likelihood.family == COV_GAUSSIAN) own.likelihood.family = COV_BERNOULLI;
  memcpy(own.likelihood.classes, names, 2 * sizeof *names);
  if (count == 2) return cov_model_new(&own, model, error);
  TRY(check_classes(spec->rows, count, 0, error));
  SCRATCH(scratch);
  SCOPED(model_list_release) model_list parts = {0};
  double *room = NUMBERS(&scratch, spec->rows.count);
  for (size_t k = 0; k < count; k++) {
    own.likelihood.classes[0] = arena_format(&scratch, "not %s", names[k]);
    own.likelihood.classes[1] = names[k];
    if (scratch.failed) return OUT_OF_MEMORY(error);
    own.rows = against_rest(spec->rows, k, room);
    TRY(cov_model_new(&own, &parts.models[k], error));
  }
  return classes_assemble(parts.models, count, 1, model, error);
}
