/* A model file as a JSON document: its format's name and version, its checksum and its layout. */
#ifndef COVARY_STORE_DOCUMENT_H
#define COVARY_STORE_DOCUMENT_H

#include "io/json.h"

/* An object with the format's name and version, or null. */
json_t *document_new(void);

/* Adds the checksum, and writes the file. */
cov_status document_write(json_t *document, const char *path, cov_error *error);

/* Checks and removes all that the two above added, and the notes. Free the document even after a
 * failure. */
cov_status document_read(const char *path, json_t **document, cov_error *error);

#endif
