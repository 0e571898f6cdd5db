#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_write(cov_error *error, cov_status status, const char *format, ...) {
  if (!error) return;
  /* A message may quote the one that it replaces. */
  cov_error written = {.status = status};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(written.message, sizeof written.message, format, arguments);
  va_end(arguments);
  *error = written;
}
