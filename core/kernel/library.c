/* Kernel types and likelihoods by name. */
#include "base/origin.h"
#include "kernel/type.h"
#include "likelihood/host.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct cov_library {
  cov_type **types;
  size_t count;
  cov_family *families; /* besides the bundled ones */
  size_t family_count;
};

static void clear(cov_library *library) {
  for (size_t i = 0; i < library->count; i++) cov_type_free(library->types[i]);
  free(library->types);
  free(library->families);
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

static cov_status append_family(cov_family family, void *context, cov_error *error) {
  cov_library *library = context;
  const cov_family_traits *fresh = cov_family_traits_of(family);
  cov_family rival = cov_library_find_family(library, fresh->name);
  if (rival < COV_BUNDLED_FAMILIES)
    return FAIL(error, COV_BAD_PLUGIN, "'%s' is the name of a bundled likelihood; choose another",
                fresh->name);
  if (rival != COV_NO_FAMILY) {
    const char *file = cov_family_traits_of(rival)->file;
    return FAIL(error, COV_BAD_PLUGIN, "the likelihood name '%s' is claimed by both %s and %s",
                fresh->name, file ? file : "a definition in this program",
                fresh->file ? fresh->file : "this definition");
  }
  cov_family *families = reallocarray(library->families, library->family_count + 1, sizeof family);
  if (!families) return OUT_OF_MEMORY(error);
  library->families = families;
  families[library->family_count++] = family;
  return COV_OK;
}

/* All that came from a file is replaced by its present contents, and a definition by another of
 * the same name. `name` is that of a fresh definition of the old one's kind, or null. */
static bool replaces(const char *file, const char *name, const char *old_file,
                     const char *old_name) {
  if (file && old_file) return strcmp(file, old_file) == 0;
  return name && !file && !old_file && strcmp(name, old_name) == 0;
}

/* Builds the new lists aside, so that a clash changes nothing. */
static cov_status merge(cov_library *library, const cov_library *fresh, const char *file,
                        cov_error *error) {
  SCOPED(clear) cov_library merged = {0};
  const char *type_name = fresh->count ? fresh->types[0]->def.name : NULL;
  const char *family_name = fresh->family_count ? cov_family_name(fresh->families[0]) : NULL;
  for (size_t i = 0; i < library->count; i++)
    if (!replaces(file, type_name, library->types[i]->file, library->types[i]->def.name))
      TRY(append(library->types[i], &merged, error));
  for (size_t i = 0; i < fresh->count; i++) TRY(append(fresh->types[i], &merged, error));
  for (size_t i = 0; i < library->family_count; i++) {
    const cov_family_traits *old = cov_family_traits_of(library->families[i]);
    if (!replaces(file, family_name, old->file, old->name))
      TRY(append_family(library->families[i], &merged, error));
  }
  for (size_t i = 0; i < fresh->family_count; i++)
    TRY(append_family(fresh->families[i], &merged, error));
  cov_library old = *library;
  *library = merged;
  merged = old;
  return COV_OK;
}

static cov_status load(cov_library *library, const char *path, bool bundled, cov_error *error) {
  SCOPED(plugin_close) plugin_file *file = NULL;
  SCOPED(clear) cov_library fresh = {0};
  TRY(plugin_open(path, bundled, &file, error));
  TRY(plugin_visit(file, append, &fresh, error));
  TRY(plugin_visit_families(file, append_family, &fresh, error));
  return merge(library, &fresh, file->path, error);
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

cov_status cov_library_copy(const cov_library *library, cov_library **copy, cov_error *error) {
  cov_library *made = calloc(1, sizeof *made);
  if (!made) return OUT_OF_MEMORY(error);
  cov_status status = merge(made, library, NULL, error);
  if (status == COV_OK)
    *copy = made;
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
  return merge(library, &(cov_library){.types = (cov_type **)&type, .count = 1}, type->file, error);
}

cov_status cov_library_add_family(cov_library *library, cov_family family, cov_error *error) {
  TRY(family_load(family, error));
  return merge(library, &(cov_library){.families = &family, .family_count = 1},
               cov_family_traits_of(family)->file, error);
}

cov_family cov_library_find_family(const cov_library *library, const char *name) {
  for (size_t i = 0; library && i < library->family_count; i++)
    if (strcmp(cov_family_name(library->families[i]), name) == 0) return library->families[i];
  return cov_family_named(name);
}

cov_family cov_library_family_at(const cov_library *library, size_t index) {
  if (index < COV_BUNDLED_FAMILIES) return (cov_family)index;
  index -= COV_BUNDLED_FAMILIES;
  return library && index < library->family_count ? library->families[index] : COV_NO_FAMILY;
}

const cov_type *cov_library_find(const cov_library *library, const char *name) {
  for (size_t i = 0; i < library->count; i++)
    if (strcmp(library->types[i]->def.name, name) == 0) return library->types[i];
  return NULL;
}

const cov_type *cov_library_at(const cov_library *library, size_t index) {
  return index < library->count ? library->types[index] : NULL;
}
