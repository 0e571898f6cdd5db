#include "model/start/data_scales.h"

#include "kernel/mapping.h"
#include "model/functionals.h"

#include <float.h>
#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics.h>
#include <stdlib.h>

static int compare_rows(const void *first, const void *second, void *context) {
  const data_scales *s = context;
  size_t a = *(const size_t *)first, b = *(const size_t *)second, width = model_width(s->model);
  for (size_t c = 0; c <= width; c++) {
    const double *x = c < width ? column(&s->model->problem.x, c) : s->residual;
    if (x[a] != x[b]) return x[a] < x[b] ? -1 : 1;
  }
  return 0;
}

static bool scales_levels(const leaf *l) {
  for (size_t k = 0; k < l->slot_count; k++)
    if (l->slot_defs[k]->role == COV_ROLE_RATIO) return true;
  return false;
}

/* Outputs may differ in their units, so each is brought to those of the first. A level that does
 * not vary goes by the size of its y. */
static cov_status measure_sizes(data_scales *s, const leaf *l, double *y, arena *memory,
                                cov_error *error) {
  size_t n = model_rows(s->model), levels = l->setup.levels;
  const double *level = column(&s->model->problem.x, l->columns[0]);
  double *sizes = s->axes[l->columns[0]].sizes = NUMBERS(memory, levels);
  s->axes[l->columns[0]].size_count = levels;
  double *wholes = NUMBERS(memory, levels), *counts = NUMBERS(memory, levels), first = 0;
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) {
    size_t k = (size_t)level[i] - 1;
    sizes[k] += square(s->residual[i]);
    wholes[k] += square(y[i]);
    counts[k]++;
  }
  for (size_t k = 0; k < levels; k++) {
    double sum = sizes[k] > 1e-28 * wholes[k] ? sizes[k] : wholes[k];
    double size = sum > 1e-280 ? sqrt(sum / counts[k]) : 0;
    if (first == 0) first = size;
    sizes[k] = size > 0 ? size / first : 1;
  }
  for (size_t i = 0; i < n; i++) {
    s->residual[i] /= sizes[(size_t)level[i] - 1];
    y[i] /= sizes[(size_t)level[i] - 1];
  }
  return COV_OK;
}

static cov_status measure_y(data_scales *s, arena *memory, cov_error *error) {
  cov_model *m = s->model;
  size_t n = model_rows(m);
  /* Choosing the features leaves their orthonormal basis in the weights, for use here. */
  m->posterior.stage = NOTHING_KNOWN;
  TRY(model_reach(m, FEATURES_CHOSEN, false, error));
  const double *y = model_latent_guesses(m, m->spare),
               *known = column(&m->problem.x, m->mean.known);
  EACH (i, n) s->residual[i] = y[i] - known[i];
  double left = orthogonalise(s->residual, some_of(m->posterior.weights, 1, m->mean.rank), n, NULL);
  for (size_t i = 0; i < m->kernel.leaf_count; i++) {
    const leaf *l = m->kernel.leaves[i];
    if (!scales_levels(l) || s->axes[l->columns[0]].sizes) continue;
    double *scaled = arena_copy(memory, y, n, sizeof *y);
    if (!scaled) return OUT_OF_MEMORY(error);
    TRY(measure_sizes(s, l, scaled, memory, error));
    y = scaled;
    left = sqrt(dot(s->residual, s->residual, n));
  }
  double size = sqrt(dot(y, y, n));
  s->flat = left <= 8 * DBL_EPSILON * size;
  if (m->problem.x.functionals) {
    s->noise_gain = model_level_residuals(m, s->residual);
    left = sqrt(dot(s->residual, s->residual, n));
  }
  s->variance = square(s->flat ? size : left) / (double)n;
  if (!(s->variance > 1e-280)) s->variance = 1;
  double average = 0;
  for (size_t i = 0; i < n; i++) average += s->residual[i] / (double)n;
  for (size_t i = 0; i < n; i++) s->spread += square(s->residual[i] - average) / (double)n;
  if (s->flat || !(s->spread > 1e-24 * s->variance)) s->spread = s->variance;
  return COV_OK;
}

/* Estimates the noise on one input from how far each row lies from the line through its two
 * neighbours, as Gasser, Sroka and Jennen-Steinmetz (1986) do. */
