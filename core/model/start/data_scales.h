/* The scales of a model's data, and from them, where each parameter may sensibly lie. All of it
 * follows the units of x and y, and none of it the order of the rows. */
#ifndef COVARY_MODEL_START_DATA_SCALES_H
#define COVARY_MODEL_START_DATA_SCALES_H

#include "model/model.h"
#include "model/start/periodogram.h"

typedef struct axis {
  bool measured;
  double low, high, mean_square;
  double spacing;  /* the median step between distinct values */
  double closest;  /* a step that a few of those are as short as */
  bool is_lattice; /* all steps are multiples of that */
  size_t distinct;
  bool has_peaks;
  peaks peaks;
  double *sizes; /* where a kernel scales its levels: that of y at each, over that at the first */
  size_t size_count;
} axis;

typedef enum use {
  USE_UNSEEN,
  USE_VARIANCE,
  USE_NOISE,
  USE_KERNEL,
  USE_SHAPE,
  USE_CURVE,
  USE_SOURCE
} use;

/* One parameter. A tied one is judged by its first use. */
typedef struct param_range {
  use use;
  const leaf *leaf;
  const size_t *columns; /* those that a length, period or position is measured along */
  size_t column_count;
  double finest, widest; /* the usual values lie between these */
  double low, high;      /* a fit stays between these, unless the user sets bounds */
} param_range;

typedef struct data_scales {
  cov_model *model;
  size_t *order;       /* the rows, sorted by their values */
  double *residual;    /* y less its least-squares mean, in the units of the first level */
  double variance;     /* of that; or if it is all zero, some positive stand-in */
  double spread;       /* its variance about its own average, which a known mean may miss by far */
  double scatter;      /* the part of that which neighbouring rows do not share */
  double noise_gain;   /* takes those variances to the units of the rows that have noise */
  bool flat;           /* it is all zero */
  axis *axes;          /* by column */
  param_range *ranges; /* by parameter. Those of variances are set with the first start */
} data_scales;

cov_status data_scales_measure(data_scales *s, cov_model *m, arena *memory, cov_error *error);

/* Fills in x and y for a periodogram of `count` rows, in order of x and then of y. */
cov_status sort_series(const double *x, const double *y, periodogram_request *request,
                       arena *memory, cov_error *error);

/* The usual size of y at a level of a column, from 1, over that at the first. */
static inline double size_at_level(const data_scales *s, size_t column, size_t level) {
  return column != NO_COLUMN && level - 1 < s->axes[column].size_count
             ? s->axes[column].sizes[level - 1]
             : 1;
}

static inline bool is_free_period(const data_scales *s, size_t index) {
  const parameter *param = &s->model->params.list[index];
  return param->def.role == COV_ROLE_PERIOD && param_takes_starts(param) &&
         s->ranges[index].use == USE_KERNEL;
}

#endif
