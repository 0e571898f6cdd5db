# These let loops over exp, log and sin be vectorised, and unlike -ffast-math keep NaN and infinity.
# With a built-in cos, gcc would merge the sin and cos of one angle into a scalar call.
set(COVARY_VECTOR_FLAGS -O3 -fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast
    -fno-builtin-cos CACHE INTERNAL "Compiler flags for kernel loops")

# covary_add_plugin(TARGET SOURCE...) builds TARGET.so, a kernel plugin.
function(covary_add_plugin target)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
  target_compile_options(${target} PRIVATE ${COVARY_VECTOR_FLAGS})
  target_link_libraries(${target} PRIVATE Covary::plugin m)
  target_link_options(${target} PRIVATE LINKER:--no-undefined)
endfunction()