static void measure_scatter(data_scales *s) {
  size_t n = model_rows(s->model);
  const double *x = column(&s->model->problem.x, 0), *y = s->residual;
  double sum = 0;
  for (size_t i = 2; s->model->spec.inputs == 1 && i < n; i++) {
    size_t left = s->order[i - 2], middle = s->order[i - 1], right = s->order[i];
    double along = x[right] > x[left] ? (x[middle] - x[left]) / (x[right] - x[left]) : 0.5;
    double off = y[middle] - (1 - along) * y[left] - along * y[right];
    sum += square(off) / (1 + square(along) + square(1 - along));
  }
  s->scatter = sum > 0 ? clamp(sum / (double)(n - 2), 1e-8 * s->spread, s->spread) : s->spread / 5;
}

static int compare_pairs(const void *first, const void *second) {
  const double *a = first, *b = second;
  return a[0] != b[0] ? (a[0] > b[0]) - (a[0] < b[0]) : (a[1] > b[1]) - (a[1] < b[1]);
}

cov_status sort_series(const double *x, const double *y, periodogram_request *request,
                       arena *memory, cov_error *error) {
  size_t n = request->count;
  SCRATCH(scratch);
  double *rows = NUMBERS(&scratch, 2 * n), *sorted = NUMBERS(memory, 2 * n);
  if (!rows || !sorted) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < 2 * n; i++) rows[i] = (i % 2 ? y : x)[i / 2];
  qsort(rows, n, 2 * sizeof *rows, compare_pairs);
  for (size_t i = 0; i < 2 * n; i++) sorted[i % 2 * n + i / 2] = rows[i];
  request->x = sorted;
  request->y = sorted + n;
  return COV_OK;
}

/* Reorders the steps. */
static void measure_steps(axis *a, double *steps, size_t count) {
  enum { CLOSE_ONE_IN = 20 };
  const double rounding = 1e-2;
  a->distinct = count + 1;
  if (count == 0) return;
  a->spacing = gsl_stats_median(steps, 1, count);
  a->closest = gsl_stats_select(steps, 1, count, count / CLOSE_ONE_IN);
  a->is_lattice = true;
  for (size_t i = 0; i < count && a->is_lattice; i++)
    a->is_lattice = fabs(steps[i] / a->closest - round(steps[i] / a->closest)) < rounding;
}

static cov_status measure_axis(data_scales *s, size_t index, bool with_peaks, cov_error *error) {
  axis *a = &s->axes[index];
  size_t n = model_rows(s->model), count = 0;
  const double *unsorted = column(&s->model->problem.x, index);
  SCRATCH(scratch);
  if (!a->measured) {
    double *x = NUMBERS(&scratch, n), *steps = NUMBERS(&scratch, n);
    if (scratch.failed) return OUT_OF_MEMORY(error);
    for (size_t i = 0; i < n; i++) x[i] = unsorted[s->order[i]];
    if (index > 0) gsl_sort(x, 1, n);
    for (size_t i = 1; i < n; i++)
      if (x[i] > x[i - 1]) steps[count++] = x[i] - x[i - 1];
    a->measured = true;
    a->low = x[0];
    a->high = x[n - 1];
    a->mean_square = dot(x, x, n) / (double)n;
    measure_steps(a, steps, count);
  }
  if (a->has_peaks || !with_peaks) return COV_OK;
  a->has_peaks = true;
  /* Clustered times would ask for frequencies out of all proportion to their number. */
  const double most_cycles_per_row = 32;
  double shortest = fmax(2 * a->spacing, (a->high - a->low) / most_cycles_per_row / (double)n);
  periodogram_request request = {.count = n, shortest, INFINITY, true};
  TRY(sort_series(unsorted, s->residual, &request, &scratch, error));
  return find_peaks(request, &a->peaks, error);
}

/* Sets a range from the distance between neighbours to the width of the data, along its columns. */
static void measure_distances(const data_scales *s, param_range *found) {
  double extent = 0, spacing = 0, inputs = 0;
  for (size_t i = 0; i < found->leaf->setup.inputs; i++)
    inputs += s->axes[found->leaf->columns[i]].distinct > 1;
  /* The sphere has two dimensions. */
  if (found->leaf->sphere != NO_INPUT && inputs > 2) inputs--;
  double across = pow((double)model_rows(s->model), 1 / fmax(1, inputs));
  for (size_t i = 0; i < found->column_count; i++) {
    const axis *a = &s->axes[found->columns[i]];
    extent = hypot(extent, a->high - a->low);
    spacing =
        hypot(spacing, inputs > 1 ? fmax(a->spacing, (a->high - a->low) / across) : a->spacing);
  }
  if (extent == 0) extent = spacing = fmax(fabs(s->axes[found->columns[0]].low), 1);
  /* Each of several lengths accounts for only a part of the distance. */
  double share = found->column_count < found->leaf->setup.inputs ? sqrt(fmax(1, inputs)) : 1;
  found->finest = fmin(spacing, extent / 4) * (inputs > 2 ? share / 2 : 1);
  found->widest = extent * share;
}

