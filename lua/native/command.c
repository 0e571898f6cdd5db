/* What the command line needs besides the library: JSON output, and facts about paths. */
#include "support/handles.h"

#include <errno.h>
#include <jansson.h>
#include <libgen.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static json_t *to_json(lua_State *L);

static json_t *table_to_json(lua_State *L) {
  bool is_list = lua_getmetatable(L, -1);
  if (is_list) {
    is_list = lua_getfield(L, -1, "__tostring") == LUA_TNIL;
    lua_pop(L, 2);
  }
  json_t *made = is_list ? json_array() : json_object();
  int failures = 0;
  for (lua_Integer i = 1; is_list && i <= (lua_Integer)lua_rawlen(L, -1); i++) {
    lua_rawgeti(L, -1, i);
    failures |= json_array_append_new(made, to_json(L));
    lua_pop(L, 1);
  }
  if (!is_list)
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1))
      failures |= json_object_set_new(made, lua_tostring(L, -2), to_json(L));
  if (!failures) return made;
  json_decref(made);
  return NULL;
}

/* The value on top of the stack. Nothing in here raises an error. */
static json_t *to_json(lua_State *L) {
  if (lua_istable(L, -1)) return lua_checkstack(L, 3) ? table_to_json(L) : NULL;
  if (lua_isboolean(L, -1)) return json_boolean(lua_toboolean(L, -1));
  if (lua_isinteger(L, -1)) return json_integer(lua_tointeger(L, -1));
  if (lua_type(L, -1) == LUA_TSTRING) return json_string(lua_tostring(L, -1));
  return isfinite(lua_tonumber(L, -1)) ? json_real(lua_tonumber(L, -1)) : json_null();
}

static void free_json(void *json) { json_decref(json); }
static const covl_class json_class = {"JSON value", free_json};

static int add_text(const char *text, size_t size, void *buffer) {
  luaL_addlstring(buffer, text, size);
  return 0;
}

/* json(value): its text. A table with a metatable is a list, unless it prints itself, as a result
 * does. Any other has text for keys. */
static int json(lua_State *L) {
  json_t **value = covl_new_handle(L, &json_class);
  lua_pushvalue(L, 1);
  *value = to_json(L);
  if (!*value) covl_fail(L, "cannot write JSON, since a name is not UTF-8 text");
  luaL_Buffer buffer;
  luaL_buffinit(L, &buffer);
  json_dump_callback(*value, add_text, &buffer, JSON_INDENT(2) | JSON_SORT_KEYS);
  luaL_pushresult(&buffer);
  return 1;
}

/* identify(path): a text that is equal for two names of one regular file, or else nothing. */
static int identify(lua_State *L) {
  struct stat about;
  if (stat(luaL_checkstring(L, 1), &about) != 0 || !S_ISREG(about.st_mode)) return 0;
  lua_pushfstring(L, "%I:%I", (lua_Integer)about.st_dev, (lua_Integer)about.st_ino);
  return 1;
}

/* expect_writable(path) raises an error unless a new file could take its place. */
static int expect_writable(lua_State *L) {
  size_t length;
  const char *path = luaL_checklstring(L, 1, &length);
  char *copy = memcpy(lua_newuserdatauv(L, length + 1, 0), path, length + 1);
  struct stat about;
  bool exists = stat(path, &about) == 0;
  int cause = exists || (errno == ENOENT && length > 0) ? 0 : errno;
  if (!cause && (exists ? S_ISDIR(about.st_mode) : path[length - 1] == '/')) cause = EISDIR;
  if (!cause && exists && access(path, W_OK) != 0) cause = errno;
  if (!cause && (!exists || S_ISREG(about.st_mode)) && access(dirname(copy), W_OK | X_OK) != 0)
    cause = errno;
  if (cause) covl_fail(L, "cannot write %s: %s", path, strerror(cause));
  return 0;
}

int covl_open_command(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"json", json}, {"identify", identify}, {"expect_writable", expect_writable}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
