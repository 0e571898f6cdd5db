#include "support/variant.h"

static const char *const transforms[] = {"none", "log", "boxcox", NULL};

void covl_read_variant(lua_State *L, int table, cov_model_spec *spec) {
  luaL_checkstack(L, 8, NULL);
  if (lua_getfield(L, table, "variant") == LUA_TNIL) return;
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

void covl_set_variant(lua_State *L, const cov_model_spec *spec) {
  covl_set_flag(L, "student", spec->process.student);
  if (spec->transform.kind) covl_set_text(L, "transform", transforms[spec->transform.kind]);
  if (spec->transform.kind == COV_BOX_COX)
    covl_set_number(L, "reference", spec->transform.reference);
  if (!spec->noise.kernel) return;
  cov_kernel **kernel = covl_new_handle(L, &covl_kernel_class);
  *kernel = cov_kernel_retain(spec->noise.kernel);
  lua_setfield(L, -2, "noise_kernel");
}
