#include "store/draws.h"

#include "fit/mcmc/judge.h"
#include "kernel/prior.h"
#include "store/document.h"
#include "store/variant.h"

#include <covary/system.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* ---- Saving ---- */

static json_t *column_to_json(writer *w, const double *first, size_t count, size_t stride) {
  json_t *list = json_array();
  for (size_t i = 0; i < count && !w->failed; i++) push(w, list, number_to_json(first[i * stride]));
  return list;
}

static void write_sampled(writer *w, const cov_draws *d, const cov_sampled *p, json_t *json) {
  cov_param range = {.min = p->min,
                     .max = p->max,
                     .has_min = isfinite(p->min),
                     .has_max = isfinite(p->max),
                     .prior = p->prior};
  put_text(w, json, "name", p->name);
  put(w, json, "range", param_to_json(w, &range));
  put_flag(w, json, "default", p->default_prior);
  put(w, json, "draws", column_to_json(w, d->values + p->index, d->count, d->model->params.count));
}

static json_t *mixture_to_json(writer *w, const t_mixture *q) {
  json_t *list = json_array();
  for (size_t k = 0; k < q->count; k++) {
    json_t *each = push(w, list, json_object());
    put(w, each, "weight", number_to_json(q->weights[k]));
    put(w, each, "centre", numbers_to_json(w, q->centres[k], q->size));
    put(w, each, "shape", symmetric_to_json(w, q->shapes[k], q->size));
  }
  return list;
}

static void write_tuning(writer *w, const run *r, json_t *json) {
  const tuning *tuned = &r->tuned;
  const t_mixture *q = &tuned->modes.mixture;
  char seed[24];
  snprintf(seed, sizeof seed, "%" PRIu64, r->seed);
  put_text(w, json, "seed", seed);
  put_count(w, json, "modes", tuned->modes.count);
  put_flag(w, json, "crowded", tuned->modes.crowded);
  put_count(w, json, "jumps", tuned->jumps);
  put_count(w, json, "path_interval", tuned->path_interval);
  put_count(w, json, "model_bytes", tuned->model_bytes);
  put(w, json, "anchor", numbers_to_json(w, tuned->anchor, q->size));
  put(w, json, "differences", numbers_to_json(w, tuned->modes.difference_steps, q->size));
  put(w, json, "components", mixture_to_json(w, q));
  put(w, json, "steps", numbers_to_json(w, tuned->steps, q->count));
  put(w, json, "proposal", mixture_to_json(w, &tuned->proposal));
  put(w, json, "log_ratios", numbers_to_json(w, r->log_ratios, r->draws.count));
}

static void write_run(writer *w, const run *r, json_t *json) {
  const cov_draws *d = &r->draws;
  put_count(w, json, "chains", d->chains);
  put_count(w, json, "warmup", d->warmup);
  put_count(w, json, "evaluations", d->evaluations);
  put_count(w, json, "paths", d->paths);
  put_count(w, json, "divergences", d->divergences);
  put_count(w, json, "rejections", d->rejections);
  put_count(w, json, "cut_short", d->cut_short);
  put_flag(w, json, "interrupted", d->interrupted);
  if (r->marginal)
    put(w, json, "log_marginal",
        numbers_to_json(w, (double[]){d->log_marginal, d->log_marginal_error}, 2));
  json_t *list = put(w, json, "parameters", json_array());
  for (size_t k = 0; k < d->sampled_count; k++)
    write_sampled(w, d, &d->sampled[k], push(w, list, json_object()));
  size_t features = d->model->mean.feature_count;
  list = put(w, json, "coefficients", json_array());
  for (size_t f = 0; f < features; f++)
    push(w, list, column_to_json(w, d->coefficients + f, d->count, features));
  write_tuning(w, r, put(w, json, "sampler", json_object()));
}

cov_status cov_draws_save(const cov_draws *draws, const char *path, cov_save_options options,
                          cov_error *error) {
  const double bytes_per_number = 48;
  size_t columns = draws->sampled_count + draws->model->mean.feature_count + 1;
  TRY(cov_check_memory(bytes_per_number * (double)draws->count * (double)columns,
                       "saving the draws", error));
  SCOPED(document_release) json_t *document = document_new();
  TRY(model_write(draws->model, options, document, error));
  writer w = {0};
  write_run(&w, (const run *)draws, put(&w, document, "posterior", json_object()));
  return w.failed ? OUT_OF_MEMORY(error) : document_write(document, path, error);
}

