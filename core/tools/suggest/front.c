/* Under noise the front itself is uncertain. The gain is then averaged over joint draws of the
 * objectives at its points, and is exact given each draw (Daulton et al., 2021). */
#include "tools/suggest/front.h"

#include "base/random.h"
#include "tools/suggest/normal.h"

#include <string.h>

enum {
  DRAWS = 32,
  BLOCK = 32,
  FAR_EVERY = 4,   /* rows */
  MOST_DRAWN = 128 /* rows, unless the Pareto set alone has more */
};

/* The goal's rows that may be in the Pareto set. */
typedef struct contenders {
  double *x, *values;
  size_t count;
} contenders;

/* A row contends if it would be in the set when some sds better. */
static cov_status find_contenders(const cov_goal *goal, const double *seen, arena *memory,
                                  contenders *found, cov_error *error) {
  const double reaches[] = {2, 1, 0.5, 0.25, 0};
  cov_front front = goal->front;
  size_t objectives = front.objectives, inputs = goal->inputs;
  double *sds = NUMBERS(memory, objectives * front.count);
  *found = (contenders){NUMBERS(memory, front.count * inputs),
                        NUMBERS(memory, front.count * objectives), SIZE_MAX};
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < objectives; k++)
    TRY(cov_model_predict(goal->objectives[k], (cov_query){seen, front.count, .no_average = true},
                          (cov_prediction){.sd = sds + k * front.count}, error));
  for (size_t r = 0; r < sizeof reaches / sizeof *reaches && found->count > MOST_DRAWN; r++) {
    found->count = 0;
    for (size_t i = 0; i < front.count; i++) {
      double hoped[COV_MOST_OBJECTIVES];
      for (size_t k = 0; k < objectives; k++)
        hoped[k] = front.values[i * objectives + k] - reaches[r] * sds[k * front.count + i];
      if (front_dominates(front, hoped)) continue;
      memcpy(found->x + found->count * inputs, seen + i * inputs, inputs * sizeof *seen);
      memcpy(found->values + found->count++ * objectives, front.values + i * objectives,
             objectives * sizeof *seen);
    }
  }
  return COV_OK;
}

/* Cholesky's method with pivots, until little variance is left. Row i of the factor is point i's,
 * and `pivots` gets the points that were used. Gives their number. */
static size_t factor_in_part(double *cov, size_t size, vectors factor, size_t *pivots) {
  const double least_share = 1e-4;
  double least = 0;
  for (size_t rank = 0; rank < size; rank++) {
    size_t top = 0;
    for (size_t i = 1; i < size; i++)
      if (cov[i * size + i] > cov[top * size + top]) top = i;
    double variance = cov[top * size + top];
    if (!(variance > least)) return rank;
    least = fmax(least, least_share * variance), pivots[rank] = top;
    for (size_t i = 0; i < size; i++) {
      double *row = vector_at(factor, i);
      double left =
          i == top ? variance : cov[top * size + i] - dot(row, vector_at(factor, top), rank);
      row[rank] = left / sqrt(variance);
      cov[i * size + i] -= square(row[rank]);
    }
  }
  return size;
}

/* Adds objective k's deviations to the drawn values. The draws come in opposite pairs. */
static cov_status draw_objective(front_gain *g, size_t k, contenders rows, double *drawn,
                                 arena *memory, cov_error *error) {
  SCRATCH(scratch);
  size_t size = rows.count, inputs = g->goal->inputs, objectives = g->goal->front.objectives;
  double *cov = NUMBERS(&scratch, size * size);
  vectors factor = {NUMBERS(&scratch, size * size), size, size};
  size_t *pivots = NEW(&scratch, size_t, size);
  gsl_rng *generator = random_new(&scratch, g->goal->seed, UINT32_MAX - k);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(cov_model_predict(g->goal->objectives[k], (cov_query){rows.x, size, .no_average = true},
                        (cov_prediction){.cov = cov}, error));
  size_t rank = factor_in_part(cov, size, factor, pivots);
  front_posterior *p = &g->posteriors[k];
  *p = (front_posterior){rank,
                         NUMBERS(memory, (rank + BLOCK) * inputs),
                         NUMBERS(memory, rank * rank),
                         {NUMBERS(memory, DRAWS * rank), DRAWS, rank}};
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t r = 0; r < rank; r++) {
    memcpy(p->x + r * inputs, rows.x + pivots[r] * inputs, inputs * sizeof *p->x);
    memcpy(p->factor + r * rank, vector_at(factor, pivots[r]), rank * sizeof *p->factor);
  }
  for (size_t d = 0; d < DRAWS; d++) {
    double *normals = vector_at(p->normals, d);
    for (size_t r = 0; r < rank; r++)
      normals[r] =
          d % 2 ? -vector_at(p->normals, d - 1)[r] : gsl_ran_gaussian_ziggurat(generator, 1);
    for (size_t i = 0; i < size; i++)
      drawn[(d * size + i) * objectives + k] =
          rows.values[i * objectives + k] + dot(vector_at(factor, i), normals, rank);
  }
  return COV_OK;
}

