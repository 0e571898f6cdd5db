/* The models within a model. */
#include "support/callback.h"
#include "support/composite.h"

static cov_model *model_of(lua_State *L) { return covl_to_handle(L, 1, &covl_model_class); }

/* part(model, k from 1): the model of a class or an expert itself, or nothing past the last. */
static int part(lua_State *L) {
  cov_model *found = cov_model_part(model_of(L), (size_t)luaL_checkinteger(L, 2) - 1);
  if (!found) return 0;
  covl_handle *handle = covl_new_handle(L, &covl_model_class);
  handle->object = cov_model_retain(found);
  handle->whole = lua_touserdata(L, 1); /* so that neither is used while the other is at work */
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  return 1;
}

/* noise_process(model): a copy, or nothing before a fit. */
static int noise_process(lua_State *L) {
  const cov_model *second = cov_model_noise_process(model_of(L));
  if (!second) return 0;
  covl_account(L, cov_model_bytes(second));
  cov_error error;
  covl_check(L, cov_model_clone(second, covl_new_handle(L, &covl_model_class), &error), &error);
  return 1;
}

int covl_open_parts(lua_State *L) {
  static const luaL_Reg of_models[] = {
      {"part", part}, {"noise_process", noise_process}, {NULL, NULL}};
  lua_newtable(L);
  covl_set_model_functions(L, of_models);
  return 1;
}
