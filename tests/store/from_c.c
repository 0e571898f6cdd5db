/* from_c MODEL.json ROW...: loads a model of any kind, and prints its predictions and scores. Each
 * ROW is one argument: a point's numbers, then its y. */
#include <covary/covary.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST = 64 };

static void show(const char *name, const double *values, size_t count) {
  if (!values || isnan(values[0])) return;
  printf("%s", name);
  for (size_t i = 0; i < count; i++) printf(" %.17g", values[i]);
  printf("\n");
}

static cov_status describe(const cov_predictive *p, const double *y, cov_error *error) {
  const cov_summary *s = cov_predictive_summary(p);
  show("mean", s->mean, s->count);
  show("sd", s->sd, s->count);
  show("sd_obs", s->sd_obs, s->count);
  show("probabilities", s->probabilities, s->count * s->classes);
  show("weights", s->weights, s->count * s->experts);
  double quantiles[MOST];
  if (cov_predictive_quantiles(p, 0.05, false, quantiles, NULL) == COV_OK)
    show("lower", quantiles, s->count);
  if (cov_predictive_quantiles(p, 0.95, true, quantiles, NULL) == COV_OK)
    show("upper_obs", quantiles, s->count);
  cov_scores scores;
  cov_status status = cov_predictive_score(p, y, &scores, error);
  if (status != COV_OK) return status;
  show("rmse", &scores.rmse, 1);
  show("mae", &scores.mae, 1);
  show("log_score", &scores.log_score, 1);
  show("crps", &scores.crps, 1);
  show("coverage", &scores.coverage, 1);
  show("brier", &scores.brier, 1);
  show("accuracy", &scores.accuracy, 1);
  return COV_OK;
}

int main(int argc, char **argv) {
  cov_library *library = NULL;
  cov_model *model = NULL;
  cov_predictive *predictive = NULL;
  cov_error error = {COV_INVALID, "usage: from_c MODEL.json ROW..."};
  double x[MOST], y[MOST];
  size_t count = (size_t)argc - 2;
  cov_status status = argc < 3 ? COV_INVALID : cov_library_new(&library, &error);
  if (status == COV_OK)
    status = cov_model_load(library, argv[1], (cov_load_options){0}, &model, &error);
  size_t width = status == COV_OK ? cov_model_spec_of(model)->inputs : 0;
  if (count * (width + 1) > MOST) status = COV_INVALID;
  for (size_t i = 0; status == COV_OK && i < count; i++) {
    char *text = argv[2 + i];
    for (size_t c = 0; c < width; c++) x[i * width + c] = strtod(text, &text);
    y[i] = strtod(text, NULL);
  }
  if (status == COV_OK)
    status = cov_model_predictive(model, (cov_query){x, count}, &predictive, &error);
  cov_model_free(model);
  if (status == COV_OK) status = describe(predictive, y, &error);
  if (status != COV_OK) fprintf(stderr, "%s\n", error.message);
  cov_predictive_free(predictive);
  cov_library_free(library);
  return status != COV_OK;
}
