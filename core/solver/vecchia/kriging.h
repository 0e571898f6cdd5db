/* Prediction by the full-scale Vecchia approximation (Gyger, Furrer and Sigrist, 2025). The
 * function is split into the part that some inducing values explain, which is learnt from all the
 * rows, and the rest, which is kriged from rows near the point. Without inducing points this is
 * plain local kriging. */
#ifndef COVARY_VECCHIA_KRIGING_H
#define COVARY_VECCHIA_KRIGING_H

#include "solver/vecchia/vecchia.h"

/* The inducing values are L u, where u has a standard normal prior. Matrices have the stride of
 * `basis`, and the factors are lower triangles. */
typedef struct inducing_part {
  size_t rank;
  points z;
  bool *terms;              /* those whose sum they are the values of */
  double *prior_factor;     /* L */
  vectors basis;            /* by site: its covariances with u */
  across *w;                /* as the solver's W, but of the rows given u */
  double *precision_factor; /* of u given the rows */
  vectors means;            /* of u, given each of the residuals */
} inducing_part;

typedef struct predictor {
  arena memory;
  size_t rows; /* near a point */
  inducing_part inducing;
  /* By rank, what is kriged: A times the model's weights, less A times `alpha` in the first. */
  vectors residuals;
  const double *alpha; /* by rank: a point's covariances times this add to its mean; or null */
  const double *coefficient_shifts; /* as the solver's */
} predictor;

/* Chooses up to `rank` inducing points, and conditions them on the predictor's residuals. */
cov_status predictor_induce(const vecchia *v, const kernel_workers *workers, predictor *p,
                            size_t rank, cov_error *error);

/* Sets `mean` to that of u, given a vector by rank. `work` has room for two such. */
void inducing_regress(const vecchia *v, const inducing_part *part, const double *x, double *mean,
                      double *work);

/* Sets `out` to x divided by the full-scale approximation of A. `work` is as above, and has room
 * for the rank besides. */
void inducing_divide(const vecchia *v, const inducing_part *part, const double *x, double *out,
                     double *work);

/* Row i of `out` becomes the covariances of point i with u. `work` is as large. */
void inducing_basis(const inducing_part *part, const kernel_workers *workers, term_range terms,
                    const points *at, double *out, double *work);

/* Fills the request's `products` and `explained`. Each point's depend on that point alone. */
cov_status predictor_krige(const vecchia *v, const predictor *p, const cross_request *request,
                           cov_error *error);

/* The rows that a prediction has unless it is tuned. */
size_t usual_rows(const vecchia *v);

/* About how many nanoseconds it takes for a point that shares its rows with no other. */
double kriging_cost(const vecchia *v, size_t rows, size_t rank);

/* Replaces each row x of `rows` by L^-1 x, or by L^-T x. */
void solve_rows(matrix_view factor, size_t size, bool transposed, matrix_view rows, size_t count);

/* How the solver predicts, and how well. */
struct tuned {
  predictor predictor;
  bool is_judged;
  cov_quality quality; /* but for what it says of the evidence */
};

/* Makes sure of `v->tuned`, and if asked, of its quality. The weights are as for `cross`. */
cov_status vecchia_prepare(const vecchia *v, vectors weights, bool judged, cov_error *error);

#endif
