/* The evidence at the mode, and the rest of the method's table. */
#include "inference/laplace/laplace.h"

static bool applies(const latent_posterior *p) { return p->family->slopes; }

static latent latent_new(arena *memory, size_t rows, size_t features) {
  return (latent){NUMBERS(memory, rows), NUMBERS(memory, rows), NUMBERS(memory, features)};
}

static cov_status make_room(latent_posterior *p, cov_error *error) {
  laplace *l = state_of(p);
  size_t stride = problem_of(p)->x.stride;
  if (l->trial && l->stride == stride) return COV_OK;
  arena_free(&l->memory);
  l->mode = latent_new(&l->memory, stride, p->design.most);
  l->step = latent_new(&l->memory, stride, p->design.most);
  l->direction = latent_new(&l->memory, stride, p->design.most);
  l->force = NUMBERS(&l->memory, stride);
  l->curvature = NUMBERS(&l->memory, stride);
  l->guess = NUMBERS(&l->memory, stride);
  l->guess_precision = NUMBERS(&l->memory, stride);
  l->variance = NUMBERS(&l->memory, stride);
  l->trial = NUMBERS(&l->memory, stride);
  l->stride = stride;
  l->revision = SIZE_MAX;
  p->centre = l->mode.f;
  if (!l->memory.failed) return COV_OK;
  l->trial = NULL;
  return OUT_OF_MEMORY(error);
}

static double log_likelihood(const latent_posterior *p) {
  laplace *l = state_of(p);
  /* In a family without noise or parameters, the constant changes only with the rows. */
  bool known = l->revision == problem_of(p)->revision && !p->family->gradient;
  if (!known) l->log_constant = p->family->log_constant(&p->data);
  l->revision = problem_of(p)->revision;
  return p->family->log_density(&p->data, l->mode.f) + l->log_constant;
}

static double roughness(const latent_posterior *p) { return state_of(p)->roughness; }

double laplace_height(latent_posterior *p) {
  laplace *l = state_of(p);
  l->roughness = roughness_at(p, l->mode.f);
  for (size_t k = p->design.has_intercept; l->holds_coefficients && k < p->design.rank; k++) {
    design_column(p, k, l->trial);
    l->roughness -= p->beta[k] * dot(l->trial, l->mode.alpha, p->data.count);
  }
  p->misfit = l->roughness - 2 * log_likelihood(p) - (double)p->data.count * log(2 * M_PI);
  return -p->misfit - p->log_det;
}

/* Heavy tails keep the joint mode: their evidence has false peaks, which the coefficients would
 * climb, and noise that is symmetric leaves no bias to mend. */
static bool has_own_coefficients(const latent_posterior *p) {
  return p->design.rank > 0 && !has_heavy_tails(p->family);
}

static cov_status settle(latent_posterior *p, cov_error *error) {
  TRY(make_room(p, error));
  state_of(p)->roughness = 0;
  if (p->data.count == 0) return posterior_of_no_rows(p, error);
  TRY(mode_start(p, error));
  TRY(mode_find(p, error));
  if (has_own_coefficients(p) && !p->aim.restricted) TRY(maximise_coefficients(p, error));
  TRY(posterior_complete_log_det(p, error));
  if (isfinite(laplace_height(p))) return COV_OK;
  return FAIL(error, COV_INVALID, "the evidence overflows at these parameter values");
}

static bool meets_aim(const latent_posterior *p) {
  aim met = state_of(p)->met;
  return !has_own_coefficients(p) ||
         (met.restricted == p->aim.restricted && (met.restricted || met.slack <= p->aim.slack));
}

/* Finding the mode gives every stage from EVIDENCE_KNOWN on at once. */
static cov_status advance(latent_posterior *p, stage wanted, bool factored, cov_error *error) {
  if (wanted < EVIDENCE_KNOWN) return COV_OK;
  if (p->stage < WEIGHTS_KNOWN || !meets_aim(p)) {
    p->stage = FEATURES_CHOSEN;
    TRY(settle(p, error));
    state_of(p)->met = p->aim;
    p->stage = WEIGHTS_KNOWN;
  }
  if (!factored || p->plan->current->factored >= p->data.count) return COV_OK;
  state_of(p)->followed = false;
  return posterior_refactor(p, error);
}

/* The cavity distribution: a row's own Gaussian factor is divided out of the posterior, with the
 * others held as they are. Where the row says little, that is exact from its variance, and
 * otherwise from its precision. */
static cov_status leave_out(const latent_posterior *p, double *centre, double *sd,
                            cov_error *error) {
  const double nothing_left = 1e-10, *noise = problem_of(p)->noise;
  const laplace *l = state_of(p);
  TRY(p->plan->current->ops->inverse_diagonal(p->plan->current, p->spare, error));
  for (size_t i = 0; i < p->data.count; i++) {
    double leverage = square(sd[i]) * l->curvature[i], variance = square(sd[i]) / (1 - leverage);
    bool nonconcave = noise[i] * l->curvature[i] < 0.5;
    if (leverage > 0.5 && !nonconcave) {
      double precision = p->spare[i];
      for (size_t k = 1; k < p->weights.count; k++)
        precision -= square(vector_at(p->weights, k)[i]);
      variance = precision > nothing_left * p->spare[i] ? 1 / precision - noise[i] : NAN;
    }
    sd[i] = variance >= 0 ? sqrt(variance) : NAN;
    centre[i] = l->mode.f[i] - square(sd[i]) * l->mode.alpha[i];
  }
  return COV_OK;
}

static size_t bytes(const latent_posterior *p) {
  return state_of(p)->memory.bytes + state_of(p)->system_memory.bytes;
}

static void release(latent_posterior *p) {
  arena_free(&state_of(p)->memory);
  arena_free(&state_of(p)->system_memory);
}

const inference_ops laplace_inference = {.name = "laplace",
                                         .title = "Laplace's method",
                                         .applies = applies,
                                         .state_size = sizeof(laplace),
                                         .advance = advance,
                                         .gradient = laplace_gradient,
                                         .roughness = roughness,
                                         .leave_out = leave_out,
                                         .false_peak = laplace_false_peak,
                                         .bytes = bytes,
                                         .release = release};
