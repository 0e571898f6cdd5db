/* Models made of models. A composite is a cov_model that holds all the rows and describes their
 * columns, but is never solved: each public call that needs results delegates to its
 * composite_ops. */
#ifndef COVARY_MODEL_COMPOSITE_H
#define COVARY_MODEL_COMPOSITE_H

#include "base/arena.h"

#include <covary/composite.h>
#include <covary/misfit.h>
#include <covary/validate.h>

/* Each has the arguments of the public call of that name. A null one is refused. */
typedef struct composite_ops {
  const char *name, *part_name; /* for messages */
  cov_status (*evidence)(const cov_model *m, cov_evidence *evidence, cov_error *error);
  /* As cov_model_predict, for a kind that has a covariance. Others go by `predictive`. */
  cov_status (*moments)(const cov_model *m, cov_query query, cov_prediction out, cov_error *error);
  cov_status (*predictive)(const cov_model *m, cov_query query, cov_predictive **predictive,
                           cov_error *error);
  cov_status (*sample)(const cov_model *m, cov_query query, bool noisy, size_t count, uint64_t seed,
                       double *draws, cov_error *error);
  cov_status (*fit)(cov_model *m, cov_fit_options options, cov_error *error);
  cov_status (*loo)(cov_model *m, cov_held_out out, cov_error *error);
  cov_status (*cv)(const cov_model *m, const size_t *folds, const cov_fit_options *refit,
                   cov_held_out out, cov_error *error);
  cov_status (*add)(cov_model *m, cov_rows rows, cov_error *error);
  cov_status (*reserve)(cov_model *m, size_t rows, cov_error *error);
  cov_status (*misfit)(cov_model *m, cov_misfit *misfit, cov_error *error); /* null finds none */

  /* Every kind has these. */
  const cov_fit *(*last_fit)(const cov_model *m);
  /* It changes the parts, and the public call then changes the composite's own rows. */
  cov_status (*remove)(cov_model *m, const size_t *indices, size_t count, cov_error *error);
  /* Makes a plain model of the same rows into a copy of this one. */
  cov_status (*copy)(const cov_model *m, cov_model *plain, cov_error *error);
  void (*release)(cov_model *m); /* what the kind holds outside `memory` */
} composite_ops;

/* A kind's own state begins with this. */
typedef struct composite {
  const composite_ops *ops;
  arena memory;
  cov_model **parts;
  size_t count;
  /* The parts' own, one part after another, each as "label/name" unless its label is null. */
  const char **param_names, **coefficient_names;
  size_t param_count, coefficient_count;
} composite;

/* Fails, saying that `what` is for one of the parts. */
void composite_explain(const cov_model *m, const char *what, cov_error *error);
static inline cov_status composite_refuse(const cov_model *m, const char *what, cov_error *error) {
  composite_explain(m, what, error);
  return COV_INVALID;
}

/* In a public call, returns what a composite's own method gives. */
#define DELEGATE(m, method, error, ...)                                                            \
  if ((m)->composite)                                                                              \
  return (m)->composite->ops->method ? (m)->composite->ops->method(m, __VA_ARGS__, error)          \
                                     : composite_refuse(m, "`" #method "`", error)

/* In a public call, refuses a composite. */
#define REFUSE_COMPOSITE(m, what, error)                                                           \
  if ((m)->composite) return composite_refuse(m, what, error)

/* Makes a plain model a composite, with `size` zeroed bytes of state, and frees any earlier state.
 * It retains the parts. On failure nothing changes. */
cov_status composite_attach(cov_model *m, const composite_ops *ops, size_t size,
                            cov_model *const *parts, const char *const *labels, size_t count,
                            cov_error *error);
void composite_detach(cov_model *m);

/* Parts on their way to a composite. Those that are not null are freed with the list. */
typedef struct model_list {
  cov_model *models[COV_MOST_CLASSES];
} model_list;

void model_list_release(model_list *list);
cov_status composite_clone_parts(const cov_model *m, model_list *clones, cov_error *error);

/* The rest are the public calls of the same names, which every kind answers from its parts. */
cov_param_info composite_param(const cov_model *m, size_t index);
size_t composite_find_param(const cov_model *m, const char *name);
cov_status composite_set(cov_model *m, const size_t *indices, const double *values, size_t count,
                         cov_error *error);
cov_status composite_coefficients(const cov_model *m, cov_coefficient *coefficients,
                                  cov_error *error);
size_t composite_bytes(const cov_model *m);
void composite_monitor(cov_model *m, cov_monitor monitor);

/* Adds up the parts' evidences. */
cov_status composite_sum_evidence(const cov_model *m, cov_evidence *sum, cov_error *error);

/* Joins the results of a call that gives one number for each parameter. */
cov_status composite_by_param(cov_model *m, cov_status (*call)(cov_model *, double *, cov_error *),
                              double *numbers, cov_error *error);

#endif
