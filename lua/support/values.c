#include "support/values.h"

#include "support/callback.h"

#include <string.h>

/* The deepest tables are the rows of a matrix among options. The limit also ends any cycle. */
enum { DEEPEST = 3 };

const char *covl_to_text(lua_State *L, int index, const char *what) {
  size_t length;
  const char *text = luaL_checklstring(L, index, &length);
  if (strlen(text) != length) covl_fail(L, "%s cannot hold a zero byte", what);
  return text;
}

/* ---- From Lua ---- */

/* Moves the top of the stack to the list at `anchor`, which is nil until it is needed. */
static void keep(lua_State *L, int anchor) {
  if (lua_isnil(L, anchor)) {
    lua_newtable(L);
    lua_replace(L, anchor);
  }
  lua_rawseti(L, anchor, (lua_Integer)lua_rawlen(L, anchor) + 1);
}

static void *anchored(lua_State *L, int anchor, size_t count, size_t size) {
  void *memory = covl_scratch(L, count, size);
  keep(L, anchor);
  return memory;
}

static cov_value to_value(lua_State *L, int anchor, int index, int depth);

static bool is_position(lua_State *L, int key, size_t count) {
  return lua_isinteger(L, key) && (size_t)lua_tointeger(L, key) - 1 < count;
}

/* A row of a matrix, which may be long, is packed if it holds only numbers. Otherwise gives nil. */
static cov_value to_row(lua_State *L, int anchor, int table) {
  size_t count = lua_rawlen(L, table);
  double *numbers = anchored(L, anchor, count, sizeof *numbers);
  for (size_t i = 0; i < count; i++) {
    bool is_number = lua_rawgeti(L, table, (lua_Integer)i + 1) == LUA_TNUMBER;
    numbers[i] = lua_tonumber(L, -1);
    lua_pop(L, 1);
    if (!is_number) return (cov_value){0};
  }
  return (cov_value){COV_IS_ARRAY, .numbers = numbers, .count = count};
}

static cov_value to_table(lua_State *L, int anchor, int table, int depth) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  cov_value row = depth == DEEPEST - 1 ? to_row(L, anchor, table) : (cov_value){0};
  if (row.kind) return row;
  cov_value list = {COV_IS_TABLE, .count = lua_rawlen(L, table)};
  size_t room = list.count;
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) room += !is_position(L, -2, list.count);
  cov_value *items = anchored(L, anchor, room, sizeof *items);
  for (lua_pushnil(L); lua_next(L, table); lua_pop(L, 1)) {
    cov_value item = to_value(L, anchor, lua_gettop(L), depth + 1);
    if (is_position(L, -2, list.count)) {
      items[lua_tointeger(L, -2) - 1] = item;
    } else if (list.count + list.named < room) {
      item.key = lua_type(L, -2) == LUA_TSTRING ? covl_to_text(L, -2, "an option's name") : "";
      items[list.count + list.named++] = item;
    }
  }
  list.items = items;
  return list;
}

static cov_value to_object(lua_State *L, int anchor, int index, int depth) {
  const covl_handle *kernel = covl_test_handle(L, index, &covl_kernel_class);
  if (kernel && kernel->object) return (cov_value){COV_IS_KERNEL, .kernel = kernel->object};
  const covl_array *array = covl_test_array(L, index);
  if (array)
    return (cov_value){COV_IS_ARRAY, .numbers = array->data, .count = array->rows,
                       .columns = array->is_matrix ? array->columns : 0};
  int top = lua_gettop(L);
  bool is_named = luaL_getmetafield(L, index, "__name") == LUA_TSTRING;
  const char *name = is_named ? lua_tostring(L, -1) : luaL_typename(L, index);
  luaL_getmetatable(L, name);
  bool is_registered = lua_getmetatable(L, index) && lua_rawequal(L, -1, -2);
  lua_settop(L, top);
  bool is_table = lua_istable(L, index), is_prior = strcmp(name, COVL_PRIOR) == 0;
  if (is_table && !is_named && depth < DEEPEST) return to_table(L, anchor, index, depth);
  if (is_table && is_registered && (is_prior || strcmp(name, COVL_PARAM) == 0)) {
    cov_param *param = anchored(L, anchor, 1, sizeof *param);
    *param = is_prior ? (cov_param){.prior = covl_to_prior(L, index)} : covl_to_param(L, index);
    return (cov_value){is_prior ? COV_IS_PRIOR : COV_IS_PARAM, .param = param};
  }
  if (strcmp(name, "callback") == 0) {
    cov_function *function = anchored(L, anchor, 1, sizeof *function);
    *function = covl_to_function(L, index);
    return (cov_value){COV_IS_FUNCTION, .function = function};
  }
  const char *noun = lua_pushfstring(L, "%s %s", strchr("aeio", *name) ? "an" : "a", name);
  keep(L, anchor);
  return (cov_value){COV_IS_OTHER, .text = noun};
}

