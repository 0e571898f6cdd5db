/* The runs that teach an emulator most. Each is the candidate that removes the most posterior
 * variance, summed with weights over reference points (Cohn, 1996). For a threshold, the weights go
 * by the chance of being on the wrong side of it (Picheny et al., 2010). Variances do not depend on
 * the results, so a batch is chosen by conditioning on each run in turn. */
#include "tools/suggest/scatter.h"

#include <covary/composite.h>
#include <covary/curves.h>
#include <covary/design.h>
#include <covary/system.h>
#include <gsl/gsl_sort_double.h>
#include <string.h>

enum {
  REFERENCES = 512,
  CANDIDATES = 512,
  SCREENED = 16384, /* points among which the doubtful ones are sought */
  MOST_RESPONSES = 12
};
static const double LEAST_VARIANCE =
    1e-10; /* as a share of a candidate's first; less is rounding */

/* One function that the runs inform: an output, or a principal component. */
typedef struct response {
  const cov_model *model;
  size_t held; /* the column that says which output it is; or SIZE_MAX */
  double output;
  vectors covariance;      /* of the latent function, among all the points */
  double *weights, *noise; /* by reference, and by any other point */
} response;

/* The points are the references, then the pending runs, and then the candidates. */
typedef struct planner {
  scatterer scatterer;
  response responses[MOST_RESPONSES];
  size_t response_count;
  vectors points;
  size_t references;
  bool sees_logarithms;
  double *importance; /* by reference */
} planner;

static void planner_close(planner *p) { scatterer_close(&p->scatterer); }

static cov_status list_responses(planner *p, const cov_model *m, cov_purpose purpose,
                                 cov_error *error) {
  const cov_model_spec *spec = cov_model_spec_of(m);
  const cov_curves *curves = cov_model_curves(m);
  size_t width = spec->inputs + spec->covariates, held = curves ? width - 1 : SIZE_MAX;
  for (size_t j = 0; spec->mean.by && j < spec->inputs; j++)
    if (spec->variables[j].name && strcmp(spec->variables[j].name, spec->mean.by) == 0) held = j;
  size_t outputs = curves ? curves->outputs : spec->mean.by ? spec->variables[held].level_count : 1;
  if (!curves && (cov_model_part(m, 0) || cov_model_experts(m)))
    return FAIL(error, COV_INVALID, "runs are chosen for one process: ask one part of the model");
  if (p->scatterer.goal->inputs != width - (held != SIZE_MAX))
    return FAIL(error, COV_INVALID, "the goal has %zu axes, but the model has %zu inputs",
                p->scatterer.goal->inputs, width - (held != SIZE_MAX));
  if (purpose.output > outputs) return FAIL(error, COV_INVALID, "there is no such output");
  if (purpose.has_threshold && outputs > 1 && !purpose.output)
    return FAIL(error, COV_INVALID, "a threshold is that of one output; say which");
  if (curves && !purpose.output && cov_model_part(m, 0)) {
    for (size_t k = 0; k < MOST_RESPONSES && cov_model_part(m, k); k++)
      p->responses[p->response_count++] = (response){cov_model_part(m, k), SIZE_MAX};
    return COV_OK;
  }
  /* Of many outputs, some at even steps stand for the rest. */
  p->response_count = purpose.output ? 1 : smaller(outputs, MOST_RESPONSES);
  for (size_t k = 0; k < p->response_count; k++) {
    size_t index = purpose.output ? purpose.output - 1 : k * outputs / p->response_count;
    p->responses[k] = (response){m, held, curves ? curves->positions[index] : (double)index + 1};
  }
  return COV_OK;
}

static cov_query query_at(const planner *p, const response *r, vectors points, arena *memory) {
  const cov_goal *goal = p->scatterer.goal;
  size_t width = goal->inputs + (r->held != SIZE_MAX);
  double *x = NUMBERS(memory, points.count * width), *to = x;
  for (size_t i = 0; x && i < points.count; i++)
    for (size_t c = 0, j = 0; c < width; c++) {
      if (c == r->held) {
        *to++ = r->output;
        continue;
      }
      const cov_axis *axis = &goal->axes[j];
      double value = vector_at(points, i)[j++];
      const double *seen = axis->codes ? axis->codes : axis->values;
      if (axis->logarithmic && p->sees_logarithms) value = log(value);
      *to++ = seen ? seen[(size_t)axis_place(axis, value)] : value;
    }
  return (cov_query){x, points.count};
}

