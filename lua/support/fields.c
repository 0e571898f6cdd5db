#include "support/fields.h"

#include <covary/system.h>
#include <string.h>

static void free_kernel(void *kernel) { cov_kernel_free(kernel); }
const covl_class covl_kernel_class = {"kernel", free_kernel};

static void free_model(void *model) { cov_model_free(model); }
const covl_class covl_model_class = {"model", free_model};

void *covl_scratch(lua_State *L, size_t count, size_t size) {
  cov_error error;
  covl_check(L, cov_check_memory((double)count * (double)size, "this call", &error), &error);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  return memset(lua_newuserdatauv(L, count * size, 0), 0, count * size);
}

const char *covl_text_field(lua_State *L, int table, const char *key) {
  const char *text = lua_getfield(L, table, key) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
  if (text && strlen(text) != lua_rawlen(L, -1)) covl_fail(L, "%s cannot hold a zero byte", key);
  lua_pop(L, 1);
  return text;
}

bool covl_flag_field(lua_State *L, int table, const char *key) {
  lua_getfield(L, table, key);
  bool flag = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return flag;
}

bool covl_number_field(lua_State *L, int table, const char *key, double *number) {
  bool present = lua_getfield(L, table, key) == LUA_TNUMBER;
  *number = lua_tonumber(L, -1);
  lua_pop(L, 1);
  return present;
}

size_t covl_size_field(lua_State *L, int table, const char *key) {
  lua_getfield(L, table, key);
  size_t size = (size_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return size;
}

covl_array *covl_array_field(lua_State *L, int table, const char *key) {
  lua_getfield(L, table, key);
  covl_array *array = covl_test_array(L, -1);
  lua_pop(L, 1);
  return array;
}

void *covl_handle_field(lua_State *L, int table, const char *key, const covl_class *class) {
  void *object = lua_getfield(L, table, key) == LUA_TNIL ? NULL : covl_to_handle(L, -1, class);
  lua_pop(L, 1);
  return object;
}

cov_prior covl_to_prior(lua_State *L, int table) {
  cov_prior prior = {0};
  const char *kind = covl_text_field(L, table, "kind");
  while (kind && cov_prior_name(prior.kind) && strcmp(cov_prior_name(prior.kind), kind) != 0)
    prior.kind++;
  covl_number_field(L, table, "a", &prior.a);
  covl_number_field(L, table, "b", &prior.b);
  return prior;
}

static cov_param to_plain_param(lua_State *L, int table) {
  cov_param param = {.fixed = covl_flag_field(L, table, "fixed"),
                     .name = covl_text_field(L, table, "name")};
  param.has_value = covl_number_field(L, table, "value", &param.value);
  param.has_min = covl_number_field(L, table, "min", &param.min);
  param.has_max = covl_number_field(L, table, "max", &param.max);
  if (lua_getfield(L, table, "prior") == LUA_TTABLE) param.prior = covl_to_prior(L, lua_gettop(L));
  lua_pop(L, 1);
  return param;
}

/* The engine's copy of the sources is kept in their list, so that it lasts as long as they do. */
static void read_sources(lua_State *L, int list, cov_param *param) {
  size_t count = lua_rawlen(L, list), bytes = count * sizeof(cov_param);
  if (lua_rawgeti(L, list, 0) != LUA_TUSERDATA || lua_rawlen(L, -1) != bytes ||
      lua_getmetatable(L, -1)) {
    lua_newuserdatauv(L, bytes, 0);
    lua_pushvalue(L, -1);
    lua_rawseti(L, list, 0);
  }
  cov_param *sources = lua_touserdata(L, -1);
  for (size_t i = 0; i < count; i++) {
    bool is_table = lua_rawgeti(L, list, (lua_Integer)i + 1) == LUA_TTABLE;
    sources[i] = is_table ? to_plain_param(L, lua_gettop(L)) : (cov_param){0};
    if (!sources[i].name) covl_fail(L, "each parameter in a formula needs a name");
    lua_pop(L, 1);
  }
  param->sources = sources;
  param->source_count = count;
}

cov_param covl_to_param(lua_State *L, int table) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  int top = lua_gettop(L);
  cov_param param = to_plain_param(L, table);
  param.formula = covl_text_field(L, table, "formula");
  if (lua_getfield(L, table, "sources") == LUA_TTABLE) read_sources(L, lua_gettop(L), &param);
  lua_settop(L, top);
  return param;
}

