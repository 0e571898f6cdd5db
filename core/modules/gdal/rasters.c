/* Reading rasters, and writing GeoTIFF. */
#include "modules/gdal/parts.h"

#include <cpl_string.h>
#include <fcntl.h>
#include <float.h>
#include <unistd.h>

/* Places are sampled from one window of the raster if it has at most so many cells for each. */
enum { CELLS_A_PLACE = 16 };

static void free_block(void *variable) { VSIFree(*(void **)variable); }

static const char *band_name(const cov_gis_file *file, gis_source source, int band) {
  const char *own = GDALGetDescription(GDALGetRasterBand(file->dataset, band));
  if (*own) return own;
  const char *stem = CPLGetBasename(source.given);
  return GDALGetRasterCount(file->dataset) == 1 ? stem : CPLSPrintf("%s_%d", stem, band);
}

static cov_status name_bands(cov_gis_file *file, gis_source source, cov_error *error) {
  int count = GDALGetRasterCount(file->dataset);
  for (int band = 1; band <= count; band++) {
    const char *name = band_name(file, source, band);
    if (source.part && !EQUAL(source.part, name) && !EQUAL(source.part, CPLSPrintf("%d", band)))
      continue;
    file->names = CSLAddString(file->names, name);
    if (!file->first_band) file->first_band = band;
    if (source.part) break;
  }
  if (file->first_band) return COV_OK;
  return FAIL(error, COV_INVALID, "%s: none of its %d bands has that name or number", file->path,
              count);
}

/* Asked for a mask, GDAL opens the files beside a raster with any of its drivers, and they may name
 * an address. So it is asked of the same raster under a name that has nothing beside it. */
static cov_status find_masks(cov_gis_file *file, gis_source source, cov_error *error) {
  int has_marker = false;
  GDALGetRasterNoDataValue(GDALGetRasterBand(file->dataset, file->first_band), &has_marker);
  if (GDALGetMetadataItem(file->dataset, "OVERVIEW_FILE", "OVERVIEWS") ||
      (!has_marker && access(CPLSPrintf("%s.msk", source.path), F_OK) == 0))
    return FAIL(error, COV_INVALID,
                "%s has its mask or overviews in another file, which need not be local; copy it "
                "with gdalwarp -dstnodata nan -ot Float32",
                file->path);
  int descriptor = open(source.path, O_RDONLY | O_CLOEXEC);
  GDALDatasetH masks = GDALOpenEx(CPLSPrintf("/dev/fd/%d", descriptor), GDAL_OF_RASTER,
                                  (const char *[]){"GTiff", NULL}, NULL, NULL);
  if (descriptor >= 0) close(descriptor);
  if (!masks) return COV_OK;
  if (!GDALGetMetadataItem(masks, "OVERVIEW_FILE", "OVERVIEWS") &&
      GDALGetMaskFlags(GDALGetRasterBand(masks, 1)) & GMF_PER_DATASET)
    file->masks = masks;
  else
    GDALClose(masks);
  return COV_OK;
}

cov_status raster_open(cov_gis_file *file, gis_source source, OGRSpatialReferenceH *system,
                       cov_error *error) {
  TRY(name_bands(file, source, error));
  TRY(find_masks(file, source, error));
  const double *t = file->to_place;
  if (GDALGetGeoTransform(file->dataset, file->to_place) != CE_None ||
      !GDALInvGeoTransform(file->to_place, file->to_cell))
    return FAIL(error, COV_INVALID, "%s does not say where its cells are", file->path);
  double columns = GDALGetRasterXSize(file->dataset), rows = GDALGetRasterYSize(file->dataset);
  file->west = t[0] + fmin(0, columns * t[1]) + fmin(0, rows * t[2]);
  if (t[2] == 0 && t[4] == 0)
    file->info.grid =
        (cov_gis_grid){(size_t)columns, (size_t)rows, file->west, t[3] + fmax(0, rows * t[5]),
                       fabs(t[1]),      fabs(t[5])};
  *system = GDALGetSpatialRef(file->dataset);
  return COV_OK;
}

typedef struct window {
  int left, top, columns, rows;
} window;

