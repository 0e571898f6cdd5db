# The C examples are held to the project's warnings and linters too.
foreach(name fit predict)
  add_executable(example_${name} ${PROJECT_SOURCE_DIR}/examples/c/${name}.c)
  target_link_libraries(example_${name} PRIVATE covary)
endforeach()
covary_add_plugin(example_cauchy ${PROJECT_SOURCE_DIR}/examples/c/cauchy.c)
