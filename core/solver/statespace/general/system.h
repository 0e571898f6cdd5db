/* The general filter follows a state x, of which each row observes its own combination h'x.
 *
 * A block's moving modes make a chain: a small Markov process, with transitions A and Q. The
 * block's state is several copies of that chain, whose covariances are W times the chain's. Its
 * other factors are loadings, which give W and h. So `periodic * ou` is an `ou` for each sine and
 * cosine, and those waves are in h. A stays a narrow band, and a step costs the square of the
 * number of states and not its cube. */
#ifndef COVARY_STATESPACE_GENERAL_SYSTEM_H
#define COVARY_STATESPACE_GENERAL_SYSTEM_H

#include "solver/statespace/form.h"

#include <covary/functional.h>

enum { MOST_GENERAL_STATES = 512 };

/* A row may be of derivatives along time up to the second. */
enum { ORDERS = 3 };

/* Leibniz's rule: the value and derivatives of a function become those of its product with another.
 */
static inline void multiply_derivatives_by(double *a, const double *b) {
  a[2] = a[2] * b[0] + 2 * a[1] * b[1] + a[0] * b[2];
  a[1] = a[1] * b[0] + a[0] * b[1];
  a[0] *= b[0];
}

/* An entry of W that may not be 0. */
typedef struct coupling {
  size_t copy, other;
  double value;
} coupling;

/* The states of one block, copy after copy. */
typedef struct group {
  block whole, chain;
  size_t first, copies;
  size_t loading_count, loadings[MOST_FACTORS]; /* parts */
  size_t *members; /* for each copy and then each loading: its wave or level */
  coupling *couplings;
  size_t coupling_count;
  size_t highest_order; /* of the derivatives that its paths have */
  /* The weights that give each derivative from a chain's state; and after those, for each of its
   * modes, their slopes by that mode's log rate. */
  double *readers;
} group;

/* A loading's own numbers: the weights of harmonics, the matrix of levels, or a mixture's weights.
 */
typedef struct table {
  size_t first, count; /* among the system's numbers */
  size_t members;      /* waves or levels */
} table;

typedef struct linear_system {
  form form;
  table tables[MOST_PARTS];
  /* All that the parameters set: the fields of each part in turn, and then the tables. */
  double *numbers;
  size_t number_count;
  group *groups; /* in order of their chains' sizes */
  size_t group_count;
  size_t size, width; /* the states, and those padded to whole vectors */
  size_t reach;       /* A has so many diagonals on either side */
  double epoch;       /* the time from which waves are counted */
  matern_tables matern;
} linear_system;

/* Finds the system at the present parameters, or fails with a clause on why there is none. Its
 * size is then known, but it needs system_tune before any other use. */
cov_status system_find(linear_system *s, const covariance *cov, bool lasting, arena *memory,
                       cov_error *error);

/* Takes up the fields of the modes and the tables. Check the arena afterwards. */
void system_tune(linear_system *s, arena *memory);

/* A copy that has one group alone, and shares nothing that tuning changes. Check the arena. */
void system_isolate(const linear_system *s, size_t index, linear_system *alone, arena *memory);

static inline size_t number_of(size_t index, mode_field field) { return index * FIELDS + field; }

/* d number / d parameter */
typedef struct number_slope {
  size_t number, param;
  double slope;
} number_slope;

typedef struct number_slopes {
  number_slope *list;
  size_t count;
  bool *varies; /* by number */
} number_slopes;

/* All that are not 0, for the free parameters. */
cov_status system_link(linear_system *s, const covariance *cov, evaluator *e, arena *memory,
                       number_slopes *found, cov_error *error);

/* Given derivatives by the values of a group's couplings, adds those by the numbers. */
void add_coupling_slopes(const linear_system *s, const group *g, const double *by_value,
                         double *by_number);

/* ---- In loadings.c ---- */

/* Fails, with a clause, unless the system can give h for all these rows. */
cov_status system_serves(const linear_system *s, const points *rows, cov_error *error);

/* Sets `size` numbers to the h of a row, for some terms. */
void load_row(const linear_system *s, term_range terms, const points *rows, size_t row, double *h);

/* Whether a number that varies enters the group's h. */
bool loadings_vary(const linear_system *s, const group *g, const bool *varies, bool has_slopes);

/* Given the derivatives by the group's part of a row's h, adds those by the numbers that vary. */
void add_loading_slopes(const linear_system *s, const group *g, const points *rows, size_t row,
                        const double *by_h, const bool *varies, double *by_number);

#endif
