/* Within a group, such a term is a line or a plane. So its coefficients follow from its values at
 * the corners of a simplex, and their covariances from its variances there and halfway along the
 * edges. Those are ordinary predictions of a component, which every solver and likelihood gives. */
#include "kernel/centres.h"
#include "kernel/grouping.h"
#include "model/model.h"

#include <covary/effects.h>
#include <gsl/gsl_statistics.h>
#include <stdlib.h>
#include <string.h>

/* ---- Which terms they are ---- */

static bool is_named(const leaf *l, const char *name) { return strcmp(l->def->name, name) == 0; }

static bool take_factors(const covariance *cov, const node *n, cov_grouping *found) {
  if (n->kind == NODE_PRODUCT)
    return take_factors(cov, n->parts[0], found) && take_factors(cov, n->parts[1], found);
  const leaf *l = n->leaf;
  if (l && l->mapping) return false;
  if (!l || is_named(l, "constant")) return l != NULL;
  size_t inputs = l->setup.inputs;
  for (size_t i = 0; i < inputs; i++)
    if (l->columns[i] >= cov->inputs) return false;
  if (l->def->flags & COV_DIAGONAL) {
    if (found->by_count + inputs > COV_MOST_EFFECTS) return false;
    memcpy(found->by + found->by_count, l->columns, inputs * sizeof *l->columns);
    found->by_count += inputs;
    if (!found->label) found->label = l->label;
    return true;
  }
  found->has_intercept = is_random_slope(l->def);
  if (!(found->has_intercept || is_named(l, "linear")) || found->count > 0 ||
      inputs >= COV_MOST_EFFECTS)
    return false;
  memcpy(found->slopes, l->columns, inputs * sizeof *l->columns);
  found->count = inputs;
  return true;
}

cov_grouping cov_model_grouping(const cov_model *model, size_t index) {
  for (size_t term = 0; !model->composite && term < model->kernel.term_count; term++) {
    cov_grouping found = {.component = term + 1, .has_intercept = true};
    if (!take_factors(&model->kernel, model->kernel.terms[term], &found) || !found.label) continue;
    found.count += found.has_intercept;
    if (index-- == 0) return found;
  }
  return (cov_grouping){0};
}

/* ---- The simplex ---- */

/* Corner 0 has each slope's input at its lowest in the rows, and corner j has that of slope j at
 * its highest instead. The mean's terms are then as sure to be finite as they can be. */
typedef struct simplex {
  cov_grouping term;
  size_t corners, points, width;
  double low[COV_MOST_EFFECTS], span[COV_MOST_EFFECTS];
  double weights[COV_MOST_EFFECTS][COV_MOST_EFFECTS]; /* of the corners, for each coefficient */
} simplex;

static cov_status simplex_start(simplex *s, const cov_model *m, size_t index, cov_error *error) {
  REFUSE_COMPOSITE(m, "finding the effects of groups", error);
  *s = (simplex){cov_model_grouping(m, index), .width = model_width(m)};
  if (!s->term.label)
    return FAIL(error, COV_INVALID, "the model has no groups at index %zu", index);
  size_t first = s->term.has_intercept, slopes = s->term.count - first;
  s->corners = slopes + 1;
  s->points = s->corners * (s->corners + 1) / 2;
  s->weights[0][0] = (double)first;
  for (size_t j = 0; j < slopes; j++) {
    double high = 0;
    if (model_rows(m) > 0)
      gsl_stats_minmax(&s->low[j], &high, column(&m->problem.x, s->term.slopes[j]), 1,
                       model_rows(m));
    s->span[j] = high > s->low[j] ? high - s->low[j] : fmax(1, fabs(high));
    s->weights[first + j][0] = -1 / s->span[j];
    s->weights[first + j][1 + j] = 1 / s->span[j];
    if (first) add_scaled(s->weights[0], -s->low[j], s->weights[1 + j], s->corners);
  }
  return COV_OK;
}

/* Of the point halfway between corners a and b, which is a corner if they are equal. */
static size_t point_index(size_t a, size_t b) {
  return larger(a, b) * (larger(a, b) + 1) / 2 + smaller(a, b);
}

/* The points have the row's values in every other column. */
static void place_points(const simplex *s, const points *x, size_t row, double *out) {
  for (size_t a = 0; a < s->corners; a++)
    for (size_t b = 0; b <= a; b++, out += s->width) {
      for (size_t c = 0; c < s->width; c++) out[c] = row < x->count ? column(x, c)[row] : 1;
      for (size_t j = 1; j < s->corners; j++)
        out[s->term.slopes[j - 1]] = s->low[j - 1] + s->span[j - 1] * ((j == a) + (j == b)) / 2;
    }
}

