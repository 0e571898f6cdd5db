/* Kernels and likelihoods as plugins. This header is the whole contract, and a plugin needs no
 * other part of Covary, to compile or to link. Likelihoods have the last section. A kernel is:
 *
 *   #include <covary/plugin.h>
 *
 *   static inline double cauchy(double r, const double *p) { return pow(1 + r * r, -p[0]); }
 *   COV_PROFILE_FORMULA(evaluate, cauchy)
 *
 *   static const cov_param_def params[] = {{.name = "tail", .initial = 1}};
 *   COV_PLUGIN({.name = "cauchy", .form = COV_PROFILE, COV_PARAMS(params), .evaluate = evaluate});
 *
 * The host gives every kernel `variance` and `dims`, and a profile its `length`.
 *
 * Threads   `evaluate` is called from several threads at once. It writes only to its batch, and a
 *           pair's result depends on that pair and the setup alone.
 * Lifetimes The declarations last as long as the plugin is loaded. Pointers in a setup or a batch
 *           are good for the one call.
 * Versions  Within one COV_PLUGIN_ABI, fields are only appended, and zero means "not given". A
 *           plugin built with an older header of the same ABI keeps working unchanged. */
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
  COV_ROLE_SHAPE,          /* no unit: starts at `initial` */
  COV_ROLE_LENGTH,         /* a distance between inputs */
  COV_ROLE_PERIOD,         /* the distance after which something repeats */
  COV_ROLE_POSITION,       /* a place among the inputs */
  COV_ROLE_DOT,            /* a dot product of inputs */
  COV_ROLE_RATE,           /* 1 / length */
  COV_ROLE_SQUARED_LENGTH, /* length^2 */
  COV_ROLE_SQUARED_RATE,   /* 1 / length^2 */
  COV_ROLE_CORRELATION,    /* lies between two finite ends, and may come very near either */
  /* For lists by level: the size of y at a level, over that at its partner or at the others. */
  COV_ROLE_RATIO,
  /* These two are for likelihoods. */
  COV_ROLE_SCALE, /* a spread of y about f, in their common unit */
  COV_ROLE_CUT    /* a rising list of the values of f that part ordered classes; declare it last */
} cov_role;

enum cov_param_flags {
  COV_MIN_ALLOWED = 1, /* the domain includes `min` */
  COV_MAX_ALLOWED = 2, /* the domain includes `max` */
  COV_SETTING = 4,     /* chosen by the user and never fitted */
  COV_INTEGER = 8,     /* a setting that is a whole number */
  COV_PER_INPUT = 16,  /* may differ by input: takes `inputs` places in p, so declare it last */
  COV_BY_LEVEL = 32    /* a list that takes the places which `entries` gives; declare it last */
};

typedef struct cov_param_def {
  const char *name;
  const char *summary;
  double initial;  /* its value when neither the user nor the data gives one */
  double min, max; /* the open domain; a max of 0 means none, unless min is negative */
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
  size_t levels;     /* with `entries`: the input holds whole numbers from 1 to this */
} cov_setup;

/* What one place of a list by level belongs to. Each counts from 1, and 0 means none. */
typedef struct cov_entry {
  size_t level, partner; /* a level, or a pair of them */
  size_t factor;         /* tells apart several places of one level */
} cov_entry;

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

/* ---- State-space form ---- */

/* Processes on one input that the host can follow in O(n). Below, z = rate |a - b|. */
typedef enum cov_mode_kind {
  COV_MODE_CONSTANT = 1, /* 1 */
  COV_MODE_MATERN,       /* exp(-z), (1 + z) exp(-z), (1 + z + z^2 / 3) exp(-z), ... by `order` */
  COV_MODE_OSCILLATOR,   /* k'' + 2 damping k' + k = 0 in z, from k = 1 and k' = 0 */
  COV_MODE_WALK,         /* min(a, b) - origin, on a domain that starts at `origin` or later */
  COV_MODE_LINE,         /* (a - origin) (b - origin) */
  COV_MODE_PERIODIC      /* w[0] + w[1] cos z + w[2] cos 2z + ..., with w from `harmonics` */
} cov_mode_kind;

