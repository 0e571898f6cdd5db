# The C examples are held to the project's warnings and linters too.
add_executable(example_predict ${PROJECT_SOURCE_DIR}/examples/c/predict.c)
target_link_libraries(example_predict PRIVATE covary)
covary_add_plugin(example_cauchy ${PROJECT_SOURCE_DIR}/examples/c/cauchy.c)
