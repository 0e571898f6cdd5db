/* Zeros that have a cause of their own. */
#ifndef COVARY_ZEROS_H
#define COVARY_ZEROS_H

#include <covary/model.h>

/* ---- Zero inflation (Lambert, 1992) ---- */

/* The family in which y is 0 with the probability `zero_probability`, a parameter that follows
 * those of `base`, and otherwise comes from `base`. That must be able to give a 0 itself, as counts
 * do. */
COV_API cov_status cov_family_inflated(cov_family base, cov_family *family, cov_error *error);

/* ---- Hurdles (Cragg, 1971; Mullahy, 1986) ----
 *
 * One model says whether y is above 0, and another how large it then is. The whole is a composite.
 * Part 0 is the model of the amounts, which has the rows above 0; a family that could give a 0 is
 * truncated there. Its parameters keep their names, and a query for the latent function or for a
 * component goes to it. Part 1 is the Bernoulli model of presence, if that has a process of its
 * own, and its names begin with "presence/". */

/* All zero gives presence one probability, or one for each output: the share of rows above 0. */
typedef struct cov_hurdle_spec {
  bool has_process;
  const cov_kernel *kernel; /* null takes the model's */
  const cov_mean *mean;     /* null takes the model's trend and terms */
} cov_hurdle_spec;

/* The spec has all the rows, and describes the amounts. It needs a family whose y is never
 * negative, or a transform. */
COV_API cov_status cov_hurdle_new(const cov_model_spec *spec, const cov_hurdle_spec *hurdle,
                                  cov_model **model, cov_error *error);
COV_API bool cov_model_has_hurdle(const cov_model *model);

#endif