enum { COV_MOST_MODES = 16, COV_MOST_ORDER = 8, COV_MOST_HARMONICS = 256 };

typedef struct cov_mode {
  cov_mode_kind kind;
  unsigned order;                 /* of a Matern: nu + 1/2, from 1 to COV_MOST_ORDER */
  bool multiplies;                /* it multiplies the mode before it, and is not added */
  double variance, rate, damping; /* none is negative */
  double origin;
} cov_mode;

/* ---- Slopes and integrals ---- */

enum { COV_MOST_DIRECTIONS = 4 };

/* Of a COV_PROFILE: the derivative in r2 of this order. Of a COV_PAIR: the derivative along `order`
 * coordinates, of which the first `of_a` are those of a, and the rest those of b. The order is at
 * least 1, and neither point has more than two directions. */
typedef struct cov_derivative {
  size_t order, of_a, inputs[COV_MOST_DIRECTIONS];
} cov_derivative;

/* For a kernel of d = a - b: the order in d along one input, and the sign that b brings. */
static inline size_t cov_order_along(const cov_derivative *which, size_t input) {
  size_t order = 0;
  for (size_t k = 0; k < which->order; k++) order += which->inputs[k] == input;
  return order;
}
static inline double cov_sign_of(const cov_derivative *which) {
  return (which->order - which->of_a) % 2 ? -1 : 1;
}

/* A profile at r, its integral from r to infinity, and the integral of that from r to infinity. */
typedef struct cov_tails {
  double value, once, twice;
} cov_tails;

/* ---- Declaration ---- */

typedef enum cov_form {
  COV_PROFILE = 1, /* a function of distance */
  COV_PAIR         /* any function of two points */
} cov_form;

enum cov_kernel_flags {
  COV_GIVES_GRADIENT = 1, /* fills `slope` and `dp`; otherwise the host takes differences */
  COV_STATIONARY = 2,     /* depends on a - b alone, as every profile does */
  COV_TAKES_MATRIX = 4,   /* has the setting `matrix` */
  /* On several inputs it is the product of itself on each input alone, each with that input's own
   * length and COV_PER_INPUT parameters. */
  COV_SEPARABLE = 8,
  COV_ISOTROPIC = 16, /* a COV_PAIR that depends on the Euclidean distance alone */
  /* It is (|a|^2H + |b|^2H - |a - b|^2H) / 2, fractional Brownian motion, where H is its
   * `smoothness`. */
  COV_FRACTIONAL = 32,
  /* As a factor, it makes each level a mixture of the other factors' process and its derivative. It
   * declares the setting and the two lists by level that plugins/mix.c does. */
  COV_MIXES = 64,
  /* It is 0 unless the two points are equal, so a product with it is independent between groups. */
  COV_DIAGONAL = 128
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
  /* The kernel on one input, as a sum of products of modes; for a profile, at length 1. Fills up to
   * COV_MOST_MODES zeroed modes and gives their number, or 0 if these parameter values have no such
   * form. May not read `state`. The host finds the derivatives. */
  size_t (*modes)(const cov_setup *setup, cov_mode *modes);
  /* The order nu of the Matern kernel whose paths are as smooth: they have a mean-square derivative
   * of each order below nu. 0 if they are not continuous, 1/2 for a random walk, INFINITY if they
   * have every derivative, and NAN if unknown. May not read `state`. */
  double (*smoothness)(const cov_setup *setup);
  /* For a COV_PAIR on one input that numbers outputs or categories. Gives the count of places of a
   * COV_BY_LEVEL parameter, and unless `list` is null, describes each in that zeroed list. May read
   * only `levels` and the settings. */
  size_t (*entries)(const cov_setup *setup, size_t param, cov_entry *list);
  /* Lets such a kernel be given as `cov`, which comes as the setup's matrix. Fills p, which is also
   * the setup's and has levels (levels + 1) / 2 + 1 places, so that the kernel at unit variance is
   * that matrix. False means out of memory. */
  bool (*from_matrix)(const cov_setup *setup, double *p);
  /* As `evaluate`, but `value` and, with `gradient`, `dp` are those of a derivative. It is asked
   * only for what the smoothness allows: with m derivatives, up to m directions for each point, or
   * for a profile, orders up to 2 m + 1. Where r2 = 0, orders up to m are limits, and the rest
   * ignored. */
  void (*derivative)(const cov_setup *setup, const cov_batch *batch, const cov_derivative *which);
  cov_tails (*tails)(const cov_setup *setup, double r); /* for a COV_PROFILE's integrals */
  /* For a COV_MODE_PERIODIC. Fills a zeroed list of COV_MOST_HARMONICS weights, none negative. The
   * host drops those at the end that are below rounding. May not read `state`. */
  void (*harmonics)(const cov_setup *setup, double *weights);
} cov_kernel_def;

