/* Opening a shared object and reading the declarations that it exports. */
#include "kernel/type.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct plugin_file {
  atomic_size_t holders;
  void *handle;
  int copy;           /* the private copy, or -1 */
  char copy_path[32]; /* the name that the loader knows the copy by */
} plugin_file;

static void plugin_release(void *owner) {
  plugin_file *file = owner;
  if (--file->holders > 0) return;
  if (file->handle) dlclose(file->handle);
  if (file->copy >= 0) {
    /* Some objects refuse to unload. The loader would hand such a one back for the next copy
     * that had the same descriptor, so that descriptor stays taken. */
    void *lingering = dlopen(file->copy_path, RTLD_NOW | RTLD_NOLOAD);
    if (lingering)
      dlclose(lingering);
    else
      close(file->copy);
  }
  free(file);
}

/* dlopen dies of SIGBUS on a file that was cut short, so its segments are measured first. */
static cov_status check_object(int source, const char *path, off_t *size, cov_error *error) {
  struct stat about;
  ElfW(Ehdr) header;
  if (fstat(source, &about) != 0 || !S_ISREG(about.st_mode) ||
      pread(source, &header, sizeof header, 0) != sizeof header ||
      memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return FAIL(error, COV_BAD_PLUGIN, "%s is not a Covary plugin: it is not a shared object",
                path);
  for (size_t i = 0; i < header.e_phnum; i++) {
    ElfW(Phdr) segment;
    off_t place = (off_t)(header.e_phoff + i * sizeof segment);
    if (pread(source, &segment, sizeof segment, place) != sizeof segment ||
        segment.p_offset + segment.p_filesz > (size_t)about.st_size)
      return FAIL(error, COV_BAD_PLUGIN, "%s is not a Covary plugin: the file is cut short", path);
  }
  *size = about.st_size;
  return COV_OK;
}

static cov_status make_copy(plugin_file *file, int source, off_t size, const char *path,
                            cov_error *error) {
  file->copy = memfd_create("covary-plugin", MFD_CLOEXEC);
  snprintf(file->copy_path, sizeof file->copy_path, "/proc/self/fd/%d", file->copy);
  if (file->copy < 0 || sendfile(file->copy, source, NULL, (size_t)size) != size)
    return FAIL(error, COV_IO, "cannot load %s: %s", path, strerror(errno));
  return COV_OK;
}

static cov_status open_object(plugin_file *file, const char *path, bool bundled, cov_error *error) {
  int source = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (source < 0) return FAIL(error, COV_IO, "cannot open %s: %s", path, strerror(errno));
  off_t size = 0;
  cov_status status = check_object(source, path, &size, error);
  if (status == COV_OK && !bundled) status = make_copy(file, source, size, path, error);
  close(source);
  TRY(status);

  const char *name = bundled ? path : file->copy_path;
  file->handle = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (file->handle) return COV_OK;
  const char *why = dlerror();
  if (strncmp(why, name, strlen(name)) == 0) why += strlen(name) + strlen(": ");
  return FAIL(error, COV_BAD_PLUGIN, "%s cannot be loaded as a plugin: %s", path, why);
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
    type->bundled = file->copy < 0;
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
  *file = (plugin_file){.holders = 1, .copy = -1};
  cov_status status = open_object(file, full, bundled, error);
  if (status == COV_OK) status = visit_types(file, full, visit, context, error);
  plugin_release(file);
  return status; // NOLINT(clang-analyzer-unix.Malloc): the last of its holders frees the file
}

cov_status cov_plugin_visit(const char *path, cov_type_visitor *visit, void *context,
                            cov_error *error) {
  return plugin_visit(path, false, visit, context, error);
}
