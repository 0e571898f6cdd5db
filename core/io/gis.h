/* GIS files, through the module that links GDAL. */
#ifndef COVARY_IO_GIS_H
#define COVARY_IO_GIS_H

#include "base/error.h"
#include "base/gis_module.h"

cov_status gis_load(const gis **module, cov_error *error);

static inline void gis_release(cov_gis_file **file) { cov_gis_close(*file); }

bool is_geotiff(const char *path);

/* Writes a GeoTIFF whole or not at all. Of the ranks of a cluster, all make the rows. */
cov_status geotiff_write(const char *path, const gis_layout *layout, gis_rows *rows, void *context,
                         cov_error *error);

#endif
