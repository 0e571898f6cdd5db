#include "base/error.h"

#include <gsl/gsl_errno.h>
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

/* By default GSL aborts on a matrix that is not definite. A handler of the host's own stays. */
__attribute__((constructor)) static void keep_gsl_from_aborting(void) {
  gsl_error_handler_t *hosts = gsl_set_error_handler_off();
  if (hosts) gsl_set_error_handler(hosts);
}
