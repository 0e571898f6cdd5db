/* The part of a model file that holds a run of the sampler. */
#ifndef COVARY_STORE_DRAWS_H
#define COVARY_STORE_DRAWS_H

#include "io/json.h"

#include <covary/mcmc.h>

/* Makes the run of a model that has just been read. */
cov_status draws_read(reader r, json_t *json, cov_model *model, cov_draws **draws);

#endif
