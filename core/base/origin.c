#include "base/origin.h"

#include "base/platform.h"

#include <stdio.h>
#include <string.h>

cov_status beside_library(const char *name, char path[ORIGIN_SIZE], cov_error *error) {
  if (!platform_own_folder(path))
    return FAIL(error, COV_IO, "cannot tell where libcovary is, to find %s", name);
  size_t length = strlen(path);
  snprintf(path + length, ORIGIN_SIZE - length, "/%s", name);
  return COV_OK;
}
