/* Version 1 of the plugin interface as first published, without its comments on use and its inline
 * helpers. Never edit this file: a plugin built from it must load for as long as the ABI is 1. */
#ifndef COVARY_PLUGIN_H
#define COVARY_PLUGIN_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COV_PLUGIN_ABI 1

/* ---- Parameters ---- */

/* What a parameter measures. The host takes starting values and search ranges from the data. */
typedef enum cov_role {
  COV_ROLE_SHAPE,    /* no unit: starts at `initial` */
  COV_ROLE_LENGTH,   /* a distance between inputs */
  COV_ROLE_PERIOD,   /* the distance after which something repeats */
  COV_ROLE_POSITION, /* a place among the inputs */
  COV_ROLE_DOT       /* a dot product of inputs */
} cov_role;

enum cov_param_flags {
  COV_MIN_ALLOWED = 1, /* the domain includes `min` */
  COV_MAX_ALLOWED = 2, /* the domain includes `max` */
  COV_SETTING = 4,     /* chosen by the user and never fitted */
  COV_INTEGER = 8,     /* a setting that is a whole number */
  COV_PER_INPUT = 16   /* may differ by input: takes `inputs` places in p, so declare it last */
};

typedef struct cov_param_def {
  const char *name;
  const char *summary;
  double initial;  /* its value when neither the user nor the data gives one */
  double min, max; /* the open domain; both 0 means any positive number */
  cov_role role;
  unsigned flags;
  /* For a shape: the part of the domain that a fit searches unless the user sets bounds. */
  double search_min, search_max;
} cov_param_def;

/* ---- Evaluation ---- */

/* One set of parameter values. */
typedef struct cov_setup {
  size_t inputs;        /* coordinates of a point, after `dims` */
  const double *p;      /* parameters and settings, in the order declared */
  const double *matrix; /* with COV_TAKES_MATRIX: symmetric, matrix_size x matrix_size */
  size_t matrix_size;
  const void *data;  /* the declaration's */
  const void *state; /* from `prepare` */
} cov_setup;

enum { COV_BATCH = 256, COV_LANES = 8 };

/* One number for each pair of a batch. */
typedef double cov_row[COV_BATCH];

/* Pairs of points. Every row is aligned to 64 bytes, and no two overlap. */
typedef struct cov_batch {
  size_t count;         /* at most COV_BATCH, and a multiple of COV_LANES */
  const double *r2;     /* COV_PROFILE: the squared distance, in lengths */
  const cov_row *a, *b; /* COV_PAIR: coordinate i of pair j is a[i][j] and b[i][j] */
  double *value;        /* out: the covariance at unit variance */
  /* With COV_GIVES_GRADIENT, these are required when `gradient` is set, and writable always. */
  bool gradient;
  double *slope; /* out, COV_PROFILE: d value / d r2. Ignored where r2 = 0, so it may be NaN */
  cov_row *dp;   /* out: dp[k][j] = d value[j] / d p[k]. Ignored for settings */
  cov_row *work; /* `work_rows` rows of scratch */
} cov_batch;

/* Where each coordinate of a point must lie, ends included. */
typedef struct cov_domain {
  double min, max;
  bool integer;
} cov_domain;

/* ---- Declaration ---- */

typedef enum cov_form {
  COV_PROFILE = 1, /* a function of distance */
  COV_PAIR         /* any function of two points */
} cov_form;

enum cov_kernel_flags {
  COV_GIVES_GRADIENT = 1, /* fills `slope` and `dp`; otherwise the host takes differences */
  COV_STATIONARY = 2,     /* depends on a - b alone, as every profile does */
  COV_TAKES_MATRIX = 4    /* has the setting `matrix` */
};

typedef struct cov_kernel_def {
  const char *name;    /* letters, digits and underscores */
  const char *summary; /* a line or two for help(): the formula and its use */
  cov_form form;
  unsigned flags;
  const cov_param_def *params;
  size_t param_count;
  void (*evaluate)(const cov_setup *setup, const cov_batch *batch);

  /* The rest is optional. */
  size_t min_inputs, max_inputs;                /* where the kernel is valid */
  cov_domain (*domain)(const cov_setup *setup); /* may read settings, but not `state` */
  /* Read-only state for one set of parameters, such as a table. Null means out of memory. */
  void *(*prepare)(const cov_setup *setup);
  void (*release)(void *state);
  size_t work_rows;
  const void *data;
} cov_kernel_def;

/* The one symbol that a plugin exports, as `cov_plugin_entry`. */
typedef struct cov_plugin {
  uint32_t abi, kernel_size, param_size, kernel_count;
  const cov_kernel_def *kernels;
} cov_plugin;

#define COV_PARAMS(list) .params = (list), .param_count = sizeof(list) / sizeof((list)[0])

/* Exports one or more declarations, each in braces. */
#define COV_PLUGIN(...)                                                                            \
  static const cov_kernel_def cov_plugin_kernels[] = {__VA_ARGS__};                                \
  __attribute__((visibility("default"))) const cov_plugin cov_plugin_entry = {                     \
      COV_PLUGIN_ABI, sizeof(cov_kernel_def), sizeof(cov_param_def),                               \
      sizeof cov_plugin_kernels / sizeof(cov_kernel_def), cov_plugin_kernels}

#endif
