/* Candidates are drawn over the whole space and around the leads, and the best of each kind are
 * improved by local optimisation. */
#include "tools/suggest/maximiser.h"

enum {
  WIDE_DRAWS = 512,
  CLOSE_DRAWS = 256,
  MOST_REDRAWS = 200,  /* rounds of wide draws, where the rule allows few points */
  REGION_REDRAWS = 20, /* and where they all lie in the region, but are taken */
  WIDE_STARTS = 4,
  CLOSE_STARTS = 3
};

static void maximiser_release(maximiser *s) {
  nlopt_destroy(s->optimiser);
  acquisition_close(&s->acquisition);
}

/* Improves the best few trials. With no model, the best of them is remote enough as it is. */
static cov_status improve_best(maximiser *s, rated_point *starts, size_t count, cov_error *error) {
  TRY(maximiser_evaluate(s, error));
  for (size_t i = 0; i < count; i++) {
    starts[i].utility = -INFINITY;
    TRY(maximiser_take_best(s, &starts[i], error));
  }
  for (size_t i = 0; i < count && starts[i].utility > -INFINITY; i++) {
    move(s, &s->here, starts[i].x, starts[i].utility);
    if (s->acquisition.model_count) TRY(maximiser_improve(s, error));
    if (s->here.utility > s->best.utility) move(s, &s->best, s->here.x, s->here.utility);
  }
  return COV_OK;
}

static double size_of_space(const cov_goal *goal) {
  double size = 1;
  for (size_t j = 0; j < goal->inputs; j++) size *= axis_size(&goal->axes[j]);
  return size;
}

/* Every point of a finite space, from a random one on, so that the seed settles ties. */
static void list_all(maximiser *s, size_t size) {
  size_t first = gsl_rng_uniform_int(s->generator, size);
  for (s->count = 0; s->count < size; s->count++)
    for (size_t j = 0, rest = first + s->count; j < s->goal->inputs; j++) {
      const cov_axis *axis = &s->goal->axes[j];
      size_t values = (size_t)axis_size(axis);
      trial(s, s->count)[j] = axis_at(axis, (double)(rest % values));
      rest /= values;
    }
}

static void draw_widely(maximiser *s) {
  s->count = 0;
  for (int draw = 0; draw < WIDE_DRAWS; draw++)
    s->count += sampler_draw(&s->sampler, trial(s, s->count));
}

/* At every scale from a third of the space to a thousandth. Of many inputs, only some move. */
static void draw_closely(maximiser *s) {
  const double widest = 0.3, finest = 1e-3, moving = 8;
  const cov_goal *goal = s->goal;
  s->count = 0;
  for (size_t draw = 0; draw < CLOSE_DRAWS; draw++) {
    const double *lead = goal->leads + draw % goal->lead_count * goal->inputs;
    double *x = add_trial(s, lead);
    double scale = widest * pow(finest / widest, gsl_rng_uniform(s->generator));
    for (size_t j = 0; j < goal->inputs; j++) {
      double share = axis_share(&goal->axes[j], lead[j]);
      if (gsl_rng_uniform(s->generator) * (double)goal->inputs < moving)
        share += gsl_ran_gaussian_ziggurat(s->generator, scale * s->sampler.extents[j]);
      x[j] = axis_value(&goal->axes[j], share);
    }
    maximiser_repair(s, NULL);
  }
}

static cov_status seek(maximiser *s, rated_point *starts, cov_error *error) {
  double size = size_of_space(s->goal);
  if (size <= (double)(WIDE_DRAWS + s->goal->taken_count)) {
    list_all(s, (size_t)size);
    TRY(maximiser_evaluate(s, error));
    return maximiser_take_best(s, &s->best, error);
  }
  if (s->goal->lead_count && s->acquisition.model_count) {
    draw_closely(s);
    TRY(improve_best(s, starts, s->goal->is_local ? 1 : CLOSE_STARTS, error));
    if (s->goal->is_local && s->best.utility > -INFINITY) return COV_OK;
  }
  int rounds = s->goal->rule.call || !s->goal->constraint_count ? MOST_REDRAWS : REGION_REDRAWS;
  for (int round = 0; round == 0 || (round < rounds && isinf(s->best.utility)); round++) {
    draw_widely(s);
    TRY(improve_best(s, starts, WIDE_STARTS, error));
  }
  return COV_OK;
}

cov_status cov_goal_suggest(const cov_goal *goal, double *x, double *utility, cov_error *error) {
  SCOPED(maximiser_release) maximiser s = {goal, .error = error};
  TRY(acquisition_open(&s.acquisition, goal, error));
  arena *memory = &s.acquisition.memory;
  size_t inputs = goal->inputs, room = larger(WIDE_DRAWS + goal->taken_count, 2 * inputs + 1);
  /* A later choice must not draw the same candidates. */
  s.generator = random_new(memory, goal->seed, goal->taken_count);
  s.trials = NUMBERS(memory, room * inputs);
  s.utilities = NUMBERS(memory, room);
  s.verdict = NUMBERS(memory, COV_MOST_INPUTS);
  s.reals = NEW(memory, size_t, inputs);
  s.shares = NUMBERS(memory, inputs);
  s.slopes = NUMBERS(memory, inputs);
  s.here.x = NUMBERS(memory, inputs);
  s.best = (rated_point){NUMBERS(memory, inputs), -INFINITY};
  rated_point starts[WIDE_STARTS];
  for (size_t i = 0; i < WIDE_STARTS; i++) starts[i].x = NUMBERS(memory, inputs);
  s.held = NEW(memory, bool, inputs);
  s.before = NUMBERS(memory, inputs);
  if (memory->failed) return OUT_OF_MEMORY(error);
  TRY(region_open(&s.region, goal, memory, error));
  TRY(sampler_open(&s.sampler, &s.region, s.generator, memory, error));
  TRY(maximiser_make_optimiser(&s, error));
  TRY(seek(&s, starts, error));
  *utility = s.best.utility;
  if (s.best.utility > -INFINITY) memcpy(x, s.best.x, inputs * sizeof *x);
  return COV_OK;
}
