#include "kernel/derived.h"

#include "base/number.h"
#include "kernel/substitute.h"
#include "kernel/type.h"

#include <string.h>

cov_status params_add_sources(params *table, const cov_param *spec, cov_error *error) {
  for (const cov_param *p = spec->sources; p && p < spec->sources + spec->source_count; p++) {
    size_t index;
    TRY(params_add(table, p->name, p, &source_def, &index, error));
  }
  return COV_OK;
}

static cov_status compile(params *table, const char *name, const cov_param *spec,
                          const cov_formula *formula, derived_param *d, cov_error *error) {
  while (cov_formula_variable(formula, d->count)) d->count++;
  d->sources = NEW(table->memory, size_t, d->count);
  if (!d->sources) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < d->count; k++) {
    const char *variable = cov_formula_variable(formula, k);
    if (!param_source(spec, variable))
      return FAIL(error, COV_INVALID,
                  "the formula of %s uses '%.70s', which is not among its parameters", name,
                  variable);
    d->sources[k] = params_find(table, variable);
  }
  return scalar_compile(formula, table->memory, &d->formula, error);
}

cov_status derived_new(params *table, const char *name, const cov_param *spec, derived_param **made,
                       cov_error *error) {
  *made = NEW(table->memory, derived_param, 1);
  if (!*made) return OUT_OF_MEMORY(error);
  TRY(params_add_sources(table, spec, error));
  cov_formula *formula;
  TRY(cov_formula_parse(spec->formula, NULL, 0, NULL, &formula, error));
  cov_status status = compile(table, name, spec, formula, *made, error);
  cov_formula_free(formula);
  return status;
}

bool param_depends_on(const params *table, size_t index, size_t source) {
  const derived_param *d = table->list[index].derived;
  for (size_t k = 0; d && k < d->count; k++)
    if (d->sources[k] == source) return true;
  return index == source;
}

double derived_value(const params *table, size_t index, const double *values) {
  const derived_param *d = table->list[index].derived;
  return scalar_evaluate(d->formula, values, d->sources, NULL);
}

double derived_slope(const params *table, size_t index, size_t source, const double *values) {
  const derived_param *d = table->list[index].derived;
  if (!d) return index == source;
  double slopes[COV_FORMULA_MOST_STEPS];
  scalar_evaluate(d->formula, values, d->sources, slopes);
  for (size_t k = 0; k < d->count; k++)
    if (d->sources[k] == source) return slopes[k];
  return 0;
}

void params_derive(const params *table, double *values) {
  for (size_t i = 0; table->has_derived && i < table->count; i++)
    if (table->list[i].derived)
      values[i] =
          param_confine(&(parameter){.def = table->list[i].def}, derived_value(table, i, values));
}

cov_status params_check_derived(const params *table, const double *values, cov_error *error) {
  for (size_t i = 0; table->has_derived && i < table->count; i++) {
    const parameter *param = &table->list[i];
    double value = param->derived ? derived_value(table, i, values) : 0;
    if (!param->derived || param_def_admits(&param->def, value)) continue;
    SCRATCH(scratch);
    const char *name =
        arena_format(&scratch, "%s, which is %.80s,", param->name, param->spec.formula);
    if (!name) return OUT_OF_MEMORY(error);
    return param_check_value(name, &(cov_param){0}, &param->def, value, error);
  }
  return COV_OK;
}

void params_chain(const params *table, vectors by_param, size_t length) {
  for (size_t i = 0; table->has_derived && i < table->count; i++) {
    const derived_param *d = table->list[i].derived;
    if (!d) continue;
    double slopes[COV_FORMULA_MOST_STEPS], *own = vector_at(by_param, i);
    scalar_evaluate(d->formula, table->values, d->sources, slopes);
    for (size_t k = 0; k < d->count; k++)
      if (!table->list[d->sources[k]].spec.fixed)
        add_scaled(vector_at(by_param, d->sources[k]), slopes[k], own, length);
    memset(own, 0, length * sizeof *own);
  }
}

void params_chain_matrix(const params *table, double *matrix) {
  size_t count = table->count;
  if (!table->has_derived) return;
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < i; j++) matrix[j * count + i] = matrix[i * count + j];
  params_chain(table, (vectors){matrix, count, count}, count);
  for (size_t i = 0; i < count; i++)
    params_chain(table, (vectors){matrix + i * count, count, 1}, 1);
}

cov_status cov_param_value(cov_param param, double *value, cov_error *error) {
  SCRATCH(scratch);
  params table = {&scratch};
  size_t index;
  TRY(params_add(&table, "the parameter", &param, &source_def, &index, error));
  *value = param.formula ? derived_value(&table, index, table.values) : table.values[index];
  return COV_OK;
}
