#include "tools/geo/sweep.h"

#include "io/decimal.h"

#include <math.h>
#include <string.h>

static bool is_on_the_map(const sweep *s) {
  const cov_model_spec *spec = cov_model_spec_of(s->model);
  const cov_raster *r = s->raster;
  cov_points inputs = {
      .inputs = spec->inputs, .variables = spec->variables, .metric = spec->metric};
  size_t east, north;
  return r->axis_count >= 2 && cov_find_coordinates(inputs, &east, &north, NULL) == COV_OK &&
         r->axes[0].column == east && r->axes[1].column == north;
}

cov_status sweep_start(sweep *s, arena *memory, cov_error *error) {
  const cov_raster *r = s->raster;
  size_t width = width_of(s->model);
  const char *own = cov_model_crs(s->model) ? cov_model_crs(s->model) : r->model_crs;
  s->model_crs = is_on_the_map(s) ? own : NULL;
  s->crs = r->crs ? r->crs : s->model_crs;
  bool has_others = r->axes[0].column != COV_NO_COLUMN && own && !s->model_crs;
  if ((r->crs || r->mask || r->source_count) && (r->axis_count < 2 || has_others))
    return FAIL(error, COV_INVALID,
                "with a coordinate system, a mask or a raster, the grid's first two axes must be "
                "the coordinates");
  for (size_t k = 0; k < r->source_count; k++)
    if (!r->sources[k].file ||
        (r->sources[k].column >= width && r->sources[k].column != COV_NO_COLUMN))
      return FAIL(error, COV_INVALID, "each source of a grid needs a file and a model's column");
  s->x = NUMBERS(memory, s->piece * width);
  s->inside = NEW(memory, bool, s->piece);
  for (size_t a = 0; a < r->axis_count; a++) s->centres[a] = NUMBERS(memory, s->piece);
  for (size_t a = 0; a < 2; a++) s->spare[a] = NUMBERS(memory, s->piece);
  return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
}

/* A raster of categories holds the numbers that the levels are called by. */
static cov_status code_levels(const cov_variable *variable, const cov_raster_source *source,
                              double *values, const bool *inside, size_t count, cov_error *error) {
  SCRATCH(scratch);
  double *names = NUMBERS(&scratch, variable->level_count);
  if (!names) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < variable->level_count; k++)
    if (!decimal_parse(variable->levels[k], '.', &names[k])) names[k] = NAN;
  for (size_t i = 0; i < count; i++) {
    if (!inside[i] || isnan(values[i])) continue;
    size_t k = 0;
    while (k < variable->level_count && names[k] != values[i]) k++;
    if (k == variable->level_count)
      return FAIL(error, COV_INVALID, "%s has %s %s, which the model has not seen",
                  cov_gis_about(source->file)->path, variable->name,
                  decimal_format(values[i]).text);
    values[i] = (double)k + 1;
  }
  return COV_OK;
}

static void take_column(sweep *s, size_t column, const double *values, size_t count) {
  size_t width = width_of(s->model);
  for (size_t i = 0; i < count; i++) {
    s->inside[i] &= isfinite(values[i]) != 0;
    if (column != COV_NO_COLUMN) s->x[i * width + column] = values[i];
  }
}

static cov_status read_files(sweep *s, size_t count, cov_error *error) {
  const cov_raster *r = s->raster;
  const cov_variable *variables = cov_model_spec_of(s->model)->variables;
  cov_places places = {s->centres[0], s->centres[1], count, s->crs};
  if (r->mask) TRY(cov_gis_inside(r->mask, places, s->inside, error));
  for (const cov_raster_source *k = r->sources; k && k < r->sources + r->source_count; k++) {
    TRY(cov_gis_sample(k->file, k->band, places, s->spare[0], error));
    if (k->column != COV_NO_COLUMN && variables[k->column].levels)
      TRY(code_levels(&variables[k->column], k, s->spare[0], s->inside, count, error));
    take_column(s, k->column, s->spare[0], count);
  }
  if (!s->model_crs) return COV_OK;
  for (size_t a = 0; a < 2; a++) memcpy(s->spare[a], s->centres[a], count * sizeof(double));
  TRY(cov_reproject(s->crs, s->model_crs, s->spare[0], s->spare[1], count, error));
  for (size_t a = 0; a < 2; a++) take_column(s, r->axes[a].column, s->spare[a], count);
  return COV_OK;
}

cov_status sweep_points(sweep *s, size_t first, size_t count, cov_error *error) {
  const cov_raster *r = s->raster;
  size_t width = width_of(s->model);
  for (size_t i = 0; i < count; i++) {
    double *point = s->x + i * width;
    if (r->held) memcpy(point, r->held, width * sizeof *point);
    for (size_t a = 0, rest = first + i; a < r->axis_count; rest /= r->axes[a++].count) {
      size_t index = rest % r->axes[a].count;
      if (s->from_top && a == 1) index = r->axes[a].count - 1 - index;
      s->centres[a][i] = centre(&r->axes[a], index);
      if (r->axes[a].column != COV_NO_COLUMN) point[r->axes[a].column] = s->centres[a][i];
    }
    s->inside[i] = true;
  }
  TRY(read_files(s, count, error));
  s->kept = 0;
  for (size_t i = 0; i < count; i++) {
    if (!s->inside[i]) continue;
    memmove(s->x + s->kept * width, s->x + i * width, width * sizeof *s->x);
    for (size_t a = 0; a < r->axis_count; a++) s->centres[a][s->kept] = s->centres[a][i];
    s->kept++;
  }
  return COV_OK;
}
