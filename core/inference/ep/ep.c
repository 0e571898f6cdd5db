/* The evidence at the fixed point, and the rest of the method's table.
 *
 * The evidence holds the mean's coefficients at their best values, while predictions integrate over
 * them. The cavities differ between the two, so each has its own sites. */
#include "inference/ep/ep.h"

#include <string.h>

/* Tolerances on the sites. */
static const double FINE = 1e-8, FINE_IF_DEAR = 1e-6, ROUGHEST = 1e-2;
/* One of many draws of the parameters may err by a small part of their own scatter. */
static const double FINE_IF_FOLLOWING = 2e-3;
static const double COARSE = 5e-4; /* above this, coarse quadrature serves */
/* A solver that iterates only estimates the variances. Where it is very dear, no standard error
 * comes from differences of gradients, and nothing else needs more digits. */
static const double FINE_IF_ESTIMATED = 1e-4, VERY_DEAR = 2e8;
static const double DEAR = 2e7; /* the cost of a sweep, as solvers count it */
/* Where there may be several fixed points, a fit keeps to the last one only if it moves so little.
 */
static const double SAME_FIXED_POINT = 0.5;

static bool applies(const latent_posterior *p) { return p->family->at_row; }

/* Under heavy tails, rows that conflict give a posterior with several modes, and often no fixed
 * point. */
static bool suits(const latent_posterior *p) { return !has_heavy_tails(p->family); }

static sites sites_new(arena *memory, size_t rows) {
  return (sites){.slope = NUMBERS(memory, 2 * rows),
                 .anchor = NUMBERS(memory, rows),
                 .turns = NEW(memory, unsigned char, rows)};
}

static cov_status make_room(latent_posterior *p, cov_error *error) {
  ep *e = ep_of(p);
  size_t stride = problem_of(p)->x.stride;
  if (e->mean && e->stride == stride) return COV_OK;
  arena_free(&e->memory);
  *e = (ep){.stride = stride, .revision = SIZE_MAX};
  e->of_evidence = sites_new(&e->memory, stride);
  e->of_prediction = sites_new(&e->memory, stride);
  e->of_prediction.integrated = e->of_prediction.predictive = true;
  e->residual = NUMBERS(&e->memory, 2 * stride);
  double **arrays[] = {&e->bend,     &e->width,  &e->variance, &e->cavity_variance,
                       &e->log_mass, &e->excess, &e->by_mean,  &e->mean};
  for (size_t k = 0; k < sizeof arrays / sizeof *arrays; k++)
    *arrays[k] = NUMBERS(&e->memory, stride);
  p->centre = e->mean;
  if (!e->memory.failed) return COV_OK;
  e->mean = NULL;
  return OUT_OF_MEMORY(error);
}

/* Takes up the present rows and parameters. */
static cov_status prepare(latent_posterior *p, cov_error *error) {
  const double widest = 2;
  TRY(make_room(p, error));
  ep *e = ep_of(p);
  size_t n = p->data.count;
  if (e->revision != problem_of(p)->revision) e->warm = false;
  e->revision = problem_of(p)->revision;
  e->of_evidence.precision = e->of_evidence.slope + n;
  e->of_prediction.precision = e->of_prediction.slope + n;
  e->shown = NULL;
  e->tolerance = INFINITY;
  p->family->guesses(&p->data, e->bend, e->width);
  for (size_t i = 0; i < n; i++) e->width[i] = fmin(1 / sqrt(e->width[i]), widest * unit_at(p, i));
  return COV_OK;
}

static cov_status settle(latent_posterior *p, sites *s, settling how, cov_error *error) {
  ep_of(p)->coarse = how.tolerance > COARSE && p->family->concave;
  return settle_sites(p, s, how, error);
}

/* Starts from the last sites if that works, and otherwise afresh. */
static cov_status settle_for_evidence(latent_posterior *p, double tolerance, cov_error *error) {
  ep *e = ep_of(p);
  if (e->warm) {
    settling how = {tolerance, p->family->concave ? INFINITY : SAME_FIXED_POINT};
    cov_status status = settle(p, &e->of_evidence, how, error);
    e->warm = status == COV_OK;
    if (status != COV_INVALID && status != COV_NOT_DEFINITE) return status;
  }
  TRY(start_sites(p, error));
  TRY(settle(p, &e->of_evidence, (settling){tolerance, INFINITY}, error));
  e->warm = true;
  return COV_OK;
}

static cov_status settle_for_prediction(latent_posterior *p, double tolerance, cov_error *error) {
  ep *e = ep_of(p);
  size_t n = p->data.count;
  memcpy(e->of_prediction.slope, e->of_evidence.slope, 2 * n * sizeof(double));
  memcpy(e->of_prediction.anchor, e->of_evidence.anchor, n * sizeof(double));
  memcpy(e->of_prediction.turns, e->of_evidence.turns, n);
  return settle(p, &e->of_prediction, (settling){tolerance, INFINITY}, error);
}

