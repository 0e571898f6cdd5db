#include "fit/mcmc/importance.h"

#include "fit/maximise.h"
#include "fit/mcmc/tune.h"

#include <gsl/gsl_statistics.h>
#include <string.h>

/* Turns the batch's log weights into weights that add up to its effective size, so that a poor
 * round counts for little. They are truncated as by Ionides (2008). */
static void weigh_batch(importance *d) {
  double *w = d->weights + d->count, n = (double)d->batch, top = gsl_stats_max(w, 1, d->batch);
  for (size_t i = 0; i < d->batch; i++) w[i] = isfinite(top) ? exp(w[i] - top) : 0;
  d->count += d->batch;
  d->efficiency = 0;
  if (!isfinite(top)) return;
  double usual = gsl_stats_mean(w, 1, d->batch);
  d->log_mean = top + log(usual);
  d->excess = 1 / usual;
  d->efficiency = n * square(usual) / dot(w, w, d->batch);
  for (size_t i = 0; i < d->batch; i++) w[i] = fmin(w[i], sqrt(n) * usual);
  double scale = n * gsl_stats_mean(w, 1, d->batch) / dot(w, w, d->batch);
  for (size_t i = 0; i < d->batch; i++) w[i] *= scale;
}

void make_room_for_batch(importance *d) {
  if (d->count < REMEMBERED_ROUNDS * d->batch) return;
  size_t size = d->mixture->size;
  d->count -= d->batch;
  memmove(d->weights, d->weights + d->batch, d->count * sizeof(double));
  memmove(d->points, d->points + d->batch * size, d->count * size * sizeof(double));
}

cov_status add_component(importance *d, const double *u, cov_error *error) {
  t_mixture *q = d->mixture;
  if (q->count == MOST_COMPONENTS) return COV_OK;
  size_t size = q->size;
  approximation here = {arena_copy(d->memory, u, size, sizeof *u), NUMBERS(d->memory, size * size),
                        NUMBERS(d->memory, size)};
  if (d->memory->failed) return OUT_OF_MEMORY(error);
  cov_status status = measure_shape(&here, d->target, error);
  if (status != COV_OK) return is_bad_point(status) ? COV_OK : status;
  q->centres[q->count] = here.centre;
  q->shapes[q->count] = here.shape;
  q->weights[q->count++] = NEW_WEIGHT;
  t_mixture_settle(q);
  return COV_OK;
}

/* Systematic resampling, so that the cost of a refit does not grow with the rounds. */
static void thin(const importance *d, double *copies) {
  double per_weight = THINNED_DRAWS / ((double)d->count * gsl_stats_mean(d->weights, 1, d->count));
  double owed = 0.5;
  for (size_t i = 0; i < d->count; i++) {
    owed += per_weight * d->weights[i];
    copies[i] = floor(owed);
    owed -= copies[i];
  }
}

/* One step of EM. Each shrinks towards `first`, the mixture as the round found it, by as much as a
 * component's effective number of draws calls for. */
static cov_status refit(t_mixture *q, const t_mixture *first, const importance *d,
                        const double *copies, double *work, cov_error *error) {
  size_t size = q->size;
  SCRATCH(scratch);
  moments sums[MOST_COMPONENTS];
  double shares[MOST_COMPONENTS], squares[MOST_COMPONENTS] = {0};
  for (size_t k = 0; k < q->count; k++) sums[k] = moments_new(size, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < d->count; i++) {
    if (copies[i] == 0) continue;
    t_mixture_log_density(q, d->points + i * size, shares, work);
    for (size_t k = 0; k < q->count; k++) {
      if (shares[k] < NEGLIGIBLE_SHARE) continue;
      moments_add(&sums[k], first, k, d->points + i * size, copies[i] * shares[k], work);
      squares[k] += square(copies[i] * shares[k]);
    }
  }
  for (size_t k = 0; k < q->count; k++) {
    memcpy(q->centres[k], first->centres[k], size * sizeof(double));
    memcpy(q->shapes[k], first->shapes[k], size * size * sizeof(double));
    q->weights[k] = sums[k].weight / THINNED_DRAWS + EVEN_WEIGHT / (double)q->count;
    if (squares[k] > 0) t_mixture_refit(q, k, &sums[k], square(sums[k].weight) / squares[k]);
  }
  t_mixture_settle(q);
  return COV_OK;
}

cov_status improve_mixture(importance *d, cov_error *error) {
  t_mixture *q = d->mixture;
  weigh_batch(d);
  if (d->efficiency == 0) return COV_OK;
  SCRATCH(scratch);
  double *work = NUMBERS(&scratch, q->size), *copies = NUMBERS(&scratch, d->count);
  double *unused = arena_copy(&scratch, d->weights + d->count - d->batch, d->batch, sizeof *unused);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (int i = 0; i < ADDED_IN_A_ROUND && !mixture_suffices(d); i++) {
    size_t heaviest = gsl_stats_max_index(unused, 1, d->batch);
    unused[heaviest] = 0;
    TRY(add_component(d, d->points + (d->count - d->batch + heaviest) * q->size, error));
  }
  t_mixture first = t_mixture_copy(q, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  thin(d, copies);
  for (int i = 0; i < EM_STEPS; i++) TRY(refit(q, &first, d, copies, work, error));
  return COV_OK;
}