/* Defines the function `name`, for a smoothness that no parameter changes. */
#define COV_SMOOTHNESS(name, nu)                                                                   \
  static double name(const cov_setup *setup) {                                                     \
    (void)setup;                                                                                   \
    return nu;                                                                                     \
  }

/* The one symbol that a plugin of kernels exports, as `cov_plugin_entry`. */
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

/* ---- Writing fast loops ---- */

#define COV_PI 3.14159265358979323846

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && __GNUC__ >= 12 &&          \
    !defined(__cplusplus)
/* Compiles a function for each instruction set, with all that it calls inlined. The loader picks
 * the one for the CPU. */
#define COV_VECTOR                                                                                 \
  __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))

/* glibc has vector forms of these, but declares them only under -ffast-math. */
#define COV_HAS_VECTOR_FORM(name) __typeof__(name) name __attribute__((const, simd("notinbranch")))
COV_HAS_VECTOR_FORM(exp);
COV_HAS_VECTOR_FORM(log);
COV_HAS_VECTOR_FORM(pow);
COV_HAS_VECTOR_FORM(sin);
COV_HAS_VECTOR_FORM(cos);
#if __GLIBC_PREREQ(2, 35)
COV_HAS_VECTOR_FORM(expm1);
COV_HAS_VECTOR_FORM(log1p);
COV_HAS_VECTOR_FORM(log2);
COV_HAS_VECTOR_FORM(log10);
COV_HAS_VECTOR_FORM(cbrt);
COV_HAS_VECTOR_FORM(tan);
COV_HAS_VECTOR_FORM(asin);
COV_HAS_VECTOR_FORM(acos);
COV_HAS_VECTOR_FORM(atan);
COV_HAS_VECTOR_FORM(atan2);
COV_HAS_VECTOR_FORM(sinh);
COV_HAS_VECTOR_FORM(cosh);
COV_HAS_VECTOR_FORM(tanh);
COV_HAS_VECTOR_FORM(erf);
COV_HAS_VECTOR_FORM(erfc);
#endif

/* gcc calls libm for these, one number at a time. Spelt out, they vectorise. */
extern inline __attribute__((gnu_inline)) double(fmin)(double a, double b) {
  return (a < b) | (isnan(b) != 0) ? a : b;
}
extern inline __attribute__((gnu_inline)) double(fmax)(double a, double b) {
  return (a > b) | (isnan(b) != 0) ? a : b;
}
#else
#define COV_VECTOR
#endif

#ifdef __clang__
/* A loop that calls libm cannot be vectorised here, and that is no fault in the kernel. */
#pragma clang diagnostic ignored "-Wpass-failed"
#define COV_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define COV_INDEPENDENT _Pragma("GCC ivdep")
#endif

