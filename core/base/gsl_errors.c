#include <gsl/gsl_errno.h>

/* By default GSL aborts on a matrix that is not definite. The engine and each binding have a copy
 * of GSL and of this file to themselves, so the host's handler is never touched. */
__attribute__((constructor)) static void keep_gsl_from_aborting(void) {
  gsl_set_error_handler_off();
}
