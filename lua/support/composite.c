#include "support/composite.h"

#include <covary/calibrate.h>
#include <covary/curves.h>

static void read_name(lua_State *L, int entry, void *out) {
  *(const char **)out = lua_tostring(L, entry);
}

static void read_kernel(lua_State *L, int entry, void *out) {
  *(const cov_kernel **)out = covl_to_handle(L, entry, &covl_kernel_class);
}

/* Each of these two gives a struct whose first pointer is null if the table has no such field. */
static cov_curves read_curves(lua_State *L, int table) {
  if (lua_getfield(L, table, "curves") != LUA_TTABLE) return (cov_curves){0};
  int given = lua_gettop(L);
  const covl_array *positions = covl_array_field(L, given, "positions");
  cov_curves runs = {.values = covl_array_field(L, given, "values")->data,
                     .positions = positions ? positions->data : NULL};
  runs.names = covl_list_field(L, given, "names", sizeof(char *), read_name, &runs.outputs);
  return runs;
}

static cov_calibration read_calibration(lua_State *L, int table) {
  if (lua_getfield(L, table, "calibration") != LUA_TTABLE) return (cov_calibration){0};
  int given = lua_gettop(L);
  cov_calibration c = {covl_handle_field(L, given, "emulator", &covl_model_class),
                       .discrepancy = covl_flag_field(L, given, "discrepancy")};
  c.unknowns = covl_args_field(L, given, "unknowns", &c.unknown_count);
  return c;
}

void covl_push_new_model(lua_State *L, int table, const cov_model_spec *spec,
                         const cov_hurdle_spec *hurdle) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  cov_curves runs = read_curves(L, table);
  cov_calibration calibration = read_calibration(L, table);
  size_t count = 0;
  const char **classes = NULL;
  if (lua_getfield(L, table, "likelihood") != LUA_TNIL)
    classes = covl_list_field(L, lua_gettop(L), "classes", sizeof *classes, read_name, &count);
  cov_experts_spec experts = {0};
  bool of_experts = lua_getfield(L, table, "experts") != LUA_TNIL;
  if (of_experts) {
    int given = lua_gettop(L);
    experts.quadratic = covl_flag_field(L, given, "quadratic");
    experts.count = covl_size_field(L, given, "count");
    const cov_kernel **kernels =
        covl_list_field(L, given, "kernels", sizeof(void *), read_kernel, &count);
    for (size_t k = 0; count && k < COV_MOST_EXPERTS; k++) experts.kernels[k] = kernels[k % count];
  }
  cov_model **model = covl_new_handle(L, &covl_model_class);
  cov_error error;
  covl_check(L,
             of_experts             ? cov_experts_new(spec, &experts, model, &error)
             : runs.values          ? cov_curves_new(spec, &runs, model, &error)
             : calibration.emulator ? cov_calibration_new(spec, calibration, model, &error)
             : hurdle               ? cov_hurdle_new(spec, hurdle, model, &error)
             : classes && !spec->likelihood.classes[0]
                 ? cov_classes_new(spec, classes, count, model, &error)
                 : cov_model_new(spec, model, &error),
             &error);
}

size_t covl_class_count(const cov_model *model) {
  size_t count = 0;
  while (cov_model_class(model, count)) count++;
  return count;
}

void covl_set_composite(lua_State *L, const cov_model *model) {
  const cov_experts_spec *experts = cov_model_experts(model);
  size_t classes = covl_class_count(model);
  bool ordered = cov_family_traits_of(cov_model_spec_of(model)->likelihood.family)->ordered;
  covl_set_text(L, "composite",
                experts                       ? "experts"
                : cov_model_curves(model)     ? "curves"
                : cov_model_has_hurdle(model) ? "hurdle"
                : classes > 2 && !ordered     ? "classes"
                                              : NULL);
  if (classes) {
    lua_getfield(L, -1, "likelihood");
    lua_newtable(L);
    for (size_t k = 0; k < classes; k++) {
      lua_pushstring(L, cov_model_class(model, k));
      covl_append(L);
    }
    lua_setfield(L, -2, "classes");
    lua_pop(L, 1);
  }
  if (!experts) return;
  lua_newtable(L);
  covl_set_flag(L, "quadratic", experts->quadratic);
  lua_newtable(L);
  for (size_t k = 0; k < experts->count; k++) {
    cov_kernel **kernel = covl_new_handle(L, &covl_kernel_class);
    *kernel = cov_kernel_retain(experts->kernels[k]);
    covl_append(L);
  }
  lua_setfield(L, -2, "kernels");
  lua_setfield(L, -2, "experts");
}