/* A vector loop over a batch's pairs. The mask tells the compiler that no remainder is left. */
/* NOLINTBEGIN(bugprone-macro-parentheses): j is declared here */
#define COV_EACH(j, batch)                                                                         \
  _Pragma("omp simd") for (size_t j = 0; j < ((batch)->count & -(size_t)COV_LANES); j++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The next functions take the same time for every argument, where libm leaves its vector code for
 * large ones. They are inline, so they vectorise with any compiler and spill no registers. */

/* The polynomial with `count` >= 2 coefficients, highest power first. Odd and even powers are
 * summed side by side, which halves the wait. */
static inline double cov_polynomial(double x, const double *coefficients, size_t count) {
  double sums[] = {coefficients[0], coefficients[1]}, square = x * x;
#pragma GCC unroll 16
  for (size_t i = 2; i < count; i++) sums[i % 2] = sums[i % 2] * square + coefficients[i];
  return sums[count % 2] * x + sums[1 - count % 2];
}

typedef union cov_bits {
  double number;
  uint64_t bits;
} cov_bits;

/* exp, but exactly 0 below 1e-130: products of smaller numbers are subnormal, and slow. */
static inline double cov_exp(double x) {
  /* A Chebyshev fit to exp on [-log 2 / 2, log 2 / 2], right to rounding. */
  static const double fit[] = {2.510038319586702e-08,
                               2.7620085455018414e-07,
                               2.7557268464831627e-06,
                               2.4801521302241082e-05,
                               0.00019841269863050506,
                               0.001388888891720967,
                               0.008333333333330063,
                               0.041666666666624136,
                               0.16666666666666669,
                               0.5000000000000001,
                               1,
                               1};
  const double log2_high = 0x1.62e42feep-1, log2_low = 1.9082149292705877e-10;
  /* Adding this rounds to a whole number n, and leaves the exponent of 2^(n - 1) in the low bits.
   */
  const double shift = 0x1.8p52 + 1022;
  double held = x > 710 ? 710 : x;
  cov_bits power = {held * 1.4426950408889634 + shift};
  double n = power.number - shift;
  double rest = cov_polynomial(held - n * log2_high - n * log2_low, fit, sizeof fit / sizeof *fit);
  power.bits = x < -300 ? 0 : power.bits << 52;
  return (x < -300 ? 0 : rest + rest) * power.number;
}

/* log, but finite: about -709 from 0 to 1e-308, and 710 at infinity. */
static inline double cov_log(double x) {
  static const double series[] = {2.0 / 19, 2.0 / 17, 2.0 / 15, 2.0 / 13, 2.0 / 11,
                                  2.0 / 9,  2.0 / 7,  2.0 / 5,  2.0 / 3};
  /* x = 2^n m with m between sqrt(1/2) and sqrt(2), and log m = 2 atanh s. */
  const cov_bits one = {1}, root_half = {0.7071067811865476}, whole = {0x1p52}, given = {fabs(x)};
  uint64_t exponent = (given.bits + one.bits - root_half.bits) >> 52;
  cov_bits n = {.bits = whole.bits | exponent},
           m = {.bits = given.bits + one.bits - (exponent << 52)};
  double s = (m.number - 1) / (m.number + 1);
  double log_m = 2 * s + s * s * s * cov_polynomial(s * s, series, sizeof series / sizeof *series);
  return x >= 0 ? (n.number - (whole.number + 1023)) * 0.6931471805599453 + log_m : NAN;
}

/* sin(2 pi turns). Whole turns drop out exactly, however many there are. */
static inline double cov_sin_turns(double turns) {
  /* A Chebyshev fit to sin(2 pi t) / t, in t^2, on the first quarter turn. */
  static const double fit[] = {0.10089695501646812, -0.7177337921413454, 3.8199280942271643,
                               -15.0946416761179,   42.058693925428685,  -76.70585975282492,
                               81.60524927607362,   -41.341702240399755, 6.283185307179586};
  double part = turns - rint(turns);
  double t = fabs(part) > 0.25 ? copysign(0.5, part) - part : part;
  return t * cov_polynomial(t * t, fit, sizeof fit / sizeof *fit);
}

/* cos(2 pi turns). */
static inline double cov_cos_turns(double turns) {
  double sine = cov_sin_turns(0.5 * turns);
  return 1 - 2 * sine * sine;
}

/* Defines `evaluate` for a COV_PROFILE from  double formula(double r, const double *p). */
#define COV_PROFILE_FORMULA(evaluate, formula)                                                     \
  COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {                \
    COV_EACH (j, batch) batch->value[j] = formula(sqrt(batch->r2[j]), setup->p);                   \
  }

/* Two points, as a formula sees them. */
typedef struct cov_pair {
  size_t inputs;
  const cov_batch *batch;
  size_t index;
} cov_pair;

/* Coordinate i, from 0, of the first and of the second point. */
static inline double cov_a(cov_pair x, size_t i) { return x.batch->a[i][x.index]; }
static inline double cov_b(cov_pair x, size_t i) { return x.batch->b[i][x.index]; }

/* Defines `evaluate` for a COV_PAIR from  double formula(cov_pair x, const double *p).
 * With a constant number of inputs the formula's own loops unroll, and so it vectorises. */
#define COV_PAIR_FORMULA(evaluate, formula)                                                        \
  static inline void evaluate##_with(size_t inputs, const double *p, const cov_batch *batch) {     \
    COV_INDEPENDENT for (size_t j = 0; j < (batch->count & -(size_t)COV_LANES); j++)               \
        batch->value[j] = formula((cov_pair){inputs, batch, j}, p);                                \
  }                                                                                                \
  COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {                \
    switch (setup->inputs) {                                                                       \
    case 1: evaluate##_with(1, setup->p, batch); break;                                            \
    case 2: evaluate##_with(2, setup->p, batch); break;                                            \
    case 3: evaluate##_with(3, setup->p, batch); break;                                            \
    default: evaluate##_with(setup->inputs, setup->p, batch);                                      \
    }                                                                                              \
  }

