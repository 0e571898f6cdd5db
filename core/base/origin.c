#include "base/origin.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

cov_status beside_library(const char *name, char path[ORIGIN_SIZE], cov_error *error) {
  static const char anchor = 0;
  Dl_info self;
  void *handle = dladdr(&anchor, &self) ? dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD) : NULL;
  bool found = handle && dlinfo(handle, RTLD_DI_ORIGIN, path) == 0;
  if (handle) dlclose(handle);
  if (!found) return FAIL(error, COV_IO, "cannot tell where libcovary is, to find %s", name);
  size_t length = strlen(path);
  snprintf(path + length, ORIGIN_SIZE - length, "/%s", name);
  return COV_OK;
}
