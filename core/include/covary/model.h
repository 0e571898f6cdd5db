/* Models: y = m(x) + f(x) + e, where f has the kernel's covariance K and e has covariance R.
 *
 * Calls that take a const model may run on several threads at once; any other needs the model to
 * itself. Indices count from 0, and messages count rows from 1. */
#ifndef COVARY_MODEL_H
#define COVARY_MODEL_H

#include <covary/family.h>
#include <covary/formula.h>
#include <covary/functional.h>
#include <covary/kernel.h>
#include <covary/solver.h>

typedef struct cov_model cov_model;
typedef struct cov_predictive cov_predictive;

/* ---- Making one ---- */

typedef struct cov_rows {
  const double *x;      /* count x (inputs + covariates), row-major */
  const double *y;      /* count */
  const double *errors; /* standard deviations, or null */
  size_t count;
  const size_t *numbers; /* what messages and results call the rows; null counts on from the last */
  const cov_functional *functionals; /* what each y is of; null for values */
  /* What the family's `row_data` names, such as exposures; or null. A family that has no noise
   * also takes it in `errors`, here and in a query. */
  const double *row_data;
  /* Under Gaussian noise: -1 where the true value lies below y, 1 where it lies above, and 0 where
   * it is y. Null means all 0. Only a model that was made with this can take limits later. */
  const double *censored;
} cov_rows;

typedef enum cov_trend { COV_CONSTANT, COV_LINEAR, COV_QUADRATIC, COV_NO_TREND } cov_trend;

/* A formula over named columns, or else one column. A text column gives an offset for each level.
 */
typedef struct cov_term {
  const cov_formula *formula;
  const char *column;
} cov_term;

/* m(x) = value + curve(x) + a trend and terms whose coefficients are estimated. */
typedef struct cov_mean {
  cov_trend trend;
  const cov_term *terms;
  size_t term_count;
  double value;
  cov_function curve;
  const cov_arg *params; /* the curve's, each with a value, fitted as mean.NAME */
  size_t param_count;
  const char *by; /* a text input whose levels are outputs, each with coefficients of its own */
  /* The last so many of `params` are not the curve's. Each stands for the coefficient of its name,
   * which is then fitted as a parameter, and so can have a proper prior. It needs no value. */
  size_t coefficient_count;
  const char *only; /* the one output that has the curve and the terms. Each still has the trend */
  /* cov_calibration_new sets these. The emulator takes the place of the curve. */
  const cov_model *emulator;
  double emulator_excess; /* its covariance is more by this share */
} cov_mean;

typedef enum cov_noise_use {
  COV_NOISE_BY_DEFAULT, /* present unless there are errors or a noise covariance */
  COV_NOISE_PRESENT,
  COV_NOISE_ABSENT
} cov_noise_use;

/* R = diag(variance) + diag(errors^2) + covariance. */
typedef struct cov_noise {
  cov_noise_use use;
  cov_param variance;
  const char *by;           /* a text column: one variance for each level */
  const double *covariance; /* rows x rows, or null */
  /* With this, the variance varies with the inputs. A fit learns its logarithm by a second process,
   * which has this kernel. */
  const cov_kernel *kernel;
  bool varies; /* the same, with the default kernel */
} cov_noise;

/* The Student-t process: y - m is multivariate t, with the covariance K + R. */
typedef struct cov_process {
  bool student;
  cov_param df; /* above 2; `fixed` without a value holds it at 5 */
} cov_process;

typedef enum cov_transform_kind { COV_UNTRANSFORMED, COV_LOG, COV_BOX_COX } cov_transform_kind;

/* For positive y. The mean, kernel and noise are those of its transform, which law.h defines. */
typedef struct cov_transform {
  cov_transform_kind kind;
  cov_param power;  /* of COV_BOX_COX */
  double reference; /* likewise; 0 gives the geometric mean of the first rows */
  /* The sd, intervals and draws of the function describe y's median, and not its mean. Models from
   * older files have this, until they are fitted again. */
  bool of_median;
} cov_transform;

/* For any but the Gaussian, see likelihood.h. */
typedef struct cov_likelihood {
  cov_family family;
  cov_param df; /* of Student-t noise; all zero holds it at 4 */
  /* What y = 0, 1 and so on stand for, up to the first null. An ordered family needs them. */
  const char *classes[COV_MOST_FAMILY_CLASSES];
  cov_param
      params[COV_MOST_FAMILY_PARAMS]; /* as the family's traits list them; `df` sets its own */
} cov_likelihood;

