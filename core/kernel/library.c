/* Kernel types by name. */
#include "base/origin.h"
#include "kernel/type.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cov_library {
  cov_type **types;
  size_t count;
};

static void clear(cov_library *library) {
  for (size_t i = 0; i < library->count; i++) cov_type_free(library->types[i]);
  free(library->types);
}

static cov_status append(const cov_type *type, void *context, cov_error *error) {
  cov_library *library = context;
  const cov_type *rival = cov_library_find(library, type->def.name);
  if (rival)
    return FAIL(error, COV_BAD_PLUGIN, "the kernel name '%s' is claimed by both %s and %s",
                type->def.name, rival->file ? rival->file : "a definition in this program",
                type->file ? type->file : "this definition");
  cov_type **types = reallocarray(library->types, library->count + 1, sizeof(cov_type *));
  if (!types) return OUT_OF_MEMORY(error);
  library->types = types;
  types[library->count++] = cov_type_retain(type);
  return COV_OK;
}

static bool replaces(const cov_type *fresh, const cov_type *old) {
  if (fresh->file && old->file) return strcmp(fresh->file, old->file) == 0;
  return !fresh->file && !old->file && strcmp(fresh->def.name, old->def.name) == 0;
}

/* Builds the new list aside, so that a clash changes nothing. */
static cov_status merge(cov_library *library, const cov_library *fresh, cov_error *error) {
  SCOPED(clear) cov_library merged = {0};
  for (size_t i = 0; i < library->count; i++)
    if (!replaces(fresh->types[0], library->types[i]))
      TRY(append(library->types[i], &merged, error));
  for (size_t i = 0; i < fresh->count; i++) TRY(append(fresh->types[i], &merged, error));
  cov_library old = *library;
  *library = merged;
  merged = old;
  return COV_OK;
}

static cov_status load(cov_library *library, const char *path, bool bundled, cov_error *error) {
  SCOPED(clear) cov_library fresh = {0};
  TRY(plugin_visit(path, bundled, append, &fresh, error));
  return merge(library, &fresh, error);
}

static int is_plugin(const struct dirent *entry) {
  const char *ending = strrchr(entry->d_name, '.');
  return entry->d_name[0] != '.' && ending && strcmp(ending, ".so") == 0;
}

static cov_status load_folder(cov_library *library, const char *folder, bool bundled,
                              cov_error *error) {
  struct dirent **entries = NULL;
  int count = scandir(folder, &entries, is_plugin, versionsort);
  if (count < 0 && (bundled || errno != ENOENT))
    return FAIL(error, COV_IO, "cannot read the plugin folder %s: %s", folder, strerror(errno));
  cov_status first = COV_OK;
  for (int i = 0; i < count; i++) {
    char path[ORIGIN_SIZE + NAME_MAX + 1];
    snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
    cov_status status = load(library, path, bundled, first == COV_OK ? error : NULL);
    if (first == COV_OK) first = status;
    free(entries[i]);
  }
  free(entries);
  return first;
}

static cov_status load_bundled(cov_library *library, cov_error *error) {
  char folder[ORIGIN_SIZE];
  TRY(beside_library(COVARY_PLUGIN_SUBDIR, folder, error));
  return load_folder(library, folder, true, error);
}

cov_status cov_library_new(cov_library **library, cov_error *error) {
  cov_library *made = calloc(1, sizeof *made);
  if (!made) return OUT_OF_MEMORY(error);
  cov_status status = load_bundled(made, error);
  if (status == COV_OK)
    *library = made;
  else
    cov_library_free(made);
  return status;
}

void cov_library_free(cov_library *library) {
  if (library) clear(library);
  free(library);
}

cov_status cov_library_load(cov_library *library, const char *path, cov_error *error) {
  return load(library, path, false, error);
}

cov_status cov_library_load_folders(cov_library *library, const char *folders, cov_error *error) {
  SCRATCH(scratch);
  char *list = arena_string(&scratch, folders ? folders : ""), *rest = NULL;
  if (!list) return OUT_OF_MEMORY(error);
  cov_status first = COV_OK;
  for (char *folder = strtok_r(list, ":", &rest); folder; folder = strtok_r(NULL, ":", &rest)) {
    cov_status status = load_folder(library, folder, false, first == COV_OK ? error : NULL);
    if (first == COV_OK) first = status;
  }
  return first;
}

cov_status cov_library_add(cov_library *library, const cov_type *type, cov_error *error) {
  return merge(library, &(cov_library){.types = (cov_type **)&type, .count = 1}, error);
}

const cov_type *cov_library_find(const cov_library *library, const char *name) {
  for (size_t i = 0; i < library->count; i++)
    if (strcmp(library->types[i]->def.name, name) == 0) return library->types[i];
  return NULL;
}

const cov_type *cov_library_at(const cov_library *library, size_t index) {
  return index < library->count ? library->types[index] : NULL;
}
