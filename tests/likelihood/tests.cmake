# The library does not export the families' tables, but their headers describe them.
target_include_directories(test_likelihood_families PRIVATE ${PROJECT_SOURCE_DIR}/core)
target_include_directories(test_likelihood_sampling PRIVATE ${PROJECT_SOURCE_DIR}/core)
