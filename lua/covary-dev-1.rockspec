-- From the top of the sources:  luarocks --lua-version 5.4 make lua/covary-dev-1.rockspec
rockspec_format = "3.0"
package = "covary"
version = "dev-1"
source = {url = "."}
description = {summary = "Gaussian-process modelling"}
supported_platforms = {"linux"}
dependencies = {"lua >= 5.4, < 5.5"}
build = {
  type = "cmake",
  variables = {
    BUILD_TESTING = "OFF",
    -- LuaRocks moves what it finds in bin and lib, so the engine and its plugins stay apart.
    CMAKE_INSTALL_PREFIX = "$(PREFIX)/engine",
    COVARY_LUA_DIR = "$(LIBDIR)",
  },
}
