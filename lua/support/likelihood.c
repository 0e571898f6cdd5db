#include "support/likelihood.h"

#include <covary/likelihood.h>

static void read_class(lua_State *L, int entry, void *out) {
  *(const char **)out = lua_tostring(L, entry);
}

cov_likelihood covl_likelihood_field(lua_State *L, int table) {
  luaL_checkstack(L, 8, NULL);
  if (lua_getfield(L, table, "likelihood") == LUA_TNIL) return (cov_likelihood){0};
  int given = lua_gettop(L);
  cov_likelihood read = {cov_family_named(covl_text_field(L, given, "name")),
                         covl_param_field(L, given, "df")};
  size_t count = 0;
  const char **classes = covl_list_field(L, given, "classes", sizeof *classes, read_class, &count);
  for (size_t k = 0; count == 2 && k < count; k++) read.classes[k] = classes[k];
  return read;
}

void covl_set_likelihood(lua_State *L, const cov_likelihood *likelihood) {
  if (likelihood->family == COV_GAUSSIAN) return;
  lua_newtable(L);
  covl_set_text(L, "name", cov_family_name(likelihood->family));
  if (likelihood->classes[0]) {
    lua_newtable(L);
    for (size_t k = 0; k < 2; k++) {
      lua_pushstring(L, likelihood->classes[k]);
      covl_append(L);
    }
    lua_setfield(L, -2, "classes");
  }
  lua_setfield(L, -2, "likelihood");
}
