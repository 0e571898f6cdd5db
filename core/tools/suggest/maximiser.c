#include "tools/suggest/maximiser.h"

bool maximiser_is_taken(const maximiser *s, const double *x) {
  const cov_goal *goal = s->goal;
  /* However many are pending, the gaps around them leave half of each axis free. */
  const double same = 1e-6, gap = fmin(0.01, 0.25 / (double)larger(1, goal->pending_count));
  for (size_t i = 0; i < goal->taken_count; i++) {
    const double *other = goal->taken + i * goal->inputs;
    double share = i < goal->pending_count ? gap : same;
    size_t j = 0;
    for (; j < goal->inputs; j++) {
      const cov_axis *axis = &goal->axes[j];
      double span = axis->logarithmic ? x[j] * log(axis->high / axis->low) : axis->high - axis->low;
      span *= s->sampler.extents[j];
      if (fabs(x[j] - other[j]) > (isinf(axis_size(axis)) ? share * span : 0)) break;
    }
    if (j == goal->inputs) return true;
  }
  return false;
}

cov_status maximiser_obeys(maximiser *s, const double *x, bool *obeys, cov_error *error) {
  cov_function rule = s->goal->rule;
  size_t count = 1;
  *obeys = region_holds(&s->region, x, 0);
  if (!*obeys) return COV_OK;
  if (rule.call) TRY(rule.call(rule.context, x, s->goal->inputs, NULL, s->verdict, &count, error));
  *obeys = s->verdict[0] <= 0;
  return COV_OK;
}

cov_status maximiser_take_best(maximiser *s, rated_point *to, cov_error *error) {
  for (;;) {
    size_t top = s->count;
    double most = to->utility;
    for (size_t i = 0; i < s->count; i++)
      if (s->utilities[i] > most) most = s->utilities[top = i];
    if (top == s->count) return COV_OK;
    s->utilities[top] = -INFINITY;
    bool obeys = false;
    if (!maximiser_is_taken(s, trial(s, top)))
      TRY(maximiser_obeys(s, trial(s, top), &obeys, error));
    if (!obeys) continue;
    move(s, to, trial(s, top), most);
    return COV_OK;
  }
}

cov_status maximiser_evaluate(maximiser *s, cov_error *error) {
  if (s->acquisition.model_count) {
    cov_progress progress = {"choosing a point", .objective = NAN};
    TRY(cov_model_poll(acquisition_model(&s->acquisition, 0), progress, error));
  }
  return acquisition_evaluate(&s->acquisition, s->trials, s->count, s->utilities, error);
}

bool maximiser_repair(maximiser *s, const bool *held) {
  bool found = region_repair(&s->region, trial(s, s->count - 1), held);
  s->count -= !found;
  return found;
}
