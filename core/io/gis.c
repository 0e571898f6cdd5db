#include "io/gis.h"

#include "base/arena.h"
#include "base/memory.h"
#include "base/origin.h"
#include "io/atomic_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic(const gis *) loaded;

/* GDAL brings the system's BLAS, and much else, so it stays out of the global scope. */
cov_status gis_load(const gis **module, cov_error *error) {
  *module = loaded;
  if (*module) return COV_OK;
  char path[ORIGIN_SIZE];
  TRY(beside_library("covary/gis.so", path, error));
  if (access(path, F_OK) != 0)
    return FAIL(error, COV_INVALID,
                "GIS files and coordinate systems need GDAL, and this Covary was built without it; "
                "on Debian or Ubuntu, install libgdal-dev, and build Covary again");
  TRY(check_room_for_second_blas(error));
  void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!handle)
    return FAIL(error, COV_INVALID,
                "GIS files and coordinate systems need GDAL, which is missing (%s); on Debian or "
                "Ubuntu, get it with: sudo apt install gdal-bin",
                dlerror());
  const gis *found = dlsym(handle, "covary_gis");
  if (!found || strcmp(found->version, COVARY_VERSION) != 0)
    return FAIL(error, COV_INVALID, "%s belongs to another version of Covary", path);
  loaded = *module = found;
  return COV_OK;
}

cov_status cov_gis_check(cov_error *error) {
  const gis *module;
  return gis_load(&module, error);
}

cov_status cov_crs_check(const char *crs, bool *in_degrees, cov_error *error) {
  const gis *module;
  bool ignored;
  TRY(gis_load(&module, error));
  return module->check_crs(crs, in_degrees ? in_degrees : &ignored, error);
}

cov_status cov_reproject(const char *from, const char *to, double *x, double *y, size_t count,
                         cov_error *error) {
  if (!from || !to || strcmp(from, to) == 0) return COV_OK;
  const gis *module;
  TRY(gis_load(&module, error));
  return module->reproject(from, to, x, y, count, error);
}

/* ---- Reading ---- */

/* These formats hold their own data. Others, such as VRT, may name any file or address. */
static const struct format {
  const char *ending, *driver;
  cov_gis_kind kind;
} formats[] = {{".tif", "GTiff", COV_GIS_RASTER},          {".tiff", "GTiff", COV_GIS_RASTER},
               {".asc", "AAIGrid", COV_GIS_RASTER},        {".gpkg", "GPKG", COV_GIS_VECTOR},
               {".shp", "ESRI Shapefile", COV_GIS_VECTOR}, {".geojson", "GeoJSON", COV_GIS_VECTOR}};

/* `end` gets the end of the file's own name, which a colon and a part's name may follow. */
static const struct format *format_of(const char *path, const char **end) {
  const char *slash = strrchr(path, '/');
  for (const char *at = slash ? slash : path; (at = strchr(at, '.')); at++)
    for (size_t k = 0; k < sizeof formats / sizeof *formats; k++) {
      size_t length = strlen(formats[k].ending);
      if (strncasecmp(at, formats[k].ending, length) != 0) continue;
      *end = at + length;
      if (**end == '\0' || **end == ':') return &formats[k];
    }
  return NULL;
}

cov_gis_kind cov_gis_kind_of(const char *path) {
  const char *end;
  const struct format *format = format_of(path, &end);
  return format ? format->kind : COV_NOT_GIS;
}

bool cov_is_gis_table(const char *path) {
  const char *end;
  const struct format *format = format_of(path, &end);
  return format && strcmp(format->ending, ".asc") != 0;
}

bool is_geotiff(const char *path) {
  const char *end;
  const struct format *format = format_of(path, &end);
  return format && !*end && strcmp(format->driver, "GTiff") == 0;
}

cov_status cov_gis_open(const char *path, cov_gis_file **file, cov_error *error) {
  *file = NULL;
  const char *end;
  const struct format *format = format_of(path, &end);
  if (!format)
    return FAIL(error, COV_INVALID,
                "%s: a GIS file must be a local .tif, .asc, .gpkg, .shp or .geojson; "
                "gdal_translate and ogr2ogr convert others",
                path);
  SCRATCH(scratch);
  char *name = arena_format(&scratch, "%.*s", (int)(end - path), path), real[PATH_MAX];
  if (!name) return OUT_OF_MEMORY(error);
  /* GDAL takes some names for addresses or commands, but an absolute path only if it starts so. */
  if (strstr(name, "://") || strncmp(name, "/vsi", 4) == 0)
    return FAIL(error, COV_INVALID, "%s: only local files are opened, so download it first", path);
  struct stat about;
  if (!realpath(name, real) || access(real, R_OK) != 0 || stat(real, &about) != 0)
    return FAIL(error, COV_IO, "%s: %s", name, strerror(errno));
  if (!S_ISREG(about.st_mode) || strncmp(real, "/vsi", 4) == 0)
    return FAIL(error, COV_INVALID, "%s: a GIS file must be a regular file", name);
  const gis *module;
  TRY(gis_load(&module, error));
  return module->open((gis_source){path, real, *end ? end + 1 : NULL, format->driver, format->kind},
                      file, error);
}

