/* Means, sds and intervals of draws. */
#include "base/arena.h"

#include <covary/total.h>
#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

cov_status cov_summarise(const double *draws, size_t count, size_t columns, double level,
                         cov_estimate *estimates, cov_error *error) {
  const double usual_level = 0.95;
  if (!(level >= 0 && level < 1))
    return FAIL(error, COV_INVALID,
                "the level of an interval is between 0 and 1, such as 0.95, not %g", level);
  if (count < 2) return FAIL(error, COV_INVALID, "an interval needs at least 2 draws");
  double tail = (1 - (level > 0 ? level : usual_level)) / 2;
  SCRATCH(scratch);
  double *own = NUMBERS(&scratch, count);
  if (!own) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < columns; k++) {
    bool has_gap = false;
    for (size_t j = 0; j < count; j++) has_gap |= isnan(own[j] = draws[j * columns + k]);
    estimates[k] = (cov_estimate){NAN, NAN, NAN, NAN, NAN};
    if (has_gap) continue;
    gsl_sort(own, 1, count);
    estimates[k] = (cov_estimate){gsl_stats_mean(own, 1, count), gsl_stats_sd(own, 1, count),
                                  gsl_stats_quantile_from_sorted_data(own, 1, count, tail),
                                  gsl_stats_median_from_sorted_data(own, 1, count),
                                  gsl_stats_quantile_from_sorted_data(own, 1, count, 1 - tail)};
  }
  return COV_OK;
}
