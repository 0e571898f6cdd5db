/* GIS files and coordinate systems, through GDAL, which is loaded at the first call that needs it.
 * cov_table_read takes such files too. The rules are in docs/reference/gis.md.
 *
 * A coordinate system is a code such as "EPSG:28992", a PROJ string or WKT. With " km" after it,
 * the coordinates are in kilometres. The first coordinate is always the eastward one. */
#ifndef COVARY_GIS_H
#define COVARY_GIS_H

#include <covary/model.h>
#include <covary/table.h>

/* Fails, and says how to get GDAL, unless it can be used. */
COV_API cov_status cov_gis_check(cov_error *error);

/* ---- Coordinate systems ---- */

/* Fails for an unknown system. `in_degrees` may be null. */
COV_API cov_status cov_crs_check(const char *crs, bool *in_degrees, cov_error *error);

/* Changes the coordinates in place, unless either system is null. A place that the new system
 * cannot hold becomes NaN. */
COV_API cov_status cov_reproject(const char *from, const char *to, double *x, double *y,
                                 size_t count, cov_error *error);

/* Which two columns are the coordinates: those whose names say so, or else the only two that are
 * numbers. Reads no rows. */
COV_API cov_status cov_find_coordinates(cov_points at, size_t *east, size_t *north,
                                        cov_error *error);

/* Whether two columns are named as longitude and latitude, and if so, which. Reads no rows. */
COV_API bool cov_names_lonlat(cov_points at, size_t *lon, size_t *lat);

/* The model's own system; without one, "EPSG:4326" under the lonlat metric, and otherwise null. */
COV_API const char *cov_model_crs(const cov_model *model);

/* ---- Reading ---- */

typedef enum cov_gis_kind { COV_NOT_GIS, COV_GIS_RASTER, COV_GIS_VECTOR } cov_gis_kind;

/* Goes by the path's ending, and needs no GDAL. */
COV_API cov_gis_kind cov_gis_kind_of(const char *path);
/* Whether cov_table_read takes it for a GIS file. It does not an .asc, as many tables end so. */
COV_API bool cov_is_gis_table(const char *path);

/* Cells whose sides run east and north. The first row is the northern one. */
typedef struct cov_gis_grid {
  size_t columns, rows;
  double left, top, width, height; /* the last two are a cell's */
} cov_gis_grid;

typedef struct cov_gis_info {
  const char *path;
  cov_gis_kind kind;
  const char *crs; /* null if the file names none */
  bool in_degrees;
  const char *const *names; /* of the bands or the attributes */
  size_t name_count;
  cov_gis_grid grid; /* all 0 unless it is a raster with such cells */
} cov_gis_info;

typedef struct cov_gis_file cov_gis_file;

/* Opens a local file. "FILE:NAME" takes one layer of it, or one band by its name or number. */
COV_API cov_status cov_gis_open(const char *path, cov_gis_file **file, cov_error *error);
COV_API void cov_gis_close(cov_gis_file *file);
/* Lives as long as the file. */
COV_API const cov_gis_info *cov_gis_about(const cov_gis_file *file);

/* If they or a file have no system, both are taken to have the same. */
typedef struct cov_places {
  const double *x, *y;
  size_t count;
  const char *crs;
} cov_places;

/* The value of the raster's cell that holds each place, or NaN. */
COV_API cov_status cov_gis_sample(cov_gis_file *file, size_t band, cov_places at, double *values,
                                  cov_error *error);

/* The first polygon, from 1, that holds each place or has it on its edge; or 0. */
COV_API cov_status cov_gis_locate(cov_gis_file *file, cov_places at, size_t *polygons,
                                  cov_error *error);
/* An attribute of a polygon that cov_gis_locate gave, as text that lasts until the next call.
 * It is "" for a gap, and for polygon 0. */
COV_API const char *cov_gis_label(const cov_gis_file *file, size_t polygon, size_t attribute);

/* Whether each place is in a polygon, or in a cell of a raster that has a value other than 0. */
COV_API cov_status cov_gis_inside(cov_gis_file *file, cov_places at, bool *inside,
                                  cov_error *error);

/* The corners of a file's lines and polygons in a system, with NaN after each line or ring. They
 * last until the next such call. */
COV_API cov_status cov_gis_outline(cov_gis_file *file, const char *crs, cov_places *corners,
                                   cov_error *error);

/* ---- Writing ---- */

/* Writes a GeoTIFF of cells whose centres lie on a regular grid, in any order and shape, with a
 * band for each column of numbers. A failure leaves an existing file as it was. */
COV_API cov_status cov_cells_write(const char *path, cov_places centres, const cov_column *bands,
                                   size_t band_count, cov_error *error);

#endif
