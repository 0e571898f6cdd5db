/* Joint draws of the latent function at more points than a covariance matrix can serve. */
#ifndef COVARY_MODEL_DRAWS_DRAWS_H
#define COVARY_MODEL_DRAWS_DRAWS_H

#include "model/model.h"

/* One model's latent function at the points of a query. */
typedef struct draw_target {
  const cov_model *model;
  cov_query query;
  term_range terms;
  points at; /* with the kernel's and the mean's columns */
} draw_target;

/* Each prepares draws less the posterior mean. It lives in the arena, which starts empty, and
 * refers to the model. The first leaves `method` null if it does not apply, or fails its check. */
cov_status pathwise_new(const draw_target *target, arena *memory, draw_method **method,
                        cov_error *error);
cov_status blockwise_new(const draw_target *target, arena *memory, draw_method **method,
                         cov_error *error);

/* The posterior covariance or variances at some of the target's points. */
cov_status target_predict(const draw_target *target, const size_t *chosen, size_t count,
                          cov_prediction out, cov_error *error);

/* ---- stream.c ---- */

/* Draws of the function, unless `drawn` is left false: then the points are so few that the caller
 * should factor their covariance. It loads the target's points into the arena. The model must have
 * its weights and its factor. */
cov_status draw_at_many_points(draw_target *target, arena *memory, uint64_t seed, vectors draws,
                               bool *drawn, cov_error *error);

/* Where draw j of the present batch lies in the stream's whole run, between 0 and 1. */
double stream_position(const cov_stream *stream, size_t j);

/* ---- predict.c ---- */

/* The posterior means, and in the arena, vectors whose products with each other are what the
 * uncertain coefficients add to the covariance. */
cov_status model_predict_trend(const cov_model *m, cov_query query, arena *memory, double *means,
                               vectors *trend, cov_error *error);

#endif
