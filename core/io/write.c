/* Writing columns as CSV. */
#include "io/write.h"

#include "base/arena.h"
#include "io/atomic_file.h"
#include "io/cells.h"
#include "io/dates.h"
#include "io/decimal.h"

#include <math.h>
#include <string.h>

/* csv_fwrite will not do, as it quotes every cell and cannot add the guarding apostrophe. */
static void write_text(FILE *stream, const char *text, bool quote) {
  quote = quote || *text == '#' || strpbrk(text, ",;|\"\t\r\n");
  if (quote) putc_unlocked('"', stream);
  if (is_formula(text)) putc_unlocked('\'', stream);
  for (; *text; text++) {
    if (*text == '"') putc_unlocked('"', stream);
    putc_unlocked(*text, stream);
  }
  if (quote) putc_unlocked('"', stream);
}

void cov_cell_write(FILE *stream, const char *text, char separator) {
  /* Between blanks, an empty cell needs quotes to be seen. */
  write_text(stream, text, *text ? strchr(text, separator) != NULL : separator == ' ');
}

/* Quotes tell the reader that names such as 2024 are not data. */
static void write_header(FILE *stream, const csv_table *table) {
  bool quote = table->width == 1 && strchr(table->columns[0].name, ' ');
  for (size_t j = 0; j < table->width; j++)
    quote = quote || is_value(table->columns[j].name) || is_limit(table->columns[j].name) ||
            is_gap(table->columns[j].name, NULL);
  for (size_t j = 0; j < table->width; j++) {
    write_text(stream, table->columns[j].name, quote);
    putc_unlocked(j + 1 < table->width ? table->separator : '\n', stream);
  }
}

static bool has_gap(const cov_column *column, size_t row) {
  return column->kind == COV_COLUMN_TEXT ? !*column->texts[row] : isnan(column->numbers[row]);
}

static void write_cell(FILE *stream, const csv_table *table, size_t row, size_t j) {
  const cov_column *column = &table->columns[j];
  if (column->kind == COV_COLUMN_TEXT)
    write_text(stream, column->texts[row], table->width == 1 && strchr(column->texts[row], ' '));
  else if (column->kind == COV_COLUMN_DATES)
    fputs_unlocked(date_format(column->numbers[row], table->with_time[j]).text, stream);
  else
    fputs_unlocked(decimal_format(column->numbers[row]).text, stream);
}

static void write_row(FILE *stream, const csv_table *table, size_t row) {
  size_t gaps = 0;
  while (gaps < table->width && has_gap(&table->columns[gaps], row)) gaps++;
  for (size_t j = 0; j < table->width; j++) {
    /* A row of nothing but gaps would otherwise be skipped as empty when it is read. */
    if (gaps == table->width)
      fputs_unlocked("\"\"", stream);
    else if (!has_gap(&table->columns[j], row))
      write_cell(stream, table, row, j);
    putc_unlocked(j + 1 < table->width ? table->separator : '\n', stream);
  }
}

void csv_table_write(FILE *stream, const csv_table *table) {
  flockfile(stream);
  if (table->columns[0].name) write_header(stream, table);
  for (size_t i = 0; i < table->rows && !ferror_unlocked(stream); i++) write_row(stream, table, i);
  funlockfile(stream);
}

static cov_status write_csv_table(FILE *stream, const void *context, cov_error *error) {
  (void)error;
  csv_table_write(stream, context);
  return COV_OK;
}

static const char *ending_of(const char *path) {
  const char *point = strrchr(path, '.');
  return point ? point + 1 : "";
}

char separator_for(const char *path) { return is_one_of(ending_of(path), "tsv|tab") ? '\t' : ','; }

cov_status cov_table_check_path(const char *path, cov_error *error) {
  const char *ending = ending_of(path);
  bool is_raster = is_one_of(ending, "asc|tif|tiff|gtiff|geotiff|nc|nc4|img|grd|gpkg|bil|flt|vrt|"
                                     "jp2|hdf|h5|hdf5");
  bool is_picture = is_one_of(ending, "png|jpg|jpeg|gif|svg|pdf|eps");
  if (!is_raster && !is_picture &&
      !is_one_of(ending, "shp|geojson|json|jsonl|kml|kmz|xml|html|xls|xlsx|ods|parquet|feather|"
                         "arrow|npy|npz|pkl|mat|rds|rdata|dta|sav|fits|sqlite|gz|bz2|xz|zst|zip"))
    return COV_OK;
  return FAIL(error, COV_INVALID,
              "cannot write %s: a table is written as CSV, not .%s, so name the file .csv%s", path,
              ending,
              is_raster    ? "; a raster is a .tif, or with covary predict --grid, an .asc"
              : is_picture ? "; pictures are drawn by plot"
                           : "");
}

cov_status cov_table_write(const char *path, const cov_column *columns, size_t width, size_t rows,
                           cov_error *error) {
  if (width == 0) return FAIL(error, COV_INVALID, "cannot write %s: there are no columns", path);
  TRY(cov_table_check_path(path, error));
  SCRATCH(memory);
  csv_table table = {columns, width, rows, NEW(&memory, bool, width), separator_for(path)};
  if (memory.failed) return OUT_OF_MEMORY(error);
  for (size_t j = 0; j < width; j++)
    for (size_t i = 0; columns[j].kind == COV_COLUMN_DATES && i < rows; i++)
      table.with_time[j] |= columns[j].numbers[i] > floor(columns[j].numbers[i]);
  return atomic_file_write(path, write_csv_table, &table, error);
}
