# Lua functions in C: `pty` drives the program through a terminal, `workers` gives it threads.
foreach(fixture pty workers)
  add_library(${fixture} MODULE ${CMAKE_CURRENT_LIST_DIR}/${fixture}.c)
  target_include_directories(${fixture} SYSTEM PRIVATE ${LUA_INCLUDE_DIRS})
  set_target_properties(${fixture} PROPERTIES PREFIX "" C_VISIBILITY_PRESET default)
endforeach()
target_link_libraries(pty PRIVATE util)
target_link_libraries(workers PRIVATE numerics)
