/* Evaluating a leaf through its mapping.
 *
 * Where the lengths are stretched by s at one point and t at the other, the kernel is that of
 * Paciorek and Schervish (2006): with g^2 = 2 / (s^2 + t^2) and d inputs, it is (s t g^2)^(d/2)
 * times the profile at g times the distance. */
#include "kernel/mapping.h"

#include <string.h>

enum { A, B, SIDES };
/* A leaf's own rows begin with these, and go on with its inputs at a and then those at b. */
enum { STRETCH, SHRINK = STRETCH + SIDES, FRONT, FIRST_INPUT };
/* The work rows begin with these. Each side's weights follow, by formula, and then the rest. */
enum { SPARE, OTHER, FIRST_WEIGHT };

static const row_formulas *formulas_of(const leaf *l) { return l->mapping->features->formulas; }

void mapping_update(const leaf *l, const double *values) {
  mapping *map = l->mapping;
  row_formulas_set(formulas_of(l), values, map->slots);
  map->plain.setup = l->setup;
  map->plain.cosine = l->cosine;
  map->plain.sine = l->sine;
  map->has_slopes = map->def->form == COV_PAIR && map->def->derivative && map->def->smoothness &&
                    map->def->smoothness(&l->setup) > 1;
}

size_t mapping_own_rows(const leaf *l) {
  return l->mapping ? FIRST_INPUT + SIDES * l->setup.inputs : 0;
}

size_t mapping_work_rows(const leaf *l) {
  if (!l->mapping) return 0;
  return FIRST_WEIGHT + SIDES * formulas_of(l)->outputs +
         larger(formulas_of(l)->work_rows, 2 + l->slot_count + l->def->work_rows);
}

static size_t count_of(const mapped_batch *m) { return m->batch->runs * COV_LANES; }

static double *input_row(const mapped_batch *m, int side, size_t input) {
  return m->own[FIRST_INPUT + (size_t)side * m->leaf->setup.inputs + input];
}

static double *weight_row(const mapped_batch *m, int side, size_t output) {
  return m->work[FIRST_WEIGHT + SIDES * output + (size_t)side];
}

static cov_row *free_rows(const mapped_batch *m) {
  return m->work + FIRST_WEIGHT + SIDES * formulas_of(m->leaf)->outputs;
}

void mapped_open(mapped_batch *m) {
  m->a = (points){input_row(m, A, 0), count_of(m), COV_BATCH};
  m->b = (points){input_row(m, B, 0), count_of(m), COV_BATCH};
  m->seen.a = &m->a;
  m->seen.b = &m->b;
  m->seen.zipped = true;
  m->seen.runs = m->batch->runs;
  for (size_t k = 0; k < m->seen.runs; k++) m->seen.first[k] = m->seen.second[k] = k * COV_LANES;
}

/* ---- The formulas, on one side of the pairs ---- */

/* Neighbouring runs often share their points on one side, and the formulas see those once. */
typedef struct distinct_runs {
  const points *set;
  bool is_one_point; /* in each run */
  size_t count, starts[MOST_RUNS], of_run[MOST_RUNS];
} distinct_runs;

static void find_distinct(const pairs *batch, int side, distinct_runs *d) {
  const size_t *starts = side == A ? batch->first : batch->second;
  d->set = side == A ? batch->a : batch->b;
  d->is_one_point = side == A && !batch->zipped;
  d->count = 0;
  for (size_t k = 0; k < batch->runs; k++) {
    if (k == 0 || starts[k] != starts[k - 1]) d->starts[d->count++] = starts[k];
    d->of_run[k] = d->count - 1;
  }
}

COV_VECTOR static row_run load_features(const mapped_batch *m, const distinct_runs *d,
                                        bool derivatives) {
  const derivation *features = m->leaf->mapping->features;
  row_run run = {features->formulas, derivatives, free_rows(m), d->count * COV_LANES};
  for (size_t i = 0; i < features->outputs; i++) {
    const double *x = column(d->set, features->first + i);
    double *out = row_run_argument(run, i);
    for (size_t k = 0; k < d->count; k++, out += COV_LANES) {
      const double *from = x + d->starts[k], one = *from;
      if (d->is_one_point)
        EACH (j, COV_LANES) out[j] = one;
      else
        EACH (j, COV_LANES) out[j] = from[j];
    }
  }
  return run;
}

COV_VECTOR static void spread(const distinct_runs *d, size_t runs, const double *from,
                              double *out) {
  for (size_t k = 0; k < runs; k++)
    EACH (j, COV_LANES) out[k * COV_LANES + j] = from[d->of_run[k] * COV_LANES + j];
}