/* The values in their own units, with NaN where there is none. */
static cov_status read_window(cov_gis_file *file, size_t index, window w, double *values,
                              cov_error *error) {
  GDALRasterBandH band = GDALGetRasterBand(file->dataset, file->first_band + (int)index);
  size_t count = (size_t)w.columns * (size_t)w.rows;
  SCOPED(free_block) unsigned char *valid = VSIMalloc(count);
  if (!valid) return OUT_OF_MEMORY(error);
  GDALRasterBandH mask = file->masks ? GDALGetMaskBand(GDALGetRasterBand(file->masks, 1)) : NULL;
  if (GDALRasterIO(band, GF_Read, w.left, w.top, w.columns, w.rows, values, w.columns, w.rows,
                   GDT_Float64, 0, 0) != CE_None ||
      (mask && GDALRasterIO(mask, GF_Read, w.left, w.top, w.columns, w.rows, valid, w.columns,
                            w.rows, GDT_Byte, 0, 0) != CE_None))
    return fail_to_read(file, error);
  int has_marker = false;
  double marker = GDALGetRasterNoDataValue(band, &has_marker);
  /* The marker of floats is stored as text, and may have been rounded. */
  bool is_rounded = GDALGetRasterDataType(band) == GDT_Float32 && isfinite(marker);
  double slack = is_rounded ? 2 * FLT_EPSILON * fabs(marker) : 0;
  double scale = GDALGetRasterScale(band, NULL), offset = GDALGetRasterOffset(band, NULL);
  for (size_t i = 0; i < count; i++) {
    bool is_marked = has_marker && (values[i] == marker || fabs(values[i] - marker) <= slack);
    values[i] = is_marked || (mask && !valid[i]) ? NAN : values[i] * scale + offset;
  }
  return COV_OK;
}

cov_status raster_list(cov_gis_file *file, gis_sink *sink, cov_error *error) {
  int columns = GDALGetRasterXSize(file->dataset), rows = GDALGetRasterYSize(file->dataset);
  size_t bands = file->info.name_count, width = (size_t)columns;
  SCOPED(free_block) double *values = VSICalloc(bands * width, sizeof *values);
  if (!values) return OUT_OF_MEMORY(error);
  for (int row = 0; row < rows; row++) {
    for (size_t b = 0; b < bands; b++)
      TRY(read_window(file, b, (window){0, row, columns, 1}, values + b * width, error));
    for (size_t i = 0; i < width; i++) {
      bool has_value = false;
      for (size_t b = 0; b < bands; b++) has_value |= !isnan(values[b * width + i]);
      if (!has_value) continue;
      double x, y;
      GDALApplyGeoTransform(file->to_place, (double)i + 0.5, row + 0.5, &x, &y);
      sink->number(sink->context, x);
      sink->number(sink->context, y);
      for (size_t b = 0; b < bands; b++) sink->number(sink->context, values[b * width + i]);
    }
  }
  return COV_OK;
}

typedef struct probe {
  int column, row;
  double *value;
} probe;

/* Halves the probes along their longer side, until each group fills its window well enough. */
static cov_status read_probes(cov_gis_file *file, size_t band, probe *probes, size_t count,
                              cov_error *error) {
  int left = INT_MAX, top = INT_MAX, right = 0, bottom = 0;
  for (const probe *p = probes; p < probes + count; p++) {
    left = MIN(left, p->column), right = MAX(right, p->column);
    top = MIN(top, p->row), bottom = MAX(bottom, p->row);
  }
  window w = {left, top, right - left + 1, bottom - top + 1};
  size_t cells = (size_t)w.columns * (size_t)w.rows, before = 0;
  if (cells > CELLS_A_PLACE * count) {
    for (probe *p = probes; p < probes + count; p++) {
      if (w.columns > w.rows ? p->column >= left + w.columns / 2 : p->row >= top + w.rows / 2)
        continue;
      probe moved = *p;
      *p = probes[before];
      probes[before++] = moved;
    }
    TRY(read_probes(file, band, probes, before, error));
    return read_probes(file, band, probes + before, count - before, error);
  }
  SCOPED(free_block) double *values = VSICalloc(cells, sizeof *values);
  if (!values) return OUT_OF_MEMORY(error);
  TRY(read_window(file, band, w, values, error));
  for (const probe *p = probes; p < probes + count; p++)
    *p->value = values[(size_t)(p->row - top) * (size_t)w.columns + (size_t)(p->column - left)];
  return COV_OK;
}

