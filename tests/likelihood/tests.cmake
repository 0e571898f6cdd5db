# The library does not export the families' tables.
file(GLOB families CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/core/likelihood/*.c)
target_sources(test_likelihood_families PRIVATE ${families}
  ${PROJECT_SOURCE_DIR}/core/base/error.c ${PROJECT_SOURCE_DIR}/core/base/special.c
  ${PROJECT_SOURCE_DIR}/core/base/vector.c)
target_include_directories(test_likelihood_families PRIVATE ${PROJECT_SOURCE_DIR}/core)
