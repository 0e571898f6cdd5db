/* The gradient of Laplace's evidence. Besides its direct effect, a parameter moves the mode, which
 * changes the curvatures and so the determinant. The determinant's slope by f acts as a force: the
 * Newton step that it calls for carries the effect of every parameter at once. */
#include "likelihood/laplace.h"

#include <gsl/gsl_sf_psi.h>
#include <string.h>

/* Turns the diagonal of A^-1 into the posterior variances of f, with as uncertain the first `count`
 * of the columns X. */
static void find_variances(const cov_model *m, size_t count, double *diagonal) {
  const laplace *l = m->laplace;
  const double *noise = m->problem.noise;
  vectors z = some_of(m->weights, 1, m->weights.count - 1);
  size_t n = model_rows(m);
  for (size_t k = 0; k < count; k++)
    EACH (i, n) diagonal[i] -= square(vector_at(z, k)[i]);
  EACH (i, n) diagonal[i] = noise[i] * (1 - noise[i] * diagonal[i]);
  for (size_t k = 0; k < count; k++)
    for (size_t j = 0; j <= k && j < l->bent_count; j++) {
      size_t row = l->bent[j];
      double own = l->root[k * z.count + j];
      diagonal[row] += own * (own - 2 * noise[row] * vector_at(z, k)[row]);
    }
}

/* Each row's part goes by a = df * scale^2, and by df with that held. */
static void add_student_gradient(const cov_model *m, const double *variances, double *gradient) {
  const laplace *l = m->laplace;
  double df = l->data.df, shared = (gsl_sf_psi((df + 1) / 2) - gsl_sf_psi(df / 2)) / 2;
  for (size_t i = 0; i < model_rows(m); i++) {
    double residual = l->data.y[i] - l->mode.f[i], a = df * l->given[i];
    double total = a + square(residual), tail = square(residual) / total;
    double moved = l->step.f[i] * residual / total, spread = variances[i] / total / 2;
    double by_a =
        ((df + 1) * tail - 1) / (2 * a) - (df + 1) * (moved + spread * (4 * tail - 1)) / total;
    double by_df = shared - log(hypot(1, residual / sqrt(a))) + moved - spread * (1 - 2 * tail);
    size_t slot = noise_slot(m, &m->problem.x, i);
    if (slot != NO_PARAM) gradient[slot] += df * by_a;
    gradient[l->df_slot] += by_df + l->given[i] * by_a;
  }
}

cov_status laplace_gradient(cov_model *m, bool restricted, double *gradient, cov_error *error) {
  laplace *l = m->laplace;
  solver *s = solver_of(m);
  size_t n = model_rows(m), uncertain = l->bent_count + (restricted ? m->mean.rank : 0);
  double *variances = m->spare, *force = l->trial;
  TRY(s->ops->inverse_diagonal(s, variances, error));
  find_variances(m, uncertain, variances);
  for (size_t i = 0; i < n; i++)
    force[i] = -variances[i] * family_curvature_slope(&l->data, i, l->mode.f[i]) / 2;
  newton_step(m, force);
  if (has_outliers(m)) add_student_gradient(m, variances, gradient);

  /* With v the step's alpha, the effect through the mode is v' (dK alpha + d mean). */
  double *v = l->step.alpha, *sum = l->trial;
  memset(sum, 0, padded(n) * sizeof *sum);
  EACH (i, n) sum[i] = l->mode.alpha[i] + v[i];
  for (size_t k = 0; k < m->spec.mean.param_count; k++) {
    if (m->params.list[m->mean.slots[k]].spec.fixed) continue;
    TRY(model_curve_slope(m, k, m->spare, error));
    gradient[m->mean.slots[k]] += dot(sum, m->spare, n);
  }
  return s->ops->contract_difference(s, sum, v, some_of(m->weights, 1, uncertain), gradient, error);
}

/* Fisher's information about df, less what the scale absorbs. */
double laplace_information(const cov_model *m, size_t param) {
  if (!m->laplace || param != m->laplace->df_slot) return 0;
  double df = m->params.values[param];
  double own = (gsl_sf_psi_1(df / 2) - gsl_sf_psi_1((df + 1) / 2)) / 4 -
               (df + 5) / (2 * df * (df + 1) * (df + 3));
  return (double)model_rows(m) * fmax(0, own - 2 / (df * square(df + 1) * (df + 3)));
}
