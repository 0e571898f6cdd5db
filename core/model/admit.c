/* Which of a model's features go together. What suits one solver is for that solver to say. */
#include "model/model.h"

#include <stdio.h>

typedef enum trait {
  NOISELESS_FAMILY,
  OTHER_NOISE, /* a family with noise that is not Gaussian */
  T_PROCESS,
  TRANSFORM,
  NOISE,
  NO_NOISE,
  NOISE_BY_LEVEL,
  VARYING_NOISE,
  ERRORS,
  NOISE_COV,
  EMULATOR,
  FUNCTIONALS,
  OUTPUTS,
  LIMITS, /* censored values */
  HURDLE,
  PLAIN_GAUSSIAN, /* Gaussian noise with no transform */
  BOUNDING_SOLVER,
  SPECIAL_SOLVER, /* one that gives a bound, or is distributed */
  TRAITS
} trait;

static const char OWN_SCATTER[] =
    "it has no noise; leave that out, and for more scatter in counts use negative_binomial",
                  NEEDS_GAUSSIAN[] =
                      "they need Gaussian noise, on any scale; leave out `likelihood`",
                  PLAIN_NOISE[] = "its observations take errors, or a fitted variance",
                  NO_MEAN[] = "y would have no mean; transform y yourself",
                  OWN_UNITS[] = "they are in the units of y; transform y and its errors yourself";

/* Each reads "FIRST cannot go with SECOND: ADVICE", and the first that applies is reported. */
static const struct conflict {
  trait first, second;
  const char *advice;
} conflicts[] = {
    {NOISELESS_FAMILY, FUNCTIONALS, "its y is no sum of values; give values alone"},
    {LIMITS, NOISELESS_FAMILY, NEEDS_GAUSSIAN},
    {LIMITS, OTHER_NOISE, NEEDS_GAUSSIAN},
    {LIMITS, HURDLE, "a value below its limit might be a zero; leave out `zeros`"},
    {LIMITS, T_PROCESS, "that needs measured values; leave out `process`"},
    {LIMITS, VARYING_NOISE, "that is learnt from measured values; give noise by a column instead"},
    {LIMITS, NOISE_COV, "their rows must be independent; give errors instead"},
    {EMULATOR, NOISELESS_FAMILY, PLAIN_NOISE},
    {EMULATOR, OTHER_NOISE, PLAIN_NOISE},
    {EMULATOR, LIMITS, PLAIN_NOISE},
    {EMULATOR, VARYING_NOISE, PLAIN_NOISE},
    {EMULATOR, NOISE_COV, PLAIN_NOISE},
    {HURDLE, PLAIN_GAUSSIAN,
     "its amounts are positive; give transform=\"log\", or a likelihood such as gamma"},
    {NOISELESS_FAMILY, T_PROCESS, "it has no scale to integrate out; leave out `process`"},
    {NOISELESS_FAMILY, TRANSFORM, "its link does that work; leave out `transform`"},
    {NOISELESS_FAMILY, VARYING_NOISE, OWN_SCATTER},
    {NOISELESS_FAMILY, NOISE, OWN_SCATTER},
    {NOISELESS_FAMILY, ERRORS, OWN_SCATTER},
    {NOISELESS_FAMILY, NOISE_COV, OWN_SCATTER},
    {OTHER_NOISE, T_PROCESS, "that needs Gaussian noise; leave out `process`"},
    {OTHER_NOISE, TRANSFORM, NO_MEAN},
    {OTHER_NOISE, VARYING_NOISE,
     "that is learnt from Gaussian residuals; give noise by a column instead"},
    {OTHER_NOISE, NOISE_COV, "its rows are independent; give errors instead"},
    {TRANSFORM, T_PROCESS, NO_MEAN},
    {TRANSFORM, FUNCTIONALS, "it is not linear; leave out `transform`"},
    {TRANSFORM, ERRORS, OWN_UNITS},
    {TRANSFORM, NOISE_COV, OWN_UNITS},
    {T_PROCESS, BOUNDING_SOLVER, "the bound does not hold for it; use solver=\"auto\""},
    {VARYING_NOISE, OUTPUTS, "it scales one variance; make a model for each output"},
    {VARYING_NOISE, NOISE_BY_LEVEL, "it scales one variance; make a model for each level"},
    {VARYING_NOISE, NO_NOISE, "it scales the parameter `noise`; allow that"},
    {VARYING_NOISE, NOISE_COV,
     "it is learnt from independent rows; give noise by a column instead"},
    {VARYING_NOISE, FUNCTIONALS, "it is learnt from values; give noise by a column instead"},
    {VARYING_NOISE, SPECIAL_SOLVER,
     "it is learnt on one machine, and not from a bound; use solver=\"auto\" or \"approximate\""},
};

