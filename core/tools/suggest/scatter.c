#include "tools/suggest/scatter.h"

enum { TRIES_A_POINT = 200 };

cov_status scatterer_open(scatterer *s, const cov_goal *goal, cov_error *error) {
  TRY(goal_check(goal, error));
  s->goal = goal;
  s->generator = random_new(&s->memory, goal->seed, goal->taken_count);
  s->verdict = NUMBERS(&s->memory, COV_MOST_INPUTS);
  if (s->memory.failed) return OUT_OF_MEMORY(error);
  TRY(region_open(&s->region, goal, &s->memory, error));
  return sampler_open(&s->sampler, &s->region, s->generator, &s->memory, error);
}

cov_status scatterer_allows(scatterer *s, const double *x, bool *allows, cov_error *error) {
  cov_function rule = s->goal->rule;
  size_t count = 1;
  *allows = region_holds(&s->region, x, 0);
  if (!*allows || !rule.call) return COV_OK;
  TRY(rule.call(rule.context, x, s->goal->inputs, NULL, s->verdict, &count, error));
  *allows = s->verdict[0] <= 0;
  return COV_OK;
}

cov_status scatter_points(scatterer *s, size_t count, vectors *set, cov_error *error) {
  size_t end = set->count + count;
  for (size_t tries = 0; set->count < end && tries < TRIES_A_POINT * count; tries++) {
    double *x = vector_at(*set, set->count);
    bool allows = sampler_draw(&s->sampler, x);
    if (allows) TRY(scatterer_allows(s, x, &allows, error));
    set->count += allows;
  }
  return COV_OK;
}

bool is_same_point(const cov_goal *goal, const double *a, const double *b) {
  const double share = 1e-6;
  for (size_t j = 0; j < goal->inputs; j++) {
    const cov_axis *axis = &goal->axes[j];
    double span = axis->logarithmic ? a[j] : axis->high - axis->low;
    if (a[j] != b[j] && (fabs(a[j] - b[j]) > share * span || isfinite(axis_size(axis))))
      return false;
  }
  return true;
}
