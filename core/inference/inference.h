/* Ways of finding the posterior of the latent function f = known mean + H beta + a process.
 *
 * Each method leaves a Gaussian model with a noise for each row, which the solver has factored and
 * the weights describe. So prediction, fitting and sampling are written once for all of them. A
 * method is one file or folder that fills an inference_ops, and one line in inference.c. It knows
 * no family and no solver but by their tables. */
#ifndef COVARY_INFERENCE_INFERENCE_H
#define COVARY_INFERENCE_INFERENCE_H

#include "likelihood/likelihood.h"
#include "solver/planner.h"

/* How far a posterior is up to date. Each stage includes those before it. */
typedef enum stage { NOTHING_KNOWN, FEATURES_CHOSEN, EVIDENCE_KNOWN, WEIGHTS_KNOWN } stage;

/* The columns H of the mean's estimated part. They are made when needed, to save memory. */
typedef struct design {
  size_t rank, most;  /* how many there are, and can be with other rows */
  double log_volume;  /* 1/2 log det H'H */
  bool has_intercept; /* column 0 is 1 in every row */
  void (*column)(const void *context, size_t k, double *out);
  const char *(*name)(const void *context, size_t k);
  const void *context;
} design;

/* What a posterior is wanted for. Exact inference serves every aim at once, but an approximation
 * may differ between them. All zeros is the aim of a prediction. */
typedef struct aim {
  bool for_evidence; /* the weights go with the evidence, as its gradient needs */
  bool restricted;   /* the evidence integrates over the mean's coefficients */
  double slack;      /* the error that a fit can bear in the evidence; 0 asks for all its digits */
} aim;

typedef struct latent_posterior {
  stage stage;
  aim aim; /* of the present call */
  /* A method may start from its last result for the sake of a fit's evidence, or if this is set. It
   * otherwise starts afresh, so that a model's results never depend on what it was asked before. */
  bool follows_on;
  /* Let r be the data less the known mean, and W H = Q T with Q orthonormal. Vector 0 is e, the
   * part of W r that Q does not explain, and the last are Q. At the last stage all are multiplied
   * by W': vector 0 is then alpha = A^-1 (y - m), and the last are U. Any between them add to the
   * posterior's covariance as U does. */
  vectors weights;
  double *triangle;                         /* T, transposed: row k holds column k */
  double *beta;                             /* the coefficients of H */
  double misfit, log_det, log_det_features; /* e'e, log det A, and log det H'A^-1 H / det H'H */
  const double *centre;                     /* of f at each row, under an approximate method */
  bool singular; /* the last failure was the solver's COV_NOT_DEFINITE, which has no message yet */

  /* The rest describes the problem, and is all set from FEATURES_CHOSEN on. */
  const struct inference_ops *method;
  const likelihood_ops *family;
  plan *plan;
  observations data;
  design design;
  double *spare; /* room for a number for each row */
  void *state;   /* the method's own */
} latent_posterior;

/* The derivatives of the evidence by what the kernel does not hold. */
typedef struct evidence_slopes {
  const double *by_mean;  /* by each row's known mean, times the root of the scale */
  const double *by_noise; /* by each row's noise; this is `spare` */
  double by_all_noise;    /* the sum of those */
  double by_param[COV_MOST_FAMILY_PARAMS];
} evidence_slopes;

typedef struct inference_ops {
  const char *name, *title;
  /* An exact method works with the rows' own noise. Any other sets the problem's noise itself. */
  bool exact;
  /* These two see only the posterior's family and plan. The second is optional, and says whether
   * the method is a good default; without it, the method is one wherever it applies. */
  bool (*applies)(const latent_posterior *p);
  bool (*suits)(const latent_posterior *p);
  size_t state_size; /* it starts as zeros */
  /* Brings the posterior up to a stage, and with `factored`, has the solver's factor ready too. */
  cov_status (*advance)(latent_posterior *p, stage wanted, bool factored, cov_error *error);
  /* Needs the weights, and in an exact method the factor. Differentiates  -misfit / (2 scale) -
   * log_det / 2,  less log_det_features / 2 if `restricted`, and adds the kernel's part to the
   * gradient. Only an exact method is given a scale other than 1. */
  cov_status (*gradient)(latent_posterior *p, double scale, bool restricted, double *gradient,
                         evidence_slopes *slopes, cov_error *error);
  /* alpha' K alpha. Needs the weights. */
  double (*roughness)(const latent_posterior *p);
  /* The cavity distributions, for an approximate method. Needs the factor, and may overwrite it.
   * `sd` holds the posterior's at each row, and both arrays get the moments of f without that row;
   * NaN where no proper Gaussian is left. */
  cov_status (*leave_out)(const latent_posterior *p, double *centre, double *sd, cov_error *error);

  /* The rest is optional. */
  /* Needs the factor of a solver with `whiten_above`. Gives a lower bound on misfit + log_det. */
  cov_status (*bound)(const latent_posterior *p, double *least, cov_error *error);
  /* Positive where the approximate evidence has a false peak, and rising faster than the peak, so
   * that a fit can take it off. `row`, which may be null, gets the row most to blame. */
  double (*false_peak)(const latent_posterior *p, size_t *row);
  /* These two are for memory that the state points to. */
  size_t (*bytes)(const latent_posterior *p);
  void (*release)(latent_posterior *p);
} inference_ops;

/* Finds the method of that name, or for null or "auto", the first that suits the family and plan.
 */
cov_status inference_choose(const latent_posterior *p, const char *name,
                            const inference_ops **method, cov_error *error);

/* ---- For the methods ---- */

static inline problem *problem_of(const latent_posterior *p) { return p->plan->problem; }

static inline const double *known_mean(const latent_posterior *p) {
  return column(&problem_of(p)->x, problem_of(p)->known_column);
}

static inline void design_column(const latent_posterior *p, size_t k, double *out) {
  p->design.column(p->design.context, k, out);
}

/* The natural scale of f at a row, in which steps are measured. */
static inline double unit_at(const latent_posterior *p, size_t row) {
  return unit_of(p->family, p->data.params, p->data.noise ? p->data.noise[row] : 1);
}

/* alpha' (f - known mean - intercept), which is the roughness if H' alpha = 0. */
double roughness_at(const latent_posterior *p, const double *f);

/* Fails, since the mean's coefficient k has no finite estimate. */
cov_status refuse_coefficient(const latent_posterior *p, size_t k, cov_error *error);

cov_status posterior_refactor(latent_posterior *p, cov_error *error);
cov_status posterior_of_no_rows(latent_posterior *p, cov_error *error);

/* As plan_whiten, and sets `singular`. */
cov_status posterior_whiten(latent_posterior *p, vectors b, double *log_det, cov_error *error);

/* The same, but it replaces each b by A^-1 b, and serves solvers that iterate too. With X the
 * vectors after the first, the lower triangle of the row-major `gram` becomes X' A^-1 X. */
cov_status posterior_solve(latent_posterior *p, vectors b, double *gram, double *log_det,
                           cov_error *error);

/* A method that uses posterior_solve calls this once, when it has settled. */
cov_status posterior_complete_log_det(latent_posterior *p, cov_error *error);

#endif
