#include "fit/checkpoint/identity.h"

#include "base/hash.h"
#include "kernel/formula/json.h"
#include "model/functionals.h"

#include <covary/families.h>
#include <covary/likelihood.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define HASH_ALL(hash, ...)                                                                        \
  hash_bytes(hash, (double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}))

static uint64_t hash_data(const cov_model *m) {
  const problem *p = &m->problem;
  uint64_t hash = hash_points(model_hash_functionals(m, HASH_START), &p->x, model_width(m));
  hash = hash_numbers(hash, given_y(m), model_rows(m));
  hash = hash_numbers(hash, &m->spec.transform.reference, 1);
  hash = hash_numbers(hash, model_errors_or_row_data(m), model_rows(m));
  if (cov_model_censored(m)) hash = hash_numbers(hash, cov_model_censored(m), model_rows(m));
  if (m->spec.mean.emulator) return hash_numbers(hash, &m->spec.mean.emulator_excess, 1);
  return hash_numbers(hash, p->noise_cov, p->noise_cov_size * p->noise_cov_size);
}

static int hash_piece(const char *text, size_t size, void *hash) {
  *(uint64_t *)hash = hash_bytes(*(uint64_t *)hash, text, size);
  return 0;
}

static cov_status hash_kernel(const cov_model *m, uint64_t *hash, cov_error *error) {
  char *text = cov_kernel_text(m->spec.kernel);
  if (!text) return OUT_OF_MEMORY(error);
  *hash = hash_text(*hash, text);
  free(text);
  for (size_t i = 0; i < m->kernel.leaf_count; i++) {
    const cov_type *type = m->kernel.leaves[i]->source->type;
    json_t *formula = type ? formula_type_to_json(type) : NULL;
    if (formula) json_dump_callback(formula, hash_piece, hash, 0);
    json_decref(formula);
  }
  return COV_OK;
}

static uint64_t hash_the_rest(const cov_model *m, uint64_t hash) {
  for (size_t i = 0; i < m->params.count; i++) {
    const cov_param *said = &m->params.list[i].spec;
    hash = HASH_ALL(hash_text(hash, m->params.list[i].name), said->fixed,
                    said->fixed ? m->params.values[i] : 0, said->has_min ? said->min : -INFINITY,
                    said->has_max ? said->max : INFINITY, said->prior.kind, said->prior.a,
                    said->prior.b);
    if (said->formula) hash = hash_text(hash, said->formula);
  }
  for (size_t k = 0; k < m->mean.feature_count; k++)
    hash = hash_text(hash, m->mean.features[k].name);
  if (m->spec.mean.param_count == 0)
    hash = hash_numbers(hash, column(&m->problem.x, m->mean.known), model_rows(m));
  if (!model_family(m)->gaussian)
    hash = hash_text(hash, cov_family_name(m->spec.likelihood.family));
  const cov_formula *density = cov_family_formula_of(m->spec.likelihood.family);
  if (density) hash = hash_text(hash, cov_formula_text(density));
  if (cov_model_is_approximate(m)) hash = hash_text(hash, m->spec.solver);
  return HASH_ALL(hash, m->spec.metric, (double)m->spec.neighbours, (double)m->spec.rank);
}

cov_status identify(const cov_model *m, cov_fit_options options, identity *found,
                    cov_error *error) {
  uint64_t asked[] = {options.method, options.has_restarts, options.restarts, options.seed};
  uint64_t hashes[IDENTITY_PARTS] = {hash_data(m), hash_the_rest(m, HASH_START),
                                     hash_bytes(HASH_START, asked, sizeof asked)};
  TRY(hash_kernel(m, &hashes[ITS_MODEL], error));
  for (size_t k = 0; k < IDENTITY_PARTS; k++)
    snprintf(found->parts[k], sizeof found->parts[k], "%016" PRIx64, hashes[k]);
  return COV_OK;
}
