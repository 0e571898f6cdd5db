add_executable(store_from_c store/from_c.c)
target_link_libraries(store_from_c PRIVATE covary)
add_dependencies(store_from_c plugins)
