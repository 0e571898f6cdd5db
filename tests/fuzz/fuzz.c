/* Feeds libFuzzer's inputs to the function of readers.lua that the variable READER names. */
#include "support/binding.h"

#include <lualib.h>
#include <stdint.h>
#include <stdlib.h>

static lua_State *lua;

/* libFuzzer takes these as coverage, so that lines of Lua guide it as branches of C do. */
__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t visits[1 << 14];

static void visit(lua_State *L, lua_Debug *at) {
  lua_getinfo(L, "S", at);
  visits[(at->srclen * 1031 + (size_t)at->currentline) % sizeof visits]++;
}

static void expect(int status) {
  if (status == LUA_OK) return;
  fprintf(stderr, "%s\n", lua_tostring(lua, -1));
  abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  if (!lua) {
    lua = luaL_newstate();
    luaL_openlibs(lua);
    luaL_requiref(lua, "covary", luaopen_covary, false);
    expect(luaL_dofile(lua, READERS));
    lua_getfield(lua, -1, getenv("READER"));
    lua_sethook(lua, visit, LUA_MASKLINE, 0);
  }
  lua_pushvalue(lua, -1);
  lua_pushlstring(lua, (const char *)bytes, size);
  expect(lua_pcall(lua, 1, 0, 0));
  return 0;
}
