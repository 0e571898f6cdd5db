/* The families by number. The bundled plugins are loaded when they are first asked for. */
#include "base/hash.h"
#include "base/origin.h"
#include "likelihood/host.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* In the order of cov_family. */
static const char *const bundled_names[COV_BUNDLED_FAMILIES] = {
    "gaussian",          "bernoulli", "poisson", "student", "binomial",
    "negative_binomial", "gamma",     "beta",    "tweedie", "ordinal"};

static const likelihood_ops *_Atomic bundled[COV_BUNDLED_FAMILIES];

/* The lock guards the rest, and the loading of the bundled ones. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static likelihood_ops bundled_tables[COV_BUNDLED_FAMILIES];
static plugin_file *bundled_files[COV_BUNDLED_FAMILIES];
static likelihood_ops **kept;
static size_t kept_count;

static void unlock(const int *locked) {
  (void)locked;
  pthread_mutex_unlock(&lock);
}

/* Until the end of the block. */
#define LOCKED SCOPED(unlock) const int locked __attribute__((unused)) = pthread_mutex_lock(&lock)

static cov_status load_bundled(cov_family family, cov_error *error) {
  LOCKED;
  if (bundled[family]) return COV_OK;
  cov_likelihood_def def = gaussian_likelihood;
  family_source from = {sizeof(cov_param_def),
                        .identity = hash_text(HASH_START, bundled_names[family])};
  if (family != COV_GAUSSIAN) {
    char name[128], path[ORIGIN_SIZE];
    snprintf(name, sizeof name, "%s/likelihoods/%s.so", COVARY_PLUGIN_SUBDIR,
             bundled_names[family]);
    TRY(beside_library(name, path, error));
    if (!bundled_files[family]) TRY(plugin_open(path, true, &bundled_files[family], error));
    const cov_likelihood_plugin *entry = bundled_files[family]->likelihoods;
    if (!entry) return FAIL(error, COV_BAD_PLUGIN, "%s declares no likelihoods", path);
    read_declared(&def, sizeof def, entry->likelihoods, entry->likelihood_size, 0);
    from.param_size = entry->param_size;
  }
  TRY(host_declare(&def, from, &bundled_tables[family], error));
  bundled_tables[family].traits.gaussian = family == COV_GAUSSIAN;
  bundled[family] = &bundled_tables[family];
  return COV_OK;
}

const likelihood_ops *family_ops(cov_family family) {
  size_t index = family;
  if (index < COV_BUNDLED_FAMILIES) {
    if (!bundled[index]) load_bundled(family, NULL);
    return bundled[index];
  }
  LOCKED;
  return index - COV_BUNDLED_FAMILIES < kept_count ? kept[index - COV_BUNDLED_FAMILIES] : NULL;
}

cov_status family_load(cov_family family, cov_error *error) {
  if (family_ops(family)) return COV_OK;
  if ((size_t)family < COV_BUNDLED_FAMILIES) return load_bundled(family, error);
  return FAIL(error, COV_INVALID, "unknown likelihood");
}

const cov_family_traits *cov_family_traits_of(cov_family family) {
  const likelihood_ops *ops = family_ops(family);
  return ops ? &ops->traits : NULL;
}

const char *cov_family_name(cov_family family) {
  if ((size_t)family < COV_BUNDLED_FAMILIES) return bundled_names[family];
  return family_ops(family) ? family_ops(family)->traits.name : NULL;
}

cov_family cov_family_named(const char *name) {
  for (size_t i = 0; i < COV_BUNDLED_FAMILIES; i++)
    if (strcmp(name, bundled_names[i]) == 0) return (cov_family)i;
  return COV_NO_FAMILY;
}

cov_status family_keep(const likelihood_ops *ops, cov_family *family, cov_error *error) {
  LOCKED;
  size_t index = 0;
  /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): a miss only costs a second copy */
  while (index < kept_count && memcmp(kept[index], ops, sizeof *ops) != 0) index++;
  if (index == kept_count) {
    likelihood_ops **list = reallocarray(kept, kept_count + 1, sizeof(likelihood_ops *));
    if (!list) return OUT_OF_MEMORY(error);
    kept = list;
    kept[index] = malloc(sizeof *ops);
    if (!kept[index]) return OUT_OF_MEMORY(error);
    memcpy(kept[kept_count++], ops, sizeof *ops);
  }
  *family = (cov_family)(COV_BUNDLED_FAMILIES + index);
  return COV_OK;
}

cov_family family_identified(uint64_t identity) {
  LOCKED;
  for (size_t i = 0; identity && i < kept_count; i++)
    if (kept[i]->hosted && !kept[i]->inner && kept[i]->hosted->identity == identity)
      return (cov_family)(COV_BUNDLED_FAMILIES + i);
  return COV_NO_FAMILY;
}

cov_status family_declare(const cov_likelihood_def *def, family_source from, cov_family *family,
                          cov_error *error) {
  *family = family_identified(from.identity);
  if (*family != COV_NO_FAMILY) return COV_OK;
  likelihood_ops ops;
  TRY(host_declare(def, from, &ops, error));
  cov_status status = family_keep(&ops, family, error);
  if (status != COV_OK) host_release(ops.hosted);
  return status;
}

cov_status cov_family_new(const cov_likelihood_def *def, cov_family *family, cov_error *error) {
  return family_declare(def, (family_source){sizeof(cov_param_def)}, family, error);
}

cov_status cov_family_for_classes(cov_family ordered, size_t classes, cov_family *family,
                                  cov_error *error) {
  TRY(family_load(ordered, error));
  const likelihood_ops *ops = family_ops(ordered);
  if (!ops->traits.ordered || !ops->hosted)
    return FAIL(error, COV_INVALID, "the %s likelihood has no ordered classes", ops->traits.name);
  if (classes < 2 || classes > COV_MOST_FAMILY_CLASSES)
    return FAIL(error, COV_INVALID, "the %s likelihood takes from 2 to %d classes, not %zu",
                ops->traits.name, COV_MOST_FAMILY_CLASSES, classes);
  *family = ordered;
  if (ops->traits.classes == classes) return COV_OK;
  uint64_t identity =
      hash_bytes(hash_bytes(HASH_START, &ordered, sizeof ordered), &classes, sizeof classes);
  family_source from = {sizeof(cov_param_def), ops->traits.file, identity, classes};
  return family_declare(def_of(ops), from, family, error);
}

cov_status plugin_visit_families(plugin_file *file, cov_family_visitor *visit, void *context,
                                 cov_error *error) {
  const cov_likelihood_plugin *entry = file->likelihoods;
  for (size_t i = 0; entry && i < entry->likelihood_count; i++) {
    family_source from = {entry->param_size, file->path, hash_bytes(file->identity, &i, sizeof i)};
    cov_family family = family_identified(from.identity);
    if (family == COV_NO_FAMILY) {
      cov_likelihood_def def;
      cov_error why;
      read_declared(&def, sizeof def, entry->likelihoods, entry->likelihood_size, i);
      if (family_declare(&def, from, &family, &why) != COV_OK)
        return FAIL(error, why.status, "%s: %s", file->path, why.message);
      ((hosted *)family_ops(family)->hosted)->plugin = file;
      file->holders++;
    }
    TRY(visit(family, context, error));
  }
  return COV_OK;
}

cov_status cov_plugin_visit_families(const char *path, cov_family_visitor *visit, void *context,
                                     cov_error *error) {
  SCOPED(plugin_close) plugin_file *file = NULL;
  TRY(plugin_open(path, false, &file, error));
  return plugin_visit_families(file, visit, context, error);
}
