#include "support/run.h"

#include <covary/mcmc.h>

static void free_run(void *run) { cov_draws_free(run); }
const covl_class covl_run_class = {"run", free_run};