static double covariance_of(const simplex *s, const double *variances, size_t i, size_t j) {
  double sum = 0;
  for (size_t a = 0; a < s->corners; a++)
    for (size_t b = 0; b < s->corners; b++) {
      double ends = (variances[point_index(a, a)] + variances[point_index(b, b)]) / 2;
      sum += s->weights[i][a] * s->weights[j][b] * (2 * variances[point_index(a, b)] - ends);
    }
  return i == j ? fmax(sum, 0) : sum;
}

cov_status cov_model_effect_covariance(const cov_model *model, size_t index, double *matrix,
                                       cov_error *error) {
  simplex s;
  TRY(simplex_start(&s, model, index, error));
  TRY(model_reach(model, NOTHING_KNOWN, false, error));
  SCRATCH(scratch);
  double *x = NUMBERS(&scratch, s.points * s.width);
  double *variances = NUMBERS(&scratch, padded(s.points));
  points at = points_new(&scratch, s.points, model->kernel.columns);
  kernel_workers workers = kernel_workers_new(&scratch, &model->kernel, 1);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  place_points(&s, &model->problem.x, 0, x);
  TRY(covariance_load(&model->kernel, &at, (incoming){x, s.points, 1}, error));
  fill_diagonal(&workers, (term_range){s.term.component - 1, s.term.component}, &at, variances);
  for (size_t i = 0; i < s.term.count; i++)
    for (size_t j = 0; j < s.term.count; j++) *matrix++ = covariance_of(&s, variances, i, j);
  return COV_OK;
}

/* ---- Each group's own ---- */

typedef struct owned_effects {
  cov_effects effects; /* first, so that the caller's pointer to it leads back here */
  arena memory;
} owned_effects;

static int compare_rows(const void *first, const void *second, void *context) {
  const partition *groups = context;
  for (size_t k = 0; k < groups->by.count; k++) {
    const double *x = column(groups->x, groups->by.list[k]);
    double a = x[*(const size_t *)first], b = x[*(const size_t *)second];
    if (a != b) return a < b ? -1 : 1;
  }
  return 0;
}

static cov_status find_effects(const cov_model *m, simplex *s, arena *memory, cov_effects *found,
                               cov_error *error) {
  const points *rows = &m->problem.x;
  size_t by_count = s->term.by_count, count = s->term.count;
  SCRATCH(scratch);
  partition groups = partition_rows(rows, (column_set){s->term.by, by_count}, &scratch);
  size_t total = groups.count * s->points;
  double *x = NUMBERS(&scratch, total * s->width), *sizes = NUMBERS(&scratch, groups.count);
  cov_prediction at = {NUMBERS(&scratch, total), NUMBERS(&scratch, total)};
  double *keys = NUMBERS(memory, groups.count * by_count), *counts = NUMBERS(memory, groups.count);
  double *means = NUMBERS(memory, groups.count * count);
  double *sd = NUMBERS(memory, groups.count * count);
  if (scratch.failed || memory->failed) return OUT_OF_MEMORY(error);
  *found = (cov_effects){groups.count, keys, counts, means, sd};
  for (size_t i = 0; i < rows->count; i++) sizes[groups.of_row[i]]++;
  qsort_r(groups.first_row, groups.count, sizeof *groups.first_row, compare_rows, &groups);
  for (size_t g = 0; g < groups.count; g++) {
    size_t row = groups.first_row[g];
    place_points(s, rows, row, x + g * s->points * s->width);
    counts[g] = sizes[groups.of_row[row]];
    for (size_t k = 0; k < by_count; k++) *keys++ = column(rows, s->term.by[k])[row];
  }
  TRY(cov_model_predict(m, (cov_query){x, total, .component = s->term.component}, at, error));
  EACH (i, total) at.sd[i] *= at.sd[i];
  for (size_t first = 0; first < total; first += s->points)
    for (size_t k = 0; k < count; k++, means++) {
      for (size_t a = 0; a < s->corners; a++)
        *means += s->weights[k][a] * at.mean[first + point_index(a, a)];
      *sd++ = sqrt(covariance_of(s, at.sd + first, k, k));
    }
  return COV_OK;
}

cov_status cov_model_effects(const cov_model *model, size_t index, cov_effects **effects,
                             cov_error *error) {
  simplex s;
  TRY(simplex_start(&s, model, index, error));
  SCRATCH(memory);
  owned_effects *made = NEW(&memory, owned_effects, 1);
  if (!made) return OUT_OF_MEMORY(error);
  TRY(find_effects(model, &s, &memory, &made->effects, error));
  made->memory = memory;
  memory = (arena){0};
  *effects = &made->effects;
  return COV_OK;
}

void cov_effects_free(cov_effects *effects) {
  if (effects) arena_free(&((owned_effects *)effects)->memory);
}