static double roughness(const latent_posterior *p) { return roughness_at(p, ep_of(p)->mean); }

/* Only a log-concave likelihood is sure to lead to one fixed point from any start. */
static bool may_follow_on(const latent_posterior *p) {
  return p->aim.slack > 0 || p->follows_on || (p->family->concave && p->aim.for_evidence);
}

static cov_status find_evidence(latent_posterior *p, double tolerance, cov_error *error) {
  ep *e = ep_of(p);
  size_t n = p->data.count, rank = p->design.rank;
  e->warm &= may_follow_on(p);
  e->afresh = !e->warm;
  e->of_evidence.integrated = p->aim.restricted;
  e->tolerance = INFINITY;
  TRY(settle_for_evidence(p, tolerance, error));
  double fit = p->family->log_constant(&p->data);
  for (size_t i = 0; i < n; i++) fit += e->log_mass[i];
  p->misfit = roughness(p) - 2 * fit - (double)n * log(2 * M_PI);
  p->log_det = e->log_det - sum_of_logs(problem_of(p)->noise, n);
  TRY(posterior_complete_log_det(p, error));
  p->log_det_features = -2 * p->design.log_volume;
  for (size_t k = 0; k < rank; k++) p->log_det_features += 2 * log(p->triangle[k * rank + k]);
  if (!isfinite(p->misfit + p->log_det))
    return FAIL(error, COV_INVALID, "the evidence overflows at these parameter values");
  e->tolerance = tolerance;
  return COV_OK;
}

/* The evidence is in error by the square of the sites' error, times the effective number of
 * parameters, for which the root of the number of rows stands in. With held sites it is not
 * stationary, and part of their error enters it directly. */
static double tolerance_for(const latent_posterior *p) {
  const double direct_share = 0.02;
  double share = p->aim.slack / sqrt((double)p->data.count), rough = fmin(ROUGHEST, sqrt(share));
  if (!p->family->concave) rough = fmin(rough, share / direct_share);
  if (p->follows_on) return fmax(rough, FINE_IF_FOLLOWING);
  const candidate *c = p->plan->candidates;
  if (c->ops->divide_all && c->cost > VERY_DEAR) return fmax(rough, FINE_IF_ESTIMATED);
  return fmax(rough, c->cost > DEAR ? FINE_IF_DEAR : FINE);
}

static cov_status bring_up(latent_posterior *p, stage wanted, cov_error *error) {
  ep *e = ep_of(p);
  if (p->stage < EVIDENCE_KNOWN) TRY(prepare(p, error));
  if (p->data.count == 0) return posterior_of_no_rows(p, error);
  TRY(plan_rank(p->plan, error));
  double tolerance = tolerance_for(p);
  bool has_mean = p->design.rank > 0;
  if (e->tolerance > tolerance || !(e->afresh || may_follow_on(p)) ||
      (has_mean && e->of_evidence.integrated != p->aim.restricted))
    TRY(find_evidence(p, tolerance, error));
  if (wanted < WEIGHTS_KNOWN) return COV_OK;
  bool predicts = !p->aim.for_evidence && (has_mean || p->family->traits.log_link);
  if (e->shown == (predicts ? &e->of_prediction : &e->of_evidence)) return COV_OK;
  return (predicts ? settle_for_prediction : settle_for_evidence)(p, fmin(tolerance, e->tolerance),
                                                                  error);
}

static cov_status advance(latent_posterior *p, stage wanted, bool factored, cov_error *error) {
  if (wanted < EVIDENCE_KNOWN) return COV_OK;
  TRY(bring_up(p, wanted, error));
  p->stage = WEIGHTS_KNOWN;
  if (!factored || p->plan->current->factored >= p->data.count) return COV_OK;
  ep_of(p)->inverted = false;
  return posterior_refactor(p, error);
}

static cov_status leave_out(const latent_posterior *p, double *centre, double *sd,
                            cov_error *error) {
  (void)error;
  for (size_t i = 0; i < p->data.count; i++) {
    gaussian cavity = tilting_at(p, ep_of(p)->shown, NULL, i).cavity;
    centre[i] = has_cavity(p, i) ? cavity.mean : NAN;
    sd[i] = has_cavity(p, i) ? sqrt(cavity.variance) : NAN;
  }
  return COV_OK;
}

static size_t bytes(const latent_posterior *p) { return ep_of(p)->memory.bytes; }

static void release(latent_posterior *p) { arena_free(&ep_of(p)->memory); }

const inference_ops ep_inference = {.name = "ep",
                                    .title = "expectation propagation",
                                    .applies = applies,
                                    .suits = suits,
                                    .state_size = sizeof(ep),
                                    .advance = advance,
                                    .gradient = ep_gradient,
                                    .roughness = roughness,
                                    .leave_out = leave_out,
                                    .bytes = bytes,
                                    .release = release};