/* ---- Loading ---- */

static cov_status read_finite(reader r, json_t *json, const char *what, size_t count,
                              const double **numbers) {
  TRY(read_numbers(r, json, what, count, numbers));
  if (first_not_finite(*numbers, count) == count) return COV_OK;
  return DAMAGED(r, "a number is missing in %s", what);
}

static cov_status read_sampled(reader r, json_t *json, run *into, cov_sampled *p) {
  const cov_draws *d = &into->draws;
  json_t *text, *given, *list;
  const char *name;
  const double *column;
  int is_default = 0;
  cov_param range = {0};
  TRY(unpack(r, json, "a sampled parameter", "{so so s?b so}", "name", &text, "range", &given,
             "default", &is_default, "draws", &list));
  TRY(read_text(r, text, "a sampled parameter's name", &name));
  if (cov_model_find_param(d->model, name) != p->index)
    return DAMAGED(r, "it has draws of '%.100s' in place of '%.100s'", name, p->name);
  TRY(read_param(r, given, "a sampled parameter's range", &range));
  TRY(prior_check(range.prior, name, r.error));
  p->prior = range.prior;
  p->min = range.has_min ? range.min : -INFINITY;
  p->max = range.has_max ? range.max : INFINITY;
  p->default_prior = is_default;
  if (!isfinite(prior_log_mass(p->prior, p->min, p->max)))
    return DAMAGED(r, "the prior of '%.100s' is not proper", name);
  TRY(read_finite(r, list, "a parameter's draws", d->count, &column));
  for (size_t i = 0; i < d->count; i++)
    into->values[i * d->model->params.count + p->index] = column[i];
  return COV_OK;
}

static cov_status read_columns(reader r, json_t *parameters, json_t *coefficients, run *into) {
  const cov_draws *d = &into->draws;
  size_t width = d->model->params.count, features = d->model->mean.feature_count;
  if (json_array_size(parameters) != d->sampled_count || json_array_size(coefficients) != features)
    return DAMAGED(r, "its draws are not of its model's parameters and coefficients");
  for (size_t i = 0; i < d->count; i++)
    memcpy(into->values + i * width, d->model->params.values, width * sizeof(double));
  for (size_t k = 0; k < d->sampled_count; k++)
    TRY(read_sampled(r, json_array_get(parameters, k), into, &into->sampled[k]));
  for (size_t f = 0; f < features; f++) {
    const double *column;
    TRY(read_numbers(r, json_array_get(coefficients, f), "a coefficient's draws", d->count,
                     &column));
    for (size_t i = 0; i < d->count; i++) into->coefficients[i * features + f] = column[i];
  }
  return COV_OK;
}

static cov_status read_mixture(reader r, json_t *list, size_t size, t_mixture *q) {
  const char *what = "a component of the sampler";
  *q = (t_mixture){size, json_array_size(list)};
  if (q->count > MOST_COMPONENTS) return DAMAGED(r, "the sampler has too many components");
  for (size_t k = 0; k < q->count; k++) {
    json_t *centre, *shape;
    TRY(unpack(r, json_array_get(list, k), what, "{sF so so}", "weight", &q->weights[k], "centre",
               &centre, "shape", &shape));
    TRY(read_finite(r, centre, what, q->size, (const double **)&q->centres[k]));
    TRY(read_symmetric(r, shape, what, (const double **)&q->shapes[k], &size));
    if (size != q->size || first_not_finite(q->shapes[k], size * size) < size * size ||
        !isfinite(shape_log_volume(q->shapes[k], size)) || !(q->weights[k] > 0))
      return DAMAGED(r, "%s is no density", what);
  }
  t_mixture_settle(q);
  return COV_OK;
}

