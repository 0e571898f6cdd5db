#include "plugin/file.h"

#include "base/hash.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void plugin_release(void *owner) {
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

static cov_status check_entry(const char *path, uint32_t abi, bool declares, const char *what,
                              cov_error *error) {
  if (abi != COV_PLUGIN_ABI)
    return FAIL(
        error, COV_BAD_PLUGIN,
        "%s was built for plugin ABI version %u, and this Covary has version %d; rebuild it", path,
        abi, COV_PLUGIN_ABI);
  return declares ? COV_OK : FAIL(error, COV_BAD_PLUGIN, "%s declares no %s", path, what);
}

static cov_status find_entries(plugin_file *file, cov_error *error) {
  const char *path = file->path;
  const cov_plugin *k = file->kernels = dlsym(file->handle, "cov_plugin_entry");
  const cov_likelihood_plugin *l = file->likelihoods = dlsym(file->handle, "cov_likelihood_entry");
  if (!k && !l)
    return FAIL(error, COV_BAD_PLUGIN,
                "%s is not a Covary plugin: it does not export cov_plugin_entry (see COV_PLUGIN) "
                "or cov_likelihood_entry (see COV_LIKELIHOOD_PLUGIN)",
                path);
  if (k) TRY(check_entry(path, k->abi, k->kernel_count && k->kernels, "kernels", error));
  if (l)
    TRY(check_entry(path, l->abi, l->likelihood_count && l->likelihoods, "likelihoods", error));
  return COV_OK;
}

static uint64_t identify(const plugin_file *file) {
  uint64_t hash = hash_text(HASH_START, file->path);
  char bytes[4096];
  ssize_t size = 0;
  for (off_t at = 0;
       !is_bundled(file) && (size = pread(file->copy.file, bytes, sizeof bytes, at)) > 0;
       at += size)
    hash = hash_bytes(hash, bytes, (size_t)size);
  return hash;
}

cov_status plugin_open(const char *path, bool bundled, plugin_file **file, cov_error *error) {
  SCOPED(plugin_close) plugin_file *made = malloc(sizeof *made);
  if (!made) return OUT_OF_MEMORY(error);
  *made = (plugin_file){.holders = 1, .copy.file = -1};
  /* NOLINTBEGIN(clang-analyzer-unix.Malloc): the last of its holders frees the file */
  if (!realpath(path, made->path))
    return FAIL(error, COV_IO, "cannot open %s: %s", path, strerror(errno));
  TRY(open_object(made, made->path, bundled, error));
  TRY(find_entries(made, error));
  /* NOLINTEND(clang-analyzer-unix.Malloc) */
  made->identity = identify(made);
  *file = made;
  made = NULL;
  return COV_OK;
}
