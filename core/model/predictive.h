/* The inside of a predictive distribution, and the ways to make one. */
#ifndef COVARY_MODEL_PREDICTIVE_H
#define COVARY_MODEL_PREDICTIVE_H

#include "model/marginal.h"

/* A kind of distribution that is no mixture, as a hurdle's is not, answers these calls itself. */
typedef struct predictive_ops {
  cov_status (*quantiles)(const cov_predictive *p, double probability, bool noisy,
                          double *quantiles, cov_error *error);
  cov_status (*sample)(const cov_predictive *p, bool noisy, size_t count, uint64_t seed,
                       double *draws, cov_error *error);
  cov_status (*judge)(const cov_predictive *p, const double *y, const size_t *rows,
                      cov_pointwise out, cov_error *error);
  void (*release)(cov_predictive *p);
  cov_status (*exceedance)(const cov_predictive *p, double threshold, double *probabilities,
                           cov_error *error); /* optional */
} predictive_ops;

struct cov_predictive {
  arena memory;
  cov_summary summary;
  const predictive_ops *ops; /* or null; with it, only `state` follows */
  void *state;

  /* A single component has these. Without Gaussian noise, `latent.sd_obs` is null. A mixture has
   * the latent mean and sd alone. */
  observation_model seen;
  cov_prediction latent;
  const row_data *rows; /* null under Gaussian noise */

  /* A mixture has single components as its parts, and several classes have one part each. */
  cov_predictive **parts;
  size_t part_count;
  double sharpness;      /* the power of each class's probability, before they are shared out */
  const double *weights; /* of a mixture's parts, at the first point */
  size_t weight_stride;  /* from one point's weights to the next; 0 if all share them */
  bool dropped;          /* the mixture was too large to keep its parts */
  bool keeps_parts;      /* however large it is */
};

static inline void predictive_release(cov_predictive **p) { cov_predictive_free(*p); }

static inline bool is_of_classes(const cov_predictive *p) { return p->parts && !p->weights; }

/* An empty one, with room for its parts. Null if memory has run out. */
cov_predictive *predictive_new(size_t count, size_t parts);

/* Each of the three that follow completes the summary, once the fields above have been filled. */
cov_status predictive_finish_single(cov_predictive *p, cov_error *error);
cov_status predictive_finish_classes(cov_predictive *p, double sharpness, cov_error *error);

/* Asks for each part in turn. Past a limit of memory it keeps only the moments. */
typedef cov_status part_maker(void *context, size_t k, cov_predictive **part, cov_error *error);
cov_status predictive_finish_mixture(cov_predictive *p, part_maker *make, void *context,
                                     cov_error *error);

/* For a mixture whose parts are there already, and need not be finished: its summary takes a copy
 * of these moments in place of the mixture's own. */
cov_status predictive_finish_with_moments(cov_predictive *p, const cov_summary *moments,
                                          cov_error *error);

/* Room for the components at one point, after checking that there are any. `what` names the call.
 */
cov_status predictive_room(const cov_predictive *p, const char *what, bool noisy, arena *memory,
                           marginal **room, cov_error *error);
mixture predictive_at(const cov_predictive *p, size_t point, bool noisy, marginal *room);

/* Copies out the moments, as cov_model_predict gives them. */
void predictive_moments(const cov_predictive *p, cov_prediction out);

/* Scales the probabilities of the classes at one point to add up to 1, and gives the likeliest. */
double share_among_classes(double *probabilities, size_t classes);

/* ---- scores.c ---- */

/* Refuses a y that is no position among the classes, and calls its row by `number`. */
cov_status check_class(double y, size_t classes, size_t number, cov_error *error);

/* Writes one row of the results. */
void judge_classes(const double *probabilities, size_t classes, double y, size_t row,
                   cov_pointwise out);

/* cov_predictive_judge, with point i's results in row rows[i]. */
cov_status predictive_judge(const cov_predictive *p, const double *y, const size_t *rows,
                            cov_pointwise out, cov_error *error);

/* ---- cumulative.c ---- */

/* The same for results that have `below`, `through`, `zero` or `censored`. */
cov_status judge_with_quantiles(const cov_predictive *p, const double *y, const size_t *rows,
                                cov_pointwise out, cov_error *error);

#endif
