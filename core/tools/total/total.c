/* Weighted totals of joint draws, which are made in batches and summed at once. */
#include "base/arena.h"
#include "base/vector.h"

#include <covary/system.h>
#include <covary/total.h>
#include <string.h>

enum {
  FEWEST_DRAWS = 1000,
  MOST_DRAWS = 10000,
  VALUES_OF_FEW_POINTS = 1 << 22, /* between those limits, the draws have so many values in all */
  VALUES_OF_A_BATCH = 1 << 24,
  FEWEST_IN_A_BATCH = 32
};

/* Predictions give the exact mean where points times rows squared is at most this. */
static const double CHEAP_PREDICTION = 2e10;

typedef struct result {
  cov_totals totals;
  arena memory;
} result;

void cov_totals_free(cov_totals *totals) {
  if (totals) arena_free(&((result *)totals)->memory);
}

/* The points that count. */
typedef struct cells {
  cov_query query;
  double *weights;
  size_t *groups, group_count;
  double *divisors; /* by group */
  size_t *run_ends; /* by point: the next one that is of another group */
} cells;

static void *pick(const void *all, size_t size, const size_t *places, size_t count, arena *memory) {
  char *some = all ? arena_alloc(memory, count, size) : NULL;
  for (size_t i = 0; some && i < count; i++)
    memcpy(some + i * size, (const char *)all + places[i] * size, size);
  return some;
}

static cov_status check_point(const cov_model_spec *spec, cov_query query, size_t i,
                              cov_error *error) {
  size_t width = spec->inputs + spec->covariates,
         bad = first_not_finite(query.x + i * width, width);
  if (bad == width) return COV_OK;
  const char *name = spec->variables ? spec->variables[bad].name : NULL;
  return FAIL(error, COV_INVALID,
              "point %zu has no value for %s; leave it out of the total, or give it the weight 0",
              i + 1, name ? name : "an input");
}

static cov_status choose_cells(const cov_model *model, cov_query query, cov_total_options options,
                               arena *memory, cells *c, cov_error *error) {
  const cov_model_spec *spec = cov_model_spec_of(model);
  size_t *places = NEW(memory, size_t, query.count), count = 0;
  *c = (cells){query, NUMBERS(memory, query.count), NEW(memory, size_t, query.count),
               options.groups ? options.group_count : 1};
  c->divisors = NUMBERS(memory, c->group_count);
  c->run_ends = NEW(memory, size_t, query.count);
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < query.count; i++) {
    double weight = options.weights ? options.weights[i] : 1;
    size_t group = options.groups ? options.groups[i] : 0;
    if (group == COV_NO_GROUP || weight == 0) continue;
    if (group >= c->group_count)
      return FAIL(error, COV_INVALID, "point %zu is in group %zu, but there are only %zu", i + 1,
                  group, c->group_count);
    if (!isfinite(weight))
      return FAIL(error, COV_INVALID, "the weight of point %zu is %s", i + 1,
                  not_finite_name(weight));
    TRY(check_point(spec, query, i, error));
    c->divisors[group] += weight;
    c->weights[count] = weight;
    c->groups[count] = group;
    places[count++] = i;
  }
  if (count == 0) return FAIL(error, COV_INVALID, "a total needs a point whose weight is not 0");
  for (size_t g = 0; g < c->group_count; g++)
    c->divisors[g] = !options.average ? 1 : c->divisors[g] != 0 ? c->divisors[g] : NAN;
  for (size_t i = count; i-- > 0;)
    c->run_ends[i] = i + 1 < count && c->groups[i + 1] == c->groups[i] ? c->run_ends[i + 1] : i + 1;
  size_t row = (spec->inputs + spec->covariates) * sizeof(double);
  c->query.count = count;
  c->query.x = pick(query.x, row, places, count, memory);
  c->query.errors = pick(query.errors, sizeof(double), places, count, memory);
  c->query.row_data = pick(query.row_data, sizeof(double), places, count, memory);
  c->query.functionals = pick(query.functionals, sizeof(cov_functional), places, count, memory);
  return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
}

static void sum_by_group(const cells *c, const double *values, double *sums) {
  for (size_t first = 0, end; first < c->query.count; first = end) {
    end = c->run_ends[first];
    sums[c->groups[first]] += dot(c->weights + first, values + first, end - first);
  }
}

static void total_by_group(const cells *c, const double *values, double *totals) {
  sum_by_group(c, values, totals);
  for (size_t g = 0; g < c->group_count; g++) totals[g] /= c->divisors[g];
}

static void stream_release(cov_stream **stream) { cov_stream_free(*stream); }