static void map_side(const mapped_batch *m, int side) {
  const mapping *map = m->leaf->mapping;
  distinct_runs d;
  find_distinct(m->batch, side, &d);
  row_run run = load_features(m, &d, false);
  row_run_execute(run);
  size_t inputs = m->leaf->setup.inputs;
  for (size_t i = 0; i <= inputs; i++) {
    size_t output = i < inputs ? map->output_of[i] : map->stretch;
    if (output == NO_INPUT) continue;
    spread(&d, m->batch->runs, row_run_result(run, output, m->work[SPARE]),
           i < inputs ? input_row(m, side, i) : m->own[STRETCH + side]);
  }
}

/* ---- Values ---- */

/* The profile gets the shrunken difference at a, and zero at b. */
COV_VECTOR static void apply_stretch(const mapped_batch *m) {
  const double *s = m->own[STRETCH + A], *t = m->own[STRETCH + B];
  double *shrink = m->own[SHRINK], *front = m->own[FRONT], *ratio = m->work[SPARE];
  size_t count = count_of(m), inputs = m->leaf->setup.inputs;
  EACH (j, count) {
    double squared = 2 / (s[j] * s[j] + t[j] * t[j]);
    shrink[j] = sqrt(squared);
    ratio[j] = s[j] * t[j] * squared;
  }
  if (inputs % 2)
    EACH (j, count) front[j] *= sqrt(ratio[j]);
  for (size_t i = 0; i < inputs; i++) {
    double *a = input_row(m, A, i), *b = input_row(m, B, i);
    if (i % 2)
      EACH (j, count) front[j] *= ratio[j];
    EACH (j, count) {
      a[j] = (a[j] - b[j]) * shrink[j];
      b[j] = 0;
    }
  }
}

COV_VECTOR void mapped_points(const mapped_batch *m) {
  const leaf *l = m->leaf;
  double *front = m->own[FRONT];
  size_t count = count_of(m);
  map_side(m, A);
  map_side(m, B);
  EACH (j, count) front[j] = 1;
  for (size_t i = 0; i < l->setup.inputs; i++) {
    double *a = input_row(m, A, i), *b = input_row(m, B, i);
    /* A profile would take a point that is not finite for a distant one, and hide the fault. */
    if (l->mapping->output_of[i] != NO_INPUT)
      EACH (j, count) front[j] += 0 * (a[j] - b[j]);
    else
      pairs_gather(m->batch, l->columns[i], a, b);
  }
  if (l->mapping->stretch != NO_INPUT) apply_stretch(m);
}

COV_VECTOR void mapped_finish(const mapped_batch *m, double *row) {
  const double *front = m->own[FRONT];
  EACH (j, count_of(m)) row[j] *= front[j];
}

/* ---- Derivatives by the formulas' results ---- */

COV_VECTOR static void weigh_stretch(const mapped_batch *m, mapped_results found) {
  const double *shrink = m->own[SHRINK], half = (double)m->leaf->setup.inputs / 2;
  for (int side = 0; side < SIDES; side++) {
    const double *s = m->own[STRETCH + side];
    double *out = weight_row(m, side, m->leaf->mapping->stretch);
    EACH (j, count_of(m)) {
      double fall = s[j] * shrink[j] * shrink[j]; /* of log g^2 */
      out[j] = found.weights[j] * found.value[j] * half * (1 / s[j] - fall) -
               found.weighted_slope[j] * found.r2[j] * fall;
    }
  }
}

/* Half the derivative of r2 along one input is a sum of the differences along two. */
static void find_metric(const leaf *l, size_t input, double *own, double *other) {
  *own = square(l->per_length[input]);
  *other = 0;
  if (!leaf_is_rotated(l) || input > 1) return;
  double across = square(l->per_length[1 - input]);
  *own = square(l->cosine) * *own + square(l->sine) * across;
  *other = l->cosine * l->sine * (square(l->per_length[0]) - square(l->per_length[1]));
}

COV_VECTOR static void weigh_distance(const mapped_batch *m, mapped_results found, size_t input,
                                      double *at_a, double *at_b) {
  double own, other;
  find_metric(m->leaf, input, &own, &other);
  size_t partner = other != 0 ? 1 - input : input, count = count_of(m);
  const double *a = input_row(m, A, input), *b = input_row(m, B, input), *shrink = m->own[SHRINK];
  const double *c = input_row(m, A, partner), *d = input_row(m, B, partner);
  EACH (j, count)
    at_a[j] = 2 * found.weighted_slope[j] * (own * (a[j] - b[j]) + other * (c[j] - d[j]));
  if (m->leaf->mapping->stretch != NO_INPUT)
    EACH (j, count) at_a[j] *= shrink[j];
  EACH (j, count) at_b[j] = -at_a[j];
}