/* ---- Likelihoods: how one observation y depends on the latent value f at its row ----
 *
 *   static inline double waiting(cov_observation at, const double *p) {
 *     return -at.f - at.y * exp(-at.f);
 *   }
 *   COV_DENSITY_FORMULA(log_density, waiting)
 *
 *   COV_LIKELIHOOD_PLUGIN({.name = "exponential", .support = COV_POSITIVE, .link = COV_LOG_LINK,
 *                          .log_density = log_density});
 *
 * The host works out numerically whatever else is left out, and every derivative by a parameter.
 * All the functions are called from several threads at once. */

/* The values that y can have. */
typedef enum cov_support {
  COV_REALS,
  COV_POSITIVE,
  COV_NONNEGATIVE, /* a probability of exactly 0, and a density above it */
  COV_PROPORTIONS, /* between 0 and 1, ends excluded */
  /* The rest are whole numbers from 0. */
  COV_COUNTS,
  COV_SUCCESSES, /* up to the row's datum, which is its number of trials */
  COV_BINARY,    /* 0 or 1, which may stand for two classes */
  COV_ORDERED    /* up to `classes` - 1, which stand for classes in their order */
} cov_support;

/* The expected y given f. */
typedef enum cov_link {
  COV_OTHER_LINK,    /* that of `mean` or of the density; it must rise with f */
  COV_IDENTITY_LINK, /* f, or the centre of y if that has no mean */
  COV_LOG_LINK,      /* exp(f). Row data are exposures, whose logs the host has added to f */
  COV_LOGIT_LINK     /* 1 / (1 + exp(-f)), times the trials if there are any */
} cov_link;

enum cov_likelihood_flags {
  COV_CONCAVE = 1,       /* the log density is concave in f, which makes inference quicker */
  COV_TAKES_NOISE = 2,   /* y is f plus noise, whose squared scale the model gives for each row */
  COV_HOLDS_PARAMS = 4,  /* they stay at their initial values unless the user says otherwise */
  COV_LINEAR_IN_RATE = 8 /* the log density is y f - exp(f), but for a constant */
};

/* The host's source of random numbers. */
typedef struct cov_generator cov_generator;

/* What the host lends, since libm lacks it. */
typedef struct cov_math {
  double (*log_gamma_ratio)(double a, double x); /* log gamma(a + x) - log gamma(a) */
  /* Distribution functions, and then draws. The gamma distribution has a rate of 1. */
  double (*gamma_cdf)(double x, double shape);
  double (*beta_cdf)(double x, double a, double b);
  double (*uniform)(cov_generator *generator); /* from 0 up to, but not including, 1 */
  double (*normal)(cov_generator *generator);
  double (*student)(cov_generator *generator, double df);
  double (*gamma)(cov_generator *generator, double shape);
  double (*poisson)(cov_generator *generator, double mean);
  double (*binomial)(cov_generator *generator, double probability, double trials);
} cov_math;