/* The log of the chance that each point is on the wrong side, up to a constant. */
static cov_status find_doubt(const planner *p, vectors points, double threshold, double *log_doubt,
                             cov_error *error) {
  const double farthest = 1e6;
  SCRATCH(scratch);
  cov_query query = query_at(p, p->responses, points, &scratch);
  cov_prediction at = {NUMBERS(&scratch, points.count), NUMBERS(&scratch, points.count)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(cov_model_predict(p->responses->model, query, at, error));
  for (size_t i = 0; i < points.count; i++) {
    double z = fmin(fabs(at.mean[i] - threshold) / at.sd[i], farthest);
    log_doubt[i] = -square(z) / 2 - log1p(z);
  }
  return COV_OK;
}

/* Priority sampling (Duffield, Lund and Thorup, 2007) keeps a few points, with unbiased weights. */
static cov_status choose_references(planner *p, cov_purpose purpose, cov_error *error) {
  scatterer *s = &p->scatterer;
  SCRATCH(scratch);
  size_t inputs = s->goal->inputs, drawn = purpose.has_threshold ? SCREENED : REFERENCES;
  vectors all = {(double *)purpose.over, purpose.over_count, inputs};
  if (!purpose.over) all = (vectors){NUMBERS(&scratch, drawn * inputs), 0, inputs};
  if (!purpose.over && all.data) TRY(scatter_points(s, drawn, &all, error));
  double *log_weights = NUMBERS(&scratch, all.count), *priorities = NUMBERS(&scratch, all.count);
  size_t *order = NEW(&scratch, size_t, all.count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  if (purpose.has_threshold) TRY(find_doubt(p, all, purpose.threshold, log_weights, error));
  for (size_t i = 0; i < all.count; i++)
    priorities[i] = log_weights[i] - log(gsl_rng_uniform_pos(s->generator));
  gsl_sort_index(order, priorities, 1, all.count);
  p->points.count = p->references = smaller(all.count, REFERENCES);
  size_t dropped = all.count - p->references;
  double least = dropped ? priorities[order[dropped - 1]] : -INFINITY;
  for (size_t r = 0; r < p->references; r++) {
    size_t i = order[all.count - 1 - r];
    memcpy(vector_at(p->points, r), vector_at(all, i), inputs * sizeof(double));
    p->importance[r] = exp(fmax(log_weights[i], least) - priorities[order[all.count - 1]]);
  }
  return COV_OK;
}

/* The best runs often lie near the faces, so some candidates get the arcsine distribution. Others
 * are the references, where those gather in part of the space. */
static cov_status add_candidates(planner *p, cov_purpose purpose, size_t count, cov_error *error) {
  scatterer *s = &p->scatterer;
  const cov_goal *goal = s->goal;
  size_t first = p->points.count, inputs = goal->inputs;
  bool is_gathered = purpose.has_threshold || purpose.over;
  TRY(scatter_points(s, count, &p->points, error));
  double *moved = NUMBERS(&s->memory, inputs);
  if (!moved) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < (p->points.count - first) * 3 / 4; i++) {
    double *x = vector_at(p->points, first + i);
    bool copies = is_gathered && i < p->references, allows;
    for (size_t j = 0; j < inputs; j++) {
      const cov_axis *axis = &goal->axes[j];
      double share = axis_share(axis, copies ? vector_at(p->points, i)[j] : x[j]);
      bool stays = copies || axis->kind == COV_AXIS_LEVELS;
      moved[j] = axis_value(axis, stays ? share : square(sin(M_PI_2 * share)));
    }
    TRY(scatterer_allows(s, moved, &allows, error));
    if (allows) memcpy(x, moved, inputs * sizeof *x);
  }
  return COV_OK;
}

/* The latent scale is Gaussian. The ratio of the two sds at a point converts from that to y's. */
static cov_status describe(planner *p, response *r, bool is_relative, cov_error *error) {
  size_t n = p->points.count;
  arena *memory = &p->scatterer.memory;
  SCRATCH(scratch);
  cov_query query = query_at(p, r, p->points, &scratch);
  cov_prediction y = {NUMBERS(&scratch, n), NUMBERS(&scratch, n), NUMBERS(&scratch, n)};
  r->covariance = (vectors){NUMBERS(memory, n * n), n, n};
  r->weights = NUMBERS(memory, n);
  r->noise = NUMBERS(memory, n);
  if (scratch.failed || memory->failed) return OUT_OF_MEMORY(error);
  query.no_average = p->response_count > 1;
  TRY(cov_model_predict(r->model, query, y, error));
  query.latent = true;
  TRY(cov_model_predict(r->model, query, (cov_prediction){.cov = r->covariance.data}, error));
  /* Outputs have units of their own, and so each is measured against its spread. */
  double spread = r->held == SIZE_MAX ? 1 : 0, centre = 0;
  for (size_t i = 0; i < n; i++) centre += y.mean[i] / (double)n;
  for (size_t i = 0; r->held != SIZE_MAX && i < n; i++)
    spread += square(y.mean[i] - centre) + square(y.sd[i]);
  for (size_t i = 0; i < n; i++) {
    double variance = vector_at(r->covariance, i)[i], seen = square(y.sd[i]);
    bool is_open = variance > 0 && seen > 0;
    r->noise[i] =
        is_open ? variance * fmax(square(y.sd_obs[i]) / seen - 1, LEAST_VARIANCE) : INFINITY;
    if (is_open && i < p->references)
      r->weights[i] = p->importance[i] * (is_relative ? 1 : seen / spread) / variance;
  }
  return COV_OK;
}

COV_VECTOR static double gain_of(const planner *p, size_t point) {
  double gain = 0;
  for (const response *r = p->responses; r < p->responses + p->response_count; r++) {
    const double *row = vector_at(r->covariance, point);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < p->references; i++) sum += r->weights[i] * square(row[i]);
    gain += sum / (fmax(row[point], 0) + r->noise[point]);
  }
  return gain;
}