cov_param covl_param_field(lua_State *L, int table, const char *key) {
  cov_param param = {0};
  if (lua_getfield(L, table, key) == LUA_TTABLE) param = covl_to_param(L, lua_gettop(L));
  lua_pop(L, 1);
  return param;
}

void *covl_list_field(lua_State *L, int table, const char *key, size_t size,
                      covl_entry_reader *read, size_t *count) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  *count = 0;
  if (lua_getfield(L, table, key) != LUA_TTABLE) {
    lua_pop(L, 1);
    return NULL;
  }
  int list = lua_gettop(L);
  *count = lua_rawlen(L, list);
  char *entries = covl_scratch(L, *count, size);
  for (size_t i = 0; i < *count; i++) {
    lua_rawgeti(L, list, (lua_Integer)i + 1);
    int entry = lua_gettop(L);
    read(L, entry, entries + i * size);
    lua_remove(L, entry);
  }
  return entries;
}

static void read_arg(lua_State *L, int entry, void *out) {
  cov_arg *arg = out;
  arg->name = covl_text_field(L, entry, "name");
  arg->param = covl_param_field(L, entry, "param");
}

const cov_arg *covl_args_field(lua_State *L, int table, const char *key, size_t *count) {
  return covl_list_field(L, table, key, sizeof(cov_arg), read_arg, count);
}

static void read_level(lua_State *L, int entry, void *out) {
  *(const char **)out = lua_type(L, entry) == LUA_TSTRING ? lua_tostring(L, entry) : "";
}

static void read_variable(lua_State *L, int entry, void *out) {
  cov_variable *variable = out;
  variable->name = covl_text_field(L, entry, "name");
  variable->is_date = covl_flag_field(L, entry, "is_date");
  variable->levels =
      covl_list_field(L, entry, "levels", sizeof(char *), read_level, &variable->level_count);
}

const cov_variable *covl_variables_field(lua_State *L, int table, const char *key) {
  size_t count;
  return covl_list_field(L, table, key, sizeof(cov_variable), read_variable, &count);
}

cov_points covl_points(lua_State *L, int table) {
  const covl_array *x = covl_array_field(L, table, "x");
  return (cov_points){x->data, x->rows, x->columns, covl_variables_field(L, table, "variables"),
                      covl_flag_field(L, table, "lonlat") ? COV_LONLAT : COV_EUCLIDEAN};
}

cov_fit_options covl_fit_options(lua_State *L, int table) {
  const char *method = covl_text_field(L, table, "method");
  bool no_average = lua_getfield(L, table, "average") == LUA_TBOOLEAN && !lua_toboolean(L, -1);
  lua_pop(L, 1);
  return (cov_fit_options){.method = method && strcmp(method, "reml") == 0 ? COV_REML : COV_ML,
                           .has_restarts = covl_flag_field(L, table, "restarts"),
                           .restarts = covl_size_field(L, table, "restarts"),
                           .seed = covl_size_field(L, table, "seed"),
                           .checkpoint = covl_text_field(L, table, "checkpoint"),
                           .no_average = no_average};
}

void covl_set_text(lua_State *L, const char *key, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, key);
}

void covl_set_number(lua_State *L, const char *key, double number) {
  if (isnan(number)) return;
  lua_pushnumber(L, number);
  lua_setfield(L, -2, key);
}

void covl_set_size(lua_State *L, const char *key, size_t size) {
  lua_pushinteger(L, (lua_Integer)size);
  lua_setfield(L, -2, key);
}

void covl_set_flag(lua_State *L, const char *key, bool flag) {
  lua_pushboolean(L, flag);
  lua_setfield(L, -2, key);
}

double *covl_set_vector(lua_State *L, const char *key, size_t count) {
  double *numbers = covl_new_vector(L, count)->data;
  lua_setfield(L, -2, key);
  return numbers;
}

void covl_append(lua_State *L) { lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1); }

/* A full collection takes time in proportion to Lua's own heap, so one is run each time that the
 * engine has been given as much again. Mere steps would not free old objects in generational mode.
 */
void covl_account(lua_State *L, size_t bytes) {
  static const char key = 0;
  const double least = 16e6;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &key);
  double pending = lua_tonumber(L, -1) + (double)bytes;
  lua_pop(L, 1);
  if (pending > fmax(least, 1024.0 * lua_gc(L, LUA_GCCOUNT)) && lua_gc(L, LUA_GCISRUNNING) == 1) {
    lua_gc(L, LUA_GCCOLLECT);
    pending = 0;
  }
  lua_pushnumber(L, pending);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &key);
}