static cov_status refuse(const cov_model *m, struct conflict c, cov_error *error) {
  char family[64], solver_name[64];
  snprintf(family, sizeof family, "the %s likelihood", model_family(m)->name);
  snprintf(solver_name, sizeof solver_name, "the %s solver", asked_solver(m)->name);
  const char *names[TRAITS] = {[NOISELESS_FAMILY] = family,
                               [OTHER_NOISE] = family,
                               [T_PROCESS] = "the Student-t process",
                               [TRANSFORM] = "a transform",
                               [NOISE] = "noise",
                               [NO_NOISE] = "noise = false",
                               [NOISE_BY_LEVEL] = "noise by level",
                               [OUTPUTS] = "several outputs",
                               [LIMITS] = "censored values",
                               [HURDLE] = "a hurdle",
                               [PLAIN_GAUSSIAN] = "plain Gaussian noise",
                               [VARYING_NOISE] = "noise that varies",
                               [ERRORS] = "errors",
                               [NOISE_COV] = "noise_cov",
                               [EMULATOR] = "calibration",
                               [FUNCTIONALS] = "observed slopes and integrals",
                               [BOUNDING_SOLVER] = solver_name,
                               [SPECIAL_SOLVER] = solver_name};
  return FAIL(error, COV_INVALID, "%s cannot go with %s: %s", names[c.first], names[c.second],
              c.advice);
}

/* Options that only some families or solvers have. */
static cov_status admit_options(const cov_model *m, cov_rows rows, cov_error *error) {
  const cov_model_spec *spec = &m->spec;
  const cov_family_traits *family = model_family(m);
  const char *solver_name = spec->solver ? spec->solver : "auto";
  if ((spec->likelihood.classes[0] || spec->likelihood.classes[1]) && !family->binary &&
      !family->ordered)
    return FAIL(error, COV_INVALID, "the %s likelihood has no classes", family->name);
  if (rows.row_data && !family->row_data)
    return FAIL(error, COV_INVALID, "the %s likelihood has no row data", family->name);
  if (spec->neighbours && !asked_solver(m)->takes_neighbours)
    return FAIL(error, COV_INVALID,
                "neighbours is an option of the vecchia solver, not of %s; give "
                "solver=\"vecchia\", or leave it out",
                solver_name);
  if (!(spec->tolerance >= 0 && isfinite(spec->tolerance)))
    return FAIL(error, COV_INVALID, "tolerance must be a positive number");
  if (spec->tolerance > 0 && !m->plan.tolerant)
    return FAIL(error, COV_INVALID,
                "tolerance is an option of the approximate solver, not of %s; give "
                "solver=\"approximate\", or leave it out",
                solver_name);
  if (spec->rank && !asked_solver(m)->takes_rank)
    return FAIL(error, COV_INVALID,
                "rank is an option of the inducing solver, not of %s; give solver=\"inducing\", or "
                "leave it out",
                solver_name);
  return COV_OK;
}

cov_status model_admit(const cov_model *m, cov_rows rows, cov_error *error) {
  const cov_family_traits *family = model_family(m);
  const cov_noise *noise = &m->spec.noise;
  const solver_ops *asked = asked_solver(m);
  const bool has[TRAITS] = {[NOISELESS_FAMILY] = !family->has_noise,
                            [OTHER_NOISE] = family->has_noise && !family->gaussian,
                            [T_PROCESS] = m->spec.process.student,
                            [TRANSFORM] = m->spec.transform.kind,
                            [NOISE] = noise->use == COV_NOISE_PRESENT || noise->by ||
                                      param_is_given(&noise->variance),
                            [NO_NOISE] = noise->use == COV_NOISE_ABSENT,
                            [NOISE_BY_LEVEL] = noise->by,
                            [VARYING_NOISE] = noise->kernel,
                            [ERRORS] = rows.errors,
                            [NOISE_COV] = noise->covariance,
                            [EMULATOR] = m->spec.mean.emulator,
                            [FUNCTIONALS] = rows.functionals,
                            [OUTPUTS] = m->spec.mean.by,
                            [LIMITS] = m->spec.rows.censored,
                            [HURDLE] = family->zeros == COV_HURDLE,
                            [PLAIN_GAUSSIAN] = family->gaussian && !m->spec.transform.kind,
                            [BOUNDING_SOLVER] = asked->whiten_above,
                            [SPECIAL_SOLVER] = asked->whiten_above || asked->distributed};
  for (size_t i = 0; i < sizeof conflicts / sizeof conflicts[0]; i++)
    if (has[conflicts[i].first] && has[conflicts[i].second]) return refuse(m, conflicts[i], error);
  return admit_options(m, rows, error);
}