/* One set of parameter values. */
typedef struct cov_likelihood_setup {
  const double *p;  /* in the order declared; cuts take `classes` - 1 places */
  size_t classes;   /* under COV_ORDERED */
  const void *data; /* the declaration's */
  const cov_math *math;
} cov_likelihood_setup;

typedef struct cov_observation {
  double y, f;
  double noise; /* with COV_TAKES_NOISE */
  double datum; /* what `row_data` names; 1 if none was given */
} cov_observation;

/* Many of them, for COV_EACH. Every array is aligned to 64 bytes, and no two overlap. */
typedef struct cov_observations {
  size_t count; /* at most COV_BATCH, and a multiple of COV_LANES */
  const double *y, *f, *noise, *datum;
  double *value;             /* out, of `log_density` and `log_constant` */
  double *slope, *curvature; /* out, of `slopes`: the first derivative by f, and minus the second */
} cov_observations;

typedef void cov_batch_function(const cov_likelihood_setup *setup, const cov_observations *batch);
typedef double cov_row_function(const cov_likelihood_setup *setup, cov_observation at);

typedef struct cov_likelihood_def {
  const char *name;    /* letters, digits and underscores */
  const char *summary; /* a line or two for help(): the distribution and its use */
  cov_support support;
  cov_link link;
  unsigned flags;
  const cov_param_def *params;
  size_t param_count;
  /* The log of the density or probability of y given f, with all its constants. */
  cov_batch_function *log_density;

  /* The rest is optional. */
  const char *row_data; /* the name of a positive number that each row may have */
  const void *data;
  /* For speed: terms that do not depend on f, which `log_density` then leaves out. */
  cov_batch_function *log_constant;
  cov_batch_function *slopes;
  double (*draw)(const cov_likelihood_setup *setup, cov_observation at, cov_generator *generator);
  cov_row_function *cdf;             /* the probability of y or less */
  cov_row_function *mean, *variance; /* of y given f; `mean` is for COV_OTHER_LINK */
  /* That variance, averaged over an f under which the expected y has this mean and variance. */
  double (*average_variance)(const cov_likelihood_setup *setup, cov_observation at, double mean,
                             double variance);
  /* The log of the density of y, averaged over a normal f with this sd about `at.f`. */
  double (*log_predictive)(const cov_likelihood_setup *setup, cov_observation at, double sd);
  cov_row_function *guess; /* a finite estimate of f from y alone */
  /* For noise with heavy tails: the curvature of a parabola that has its top at f = y, touches the
   * log density at `at.f`, and lies below it. */
  cov_row_function *bounding_curvature;
  /* One row's Fisher information on a parameter. */
  double (*information)(const cov_likelihood_setup *setup, size_t param);
  /* For reports, which say "TITLE, with DETAIL", and that SCATTER scatters y. */
  const char *title, *detail, *scatter;
} cov_likelihood_def;

/* What a plugin of likelihoods exports, as `cov_likelihood_entry`. */
typedef struct cov_likelihood_plugin {
  uint32_t abi, likelihood_size, param_size, likelihood_count;
  const cov_likelihood_def *likelihoods;
} cov_likelihood_plugin;

/* Exports one or more declarations, each in braces. A file may have COV_PLUGIN too. */
#define COV_LIKELIHOOD_PLUGIN(...)                                                                 \
  static const cov_likelihood_def cov_plugin_likelihoods[] = {__VA_ARGS__};                        \
  __attribute__((visibility("default"))) const cov_likelihood_plugin cov_likelihood_entry = {      \
      COV_PLUGIN_ABI, sizeof(cov_likelihood_def), sizeof(cov_param_def),                           \
      sizeof cov_plugin_likelihoods / sizeof(cov_likelihood_def), cov_plugin_likelihoods}

/* Defines `name`, which fills `value`, from  double formula(cov_observation at, const double *p).
 */
#define COV_DENSITY_FORMULA(name, formula)                                                         \
  COV_VECTOR static void name(const cov_likelihood_setup *setup, const cov_observations *batch) {  \
    COV_INDEPENDENT for (size_t j = 0; j < (batch->count & -(size_t)COV_LANES); j++) {             \
      cov_observation at = {batch->y[j], batch->f[j], batch->noise[j], batch->datum[j]};           \
      batch->value[j] = formula(at, setup->p);                                                     \
    }                                                                                              \
  }

