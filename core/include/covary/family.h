/* The families of likelihood: how an observation y depends on the latent value f at its row. */
#ifndef COVARY_FAMILY_H
#define COVARY_FAMILY_H

#include <covary/plugin.h>
#include <covary/status.h>

/* Any further family is found by its name. */
typedef enum cov_family {
  COV_GAUSSIAN,
  COV_BERNOULLI,    /* y is 1 with probability 1 / (1 + exp(-f)), and otherwise 0 */
  COV_POISSON,      /* y is a count with mean exposure * exp(f) */
  COV_STUDENT_NOISE /* y - f is Student-t, and R's diagonal holds its squared scales */
} cov_family;

enum { COV_MOST_FAMILY_PARAMS = 4 };

/* What a family is like. Callers should test these traits, and not which family it is. */
typedef struct cov_family_traits {
  const char *name;
  const char *title, *detail; /* for reports: "TITLE, with DETAIL" */
  const char *scatter, *link; /* for prose: what scatters y, and f's scale unless it is that of y */
  bool gaussian;              /* the posterior has a closed form */
  bool has_noise;             /* y is f plus noise, whose scale comes from `noise` and `errors` */
  bool binary;                /* y is 0 or 1, which may stand for two classes */
  bool log_link;              /* the expected y is exp(f), times the row's datum if it has one */
  const char *row_data;       /* the name of a positive number that each row may have; or null */
  /* The first without a name ends the list. Each has its domain and fitting range filled in. */
  cov_param_def params[COV_MOST_FAMILY_PARAMS];
  bool holds_params; /* they stay at their initial values unless the user says otherwise */
} cov_family_traits;

/* These two give null past the last family. */
COV_API const cov_family_traits *cov_family_traits_of(cov_family family);
COV_API const char *cov_family_name(cov_family family);
/* The family of that name, or the one past the last. */
COV_API cov_family cov_family_named(const char *name);

#endif
