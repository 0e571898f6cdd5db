/* Passes over observations in order of time. Vectors are in that order too. */
#ifndef COVARY_STATESPACE_SERIES_H
#define COVARY_STATESPACE_SERIES_H

#include "solver/statespace/stepper.h"

#include <float.h>

typedef struct series {
  size_t count;
  const double *time, *noise; /* infinite noise marks a time with no observation */
  strip *predicted;           /* the factor: the state's covariance before each observation */
  bool indefinite;            /* some noise is negative, and so are as many pivots */
  const double *time_before;  /* of the row that the first follows; null if there is none */
  bool noise_is_uniform;
  bool keeps_no_factor; /* series_factor spares the memory traffic, and writes only the first strips
                         */
} series;

/* A quantity of `width` numbers for each row lies in `width` strips for each run of STEPS rows. */
static inline size_t strips_for(size_t rows) { return (rows + STEPS - 1) / STEPS; }
static inline strip *strips_at(strip *all, size_t width, size_t row) {
  return all + row / STEPS * width;
}

/* The first row of each strip, in either order. */
/* NOLINTBEGIN(bugprone-macro-parentheses): first is declared here */
#define FORWARDS(first, x) for (size_t first = 0; first < (x)->count; first += STEPS)
#define BACKWARDS(first, x)                                                                        \
  for (size_t first = strips_for((x)->count) * STEPS; first > 0 && (first -= STEPS, true);)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Sets the stepper to the strip that starts at row `first`, and gives the number of its rows. */
size_t series_enter(const series *x, stepper *s, size_t first, needs wanted);
/* These prefetch the next strip's part of an array while a recursion is busy with this one's. */
static inline void expect_values(const stepper *s, const double *all) {
  for (size_t j = 0; j < STEPS; j += COV_LANES) __builtin_prefetch(all + s->next + j);
}
static inline void expect_strips(const stepper *s, strip *all, size_t width) {
  const strip *next = strips_at(all, width, s->next);
  for (size_t i = 0; i < width; i++)
    for (size_t j = 0; j < STEPS; j += COV_LANES) __builtin_prefetch(next[i] + j);
}

/* Adds the gains, from the factor. */
void series_find_gains(const series *x, stepper *s, size_t first);

/* Sets `root` to 1 / sqrt|s| for each pivot s of the present strip, and adds up log |s|. Gives the
 * first step whose pivot is not above the share `least` of its prior variance, or their count. */
size_t strip_judge_pivots(const stepper *s, const double *predicted, double least, bool indefinite,
                          double *root, double *log_det);

/* The filter between two rows. */
typedef struct filter_state {
  double *covariance; /* packed */
  double *means;      /* a state for each vector, and for no fewer than FILTERED_TOGETHER */
  double log_det;
} filter_state;

/* As series_factor, but it goes on from a state at row `first`, which starts a strip. */
size_t series_resume(const series *x, stepper *s, size_t first, vectors b, double least,
                     filter_state *state);

/* A variance below this share of the prior's may be rounding alone. The dense solver's limit goes
 * on rising with the rows, but a filter's rounding does not. */
static inline double least_pivot(size_t rows) { return 2 * fmin((double)rows, 1e3) * DBL_EPSILON; }

/* Finds the factor and whitens b. Gives `count`, or the first row whose variance given those before
 * is not above the share `least` of its prior one. */
size_t series_factor(const series *x, stepper *s, vectors b, double least, double *log_det);
void series_whiten(const series *x, stepper *s, vectors b);
void series_whiten_transposed(const series *x, stepper *s, vectors b);

/* The state's covariance after a row's observation, packed. */
void series_filtered(const series *x, size_t size, size_t row, double *out);

void series_inverse_diagonal(const series *x, stepper *s, double *out);

/* Writes for each row a packed lower triangle R with R'R = N. Where the rows before say little and
 * those after say much, P - P N P loses twice the digits that it does by way of R. An
 * indefinite series has no R, and gets N itself. */
void series_information_roots(const series *x, stepper *s, strip *roots);

/* For weights u, the adjoint at a row is the sum over the rows from there on of u times d value /
 * d state, and the smoothed state is the sum over all rows of u times Cov(state, value). These two
 * find them for the present strip; the states are those before each step, and then the last. */
void strip_adjoints(const stepper *s, const double *u, double *carried, strip *adjoints);
void strip_states(const stepper *s, const strip *adjoints, double *carried, strip *states);
/* Both, for all rows. Needs no factor. */
void series_smooth(const series *x, stepper *s, const double *u, strip *adjoints, strip *states);

/* Whether no time from `first` on is earlier than any before those. */
bool times_come_last(const double *time, size_t first, size_t count);

/* The indices of a stable sort of the times, ascending. Check the arena afterwards. */
void sort_times(const double *time, size_t count, size_t *order, arena *memory);

#endif
