/* How far an emulator falls short of extremes.
 *
 * A simulator tends to steepen towards its extremes, where a space-filling design has few runs. A
 * stationary process then predicts too little there, by several of its own sds, however well it
 * does elsewhere. The shortfall is measured by leaving out the most extreme runs. */
#include "tools/sensitivity/study.h"

#include <covary/composite.h>
#include <covary/curves.h>
#include <covary/validate.h>
#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sf_erf.h>
#include <gsl/gsl_sort.h>

enum {
  FEWEST_ROWS = 8,
  FEWEST_LEFT_OUT = 3,
  ROWS_FOR_ONE_LEFT_OUT = 8,
  /* With so many runs beyond a level, the emulator interpolates there. */
  ENOUGH_BEYOND = 4
};
/* In test problems, the shortfall beyond the last run is this many times that of the rows left out.
 * It is less at a level that runs have passed. */
static const double GROWTH_OF_SHORTFALL = 1.4;

static bool is_of_held_levels(const input_study *s, const cov_model_spec *spec, const double *row) {
  for (size_t j = 0; spec->variables && j < spec->inputs + spec->covariates; j++)
    if (spec->variables[j].levels && s->given.inputs[j].count == 1 &&
        row[j] != study_quantile(s, j, 0))
      return false;
  return true;
}

/* A row is left out because it is beyond the `cut`, and such rows exceed even a sound prediction.
 * This gives the standard normal value at z's quantile among those that pass the cut. */
static double given_selection(double z, double cut) {
  double log_tail = gsl_sf_log_erfc(z * M_SQRT1_2) - gsl_sf_log_erfc(cut * M_SQRT1_2);
  return gsl_cdf_ugaussian_Qinv(exp(clamp(log_tail, -700, -1e-3)));
}

/* Of the most extreme rows, as many stay in as lie beyond the level, so that the rest are predicted
 * with as little support as the level has. */
static void choose_folds(const size_t *order, size_t extreme, size_t beyond, size_t *folds) {
  for (size_t k = 0; k < extreme; k++) {
    bool stays = (2 * k + 1) * beyond / (2 * extreme) != (2 * k + 3) * beyond / (2 * extreme);
    folds[order[k]] = stays ? COV_NO_FOLD : 0;
  }
}

static cov_status measure(const input_study *s, const cov_model *model, double level, double side,
                          double *shortfall, cov_error *error) {
  const cov_model_spec *spec = cov_model_spec_of(model);
  size_t n = spec->rows.count, width = spec->inputs + spec->covariates, count = 0, beyond = 0;
  SCRATCH(scratch);
  double *x = NUMBERS(&scratch, n * width), *y = NUMBERS(&scratch, n);
  cov_held_out held = {NUMBERS(&scratch, n), NUMBERS(&scratch, n)};
  size_t *order = NEW(&scratch, size_t, n), *folds = NEW(&scratch, size_t, n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  cov_model_rows(model, x, y, NULL, NULL);
  for (size_t i = 0; i < n; i++) {
    y[i] = is_of_held_levels(s, spec, x + i * width) ? side * y[i] : -INFINITY;
    count += isfinite(y[i]) != 0, beyond += y[i] > side * level;
    folds[i] = COV_NO_FOLD;
  }
  size_t extreme = beyond + larger(FEWEST_LEFT_OUT, count / ROWS_FOR_ONE_LEFT_OUT);
  if (count < FEWEST_ROWS || beyond >= ENOUGH_BEYOND || 2 * extreme > count) return COV_OK;
  gsl_sort_largest_index(order, extreme + 1, y, 1, n);
  choose_folds(order, extreme, beyond, folds);

  const cov_fit *fit = cov_model_last_fit(model);
  cov_fit_options refit = {fit ? fit->method : COV_ML, .has_restarts = true, .no_average = true};
  TRY(cov_model_cv(model, folds, fit ? &refit : NULL, held, error));
  double cut = y[order[extreme]], sum = 0, judged = 0;
  for (size_t i = 0; i < n; i++) {
    if (folds[i] == COV_NO_FOLD || !(held.sd[i] > 0) || y[i] == cut) continue;
    double predicted = side * held.mean[i], sd = held.sd[i];
    sum += given_selection((y[i] - predicted) / sd, (cut - predicted) / sd), judged++;
  }
  /* Nearby errors go together, so even a sound emulator's average one is about an sd. */
  if (sum > judged)
    *shortfall = GROWTH_OF_SHORTFALL * sqrt((square(sum / judged) - 1) / (double)(1 + beyond));
  return COV_OK;
}

static void model_release(cov_model **model) { cov_model_free(*model); }

/* An ordinary model of the output that is nearest to the position held. */
static cov_status model_of_output(const input_study *s, cov_model **made, cov_error *error) {
  const cov_curves *curves = cov_model_curves(s->model);
  double position = study_quantile(s, s->width - 1, 0);
  size_t k = 0;
  while (k + 1 < curves->outputs && curves->positions[k] + curves->positions[k + 1] < 2 * position)
    k++;
  TRY(cov_curves_output(s->model, k, made, error));
  return cov_model_fit(*made, (cov_fit_options){.no_average = true}, error);
}

cov_status study_shortfall(const input_study *s, double level, double side, double *shortfall,
                           cov_error *error) {
  const cov_model_spec *spec = cov_model_spec_of(s->model);
  const cov_query *like = &s->given.like;
  *shortfall = 0;
  /* The rows must be measurements of what is studied. */
  if (like->component || (like->latent && spec->transform.kind != COV_UNTRANSFORMED) ||
      spec->likelihood.family != COV_GAUSSIAN || spec->rows.censored ||
      cov_model_functionals(s->model))
    return COV_OK;
  if (!cov_model_part(s->model, 0)) return measure(s, s->model, level, side, shortfall, error);
  if (!cov_model_curves(s->model) || s->given.inputs[s->width - 1].count != 1) return COV_OK;
  SCOPED(model_release) cov_model *output = NULL;
  TRY(model_of_output(s, &output, error));
  return measure(s, output, level, side, shortfall, error);
}

double study_draw_shortfall(const input_study *s, double shortfall) {
  double shape = 1 / square(DOUBT_OF_SHORTFALL);
  return shortfall > 0 ? gsl_ran_gamma(s->generator, shape, shortfall / shape) : 0;
}
