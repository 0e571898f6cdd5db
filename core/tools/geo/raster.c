#include "io/atomic_file.h"
#include "io/decimal.h"
#include "io/gis.h"
#include "io/write.h"
#include "model/predictive.h"
#include "tools/geo/sweep.h"

#include <covary/composite.h>
#include <covary/raster.h>
#include <covary/total.h>
#include <covary/zeros.h>
#include <string.h>

/* Large, because an approximate solver does best on points that it is given together. */
enum { PIECE = 1 << 18, MOST_NUMBERS = 1 << 22 };

const char *cov_raster_value_name(cov_raster_value value) {
  static const char *const names[VALUES] = {
      "mean",      "sd",          "sd_obs",    "median",   "lower",  "upper",  "lower_obs",
      "upper_obs", "latent_mean", "latent_sd", "presence", "amount", "exceeds"};
  return value < COV_RASTER_VALUES ? names[value] : NULL;
}

static bool is_wanted(const cov_raster *r, cov_raster_value value) {
  for (size_t v = 0; v < r->value_count; v++)
    if (r->values[v] == value) return true;
  return false;
}

static cov_status predict_all(const sweep *s, cov_query query, cov_prediction moments,
                              cov_error *error) {
  /* The median is of a new observation, wherever that has quantiles. */
  static const struct {
    cov_raster_value value;
    bool noisy;
    double probability;
  } quantiles[] = {{COV_RASTER_MEDIAN, false, 0.5},
                   {COV_RASTER_LOWER, false, 0.025},
                   {COV_RASTER_UPPER, false, 0.975},
                   {COV_RASTER_LOWER_OBS, true, 0.025},
                   {COV_RASTER_UPPER_OBS, true, 0.975}};
  SCOPED(predictive_release) cov_predictive *p = NULL;
  TRY(cov_model_predictive(s->model, query, &p, error));
  predictive_moments(p, moments);
  const double *others[] = {p->latent.mean, p->latent.sd, p->summary.presence, p->summary.amount};
  for (size_t k = 0; k < sizeof others / sizeof *others; k++)
    for (size_t i = 0; i < query.count; i++)
      s->values[COV_RASTER_LATENT_MEAN + k][i] = others[k] ? others[k][i] : NAN;
  for (size_t q = 0; q < sizeof quantiles / sizeof *quantiles; q++)
    if (is_wanted(s->raster, quantiles[q].value))
      TRY(cov_predictive_quantiles(p, quantiles[q].probability,
                                   quantiles[q].noisy || (q == 0 && p->summary.gaussian_noise),
                                   s->values[quantiles[q].value], error));
  if (is_wanted(s->raster, COV_RASTER_EXCEEDS))
    TRY(cov_predictive_exceedance(p, s->raster->threshold, s->values[COV_RASTER_EXCEEDS], error));
  return COV_OK;
}

/* Leaves the values of the cells that have any at the start of each array. */
static cov_status predict_piece(sweep *s, size_t first, size_t count, cov_error *error) {
  cov_progress progress = {"writing the grid", first, s->cells, NAN};
  TRY(cov_model_poll(s->model, progress, error));
  TRY(sweep_points(s, first, count, error));
  s->all_kept += s->kept;
  if (first + count == s->cells && s->all_kept == 0)
    return FAIL(error, COV_INVALID,
                "no cell of the grid is inside its mask and its rasters; are they of the same "
                "place, and does each have the right coordinate system?");
  if (s->kept == 0) return COV_OK;
  cov_prediction out = {s->values[COV_RASTER_MEAN], s->values[COV_RASTER_SD],
                        s->values[COV_RASTER_SD_OBS]};
  cov_query query = {s->x, s->kept, .functionals = s->functionals};
  return s->beyond_moments ? predict_all(s, query, out, error)
                           : cov_model_predict(s->model, query, out, error);
}

/* Moves those values out to their cells, with NaN between. */
static const double *spread(const sweep *s, cov_raster_value value, size_t count) {
  double *values = s->values[value];
  for (size_t i = count, k = s->kept; i-- > 0;) values[i] = s->inside[i] ? values[--k] : NAN;
  return values;
}

