# The slopes along inducing points are internal, so their probe links the engine's own objects. It
# says itself where the plugins are.
add_executable(inducing_slopes solver/inducing_slopes.c
  "$<FILTER:$<TARGET_OBJECTS:engine>,EXCLUDE,base/origin>")
add_library(engine_without_objects INTERFACE)
target_link_libraries(engine_without_objects INTERFACE engine)
target_link_libraries(inducing_slopes PRIVATE engine_without_objects)
target_compile_definitions(inducing_slopes PRIVATE LIBRARY_FOLDER="$<TARGET_FILE_DIR:covary>")
