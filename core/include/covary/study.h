/* A kernel as an object of study. Omitted parameters take their types' initial values. */
#ifndef COVARY_STUDY_H
#define COVARY_STUDY_H

#include <covary/model.h>

/* ---- Draws ---- */

typedef enum cov_sampler {
  COV_ANY_SAMPLER,
  COV_CHOLESKY, /* O(n^3), anywhere */
  /* O(n log n), for a sum of stationary kernels and fractional Brownian motions, on points of a
   * regular grid in up to three inputs. They may come in any order, and leave gaps. */
  COV_CIRCULANT
} cov_sampler;

/* As cov_kernel_sample, which leaves the choice open. Each way is exact to rounding. COV_CIRCULANT
 * makes plans with FFTW under a lock of its own: a program whose other threads make plans too must
 * call fftw_make_planner_thread_safe. */
COV_API cov_status cov_kernel_sample_by(cov_sampler sampler, const cov_kernel *kernel,
                                        cov_points at, size_t count, uint64_t seed, double *draws,
                                        cov_error *error);

/* ---- The Karhunen-Loeve expansion ---- */

/* The Karhunen-Loeve expansion: f(x) = sum over j of sqrt(value j) z_j phi_j(x), with independent
 * standard normal z. */
typedef struct cov_expansion cov_expansion;

enum { COV_MOST_EIGENFUNCTIONS = 400 }; /* on an interval */

/* The `count` largest solutions of  integral of k(x, y) phi(y) dy = value phi(x),  on one input. */
COV_API cov_status cov_expansion_on_interval(const cov_kernel *kernel, double from, double to,
                                             size_t count, cov_expansion **expansion,
                                             cov_error *error);
/* The same with a weighted sum over points for the integral. Null weights are all 1. */
COV_API cov_status cov_expansion_on_points(const cov_kernel *kernel, cov_points at,
                                           const double *weights, size_t count,
                                           cov_expansion **expansion, cov_error *error);
COV_API void cov_expansion_free(cov_expansion *expansion);

typedef struct cov_eigenvalues {
  size_t count;         /* fewer than were asked for, where the rest are lost in rounding */
  const double *values; /* largest first */
  const double *errors; /* estimates, in the same units */
  double total;         /* of all eigenvalues: the integral of k(x, x) */
} cov_eigenvalues;

COV_API cov_eigenvalues cov_expansion_values(const cov_expansion *expansion);
/* The orthonormal eigenfunctions at any row-major points, as a count x rows matrix. */
COV_API cov_status cov_expansion_functions(const cov_expansion *expansion, const double *x,
                                           size_t rows, double *functions, cov_error *error);
/* `count` draws of the truncated sum, as a count x rows matrix. One seed gives the same functions
 * at any points. */
COV_API cov_status cov_expansion_sample(const cov_expansion *expansion, const double *x,
                                        size_t rows, size_t count, uint64_t seed, double *draws,
                                        cov_error *error);

/* ---- Properties ---- */

typedef enum cov_answer { COV_UNKNOWN, COV_NO, COV_YES } cov_answer;

typedef struct cov_kernel_facts {
  /* Yes follows from what the plugins declare, and no from a counter-example. */
  cov_answer stationary, isotropic;
  /* The order nu of the Matern kernel that is as rough, as in plugin.h. NaN if unknown. */
  double smoothness;
  /* Where it is unknown: the least that any part declares; and what differences of the kernel's
   * values show, or NaN. They see nothing smoother than COV_SMOOTHEST_SEEN. */
  double declared, measured;
  bool has_functions; /* of a warp or scale */
  bool discrete;      /* all its inputs are whole numbers, so that smoothness has no meaning */
} cov_kernel_facts;

#define COV_SMOOTHEST_SEEN 3.5

/* On inputs such as those of `like`, whose rows are not read. */
COV_API cov_status cov_kernel_info(const cov_kernel *kernel, cov_points like,
                                   cov_kernel_facts *facts, cov_error *error);

/* Half the variance of the function's change from the first point to each. */
COV_API cov_status cov_kernel_variogram(const cov_kernel *kernel, cov_points at, double *gamma,
                                        cov_error *error);

/* The spectral density S of a stationary kernel along a line, where k(t) is the integral over all
 * f of S(f) cos(2 pi f t). `direction` is one point: the step along the line for t = 1. `errors`
 * gets estimates, in the units of S. */
COV_API cov_status cov_kernel_spectrum(const cov_kernel *kernel, cov_points direction,
                                       const double *frequencies, size_t count, double *density,
                                       double *errors, cov_error *error);

/* ---- Reproducing kernel Hilbert spaces ---- */

typedef struct cov_trace {
  size_t points;
  double value, error; /* trace(K R^-1), and a bound on its rounding */
  /* The mean share of K's variance at the new points that the old ones leave unexplained. */
  double unexplained;
} cov_trace;

enum { COV_MOST_TRACES = 12 };

typedef struct cov_traces {
  cov_trace on[COV_MOST_TRACES]; /* grids with 2, 3, 5, 9, ... points a side */
  size_t count;
  bool rounded;  /* the next set is lost in rounding */
  bool infinite; /* K varies at a point where R does not */
} cov_traces;

/* trace(K R^-1) on up to `most` points of a box, whose lowest and highest corners are the two rows
 * of `corners`. By Driscoll's law, k's paths lie in r's RKHS with probability 1 if the traces are
 * bounded, and otherwise with probability 0. */
COV_API cov_status cov_kernel_traces(const cov_kernel *k, const cov_kernel *r, cov_points corners,
                                     size_t most, cov_traces *traces, cov_error *error);

#endif
