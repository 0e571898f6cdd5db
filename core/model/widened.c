/* The posterior of counts, where Laplace's Gaussian is wide.
 *
 * A run of zeros is a wall that keeps f below about 0, but the mode lies far beneath it, where
 * there is no curvature. So Laplace's Gaussian spills over the wall, and its tail makes the
 * expected count exp(f + v / 2) huge just where nothing was counted. The Gaussian that is closest
 * to the true posterior (the variational one) balances each count against that expectation and not
 * against exp(f). It is therefore Laplace's own, for exposures that are larger by exp(v / 2). */
#include "model/model.h"

/* Up to this variance, Laplace's Gaussian is good and stays as it is. */
static const double NARROW = 1;

static double margin_for(double variance) { return clamp(variance - NARROW, 0, variance / 2); }

/* Finds each row's margin: the raise of its log exposure that its present variance calls for. */
static cov_status find_wanted(const cov_model *m, double *wanted, cov_error *error) {
  size_t n = model_rows(m), width = model_width(m), count = 0;
  SCRATCH(scratch);
  size_t *rows = NEW(&scratch, size_t, n);
  double *x = NUMBERS(&scratch, n * width), *sd = NUMBERS(&scratch, n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) {
    wanted[i] = 0;
    /* A row's own curvature bounds its variance. */
    if (m->posterior.precision[i] * NARROW >= 1) continue;
    for (size_t c = 0; c < width; c++) x[count * width + c] = column(&m->problem.x, c)[i];
    rows[count++] = i;
  }
  if (count == 0) return COV_OK;
  TRY(model_predict_gaussian(m, (cov_query){x, count}, (cov_prediction){.sd = sd}, error));
  for (size_t k = 0; k < count; k++) wanted[rows[k]] = margin_for(square(sd[k]));
  return COV_OK;
}

/* A fixed-point iteration for the margins. A larger margin narrows the Gaussian, often so much that
 * a full step would oscillate. So each row has a damping factor, which falls when its step changes
 * sign. */
static cov_status settle_margins(cov_model *widened, double *wanted, cov_error *error) {
  enum { MOST_ROUNDS = 3000 };
  const double close = 1e-3;
  latent_posterior *p = &widened->posterior;
  double *offset = column(&widened->problem.x, widened->observed.offset_column);
  size_t n = model_rows(widened);
  SCRATCH(scratch);
  double *margin = NUMBERS(&scratch, n), *pace = NUMBERS(&scratch, n), *last = NUMBERS(&scratch, n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  EACH (i, n) pace[i] = 0.5;
  for (size_t round = 0; round < MOST_ROUNDS; round++) {
    bool settled = true;
    for (size_t i = 0; i < n; i++)
      settled &= fabs(wanted[i] - margin[i]) <= close * (1 + margin[i]);
    if (settled) return COV_OK;
    TRY(monitor_poll(widened->problem.monitor, (cov_progress){"predicting", round, 0, NAN}, error));
    for (size_t i = 0; i < n; i++) {
      /* A step that went far through the wall would leave Newton's method a long way back. */
      double below_wall = fmax(0, -p->centre[i] - offset[i]), miss = wanted[i] - margin[i];
      pace[i] = miss * last[i] < 0 ? pace[i] / 2 : fmin(0.7, pace[i] * 1.2);
      last[i] = clamp(pace[i] * miss, -1 - margin[i] / 8, 1 + below_wall);
      margin[i] += last[i];
      offset[i] += last[i];
    }
    cov_status status = p->method->resume(p, error);
    TRY(status == COV_NOT_DEFINITE ? model_explain_failure(widened, error) : status);
    TRY(find_wanted(widened, wanted, error));
  }
  return FAIL(error, COV_INVALID,
              "the posterior of the counts does not settle: the kernel's variance is too large");
}

/* Leaves `widened` null if no row is wide. */
static cov_status make_widened(const cov_model *m, cov_model **widened, cov_error *error) {
  size_t n = model_rows(m);
  SCRATCH(scratch);
  double *wanted = NUMBERS(&scratch, n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(find_wanted(m, wanted, error));
  if (dot(wanted, wanted, n) == 0) return COV_OK;
  TRY(model_subset(m, NULL, n, widened, error));
  cov_model_monitor(*widened, m->problem.monitor);
  TRY(model_reach(*widened, WEIGHTS_KNOWN, false, error));
  (*widened)->observed.is_widened = true;
  return settle_margins(*widened, wanted, error);
}

cov_status model_widen(const cov_model **model, cov_error *error) {
  const cov_model *m = *model;
  if (!m->posterior.family->linear_in_rate || !m->posterior.method->resume) return COV_OK;
  TRY(model_reach(m, WEIGHTS_KNOWN, false, error));
  observed_state *state = (observed_state *)&m->observed;
  pthread_mutex_t *lock = (pthread_mutex_t *)&m->lock;
  pthread_mutex_lock(lock);
  bool known = state->is_widened;
  pthread_mutex_unlock(lock);
  if (!known) {
    /* The work takes the lock itself. Threads that race make equal models; the first is kept. */
    SCOPED(model_release) cov_model *made = NULL;
    TRY(make_widened(m, &made, error));
    pthread_mutex_lock(lock);
    if (!state->is_widened) {
      state->widened = made;
      state->is_widened = true;
      made = NULL;
    }
    pthread_mutex_unlock(lock);
  }
  if (state->widened) *model = state->widened;
  return COV_OK;
}