void cov_gis_close(cov_gis_file *file) {
  if (file) loaded->close(file);
}

const cov_gis_info *cov_gis_about(const cov_gis_file *file) { return loaded->about(file); }

static cov_status expect_kind(const cov_gis_file *file, cov_gis_kind kind, cov_error *error) {
  if (cov_gis_about(file)->kind == kind) return COV_OK;
  return FAIL(error, COV_INVALID, "%s: %s", cov_gis_about(file)->path,
              kind == COV_GIS_RASTER ? "a raster is needed here, such as a .tif"
                                     : "a vector file is needed here, such as a .gpkg or .shp");
}

static cov_status to_own_system(const cov_gis_file *file, cov_places *at, arena *memory,
                                cov_error *error) {
  double *x = arena_copy(memory, at->x, at->count, sizeof *x);
  double *y = arena_copy(memory, at->y, at->count, sizeof *y);
  if (memory->failed) return OUT_OF_MEMORY(error);
  at->x = x;
  at->y = y;
  return cov_reproject(at->crs, cov_gis_about(file)->crs, x, y, at->count, error);
}

cov_status cov_gis_sample(cov_gis_file *file, size_t band, cov_places at, double *values,
                          cov_error *error) {
  TRY(expect_kind(file, COV_GIS_RASTER, error));
  if (band >= cov_gis_about(file)->name_count)
    return FAIL(error, COV_INVALID, "%s has no band %zu", cov_gis_about(file)->path, band + 1);
  SCRATCH(scratch);
  TRY(to_own_system(file, &at, &scratch, error));
  return loaded->sample(file, band, at, values, error);
}

cov_status cov_gis_locate(cov_gis_file *file, cov_places at, size_t *polygons, cov_error *error) {
  TRY(expect_kind(file, COV_GIS_VECTOR, error));
  SCRATCH(scratch);
  TRY(to_own_system(file, &at, &scratch, error));
  return loaded->locate(file, at, polygons, error);
}

const char *cov_gis_label(const cov_gis_file *file, size_t polygon, size_t attribute) {
  return loaded->label(file, polygon, attribute);
}

cov_status cov_gis_inside(cov_gis_file *file, cov_places at, bool *inside, cov_error *error) {
  SCRATCH(scratch);
  double *values = NUMBERS(&scratch, at.count);
  size_t *polygons = NEW(&scratch, size_t, at.count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(cov_gis_about(file)->kind == COV_GIS_RASTER ? cov_gis_sample(file, 0, at, values, error)
                                                  : cov_gis_locate(file, at, polygons, error));
  for (size_t i = 0; i < at.count; i++) inside[i] = polygons[i] > 0 || fabs(values[i]) > 0;
  return COV_OK;
}

cov_status cov_gis_outline(cov_gis_file *file, const char *crs, cov_places *corners,
                           cov_error *error) {
  TRY(expect_kind(file, COV_GIS_VECTOR, error));
  return loaded->outline(file, crs, corners, error);
}

/* ---- Writing ---- */

typedef struct geotiff {
  const gis *module;
  const char *path;
  const gis_layout *layout;
  gis_rows *rows;
  void *context;
} geotiff;

/* What a rank does that has no file to write. */
static cov_status make_rows(const geotiff *job, cov_error *error) {
  SCRATCH(scratch);
  const double **bands = NEW(&scratch, const double *, job->layout->band_count);
  if (!bands) return OUT_OF_MEMORY(error);
  for (size_t first = 0, count = 0; first < job->layout->grid.rows; first += count)
    TRY(job->rows(job->context, first, &count, bands, error));
  return COV_OK;
}

static cov_status write_draft(FILE *stream, const void *context, cov_error *error) {
  const geotiff *job = context;
  if (!stream) return make_rows(job, error);
  cov_error why;
  char draft[32]; /* it has no other name until it is whole */
  snprintf(draft, sizeof draft, "/dev/fd/%d", fileno(stream));
  cov_status status = job->module->write(draft, job->layout, job->rows, job->context, &why);
  if (status == COV_IO) return FAIL(error, status, "cannot write %s: %s", job->path, why.message);
  return status == COV_OK ? COV_OK : FAIL(error, status, "%s", why.message);
}

cov_status geotiff_write(const char *path, const gis_layout *layout, gis_rows *rows, void *context,
                         cov_error *error) {
  geotiff job = {NULL, path, layout, rows, context};
  TRY(gis_load(&job.module, error));
  if (layout->grid.columns > INT_MAX || layout->grid.rows > INT_MAX)
    return FAIL(error, COV_INVALID, "a GeoTIFF has at most %d cells along a side", INT_MAX);
  TRY(atomic_file_compute(path, write_draft, &job, error));
  /* A GIS would show the old map's overviews and statistics, so they go, as with GDAL's tools. */
  static const char *const stale[] = {".ovr", ".aux.xml"};
  char sidecar[PATH_MAX];
  for (size_t k = 0; k < sizeof stale / sizeof *stale; k++)
    if (snprintf(sidecar, sizeof sidecar, "%s%s", path, stale[k]) < PATH_MAX) unlink(sidecar);
  return COV_OK;
}
