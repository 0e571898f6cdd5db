# The first C listing in the manual is a whole program, which is built and run as it stands.
set(manual ${PROJECT_SOURCE_DIR}/docs/reference/c-api.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} page)
string(REGEX MATCH "```c\n([^`]*)```" listing "${page}")
file(GENERATE OUTPUT manual_example.c CONTENT "${CMAKE_MATCH_1}")
add_executable(manual_example ${CMAKE_CURRENT_BINARY_DIR}/manual_example.c)
target_link_libraries(manual_example PRIVATE covary numerics)
add_dependencies(manual_example plugins)
covary_add_test(model/manual manual_example)
# The data are sin(x) with a little noise, and sin(4.5) is -0.98.
set_tests_properties(model/manual PROPERTIES
  PASS_REGULAR_EXPRESSION "f\\(4\\.5\\) = -(0\\.9|1\\.0)[0-9] \\+- 0\\.0[0-9]\n$")
