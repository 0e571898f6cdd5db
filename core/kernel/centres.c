#include "kernel/centres.h"

#include <gsl/gsl_statistics.h>
#include <string.h>

static const char CENTRE[] = "center";
static const double FAR_EXTENTS = 2; /* of the rows, from their middle to 0 */

bool is_random_slope(const cov_kernel_def *def) {
  return def && (strcmp(def->name, "random_line") == 0 || strcmp(def->name, "random_plane") == 0);
}

/* Values that were given for its parameters are meant at 0. */
static bool is_open(const cov_kernel *kernel) {
  return is_random_slope(kernel->def) && kernel->spec.arg_count == 0;
}

static bool lacks_centres(const cov_kernel *kernel) {
  bool lacks = is_open(kernel);
  for (size_t i = 0; i < kernel->part_count; i++) lacks |= lacks_centres(kernel->parts[i]);
  return lacks;
}

/* A round number near the middle of an input, if that is far from 0. */
static double centre_of(cov_points rows, size_t width, size_t input) {
  if (input >= rows.inputs || rows.rows == 0) return 0;
  double low, high;
  gsl_stats_minmax(&low, &high, rows.x + input, width, rows.rows);
  double middle = (low + high) / 2, unit = pow(10, floor(log10((high - low) / 2)));
  bool is_far = high > low && isfinite(high - low) && fabs(middle) > FAR_EXTENTS * (high - low);
  return is_far ? unit * round(middle / unit) : 0;
}

static cov_status write_centres(const cov_kernel *kernel, cov_points rows, size_t width,
                                leaf *const **next, cov_kernel **settled, cov_error *error) {
  SCOPED(kernel_list_free) kernel_list parts = kernel_list_new(kernel->part_count);
  if (!parts.items) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < parts.count; i++)
    TRY(write_centres(kernel->parts[i], rows, width, next, &parts.items[i], error));
  if (!is_open(kernel)) return kernel_rebuild(kernel, parts.items, &kernel->spec, settled, error);
  while ((**next)->source != kernel) ++*next;
  const leaf *l = *(*next)++;
  size_t count = leaf_entries(l);
  cov_param *centres = NEW(&parts.memory, cov_param, count);
  if (!centres) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < l->setup.inputs; i++)
    centres[leaf_entry(l, i)] = (cov_param)COV_VALUE(centre_of(rows, width, l->columns[i]));
  cov_arg arg = {CENTRE, *centres, count > 1 ? centres : NULL, count};
  cov_kernel_spec spec = kernel->spec;
  spec.args = &arg;
  spec.arg_count = 1;
  return kernel_rebuild(kernel, parts.items, &spec, settled, error);
}

cov_status centres_settle(const cov_kernel *kernel, cov_points rows, size_t width,
                          cov_kernel **settled, cov_error *error) {
  kernel_writer *write = kernel && lacks_centres(kernel) ? write_centres : NULL;
  return covariance_settle(kernel, rows, width, write, settled, error);
}
