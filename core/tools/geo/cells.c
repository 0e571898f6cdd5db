/* From a table of cells to a GeoTIFF. */
#include "base/arena.h"
#include "io/gis.h"

#include <math.h>
#include <stdlib.h>

/* Centres may have been rounded by this share of a cell. */
#define ROUNDING 0.05
/* Scattered places in whole metres lie on a grid too, but fill almost none of it. */
#define MOST_CELLS_A_ROW 1000
#define STEP_DIGITS 11

typedef struct spacing {
  double low, step, count;
} spacing;

typedef struct cell {
  size_t place, row; /* in the raster, and in the table */
} cell;

typedef struct sheet {
  const cov_column *bands;
  size_t band_count, columns;
  const cell *next, *end;
  double *values; /* one row of each band */
} sheet;

static int ascending(const void *first, const void *second) {
  double a = *(const double *)first, b = *(const double *)second;
  return (a > b) - (a < b);
}

static int by_place(const void *first, const void *second) {
  const cell *a = first, *b = second;
  return (a->place > b->place) - (a->place < b->place);
}

/* Steps are counted gap by gap, so that the rounding of the smallest does not add up. */
static spacing spacing_of(double *values, size_t count) {
  qsort(values, count, sizeof *values, ascending);
  double span = values[count - 1] - values[0], least = span, steps = 0;
  for (size_t i = 1; i < count; i++)
    if (values[i] - values[i - 1] > 1e-7 * span) least = fmin(least, values[i] - values[i - 1]);
  for (size_t i = 1; span > 0 && i < count; i++)
    steps += round((values[i] - values[i - 1]) / least);
  if (!(span > 0)) return (spacing){values[0], 0, 1};
  /* Cells of 0.1 km are to be of 100 m, and not 99.99999999999. */
  double scale = pow(10, STEP_DIGITS - ceil(log10(span / steps)));
  return (spacing){values[0], round(span / steps * scale) / scale, steps + 1};
}

static cov_status find_cells(cov_places at, cov_gis_grid *grid, cell *cells, cov_error *error) {
  SCRATCH(scratch);
  double *east = arena_copy(&scratch, at.x, at.count, sizeof *east);
  double *north = arena_copy(&scratch, at.y, at.count, sizeof *north);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < at.count; i++)
    if (!isfinite(at.x[i] + at.y[i]))
      return FAIL(error, COV_INVALID, "row %zu has no place, so it cannot be a cell", i + 1);
  spacing x = spacing_of(east, at.count), y = spacing_of(north, at.count);
  if (x.step == 0) x.step = y.step;
  if (y.step == 0) y.step = x.step;
  bool is_grid = x.step > 0 && x.count * y.count <= MOST_CELLS_A_ROW * (double)at.count;
  for (size_t i = 0; is_grid && i < at.count; i++) {
    double column = (at.x[i] - x.low) / x.step, row = y.count - 1 - (at.y[i] - y.low) / y.step;
    is_grid = fmax(fabs(column - round(column)), fabs(row - round(row))) <= ROUNDING;
    cells[i] = (cell){(size_t)fabs(round(row) * x.count + round(column)), i};
  }
  if (!is_grid)
    return FAIL(error, COV_INVALID,
                "a raster needs the centres of evenly spaced cells, which these places are not; "
                "write them as .csv, or predict on a grid");
  qsort(cells, at.count, sizeof *cells, by_place);
  for (size_t i = 1; i < at.count; i++)
    if (cells[i].place == cells[i - 1].place)
      return FAIL(error, COV_INVALID,
                  "rows %zu and %zu are the same cell, and a raster holds each just once",
                  cells[i - 1].row + 1, cells[i].row + 1);
  *grid = (cov_gis_grid){
      (size_t)x.count, (size_t)y.count, x.low - x.step / 2, y.low + (y.count - 0.5) * y.step,
      x.step,          y.step};
  return COV_OK;
}

static cov_status next_row(void *context, size_t first, size_t *count, const double **bands,
                           cov_error *error) {
  (void)error;
  sheet *s = context;
  for (size_t i = 0; i < s->band_count * s->columns; i++) s->values[i] = NAN;
  for (; s->next < s->end && s->next->place / s->columns == first; s->next++)
    for (size_t b = 0; b < s->band_count; b++)
      s->values[b * s->columns + s->next->place % s->columns] = s->bands[b].numbers[s->next->row];
  for (size_t b = 0; b < s->band_count; b++) bands[b] = s->values + b * s->columns;
  *count = 1;
  return COV_OK;
}

cov_status cov_cells_write(const char *path, cov_places centres, const cov_column *bands,
                           size_t band_count, cov_error *error) {
  if (!is_geotiff(path)) return FAIL(error, COV_INVALID, "a GeoTIFF's name ends in .tif");
  if (band_count == 0 || centres.count < 2)
    return FAIL(error, COV_INVALID, "a raster needs two cells, and a column besides their places");
  SCRATCH(scratch);
  cell *cells = NEW(&scratch, cell, centres.count);
  const char **names = NEW(&scratch, const char *, band_count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t b = 0; b < band_count; b++) {
    names[b] = bands[b].name ? bands[b].name : "";
    if (bands[b].kind == COV_COLUMN_TEXT)
      return FAIL(error, COV_INVALID, "a raster holds numbers, so leave out the column '%s'",
                  names[b]);
  }
  gis_layout layout = {.crs = centres.crs, .names = names, .band_count = band_count};
  TRY(find_cells(centres, &layout.grid, cells, error));
  size_t columns = layout.grid.columns;
  sheet s = {bands,
             band_count,
             columns,
             cells,
             cells + centres.count,
             NUMBERS(&scratch, band_count * columns)};
  if (!s.values) return OUT_OF_MEMORY(error);
  return geotiff_write(path, &layout, next_row, &s, error);
}