typedef struct cov_model_spec {
  /* Null gives matern52{ard=true}. It gains a factor for each text input that it leaves out, as
   * levels.h says. */
  const cov_kernel *kernel;
  size_t inputs;                    /* the leading columns of x, which the kernel sees */
  size_t covariates;                /* further columns, for the mean's terms and the noise */
  const cov_variable *variables;    /* one for each column, or null */
  const char *y_name, *errors_name; /* for reports; may be null */
  cov_rows rows;
  cov_mean mean;
  cov_noise noise;
  cov_metric metric;
  const char *solver; /* null or "auto" lets the engine choose an exact one */
  size_t neighbours;  /* for "vecchia"; 0 gives the default */
  size_t rank;        /* for "inducing"; 0 gives the default */
  double tolerance;   /* for "approximate": the rms error of means, in exact sds; 0 gives 0.1 */
  cov_likelihood likelihood;
  cov_process process;
  cov_transform transform;
  const char *output; /* a text input whose levels are outputs, each with its own mean and noise */
  bool fidelity; /* the outputs are simulations of one thing, from the cheapest to the costliest */
  const cov_library
      *library; /* for the kernels that the engine adds; null loads the bundled ones */
  /* How a latent posterior that is not Gaussian is approximated, as likelihood.h lists. Null or
   * "auto" takes the method that suits the likelihood. */
  const char *inference;
  const char *crs; /* the coordinate system of two of the inputs, as gis.h describes; or null */
} cov_model_spec;

/* Copies everything. Parameters without a value start from the data. */
COV_API cov_status cov_model_new(const cov_model_spec *spec, cov_model **model, cov_error *error);
COV_API cov_status cov_model_clone(const cov_model *model, cov_model **clone, cov_error *error);
/* Adds an owner, so that it takes one more call to free it. */
COV_API cov_model *cov_model_retain(cov_model *model);
COV_API void cov_model_free(cov_model *model);

/* The spec that the model was made from, with the defaults filled in. Of the rows, only `count` is
 * set, and `errors`, `row_data` and `censored` are not null if it has any. */
COV_API const cov_model_spec *cov_model_spec_of(const cov_model *model);
/* Copies out the rows. Any of the arrays may be null. `errors` gets the row data, if it has any. */
COV_API void cov_model_rows(const cov_model *model, double *x, double *y, double *errors,
                            size_t *numbers);
/* The rows' `censored`, valid until they change; or null if the model was made without. */
COV_API const double *cov_model_censored(const cov_model *model);
/* The functional of each row, valid until the rows change; or null if all are values. */
COV_API const cov_functional *cov_model_functionals(const cov_model *model);
/* The field that the rows are of, if all are components of one; the function is then a potential.
 * `space` has room for all the inputs, and gets the `count` that the field lies along. */
COV_API cov_field_kind cov_model_field(const cov_model *model, size_t *space, size_t *count);
/* The name of the solver for the present parameter values. `reason`, which may be null, says why,
 * and lasts until the next such call. */
COV_API const char *cov_model_solver(cov_model *model, const char **reason);
/* The name of the method of inference in use, which is "exact" under Gaussian noise. `title`, which
 * may be null, gets what a report would call it. */
COV_API const char *cov_model_inference(const cov_model *model, const char **title);
/* Whether its solver gives only an approximation, as none does unless asked for by name. */
COV_API bool cov_model_is_approximate(const cov_model *model);
/* The second process of noise that varies, until the next fit; or null before the first. */
COV_API const cov_model *cov_model_noise_process(const cov_model *model);
/* The bytes of memory that the model holds. */
COV_API size_t cov_model_bytes(const cov_model *model);

/* ---- Long work ---- */

COV_API void cov_model_monitor(cov_model *model, cov_monitor monitor);
/* Tells the model's monitor of work done with it, and fails if that asks to stop. */
COV_API cov_status cov_model_poll(const cov_model *model, cov_progress progress, cov_error *error);

/* ---- Parameters ---- */

typedef struct cov_param_info {
  const char *name;
  double value;
  cov_param spec; /* as given; but one that has a formula is `fixed`, as no fit moves it directly */
  cov_role role;
  bool implied; /* a variance held at 1 because its product has another */
} cov_param_info;

COV_API size_t cov_model_param_count(const cov_model *model);
COV_API cov_param_info cov_model_param(const cov_model *model, size_t index);
/* The index, or the count of parameters if there is none of that name. */
COV_API size_t cov_model_find_param(const cov_model *model, const char *name);
/* Sets all of them or, on failure, none. */
COV_API cov_status cov_model_set(cov_model *model, const size_t *indices, const double *values,
                                 size_t count, cov_error *error);
/* The kernel with the present values written in, for the caller to free. */
COV_API cov_status cov_model_kernel(const cov_model *model, cov_kernel **kernel, cov_error *error);

/* ---- Evidence ---- */

