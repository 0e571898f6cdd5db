/* Fractional Brownian motion, which is not stationary, though its increments are. */
#include "tools/study/embedding.h"

typedef struct motion {
  const grid_draws *job;
  lattice grid;
  double power; /* 2 H */
  double scale; /* of the draws, which are made in a unit of distance that suits the grid */
  double start; /* the sd of a walk at the first level, where the grid lacks the origin */
  /* On several inputs: */
  double unit, reach, constant, bend, tail;
} motion;

/* ---- One input: a sum of stationary steps ---- */

/* Half the second difference of lag^power. Far out, that would lose all its digits, so the binomial
 * series takes over. */
static void step_covariance(const void *context, int thread, lags at, double *out) {
  (void)thread;
  enum { TERMS = 7, NEAR = 16 };
  const double power = ((const motion *)context)->power;
  double series[TERMS], binomial = 1;
  for (int k = 0; k < 2 * TERMS; k += 2) {
    binomial *= (power - k) * (power - k - 1) / ((k + 1) * (k + 2));
    series[TERMS - 1 - k / 2] = binomial;
  }
  EACH (i, at.count) {
    double squared = fmax(square(at.last[i]), 1);
    out[i] = pow(squared, power / 2 - 1) * cov_polynomial(1 / squared, series, TERMS);
  }
  for (size_t i = 0; i < at.count; i++) {
    double lag = fabs(at.last[i]);
    if (lag < NEAR)
      out[i] = (pow(lag + 1, power) + pow(fabs(lag - 1), power)) / 2 - pow(lag, power);
  }
}

static void add_walk(const void *context, size_t draw, field f, const double *extra) {
  const motion *m = context;
  const lattice_axis *axis = &m->grid.axes[LAST_AXIS];
  /* Each sum takes the place of a step that has been read. */
  double *sums = f.transform, sum = 0;
  for (size_t k = 0; k < axis->levels; k++) {
    double step = field_at(f, 0, 0, k);
    sums[k] = sum;
    sum += step;
  }
  double zero = m->start > 0 || !axis->x ? 0 : sums[axis_level(axis, 0)];
  double *out = m->job->out + draw * m->grid.rows;
  for (size_t row = 0; row < m->grid.rows; row++)
    out[row] += m->scale * (sums[row_level(axis, row)] - zero) + m->start * extra[0];
}

static cov_status embed_steps(motion *m, torus *t, cov_error *error) {
  const lattice_axis *axis = &m->grid.axes[LAST_AXIS];
  m->unit = axis->step;
  TRY(torus_size(t, (double[]){1, 1, 2 * (double)axis->levels}, m->job->most_cells, error));
  torus_fill(t, step_covariance, m, m->job->process->workers.size);
  if (torus_factor(t)) return COV_OK;
  return FAIL(error, COV_NOT_DEFINITE, "the embedding of the steps has negative eigenvalues");
}

/* ---- Several inputs: Stein's intrinsic embedding ---- */

/* Stein's (2002) intrinsic embedding. Up to the grid's diameter, this is -r^power but for a
 * constant and a multiple of r^2, which a random plane makes good. Beyond, it goes smoothly to 0 at
 * `reach` diameters. */
static void stein_covariance(const void *context, int thread, lags at, double *out) {
  (void)thread;
  const motion *m = context;
  const lattice_axis *axes = m->grid.axes;
  double across = square(at.leading[0] * axes[0].step / m->unit) +
                  square(at.leading[1] * axes[1].step / m->unit);
  for (size_t i = 0; i < at.count; i++) {
    double r2 = across + square(at.last[i] * axes[LAST_AXIS].step / m->unit), r = sqrt(r2);
    double left = fmax(m->reach - r, 0);
    out[i] =
        r < 1 ? m->constant - pow(r, m->power) + m->bend * r2 : m->tail * left * left * left / r;
  }
}

static void add_surface(const void *context, size_t draw, field f, const double *extra) {
  const motion *m = context;
  const lattice_axis *axes = m->grid.axes;
  size_t origin[AXES] = {0}, first = AXES - m->grid.used;
  for (size_t a = first; a < AXES; a++) origin[a] = axis_level(axes + a, 0);
  double zero = field_at(f, origin[0], origin[1], origin[2]), tilt = sqrt(2 * m->bend) / m->unit;
  double *out = m->job->out + draw * m->grid.rows;
  for (size_t row = 0; row < m->grid.rows; row++) {
    double value = field_at_row(f, &m->grid, row) - zero;
    for (size_t a = first; a < AXES; a++) value += tilt * extra[a] * axes[a].x[row];
    out[row] += m->scale * M_SQRT1_2 * value;
  }
}

static cov_status embed_surface(motion *m, torus *t, cov_error *error) {
  const lattice_axis *axes = m->grid.axes;
  for (size_t a = 0; a < AXES; a++)
    m->unit = hypot(m->unit, (double)(axes[a].levels - 1) * axes[a].step);
  static const double reaches[] = {1, 1.25, 1.5, 2};
  for (size_t i = 0; i < sizeof reaches / sizeof *reaches; i++) {
    double reach = m->reach = reaches[i], power = m->power, least[AXES];
    m->tail = i ? power * (2 - power) / (3 * reach * (reach * reach - 1)) : 0;
    m->bend = (power - m->tail * square(reach - 1) * (reach + 2)) / 2;
    m->constant = m->tail * pow(reach - 1, 3) + 1 - m->bend;
    for (size_t a = 0; a < AXES; a++) least[a] = axes[a].x ? 2 * reach * m->unit / axes[a].step : 1;
    TRY(torus_size(t, least, m->job->most_cells, error));
    torus_fill(t, stein_covariance, m, m->job->process->workers.size);
    if (m->bend >= 0 && torus_factor(t)) return COV_OK;
  }
  return FAIL(error, COV_NOT_DEFINITE, "the embedding of the surface has negative eigenvalues");
}

cov_status add_fractional(const grid_draws *job, const node *term, uint64_t seed,
                          cov_error *error) {
  const leaf *l = term->leaf;
  size_t width = job->process->cov.width;
  bool seen[COV_MOST_INPUTS] = {0};
  for (size_t k = 0; k < l->setup.inputs; k++) seen[l->columns[k]] = true;
  motion m = {job, .power = 2 * leaf_smoothness(l)};
  if (!(m.power > 0 && m.power < 2))
    return FAIL(error, COV_INVALID, "%s declares no Hurst exponent between 0 and 1", l->label);
  /* A walk's steps are independent of where it has come to, so it can start anywhere. */
  bool walks = m.power == 1 && l->setup.inputs == 1;
  for (size_t row = 0; walks && row < job->x->count; row++)
    walks = column(job->x, l->columns[0])[row] > 0;
  TRY(lattice_find(&m.grid, job->x, seen, width, !walks, error));
  if (walks) {
    double first = m.grid.used ? m.grid.axes[LAST_AXIS].first : *column(job->x, l->columns[0]);
    m.start = sqrt(term->factor * first);
  }
  SCOPED(torus_release) torus t = {0};
  TRY(m.grid.used > 1 ? embed_surface(&m, &t, error) : embed_steps(&m, &t, error));
  m.scale = sqrt(term->factor) * pow(m.unit, m.power / 2);
  return torus_draw(&t, job->count, seed, m.grid.used > 1 ? add_surface : add_walk, &m, error);
}
