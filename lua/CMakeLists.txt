# Each system has its own name for Lua 5.4.
set(names lua5.4 lua-5.4 lua54 lua)
list(TRANSFORM names APPEND >=5.4 OUTPUT_VARIABLE modules)
pkg_search_module(LUA REQUIRED IMPORTED_TARGET GLOBAL ${modules})
if(NOT LUA_VERSION MATCHES "^5\\.4")
  message(FATAL_ERROR "Covary needs Lua 5.4, and pkg-config finds ${LUA_VERSION}.")
endif()
find_program(LUA_PROGRAM NAMES ${names} NAMES_PER_DIR HINTS ${LUA_PREFIX}/bin REQUIRED)

# covary_embed(OUTPUT SYMBOL ROOT FILE...) writes a C table of the files, named relative to ROOT.
function(covary_embed output symbol root)
  set(script ${PROJECT_SOURCE_DIR}/lua/support/embed.lua)
  add_custom_command(OUTPUT ${output} DEPENDS ${script} ${ARGN} VERBATIM
                     COMMAND ${LUA_PROGRAM} ${script} ${output} ${symbol} ${root} ${ARGN})
endfunction()

# The Lua library and the pages that help() shows travel inside the one shared object.
file(GLOB_RECURSE scripts CONFIGURE_DEPENDS covary/*.lua)
file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
file(GLOB natives CONFIGURE_DEPENDS native/*.c)
file(GLOB support CONFIGURE_DEPENDS support/*.c)
covary_embed(scripts.c covl_scripts ${CMAKE_CURRENT_SOURCE_DIR} ${scripts})
covary_embed(pages.c covl_pages ${PROJECT_SOURCE_DIR}/docs ${pages})

# native/NAME.c is the module covary.native.NAME.
list(TRANSFORM natives REPLACE ".*/(.*)\\.c" "NATIVE(\\1)" OUTPUT_VARIABLE entries)
list(JOIN entries "\n" entries)
file(CONFIGURE OUTPUT natives.inc CONTENT "${entries}\n")

# `covary plugin build` carries the header and the flags inside it, so it works wherever it is put.
set(header ${PROJECT_SOURCE_DIR}/core/include/covary/plugin.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} bytes HEX)
string(REGEX REPLACE ".." "\\\\x\\0" bytes ${bytes})
list(JOIN COVARY_VECTOR_FLAGS " " flags)
file(CONFIGURE OUTPUT plugin_kit.inc @ONLY
     CONTENT "#define PLUGIN_HEADER \"@bytes@\"\n#define PLUGIN_FLAGS \"@flags@\"\n")

add_library(binding OBJECT ${natives} ${support} scripts.c pages.c
            ${PROJECT_SOURCE_DIR}/core/base/gsl_errors.c)
target_include_directories(binding PUBLIC . ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(binding SYSTEM PUBLIC ${LUA_INCLUDE_DIRS})
target_compile_options(binding PRIVATE ${COVARY_VECTOR_FLAGS})
target_link_libraries(binding PUBLIC covary platform private_gsl PkgConfig::JANSSON)
add_dependencies(binding plugins)

# The host supplies Lua itself, so the module does not link it. One copy stays in the build folder.
foreach(module lua_module installed_module)
  add_library(${module} MODULE)
  target_link_libraries(${module} PRIVATE binding)
  target_link_options(${module} PRIVATE LINKER:-z,nodelete)
  set_target_properties(${module} PROPERTIES PREFIX "" OUTPUT_NAME covary)
endforeach()
set_target_properties(lua_module PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# A package manager such as LuaRocks names a folder of its own, and may move the module from there.
set(COVARY_LUA_DIR "" CACHE PATH "Folder for the Lua module, if not under the prefix")
if(COVARY_LUA_DIR)
  set_target_properties(installed_module PROPERTIES INSTALL_RPATH ${CMAKE_INSTALL_FULL_LIBDIR})
  install(TARGETS installed_module DESTINATION ${COVARY_LUA_DIR})
else()
  set_target_properties(installed_module PROPERTIES INSTALL_RPATH $ORIGIN/../..)
  install(TARGETS installed_module DESTINATION ${CMAKE_INSTALL_LIBDIR}/lua/5.4)
endif()
