add_executable(levels_from_c levels/from_c.c)
target_link_libraries(levels_from_c PRIVATE covary)
add_dependencies(levels_from_c plugins)
