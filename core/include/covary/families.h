/* Likelihoods of your own: from a plugin, from a declaration in your program, or from a formula.
 *
 * Each gets a cov_family, for a model's spec. A family never changes and is never freed, so a model
 * or a prediction cannot outlive it. The same plugin or formula gets the same number again. */
#ifndef COVARY_FAMILIES_H
#define COVARY_FAMILIES_H

#include <covary/family.h>
#include <covary/library.h>

/* The declaration, its parameters and its texts are copied. Its functions and `data` must last. */
COV_API cov_status cov_family_new(const cov_likelihood_def *def, cov_family *family,
                                  cov_error *error);

/* The log density as text, such as "y * f - exp(f) - lgamma(y + 1)". It may use y, f and the
 * parameters; and `noise`, `exposure`, `trials` or the `row_data`, which the family then takes.
 * Its link, and whether it is concave, are found by trying it. So is its support, unless that is
 * given: the one over which the density adds up to 1. */
typedef struct cov_family_formula {
  const char *name, *log_density;
  const cov_formula_param *params;
  size_t param_count;
  const char *row_data; /* may be null */
  bool has_support;
  cov_support support;
} cov_family_formula;

COV_API cov_status cov_family_define(const cov_family_formula *given, cov_family *family,
                                     cov_error *error);
/* Lends the family's formula. Null if it has none. */
COV_API const cov_formula *cov_family_formula_of(cov_family family);
/* The end of a support's name, in lower case; null past the last. */
COV_API const char *cov_support_name(cov_support support);

/* An ordered family for so many classes, with the parameters cut[1] to cut[classes - 1] last. A
 * model makes this itself, from the classes in its spec. */
COV_API cov_status cov_family_for_classes(cov_family ordered, size_t classes, cov_family *family,
                                          cov_error *error);

/* cov_library_load adds a plugin's likelihoods. This adds one that has no file, replacing an
 * earlier such one of that name. A saved model finds its likelihood in the library. */
COV_API cov_status cov_library_add_family(cov_library *library, cov_family family,
                                          cov_error *error);
/* These give COV_NO_FAMILY if there is none. The bundled families come first, and a null library
 * has only them. */
COV_API cov_family cov_library_find_family(const cov_library *library, const char *name);
COV_API cov_family cov_library_family_at(const cov_library *library, size_t index);

/* As cov_plugin_visit, for a plugin's likelihoods. */
typedef cov_status cov_family_visitor(cov_family family, void *context, cov_error *error);
COV_API cov_status cov_plugin_visit_families(const char *path, cov_family_visitor *visit,
                                             void *context, cov_error *error);

#endif
