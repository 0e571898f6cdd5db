/* A limit on the arguments of a C function, which costs no second call. */
#include "support/binding.h"

/* The function runs as a part of the closure, whose first upvalue is therefore its own. */
enum { OWN = 1, LIMIT, REFUSE };

typedef struct limit {
  lua_CFunction call;
  int most;
} limit;

static int limited(lua_State *L) {
  const limit *own = lua_touserdata(L, lua_upvalueindex(LIMIT));
  int extra = lua_gettop(L) - own->most;
  if (extra > 0) {
    lua_pushvalue(L, lua_upvalueindex(REFUSE));
    lua_insert(L, own->most + 1);
    lua_call(L, extra, 0);
  }
  return own->call(L);
}

/* limit(function, most, refuse): a function that first gives any further arguments to `refuse`. */
static int new_limited(lua_State *L) {
  limit given = {lua_tocfunction(L, 1), (int)luaL_checkinteger(L, 2)};
  luaL_argcheck(L, given.call && !lua_getupvalue(L, 1, OWN + 1), 1,
                "a C function of at most one upvalue is needed");
  if (!lua_getupvalue(L, 1, OWN)) lua_pushnil(L);
  *(limit *)lua_newuserdatauv(L, sizeof given, 0) = given;
  lua_pushvalue(L, 3);
  lua_pushcclosure(L, limited, REFUSE);
  return 1;
}

int covl_open_calls(lua_State *L) {
  static const luaL_Reg functions[] = {{"limit", new_limited}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
