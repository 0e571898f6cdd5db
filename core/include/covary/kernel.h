/* Kernels: immutable, reference-counted expressions over kernel types. Any thread may use one. */
#ifndef COVARY_KERNEL_H
#define COVARY_KERNEL_H

#include <covary/library.h>
#include <covary/param.h>

enum {
  COV_MOST_INPUTS = 4096,
  COV_MOST_LEAVES = 2000, /* simple kernels in one expression */
  COV_MOST_DEPTH = 1000,  /* sums within products within sums */
  COV_MOST_PARAMS = 10000
};

typedef struct cov_kernel cov_kernel;

/* An input, by name, or else by position from 0. */
typedef struct cov_dim {
  size_t index;
  const char *name;
} cov_dim;

/* With an `angle`, a profile has a length for each input, and its first two lie along axes turned
 * by so many degrees from the first input towards the second. */
typedef struct cov_kernel_spec {
  const cov_arg *args; /* `variance`, a profile's `length` and `angle`, and the type's own */
  size_t arg_count;
  const cov_dim *dims; /* null: every input */
  size_t dim_count;
  const char *name;     /* replaces the type's name in the names of parameters */
  bool ard;             /* one length for each input */
  const double *matrix; /* for a type that takes one: its `matrix`, or its `cov` */
  size_t matrix_size;
  bool matrix_is_fixed; /* a `cov` is not fitted */
} cov_kernel_spec;

/* A function of one point, supplied by the caller, and called only on the caller's thread. It
 * writes its results to `out`, which has room for COV_MOST_INPUTS, and their number to `count`,
 * which starts at 1. `context` must outlive every kernel and model that holds the function. */
typedef struct cov_function {
  cov_status (*call)(void *context, const double *x, size_t inputs, const double *params,
                     double *out, size_t *count, cov_error *error);
  void *context;
} cov_function;

/* A column of the points. A text column holds numbers of levels, from 1. */
typedef struct cov_variable {
  const char *name;
  bool is_date;
  const char *const *levels;
  size_t level_count;
} cov_variable;

/* Each of these copies or retains its arguments, and gives a kernel for the caller to free.
 * `spec` may be null. */
COV_API cov_status cov_kernel_new(const cov_type *type, const cov_kernel_spec *spec,
                                  cov_kernel **kernel, cov_error *error);
COV_API cov_status cov_kernel_sum(const cov_kernel *a, const cov_kernel *b, cov_kernel **kernel,
                                  cov_error *error);
COV_API cov_status cov_kernel_product(const cov_kernel *a, const cov_kernel *b, cov_kernel **kernel,
                                      cov_error *error);
/* Multiplies the variances that set k's scale. Refuses if one is tied or has a prior. */
COV_API cov_status cov_kernel_times(double factor, const cov_kernel *k, cov_kernel **kernel,
                                    cov_error *error);
/* k(f(x), f(x')) */
COV_API cov_status cov_kernel_warp(const cov_kernel *k, cov_function f, cov_kernel **kernel,
                                   cov_error *error);
/* f(x) k(x, x') f(x') */
COV_API cov_status cov_kernel_scale(const cov_kernel *k, cov_function f, cov_kernel **kernel,
                                    cov_error *error);
/* (1 - s(x)) before(x, x') (1 - s(x')) + s(x) after(x, x') s(x'), along one input, where
 * s(x) = 1 / (1 + exp(-(x - at) / width)). `spec` may give `at`, `width`, one dim and a name. */
COV_API cov_status cov_kernel_changepoint(const cov_kernel *before, const cov_kernel *after,
                                          const cov_kernel_spec *spec, cov_kernel **kernel,
                                          cov_error *error);

COV_API cov_kernel *cov_kernel_retain(const cov_kernel *kernel);
COV_API void cov_kernel_free(cov_kernel *kernel);

typedef enum cov_kernel_kind {
  COV_KERNEL_LEAF,
  COV_KERNEL_SUM,
  COV_KERNEL_PRODUCT,
  COV_KERNEL_WARP,
  COV_KERNEL_SCALE,
  COV_KERNEL_CHANGEPOINT,
  COV_KERNEL_STRETCH
} cov_kernel_kind;

