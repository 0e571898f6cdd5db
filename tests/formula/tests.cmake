add_library(formula_probe MODULE formula/probe.c)
target_include_directories(formula_probe SYSTEM PRIVATE ${LUA_INCLUDE_DIRS})
target_link_libraries(formula_probe PRIVATE covary)
set_target_properties(formula_probe PROPERTIES PREFIX "")

# The stored form is internal to the engine, so its test links the engine's own objects.
add_executable(formula_stored formula/stored.c)
target_link_libraries(formula_stored PRIVATE engine PkgConfig::CMOCKA)
covary_add_test(formula/stored formula_stored)
