#include "fit/mcmc/warm_up.h"

#include <string.h>

/* As in Stan, the first twentieth is burn-in, rounds of doubling length learn the shapes, and the
 * last fifth tunes the step sizes for them. */
size_t round_end(size_t warmup, size_t round) {
  static const size_t twentieths[ROUNDS] = {1, 3, 7, 16, 20};
  return warmup * twentieths[round] / 20;
}

/* ---- The step, by dual averaging (Hoffman and Gelman, 2014) ---- */

static void restart_step(lesson *l, double step) {
  l->anchor = l->log_step = log(step);
  l->paths = l->shortfall = 0;
}

static double next_step(lesson *l, double shortfall) {
  const double delay = 10, shrinkage = 0.1, forgetting = 0.75;
  l->paths++;
  l->shortfall += (shortfall - l->shortfall) / (l->paths + delay);
  double log_step = l->anchor - sqrt(l->paths) / shrinkage * l->shortfall;
  l->log_step += (log_step - l->log_step) * pow(l->paths, -forgetting);
  return exp(log_step);
}

/* In these, a component's lessons are `stride` apart, one for each chain. */
static void pool_step(double *step, lesson *lessons, size_t count, size_t stride) {
  double paths = 0, sum = 0;
  for (size_t c = 0; c < count; c++) {
    paths += lessons[c * stride].paths;
    sum += lessons[c * stride].paths * lessons[c * stride].log_step;
  }
  if (paths > 0) *step = exp(sum / paths);
  for (size_t c = 0; c < count; c++) {
    lesson *l = &lessons[c * stride];
    if (l->paths == 0 || l->paths >= STEADY_TUNING) restart_step(l, *step);
  }
}

/* ---- The mixture ---- */

static void refit_mixture(t_mixture *q, lesson *lessons, size_t chains, double draws) {
  for (size_t k = 0; k < q->count; k++) {
    moments *all = &lessons[k].draws;
    for (size_t c = 1; c < chains; c++) {
      const moments *own = &lessons[c * q->count + k].draws;
      all->weight += own->weight;
      add_scaled(all->sum, 1, own->sum, q->size);
      add_scaled(all->squares, 1, own->squares, q->size * q->size);
    }
    q->weights[k] = all->weight / draws + EVEN_WEIGHT / (double)q->count;
    if (all->weight > 0) t_mixture_refit(q, k, all, all->weight);
  }
  t_mixture_settle(q);
}

/* ---- The mix of moves ---- */

/* `excess` is the greatest ratio of the posterior to the mixture, over the usual one. Jumps stick
 * at such a place for about that long, and only a path can get a chain out sooner. Otherwise paths
 * of `length` gradients are so rare that a step costs about one gradient. */
static void choose_moves(tuning *tuned, double acceptance, double excess, double length,
                         bool is_final) {
  bool good = acceptance >= GOOD_JUMPS, crosses = tuned->modes.mixture.count > 1;
  double sparsest = fmax(SPARSE_PATHS, length);
  tuned->path_interval = good ? (size_t)clamp(sparsest * USUAL_EXCESS / excess, 1, sparsest) : 1;
  if (good)
    tuned->jumps = (size_t)clamp(ceil(log(STAYING) / log1p(-acceptance)), 1, MOST_JUMPS);
  else if (acceptance >= USELESS_JUMPS)
    tuned->jumps = crosses ? MOST_JUMPS : 2;
  else
    tuned->jumps = crosses || !is_final;
}

/* ---- Rounds ---- */

lesson *start_tuning(tuning *tuned, size_t chains, arena *memory) {
  const t_mixture *q = &tuned->modes.mixture;
  double step = 0.7 / pow((double)q->size, 0.25);
  choose_moves(tuned, USELESS_JUMPS, 1, 0, false);
  for (size_t k = 0; k < q->count; k++) tuned->steps[k] = step;
  lesson *lessons = NEW(memory, lesson, chains * q->count);
  for (size_t i = 0; lessons && i < chains * q->count; i++) {
    restart_step(&lessons[i], step);
    lessons[i].draws = moments_new(q->size, memory);
  }
  return lessons;
}

void learn_from_step(chain *c, lesson *own, const nuts *paths, const t_mixture *q,
                     double acceptance) {
  size_t k = c->path_component;
  if (k < q->count) {
    c->steps[k] = next_step(&own[k], acceptance - paths->acceptance / (double)paths->leapfrogs);
    c->leapfrogs += paths->leapfrogs;
  }
  if (c->now.log_ratio > c->highest_ratio) memcpy(c->stickiest, c->now.u, q->size * sizeof(double));
  c->highest_ratio = fmax(c->highest_ratio, c->now.log_ratio);
  c->sum_of_ratios += c->now.log_ratio;
  k = pick_index(c->now.shares, q->count, c->generator);
  moments_add(&own[k].draws, q, k, c->now.u, 1, c->work);
}

double usual_log_ratio(const chain *chains, size_t count, size_t steps) {
  double sum = 0;
  for (const chain *c = chains; c < chains + count; c++) sum += c->sum_of_ratios;
  return sum / (double)(count * steps);
}

/* Sets the mix of moves from what the chains counted in a round. The first two rounds have a path
 * in each step, to find any part of the posterior that the mixture lacks. */
static void review_moves(tuning *tuned, chain *chains, size_t count, size_t steps, size_t round) {
  double jumps = 0, landed = 0, highest = -INFINITY, paths = 0, leapfrogs = 0;
  double usual = usual_log_ratio(chains, count, steps);
  for (chain *c = chains; c < chains + count; c++) {
    jumps += (double)c->jumps;
    landed += (double)c->landed;
    leapfrogs += (double)c->leapfrogs;
    for (size_t e = 0; e < ENDINGS; e++) paths += (double)c->endings[e];
    highest = fmax(highest, c->highest_ratio);
    memset(c->endings, 0, sizeof c->endings);
    c->jumps = c->landed = c->leapfrogs = 0;
    c->sum_of_ratios = 0;
    /* The last round is too short to meet every place at which jumps stick. */
    if (round < ROUNDS - 2) c->highest_ratio = -INFINITY;
  }
  if (jumps > 0 && round > 0)
    choose_moves(tuned, landed / jumps, exp(highest - usual), leapfrogs / fmax(paths, 1),
                 round == ROUNDS - 1);
}

void end_round(tuning *tuned, chain *chains, lesson *lessons, size_t count, size_t round) {
  t_mixture *q = &tuned->modes.mixture;
  double draws = 0;
  for (size_t i = 0; i < count * q->count; i++) draws += lessons[i].draws.weight;
  if (round > 0 && round < ROUNDS - 1 && draws > 0) refit_mixture(q, lessons, count, draws);
  for (size_t k = 0; k < q->count; k++) pool_step(&tuned->steps[k], lessons + k, count, q->count);
  for (lesson *l = lessons; l < lessons + count * q->count; l++) {
    l->draws.weight = 0;
    memset(l->draws.sum, 0, q->size * sizeof(double));
    memset(l->draws.squares, 0, q->size * q->size * sizeof(double));
  }
  review_moves(tuned, chains, count, (size_t)(draws / (double)count), round);
  for (chain *c = chains; c < chains + count; c++) {
    memcpy(c->steps, tuned->steps, sizeof c->steps);
    position_rate(&c->now, tuned, c->work);
  }
}
