/* What the parts of a model share. */
#ifndef COVARY_MODEL_MODEL_H
#define COVARY_MODEL_MODEL_H

#include "inference/inference.h"
#include "model/composite.h"
#include "model/mean.h"
#include "model/observed.h"
#include "model/variant.h"

#include <covary/cluster.h>
#include <pthread.h>

/* The model's own columns of the points, after the kernel's and the mean's. */
enum { COLUMN_Y, COLUMN_ERROR, COLUMN_NUMBER, OWN_COLUMNS };

struct cov_model {
  arena memory;
  cov_model_spec spec;
  composite *composite;  /* null unless it is made of other models */
  atomic_size_t sharers; /* its owners besides the first */
  params params;
  covariance kernel;
  mean mean;
  variant_state variant;
  observed_state observed;
  size_t *noise_slots, noise_count; /* one parameter, one for each level, or none */
  size_t noise_column;
  size_t columns, last_number;
  bool *chosen; /* by parameter: its value came from the user or from a fit */

  /* These grow with the rows. */
  arena row_memory;
  problem problem;
  plan plan;
  double
      *noise; /* each row's own variance or squared scale; under exact inference, the problem's */
  double *spare;
  arena functional_memory;
  cov_functional *functionals; /* by row; or null */

  latent_posterior posterior;
  struct online *online; /* for a series that grows at its end; or null */
  bool params_stale;
  pthread_mutex_t lock; /* for bringing a const model up to date */

  struct fit_record *fit;       /* what the last fit found, while the model is as it left it */
  struct average *average;      /* the same for the sets of parameters, which a clone keeps too */
  const cov_model *averaged_in; /* the model that has this one as one of its sets; or null */
};

static inline size_t model_rows(const cov_model *m) { return m->problem.x.count; }
static inline solver *solver_of(const cov_model *m) { return m->plan.current; }
static inline size_t model_width(const cov_model *m) { return m->spec.inputs + m->spec.covariates; }

/* The solver that was asked for by name, or else an exact one that the planner may choose. */
static inline const solver_ops *asked_solver(const cov_model *m) {
  return m->plan.candidates[0].ops;
}

static inline const cov_family_traits *model_family(const cov_model *m) {
  return &m->posterior.family->traits;
}

/* Whether it holds a function of the caller's, which only the caller's thread may run. */
static inline bool model_calls_back(const cov_model *m) {
  return m->spec.mean.curve.call || covariance_function(&m->kernel);
}

/* MPI ranks keep in step only while each works on one model at a time. */
static inline bool allows_workers(const cov_model_spec *spec) {
  return !cov_solver_traits_named(spec->solver).distributed && cov_cluster_size() == 1;
}

static inline double *own_column(const cov_model *m, size_t which) {
  return column(&m->problem.x, m->mean.end + which);
}

static inline double *given_y(const cov_model *m) {
  return column(&m->problem.x, m->variant.given_column);
}

/* These two are for noise that varies. */
static inline double *noise_factor(const cov_model *m) {
  return column(&m->problem.x, m->variant.factor_column);
}

static inline double *expected_noise_factor(const cov_model *m) {
  return column(&m->problem.x, m->variant.factor_column + 1);
}

/* d R[row][row] / d the row's noise parameter */
static inline double noise_weight(const cov_model *m, size_t row) {
  return m->spec.noise.kernel ? noise_factor(m)[row] : 1;
}

static inline size_t row_number(const cov_model *m, size_t row) {
  return (size_t)own_column(m, COLUMN_NUMBER)[row];
}

/* The parameter that is the noise variance at a row, or NO_PARAM. */
static inline size_t noise_slot(const cov_model *m, const points *set, size_t row) {
  const cov_functional *f = set->functionals ? &set->functionals[row] : NULL;
  if (m->noise_count == 0 || (f && !f->noisy && !cov_functional_is_value(f))) return NO_PARAM;
  size_t level = m->noise_column == NO_COLUMN ? 1 : (size_t)column(set, m->noise_column)[row];
  return m->noise_slots[level - 1];
}

/* R at a row that has this error, before any factor of noise that varies. */
static inline double noise_variance(const cov_model *m, const points *set, size_t row,
                                    double error) {
  size_t slot = noise_slot(m, set, row);
  return (slot == NO_PARAM ? 0 : m->params.values[slot]) + square(error);
}

