/* A formula kernel's derivatives along its inputs. */
#include "base/vector.h"
#include "formula/partial.h"
#include "formula/series.h"
#include "kernel/formula/type.h"

#include <float.h>
#include <stdlib.h>

/* A coordinate of the two points, as they move. */
typedef struct motion {
  double a, b, a_speed, b_speed;
} motion;

/* Runs the kernel's program. Points nearer than `nearest` count as equal in r. */
static void follow(const cov_setup *setup, const motion *path, double nearest, size_t length,
                   const series_frame *f) {
  const formula_kernel *kernel = setup->data;
  double apart[3] = {0}, dot[3] = {0};
  for (const motion *x = path; x < path + setup->inputs; x++) {
    apart[0] += square(x->a - x->b);
    apart[1] += 2 * (x->a - x->b) * (x->a_speed - x->b_speed);
    apart[2] += square(x->a_speed - x->b_speed);
    dot[0] += x->a * x->b;
    dot[1] += x->a * x->b_speed + x->a_speed * x->b;
    dot[2] += x->a_speed * x->b_speed;
  }
  if (apart[0] < square(nearest)) apart[0] = apart[1] = 0;
  for (size_t i = 0; i < kernel->formula->variable_count; i++) {
    source from = kernel->sources[i];
    if (from.kind == FROM_PARAM) continue;
    series *row = &f->rows[kernel->pairs.variables[i].index];
    if (from.kind == FROM_DISTANCE) {
      *row = series_new(apart[0], apart[1], apart[2], f->terms);
      *row = series_power(row, 0.5);
    } else if (from.kind == FROM_DOT) {
      *row = series_new(dot[0], dot[1], dot[2], f->terms);
    } else {
      motion x = path[from.index];
      *row = from.kind == FROM_A ? series_new(x.a, x.a_speed, 0, f->terms)
                                 : series_new(x.b, x.b_speed, 0, f->terms);
    }
  }
  series_run(&kernel->pairs, length, f);
}

/* The kernel's series in t, as two points move apart from a typical point at this speed. */
static series parting(const cov_setup *setup, const void *uniforms, double speed) {
  const program *p = &((const formula_kernel *)setup->data)->pairs;
  series rows[p->rows + 1];
  motion path[setup->inputs];
  for (size_t i = 0; i < setup->inputs; i++) {
    double x = M_LN2 / (1 + (double)i), own = speed / sqrt(1 + (double)i);
    path[i] = (motion){x, x, own, -own};
  }
  series_frame f = {uniforms, rows, MOST_TERMS};
  follow(setup, path, 0, p->first_length, &f);
  return series_in(&f, p->results[0]);
}

/* How fast it changes, as 1 / the distance over which it does. */
static double rate_of(const series *x) {
  double rate = 0;
  for (size_t k = 1; k <= COV_MOST_DIRECTIONS; k++)
    rate =
        fmax(rate, pow(fabs(series_coefficient(x, k) / series_coefficient(x, 0)), 1 / (double)k));
  return rate;
}

/* The kernel is even in t, so an odd or fractional power must be one of |t|. The first such power
 * gives the smoothness. */
double formula_kernel_smoothness(const cov_setup *setup) {
  enum { HIGHEST_SOUGHT = 11 };
  void *uniforms = formula_kernel_prepare(setup);
  if (!uniforms) return NAN;
  series still = parting(setup, uniforms, 0), moving = parting(setup, uniforms, 0.5);
  free(uniforms);
  double size = series_coefficient(&still, 0), rate = rate_of(&moving);
  if (!(size > 0 && isfinite(size) && moving.end > 0)) return NAN;
  if (fabs(series_coefficient(&moving, 0) - size) > 1e-9 * size) return 0;
  for (size_t k = 1; k <= HIGHEST_SOUGHT; k++) {
    double coefficient = series_coefficient(&moving, k);
    if (!isfinite(coefficient)) return moving.end <= (double)k ? moving.end / 2 : NAN;
    if (k % 2 && fabs(coefficient) > 1e-12 * size * pow(rate, (double)k)) return (double)k / 2;
  }
  return INFINITY;
}

/* Adds one line's part to the results at pair j. False if it had too few terms to say. */
static bool add_line(const cov_setup *setup, const cov_batch *batch, size_t j,
                     const cov_derivative *which, unsigned line, double nearest, size_t terms) {
  const formula_kernel *kernel = setup->data;
  const program *p = &kernel->pairs;
  series rows[p->rows + 1];
  motion path[setup->inputs];
  for (size_t i = 0; i < setup->inputs; i++) path[i] = (motion){batch->a[i][j], batch->b[i][j]};
  for (size_t k = 0; k < which->order; k++) {
    motion *x = &path[which->inputs[k]];
    *(k < which->of_a ? &x->a_speed : &x->b_speed) += heading(line, k);
  }
  series_frame f = {setup->state, rows, terms};
  follow(setup, path, nearest, batch->gradient ? p->body_length : p->first_length, &f);
  size_t results = batch->gradient ? 1 + kernel->param_count : 1;
  for (size_t k = 0; terms < MOST_TERMS && k < results; k++)
    if (!(series_in(&f, p->results[k]).end > (double)which->order)) return false;
  for (size_t k = 0; k < results; k++) {
    series result = series_in(&f, p->results[k]);
    (k ? batch->dp[k - 1] : batch->value)[j] +=
        line_weight(line, which->order) * series_coefficient(&result, which->order);
  }
  return true;
}

void formula_kernel_derivative(const cov_setup *setup, const cov_batch *batch,
                               const cov_derivative *which) {
  /* The series of r has terms in 1 / r^(order - 1), which must cancel. Where that would leave a
   * larger rounding error than treating the points as equal, they are treated so. */
  series moving = parting(setup, setup->state, 0.5);
  double rate = rate_of(&moving);
  double nearest = rate > 0 ? pow(DBL_EPSILON, 1 / (double)which->order) / rate : 0;
  size_t params = ((const formula_kernel *)setup->data)->param_count;
  for (size_t j = 0; j < batch->count; j++) {
    batch->value[j] = 0;
    for (size_t k = 0; k < params; k++) batch->dp[k][j] = 0;
    for (unsigned line = 0; line < line_count(which->order); line++)
      if (!add_line(setup, batch, j, which, line, nearest, which->order + 1))
        add_line(setup, batch, j, which, line, nearest, MOST_TERMS);
  }
}