cov_status raster_sample(cov_gis_file *file, size_t band, cov_places at, double *values,
                         cov_error *error) {
  WITH_GDAL;
  SCOPED(free_block) probe *probes = VSICalloc(at.count + 1, sizeof *probes);
  if (!probes) return OUT_OF_MEMORY(error);
  int columns = GDALGetRasterXSize(file->dataset), rows = GDALGetRasterYSize(file->dataset);
  size_t count = 0;
  for (size_t i = 0; i < at.count; i++) {
    double column, row;
    GDALApplyGeoTransform(file->to_cell, own_x(file, at.x[i]), at.y[i], &column, &row);
    values[i] = NAN;
    if (column >= 0 && column <= columns && row >= 0 && row <= rows)
      probes[count++] = (probe){MIN((int)column, columns - 1), MIN((int)row, rows - 1), values + i};
  }
  if (count) TRY(read_probes(file, band, probes, count, error));
  /* So memory does not grow as a large map is swept. */
  GDALFlushCache(file->dataset);
  if (file->masks) GDALFlushCache(file->masks);
  return COV_OK;
}

/* ---- Writing ---- */

static cov_status check_written(cov_error *error) {
  return gdal_failed() ? FAIL(error, COV_IO, "%s", CPLGetLastErrorMsg()) : COV_OK;
}

static cov_status create(const char *path, const gis_layout *layout, GDALDatasetH *map,
                         cov_error *error) {
  WITH_GDAL;
  SCOPED(reference_release) reference where = {NULL, 1};
  if (layout->crs) TRY(reference_read(layout->crs, &where, error));
  /* A strip is one row of one band, so each is compressed and written just once. */
  static const char *const options[] = {"COMPRESS=DEFLATE", "ZLEVEL=1",         "INTERLEAVE=BAND",
                                        "BLOCKYSIZE=1",     "BIGTIFF=IF_SAFER", NULL};
  cov_gis_grid grid = layout->grid;
  GDALDriverH driver = GDALGetDriverByName("GTiff");
  *map = driver ? GDALCreate(driver, path, (int)grid.columns, (int)grid.rows,
                             (int)layout->band_count, GDT_Float64, (char **)options)
                : NULL;
  if (!*map) return FAIL(error, COV_IO, "GDAL could not start it: %s", CPLGetLastErrorMsg());
  double unit = where.unit;
  GDALSetGeoTransform(*map, (double[]){grid.left * unit, grid.width * unit, 0, grid.top * unit, 0,
                                       -grid.height * unit});
  if (where.system) GDALSetSpatialRef(*map, where.system);
  for (size_t b = 0; b < layout->band_count; b++) {
    GDALRasterBandH band = GDALGetRasterBand(*map, (int)b + 1);
    GDALSetDescription(band, layout->names[b]);
    GDALSetRasterNoDataValue(band, NAN);
  }
  return check_written(error);
}

static cov_status write_rows(GDALDatasetH map, size_t first, size_t count, const double **bands,
                             cov_error *error) {
  WITH_GDAL;
  int columns = GDALGetRasterXSize(map);
  for (int b = 0; b < GDALGetRasterCount(map); b++) {
    GDALRasterBandH band = GDALGetRasterBand(map, b + 1);
    if (GDALRasterIO(band, GF_Write, 0, (int)first, columns, (int)count, (void *)bands[b], columns,
                     (int)count, GDT_Float64, 0, 0) != CE_None ||
        GDALFlushRasterCache(band) != CE_None)
      return FAIL(error, COV_IO, "%s", CPLGetLastErrorMsg());
  }
  return check_written(error);
}

/* GDAL leaves out a system that the format has no terms for. */
static cov_status check_system_kept(const char *path, cov_error *error) {
  GDALDatasetH map = GDALOpenEx(path, GDAL_OF_RASTER, (const char *[]){"GTiff", NULL}, NULL,
                                (const char *[]){CPLGetFilename(path), NULL});
  bool is_kept = map && GDALGetSpatialRef(map);
  if (map) GDALClose(map);
  return is_kept ? COV_OK : FAIL(error, COV_IO, "a GeoTIFF cannot hold its coordinate system");
}

/* GDAL is not held while the rows are made, since that is the long work. */
cov_status raster_write(const char *path, const gis_layout *layout, gis_rows *rows, void *context,
                        cov_error *error) {
  SCOPED(free_block) const double **bands = VSICalloc(layout->band_count, sizeof *bands);
  if (!bands) return OUT_OF_MEMORY(error);
  GDALDatasetH map = NULL;
  cov_status status = create(path, layout, &map, error);
  for (size_t first = 0, count = 0; status == COV_OK && first < layout->grid.rows; first += count) {
    status = rows(context, first, &count, bands, error);
    if (status == COV_OK) status = write_rows(map, first, count, bands, error);
  }
  WITH_GDAL;
  if (map) GDALClose(map);
  TRY(status);
  TRY(check_written(error));
  return layout->crs ? check_system_kept(path, error) : COV_OK;
}
