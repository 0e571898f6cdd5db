/* Fitting a model whose noise varies with its inputs. */
#ifndef COVARY_FIT_VARYING_H
#define COVARY_FIT_VARYING_H

#include <covary/fit.h>

/* Fits the parameters and the noise in turn. */
cov_status noise_fit(cov_model *m, cov_fit_options options, cov_error *error);
/* Learns the noise again, and keeps the parameters of both processes. */
cov_status noise_relearn(cov_model *m, cov_method method, cov_error *error);

/* cov_model_fit, with the noise held as it is. */
cov_status model_fit_params(cov_model *m, cov_fit_options options, cov_error *error);

#endif
