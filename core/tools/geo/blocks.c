/* Folds made of spatial blocks (Roberts and others, 2017). A row that is left out alone has close
 * neighbours, which the places that a map predicts may not. */
#include "base/arena.h"
#include "base/vector.h"
#include "kernel/globe.h"

#include <covary/blocks.h>
#include <covary/composite.h>
#include <covary/gis.h>
#include <covary/random.h>
#include <covary/validate.h>
#include <gsl/gsl_statistics.h>
#include <string.h>

enum {
  USUAL_FOLDS = 10,
  FEWEST_BLOCKS = 5, /* that a size from the range must leave */
  DIRECTIONS = 4,
  DISTANCES = 128 /* along each direction */
};
static const double KM_PER_DEGREE = EARTH_RADIUS * DEGREE;
static const double SHARE_OF_SILL = 0.95, SHORTEST_DISTANCE = 1e-4; /* of the longest */
static const double SHRINKING = 0.9, MOST_BLOCKS_ACROSS = 1e7;

/* Where the rows lie. On the sphere, longitudes are within half a turn of their circular mean. */
typedef struct survey {
  const cov_model_spec *spec;
  cov_blocks *blocks;
  size_t rows;
  double *x, *places[2]; /* the model's rows, and their coordinates */
  double low[2], high[2];
  bool on_sphere;
} survey;

static cov_status choose_inputs(survey *s, cov_error *error) {
  const cov_model_spec *spec = s->spec;
  cov_blocks *b = s->blocks;
  cov_points columns = {.inputs = spec->inputs, .variables = spec->variables};
  size_t lon = SIZE_MAX, lat = SIZE_MAX, numbers = 0, last = 0;
  if (spec->metric == COV_LONLAT) TRY(cov_find_lonlat(columns, &lon, &lat, error));
  for (size_t j = 0; j < spec->inputs; j++)
    if (!spec->variables[j].levels) numbers++, last = j;
  if (b->input_count == 0) {
    b->input_count = numbers == 1 ? 1 : 2;
    b->inputs[0] = numbers == 1 ? last : lon;
    b->inputs[1] = lat;
    if (b->inputs[0] == SIZE_MAX &&
        cov_find_coordinates(columns, &b->inputs[0], &b->inputs[1], NULL) != COV_OK)
      return FAIL(error, COV_INVALID, "say which inputs are the place, by `space`");
  }
  if (b->input_count > 2 || (b->input_count == 2 && b->inputs[0] == b->inputs[1]))
    return FAIL(error, COV_INVALID, "blocks lie along one input, or two different ones");
  for (size_t k = 0; k < b->input_count; k++)
    if (b->inputs[k] >= spec->inputs || spec->variables[b->inputs[k]].levels)
      return FAIL(error, COV_INVALID, "blocks must lie along inputs that hold numbers");
  if (b->input_count == 2 && b->inputs[0] == lat && b->inputs[1] == lon)
    b->inputs[0] = lon, b->inputs[1] = lat;
  s->on_sphere = b->input_count == 2 && b->inputs[0] == lon && b->inputs[1] == lat;
  return COV_OK;
}

static void unwrap(double *longitudes, size_t count) {
  double east = 0, north = 0;
  for (size_t i = 0; i < count; i++) {
    east += cos(longitudes[i] * DEGREE);
    north += sin(longitudes[i] * DEGREE);
  }
  double middle = round(atan2(north, east) / DEGREE);
  for (size_t i = 0; i < count; i++)
    longitudes[i] = middle + remainder(longitudes[i] - middle, 360);
}

static cov_status survey_rows(survey *s, const cov_model *model, arena *memory, cov_error *error) {
  size_t width = s->spec->inputs + s->spec->covariates;
  if (s->rows < 2) return FAIL(error, COV_INVALID, "cross-validation needs at least two rows");
  TRY(choose_inputs(s, error));
  s->x = NUMBERS(memory, s->rows * width);
  for (size_t k = 0; k < 2; k++) s->places[k] = NUMBERS(memory, s->rows);
  if (memory->failed) return OUT_OF_MEMORY(error);
  cov_model_rows(model, s->x, NULL, NULL, NULL);
  for (size_t k = 0; k < s->blocks->input_count; k++) {
    for (size_t i = 0; i < s->rows; i++) s->places[k][i] = s->x[i * width + s->blocks->inputs[k]];
    if (s->on_sphere && k == 0) unwrap(s->places[k], s->rows);
    gsl_stats_minmax(&s->low[k], &s->high[k], s->places[k], 1, s->rows);
  }
  return COV_OK;
}