static void raise_range(double *low, double *high, double power) {
  double a = pow(*low, power), b = pow(*high, power);
  *low = fmin(a, b);
  *high = fmax(a, b);
}

/* The axes of a fitted warp are measured at its starting values. Its results may shrink or grow by
 * orders of magnitude as the fit goes on, and a length must be free to follow them. */
static double room_for_warp(const param_range *found) {
  const double room = 1e6;
  const leaf *l = found->leaf;
  size_t first = (size_t)(found->columns - l->columns);
  for (size_t i = first; l->mapping && i < first + found->column_count; i++)
    if (l->mapping->output_of[i] != NO_INPUT) return room;
  return 1;
}

static void set_range(const data_scales *s, param_range *found, const cov_param_def *def) {
  const axis *first = &s->axes[found->columns[0]];
  double finest_step = INFINITY, dot_product = 0;
  for (size_t i = 0; i < found->column_count; i++) {
    const axis *a = &s->axes[found->columns[i]];
    if (a->spacing > 0) finest_step = fmin(finest_step, a->spacing);
    dot_product += a->mean_square;
  }
  measure_distances(s, found);
  finest_step = fmin(finest_step, found->finest);
  switch (def->role) {
  case COV_ROLE_LENGTH:
  case COV_ROLE_RATE:
  case COV_ROLE_SQUARED_LENGTH:
  case COV_ROLE_SQUARED_RATE:
    found->low = finest_step / 100 / room_for_warp(found);
    found->high = found->widest * 1e4 * room_for_warp(found);
    raise_range(&found->low, &found->high, role_length_power(def->role));
    raise_range(&found->finest, &found->widest, role_length_power(def->role));
    break;
  case COV_ROLE_PERIOD:
    found->finest = fmin(2 * finest_step, found->widest / 2);
    found->low = finest_step / 100;
    found->high = found->widest * 1e4;
    break;
  case COV_ROLE_POSITION:
    found->low = first->low - found->widest / 2;
    found->high = first->high + found->widest / 2;
    found->finest = first->low;
    found->widest = first->high;
    break;
  case COV_ROLE_DOT:
    if (dot_product == 0) dot_product = 1;
    found->finest = dot_product / 10;
    found->widest = dot_product * 10;
    found->low = dot_product * 1e-8;
    found->high = dot_product * 1e8;
    break;
  default:
    found->low = def->search_min;
    found->high = def->search_max;
    found->finest = def->initial > 0 ? def->initial / 3 : def->initial - 1;
    found->widest = def->initial > 0 ? def->initial * 3 : def->initial + 1;
    found->finest = clamp(found->finest, found->low, found->high);
    found->widest = clamp(found->widest, found->low, found->high);
  }
}

/* Narrows a range to the columns that go with one input's own parameter. */
static void narrow_range(param_range *found, const cov_param_def *def, size_t input) {
  const leaf *l = found->leaf;
  bool turned = def == &length_def && leaf_is_rotated(l) && input < 2;
  found->columns += turned ? 0 : input;
  found->column_count = turned ? 2 : leaf_on_sphere(l, input) ? GLOBE_AXES : 1;
}

/* `slots` are the leaf's parameters for one argument, which may be one for each input. */
static cov_status set_arg_ranges(data_scales *s, const leaf *l, const cov_param_def *def,
                                 const size_t *slots, cov_error *error) {
  size_t places = def->flags & COV_PER_INPUT ? l->setup.inputs : 1;
  bool by_input = places > 1 && slots[0] != slots[places - 1];
  for (size_t i = 0; i < places && slots[i] != NO_PARAM; i++) {
    param_range *found = &s->ranges[slots[i]];
    if (found->use != USE_UNSEEN) continue;
    *found = (param_range){USE_KERNEL, l, l->columns, l->setup.inputs};
    if (by_input) narrow_range(found, def, i);
    const parameter *param = &s->model->params.list[slots[i]];
    bool with_peaks = def->role == COV_ROLE_PERIOD && !param->spec.has_value;
    for (size_t c = 0; c < l->setup.inputs; c++)
      TRY(measure_axis(s, l->columns[c], with_peaks, error));
    set_range(s, found, def);
  }
  return COV_OK;
}

/* A parameter of the likelihood. */
static void set_shape_range(data_scales *s, size_t index) {
  const double finest_scale = 1e-6, widest_scale = 1e3;
  const cov_param_def *def = &s->model->params.list[index].def;
  param_range *found = &s->ranges[index];
  if (found->use != USE_UNSEEN) return;
  double usual = def->role == COV_ROLE_SCALE ? sqrt(s->variance) : def->initial;
  *found = (param_range){USE_SHAPE, .finest = usual, .widest = usual, .low = def->search_min,
                         .high = def->search_max};
  if (def->role == COV_ROLE_SCALE)
    found->low = finest_scale * usual, found->high = widest_scale * usual;
}

