/* What the declarations of kernels and of likelihoods have in common: names and parameters. */
#ifndef COVARY_PLUGIN_DECLARED_H
#define COVARY_PLUGIN_DECLARED_H

#include "base/error.h"

#include <covary/plugin.h>

enum { LONGEST_NAME = 64 };

/* Whether a list that ends with null holds the name. */
bool is_listed(const char *name, const char *const *list);

/* Whether it can name a kernel, a likelihood or a parameter, in kernel text and in Lua. */
bool is_plain_name(const char *name);

bool param_def_admits(const cov_param_def *def, double value);

/* Spells out the domain and the search range, and checks them. Messages name the `owner`. */
cov_status param_def_settle(const char *owner, cov_param_def *def, cov_error *error);

/* Copies an entry of a plugin's list, whose header may have had fewer or more fields than ours. */
void read_declared(void *own, size_t own_size, const void *list, size_t entry_size, size_t index);

#endif