/* 1 / (1 + exp(-x)) */
static inline double cov_logistic(double x) {
  double e = cov_exp(-fabs(x));
  return (x < 0 ? e : 1) / (1 + e);
}

/* log(1 + x), with all its digits for a small x too. */
static inline double cov_log1p(double x) {
  double sum = 1 + x;
  return cov_log(sum) + (sum > 0.5 && sum < 2 ? (x - (sum - 1)) / sum : 0);
}

/* log(1 + exp(x)) */
static inline double cov_softplus(double x) {
  /* log(1 + e) = 2 atanh s, whose series is short for every e up to 1. */
  static const double series[] = {2.0 / 29, 2.0 / 27, 2.0 / 25, 2.0 / 23, 2.0 / 21,
                                  2.0 / 19, 2.0 / 17, 2.0 / 15, 2.0 / 13, 2.0 / 11,
                                  2.0 / 9,  2.0 / 7,  2.0 / 5,  2.0 / 3,  2};
  double e = cov_exp(-fabs(x)), s = e / (2 + e);
  return (x > 0 ? x : 0) + s * cov_polynomial(s * s, series, sizeof series / sizeof *series);
}

/* exp, but held from e^300 on. A trial step may overshoot by far, and sums must stay finite. */
static inline double cov_held_exp(double x) { return cov_exp(x > 300 ? 300 : x); }

/* The rest are for x > 0. Each takes an x below 10 up by 10, from where its asymptotic series is
 * right to rounding (Abramowitz and Stegun, chapter 6). */

/* log gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2. Densities that are written with this keep
 * their digits at large counts and shapes (Loader, 2000). */
static inline double cov_stirling_error(double x) {
  static const double series[] = {1.0 / 156,  -691.0 / 360360, 1.0 / 1188, -1.0 / 1680,
                                  1.0 / 1260, -1.0 / 360,      1.0 / 12};
  double z = x < 10 ? x + 10 : x, u = 1 / z, rising = 1;
#pragma GCC unroll 16
  for (int k = 1; k < 10; k++) rising *= (x + k) * u;
  double steps = (x + 0.5) * cov_log(z / x) - 10 - cov_log(rising);
  return u * cov_polynomial(u * u, series, sizeof series / sizeof *series) + (x < 10 ? steps : 0);
}

/* lgamma, but it vectorises, and is safe between threads. */
static inline double cov_log_gamma(double x) {
  double value = (x - 0.5) * cov_log(x) - x + 0.9189385332046728 + cov_stirling_error(x);
  return x == 0 ? INFINITY : value;
}

/* Its first derivative. */
static inline double cov_digamma(double x) {
  static const double series[] = {1.0 / 12,  -691.0 / 32760, 1.0 / 132, -1.0 / 240,
                                  1.0 / 252, -1.0 / 120,     1.0 / 12};
  double z = x < 10 ? x + 10 : x, u = 1 / z, above = 0, below = 1;
#pragma GCC unroll 16
  for (int k = 0; k < 10; k++) above = above * (x + k) + below, below *= x + k;
  return cov_log(z) - u / 2 -
         u * u * cov_polynomial(u * u, series, sizeof series / sizeof *series) -
         (x < 10 ? above / below : 0);
}

/* Its second derivative. */
static inline double cov_trigamma(double x) {
  static const double series[] = {7.0 / 6,  -691.0 / 2730, 5.0 / 66, -1.0 / 30,
                                  1.0 / 42, -1.0 / 30,     1.0 / 6};
  double z = x < 10 ? x + 10 : x, u = 1 / z, above = 0, below = 1;
#pragma GCC unroll 16
  for (int k = 0; k < 10; k++)
    above = above * (x + k) * (x + k) + below, below *= (x + k) * (x + k);
  return u + u * u * (0.5 + u * cov_polynomial(u * u, series, sizeof series / sizeof *series)) +
         (x < 10 ? above / below : 0);
}

#endif