static void write_csv(FILE *stream, const sweep *s, size_t first, size_t count) {
  (void)count;
  const cov_raster *r = s->raster;
  cov_column columns[COV_MOST_RASTER_AXES + VALUES];
  bool with_time[COV_MOST_RASTER_AXES + VALUES] = {false};
  for (size_t a = 0; a < r->axis_count; a++) {
    const cov_raster_axis *axis = &r->axes[a];
    bool is_date = axis->column != COV_NO_COLUMN &&
                   cov_model_spec_of(s->model)->variables[axis->column].is_date;
    columns[a] =
        (cov_column){axis->name, is_date ? COV_COLUMN_DATES : COV_COLUMN_NUMBERS, s->centres[a]};
    with_time[a] = fmod(centre(axis, 0), 1) != 0 || fmod(axis->step, 1) != 0;
  }
  for (size_t v = 0; v < r->value_count; v++)
    columns[r->axis_count + v] = (cov_column){cov_raster_value_name(r->values[v]),
                                              COV_COLUMN_NUMBERS, s->values[r->values[v]]};
  if (first > 0) columns[0].name = NULL;
  csv_table_write(stream, &(csv_table){columns, r->axis_count + r->value_count, s->kept, with_time,
                                       s->separator});
}

/* The format has no infinity, so such a cell gets the mark for no value. */
static void write_esri(FILE *stream, const sweep *s, size_t first, size_t count) {
  const cov_raster_axis *axes = s->raster->axes;
  if (first == 0)
    fprintf(stream,
            "ncols %zu\nnrows %zu\nxllcorner %s\nyllcorner %s\ncellsize %s\nNODATA_value -9999\n",
            axes[0].count, axes[1].count, decimal_format(axes[0].edge).text,
            decimal_format(axes[1].edge).text, decimal_format(axes[0].step).text);
  const double *values = spread(s, s->raster->values[0], count);
  for (size_t i = 0; i < count; i++) {
    fputs(isfinite(values[i]) ? decimal_format(values[i]).text : "-9999", stream);
    fputc((first + i + 1) % axes[0].count ? ' ' : '\n', stream);
  }
}

static cov_status write_pieces(FILE *stream, const void *context, cov_error *error) {
  sweep *s = *(sweep *const *)context;
  for (size_t first = 0; first < s->cells && !(stream && ferror(stream)); first += s->piece) {
    size_t count = smaller(s->piece, s->cells - first);
    TRY(predict_piece(s, first, count, error));
    if (stream) (s->raster->esri ? write_esri : write_csv)(stream, s, first, count);
  }
  return COV_OK;
}

static cov_status next_rows(void *context, size_t first, size_t *count, const double **bands,
                            cov_error *error) {
  sweep *s = context;
  const cov_raster *r = s->raster;
  size_t columns = r->axes[0].count;
  *count = smaller(s->piece / columns, r->axes[1].count - first);
  TRY(predict_piece(s, first * columns, *count * columns, error));
  for (size_t v = 0; v < r->value_count; v++) bands[v] = spread(s, r->values[v], *count * columns);
  return COV_OK;
}

static cov_status write_geotiff(sweep *s, const char *path, cov_error *error) {
  const cov_raster *r = s->raster;
  const cov_raster_axis *x = &r->axes[0], *y = &r->axes[1];
  const char *names[VALUES];
  for (size_t v = 0; v < r->value_count; v++) names[v] = cov_raster_value_name(r->values[v]);
  cov_gis_grid grid = {x->count, y->count, x->edge, y->edge + (double)y->count * y->step,
                       x->step,  y->step};
  return geotiff_write(path, &(gis_layout){grid, s->crs, names, r->value_count}, next_rows, s,
                       error);
}