/* With A = K + R: value = fit + complexity + constant
 *                       = -1/2 (y-m)' A^-1 (y-m) - 1/2 log det A - n/2 log 2 pi
 * The Student-t process has its own fit and constant. The constant includes a transform's
 * Jacobian, and the complexity, the price of having learnt noise that varies. */
typedef struct cov_evidence {
  double value, fit, complexity, constant;
} cov_evidence;

COV_API cov_status cov_model_evidence(const cov_model *model, cov_evidence *evidence,
                                      cov_error *error);

/* The exact evidence lies between these. An exact solver gives it twice, `inducing` gives its own
 * evidence as the lower, and other approximate solvers fail. */
typedef struct cov_bounds {
  double lower, upper;
} cov_bounds;

COV_API cov_status cov_model_bounds(cov_model *model, cov_bounds *bounds, cov_error *error);

/* sqrt(alpha' K alpha): the norm of the posterior mean, less the model's own mean. */
COV_API cov_status cov_model_rkhs_norm(const cov_model *model, double *norm, cov_error *error);

/* d evidence / d value for each parameter, and 0 for a fixed one. */
COV_API cov_status cov_model_gradient(cov_model *model, double *gradient, cov_error *error);

/* One of the mean's estimated coefficients. Both numbers are NaN if the data cannot tell it from
 * the others. */
typedef struct cov_coefficient {
  const char *name;
  double value, standard_error;
} cov_coefficient;

COV_API size_t cov_model_coefficient_count(const cov_model *model);
COV_API cov_status cov_model_coefficients(const cov_model *model, cov_coefficient *coefficients,
                                          cov_error *error);

/* Each row's y less the model's mean, with its coefficients as estimated. */
COV_API cov_status cov_model_residuals(const cov_model *model, double *residuals, cov_error *error);

/* ---- Prediction ---- */

/* Scratch memory to predict in, for one thread and one model. It grows with the model. */
typedef struct cov_workspace cov_workspace;

COV_API cov_status cov_workspace_new(const cov_model *model, size_t points_at_a_time,
                                     cov_workspace **workspace, cov_error *error);
COV_API void cov_workspace_free(cov_workspace *workspace);

typedef struct cov_stream cov_stream;

typedef struct cov_query {
  const double *x; /* count x (inputs + covariates), row-major */
  size_t count;
  const double *errors;     /* added to sd_obs; may be null */
  size_t component;         /* 0 for the whole function, else a term of the kernel's sum, from 1 */
  cov_workspace *workspace; /* with one, and without `cov`, nothing is allocated; may be null */
  bool latent; /* m + f itself, and not the probability, count or y, as a component always is */
  const cov_functional *functionals; /* what to predict at each point; null for values */
  const double *row_data;            /* as in cov_rows; null gives 1 */
  bool skip_gaps;  /* a point with a NaN is no error, and its predictions are NaN; not with `cov` */
  bool no_average; /* at the model's own values, even if it averages over others; see average.h */
  cov_stream *stream; /* null; cov_stream_next sets it for its own calls */
} cov_query;

/* Where the results go. What is null is not computed. */
typedef struct cov_prediction {
  double *mean;
  double *sd;     /* of the function */
  double *sd_obs; /* of a new observation */
  double *cov;    /* of the function, count x count */
} cov_prediction;

COV_API cov_status cov_model_predict(const cov_model *model, cov_query query, cov_prediction out,
                                     cov_error *error);

/* `count` joint posterior draws, as a count x query.count matrix; with `noisy`, of observations. */
COV_API cov_status cov_model_sample(const cov_model *model, cov_query query, bool noisy,
                                    size_t count, uint64_t seed, double *draws, cov_error *error);

COV_API size_t cov_model_component_count(const cov_model *model);
/* The labels of the simple kernels, left to right and then null, and the component that each is in.
 */
COV_API const char *cov_model_label(const cov_model *model, size_t index, size_t *component);
/* Whether a component, from 1, depends on an input. */
COV_API bool cov_model_component_uses(const cov_model *model, size_t component, size_t input);

/* ---- Changing the rows ---- */

/* Up to this many rows, adding and removing allocate nothing. The solver `auto` then keeps to
 * `dense`, if that fits in memory. */
COV_API cov_status cov_model_reserve(cov_model *model, size_t rows, cov_error *error);
/* Each costs up to O(n^2) for a row and keeps the parameters. On failure nothing changes. Unless
 * room is reserved, `statespace` adds a row at the end of a series, and predicts beyond it, in
 * O(1). */
COV_API cov_status cov_model_add(cov_model *model, cov_rows rows, cov_error *error);
COV_API cov_status cov_model_remove(cov_model *model, const size_t *indices, size_t count,
                                    cov_error *error);

#endif
