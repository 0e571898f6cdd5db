# Programs that the benchmarks run.
add_custom_target(bench DEPENDS program)