static cov_status read_tuning(reader r, json_t *json, run *into) {
  const char *what = "the sampler", *seed;
  json_t *count, *jumps, *interval, *bytes, *anchor, *differences, *list, *steps, *proposal,
      *ratios;
  int crowded = 0;
  TRY(unpack(r, json, what, "{ss so s?b so so so so so so so so so}", "seed", &seed, "modes",
             &count, "crowded", &crowded, "jumps", &jumps, "path_interval", &interval,
             "model_bytes", &bytes, "anchor", &anchor, "differences", &differences, "components",
             &list, "steps", &steps, "proposal", &proposal, "log_ratios", &ratios));
  into->seed = strtoull(seed, NULL, 10);
  tuning tuned = {{.crowded = crowded}};
  t_mixture *q = &tuned.modes.mixture;
  TRY(read_mixture(r, list, into->draws.sampled_count, q));
  TRY(read_mixture(r, proposal, q->size, &tuned.proposal));
  TRY(read_count(r, count, "the count of modes", &tuned.modes.count));
  TRY(read_count(r, jumps, "the count of jumps", &tuned.jumps));
  TRY(read_count(r, interval, "the interval of paths", &tuned.path_interval));
  TRY(read_count(r, bytes, "the model's size", &tuned.model_bytes));
  if (tuned.modes.count == 0 || tuned.modes.count > q->count || tuned.jumps > MOST_JUMPS ||
      tuned.path_interval == 0)
    return DAMAGED(r, "a count in %s is out of range", what);
  TRY(read_finite(r, anchor, what, q->size, &tuned.anchor));
  TRY(read_finite(r, differences, what, q->size, &tuned.modes.difference_steps));
  const double *column;
  TRY(read_finite(r, steps, what, q->count, &column));
  memcpy(tuned.steps, column, q->count * sizeof *column);
  TRY(read_finite(r, ratios, what, into->draws.count, &column));
  memcpy(into->log_ratios, column, into->draws.count * sizeof *column);
  return run_copy_tuning(into, &tuned, r.error);
}

cov_status draws_read(reader r, json_t *json, cov_model *model, cov_draws **draws) {
  const char *what = "the posterior";
  json_t *counts[7], *integral = NULL, *parameters, *coefficients, *sampler;
  int interrupted = 0;
  TRY(unpack(r, json, what, "{so so so so so so so s?b s?o so so so}", "chains", &counts[0],
             "warmup", &counts[1], "evaluations", &counts[2], "paths", &counts[3], "divergences",
             &counts[4], "rejections", &counts[5], "cut_short", &counts[6], "interrupted",
             &interrupted, "log_marginal", &integral, "parameters", &parameters, "coefficients",
             &coefficients, "sampler", &sampler));
  size_t chains, count = json_array_size(json_object_get(json_array_get(parameters, 0), "draws"));
  TRY(read_count(r, counts[0], "the count of chains", &chains));
  if (model->composite || model_rows(model) == 0 || chains == 0 || chains > MOST_CHAINS ||
      count == 0 || count % chains)
    return DAMAGED(r, "it has no run of %zu draws in %zu chains", count, chains);
  SCOPED(run_release) run *made = NULL;
  TRY(run_new(model, chains, count / chains, &made, r.error));
  cov_draws *d = &made->draws;
  size_t *fields[] = {&d->warmup,      &d->evaluations, &d->paths,
                      &d->divergences, &d->rejections,  &d->cut_short};
  for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
    TRY(read_count(r, counts[i + 1], "a count in the posterior", fields[i]));
  const double *estimate = (double[]){NAN, NAN};
  TRY(read_numbers(r, integral, what, 2, &estimate));
  d->log_marginal = estimate[0];
  d->log_marginal_error = estimate[1];
  d->interrupted = interrupted;
  made->marginal = integral;
  TRY(read_columns(r, parameters, coefficients, made));
  TRY(read_tuning(r, sampler, made));
  TRY(summarise_draws(made, r.error));
  TRY(warn_of_draws(made, r.error));
  *draws = d;
  made = NULL;
  return COV_OK;
}

cov_status cov_draws_load(const cov_library *library, const char *path, cov_load_options options,
                          cov_draws **draws, cov_error *error) {
  SCOPED(model_release) cov_model *model = NULL;
  options.draws = draws;
  TRY(cov_model_load(library, path, options, &model, error));
  return *draws ? COV_OK : FAIL(error, COV_INVALID, "%s holds a model, but no draws", path);
}