/* ---- The range ---- */

/* The length of a unit of a coordinate, in the middle of the rows. */
static double scale_of(const survey *s, size_t k) {
  if (!s->on_sphere) return 1;
  return KM_PER_DEGREE * (k == 0 ? cos((s->low[1] + s->high[1]) / 2 * DEGREE) : 1);
}

static double distance_at(double longest, size_t step) {
  return longest * pow(SHORTEST_DISTANCE, 1 - (double)step / (DISTANCES - 1));
}

/* Follows the kernel's variogram through the middle of the rows, and no further than they reach.
 * The other inputs are those of `point`. Gives 0 if the kernel does not vary along the way. */
static cov_status range_along(const survey *s, const cov_kernel *kernel, const double *point,
                              double angle, double *range, cov_error *error) {
  size_t inputs = s->spec->inputs, count = 2 * DISTANCES, axes = s->blocks->input_count > 1 ? 2 : 1;
  double way[] = {cos(angle) / scale_of(s, 0), sin(angle) / scale_of(s, 1)}, longest = INFINITY;
  for (size_t k = 0; k < axes; k++)
    if (fabs(way[k]) * scale_of(s, k) > 1e-9)
      longest = fmin(longest, (s->high[k] - s->low[k]) / fabs(way[k]));
  SCRATCH(scratch);
  double *x = NUMBERS(&scratch, count * inputs), *matrix = NUMBERS(&scratch, count * count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++) {
    double *end = memcpy(x + i * inputs, point, inputs * sizeof *x);
    double half = distance_at(longest, i / 2) * (i % 2 ? 0.5 : -0.5);
    for (size_t k = 0; k < axes; k++)
      end[s->blocks->inputs[k]] =
          clamp((s->low[k] + s->high[k]) / 2 + half * way[k], s->low[k], s->high[k]);
  }
  cov_points ends = {x, count, inputs, s->spec->variables, s->spec->metric};
  TRY(cov_kernel_matrix(kernel, ends, ends, matrix, error));
  double variogram[DISTANCES], sill = 0;
  for (size_t i = 0; i < DISTANCES; i++) {
    const double *pair = matrix + 2 * i * (count + 1);
    variogram[i] = (pair[0] + pair[count + 1]) / 2 - pair[1];
    sill = fmax(sill, variogram[i]);
  }
  double goal = variogram[0] + SHARE_OF_SILL * (sill - variogram[0]);
  *range = 0;
  for (size_t i = 1; i < DISTANCES && *range == 0 && goal > variogram[0]; i++) {
    if (variogram[i] < goal) continue;
    double share = (goal - variogram[i - 1]) / (variogram[i] - variogram[i - 1]);
    *range = (1 - share) * distance_at(longest, i - 1) + share * distance_at(longest, i);
  }
  return COV_OK;
}

static void release_kernel(cov_kernel **kernel) { cov_kernel_free(*kernel); }

/* Raises the range to the longest that the model, or any of its parts, has in any direction. */
static cov_status find_range(const survey *s, const cov_model *model, const double *point,
                             cov_error *error) {
  for (size_t k = 0; cov_model_part(model, k); k++)
    TRY(find_range(s, cov_model_part(model, k), point, error));
  if (cov_model_part(model, 0)) return COV_OK;
  SCOPED(release_kernel) cov_kernel *kernel = NULL;
  TRY(cov_model_kernel(model, &kernel, error));
  for (size_t k = 0; k < (s->blocks->input_count == 1 ? 1 : DIRECTIONS); k++) {
    double range;
    TRY(range_along(s, kernel, point, COV_PI * (double)k / DIRECTIONS, &range, error));
    s->blocks->range = fmax(s->blocks->range, range);
  }
  return COV_OK;
}

/* Each input at its highest, which does not depend on the order of the rows, and at which a
 * coefficient that varies over space has its full weight. */
