#include "support/likelihood.h"

#include <covary/families.h>

static void read_name(lua_State *L, int entry, void *out) {
  *(const char **)out = lua_tostring(L, entry);
}

/* Ordered classes are a part of the family. Others are given to cov_classes_new. */
static void read_ordered_classes(lua_State *L, int given, cov_likelihood *read) {
  size_t count = 0;
  const char **names = covl_list_field(L, given, "classes", sizeof *names, read_name, &count);
  cov_error error;
  covl_check(L, cov_family_for_classes(read->family, count, &read->family, &error), &error);
  for (size_t k = 0; k < count; k++) read->classes[k] = names[k];
}

cov_likelihood covl_likelihood_field(lua_State *L, int table) {
  luaL_checkstack(L, 8 + 4 * COV_MOST_FAMILY_PARAMS, NULL);
  if (lua_getfield(L, table, "likelihood") == LUA_TNIL) return (cov_likelihood){0};
  int given = lua_gettop(L);
  cov_likelihood read = {(cov_family)covl_size_field(L, given, "number")};
  const cov_family_traits *family = cov_family_traits_of(read.family);
  if (family && family->ordered) read_ordered_classes(L, given, &read);
  family = cov_family_traits_of(read.family);
  lua_getfield(L, given, "given");
  int params = lua_gettop(L);
  for (size_t k = 0;
       family && lua_istable(L, params) && k < COV_MOST_FAMILY_PARAMS && family->params[k].name;
       k++)
    read.params[k] = covl_param_field(L, params, family->params[k].name);
  return read;
}

void covl_push_family(lua_State *L, cov_family family) {
  const cov_family_traits *traits = cov_family_traits_of(family);
  lua_newtable(L);
  covl_set_size(L, "number", family);
  covl_set_text(L, "name", traits->name);
  covl_set_text(L, "summary", traits->summary);
  covl_set_text(L, "file", traits->file);
  covl_set_text(L, "support", cov_support_name(traits->support));
  covl_set_flag(L, "bundled", cov_family_named(traits->name) != COV_NO_FAMILY);
  covl_set_flag(L, "ordered", traits->ordered);
  covl_set_text(L, "title", traits->title);
  covl_set_text(L, "detail", traits->detail);
  covl_set_text(L, "scatter", traits->scatter);
  covl_set_text(L, "link", traits->link);
  covl_set_text(L, "row_data", traits->row_data);
  covl_set_flag(L, "gaussian", traits->gaussian);
  covl_set_flag(L, "has_noise", traits->has_noise);
  covl_set_flag(L, "discrete", traits->discrete);
  covl_set_flag(L, "has_atom", traits->support == COV_NONNEGATIVE);
  covl_set_flag(L, "binary", traits->binary);
  covl_set_flag(L, "log_link", traits->log_link);
  covl_set_flag(L, "holds_params", traits->holds_params);
  lua_newtable(L);
  for (size_t k = 0; k < COV_MOST_FAMILY_PARAMS && traits->params[k].name; k++) {
    lua_pushstring(L, traits->params[k].name);
    covl_append(L);
  }
  lua_setfield(L, -2, "params");
  lua_newtable(L);
  for (size_t k = 0; k < COV_MOST_FAMILY_PARAMS && traits->params[k].name; k++)
    covl_set_text(L, traits->params[k].name, traits->params[k].summary);
  lua_setfield(L, -2, "meanings");
}

void covl_set_likelihood(lua_State *L, const cov_likelihood *likelihood) {
  const cov_family_traits *traits = cov_family_traits_of(likelihood->family);
  if (traits->gaussian) return;
  /* What is made of the zeros has options of its own, apart from the family's. */
  covl_push_family(L, traits->zeros ? traits->base : likelihood->family);
  lua_setfield(L, -2, "likelihood");
}
