set_target_properties(test_host_libraries test_host_drafts PROPERTIES ENABLE_EXPORTS ON)
# A shared OpenBLAS would itself call the impostors.
set_property(TARGET test_host_libraries PROPERTY LINK_LIBRARIES covary PkgConfig::CMOCKA m)

set_property(TEST host/fork APPEND PROPERTY ENVIRONMENT OMP_NUM_THREADS=3)
set_property(TEST host/concurrent APPEND PROPERTY ENVIRONMENT OMP_NUM_THREADS=8)
# More threads than cores would spin away their time.
set_property(TEST host/concurrent host/fork APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