/* Refuses a spec, or rows for it, whose features do not go together. */
cov_status model_admit(const cov_model *m, cov_rows rows, cov_error *error);

/* Unless `planned`, whether any solver can take the model shows only when one is needed. */
cov_status model_new(const cov_model_spec *spec, bool planned, cov_model **model, cov_error *error);
void model_release(cov_model **model);

/* A model like this one on some of its rows, or with null `rows`, on all. It has no monitor. */
cov_status model_subset(const cov_model *m, const size_t *rows, size_t count, cov_model **subset,
                        cov_error *error);

/* The same, but solved by Vecchia's approximation with so many neighbours. */
cov_status model_proxy(const cov_model *m, const size_t *rows, size_t count, size_t neighbours,
                       cov_model **subset, cov_error *error);

/* The same, with `noise` among its parameters even if this one lacks it. */
cov_status model_noisy_subset(const cov_model *m, const size_t *rows, size_t count,
                              cov_model **subset, cov_error *error);

/* The same under a family that has the same row data, and this one's parameters among its own. */
cov_status model_with_family(const cov_model *m, cov_family family, const size_t *rows,
                             size_t count, cov_model **subset, cov_error *error);

/* Replaces all the parameter values, unchecked. */
void model_set_values(cov_model *m, const double *values);

cov_model *model_freeze(cov_model *m);
void model_thaw(cov_model **frozen);

/* Until the end of the block, an approximate solver keeps its neighbours or inducing points. */
#define FREEZE(m)                                                                                  \
  SCOPED(model_thaw) cov_model *frozen_model __attribute__((unused)) = model_freeze(m)

/* Appends points, with the kernel's and the mean's columns, or fails and leaves the set as it was.
 */
cov_status model_load_points(const cov_model *m, points *set, incoming rows, cov_error *error);
cov_status model_make_room(cov_model *m, size_t rows, cov_error *error);
cov_status model_append(cov_model *m, cov_rows rows, cov_error *error);
void model_rows_changed(cov_model *m);
cov_status check_errors(const double *errors, incoming rows, cov_error *error);

/* Brings the model up to a stage, and with `factored`, has the solver's factor ready too. */
cov_status model_reach(const cov_model *m, stage wanted, bool factored, cov_error *error);
cov_status model_reach_coefficients(const cov_model *m, cov_error *error);
/* As cov_model_coefficients, but of the posterior as it stands, whatever its aim. */
cov_status model_present_coefficients(const cov_model *m, cov_coefficient *coefficients,
                                      cov_error *error);
/* These two are for fitting and sampling parameters, with an aim as inference.h describes. The
 * second gives the weights that go with the evidence, with the slack that the first last had. */
cov_status model_reach_evidence(cov_model *m, bool restricted, double slack, cov_error *error);
cov_status model_reach_slopes(cov_model *m, bool restricted, bool factored, cov_error *error);

/* Says why the solver found A not to be positive definite. */
cov_status model_explain_failure(const cov_model *m, cov_error *error);

/* The gradient of  -misfit / (2 scale) - log_det / 2,  less log_det_features / 2 if `restricted`.
 */
cov_status model_gradient(cov_model *m, double scale, bool restricted, double *gradient,
                          cov_error *error);

/* cov_model_predict and cov_model_sample, but for what variant.h adds. */
cov_status model_predict_plain(const cov_model *m, cov_query query, cov_prediction out,
                               cov_error *error);
cov_status model_sample_plain(const cov_model *m, cov_query query, bool noisy, size_t count,
                              uint64_t seed, double *draws, cov_error *error);

/* The prediction of this model's own Gaussian, for a query that has been admitted. */
cov_status model_predict_gaussian(const cov_model *m, cov_query query, cov_prediction out,
                                  cov_error *error);

/* d known mean / d parameter k of the curve, at each row. */
cov_status model_curve_slope(const cov_model *m, size_t k, double *slope, cov_error *error);

/* Gives each parameter without a chosen value one from the data. */
cov_status model_start(cov_model *m, cov_error *error);

void model_forget_fit(cov_model *m);

#endif
