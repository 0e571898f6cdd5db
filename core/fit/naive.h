/* The naive and seasonal naive forecasts (Hyndman and Athanasopoulos, section 5.2), for rows that
 * may be uneven, repeated, or of several series. */
#ifndef COVARY_FIT_NAIVE_H
#define COVARY_FIT_NAIVE_H

#include "model/timeline.h"

/* The rows in order of series and then of time. */
typedef struct history {
  const cov_model *model;
  const timeline *line;
  struct event *events;
  size_t *place; /* of each row among the events */
} history;

cov_status history_make(const cov_model *m, const timeline *line, arena *memory, history *h,
                        cov_error *error);

/* The last value in a row's series up to the origin; or NaN. */
double forecast_naively(const history *h, size_t row, double origin);
/* The last one that is a whole number of seasons before the row; or NaN. */
double forecast_seasonally(const history *h, size_t row, double origin, double season);

/* The season that would have forecast best up to the origin; or NaN if there seems to be none. */
double choose_season(const history *h, double origin, double horizon);

#endif
