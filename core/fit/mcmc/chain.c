#include "fit/mcmc/chain.h"

#include "fit/maximise.h"

#include <string.h>

chain chain_new(size_t size, gsl_rng *generator, arena *memory) {
  return (chain){generator,
                 {NUMBERS(memory, size)},
                 {NUMBERS(memory, size)},
                 NUMBERS(memory, size),
                 .highest_ratio = -INFINITY,
                 .stickiest = NUMBERS(memory, size)};
}

void position_rate(position *at, const tuning *tuned, double *work) {
  double unused[MOST_COMPONENTS];
  at->log_ratio = at->mode_ratio =
      at->density - t_mixture_log_density(&tuned->modes.mixture, at->u, at->shares, work);
  if (tuned->proposal.count)
    at->log_ratio = at->density - t_mixture_log_density(&tuned->proposal, at->u, unused, work);
}

static cov_status rate_next(chain *c, target *t, const tuning *tuned, cov_error *error) {
  TRY(target_height(t, c->next.u, &c->next.density, error));
  position_rate(&c->next, tuned, c->work);
  return COV_OK;
}

/* The Metropolis-Hastings rule. */
static bool move_with_chance(chain *c, double chance) {
  if (!(chance >= 1 || gsl_rng_uniform(c->generator) < chance)) return false;
  position left = c->now;
  c->now = c->next;
  c->next = left;
  return true;
}

cov_status chain_propose(chain *c, target *t, const tuning *tuned, cov_error *error) {
  t_mixture_draw(proposal_of(tuned), c->generator, c->next.u);
  return rate_next(c, t, tuned, error);
}

static cov_status jump(chain *c, target *t, const tuning *tuned, cov_error *error) {
  TRY(chain_propose(c, t, tuned, error));
  c->jumps++;
  c->landed += move_with_chance(c, exp(c->next.log_ratio - c->now.log_ratio));
  return COV_OK;
}

/* The Jacobian and the two shares cancel but for the mixture's densities. */
static cov_status cross(chain *c, target *t, const tuning *tuned, cov_error *error) {
  const t_mixture *q = &tuned->modes.mixture;
  size_t from = pick_index(c->now.shares, q->count, c->generator);
  double others[MOST_COMPONENTS];
  memcpy(others, q->weights, sizeof others);
  others[from] = 0;
  size_t to = pick_index(others, q->count, c->generator);
  t_mixture_whiten(q, from, c->now.u, c->next.u);
  t_mixture_place(q, to, c->next.u);
  TRY(rate_next(c, t, tuned, error));
  move_with_chance(c, exp(c->next.mode_ratio - c->now.mode_ratio) * (1 - q->weights[from]) /
                          (1 - q->weights[to]));
  return COV_OK;
}

/* A path is reversible under the posterior, so only the component's share is left to correct. */
static cov_status follow_path(chain *c, nuts *s, const tuning *tuned, cov_error *error) {
  const t_mixture *q = &tuned->modes.mixture;
  size_t bytes = q->size * sizeof *c->now.u;
  if (memcmp(s->now.u, c->now.u, bytes) != 0) {
    memcpy(s->now.u, c->now.u, bytes);
    cov_status status =
        target_density(s->target, s->now.u, &s->now.density, s->now.gradient, error);
    if (status != COV_OK) {
      s->now.u[0] = NAN;
      c->endings[REJECTED]++;
      return is_bad_point(status) ? COV_OK : status;
    }
  }
  size_t k = c->path_component = pick_index(c->now.shares, q->count, c->generator);
  s->shape = q->shapes[k];
  s->step = c->steps[k];
  /* Among many peaks, a long path only ends where its mode has no share, and is then refused. */
  bool is_brief = tuned->modes.count >= MANY_MODES;
  s->most_doublings = is_brief ? BRIEF_DOUBLINGS : MOST_DOUBLINGS;
  TRY(nuts_advance(s, error));
  c->endings[is_brief && s->ending == CUT_SHORT ? TURNED : s->ending]++;
  memcpy(c->next.u, s->now.u, bytes);
  c->next.density = s->now.density;
  position_rate(&c->next, tuned, c->work);
  move_with_chance(c, c->next.shares[k] / c->now.shares[k]);
  return COV_OK;
}

cov_status chain_step(chain *c, nuts *paths, const tuning *tuned, size_t number, cov_error *error) {
  c->path_component = MOST_COMPONENTS;
  for (size_t i = 0; i < tuned->jumps; i++) TRY(jump(c, paths->target, tuned, error));
  if (tuned->modes.count > 1) TRY(cross(c, paths->target, tuned, error));
  return number % tuned->path_interval == 0 ? follow_path(c, paths, tuned, error) : COV_OK;
}
