/* Finds the process that a mix applies to, the input of its derivative, and the weight to hold. */
#include "kernel/functional/functional.h"
#include "kernel/functional/integrals.h"
#include "kernel/functional/mix.h"

#include <string.h>

bool covariance_has_mix(const covariance *cov) {
  for (size_t i = 0; i < cov->leaf_count; i++)
    if (leaf_is_mix(cov->leaves[i])) return true;
  return false;
}

static const leaf *find_mix(const node *n) {
  const leaf *found = leaf_is_mix(n->leaf) ? n->leaf : NULL;
  for (size_t i = 0; !found && i < n->part_count; i++) found = find_mix(n->parts[i]);
  return found;
}

/* Whether some leaf sees the column as a quantity, and not as levels. */
static bool measures(const node *n, size_t index) {
  bool found = n->leaf && !n->leaf->entries && node_sees(n, index);
  for (size_t i = 0; i < n->part_count; i++) found |= measures(n->parts[i], index);
  return found;
}

static cov_status choose_input(const covariance *cov, leaf *mix, const node *process,
                               const size_t *seen, size_t seen_count, cov_error *error) {
  size_t given = (size_t)mix->p[MIX_ALONG], found = 0;
  for (size_t i = 0; i < seen_count; i++) {
    if (given && i + 1 != given) continue;
    if (seen[i] == mix->columns[0] || !measures(process, seen[i])) continue;
    mix->along = seen[i];
    found++;
  }
  if (found > 1)
    return FAIL(error, COV_INVALID,
                "%s: the process has %zu inputs, so give the position of the one that its "
                "derivative is along, as in %s{along=1}",
                mix->label, found, mix->def->name);
  if (found == 1) return derivatives_reach(cov, process, mix->along, error);
  if (given)
    return FAIL(error, COV_INVALID, "%s: along is %zu, but the other factors see no such input",
                mix->label, given);
  return FAIL(
      error, COV_INVALID,
      "%s needs a factor that has a derivative along one of the inputs, as in matern52 * %s; "
      "none reaches through a warp",
      mix->label, mix->def->name);
}

static bool has_free_variance(const covariance *cov, const node *n) {
  if (n->leaf) return is_fitted(cov, n->leaf->variance);
  size_t count = 0;
  for (size_t i = 0; i < n->part_count; i++) count += has_free_variance(cov, n->parts[i]);
  return n->kind == NODE_SUM ? count == n->part_count : count > 0;
}

/* Weights times a variance are not identifiable, so one weight is held. The best is that of an
 * output which is the process alone, since the others' may be next to nothing. */
static void hold_weight(const leaf *mix, params *table) {
  size_t levels = mix->setup.levels, held = NO_PARAM;
  const size_t *slots = mix->slots + MIX_WEIGHTS;
  bool is_alone = false;
  for (size_t k = 0; k < 2 * levels; k++) {
    const cov_param *spec = &table->list[slots[k]].spec;
    if (table->values[slots[k]] == 0) continue;
    if (spec->fixed) return;
    bool alone = k < levels && table->list[slots[k + levels]].spec.fixed;
    if (!param_is_plain(spec) || is_alone || (held != NO_PARAM && !alone)) continue;
    held = slots[k];
    is_alone = alone;
  }
  if (held == NO_PARAM) return;
  table->list[held].spec = (cov_param)COV_FIXED(table->values[held]);
  table->list[held].implied = true;
}

cov_status mix_bind(const covariance *cov, params *table, const size_t *seen, size_t seen_count,
                    node **factors, size_t *count, cov_error *error) {
  size_t place = 0;
  while (place < *count && !leaf_is_mix(factors[place]->leaf)) place++;
  for (size_t i = 0; i < *count; i++) {
    const leaf *inner = i == place ? NULL : find_mix(factors[i]);
    if (!inner) continue;
    return FAIL(error, COV_INVALID,
                "%s must be a factor of the whole product, and its only one of that kind; multiply "
                "out the brackets around it",
                inner->label);
  }
  if (place == *count) return COV_OK;
  node *mix = factors[place];
  memmove(factors + place, factors + place + 1, (*count - place - 1) * sizeof(node *));
  factors[0] = node_product(table->memory, factors, *count - 1);
  if (table->memory->failed) return OUT_OF_MEMORY(error);
  factors[1] = mix;
  *count = 2;
  if (has_free_variance(cov, factors[0]) || has_free_variance(cov, mix))
    hold_weight(mix->leaf, table);
  return choose_input(cov, mix->leaf, factors[0], seen, seen_count, error);
}
