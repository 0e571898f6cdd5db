/* A model's report, as data for a binding to lay out, and as the text that Lua prints. */
#ifndef COVARY_REPORT_H
#define COVARY_REPORT_H

#include <covary/model.h>

typedef struct cov_report_line {
  const char *label, *text; /* such as "solver" and "dense (exact for any model)" */
} cov_report_line;

typedef struct cov_report_entry {
  const char *name;
  double value, standard_error; /* NaN where not known */
  const char *shown;            /* the value, with the digits that matter */
  const char *remark;           /* such as "fixed" or "days along date"; may be empty */
} cov_report_entry;

/* A kernel on a few levels, or the random effects of some groups. */
typedef struct cov_report_levels {
  const char *label;
  size_t count;
  const char *const *names;
  const double *sd, *correlations; /* count, and count x count */
} cov_report_levels;

typedef struct cov_report {
  const char *heading;
  const cov_report_line *setup, *results; /* what the model is; its evidence, fit and warnings */
  size_t setup_count, result_count;
  const cov_report_entry *params, *coefficients;
  size_t param_count, coefficient_count;
  const cov_report_levels *levels;
  size_t levels_count;
} cov_report;

/* `skipped` is how many rows the caller left out for gaps. A model that has no evidence still has a
 * report, which says why. The report owns all that it points to. */
COV_API cov_status cov_model_report(cov_model *model, size_t skipped, cov_report **report,
                                    cov_error *error);
COV_API void cov_report_free(cov_report *report);

/* For the caller to free(). Null when out of memory. */
COV_API char *cov_report_text(const cov_report *report);

/* How a parameter is measured. */
typedef struct cov_measure {
  int power;      /* of its inputs' unit: 1 for a length, -1 for a rate, and 0 if it has no unit */
  bool on_sphere; /* along longitude and latitude, it is in km */
  bool is_warped; /* the unit is that of a warp's results */
} cov_measure;

/* `inputs` has an entry for each of the model's, and gets whether the parameter lies along it. */
COV_API cov_measure cov_model_param_measure(const cov_model *model, size_t index, bool *inputs);

typedef struct cov_short_text {
  char text[80];
} cov_short_text;

/* Six digits, or as many more as show a difference of `resolution`. If that is NaN, all the digits
 * that a person can have typed, and none that rounding added. */
COV_API cov_short_text cov_number_text(double value, double resolution);
/* Such as "gamma(2, 1)". */
COV_API cov_short_text cov_prior_text(cov_prior prior);

#endif
