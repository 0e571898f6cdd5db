/* Choosing where to evaluate an expensive function next, given models of what it returned. */
#ifndef COVARY_SUGGEST_H
#define COVARY_SUGGEST_H

#include <covary/formula.h>
#include <covary/model.h>

typedef enum cov_axis_kind {
  COV_AXIS_REAL,
  COV_AXIS_INTEGER,
  COV_AXIS_LEVELS /* whole numbers that have no order */
} cov_axis_kind;

/* The values that one input may take, from low to high. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): programs rely on the order */
typedef struct cov_axis {
  cov_axis_kind kind;
  double low, high;
  bool logarithmic;     /* the models see the input's natural logarithm */
  double step;          /* unless 0, an ordered input is `low` plus a multiple of this */
  const char *name;     /* by which constraints know it */
  const double *values; /* for levels, what constraints see in place of each number; may be null */
  const double *codes;  /* and what cov_model_next's model sees, if not those; may be null */
} cov_axis;

typedef enum cov_relation { COV_AT_MOST_ZERO, COV_BELOW_ZERO, COV_EQUAL_TO_ZERO } cov_relation;

enum { COV_MOST_CONSTRAINED = 50 /* inputs, over all constraints */ };

/* What a formula of the axes' names must give, in the inputs' own units. If it is linear, it is met
 * to within the rounding of its terms, and otherwise to 1e-13 of their size. */
typedef struct cov_constraint {
  const cov_formula *formula;
  cov_relation relation;
  const char *text; /* for messages; null for the formula's own */
} cov_constraint;

/* A black-box constraint: a modelled function should be at most `bound`, or with `is_floor`, at
 * least that. */
typedef struct cov_limit {
  const cov_model *model;
  double bound;
  bool is_floor;
  bool is_strict; /* no gain makes up for being likelier to break it than not */
} cov_limit;

enum { COV_MOST_OBJECTIVES = 4 };

/* The values of several objectives at some points. Lower is better in each. */
typedef struct cov_front {
  const double *values; /* count x objectives, row-major; dominated rows do no harm */
  size_t count, objectives;
  /* The worst value of each that is of any use. Where this is null or has a NaN, it is the worst in
   * the Pareto set, plus a tenth of that set's range. */
  const double *reference;
} cov_front;

/* Marks the Pareto set: the rows that no other betters in one objective and matches in the rest. */
COV_API cov_status cov_front_pareto(cov_front front, bool *is_optimal, cov_error *error);

/* The volume that the rows dominate, up to the reference point. That point goes to `reference`,
 * unless this is null. */
COV_API cov_status cov_front_hypervolume(cov_front front, double *volume, double *reference,
                                         cov_error *error);

/* The acquisition function, whose value is a point's `worth`: the log of the augmented expected
 * improvement (Huang et al., 2006), times the probability of feasibility. With f the objective and
 * s its sd there, it is
 *
 *   log E max(0, best - f) + log(1 - noise_sd / sqrt(s^2 + noise_sd^2)) + sum log P(limit holds)
 *
 * The second term discounts a point at which another noisy value would teach little. With no model
 * at all, it is a measure of distance from the taken points. Points are row-major, in the inputs'
 * own units. Each model has one column for each axis.
 *
 * With several objectives, the log of the expected gain in the front's hypervolume takes the place
 * of the first two terms. If the front's count is a multiple of 4, a reference that is not given
 * lies beyond all its rows, so that the Pareto set can grow at its ends. */
typedef struct cov_goal {
  const cov_axis *axes;
  size_t inputs;
  const cov_model *objective; /* may be null, while no point is known to meet the limits */
  double best, noise_sd;
  const cov_limit *limits;
  size_t limit_count;
  const double *taken; /* points that are not to be chosen again */
  size_t taken_count;
  size_t pending_count; /* the first so many are under way, and others keep up to 1% away */
  const double *leads;  /* good points, around which to look closely */
  size_t lead_count;
  cov_function rule; /* if set, only points at which it gives at most 0 are chosen */
  uint64_t seed;
  const cov_constraint *constraints; /* only points that meet them all are chosen */
  size_t constraint_count;
  const cov_model *const *objectives; /* in place of `objective`, one for each of the front's */
  cov_front front;                    /* what they are to improve on */
  /* May be null. The points of the front's rows, whose values are then the posterior means there.
   * The gain is averaged over the doubt about those, as suits noisy or pending results. */
  const double *front_points;
  /* Look only for a maximum that an ascent reaches from around the leads, if there is one. With
   * many inputs, that is quicker, and finds better points. */
  bool is_local;
} cov_goal;

/* Fails if the goal is malformed, or if no point is found that meets its constraints. The message
 * then names those that conflict. These three calls need only the axes and the constraints. */
COV_API cov_status cov_goal_check(const cov_goal *goal, cov_error *error);

/* Whether a point meets the constraints. An equality may be missed by the share `slack` of the
 * summed sizes of its terms, or of its range within the bounds if that is less. */
COV_API cov_status cov_goal_allows(const cov_goal *goal, const double *x, double slack,
                                   bool *allows, cov_error *error);

/* Moves the inputs that the constraints name to a near point that meets them, within the bounds and
 * on the steps. If a short attempt finds none, x is left alone. */
COV_API cov_status cov_goal_repair(const cov_goal *goal, double *x, bool *found, cov_error *error);

/* The acquisition function at each of `count` points, whether or not it may be chosen. */
COV_API cov_status cov_goal_worth(const cov_goal *goal, const double *x, size_t count,
                                  double *worth, cov_error *error);

/* Maximises the acquisition function, and writes the best point and its value. The value is
 * -INFINITY, and x is left alone, if it finds no point that may be chosen. It fails where
 * cov_goal_check does. The first model's monitor is polled. */
COV_API cov_status cov_goal_suggest(const cov_goal *goal, double *x, double *worth,
                                    cov_error *error);

#endif
