/* The runs and the components of a model of curves, in its file. */
#ifndef COVARY_STORE_CURVES_H
#define COVARY_STORE_CURVES_H

#include "io/json.h"

#include <covary/store.h>

/* The document itself has the runs' inputs. */
cov_status curves_write(writer *w, const cov_model *m, cov_save_options options, json_t *document,
                        cov_error *error);
cov_status curves_read(reader r, const cov_library *library, json_t *document,
                       const cov_load_options *options, cov_model **model);

#endif
