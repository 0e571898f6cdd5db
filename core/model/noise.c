/* Noise that varies with the input: the second process, once it has been learnt. */
#include "model/model.h"

#include <stdlib.h>
#include <string.h>

cov_status noise_second_new(const cov_model *m, cov_rows rows, cov_mean trend, cov_model **second,
                            cov_error *error) {
  cov_model_spec spec = {.kernel = m->spec.noise.kernel,
                         .inputs = m->spec.inputs,
                         .variables = m->spec.variables,
                         .y_name = "log_noise",
                         .rows = rows,
                         .mean = trend,
                         .metric = m->spec.metric};
  if (cov_solver_traits_named(m->spec.solver).approximate) {
    spec.solver = m->spec.solver;
    spec.neighbours = m->spec.neighbours;
    spec.tolerance = m->spec.tolerance;
  }
  cov_error why;
  cov_status status = model_new(&spec, true, second, &why);
  if (status != COV_OK) return FAIL(error, status, "the noise's kernel: %s", why.message);
  if ((*second)->kernel.derivation_count == 0) return COV_OK;
  return FAIL(error, COV_INVALID,
              "the noise's kernel cannot hold a function, or a formula of the inputs");
}

cov_status noise_process_new(cov_model **second, double level, double penalty,
                             noise_process **process, cov_error *error) {
  *process = malloc(sizeof **process);
  if (!*process) return OUT_OF_MEMORY(error);
  **process = (noise_process){1, *second, level, penalty};
  *second = NULL;
  return COV_OK;
}

noise_process *noise_process_retain(noise_process *process) {
  if (process) process->owners++;
  return process;
}

void noise_process_release(noise_process **process) {
  if (*process && --(*process)->owners == 0) {
    cov_model_free((*process)->model);
    free(*process);
  }
  *process = NULL;
}

const cov_model *cov_model_noise_process(const cov_model *model) {
  return model->variant.process ? model->variant.process->model : NULL;
}

cov_status noise_factors(const cov_model *m, const double *x, size_t count, double *medians,
                         double *means, cov_error *error) {
  const noise_process *process = m->variant.process;
  size_t inputs = m->spec.inputs;
  SCRATCH(scratch);
  double *at = NUMBERS(&scratch, count * inputs);
  cov_prediction found = {.mean = NUMBERS(&scratch, count), .sd = NUMBERS(&scratch, count)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  if (process) {
    if (count && !x) return FAIL(error, COV_INVALID, "x is null");
    for (size_t i = 0; i < count; i++)
      memcpy(at + i * inputs, x + i * model_width(m), inputs * sizeof *at);
    TRY(cov_model_predict(process->model, (cov_query){.x = at, .count = count}, found, error));
  }
  for (size_t i = 0; i < count; i++) {
    double logarithm = process ? found.mean[i] - process->level : 0;
    if (medians) medians[i] = exp(logarithm);
    means[i] = mean_factor(logarithm, square(found.sd[i]));
  }
  return COV_OK;
}
