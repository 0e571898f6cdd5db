/* Warnings about a fitted period that has an alias, or whose cycle does not last. */
#include "fit/constants.h"
#include "fit/record.h"

/* Like terms are exchangeable, so a period counts as the same in whichever term it stands. */
static bool has_period(const data_scales *s, const double *values, double period, double slack) {
  for (size_t i = 0; i < s->model->params.count; i++)
    if (is_free_period(s, i) && fabs(log(values[i] / period)) < slack) return true;
  return false;
}

/* Two periods are alike to the data if they drift by under half a cycle over its extent. */
static const cov_rival *find_alias(const data_scales *s, size_t index, double *alias) {
  const cov_fit *fit = &s->model->fit->summary;
  const double *values = s->model->params.values;
  const axis *a = &s->axes[s->ranges[index].columns[0]];
  double slack = fmin(values[index] / (a->high - a->low) / 2, CLEARLY_OTHER_PERIOD);
  for (const cov_rival *rival = fit->rivals; rival < fit->rivals + fit->rival_count; rival++) {
    if (has_period(s, rival->values, values[index], slack)) continue;
    *alias = rival->values[index];
    for (size_t i = 0; i < s->model->params.count; i++)
      if (is_free_period(s, i) && !has_period(s, values, rival->values[i], slack))
        *alias = rival->values[i];
    return rival;
  }
  return NULL;
}

/* The highest correlation of a period's term between a row and a point one period on. Several rows
 * are tried, since a term may hold in only a part of the data. NaN if no period fits in them. */
static cov_status correlation_after_period(const data_scales *s, size_t index, double *highest,
                                           cov_error *error) {
  const cov_model *m = s->model;
  const param_range *sc = &s->ranges[index];
  SCRATCH(scratch);
  points pair = points_new(&scratch, 2, m->kernel.columns);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  *highest = NAN;
  for (size_t k = 0; k < ROWS_TRIED_FOR_DECAY; k++) {
    size_t row = s->order[k * model_rows(m) / ROWS_TRIED_FOR_DECAY];
    points_pick(&pair, &m->problem.x, (size_t[]){row, row}, 2, m->kernel.columns);
    double *later = &column(&pair, sc->columns[0])[1], cov[2 * COV_LANES];
    *later += m->params.values[index];
    if (*later > s->axes[sc->columns[0]].high) continue;
    fill_cross(&m->problem.workers, (term_range){sc->leaf->term, sc->leaf->term + 1}, &pair, &pair,
               (matrix_view){cov, COV_LANES});
    *highest = fmax(*highest, fabs(cov[1]) / sqrt(cov[0] * cov[COV_LANES + 1]));
  }
  return COV_OK;
}

cov_status check_cycles(const data_scales *s, cov_error *error) {
  const cov_model *m = s->model;
  fit_record *record = m->fit;
  for (size_t i = 0; i < m->params.count; i++) {
    size_t named = param_fitted_for(&m->params, i);
    if (!is_free_period(s, i) || record->doubtful[named]) continue;
    const char *name = m->params.list[named].name;
    double alias, correlation;
    const cov_rival *rival = find_alias(s, i, &alias);
    record->doubtful[named] = rival != NULL;
    if (rival)
      record_warning(
          record, arena_format(&record->memory,
                               "%s is ambiguous: a rival maximum with a period of %.7g is only "
                               "%.2g %s",
                               name, alias, fabs(record->summary.objective - rival->objective),
                               rival->objective > record->summary.objective ? "higher" : "lower"));
    TRY(correlation_after_period(s, i, &correlation, error));
    if (correlation < LASTING_CORRELATION)
      record_warning(record, arena_format(&record->memory,
                                          "the cycle of %s decays before it repeats: its "
                                          "correlation after one period is %.2g; if you expect a "
                                          "lasting cycle, give it a periodic term of its own",
                                          name, correlation));
  }
  return COV_OK;
}
