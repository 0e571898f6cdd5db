/* Samples of the rows, on which a fit can try things cheaply. */
#include "fit/survey.h"

bool survey_is_linear(const survey *s) { return solver_of(s->model)->ops == &statespace_solver; }

/* At a low rank rows are cheap, and on few of them the bound would favour noise alone. */
static size_t cheap_rows(const survey *s) {
  const double few = 256, many = 2048;
  if (solver_of(s->model)->ops != &inducing_solver)
    return (size_t)(survey_is_linear(s) ? many : few);
  return (size_t)clamp(few * square(few / 2 / (double)rank_asked(&s->model->problem)), few, many);
}

size_t survey_sample_size(const survey *s) {
  size_t n = model_rows(s->model), enough = cheap_rows(s) + 4 * s->model->mean.rank;
  return 2 * n < 3 * enough ? n : enough;
}

/* The rows are drawn from their sorted order, so the order that they came in does not matter.
 * Scattered rows of a long series would all be far apart, so those come in runs, fine and coarse.
 */
cov_status survey_shuffle(const survey *s, gsl_rng *generator, size_t *rows, cov_error *error) {
  enum { RUN = 16 };
  size_t n = model_rows(s->model), count = 0;
  SCRATCH(scratch);
  bool *taken = NEW(&scratch, bool, n);
  if (!taken) return OUT_OF_MEMORY(error);
  bool in_runs = s->model->spec.inputs == 1 && n > 4 * survey_sample_size(s);
  while (in_runs && count < n / 2) {
    size_t step = (size_t)pow((double)n / RUN, gsl_rng_uniform(generator));
    size_t first = gsl_rng_uniform_int(generator, n - (RUN - 1) * step);
    for (size_t i = first; i < first + RUN * step; i += step) {
      if (!taken[i]) rows[count++] = s->order[i];
      taken[i] = true;
    }
  }
  size_t in_order = count;
  for (size_t i = 0; i < n; i++)
    if (!taken[i]) rows[count++] = s->order[i];
  gsl_ran_shuffle(generator, rows + in_order, n - in_order, sizeof *rows);
  return COV_OK;
}
