#include <covary/plugin.h>

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  double *turns = batch->work[0];
  COV_EACH (j, batch) turns[j] = 0;
  for (size_t i = 0; i < setup->inputs; i++) {
    const double *a = batch->a[i], *b = batch->b[i], frequency = 1 / setup->p[i];
    COV_EACH (j, batch) {
      double part = frequency * (a[j] - b[j]);
      turns[j] += part;
      batch->dp[i][j] = 2 * COV_PI * frequency * part;
    }
  }
  COV_EACH (j, batch) batch->value[j] = cov_cos_turns(turns[j]);
  if (!batch->gradient) return;
  double *sine = turns;
  COV_EACH (j, batch) sine[j] = cov_sin_turns(turns[j]);
  for (size_t i = 0; i < setup->inputs; i++)
    COV_EACH (j, batch) batch->dp[i][j] *= sine[j];
}

static size_t modes(const cov_setup *setup, cov_mode *list) {
  list[0] =
      (cov_mode){.kind = COV_MODE_OSCILLATOR, .variance = 1, .rate = 2 * COV_PI / setup->p[0]};
  return 1;
}

COV_SMOOTHNESS(smoothness, INFINITY)

/* Each derivative moves the wave on by a quarter turn. */
COV_VECTOR static void derivative(const cov_setup *setup, const cov_batch *batch,
                                  const cov_derivative *which) {
  double *turns = batch->work[0], scale = cov_sign_of(which);
  for (size_t k = 0; k < which->order; k++) scale *= 2 * COV_PI / setup->p[which->inputs[k]];
  COV_EACH (j, batch) turns[j] = 0.25 * (double)which->order;
  for (size_t i = 0; i < setup->inputs; i++)
    COV_EACH (j, batch) turns[j] += (batch->a[i][j] - batch->b[i][j]) / setup->p[i];
  COV_EACH (j, batch) batch->value[j] = scale * cov_sin_turns(turns[j] + 0.25);
  if (!batch->gradient) return;
  COV_EACH (j, batch) turns[j] = 2 * COV_PI * scale * cov_sin_turns(turns[j]);
  for (size_t i = 0; i < setup->inputs; i++) {
    const double frequency = 1 / setup->p[i], order = (double)cov_order_along(which, i);
    COV_EACH (j, batch)
      batch->dp[i][j] = frequency * (turns[j] * frequency * (batch->a[i][j] - batch->b[i][j]) -
                                     order * batch->value[j]);
  }
}

static const cov_param_def params[] = {{.name = "period",
                                        .summary = "The distance between crests",
                                        .initial = 1,
                                        .role = COV_ROLE_PERIOD,
                                        .flags = COV_PER_INPUT}};

COV_PLUGIN(
    {.name = "cosine",
     .summary = "Cosine, cos(2 pi sum d / period): one sine wave of unknown height and phase.",
     .form = COV_PAIR,
     .flags = COV_GIVES_GRADIENT | COV_STATIONARY,
     COV_PARAMS(params),
     .evaluate = evaluate,
     .work_rows = 1,
     .modes = modes,
     .smoothness = smoothness,
     .derivative = derivative});