/* The references' own rows are never read again. */
COV_VECTOR static void condition_on(planner *p, size_t point, double *work) {
  size_t n = p->points.count;
  for (response *r = p->responses; r < p->responses + p->response_count; r++) {
    memcpy(work, vector_at(r->covariance, point), n * sizeof *work);
    double variance = fmax(work[point], 0) + r->noise[point];
    for (size_t i = p->references; i < n; i++)
      add_scaled(vector_at(r->covariance, i), -work[i] / variance, work, n);
  }
}

static void exclude(const planner *p, const double *x, bool *excluded) {
  for (size_t i = p->references; i < p->points.count; i++)
    excluded[i] |= is_same_point(p->scatterer.goal, x, vector_at(p->points, i));
}

static cov_status choose_runs(planner *p, size_t count, double *x, size_t *found,
                              cov_error *error) {
  const cov_goal *goal = p->scatterer.goal;
  size_t n = p->points.count;
  double *work = NUMBERS(&p->scatterer.memory, n);
  bool *excluded = NEW(&p->scatterer.memory, bool, n);
  if (p->scatterer.memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < goal->taken_count; i++)
    exclude(p, goal->taken + i * goal->inputs, excluded);
  for (size_t i = 0; i < goal->pending_count; i++) condition_on(p, p->references + i, work);
  for (*found = 0; *found < count; ++*found) {
    cov_progress progress = {"choosing runs", *found, count, NAN};
    TRY(cov_model_poll(p->responses->model, progress, error));
    size_t best = n;
    double most = -1;
    for (size_t i = p->references; i < n; i++) {
      double gain = excluded[i] ? -1 : gain_of(p, i);
      if (gain > most) most = gain, best = i;
    }
    if (best == n) break;
    memcpy(x + *found * goal->inputs, vector_at(p->points, best), goal->inputs * sizeof *x);
    exclude(p, vector_at(p->points, best), excluded);
    condition_on(p, best, work);
  }
  return COV_OK;
}

cov_status cov_model_next(const cov_model *model, const cov_goal *goal, cov_purpose purpose,
                          size_t count, double *x, size_t *found, cov_error *error) {
  SCOPED(planner_close) planner p = {.sees_logarithms = purpose.sees_logarithms};
  TRY(scatterer_open(&p.scatterer, goal, error));
  if (count > COV_MOST_NEXT || goal->pending_count > COV_MOST_NEXT)
    return FAIL(error, COV_INVALID, "at most %d runs can be chosen, or be pending", COV_MOST_NEXT);
  if (purpose.has_threshold && !isfinite(purpose.threshold))
    return FAIL(error, COV_INVALID, "the threshold must be finite");
  if (purpose.over && purpose.over_count == 0)
    return FAIL(error, COV_INVALID, "there are no points at which the answer matters");
  TRY(list_responses(&p, model, purpose, error));
  size_t inputs = goal->inputs, candidates = larger(CANDIDATES, 2 * count);
  size_t room = REFERENCES + goal->pending_count + candidates;
  TRY(cov_check_memory(8 * square((double)room) * (double)p.response_count, "choosing so many runs",
                       error));
  p.points = (vectors){NUMBERS(&p.scatterer.memory, room * inputs), 0, inputs};
  p.importance = NUMBERS(&p.scatterer.memory, REFERENCES);
  if (p.scatterer.memory.failed) return OUT_OF_MEMORY(error);
  TRY(choose_references(&p, purpose, error));
  for (size_t i = 0; i < goal->pending_count; i++)
    memcpy(vector_at(p.points, p.points.count++), goal->taken + i * inputs, inputs * sizeof *x);
  TRY(add_candidates(&p, purpose, candidates, error));
  for (size_t k = 0; k < p.response_count; k++)
    TRY(describe(&p, &p.responses[k], purpose.has_threshold, error));
  return choose_runs(&p, count, x, found, error);
}