static cov_batch call_of(const mapped_batch *m, double *value) {
  cov_row *rows = free_rows(m);
  return (cov_batch){count_of(m),
                     .a = (const cov_row *)input_row(m, A, 0),
                     .b = (const cov_row *)input_row(m, B, 0),
                     .value = value,
                     .slope = rows[1],
                     .dp = rows + 2,
                     .work = rows + 2 + m->leaf->slot_count};
}

/* Central differences, for a kernel that has no slope where its points meet, or does not give it.
 * The step is a small part of the gap, so that it does not cross that kink. */
static void difference_pair(const mapped_batch *m, int side, size_t input, double *out) {
  const double share = 1e-5;
  double *x = input_row(m, side, input), *before = m->work[SPARE], *step = m->work[OTHER];
  const double *other = input_row(m, 1 - side, input);
  double *below = free_rows(m)[0];
  size_t count = count_of(m);
  memcpy(before, x, count * sizeof *x);
  EACH (j, count) {
    double gap = fabs(x[j] - other[j]);
    step[j] = share * (gap > share * fabs(x[j]) ? gap : x[j] != 0 ? share * fabs(x[j]) : 0);
  }
  for (int sign = -1; sign <= 1; sign += 2) {
    EACH (j, count) x[j] = before[j] + sign * step[j];
    cov_batch call = call_of(m, sign < 0 ? below : out);
    m->leaf->def->evaluate(&m->leaf->setup, &call);
  }
  EACH (j, count) out[j] = step[j] > 0 ? (out[j] - below[j]) / (2 * step[j]) : 0;
  memcpy(x, before, count * sizeof *x);
}

COV_VECTOR static void weigh_pair(const mapped_batch *m, const double *weights, int side,
                                  size_t input, double *out) {
  const mapping *map = m->leaf->mapping;
  const double *slope = out;
  if (map->def == &outer_product_def) {
    slope = input_row(m, 1 - side, 0);
  } else if (map->has_slopes) {
    cov_batch call = call_of(m, out);
    map->def->derivative(&m->leaf->setup, &call, &(cov_derivative){1, side == A, {input}});
  } else {
    difference_pair(m, side, input, out);
  }
  EACH (j, count_of(m)) out[j] = weights[j] * slope[j];
}

/* ---- Derivatives by the parameters ---- */

COV_VECTOR static void contract_side(const mapped_batch *m, int side, double scale,
                                     double *gradient) {
  const row_formulas *f = formulas_of(m->leaf);
  distinct_runs d;
  find_distinct(m->batch, side, &d);
  row_run run = load_features(m, &d, true);
  for (size_t i = 0; i < f->outputs; i++) {
    const double *from = weight_row(m, side, i);
    double *sums = memset(row_run_argument(run, f->features + i), 0, run.count * sizeof *sums);
    for (size_t k = 0; k < m->batch->runs; k++)
      EACH (j, COV_LANES) sums[d.of_run[k] * COV_LANES + j] += from[k * COV_LANES + j];
  }
  row_run_execute(run);
  for (size_t k = 0; k < f->params; k++) {
    const double *parts = row_run_result(run, k, m->work[SPARE]);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t j = 0; j < run.count; j++) sum += parts[j];
    gradient[m->leaf->mapping->slots[k]] += scale * sum;
  }
}

void mapped_contract(const mapped_batch *m, mapped_results found, double scale, double *gradient) {
  const leaf *l = m->leaf;
  if (formulas_of(l)->params == 0) return;
  if (l->mapping->stretch != NO_INPUT) weigh_stretch(m, found);
  for (size_t i = 0; i < l->setup.inputs; i++) {
    size_t output = l->mapping->output_of[i];
    if (output == NO_INPUT) continue;
    if (l->def->form == COV_PROFILE)
      weigh_distance(m, found, i, weight_row(m, A, output), weight_row(m, B, output));
    else
      for (int side = 0; side < SIDES; side++)
        weigh_pair(m, found.weights, side, i, weight_row(m, side, output));
  }
  for (int side = 0; side < SIDES; side++) contract_side(m, side, scale, gradient);
}
