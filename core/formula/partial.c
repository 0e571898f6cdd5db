#include "formula/partial.h"

#include "formula/formula.h"
#include "formula/series.h"

double formula_partial(const cov_formula *formula, const double *values, const size_t *variables,
                       size_t order) {
  const program *p = &formula->columns;
  series rows[p->rows + 1];
  series_frame f = {(const uniform *)formula->uniforms, rows, MOST_TERMS};
  double sum = 0;
  for (unsigned line = 0; line < line_count(order); line++) {
    for (size_t i = 0; i < formula->variable_count; i++) {
      double speed = 0;
      for (size_t k = 0; k < order; k++) speed += variables[k] == i ? heading(line, k) : 0;
      rows[p->variables[i].index] = series_new(values[i], speed, 0, f.terms);
    }
    series_run(p, p->body_length, &f);
    series result = series_in(&f, p->results[0]);
    sum += line_weight(line, order) * series_coefficient(&result, order);
  }
  return sum;
}