/* What the sizes of a leaf's levels are multiplied by, to agree with the one that is held. */
static double unit_of_sizes(const data_scales *s, const leaf *l) {
  const params *table = &s->model->params;
  for (size_t k = 0; k < l->slot_count; k++)
    if (l->slot_defs[k]->role == COV_ROLE_RATIO && table->list[l->slots[k]].spec.fixed &&
        table->values[l->slots[k]] != 0)
      return fabs(table->values[l->slots[k]]) /
             size_at_level(s, l->columns[0], l->entries[k].level);
  return 1;
}

static bool lacks_rows(const data_scales *s, const leaf *l, size_t level) {
  const double *levels = column(&s->model->problem.x, l->columns[0]);
  for (size_t i = 0; level && i < model_rows(s->model); i++)
    if (levels[i] == (double)level) return false;
  return level > 0;
}

static void set_entry_range(data_scales *s, const leaf *l, size_t place) {
  const cov_param_def *def = l->slot_defs[place];
  cov_entry entry = l->entries[place];
  param_range *found = &s->ranges[l->slots[place]];
  if (found->use != USE_UNSEEN) return;
  double margin = (def->max - def->min) / 20;
  *found = (param_range){
      USE_KERNEL,     l, l->columns, 1, def->min + margin, def->max - margin, def->search_min,
      def->search_max};
  /* A level without rows gives a fit nothing to go by, so its start is a neutral value. */
  if (lacks_rows(s, l, entry.level) || lacks_rows(s, l, entry.partner))
    found->finest = found->widest = (def->min + def->max) / 2;
  if (def->role != COV_ROLE_RATIO) return;
  double usual =
      size_at_level(s, l->columns[0], entry.level) *
      (entry.partner ? 1 / size_at_level(s, l->columns[0], entry.partner) : unit_of_sizes(s, l));
  found->finest = usual / 2;
  found->widest = usual * 2;
  found->low = def->min < 0 ? -1e4 * usual : 1e-6 * usual;
  found->high = (def->min < 0 ? 1e4 : 1e6) * usual;
}

cov_status data_scales_measure(data_scales *s, cov_model *m, arena *memory, cov_error *error) {
  size_t n = model_rows(m);
  *s = (data_scales){.model = m,
                     .noise_gain = 1,
                     .order = NEW(memory, size_t, n),
                     .residual = NUMBERS(memory, n),
                     .axes = NEW(memory, axis, m->kernel.columns),
                     .ranges = NEW(memory, param_range, m->params.count)};
  if (memory->failed) return OUT_OF_MEMORY(error);
  TRY(measure_y(s, memory, error));
  for (size_t i = 0; i < n; i++) s->order[i] = i;
  qsort_r(s->order, n, sizeof *s->order, compare_rows, s);
  measure_scatter(s);

  for (size_t i = 0; i < m->kernel.leaf_count; i++) {
    const leaf *l = m->kernel.leaves[i];
    if (l->variance != NO_PARAM && s->ranges[l->variance].use == USE_UNSEEN)
      s->ranges[l->variance] = (param_range){USE_VARIANCE, l};
    if (l->def->form == COV_PROFILE) TRY(set_arg_ranges(s, l, &length_def, l->lengths, error));
    if (leaf_is_rotated(l))
      s->ranges[l->angle] =
          (param_range){USE_KERNEL, l, l->columns, 2, 0, 180, -INFINITY, INFINITY};
    for (size_t k = 0; k < l->slot_count; k++)
      if (l->slot_defs[k]->flags & COV_BY_LEVEL)
        set_entry_range(s, l, k);
      else if (k == 0 || l->slot_defs[k] != l->slot_defs[k - 1])
        TRY(set_arg_ranges(s, l, l->slot_defs[k], l->slots + k, error));
  }
  for (size_t i = 0; i < m->noise_count; i++)
    if (s->ranges[m->noise_slots[i]].use == USE_UNSEEN)
      s->ranges[m->noise_slots[i]].use = USE_NOISE;
  for (size_t k = 0; k < m->observed.param_count; k++) set_shape_range(s, m->observed.slots[k]);
  for (size_t i = 0; i < m->params.count; i++)
    if (s->ranges[i].use == USE_UNSEEN)
      s->ranges[i] = (param_range){USE_CURVE, .low = -INFINITY, .high = INFINITY};
  return COV_OK;
}
