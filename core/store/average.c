#include "store/average.h"

#include "kernel/derived.h"
#include "model/average.h"

#include <string.h>

/* For each parameter, its name and its values. A name need not be UTF-8, and so cannot be a key. */
static json_t *rows_to_json(writer *w, const params *table, value_rows rows) {
  json_t *json = json_array();
  for (size_t i = 0; i < table->count; i++) {
    json_t *entry = push(w, json, json_object());
    put_text(w, entry, "name", table->list[i].name);
    json_t *list = put(w, entry, "values", json_array());
    for (size_t k = 0; k < rows.count; k++)
      push(w, list, json_real(rows.values[k * table->count + i]));
  }
  return json;
}

cov_status average_write(writer *w, const cov_model *m, json_t *document, cov_error *error) {
  cov_average sets;
  TRY(cov_model_average(m, &sets, error));
  if (sets.outcome == COV_AVERAGING_OFF || m->composite) return COV_OK;
  json_t *json = put(w, document, "average", json_object());
  put_text(w, json, "outcome", cov_averaging_name(sets.outcome));
  put(w, json, "change", number_to_json(sets.change));
  if (sets.count == 0) return COV_OK;
  put(w, json, "weights", numbers_to_json(w, sets.weights, sets.count));
  put(w, json, "sets", rows_to_json(w, &m->params, (value_rows){sets.values, sets.count}));
  put(w, json, "maxima", rows_to_json(w, &m->params, m->average->maxima));
  return COV_OK;
}

static cov_status read_rows(reader r, json_t *json, const char *what, const cov_model *m,
                            value_rows *rows) {
  const params *table = &m->params;
  size_t count = json_array_size(json_object_get(json_array_get(json, 0), "values"));
  if (count == 0 || count > MOST_SETS || json_array_size(json) != table->count)
    return DAMAGED(r, "%s need from 1 to %d values of each parameter", what, MOST_SETS);
  double *values = NUMBERS(r.memory, count * table->count);
  bool *seen = NEW(r.memory, bool, table->count);
  if (r.memory->failed) return OUT_OF_MEMORY(r.error);
  for (size_t entry = 0; entry < table->count; entry++) {
    json_t *text, *list;
    const char *name;
    const double *own;
    TRY(unpack(r, json_array_get(json, entry), what, "{so so}", "name", &text, "values", &list));
    TRY(read_text(r, text, "a parameter's name", &name));
    TRY(read_numbers(r, list, what, count, &own));
    size_t i = params_find(table, name);
    if (i == table->count || seen[i]) return DAMAGED(r, "%s have a stray '%.100s'", what, name);
    seen[i] = true;
    for (size_t k = 0; k < count; k++) {
      if (!isfinite(own[k]) || !param_def_admits(&table->list[i].def, own[k]))
        return DAMAGED(r, "%s have a value that '%.100s' cannot take", what, name);
      values[k * table->count + i] = own[k];
    }
  }
  for (size_t k = 0; k < count; k++) params_derive(table, values + k * table->count);
  *rows = (value_rows){values, count};
  return COV_OK;
}

static cov_status read_sets(reader r, json_t *json, json_t *weights, const cov_model *m,
                            cov_average *sets) {
  const double rounding = 1e-9;
  value_rows rows;
  TRY(read_rows(r, json, "the sets of parameters", m, &rows));
  if (!weights) return DAMAGED(r, "the sets of parameters have no weights");
  TRY(read_numbers(r, weights, "the sets' weights", rows.count, &sets->weights));
  double total = 0;
  for (size_t k = 0; k < rows.count; k++) total += sets->weights[k] > 0 ? sets->weights[k] : NAN;
  if (!(fabs(total - 1) < rounding))
    return DAMAGED(r, "the sets' weights must be positive, and add up to 1");
  sets->count = rows.count;
  sets->values = rows.values;
  return COV_OK;
}

cov_status average_read(reader r, json_t *json, cov_model *m) {
  if (!json) return COV_OK;
  const char *word, *words[COV_AVERAGING_FAILED + 2];
  for (size_t i = 0; i < sizeof words / sizeof *words; i++)
    words[i] = cov_averaging_name((cov_averaging)i);
  json_t *change, *weights = NULL, *values = NULL, *starts = NULL;
  size_t outcome;
  TRY(unpack(r, json, "the average", "{ss so s?o s?o s?o}", "outcome", &word, "change", &change,
             "weights", &weights, "sets", &values, "maxima", &starts));
  TRY(read_word(r, word, "the average's outcome", words, &outcome));
  cov_average sets = {(cov_averaging)outcome};
  TRY(read_number(r, change, "the average's change", &sets.change));
  if (model_rows(m) == 0 || m->spec.noise.kernel) return DAMAGED(r, "it cannot have an average");
  value_rows maxima = {m->params.values, 1};
  if (sets.outcome == COV_AVERAGING_USED) {
    TRY(read_sets(r, values, weights, m, &sets));
    TRY(read_rows(r, starts, "the maxima", m, &maxima));
  }
  /* Values that were edited in the file are as if they had been set. */
  if (memcmp(maxima.values, m->params.values, m->params.count * sizeof(double)) != 0) return COV_OK;
  return average_attach(m, maxima, NULL, sets, r.error);
}