/* A warp, a scale or a stretch by formulas, of which only a warp takes several. Each is given as a
 * derived parameter is, and its other names are inputs: by their own names, as x[i], or as x. A
 * stretch multiplies the lengths of k's profiles, as Paciorek and Schervish (2006) do. */
COV_API cov_status cov_kernel_map(cov_kernel_kind kind, const cov_kernel *k,
                                  const cov_param *formulas, size_t count, cov_kernel **kernel,
                                  cov_error *error);

enum { COV_MOST_KNOTS = 40 };

typedef struct cov_nonstationary {
  const char *const *terms; /* formulas of the inputs, or "smooth", or such as "smooth(a, b)" */
  size_t term_count;
  size_t knots;     /* of each smooth surface; 0 gives the usual number */
  const char *name; /* replaces "nonstationary" in the names of parameters */
} cov_nonstationary;

/* Makes the logarithm of k's variance (COV_KERNEL_SCALE) or lengths (COV_KERNEL_STRETCH) linear in
 * the terms. A model standardises those over its first rows, and so makes them a formula. */
COV_API cov_status cov_kernel_nonstationary(cov_kernel_kind kind, const cov_kernel *k,
                                            cov_nonstationary how, cov_kernel **kernel,
                                            cov_error *error);

/* Whether a formula or a term in the kernel names a column, which a model must then have. */
COV_API bool cov_kernel_mentions(const cov_kernel *kernel, const char *name);

/* The root of a kernel's tree. The kernel owns all that it points to. */
typedef struct cov_kernel_node {
  cov_kernel_kind kind;
  const cov_kernel *const *parts; /* no sum stands directly in a sum, nor a product in a product */
  size_t part_count;
  const cov_type *type;        /* of a leaf; otherwise null */
  const cov_kernel_spec *spec; /* of a leaf or a changepoint; or formulas, as one list */
  cov_function function;       /* of a warp or a scale */
} cov_kernel_node;

COV_API cov_kernel_node cov_kernel_root(const cov_kernel *kernel);

/* The kernel as text, for the caller to free(). Null when out of memory. */
COV_API char *cov_kernel_text(const cov_kernel *kernel);
/* The same without parameters and matrices: its structure, settings and dims. */
COV_API char *cov_kernel_outline(const cov_kernel *kernel);

/* The types of its simple kernels, left to right, and then null. */
COV_API const cov_type *cov_kernel_type_at(const cov_kernel *kernel, size_t index);

/* The fewest inputs that its dims and lists allow. `names` has room for COV_MOST_INPUTS, and gets
 * that many entries: the names that its dims use, which it lends, and then nulls. */
COV_API size_t cov_kernel_inputs(const cov_kernel *kernel, const char **names);

typedef enum cov_metric {
  COV_EUCLIDEAN,
  /* Two inputs are longitude and latitude in degrees: those so named, or else the first two. They
   * share one length, in km along the chord, and one entry in a list. */
  COV_LONLAT
} cov_metric;

/* Row-major points. `variables` names the columns for `dims`, and may be null. */
typedef struct cov_points {
  const double *x;
  size_t rows, inputs;
  const cov_variable *variables;
  cov_metric metric;
} cov_points;

/* Which inputs COV_LONLAT takes for the longitude and the latitude. Reads no rows. */
COV_API cov_status cov_find_lonlat(cov_points at, size_t *lon, size_t *lat, cov_error *error);

/* The a.rows x b.rows covariance matrix, under a's metric. Omitted parameters take their types'
 * initial values. */
COV_API cov_status cov_kernel_matrix(const cov_kernel *kernel, cov_points a, cov_points b,
                                     double *matrix, cov_error *error);

/* `count` draws from the zero-mean process, as a count x at.rows matrix. */
COV_API cov_status cov_kernel_sample(const cov_kernel *kernel, cov_points at, size_t count,
                                     uint64_t seed, double *draws, cov_error *error);

#endif
