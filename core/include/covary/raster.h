/* Predictions at the centres of a regular grid's cells, written as they are made. */
#ifndef COVARY_RASTER_H
#define COVARY_RASTER_H

#include <covary/gis.h>

enum { COV_MOST_RASTER_AXES = 3 };
#define COV_MOST_CELLS 1e10
#define COV_NO_COLUMN SIZE_MAX

typedef struct cov_raster_axis {
  const char *name; /* in the header of CSV */
  size_t column;    /* of the model's points, or COV_NO_COLUMN */
  double edge;      /* the low one of the first cell */
  double step;
  size_t count;
} cov_raster_axis;

typedef enum cov_raster_value {
  COV_RASTER_MEAN,
  COV_RASTER_SD,
  COV_RASTER_SD_OBS,
  COV_RASTER_MEDIAN, /* not under a likelihood, as nor are the two for observations below */
  COV_RASTER_LOWER,  /* these four end the central 95% intervals */
  COV_RASTER_UPPER,
  COV_RASTER_LOWER_OBS,
  COV_RASTER_UPPER_OBS,
  COV_RASTER_LATENT_MEAN, /* on the scale of the link or the transform */
  COV_RASTER_LATENT_SD,
  COV_RASTER_PRESENCE, /* these two are for a hurdle, which has no latent values */
  COV_RASTER_AMOUNT,
  COV_RASTER_EXCEEDS, /* the probability that the function is above the threshold */
  COV_RASTER_VALUES
} cov_raster_value;

/* A band of a raster, to be sampled at each cell. Where it has no value, nor has the grid. */
typedef struct cov_raster_source {
  cov_gis_file *file;
  size_t band;
  size_t column; /* of the model's points; with COV_NO_COLUMN, only its gaps count */
} cov_raster_source;

typedef struct cov_raster {
  cov_raster_axis axes[COV_MOST_RASTER_AXES]; /* the first varies fastest */
  size_t axis_count;
  const double *held;                         /* a point that gives the other columns */
  cov_raster_value values[COV_RASTER_VALUES]; /* those to write, in order */
  size_t value_count;
  bool esri; /* an ESRI ASCII grid, which has two axes with one step, and one value; or else CSV */
  const cov_functional *functional; /* a derivative to predict in every cell; null for values */
  double threshold;

  /* With any of these, the first two axes are east and north. */
  const char
      *crs; /* the grid's system; null gives the model's, if those axes are its coordinates */
  const char *model_crs; /* the system that the model is taken to have, if it has none */
  const cov_raster_source *sources;
  size_t source_count;
  cov_gis_file *mask; /* cells that are not inside it have no value, and in CSV no row */
} cov_raster;

/* A value's name in the header of CSV; null if there is no such value. */
COV_API const char *cov_raster_value_name(cov_raster_value value);

/* Memory does not grow with the grid. "-" is standard output. A path that ends in .tif or .tiff
 * gets a GeoTIFF, with two axes and a band for each value. A failure leaves an existing file as it
 * was. */
COV_API cov_status cov_raster_write(const cov_model *model, const cov_raster *raster,
                                    const char *path, cov_error *error);

#endif
