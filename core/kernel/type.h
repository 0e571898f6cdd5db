/* A checked copy of a kernel's declaration, and what keeps its code alive. */
#ifndef COVARY_KERNEL_TYPE_H
#define COVARY_KERNEL_TYPE_H

#include "base/arena.h"
#include "plugin/declared.h"
#include "plugin/file.h"

#include <covary/library.h>
#include <stdatomic.h>

enum { MOST_TYPE_PARAMS = 256 };

struct cov_type {
  arena memory;
  atomic_size_t holders;
  cov_kernel_def def;
  const char *file;
  bool bundled;
  void (*release)(void *owner);
  void *owner;
};

/* As cov_type_new, for a parameter list whose entries are `param_size` bytes apart. */
cov_status type_new(const cov_kernel_def *def, size_t param_size, const char *file,
                    void (*release)(void *), void *owner, cov_type **type, cov_error *error);

/* The power of a length that the role stands for, or 0 if it is none. */
double role_length_power(cov_role role);

/* As cov_plugin_visit. */
cov_status plugin_visit(plugin_file *file, cov_type_visitor *visit, void *context,
                        cov_error *error);

#endif
