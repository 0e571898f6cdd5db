/* The families of likelihood: how an observation y depends on the latent value f at its row. */
#ifndef COVARY_FAMILY_H
#define COVARY_FAMILY_H

#include <covary/plugin.h>
#include <covary/status.h>

/* The bundled families, in which p = 1 / (1 + exp(-f)) and mu = exp(f), times any exposure. The
 * calls of families.h give further numbers, each of which is good until the process ends. */
typedef enum cov_family {
  COV_GAUSSIAN,
  COV_BERNOULLI,         /* y is 1 with probability p, and otherwise 0 */
  COV_POISSON,           /* y is a count with mean mu */
  COV_STUDENT_NOISE,     /* y - f is Student-t, and R's diagonal holds its squared scales */
  COV_BINOMIAL,          /* y counts the successes in some trials, each with probability p */
  COV_NEGATIVE_BINOMIAL, /* y is a count with mean mu and variance mu + mu^2 / size */
  COV_GAMMA_AMOUNTS,     /* y is positive, with mean mu and variance mu^2 / shape */
  COV_BETA_SHARES,       /* y has mean p and variance p (1 - p) / (1 + precision) */
  COV_TWEEDIE,           /* y is 0 or more, with mean mu and variance dispersion mu^power */
  COV_ORDINAL,           /* y < k with probability 1 / (1 + exp(f - cut[k])) */
  COV_BUNDLED_FAMILIES,
  COV_NO_FAMILY = 0x7fffffff
} cov_family;

enum { COV_MOST_FAMILY_PARAMS = 24, COV_MOST_FAMILY_CLASSES = 21 };

/* What a family makes of the zeros of another, as zeros.h describes. */
typedef enum cov_zeros { COV_PLAIN_ZEROS, COV_INFLATED, COV_HURDLE, COV_TRUNCATED } cov_zeros;

/* What a family is like. Callers should test these traits, and not which family it is. */
typedef struct cov_family_traits {
  const char *name;
  const char *title, *detail; /* for reports: "TITLE, with DETAIL" */
  const char *scatter, *link; /* for prose: what scatters y, and f's scale unless it is that of y */
  bool gaussian;              /* unless rows are censored, the posterior has a closed form */
  bool has_noise;             /* y is f plus noise, whose scale comes from `noise` and `errors` */
  bool binary;                /* y is 0 or 1, which may stand for two classes */
  bool log_link;              /* the expected y is exp(f), times the row's datum if it has one */
  const char *row_data;       /* the name of a positive number that each row may have; or null */
  /* The first without a name ends the list. Each has its domain and fitting range filled in. */
  cov_param_def params[COV_MOST_FAMILY_PARAMS];
  bool holds_params; /* they stay at their initial values unless the user says otherwise */
  cov_support support;
  bool discrete; /* y is a whole number */
  /* y stands for ordered classes, and the mean has no constant. A model's own family has their
   * number in `classes`, and a parameter for each cut. */
  bool ordered;
  size_t classes;
  const char *summary;
  const char *file; /* the plugin that it came from, unless it is bundled; or null */
  cov_zeros zeros;
  cov_family base; /* whose zeros those are, unless they are plain; it has the same name */
  bool censored;   /* of the engine's own version of the Gaussian, for rows that may be limits */
} cov_family_traits;

/* These two give null if there is no such family. */
COV_API const cov_family_traits *cov_family_traits_of(cov_family family);
COV_API const char *cov_family_name(cov_family family);
/* The bundled family of that name, or COV_NO_FAMILY. */
COV_API cov_family cov_family_named(const char *name);

#endif
