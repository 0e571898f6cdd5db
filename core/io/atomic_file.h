/* Writing a file so that a failure leaves the old one as it was. */
#ifndef COVARY_IO_ATOMIC_FILE_H
#define COVARY_IO_ATOMIC_FILE_H

#include "base/error.h"

#include <stdio.h>

/* Writes the contents. It need not check the stream for errors. */
typedef cov_status file_writer(FILE *stream, const void *context, cov_error *error);

/* Fills a new file beside `path`, then renames it into place, keeping the old file's permissions
 * and any symbolic link to it. "-" is standard output; a device or pipe is written directly.
 * Of the ranks of a cluster, all call it and rank 0 writes. */
cov_status atomic_file_write(const char *path, file_writer *writer, const void *context,
                             cov_error *error);

/* The same for a writer whose work needs every rank of a cluster. All but rank 0 get no stream. */
cov_status atomic_file_compute(const char *path, file_writer *writer, const void *context,
                               cov_error *error);

#endif
