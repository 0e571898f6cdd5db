/* Opening a shared object and reading the declarations that it exports. */
#include "base/platform.h"
#include "kernel/type.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct plugin_file {
  atomic_size_t holders;
  void *handle;
  object_copy copy; /* of any but a bundled plugin */
} plugin_file;

static void plugin_release(void *owner) {
  plugin_file *file = owner;
  if (--file->holders > 0) return;
  if (file->handle) dlclose(file->handle);
  if (file->copy.file >= 0) {
    /* Some objects refuse to unload. The loader would hand such a one back for the next copy
     * that had the same descriptor, so that descriptor stays taken. */
    void *lingering = dlopen(file->copy.path, RTLD_NOW | RTLD_NOLOAD);
    if (lingering)
      dlclose(lingering);
    else
      close(file->copy.file);
  }
  free(file);
}

static cov_status load(const char *name, const char *path, void **handle, cov_error *error) {
  *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (*handle) return COV_OK;
  const char *why = dlerror();
  if (strncmp(why, name, strlen(name)) == 0) why += strlen(name) + strlen(": ");
  return FAIL(error, COV_BAD_PLUGIN, "%s cannot be loaded as a plugin: %s", path, why);
}

/* What to do with a file that a plugin is made from. */
static const char *advice_on(const char *path) {
  const char *ending = strrchr(path, '.');
  if (ending && strcmp(ending, ".c") == 0)
    return "; compile it with covary plugin build, and give the .so file";
  if (ending && strcmp(ending, ".lua") == 0) return "; run a script with dofile, or with --plugin";
  return "";
}

static cov_status open_object(plugin_file *file, const char *path, bool bundled, cov_error *error) {
  int source = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (source < 0) return FAIL(error, COV_IO, "cannot open %s: %s", path, strerror(errno));
  cov_status status = COV_OK;
  object_state state = platform_object_state(source);
  if (state != OBJECT_WHOLE)
    status = FAIL(error, COV_BAD_PLUGIN, "%s is not a Covary plugin: %s%s", path,
                  state == NOT_AN_OBJECT ? "it is not a shared object" : "the file is cut short",
                  advice_on(path));
  else if (!bundled && !platform_copy_object(source, &file->copy))
    status = FAIL(error, COV_IO, "cannot load %s: %s", path, strerror(errno));
  close(source);
  TRY(status);

  /* The original brings in the libraries that lie near it, and the copy then finds them loaded. */
  void *original = NULL;
  if (file->copy.needs_origin) TRY(load(path, path, &original, error));
  status = load(bundled ? path : file->copy.path, path, &file->handle, error);
  if (original) dlclose(original);
  return status;
}

static cov_status visit_types(plugin_file *file, const char *path, cov_type_visitor *visit,
                              void *context, cov_error *error) {
  const cov_plugin *entry = dlsym(file->handle, "cov_plugin_entry");
  if (!entry)
    return FAIL(error, COV_BAD_PLUGIN,
                "%s is not a Covary plugin: it does not export cov_plugin_entry (see COV_PLUGIN)",
                path);
  if (entry->abi != COV_PLUGIN_ABI)
    return FAIL(
        error, COV_BAD_PLUGIN,
        "%s was built for plugin ABI version %u, and this Covary has version %d; rebuild it", path,
        entry->abi, COV_PLUGIN_ABI);
  if (!entry->kernel_count || !entry->kernels)
    return FAIL(error, COV_BAD_PLUGIN, "%s declares no kernels", path);

  for (size_t i = 0; i < entry->kernel_count; i++) {
    cov_kernel_def def = {0};
    memcpy(&def, (const char *)entry->kernels + i * entry->kernel_size,
           entry->kernel_size < sizeof def ? entry->kernel_size : sizeof def);
    cov_type *type = NULL;
    cov_error why;
    file->holders++;
    if (type_new(&def, entry->param_size, path, plugin_release, file, &type, &why) != COV_OK)
      return FAIL(error, why.status, "%s: %s", path, why.message);
    type->bundled = file->copy.file < 0;
    cov_status status = visit(type, context, error);
    cov_type_free(type);
    TRY(status);
  }
  return COV_OK;
}

cov_status plugin_visit(const char *path, bool bundled, cov_type_visitor *visit, void *context,
                        cov_error *error) {
  char full[PATH_MAX];
  if (!realpath(path, full))
    return FAIL(error, COV_IO, "cannot open %s: %s", path, strerror(errno));
  plugin_file *file = malloc(sizeof *file);
  if (!file) return OUT_OF_MEMORY(error);
  *file = (plugin_file){.holders = 1, .copy.file = -1};
  cov_status status = open_object(file, full, bundled, error);
  if (status == COV_OK) status = visit_types(file, full, visit, context, error);
  plugin_release(file);
  return status; // NOLINT(clang-analyzer-unix.Malloc): the last of its holders frees the file
}

cov_status cov_plugin_visit(const char *path, cov_type_visitor *visit, void *context,
                            cov_error *error) {
  return plugin_visit(path, false, visit, context, error);
}
