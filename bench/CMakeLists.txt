add_executable(bench_floor floor.c)
target_compile_options(bench_floor PRIVATE ${COVARY_VECTOR_FLAGS})
target_link_libraries(bench_floor PRIVATE covary numerics)

add_executable(bench_api api.c)
target_link_libraries(bench_api PRIVATE covary m)

add_executable(bench_binding binding.c)
target_link_libraries(bench_binding PRIVATE covary m)

covary_add_plugin(bench_matern matern.c)

add_custom_target(bench)
add_dependencies(bench program bench_floor bench_api bench_binding bench_matern)
