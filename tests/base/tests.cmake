# The library does not export these functions.
target_sources(test_base_special PRIVATE ${PROJECT_SOURCE_DIR}/core/base/special.c)
target_include_directories(test_base_special PRIVATE ${PROJECT_SOURCE_DIR}/core)
