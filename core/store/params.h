/* What was said about parameters, to and from JSON. */
#ifndef COVARY_STORE_PARAMS_H
#define COVARY_STORE_PARAMS_H

#include "io/json.h"

#include <covary/param.h>

json_t *param_to_json(writer *w, const cov_param *param);
json_t *args_to_json(writer *w, const cov_arg *args, size_t count);
cov_status read_param(reader r, json_t *json, const char *what, cov_param *param);
cov_status read_args(reader r, json_t *json, const char *what, const cov_arg **args, size_t *count);

#endif
