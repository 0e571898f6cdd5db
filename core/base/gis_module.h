/* What the module that links GDAL offers. Most entries do as their namesakes in covary/gis.h. */
#ifndef COVARY_BASE_GIS_MODULE_H
#define COVARY_BASE_GIS_MODULE_H

#include <covary/gis.h>

/* A file as the caller named it, and as the engine has found it to be. */
typedef struct gis_source {
  const char *given, *path; /* the latter is the absolute path of a regular file */
  const char *part;         /* a layer or a band, or null */
  const char *driver;       /* the only one of GDAL's that may open it */
  cov_gis_kind kind;
} gis_source;

/* Takes a file's rows: the two coordinates, and then a cell for each of its names. */
typedef struct gis_sink {
  void (*number)(void *context, double value);
  void (*text)(void *context, const char *value);
  void *context;
  bool took_centroids; /* is set if polygons stood for places */
} gis_sink;

typedef struct gis_layout {
  cov_gis_grid grid;
  const char *crs;
  const char *const *names;
  size_t band_count;
} gis_layout;

/* Points `bands` at the values of so many whole rows from `first` on, which may be fewer than are
 * left. */
typedef cov_status gis_rows(void *context, size_t first, size_t *count, const double **bands,
                            cov_error *error);

typedef struct gis {
  const char *version;
  cov_status (*check_crs)(const char *crs, bool *in_degrees, cov_error *error);
  cov_status (*reproject)(const char *from, const char *to, double *x, double *y, size_t count,
                          cov_error *error);
  cov_status (*open)(gis_source source, cov_gis_file **file, cov_error *error);
  void (*close)(cov_gis_file *file);
  const cov_gis_info *(*about)(const cov_gis_file *file);
  cov_status (*list)(cov_gis_file *file, gis_sink *sink, cov_error *error);
  /* These two take places in the file's own system. */
  cov_status (*sample)(cov_gis_file *file, size_t band, cov_places at, double *values,
                       cov_error *error);
  cov_status (*locate)(cov_gis_file *file, cov_places at, size_t *polygons, cov_error *error);
  const char *(*label)(const cov_gis_file *file, size_t polygon, size_t attribute);
  cov_status (*outline)(cov_gis_file *file, const char *crs, cov_places *corners, cov_error *error);
  cov_status (*write)(const char *path, const gis_layout *layout, gis_rows *rows, void *context,
                      cov_error *error);
} gis;

#endif