static cov_status size_from_range(const survey *s, const cov_model *model, cov_error *error) {
  size_t width = s->spec->inputs + s->spec->covariates;
  double point[COV_MOST_INPUTS];
  for (size_t j = 0; j < s->spec->inputs; j++) point[j] = gsl_stats_max(s->x + j, width, s->rows);
  s->blocks->range = 0;
  TRY(find_range(s, model, point, error));
  s->blocks->size = s->blocks->range;
  if (s->blocks->size > 0) return COV_OK;
  return FAIL(error, COV_INVALID,
              "the kernel has no range over these places; give the blocks' size");
}

/* ---- The blocks ---- */

/* On the sphere, each band of latitude has as many blocks as leave them about square. */
static cov_status find_blocks(const survey *s, double *labels, size_t *block_of, cov_error *error) {
  double size = s->blocks->size / scale_of(s, 1);
  if (!(fmax(s->high[0] - s->low[0], s->high[1] - s->low[1]) / size < MOST_BLOCKS_ACROSS))
    return FAIL(error, COV_INVALID, "blocks of %g are far too small for these places",
                s->blocks->size);
  for (size_t i = 0; i < s->rows; i++) {
    double band = floor((s->places[1][i] - s->low[1]) / size), width = size;
    double latitude = fmin(s->low[1] + (band + 0.5) * size, (s->low[1] + band * size + 90) / 2);
    if (s->on_sphere) width = 360 / fmax(1, round(360 * cos(latitude * DEGREE) / size));
    labels[i] = 2 * MOST_BLOCKS_ACROSS * band + floor((s->places[0][i] - s->low[0]) / width);
  }
  TRY(cov_folds_by_label(labels, s->rows, block_of, error));
  s->blocks->count = 0;
  for (size_t i = 0; i < s->rows; i++) s->blocks->count = larger(s->blocks->count, block_of[i] + 1);
  return COV_OK;
}

/* The blocks come in a random order, and each joins the fold that has the fewest rows so far. */
static cov_status deal(const cov_blocks *b, size_t rows, size_t *folds, cov_error *error) {
  SCRATCH(scratch);
  size_t *order = NEW(&scratch, size_t, b->count), *sizes = NEW(&scratch, size_t, b->count);
  size_t *fold_of = NEW(&scratch, size_t, b->count), *filled = NEW(&scratch, size_t, b->folds);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < rows; i++) sizes[folds[i]]++;
  for (size_t k = 0; k < b->count; k++) order[k] = k;
  cov_random_shuffle(order, b->count, sizeof *order, b->seed);
  for (size_t k = 0; k < b->count; k++) {
    size_t least = k < b->folds ? k : 0;
    for (size_t f = 1; k >= b->folds && f < b->folds; f++)
      if (filled[f] < filled[least]) least = f;
    fold_of[order[k]] = least;
    filled[least] += sizes[order[k]];
  }
  for (size_t i = 0; i < rows; i++) folds[i] = fold_of[folds[i]];
  return COV_OK;
}

cov_status cov_folds_by_blocks(const cov_model *model, cov_blocks *blocks, size_t *folds,
                               cov_error *error) {
  if (!(blocks->size >= 0 && isfinite(blocks->size)))
    return FAIL(error, COV_INVALID, "the size of the blocks must be a positive number");
  SCRATCH(scratch);
  survey s = {cov_model_spec_of(model), blocks, cov_model_spec_of(model)->rows.count};
  TRY(survey_rows(&s, model, &scratch, error));
  double *labels = NUMBERS(&scratch, s.rows);
  if (!labels) return OUT_OF_MEMORY(error);
  bool is_sized = blocks->size > 0;
  blocks->range = NAN;
  if (!is_sized) TRY(size_from_range(&s, model, error));
  TRY(find_blocks(&s, labels, folds, error));
  while (!is_sized && blocks->count < larger(FEWEST_BLOCKS, blocks->folds) &&
         blocks->size > SHORTEST_DISTANCE * blocks->range) {
    blocks->size *= SHRINKING;
    TRY(find_blocks(&s, labels, folds, error));
  }
  if (blocks->count < 2)
    return FAIL(error, COV_INVALID, "one block of %g%s holds all the rows; give a smaller size",
                blocks->size, s.on_sphere ? " km" : "");
  if (blocks->folds == 0) blocks->folds = smaller(USUAL_FOLDS, blocks->count);
  if (blocks->folds < 2 || blocks->folds > blocks->count)
    return FAIL(error, COV_INVALID, "folds must be from 2 to the %zu blocks, not %zu",
                blocks->count, blocks->folds);
  return deal(blocks, s.rows, folds, error);
}
