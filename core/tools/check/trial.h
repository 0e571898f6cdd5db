/* One trial of the checker: parameter values, points, and what the kernel makes of them. */
#ifndef COVARY_TOOLS_CHECK_TRIAL_H
#define COVARY_TOOLS_CHECK_TRIAL_H

#include "base/arena.h"
#include "base/number.h"

#include <covary/check.h>
#include <gsl/gsl_rng.h>
#include <math.h>

/* Pair number i * POINTS + j is points i and j. */
enum { POINTS = 40, PAIRS = POINTS * POINTS, MATRIX_SIZE = 7 };

/* One output for every pair. Those of a kernel are its value, its slope, then one per entry of
 * p. */
typedef double output[PAIRS];
enum { VALUE, SLOPE, FIRST_PARAM };

/* What one thread needs to call the kernel. */
typedef struct workspace {
  cov_row *r2, *a, *b, *out, *work;
  output *results;
} workspace;

typedef struct finding {
  cov_fault fault;
  const char *text;
  size_t point_count, points[POINTS];
} finding;

typedef struct trial {
  arena *memory;
  const cov_kernel_def *def;
  size_t number; /* trial 0 has the initial parameters */
  size_t inputs, places, outputs;
  const cov_param_def **owners; /* of each entry of p */
  double *p, *points, matrix[MATRIX_SIZE * MATRIX_SIZE];
  cov_setup setup;
  cov_domain domain;
  double spread; /* of the points */

  workspace spaces[2];
  output *reference; /* from full batches, with the gradient */
  double *sizes;     /* the largest magnitude in each output of the reference */
  double usual_size; /* of the values, with the initial parameters */
  finding found;
} trial;

/* ---- draw.c ---- */

void draw_parameters(trial *t, gsl_rng *random);
void draw_points(trial *t, gsl_rng *random);
/* Rounds to so many significant digits, for a short counter-example. */
double rounded(double value, int digits);

/* ---- probe.c ---- */

/* A way of putting every pair to the kernel. */
typedef struct pass {
  const cov_setup *setup;
  size_t batch_size;
  bool gradient;
  bool shuffled;
  double shift;   /* added to every coordinate */
  double stretch; /* r2 is multiplied by 1 + this */
} pass;

/* The length of p for a kernel on levels depends on its settings, so `layout` picks those once. */
cov_status trial_init(trial *t, const cov_kernel_def *def, size_t inputs, size_t layout,
                      arena *memory, cov_error *error);
cov_status setup_prepare(const cov_kernel_def *def, cov_setup *setup, cov_error *error);
void setup_release(const cov_kernel_def *def, cov_setup *setup);
double squared_distance(const trial *t, size_t pair);
/* Fills the workspace's results. */
void run_pass(const trial *t, pass how, const workspace *space);
bool is_unwritten(double result);
/* Whether the host reads this output of this pair. */
bool is_required(const trial *t, size_t which, size_t pair);
/* Nanoseconds per pair. */
double measure_cost(const trial *t, bool gradient);

/* ---- check.c ---- */

#define FIGURE(value) (number_exact(rounded(value, 10)).text)
const char *output_name(const trial *t, size_t which);
/* Records a fault that one pair shows. */
void blame_pair(trial *t, cov_fault fault, size_t pair, const char *text);

/* ---- properties.c, derivatives.c, structure.c, inputs.c ---- */

/* Whether two results for one output differ by more than rounding. */
bool differ(const trial *t, size_t which, double a, double b);

/* The size of the terms whose rounding shows in the values. Where all the values are far smaller
 * than usual, as in the tail of 1 + tanh, they may be what is left of larger terms that cancel. */
static inline double term_size(const trial *t) { return fmax(t->sizes[VALUE], t->usual_size); }

/* Each looks for one kind of fault, and records it in the trial. */
typedef cov_status property(trial *t, cov_error *error);
property check_finite, check_batches, check_threads, check_symmetry, check_definite,
    check_stationary, check_derivatives, check_smoothness, check_input_derivatives, check_tails,
    check_modes, check_separable, check_isotropic, check_fractional, check_diagonal;

/* An empty report, and the memory that is freed with it. Null if there is no room. */
cov_check_report *report_new(arena **memory);

#endif
