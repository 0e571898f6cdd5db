/* A shared object that is open as a plugin. */
#ifndef COVARY_PLUGIN_FILE_H
#define COVARY_PLUGIN_FILE_H

#include "base/error.h"
#include "base/platform.h"

#include <covary/plugin.h>
#include <stdatomic.h>

typedef struct plugin_file {
  atomic_size_t holders;
  void *handle;
  object_copy copy;  /* of any but a bundled plugin */
  uint64_t identity; /* a hash of the path and, unless it is bundled, of the contents */
  /* What it exports. At least one of them is there, and neither is empty. */
  const cov_plugin *kernels;
  const cov_likelihood_plugin *likelihoods;
  char path[PATH_MAX];
} plugin_file;

/* A bundled plugin is mapped from its file; any other from a private copy, so that it can be
 * rebuilt while in use. */
cov_status plugin_open(const char *path, bool bundled, plugin_file **file, cov_error *error);
/* Drops one of a plugin_file's holders. */
void plugin_release(void *owner);

/* For SCOPED. */
static inline void plugin_close(plugin_file **file) {
  if (*file) plugin_release(*file);
}

static inline bool is_bundled(const plugin_file *file) { return file->copy.file < 0; }

#endif
