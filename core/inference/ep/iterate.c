/* Sweeps to the fixed point. Far from it they are damped, and near it, accelerated. */
#include "inference/anderson.h"
#include "inference/ep/ep.h"

#include <string.h>

enum {
  MOST_SWEEPS = 500,
  ENOUGH_FOR_PREDICTION = 40,
  PATIENCE = 5,   /* accelerated sweeps without progress, after which damped ones take over */
  FIRST_PAUSE = 8 /* how many of those; it grows each time */
};

/* Sizes of the residual. */
static const double NEAR = 0.3;   /* from here on, the iteration is nearly linear */
static const double SWING = 0.05; /* of one row, that counts towards pinning it */
static const double LOOSENING = 1.2, LOOSEST = 0.02;
static const double WITHIN_ROUNDING = 1e-4; /* an ill-conditioned matrix may allow no less */
static const double WORST_ROW = 20; /* times the size, which is otherwise a root mean square */

/* The share of its residual by which a site moves in a damped sweep. */
static const double FULL_PACE = 0.8, LEAST_PACE = 0.01, SLOWING = 0.5, QUICKENING = 1.2;

typedef struct iteration {
  anderson mixer;
  double *next, *weight; /* of the slopes and precisions */
  double *last;          /* the weighted residuals of the last damped sweep */
  double *pace;          /* by row */
} iteration;

/* Each site is measured against its own precision, or a typical one's if its own is less. Writes
 * the weights that do so. */
static double residual_size(const latent_posterior *p, const sites *s, double *weight) {
  const ep *e = ep_of(p);
  size_t n = p->data.count;
  double leverage = dot(s->precision, e->variance, n) / (double)n, sum = 0, worst = 0;
  for (size_t i = 0; i < n; i++) {
    double scale = e->variance[i] / (e->variance[i] * s->precision[i] + leverage + 1e-12);
    double of_precision = e->residual[n + i];
    double of_slope = e->residual[i] - of_precision * (e->mean[i] - s->anchor[i]);
    double size = scale * (square(of_slope) + scale * square(of_precision));
    weight[i] = sqrt(scale);
    weight[n + i] = scale;
    sum += size;
    worst = fmax(worst, size);
  }
  return isfinite(sum) ? fmax(sqrt(sum / (double)n), sqrt(worst) / WORST_ROW) : NAN;
}

/* A site slows down each time that its residual turns back, which ends oscillations. */
static void step_damped(const latent_posterior *p, sites *s, const iteration *it) {
  size_t n = p->data.count;
  const double *residual = ep_of(p)->residual;
  for (size_t i = 0; i < n; i++) {
    double of_slope = it->weight[i] * residual[i],
           of_precision = it->weight[n + i] * residual[n + i];
    bool turned = of_slope * it->last[i] + of_precision * it->last[n + i] < 0;
    if (turned && !p->family->concave && !is_pinned(s, i) && hypot(of_slope, of_precision) > SWING)
      s->turns[i]++;
    it->last[i] = of_slope;
    it->last[n + i] = of_precision;
    it->pace[i] = clamp(it->pace[i] * (turned ? SLOWING : QUICKENING), LEAST_PACE, FULL_PACE);
    s->slope[i] += it->pace[i] * residual[i];
    s->precision[i] += it->pace[i] * fmax(residual[n + i], -s->precision[i]);
  }
}

/* A row whose precision would fall well below both its own and its target takes a plain step. */
static void step_accelerated(const latent_posterior *p, sites *s, iteration *it) {
  size_t n = p->data.count;
  const double *residual = ep_of(p)->residual;
  double damping = it->mixer.damping;
  anderson_step(&it->mixer, s->slope, residual, it->next);
  for (size_t i = 0; i < n; i++) {
    double own = s->precision[i], target = own + residual[n + i];
    double least = (target > 0 ? fmin(own, target) : own) / 2;
    bool sound = it->next[n + i] >= least;
    s->slope[i] = sound ? it->next[i] : s->slope[i] + damping * residual[i];
    s->precision[i] = sound ? it->next[n + i] : fmax(least, own + damping * residual[n + i]);
  }
}

cov_status settle_sites(latent_posterior *p, sites *s, settling how, cov_error *error) {
  size_t n = p->data.count;
  SCRATCH(scratch);
  iteration it = {anderson_new(2 * n, &scratch), NUMBERS(&scratch, 2 * n), NUMBERS(&scratch, 2 * n),
                  NUMBERS(&scratch, 2 * n), NUMBERS(&scratch, n)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  EACH (i, n) it.pace[i] = FULL_PACE;
  double least = INFINITY;
  for (int sweeps = 0, idle = 0, pause = FIRST_PAUSE, resumes = 0; sweeps < MOST_SWEEPS; sweeps++) {
    TRY(find_cavities(p, s, error));
    find_residuals(p, s, how.nudge);
    double size = residual_size(p, s, it.weight);
    if (isnan(size) || (sweeps == 0 && size > how.farthest)) break;
    idle = size < 0.9 * least || it.mixer.steps == 0 ? 0 : idle + 1;
    /* Which of many zeros bears the wall is slow to settle, and matters little. */
    if (s->predictive && sweeps > ENOUGH_FOR_PREDICTION) how.tolerance *= LOOSENING;
    if (size < fmin(how.tolerance, LOOSEST) || (idle == PATIENCE && size < WITHIN_ROUNDING))
      return COV_OK;
    least = it.mixer.steps ? fmin(least, size) : size;
    /* Acceleration is drawn to where the residual is least, which need not be where it is zero. */
    if (idle == PATIENCE || (size > NEAR && it.mixer.steps > 0)) {
      resumes = sweeps + pause;
      pause += pause / 2;
      it.mixer.damping = fmax(0.3, 0.7 * it.mixer.damping);
    }
    bool damped = size > NEAR || sweeps < resumes;
    if (damped) it.mixer.steps = 0;
    if (it.mixer.steps == 0) {
      if (!how.nudge) move_anchors(p, s);
      memcpy(it.mixer.weight, it.weight, 2 * n * sizeof(double));
    }
    if (damped)
      step_damped(p, s, &it);
    else
      step_accelerated(p, s, &it);
  }
  ep_of(p)->shown = NULL;
  return FAIL(error, COV_INVALID,
              "expectation propagation did not settle at these parameter values");
}
