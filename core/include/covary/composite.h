/* Models made of models: several classes, and mixtures of experts.
 *
 * Each is a cov_model, which the calls of the other headers take, or else refuse with a message.
 * Its parameters and coefficients are those of its parts, named as in "clay/se.length" or
 * "2/noise". Its spec describes the columns and counts the rows. */
#ifndef COVARY_COMPOSITE_H
#define COVARY_COMPOSITE_H

#include <covary/model.h>

enum { COV_MOST_CLASSES = 100, COV_MOST_EXPERTS = 16 };

/* The model of a class or of an expert, which the whole still owns; or null past the last, and for
 * a model that has no parts. Changing its parameters changes the whole. Its rows must be left as
 * they are. */
COV_API cov_model *cov_model_part(const cov_model *model, size_t index);

/* ---- Classes ---- */

/* Each y is a position among the names. Two classes give a plain Bernoulli model. More get one
 * each, against the rest, and their probabilities are divided by their sum. */
COV_API cov_status cov_classes_new(const cov_model_spec *spec, const char *const *names,
                                   size_t count, cov_model **model, cov_error *error);

/* The name of a class, or null past the last, and for a model that has no named classes. */
COV_API const char *cov_model_class(const cov_model *model, size_t index);
/* The power to which each class's probability against the rest is raised, before they are divided
 * by their sum. It is 1 until a fit calibrates it. */
COV_API double cov_classes_sharpness(const cov_model *model);

/* For more than two classes: joint draws of their probabilities, as one count x query.count matrix
 * for each class in turn. cov_model_sample, with `noisy`, draws the classes themselves. */
COV_API cov_status cov_classes_sample(const cov_model *model, cov_query query, size_t count,
                                      uint64_t seed, double *draws, cov_error *error);

/* ---- Experts ---- */

typedef struct cov_experts_spec {
  const cov_kernel *kernels[COV_MOST_EXPERTS]; /* a null one is the default */
  size_t count;                                /* from 2 */
  bool quadratic; /* the gate divides the inputs by curved surfaces, and not by planes */
} cov_experts_spec;

/* The spec gives the rows and each expert's mean, and its kernel is ignored. The inputs must be
 * numbers, and the noise plain. The experts exist once cov_model_fit has divided the rows. Its
 * `restarts` are further first divisions, and a fit that fails or is cancelled changes nothing. */
COV_API cov_status cov_experts_new(const cov_model_spec *spec, const cov_experts_spec *experts,
                                   cov_model **model, cov_error *error);

/* The spec of a mixture of experts, valid until the next fit; or null for any other model. */
COV_API const cov_experts_spec *cov_model_experts(const cov_model *model);

#endif
