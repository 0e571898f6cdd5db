#include "support/predictive.h"

#include "support/functionals.h"

static void free_predictive(void *predictive) { cov_predictive_free(predictive); }
const covl_class covl_predictive_class = {"predictive distribution", free_predictive};

cov_query covl_query(lua_State *L, int table) {
  const covl_array *x = covl_array_field(L, table, "x"),
                   *errors = covl_array_field(L, table, "errors");
  return (cov_query){x->data,
                     x->rows,
                     errors ? errors->data : NULL,
                     covl_size_field(L, table, "component"),
                     .latent = covl_flag_field(L, table, "latent"),
                     .functionals = covl_functionals_field(L, table, x->rows),
                     .skip_gaps = covl_flag_field(L, table, "skip_gaps"),
                     .no_average = covl_flag_field(L, table, "no_average")};
}
