#include "model/observed.h"

#include "likelihood/laplace.h"

likelihood model_likelihood(const cov_model *m) {
  likelihood l = {family_ops(m->spec.likelihood.family)};
  if (has_outliers(m)) l.params[0] = m->params.values[m->laplace->df_slot];
  return l;
}

cov_status model_check_row_data(const cov_model *m, cov_query query, cov_error *error) {
  const cov_family_traits *traits = cov_family_traits_of(m->spec.likelihood.family);
  if (query.errors && !traits->has_noise && !traits->row_data)
    return FAIL(error, COV_INVALID, "the %s likelihood takes no errors", traits->name);
  for (size_t i = 0; traits->row_data && query.errors && i < query.count; i++)
    if (query.errors[i] < 0 || isinf(query.errors[i]))
      return FAIL(error, COV_INVALID, "the %s at point %zu is %g", traits->row_data, i + 1,
                  query.errors[i]);
  return COV_OK;
}

row_data model_row_data(const cov_model *m, cov_query query, size_t point) {
  if (!cov_family_traits_of(m->spec.likelihood.family)->has_noise)
    return (row_data){0, query.errors ? query.errors[point] : 1};
  row_data row = {query.errors ? square(query.errors[point]) : 0, 1};
  const cov_functional *of = query.functionals ? &query.functionals[point] : NULL;
  if (m->noise_count == 0 || (of && !of->noisy && !cov_functional_is_value(of))) return row;
  double level =
      m->noise_column == NO_COLUMN ? 1 : query.x[point * model_width(m) + m->noise_column];
  bool known = level >= 1 && level <= (double)m->noise_count;
  row.noise += known ? m->params.values[m->noise_slots[(size_t)level - 1]] : NAN;
  return row;
}
