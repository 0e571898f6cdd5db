/* What all the studies of uncertain inputs share.
 *
 * Draws of the function are exact, and so are made at a few hundred points at a time. The best
 * parameters' prediction is cheap at many. It serves as a control variate: a draw's statistic on a
 * small sample is corrected by the prediction's error on that sample. Each batch of draws has a new
 * sample, so what is left of the sampling error is in the intervals. */
#ifndef COVARY_TOOLS_SENSITIVITY_STUDY_H
#define COVARY_TOOLS_SENSITIVITY_STUDY_H

#include "base/vector.h"
#include "tools/sensitivity/lattice.h"

#include <covary/sensitivity.h>

enum {
  USUAL_DRAWS = 512,
  BATCHES = 16,
  LARGE_SAMPLES = 8,
  /* A large sample has between so many points, as the cost of predicting allows. */
  FEWEST_POINTS = 1024,
  MOST_POINTS = 8192,
  PAIRS_OF_A_SAMPLE = 1 << 24, /* of a row and a point */
  POINTS_OF_A_BATCH = 512
};
/* The sd of an emulator's true shortfall, as a share of the expected one. */
static const double DOUBT_OF_SHORTFALL = 0.5;

typedef struct input_study {
  arena memory;
  const cov_model *model;
  cov_uncertain given; /* with the defaults filled in */
  size_t width;
  double *shares; /* by input: the probabilities below its min and its max */
  gsl_rng *generator;
  cov_stream *stream;
} input_study;

/* `evaluations` is the number of predictions that each point of a large sample takes. */
cov_status study_open(input_study *s, const cov_model *model, cov_uncertain given,
                      size_t evaluations, cov_error *error);
void study_close(input_study *s);

#define STUDY(name) SCOPED(study_close) input_study name = {0}

/* The value of an input below which lies this share of it. */
double study_quantile(const input_study *s, size_t input, double probability);

/* Fills a matrix with points from a new shift of the rule, which has the width of one point or of
 * several side by side. */
void study_sample(const input_study *s, const lattice_rule *rule, double *x);

static inline cov_query study_query(const input_study *s, const double *x, size_t count) {
  const cov_query *like = &s->given.like;
  return (cov_query){x, count, .component = like->component, .latent = like->latent,
                     .no_average = like->no_average};
}

/* The prediction at the best parameters. */
cov_status study_control(const input_study *s, const double *x, size_t count, cov_prediction out,
                         cov_error *error);

/* The draws before a batch, which may be the one past the last. */
static inline size_t draws_before(const input_study *s, size_t batch) {
  return s->given.draws * batch / BATCHES;
}

/* One batch of draws at some points. Batch 0 starts a new run. */
cov_status study_draw(input_study *s, size_t batch, const double *x, size_t count, double *draws,
                      cov_error *error);

/* By how many of its own sds the control falls short of the function near a level: under it if
 * `side` is 1, and over it if -1. It is 0 unless the runs show otherwise. */
cov_status study_shortfall(const input_study *s, double level, double side, double *shortfall,
                           cov_error *error);
/* The shortfall of one draw, which allows for the doubt about it. */
double study_draw_shortfall(const input_study *s, double shortfall);

/* Some numbers that describe a function, from its values on a sample. */
typedef struct statistic {
  size_t count;
  size_t points; /* those of a small sample */
  void (*sample)(void *context, double *x);
  void (*compute)(void *context, double *values, double *out); /* it may reorder the values */
  void *context;
  const double *control; /* `count` for each large sample: the control's own */
  size_t control_stride;
} statistic;

/* Gives the statistic for each draw, as a draws x count matrix. */
cov_status study_statistic(input_study *s, statistic of, double *found, cov_error *error);

#endif
