#include "support/response.h"

static const char *const transforms[] = {"none", "log", "boxcox", NULL};

void covl_read_response(lua_State *L, int table, cov_model_spec *spec) {
  luaL_checkstack(L, 8, NULL);
  if (lua_getfield(L, table, "response") == LUA_TNIL) return;
  int given = lua_gettop(L);
  lua_getfield(L, given, "transform");
  spec->transform.kind = (cov_transform_kind)luaL_checkoption(L, -1, "none", transforms);
  spec->transform.power = covl_param_field(L, given, "power");
  covl_number_field(L, given, "reference", &spec->transform.reference);
  spec->process =
      (cov_process){covl_flag_field(L, given, "student"), covl_param_field(L, given, "df")};
  spec->noise.kernel = covl_handle_field(L, given, "noise_kernel", &covl_kernel_class);
  spec->noise.varies = covl_flag_field(L, given, "noise_varies");
}

void covl_set_response(lua_State *L, const cov_model_spec *spec) {
  covl_set_flag(L, "student", spec->process.student);
  if (spec->transform.kind) covl_set_text(L, "transform", transforms[spec->transform.kind]);
  if (spec->transform.kind == COV_BOX_COX)
    covl_set_number(L, "reference", spec->transform.reference);
  if (!spec->noise.kernel) return;
  cov_kernel **kernel = covl_new_handle(L, &covl_kernel_class);
  *kernel = cov_kernel_retain(spec->noise.kernel);
  lua_setfield(L, -2, "noise_kernel");
}

void covl_extend_held_out(lua_State *L, const cov_model *model, cov_held_out *out) {
  const cov_model_spec *spec = cov_model_spec_of(model);
  if (!spec->process.student && !spec->transform.kind) return;
  out->log_density = covl_set_vector(L, "log_density", spec->rows.count);
  out->crps = covl_set_vector(L, "crps", spec->rows.count);
  out->z = covl_set_vector(L, "z", spec->rows.count);
  if (spec->transform.kind) out->medians = covl_set_vector(L, "median", spec->rows.count);
}

void covl_set_verdicts(lua_State *L, const cov_verdict *verdicts, size_t count) {
  double *log_density = covl_set_vector(L, "log_density", count);
  double *crps = covl_set_vector(L, "crps", count), *z = covl_set_vector(L, "z", count);
  for (size_t i = 0; i < count; i++) {
    log_density[i] = verdicts[i].log_density;
    crps[i] = verdicts[i].crps;
    z[i] = verdicts[i].z;
  }
}
