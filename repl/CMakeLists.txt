add_executable(program main.c)
target_link_libraries(program PRIVATE binding PkgConfig::LUA)
set_target_properties(program PROPERTIES OUTPUT_NAME covary
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
install(TARGETS program)
