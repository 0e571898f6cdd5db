/* The files that come with the engine lie beside it, wherever it has been moved. */
#ifndef COVARY_BASE_ORIGIN_H
#define COVARY_BASE_ORIGIN_H

#include "base/error.h"

#include <limits.h>

enum { ORIGIN_SIZE = PATH_MAX + NAME_MAX };

/* Writes the path of `name` in libcovary's folder. */
cov_status beside_library(const char *name, char path[ORIGIN_SIZE], cov_error *error);

#endif