static cov_status check_axes(const cov_raster *r, size_t width, size_t *cells, cov_error *error) {
  if (r->axis_count == 0 || r->axis_count > COV_MOST_RASTER_AXES)
    return FAIL(error, COV_INVALID, "a grid has from 1 to %d axes", COV_MOST_RASTER_AXES);
  double product = 1;
  size_t given = 0;
  for (size_t a = 0; a < r->axis_count; a++) {
    const cov_raster_axis *axis = &r->axes[a];
    bool repeated = false;
    for (size_t b = 0; b < a; b++) repeated |= r->axes[b].column == axis->column;
    given += axis->column < width;
    if ((axis->column != COV_NO_COLUMN && (axis->column >= width || repeated)) || !axis->name)
      return FAIL(error, COV_INVALID, "each axis of a grid needs a name and a column of its own");
    if (axis->count == 0 || !(axis->step > 0) || !isfinite(centre(axis, axis->count)))
      return FAIL(error, COV_INVALID, "the grid needs cells of a finite size along %s", axis->name);
    product *= (double)axis->count;
  }
  if (product > COV_MOST_CELLS)
    return FAIL(error, COV_INVALID, "a grid can have at most %g cells, not %.3g", COV_MOST_CELLS,
                product);
  *cells = (size_t)product;
  if (r->held || given == width) return COV_OK;
  return FAIL(error, COV_INVALID, "the columns that are not axes of the grid need values");
}

static cov_status check_values(const cov_model *m, const cov_raster *r, cov_error *error) {
  if (cov_model_part(m, 0) && !cov_model_has_hurdle(m))
    return FAIL(error, COV_INVALID,
                "a grid needs a single process, so ask it of one of the model's parts");
  bool known = r->value_count > 0 && r->value_count <= VALUES;
  for (size_t v = 0; known && v < r->value_count; v++) known = r->values[v] < COV_RASTER_VALUES;
  for (size_t v = 0; known && v < r->value_count; v++)
    for (size_t w = 0; w < v; w++) known &= r->values[v] != r->values[w];
  if (!known)
    return FAIL(error, COV_INVALID, "a grid holds from 1 to %d known values, each once", VALUES);
  for (const cov_raster_value *v = r->values; v < r->values + r->value_count; v++) {
    if (!cov_family_traits_of(cov_model_spec_of(m)->likelihood.family)->gaussian &&
        (*v == COV_RASTER_LOWER_OBS || *v == COV_RASTER_UPPER_OBS))
      return FAIL(error, COV_INVALID, "under a likelihood, a grid has no %s",
                  cov_raster_value_name(*v));
  }
  if (r->functional && (!cov_family_traits_of(cov_model_spec_of(m)->likelihood.family)->gaussian ||
                        cov_model_spec_of(m)->transform.kind))
    return FAIL(error, COV_INVALID,
                "a grid of slopes needs a model with no likelihood or transform");
  if (r->esri && (r->axis_count != 2 || r->value_count != 1 || r->axes[0].step != r->axes[1].step))
    return FAIL(error, COV_INVALID,
                "an ESRI grid has two axes, square cells and one value in each");
  return COV_OK;
}

cov_status cov_raster_write(const cov_model *model, const cov_raster *raster, const char *path,
                            cov_error *error) {
  size_t width = width_of(model);
  sweep s = {model, raster, .separator = separator_for(path)};
  bool as_geotiff = is_geotiff(path) && !raster->esri;
  s.from_top = raster->esri || as_geotiff;
  TRY(check_axes(raster, width, &s.cells, error));
  TRY(check_values(model, raster, error));
  if (as_geotiff && raster->axis_count != 2)
    return FAIL(error, COV_INVALID, "a GeoTIFF has two axes, not %zu", raster->axis_count);
  s.piece = smaller(s.cells, smaller(PIECE, MOST_NUMBERS / width));
  if (as_geotiff) s.piece = larger(s.piece, raster->axes[0].count);
  SCRATCH(scratch);
  TRY(sweep_start(&s, &scratch, error));
  if (raster->functional) s.functionals = NEW(&scratch, cov_functional, s.piece);
  for (size_t i = 0; raster->functional && s.functionals && i < s.piece; i++)
    s.functionals[i] = *raster->functional;
  for (size_t v = 0; v < raster->value_count; v++) {
    s.values[raster->values[v]] = NUMBERS(&scratch, s.piece);
    s.beyond_moments |= raster->values[v] > COV_RASTER_SD_OBS;
  }
  for (size_t v = 0; s.beyond_moments && v < VALUES; v++)
    if (!s.values[v]) s.values[v] = NUMBERS(&scratch, s.piece);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  return as_geotiff ? write_geotiff(&s, path, error)
                    : atomic_file_compute(path, write_pieces, &(sweep *){&s}, error);
}
