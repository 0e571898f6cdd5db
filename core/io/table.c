/* Reading a table, stage by stage. */
#include "io/reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void note(reader *in, const char *format, ...) {
  cov_table *table = in->table;
  if (table->note_count == MOST_NOTES) {
    table->notes[MOST_NOTES - 1] = "further notes are left out";
    return;
  }
  char text[COV_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  table->notes[table->note_count++] = arena_string(&table->memory, text);
}

/* Marks the listed columns. With `chosen`, also makes them the table's, each once. */
static cov_status mark_columns(reader *in, const cov_column *all, const char *const *names,
                               bool *marked, cov_column *chosen, cov_error *error) {
  for (; names && *names; names++) {
    size_t index = 0;
    TRY(find_asked(all, in->layout.width, *names, &index, error));
    if (chosen && !marked[index]) chosen[in->table->width++] = all[index];
    marked[index] = true;
  }
  return COV_OK;
}

static cov_status choose_columns(reader *in, bool *keep_text, cov_error *error) {
  cov_table *table = in->table;
  size_t width = in->layout.width;
  cov_column *all = name_columns(in);
  bool *asked = NEW(&in->scratch, bool, width);
  table->columns = arena_copy(&table->memory, all, width, sizeof *all);
  if (!table->columns || !asked) return OUT_OF_MEMORY(error);
  if (width == 0) return COV_OK; /* no line can be cut, as collect_rows is about to report */
  if (!in->options.columns) table->width = width;
  TRY(mark_columns(in, all, in->options.columns, asked, table->columns, error));
  return mark_columns(in, all, in->options.text, keep_text, NULL, error);
}

/* Separators at the end of each line leave columns with neither a name nor a value. */
static void drop_empty_columns(reader *in) {
  cov_table *table = in->table;
  for (; !in->options.columns && table->width > 1; table->width--) {
    if (in->layout.names && *in->layout.names[table->width - 1]) return;
    for (size_t i = 0; i < table->rows; i++)
      if (*table->columns[table->width - 1].texts[i]) return;
  }
}

static cov_status read_table(reader *in, const char *path, cov_error *error) {
  cov_table *table = in->table;
  const cov_read_options *options = &in->options;
  if (options->decimal && options->decimal != '.' && options->decimal != ',')
    return FAIL(error, COV_INVALID, "decimal must be \".\" or \",\"");
  if (options->century < 0 || options->century > 9900)
    return FAIL(error, COV_INVALID, "century must be a year, such as 1950");
  TRY(source_load(&table->file, path, options, error));
  TRY(find_layout(in, error));
  const layout *shape = &in->layout;
  table->dialect = (cov_dialect){shape->separator, shape->has_decimal_point,
                                 shape->has_decimal_comma, shape->width};
  bool *keep_text = NEW(&in->scratch, bool, in->layout.width);
  if (!keep_text) return OUT_OF_MEMORY(error);
  TRY(choose_columns(in, keep_text, error));
  TRY(collect_rows(in, error));
  drop_empty_columns(in);
  for (cov_column *column = table->columns; column < table->columns + table->width; column++)
    TRY(convert_column(in, column, options->all_text || keep_text[column->position - 1], error));
  if (in->used_decimal_comma && !options->decimal) note(in, "numbers have decimal commas");
  return table->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

cov_status cov_table_read(const char *path, const cov_read_options *options, cov_table **table,
                          cov_error *error) {
  *table = NULL;
  reader in = {.table = calloc(1, sizeof *in.table)};
  if (!in.table) return OUT_OF_MEMORY(error);
  if (options) in.options = *options;
  in.comment = in.options.comment ? in.options.comment : "#";
  cov_error cause = {0};
  cov_status status = read_table(&in, path, &cause);
  arena_free(&in.scratch);
  if (status == COV_OK) {
    *table = in.table;
    return COV_OK;
  }
  cov_table_free(in.table);
  return FAIL(error, status, "%s: %s", strcmp(path, "-") ? path : "standard input", cause.message);
}

void cov_table_free(cov_table *table) {
  if (!table) return;
  source_free(&table->file);
  arena_free(&table->memory);
  free(table);
}

size_t cov_table_rows(const cov_table *table) { return table->rows; }
size_t cov_table_width(const cov_table *table) { return table->width; }
const cov_column *cov_table_columns(const cov_table *table) { return table->columns; }
const size_t *cov_table_lines(const cov_table *table) { return table->lines; }
cov_dialect cov_table_dialect(const cov_table *table) { return table->dialect; }
const char *const *cov_table_notes(const cov_table *table) { return table->notes; }
