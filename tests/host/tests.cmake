set_target_properties(test_host_libraries test_host_drafts PROPERTIES ENABLE_EXPORTS ON)
# More threads than cores would spin away their time.
set_property(TEST host/concurrent host/fork APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
set_property(TEST host/concurrent APPEND PROPERTY ENVIRONMENT OMP_NUM_THREADS=8)
