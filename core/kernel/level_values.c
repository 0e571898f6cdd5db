#include "kernel/level_values.h"

#include "formula/token.h"

const level_values *level_values_of(level_values **list, size_t input, const cov_variable *variable,
                                    size_t *columns, arena *memory) {
  for (const level_values *known = *list; known; known = known->next)
    if (known->input == input) return known;
  level_values made = {*list, input, *columns, variable->level_count,
                       NUMBERS(memory, variable->level_count)};
  for (size_t k = 0; made.values && k < made.count; k++) {
    bool is_negative = *variable->levels[k] == '-';
    token t = token_read(variable->levels[k] + is_negative, false);
    if (t.kind != TOKEN_NUMBER || t.start[t.length] || !isfinite(t.number)) return NULL;
    made.values[k] = is_negative ? -t.number : t.number;
  }
  level_values *kept = arena_copy(memory, &made, 1, sizeof made);
  if (memory->failed || !kept) return NULL;
  ++*columns;
  return *list = kept;
}

/* The model refuses a row whose level is none of the input's. */
void level_values_write(const level_values *list, points *set, size_t row) {
  for (; list; list = list->next) {
    double level = clamp(column(set, list->input)[row], 1, (double)list->count);
    column(set, list->column)[row] = list->values[(size_t)level - 1];
  }
}

size_t level_values_source(const level_values *list, size_t index) {
  while (list && list->column != index) list = list->next;
  return list ? list->input : index;
}
