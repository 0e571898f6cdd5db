/* Kernel types, and the library that loads them from plugins and finds them by name. */
#ifndef COVARY_LIBRARY_H
#define COVARY_LIBRARY_H

#include <covary/formula.h>
#include <covary/plugin.h>
#include <covary/status.h>

/* A kind of kernel, such as `se`. It is immutable and reference-counted: its code stays loaded
 * while a library, kernel or model holds it. */
typedef struct cov_type cov_type;

/* A type from a declaration in the caller's own program. The declaration and its parameter list
 * are copied; the text and data that they point to must last until `release(owner)` is called,
 * which happens on failure too. Both may be null. */
COV_API cov_status cov_type_new(const cov_kernel_def *def, void (*release)(void *), void *owner,
                                cov_type **type, cov_error *error);
COV_API cov_type *cov_type_retain(const cov_type *type);
COV_API void cov_type_free(cov_type *type);

/* The declaration, with its defaults spelt out: domains, search ranges, limits on the inputs, and
 * COV_STATIONARY for a profile. */
COV_API const cov_kernel_def *cov_type_def(const cov_type *type);
/* The plugin that it came from, or null. */
COV_API const char *cov_type_file(const cov_type *type);

/* Whether it takes an `angle` that turns its first two lengths. */
COV_API bool cov_type_is_rotatable(const cov_type *type);
/* The end of a role's name, in lower case; or null for one that a formula's parameter cannot have.
 */
COV_API const char *cov_role_name(cov_role role);

/* A parameter of a kernel's formula. What is not given is inferred. */
typedef struct cov_formula_param {
  const char *name;
  double value, min, max;
  bool has_min, has_max, has_role;
  cov_role role;
} cov_formula_param;

/* A kernel from text such as "exp(-r / length)". The call below does so from a formula's steps and
 * from whole declarations of its parameters. */
COV_API cov_status cov_type_define(const char *name, const char *text,
                                   const cov_formula_param *params, size_t param_count,
                                   size_t max_inputs, cov_type **type, cov_error *error);
/* A kernel with exact derivatives. The formula's variables are the parameters, all of which it must
 * use, and "r" (Euclidean distance), "dot", "a[1]", "b[1]" and so on. Everything is copied.
 * `max_inputs` is 0 for a kernel that is valid for any number of inputs. */
COV_API cov_status cov_formula_type_new(const char *name, const cov_formula *formula,
                                        const cov_param_def *params, size_t param_count,
                                        size_t max_inputs, cov_type **type, cov_error *error);
/* Lends the type's formula. Null if it is not a formula kernel. */
COV_API const cov_formula *cov_type_formula(const cov_type *type);

/* Types by name. Change it from one thread at a time. */
typedef struct cov_library cov_library;

/* Makes a library that holds the bundled kernels. */
COV_API cov_status cov_library_new(cov_library **library, cov_error *error);
/* One with the same types, which later changes to either do not reach. */
COV_API cov_status cov_library_copy(const cov_library *library, cov_library **copy,
                                    cov_error *error);
COV_API void cov_library_free(cov_library *library);

/* Adds all of a plugin's kernels, or none. Loading a file again replaces its kernels with its
 * present code. A name that another file has taken is an error. */
COV_API cov_status cov_library_load(cov_library *library, const char *path, cov_error *error);
/* Loads each *.so in folders separated by colons, as COVARY_PLUGIN_PATH lists them. Empty entries
 * and missing folders are passed over. A bad file is an error, but the others still load. */
COV_API cov_status cov_library_load_folders(cov_library *library, const char *folders,
                                            cov_error *error);
/* Adds a type that has no file, replacing an earlier such type of that name. */
COV_API cov_status cov_library_add(cov_library *library, const cov_type *type, cov_error *error);

/* These lend the type, until the library next changes. Null if there is none. */
COV_API const cov_type *cov_library_find(const cov_library *library, const char *name);
COV_API const cov_type *cov_library_at(const cov_library *library, size_t index);

/* A plugin's types, without a library and so without regard to names in use. `visit` borrows each
 * in turn, and stops the walk by failing. */
typedef cov_status cov_type_visitor(const cov_type *type, void *context, cov_error *error);
COV_API cov_status cov_plugin_visit(const char *path, cov_type_visitor *visit, void *context,
                                    cov_error *error);

#endif
