/* From a table's labels and its columns of outputs to the numbers that a model takes. */
#include "base/arena.h"
#include "base/hash.h"

#include <covary/levels.h>
#include <covary/spelling.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A hash table of positions in a list of labels, from 1. It is at most half full. */
typedef struct label_index {
  const char *const *labels;
  size_t *slots, size;
} label_index;

static label_index index_new(const char *const *labels, size_t most, arena *memory) {
  return (label_index){labels, NEW(memory, size_t, 2 * most + 1), 2 * most + 1};
}

/* The label's slot, or the empty one in which it belongs. */
static size_t *slot_of(label_index index, const char *label) {
  size_t at = hash_text(HASH_START, label) % index.size;
  while (index.slots[at] && strcmp(index.labels[index.slots[at] - 1], label) != 0)
    at = (at + 1) % index.size;
  return &index.slots[at];
}

static int by_bytes(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

cov_status cov_levels_find(const char *const *labels, size_t count, const char **levels,
                           size_t *level_count, cov_error *error) {
  SCRATCH(scratch);
  label_index index = index_new(labels, count, &scratch);
  if (!index.slots) return OUT_OF_MEMORY(error);
  *level_count = 0;
  for (size_t i = 0; i < count; i++) {
    size_t *slot = slot_of(index, labels[i]);
    if (*slot) continue;
    *slot = i + 1;
    levels[(*level_count)++] = labels[i];
  }
  if (count) qsort(levels, *level_count, sizeof *levels, by_bytes);
  return COV_OK;
}

cov_status cov_levels_code(const cov_variable *variable, const char *const *labels, size_t count,
                           double *codes, cov_error *error) {
  SCRATCH(scratch);
  label_index index = index_new(variable->levels, variable->level_count, &scratch);
  if (!index.slots) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < variable->level_count; k++) *slot_of(index, variable->levels[k]) = k + 1;
  for (size_t i = 0; i < count; i++) {
    size_t level = *slot_of(index, labels[i]);
    if (!level && *labels[i])
      return FAIL(error, COV_INVALID, "row %zu has %s '%.100s', which the model has not seen; %s",
                  i + 1, variable->name ? variable->name : "the level", labels[i],
                  cov_spelling_hint(labels[i], variable->levels, variable->level_count).text);
    codes[i] = level ? (double)level : NAN;
  }
  return COV_OK;
}

size_t cov_outputs_stack(cov_wide_rows wide, double *x, double *y, double *errors,
                         size_t *sources) {
  size_t row = 0;
  for (size_t k = 0; k < wide.output_count; k++) {
    const cov_output_column *output = &wide.outputs[k];
    for (size_t i = 0; i < wide.count; i++) {
      if (isnan(output->y[i]) || (output->errors && isnan(output->errors[i]))) continue;
      for (size_t j = 0; x && j <= wide.width; j++)
        *x++ = j == wide.output_input ? output->level
                                      : wide.x[i * wide.width + j - (j > wide.output_input)];
      if (y) y[row] = output->y[i];
      if (errors) errors[row] = output->errors ? output->errors[i] : 0;
      if (sources) sources[row] = i;
      row++;
    }
  }
  return row;
}
