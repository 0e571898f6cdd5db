#include "support/estimates.h"

#include <string.h>

void covl_push_estimates(lua_State *L, const cov_estimate *estimates, size_t count) {
  lua_newtable(L);
  double *mean = covl_set_vector(L, "mean", count), *sd = covl_set_vector(L, "sd", count);
  double *lower = covl_set_vector(L, "lower", count), *upper = covl_set_vector(L, "upper", count);
  double *median = covl_set_vector(L, "median", count);
  for (size_t k = 0; k < count; k++) {
    mean[k] = estimates[k].mean;
    sd[k] = estimates[k].sd;
    lower[k] = estimates[k].lower;
    median[k] = estimates[k].median;
    upper[k] = estimates[k].upper;
  }
}

void covl_set_copy(lua_State *L, const char *key, const double *values, size_t rows,
                   size_t columns) {
  if (!values) return;
  covl_array *copy = columns ? covl_new_matrix(L, rows, columns) : covl_new_vector(L, rows);
  memcpy(copy->data, values, covl_count(copy) * sizeof *values);
  lua_setfield(L, -2, key);
}
