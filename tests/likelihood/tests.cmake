# The library does not export the families' tables.
file(GLOB families CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/likelihood/*.c)
add_library(families OBJECT ${families}
  ${PROJECT_SOURCE_DIR}/core/base/error.c ${PROJECT_SOURCE_DIR}/core/base/special.c
  ${PROJECT_SOURCE_DIR}/core/base/vector.c)
target_include_directories(families PUBLIC ${PROJECT_SOURCE_DIR}/core)
target_link_libraries(families PRIVATE plugin_header numerics)
# Listed twice, a file would be linted twice in one process, which clang-tidy 14 gets wrong.
set_target_properties(families PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(test_likelihood_families PRIVATE families)