/* A reference point that follows a small Pareto set would keep it small. So now and then it lies
 * a whole range beyond all the rows. That costs little once the set's ends are known. */
static cov_status find_reference(cov_front front, double *reference, cov_error *error) {
  double volume;
  TRY(cov_front_hypervolume(front, &volume, reference, error));
  for (size_t k = 0; front.count % FAR_EVERY == 0 && k < front.objectives; k++) {
    if (front.reference && !isnan(front.reference[k])) continue;
    double best = INFINITY, worst = -INFINITY;
    for (size_t i = 0; i < front.count; i++) {
      double value = front.values[i * front.objectives + k];
      best = fmin(best, value), worst = fmax(worst, value);
    }
    reference[k] = worst + (worst - best);
  }
  return COV_OK;
}

static cov_status draw_fronts(front_gain *g, const double *seen, const double *reference,
                              arena *memory, cov_error *error) {
  SCRATCH(scratch);
  size_t objectives = g->goal->front.objectives;
  contenders rows;
  TRY(find_contenders(g->goal, seen, &scratch, &rows, error));
  double *drawn = NUMBERS(&scratch, DRAWS * rows.count * objectives);
  if (!drawn) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < objectives; k++) TRY(draw_objective(g, k, rows, drawn, memory, error));
  for (size_t d = 0; d < DRAWS; d++) {
    cov_front front = {drawn + d * rows.count * objectives, rows.count, objectives, reference};
    TRY(partition_open(&g->partitions[d], front, memory, error));
  }
  return COV_OK;
}

cov_status front_gain_open(front_gain *g, const cov_goal *goal, const double *seen, arena *memory,
                           cov_error *error) {
  size_t objectives = goal->front.objectives, size = BLOCK;
  *g = (front_gain){goal, seen ? DRAWS : 1};
  g->partitions = NEW(memory, partition, g->draws);
  if (memory->failed) return OUT_OF_MEMORY(error);
  double reference[COV_MOST_OBJECTIVES];
  TRY(find_reference(goal->front, reference, error));
  cov_front known = {goal->front.values, goal->front.count, objectives, reference};
  TRY(seen ? draw_fronts(g, seen, reference, memory, error)
           : partition_open(g->partitions, known, memory, error));
  for (size_t k = 0; k < objectives; k++) size = larger(size, g->posteriors[k].rank + BLOCK);
  g->mean = NUMBERS(memory, size);
  g->cov = NUMBERS(memory, size * size);
  g->weights = NUMBERS(memory, size);
  g->means = NUMBERS(memory, BLOCK * g->draws * objectives);
  g->sds = NUMBERS(memory, BLOCK * objectives);
  return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
}

/* Objective k at a block of points, given each draw. */
static cov_status condition(front_gain *g, size_t k, const double *x, size_t count,
                            cov_error *error) {
  const front_posterior *p = &g->posteriors[k];
  size_t rank = p->rank, size = rank + count, objectives = g->goal->front.objectives;
  if (rank) memcpy(p->x + rank * g->goal->inputs, x, count * g->goal->inputs * sizeof *x);
  TRY(cov_model_predict(g->goal->objectives[k],
                        (cov_query){rank ? p->x : x, size, .no_average = true},
                        (cov_prediction){.mean = g->mean, .cov = g->cov}, error));
  for (size_t i = 0; i < count; i++) {
    const double *cov = g->cov + (rank + i) * size;
    for (size_t r = 0; r < rank; r++)
      g->weights[r] = (cov[r] - dot(p->factor + r * rank, g->weights, r)) / p->factor[r * rank + r];
    /* The floor keeps rounding out of the slopes at the front's own points. */
    const double least_share = 1e-6;
    double variance =
        fmax(cov[rank + i] - dot(g->weights, g->weights, rank), least_share * cov[rank + i]);
    g->sds[i * objectives + k] = usable_sd(sqrt(variance), 0);
    for (size_t d = 0; d < g->draws; d++)
      g->means[(i * g->draws + d) * objectives + k] =
          g->mean[rank + i] + (rank ? dot(g->weights, vector_at(p->normals, d), rank) : 0);
  }
  return COV_OK;
}

cov_status front_gain_evaluate(front_gain *g, const double *x, size_t count, double *utility,
                               cov_error *error) {
  size_t objectives = g->goal->front.objectives;
  for (size_t first = 0; first < count; first += BLOCK) {
    size_t size = smaller(BLOCK, count - first);
    for (size_t k = 0; k < objectives; k++)
      TRY(condition(g, k, x + first * g->goal->inputs, size, error));
    for (size_t i = 0; i < size; i++)
      utility[first + i] = partitions_log_gain(
          g->partitions, g->draws, g->means + i * g->draws * objectives, g->sds + i * objectives);
  }
  return COV_OK;
}
