/* What the parts of the GDAL module share. */
#ifndef COVARY_MODULES_GDAL_PARTS_H
#define COVARY_MODULES_GDAL_PARTS_H

#include "base/error.h"
#include "base/gis_module.h"

#include <cpl_quad_tree.h>
#include <gdal.h>
#include <math.h>
#include <ogr_api.h>
#include <ogr_srs_api.h>

/* Until the end of the block, this thread has GDAL to itself, silent and off the network. */
#define WITH_GDAL SCOPED(gdal_leave) int had_network __attribute__((unused)) = gdal_enter()
int gdal_enter(void);
void gdal_leave(const int *had_network);

/* Fails with GDAL's last message. */
cov_status fail_to_read(const cov_gis_file *file, cov_error *error);

static inline bool gdal_failed(void) { return CPLGetLastErrorType() >= CE_Failure; }

/* A coordinate system, and how many of its own units one of the caller's is. */
typedef struct reference {
  OGRSpatialReferenceH system;
  double unit;
} reference;

cov_status reference_read(const char *crs, reference *found, cov_error *error);
void reference_release(reference *found);
/* The system's code if it has one, or else its WKT, for CPLFree. Null if it is undefined. */
char *system_text(OGRSpatialReferenceH system);

typedef struct polygon {
  OGRFeatureH feature;
  OGRPreparedGeometryH shape;
} polygon;

struct cov_gis_file {
  cov_gis_info info;
  GDALDatasetH dataset;
  char *path, *crs, **names;
  double west; /* in degrees, a longitude is brought into the turn that starts here */

  GDALDatasetH masks; /* the raster again, if it has a mask of its own */
  int first_band;
  double to_place[6], to_cell[6]; /* affine maps, as GDAL has them */

  OGRLayerH layer;
  polygon *polygons; /* these three are made when they are first needed */
  size_t polygon_count;
  CPLQuadTree *boxes;
  double *corners[2];
  size_t corner_count, corner_room;
};

static inline double own_x(const cov_gis_file *file, double x) {
  return file->info.in_degrees ? x - 360 * floor((x - file->west) / 360) : x;
}

cov_status check_crs(const char *crs, bool *in_degrees, cov_error *error);
cov_status reproject(const char *from, const char *to, double *x, double *y, size_t count,
                     cov_error *error);

/* Each opener gives the file's system, which stays the dataset's. */
cov_status raster_open(cov_gis_file *file, gis_source source, OGRSpatialReferenceH *system,
                       cov_error *error);
cov_status raster_list(cov_gis_file *file, gis_sink *sink, cov_error *error);
cov_status raster_sample(cov_gis_file *file, size_t band, cov_places at, double *values,
                         cov_error *error);
cov_status raster_write(const char *path, const gis_layout *layout, gis_rows *rows, void *context,
                        cov_error *error);

cov_status vector_open(cov_gis_file *file, gis_source source, OGRSpatialReferenceH *system,
                       cov_error *error);
void vector_release(cov_gis_file *file);
cov_status vector_list(cov_gis_file *file, gis_sink *sink, cov_error *error);
cov_status vector_locate(cov_gis_file *file, cov_places at, size_t *polygons, cov_error *error);
const char *vector_label(const cov_gis_file *file, size_t number, size_t attribute);
cov_status vector_outline(cov_gis_file *file, const char *crs, cov_places *corners,
                          cov_error *error);

#endif
