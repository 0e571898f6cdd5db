/* Models in files. docs/reference/model-files.md describes the format. */
#ifndef COVARY_STORE_H
#define COVARY_STORE_H

#include <covary/mcmc.h>

/* All zero gives the defaults. */
typedef struct cov_save_options {
  /* A function of the caller's cannot be stored, so a model that has one is refused, unless this
   * promises that it will be supplied again on loading. */
  bool omit_functions;
  size_t skipped_rows; /* left out for gaps; kept for reports */
} cov_save_options;

/* Writes one JSON file, or standard output for "-". A failure leaves an old file as it was. */
COV_API cov_status cov_model_save(const cov_model *model, const char *path,
                                  cov_save_options options, cov_error *error);

/* A function that was left out of a file. */
typedef struct cov_omitted {
  const char *use;       /* "mean", "warp" or "scale" */
  size_t index;          /* among those of its use, from 0, as the kernel reads from the left */
  const cov_arg *params; /* the mean's, in the order in which the function gets them */
  size_t param_count;
} cov_omitted;

/* All zero gives the defaults. */
typedef struct cov_load_options {
  /* Asked once for each omitted function. A null function says that the caller does not have it. */
  cov_function (*supply)(void *context, const cov_omitted *omitted);
  void *context;
  size_t *skipped_rows; /* out; may be null */
  cov_draws **draws;    /* out: the file's run, which shares the model, or null; may be null */
} cov_load_options;

/* Reads a file, or standard input for "-". It runs no code from the file and opens no plugin.
 * Kernels are found in the library by name; they and the supplied functions must give the values
 * that they gave when the model was saved. */
COV_API cov_status cov_model_load(const cov_library *library, const char *path,
                                  cov_load_options options, cov_model **model, cov_error *error);

/* A run's file is that of its model, with the draws and all that is needed to go on with them. */
COV_API cov_status cov_draws_save(const cov_draws *draws, const char *path,
                                  cov_save_options options, cov_error *error);
COV_API cov_status cov_draws_load(const cov_library *library, const char *path,
                                  cov_load_options options, cov_draws **draws, cov_error *error);

#endif
