# covary_add_fixture(NAME SOURCE DEFINITION...) builds tests/plugins/NAME.so.
function(covary_add_fixture name source)
  covary_add_plugin(fixture_${name} ${PROJECT_SOURCE_DIR}/tests/plugins/${source})
  target_compile_definitions(fixture_${name} PRIVATE ${ARGN})
  set_target_properties(fixture_${name} PROPERTIES OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins)
endfunction()

covary_add_fixture(abi1 abi1/abi1.c)
covary_add_fixture(wrong fixtures/wrong.c)
covary_add_fixture(awkward fixtures/awkward.c)

covary_add_fixture(crash fixtures/fatal.c AT_LOAD=0 "AT_WORK=raise(SIGSEGV)")
covary_add_fixture(crash_at_load fixtures/fatal.c "AT_LOAD=abort()" AT_WORK=0)
covary_add_fixture(hang fixtures/fatal.c AT_LOAD=0 "AT_WORK=pause()")
covary_add_fixture(quit fixtures/fatal.c AT_LOAD=0 "AT_WORK=exit(0)")

covary_add_fixture(level_one fixtures/level.c LEVEL=1 SECOND="earlier")
covary_add_fixture(level_two fixtures/level.c LEVEL=2 SECOND="later")
covary_add_fixture(clash fixtures/level.c LEVEL=1 SECOND="se")
covary_add_fixture(bad_name fixtures/level.c LEVEL=1 SECOND="2nd")

covary_add_fixture(not_a_plugin fixtures/bare.c ENTRY=something_else ABI=1)
covary_add_fixture(future_abi fixtures/bare.c ENTRY=cov_plugin_entry ABI=99)
covary_add_fixture(no_kernels fixtures/bare.c ENTRY=cov_plugin_entry ABI=COV_PLUGIN_ABI)

add_library(helper SHARED plugins/fixtures/helper.c)
set_target_properties(helper PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/plugins/helpers)
covary_add_fixture(helped fixtures/level.c "LEVEL=helper_level()" SECOND="earlier")
target_link_libraries(fixture_helped PRIVATE helper)
set_target_properties(fixture_helped PROPERTIES BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH $ORIGIN/helpers)
