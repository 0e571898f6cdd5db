covary_add_plugin(fixture_values ${CMAKE_CURRENT_LIST_DIR}/fixtures/values.c)
set_target_properties(fixture_values PROPERTIES OUTPUT_NAME values
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/kernel)
