/* A GIS file as a table. Its cells become text, so that every option of the reader applies. */
#include "io/decimal.h"
#include "io/gis.h"
#include "io/reader.h"

#include <covary/system.h>
#include <math.h>
#include <string.h>

enum { COORDINATES = 2, BYTES_A_CELL = 40 };

static void put_text(void *stream, const char *value) {
  fwrite_unlocked(value, 1, strlen(value) + 1, stream);
}

static void put_number(void *stream, double value) {
  put_text(stream, isnan(value) ? "" : decimal_format(value).text);
}

static cov_status list_cells(reader *in, cov_gis_file *file, cov_error *error) {
  const gis *module;
  TRY(gis_load(&module, error));
  cov_gis_grid grid = cov_gis_about(file)->grid;
  double cells = (double)grid.columns * (double)grid.rows * (double)in->layout.width;
  TRY(cov_check_memory(BYTES_A_CELL * cells, "reading it as a table", error));
  FILE *stream = open_memstream(&in->table->file.text, &in->table->file.size);
  if (!stream) return OUT_OF_MEMORY(error);
  gis_sink sink = {put_number, put_text, stream};
  cov_status status = module->list(file, &sink, error);
  bool failed = ferror(stream);
  if (fclose(stream) != 0 || failed) return OUT_OF_MEMORY(error);
  if (sink.took_centroids) note(in, "each polygon is taken at its centroid");
  return status;
}

cov_status find_gis_layout(reader *in, cov_gis_file *file, cov_error *error) {
  const cov_gis_info *about = cov_gis_about(file);
  bool in_degrees = about->in_degrees;
  if (in->options.crs) TRY(cov_crs_check(in->options.crs, &in_degrees, error));
  size_t width = COORDINATES + about->name_count;
  const char **names = NEW(&in->scratch, const char *, width);
  if (!names) return OUT_OF_MEMORY(error);
  names[0] = in_degrees ? "lon" : "x";
  names[1] = in_degrees ? "lat" : "y";
  memcpy(names + COORDINATES, about->names, about->name_count * sizeof *names);
  in->layout = (layout){.separator = ',', .width = width, .names = names};
  in->options.decimal = '.';
  return list_cells(in, file, error);
}

cov_status collect_gis_rows(reader *in, const cov_gis_file *file, cov_error *error) {
  cov_table *table = in->table;
  size_t width = in->layout.width, count = 0;
  for (size_t i = 0; i < table->file.size; i++) count += table->file.text[i] == '\0';
  size_t rows = table->rows = count / width;
  const char **cells = NEW(&table->memory, const char *, count), *cell = table->file.text;
  double *places = NUMBERS(&table->memory, COORDINATES * rows);
  table->lines = NEW(&table->memory, size_t, rows);
  const char *own = cov_gis_about(file)->crs;
  const char *crs = arena_string(&table->memory, in->options.crs ? in->options.crs : own);
  if (table->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < rows; i++) {
    table->lines[i] = i + 1;
    for (size_t j = 0; j < width; j++, cell += strlen(cell) + 1) {
      cells[j * rows + i] = cell;
      if (j < COORDINATES && !decimal_parse(cell, '.', &places[j * rows + i]))
        places[j * rows + i] = NAN;
    }
  }
  for (size_t j = 0; j < table->width; j++) {
    cov_column *column = &table->columns[j];
    size_t from = column->position - 1;
    if (from < COORDINATES) {
      column->numbers = places + from * rows;
      table->origins[j] = (cov_column_origin){.is_east = !from, .is_north = from, .crs = crs};
    } else {
      column->texts = cells + from * rows;
    }
  }
  return cov_reproject(own, crs, places, places + rows, rows, error);
}
