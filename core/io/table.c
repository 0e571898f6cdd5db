/* Reading a table, stage by stage. */
#include "io/cells.h"
#include "io/gis.h"
#include "io/reader.h"

#include <math.h>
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

static cov_status choose_columns(reader *in, column_wishes *wishes, cov_error *error) {
  cov_table *table = in->table;
  size_t width = in->layout.width, j = 0;
  cov_column *all = name_columns(in);
  bool *is_chosen = NEW(&in->scratch, bool, width);
  table->columns = arena_copy(&table->memory, all, width, sizeof *all);
  table->origins = NEW(&table->memory, cov_column_origin, width);
  if (!table->columns || !table->origins || !is_chosen) return OUT_OF_MEMORY(error);
  if (width == 0) return COV_OK; /* no line can be cut, as collect_rows is about to report */
  if (!in->options.columns) table->width = width;
  for (const char *const *name = in->options.columns; name && *name; name++) {
    cov_status status = find_asked(all, width, *name, &j, error);
    if (status == COV_INVALID && in->options.lacks_column)
      *in->options.lacks_column = cov_find_column(all, width, *name, &j) == 0;
    TRY(status);
    if (!is_chosen[j]) table->columns[table->width++] = all[j];
    is_chosen[j] = true;
  }
  for (const char *const *name = in->options.text; name && *name; name++) {
    TRY(find_asked(all, width, *name, &j, error));
    wishes[j].text = true;
  }
  for (const char *const *name = in->options.numbers; name && *name; name++) {
    TRY(find_asked(all, width, *name, &j, error));
    wishes[j].numbers = true;
  }
  return COV_OK;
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

static cov_status read_table(reader *in, const char *path, cov_gis_file *gis_file,
                             cov_error *error) {
  cov_table *table = in->table;
  const cov_read_options *options = &in->options;
  if (options->decimal && options->decimal != '.' && options->decimal != ',')
    return FAIL(error, COV_INVALID, "decimal must be \".\" or \",\"");
  if (options->century < 0 || options->century > 9900)
    return FAIL(error, COV_INVALID, "century must be a year, such as 1950");
  if (options->flags && strpbrk(options->flags, "0123456789.,+-"))
    return FAIL(error, COV_INVALID, "flags cannot hold a digit, a sign or a decimal mark");
  for (const char *const *word = options->keep_value; word && *word; word++)
    if (isnan(number_in_option(*word)))
      return FAIL(error, COV_INVALID, "keep_value= takes numbers, not '%s'",
                  excerpt_of(*word).text);
  if (options->crs && !gis_file)
    return FAIL(error, COV_INVALID, "crs= is for a GIS file; for a table, give it to the model");
  if (!gis_file) TRY(source_load(&table->file, path, options, error));
  TRY(gis_file ? find_gis_layout(in, gis_file, error) : find_layout(in, error));
  const layout *shape = &in->layout;
  table->dialect = (cov_dialect){shape->separator, shape->has_decimal_point,
                                 shape->has_decimal_comma, shape->width};
  column_wishes *wishes = NEW(&in->scratch, column_wishes, shape->width);
  if (!wishes) return OUT_OF_MEMORY(error);
  TRY(choose_columns(in, wishes, error));
  TRY(gis_file ? collect_gis_rows(in, gis_file, error) : collect_rows(in, error));
  drop_empty_columns(in);
  size_t index_columns = count_index_columns(shape);
  for (size_t j = 0; j < table->width; j++) {
    size_t position = table->columns[j].position;
    if (table->origins[j].is_east || table->origins[j].is_north) continue;
    table->origins[j].is_index = position <= index_columns;
    if (table->origins[j].is_index && !options->columns)
      note(in, "column %zu has no name, so it is an index, and no input unless it is asked for",
           position);
    TRY(convert_column(in, j, wishes[position - 1], error));
  }
  if (in->used_decimal_comma && !options->decimal) note(in, "numbers have decimal commas");
  return table->memory.failed || in->scratch.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

cov_status cov_table_read(const char *path, const cov_read_options *options, cov_table **table,
                          cov_error *error) {
  *table = NULL;
  SCOPED(gis_release) cov_gis_file *gis_file = NULL;
  if (cov_is_gis_table(path) && !(options && options->contents))
    TRY(cov_gis_open(path, &gis_file, error));
  reader in = {.table = calloc(1, sizeof *in.table)};
  if (!in.table) return OUT_OF_MEMORY(error);
  if (options) in.options = *options;
  in.comment = in.options.comment ? in.options.comment : "#";
  cov_error cause = {0};
  cov_status status = read_table(&in, path, gis_file, &cause);
  arena_free(&in.scratch);
  if (status == COV_OK) {
    *table = in.table;
    return COV_OK;
  }
  cov_table_free(in.table);
  if (gis_file && strncmp(cause.message, path, strlen(path)) == 0)
    return FAIL(error, status, "%s", cause.message);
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
const cov_column_origin *cov_table_origins(const cov_table *table) { return table->origins; }
const size_t *cov_table_lines(const cov_table *table) { return table->lines; }
cov_dialect cov_table_dialect(const cov_table *table) { return table->dialect; }
const char *const *cov_table_notes(const cov_table *table) { return table->notes; }
