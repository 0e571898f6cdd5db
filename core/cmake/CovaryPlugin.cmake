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

# In Covary's own build: `covary plugin build` carries the header and the flags inside it, so that it
# works wherever the program is put.
if(CMAKE_CURRENT_LIST_DIR STREQUAL "${Covary_SOURCE_DIR}/core/cmake")
  set(covary_header ${Covary_SOURCE_DIR}/core/include/covary/plugin.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${covary_header})
  file(READ ${covary_header} covary_bytes HEX)
  string(REGEX REPLACE ".." "\\\\x\\0" covary_bytes ${covary_bytes})
  list(JOIN COVARY_VECTOR_FLAGS " " covary_flags)
  file(CONFIGURE OUTPUT ${Covary_BINARY_DIR}/lua/plugin_kit.inc CONTENT
       "#define PLUGIN_HEADER \"@covary_bytes@\"\n#define PLUGIN_FLAGS \"@covary_flags@\"\n" @ONLY)
endif()
