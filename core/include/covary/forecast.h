/* Forecasting a series: the times to come, and how well the model forecasts from rolling origins.
 */
#ifndef COVARY_FORECAST_H
#define COVARY_FORECAST_H

#include <covary/predictive.h>
#include <covary/validate.h>

/* A stretch of time. At most one of the first two is set, and all zero asks for a default. */
typedef struct cov_span {
  double length; /* in the input's own unit, which for dates is the day */
  size_t months; /* of the calendar */
  bool has_unit; /* then it suits only an input that holds dates */
} cov_span;

/* Reads a positive number, alone or with s, min, h, d, w, mo, q or y, or those words in full. */
COV_API cov_status cov_span_parse(const char *text, cov_span *span, cov_error *error);

/* ---- The times to come ---- */

typedef struct cov_ahead {
  cov_span span;
  cov_span step;    /* by default the usual one between the rows */
  const char *time; /* the input's name; null takes the only one of dates, or else of numbers */
} cov_ahead;

/* The times that follow the model's last row, through the span. With null `times` it gives only
 * their `count`, and the index of their `input`. */
COV_API cov_status cov_model_ahead(const cov_model *model, cov_ahead ahead, size_t *input,
                                   size_t *count, double *times, cov_error *error);

/* ---- Rolling origins (Tashman, 2000) ---- */

typedef struct cov_backtest_spec {
  cov_span horizon;
  const double *origins; /* or null, for those that `origin_count` and `every` place */
  size_t origin_count;   /* 0 gives up to 10 */
  cov_span every;  /* by default the horizon, or less if half of the series would not remain */
  cov_span season; /* by default a period of the kernel, or else one that the data show */
  bool no_season;
  size_t bins;                  /* of horizons; 0 gives one for each step, or up to 31 */
  const char *time;             /* as in cov_ahead */
  const cov_fit_options *refit; /* as in cov_model_cv, at each origin */
  bool refit_once;              /* or at the first only */
  bool plan_only;               /* checks all this and lists the rows, but forecasts nothing */
} cov_backtest_spec;

typedef enum cov_learning {
  COV_NEVER_LEARNT, /* the parameters are the model's own, and may have seen the future */
  COV_LEARNT_ONCE,
  COV_LEARNT_AT_EACH,
  COV_NOTHING_TO_LEARN /* all are fixed */
} cov_learning;

/* A row is forecast from each origin that it follows by no more than the horizon, by way of the
 * rows up to and at that origin. Any other inputs are taken as known. */
typedef struct cov_backtest {
  size_t input;
  cov_learning learning;
  double season; /* NaN if there is none */
  size_t origin_count, bin_count;
  const double *origins;
  double bin_width;
  double step; /* the usual one between the rows */

  /* The rest have an entry for each forecast. */
  size_t count;
  const size_t *rows, *bins, *outputs; /* the last is 0 in a model that has only one */
  const double *origin, *time, *y;
  cov_pointwise judged;
  const double *naive;    /* the last value of the row's own series; NaN if there is none */
  const double *seasonal; /* its last value at that time of the season */
} cov_backtest;

COV_API cov_status cov_model_backtest(const cov_model *model, cov_backtest_spec spec,
                                      cov_backtest **backtest, cov_error *error);
COV_API void cov_backtest_free(cov_backtest *backtest);

typedef struct cov_baseline_scores {
  double rmse, mae;
  double ratio;    /* the model's rmse over this one, on the rows that both forecast */
  double accuracy; /* of classes */
} cov_baseline_scores;

typedef struct cov_backtest_scores {
  cov_scores model;
  cov_baseline_scores naive, seasonal;
} cov_backtest_scores;

#define COV_ALL SIZE_MAX

/* Of one output and one bin, either of which may be COV_ALL. */
COV_API cov_status cov_backtest_score(const cov_backtest *backtest, size_t output, size_t bin,
                                      cov_backtest_scores *scores, cov_error *error);

#endif