static cov_value to_value(lua_State *L, int anchor, int index, int depth) {
  switch (lua_type(L, index)) {
  case LUA_TNIL: return (cov_value){0};
  case LUA_TBOOLEAN: return (cov_value){COV_IS_BOOLEAN, .boolean = lua_toboolean(L, index)};
  case LUA_TNUMBER: return (cov_value){COV_IS_NUMBER, .number = lua_tonumber(L, index)};
  case LUA_TSTRING: return (cov_value){COV_IS_TEXT, .text = covl_to_text(L, index, "text")};
  default: return to_object(L, anchor, index, depth);
  }
}

void covl_to_values(lua_State *L, int first, size_t count, cov_value *values) {
  lua_pushnil(L);
  for (size_t i = 0; i < count; i++) values[i] = to_value(L, lua_gettop(L), first + (int)i, 0);
}

/* ---- To Lua ---- */

/* A whole number is an integer, as it most likely was when it was written. */
static void push_number(lua_State *L, double number) {
  if (number == floor(number) && fabs(number) < 0x1p31 && !(number == 0 && signbit(number)))
    lua_pushinteger(L, (lua_Integer)number);
  else
    lua_pushnumber(L, number);
}

static void set_number(lua_State *L, const char *key, bool is_given, double number) {
  if (!is_given) return;
  push_number(L, number);
  lua_setfield(L, -2, key);
}

static void push_prior(lua_State *L, cov_prior prior) {
  lua_newtable(L);
  luaL_setmetatable(L, COVL_PRIOR);
  covl_set_text(L, "kind", cov_prior_name(prior.kind));
  set_number(L, "a", true, prior.a);
  set_number(L, "b", cov_prior_argument(prior.kind, 1), prior.b);
}

void covl_push_param(lua_State *L, const cov_param *param) {
  lua_newtable(L);
  luaL_setmetatable(L, COVL_PARAM);
  set_number(L, "value", param->has_value, param->value);
  set_number(L, "min", param->has_min, param->min);
  set_number(L, "max", param->has_max, param->max);
  covl_set_text(L, "name", param->name);
  if (param->fixed) covl_set_flag(L, "fixed", true);
  covl_set_text(L, "formula", param->formula);
  if (param->formula) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lua_newtable(L);
    for (size_t i = 0; i < param->source_count; i++) {
      covl_push_param(L, &param->sources[i]);
      covl_append(L);
    }
    lua_setfield(L, -2, "sources");
  }
  if (!param->prior.kind) return;
  push_prior(L, param->prior);
  lua_setfield(L, -2, "prior");
}

void covl_push_kernel(lua_State *L, const cov_kernel *kernel) {
  cov_kernel **handle = covl_new_handle(L, &covl_kernel_class);
  *handle = cov_kernel_retain(kernel);
}

void covl_push_value(lua_State *L, const cov_value *value) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  switch (value->kind) {
  case COV_IS_BOOLEAN: lua_pushboolean(L, value->boolean); break;
  case COV_IS_NUMBER: push_number(L, value->number); break;
  case COV_IS_TEXT: lua_pushstring(L, value->text); break;
  case COV_IS_PRIOR: push_prior(L, value->param->prior); break;
  case COV_IS_PARAM: covl_push_param(L, value->param); break;
  case COV_IS_KERNEL: covl_push_kernel(L, value->kernel); break;
  case COV_IS_TABLE:
    lua_newtable(L);
    for (size_t i = 0; i < value->count + value->named; i++) {
      covl_push_value(L, &value->items[i]);
      if (i < value->count)
        lua_rawseti(L, -2, (lua_Integer)i + 1);
      else
        lua_setfield(L, -2, value->items[i].key);
    }
    break;
  default: lua_pushnil(L);
  }
}