/* `areas` is null without a threshold. */
static cov_status draw_totals(const cov_model *model, const cells *c, cov_total_options options,
                              double *totals, double *areas, cov_error *error) {
  size_t size = c->query.count, groups = c->group_count;
  size_t batch = smaller(options.draws, larger(FEWEST_IN_A_BATCH, VALUES_OF_A_BATCH / size));
  TRY(cov_check_memory(16 * (double)batch * (double)size, "a total of so many points", error));
  SCRATCH(scratch);
  double *values = NUMBERS(&scratch, batch * size);
  if (!values) return OUT_OF_MEMORY(error);
  SCOPED(stream_release) cov_stream *stream = NULL;
  TRY(cov_stream_new(options.draws, options.seed, &stream, error));
  for (size_t first = 0; first < options.draws; first += batch) {
    TRY(cov_model_poll(model, (cov_progress){"totalling", first, options.draws, NAN}, error));
    size_t count = smaller(batch, options.draws - first);
    TRY(cov_stream_next(stream, model, c->query, false, count, values, error));
    for (size_t j = 0; j < count; j++) {
      double *draw = values + j * size;
      total_by_group(c, draw, totals + (first + j) * groups);
      if (!areas) continue;
      EACH (i, size) draw[i] = draw[i] > options.threshold ? 1 : 0;
      sum_by_group(c, draw, areas + (first + j) * groups);
    }
  }
  return COV_OK;
}

/* The sum of the predicted means has no sampling error. Where the function is the latent one, those
 * need no variances, and are cheap at any size. */
static cov_status take_exact_means(const cov_model *model, const cells *c, cov_estimate *estimates,
                                   cov_error *error) {
  const cov_model_spec *spec = cov_model_spec_of(model);
  bool is_linear = c->query.latent || c->query.component ||
                   (spec->likelihood.family == COV_GAUSSIAN && !spec->transform.kind);
  if (!is_linear && (double)c->query.count * square((double)spec->rows.count) > CHEAP_PREDICTION)
    return COV_OK;
  SCRATCH(scratch);
  double *means = NUMBERS(&scratch, c->query.count), *sums = NUMBERS(&scratch, c->group_count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(cov_model_predict(model, c->query, (cov_prediction){means}, error));
  total_by_group(c, means, sums);
  for (size_t g = 0; g < c->group_count; g++) estimates[g].mean = sums[g];
  return COV_OK;
}

cov_status cov_model_total(const cov_model *model, cov_query query, cov_total_options options,
                           cov_totals **totals, cov_error *error) {
  if (options.has_threshold && isnan(options.threshold))
    return FAIL(error, COV_INVALID, "the threshold is NaN");
  SCRATCH(scratch);
  cells c;
  TRY(choose_cells(model, query, options, &scratch, &c, error));
  if (options.draws == 0)
    options.draws = larger(FEWEST_DRAWS, smaller(MOST_DRAWS, VALUES_OF_FEW_POINTS / c.query.count));
  size_t groups = c.group_count, count = options.draws, kinds = options.has_threshold ? 2 : 1;
  TRY(cov_summarise(NULL, count, 0, options.level, NULL, error));
  TRY(cov_check_memory(16 * (double)count * (double)(groups * kinds), "so many draws of totals",
                       error));
  SCRATCH(memory);
  result *r = NEW(&memory, result, 1);
  double *sums = NUMBERS(&memory, kinds * count * groups);
  cov_estimate *estimates = NEW(&memory, cov_estimate, kinds * groups);
  double *exceeds = options.has_threshold ? NUMBERS(&memory, groups) : NULL;
  if (memory.failed) return OUT_OF_MEMORY(error);
  double *areas = exceeds ? sums + count * groups : NULL;
  TRY(draw_totals(model, &c, options, sums, areas, error));
  TRY(cov_summarise(sums, count, groups, options.level, estimates, error));
  TRY(take_exact_means(model, &c, estimates, error));
  if (areas) TRY(cov_summarise(areas, count, groups, options.level, estimates + groups, error));
  for (size_t g = 0; exceeds && g < groups; g++) {
    for (size_t j = 0; j < count; j++) exceeds[g] += sums[j * groups + g] > options.threshold;
    exceeds[g] = isnan(c.divisors[g]) ? NAN : exceeds[g] / (double)count;
  }
  *r = (result){
      {groups, count, {estimates, sums}, exceeds, {areas ? estimates + groups : NULL, areas}},
      memory};
  memory = (arena){0};
  *totals = &r->totals;
  return COV_OK;
}
