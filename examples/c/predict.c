/* Loads a saved model of one input, and predicts at the given points:  predict MODEL.json X... */
#include <covary/covary.h>
#include <stdio.h>
#include <stdlib.h>

static cov_status predict(const cov_model *model, double x, cov_error *error) {
  double mean, sd;
  cov_status status = cov_model_predict(model, (cov_query){.x = &x, .count = 1},
                                        (cov_prediction){.mean = &mean, .sd = &sd}, error);
  if (status == COV_OK) printf("f(%g) = %.3f +- %.3f\n", x, mean, sd);
  return status;
}

int main(int argc, char **argv) {
  cov_library *library = NULL;
  cov_model *model = NULL;
  cov_error error = {COV_INVALID, "usage: predict MODEL.json X..."};

  cov_status status = argc < 3 ? COV_INVALID : cov_library_new(&library, &error);
  if (status == COV_OK)
    status = cov_model_load(library, argv[1], (cov_load_options){0}, &model, &error);
  const cov_model_spec *spec = status == COV_OK ? cov_model_spec_of(model) : NULL;
  if (spec && spec->inputs + spec->covariates != 1) {
    error = (cov_error){COV_INVALID, "the model must have one input"};
    status = error.status;
  }
  for (int i = 2; status == COV_OK && i < argc; i++)
    status = predict(model, strtod(argv[i], NULL), &error);
  if (status != COV_OK) fprintf(stderr, "predict: %s\n", error.message);

  cov_model_free(model);
  cov_library_free(library);
  return status == COV_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
