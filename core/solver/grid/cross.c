/* A point's covariances with the grid are c times a Kronecker product of one vector for each axis.
 * Their product with a tensor is a matrix product along the last axis, which is the longest, and a
 * short sum over the others. A line is the cells that differ on the last axis alone. */
#include "solver/grid/grid.h"

#include "base/parallel.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

enum { MOST_LINES = 128 };

typedef struct query {
  const grid *g;
  size_t count;    /* of points */
  vectors factors; /* for each point, its vectors for the axes, one after another */
  double *lines;   /* as many lines as there are points */
  double *sums;    /* for each point, a number for each of MOST_LINES lines */
  points moved;
} query;

static size_t factor_length(const grid *g) {
  size_t length = 0;
  for (const axis *a = g->axes; a <= last_axis(g); a++) length += a->stride;
  return length;
}

size_t grid_work_per_point(const grid *g) {
  return factor_length(g) + last_axis(g)->stride + MOST_LINES +
         g->base.problem->workers.cov->columns;
}

static double *last_factor(const query *q, size_t point) {
  return vector_at(q->factors, point + 1) - last_axis(q->g)->stride;
}

static void fill_factors(const query *q, const cross_request *r) {
  const grid *g = q->g;
  double *factor = q->factors.data;
  for (size_t k = 0; k < axis_count(g); factor += g->axes[k++].stride) {
    for (size_t c = 0; c < r->workers->cov->columns; c++) {
      double anchor = column(&g->base.problem->x, c)[g->anchor_row];
      for (size_t i = 0; i < q->count; i++)
        column(&q->moved, c)[i] = g->layout.axis_of[c] == k ? column(r->at, c)[i] : anchor;
    }
    fill_cross(r->workers, r->terms, &q->moved, &g->axes[k].levels,
               (matrix_view){factor, q->factors.stride});
    /* The first keeps the factor c. */
    for (size_t i = 0; k > 0 && i < q->count; i++)
      EACH (j, g->axes[k].size) factor[i * q->factors.stride + j] /= g->variance;
  }
}

/* Takes the factors to the axes' eigenvectors. */
static void rotate_factors(const query *q) {
  double *factor = q->factors.data;
  for (const axis *a = q->g->axes; a <= last_axis(q->g); factor += a++->stride) {
    int size = (int)a->size;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)q->count, size, size, 1, factor,
                (int)q->factors.stride, a->basis, (int)a->stride, 0, q->lines, size);
    for (size_t i = 0; i < q->count; i++)
      memcpy(factor + i * q->factors.stride, q->lines + i * a->size, a->size * sizeof *factor);
  }
}

/* Multiplies each point's number by its factors, all but the last, at a line. */
static void weigh_line(const query *q, size_t line, double *numbers) {
  const axis *last = last_axis(q->g);
  const double *factor = q->factors.data;
  for (const axis *a = q->g->axes; a < last; factor += a++->stride) {
    const double *at_level = factor + line * last->size / a->step % a->size;
    for (size_t i = 0; i < q->count; i++) numbers[i] *= at_level[i * q->factors.stride];
  }
}

/* Gives each point the product of its factors with a tensor, or with `row_at`, a vector. */
static void multiply(const query *q, const double *v, const uint32_t *row_at, double *out,
                     size_t out_stride) {
  size_t size = last_axis(q->g)->size, lines = cells_of(q->g) / size;
  size_t at_a_time = smaller(MOST_LINES, q->count);
  for (size_t i = 0; i < q->count; i++) out[i * out_stride] = 0;
  for (size_t first = 0; first < lines; first += at_a_time) {
    size_t count = smaller(at_a_time, lines - first);
    for (size_t j = 0; row_at && j < count * size; j++) q->lines[j] = v[row_at[first * size + j]];
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)count, (int)q->count, (int)size, 1,
                row_at ? q->lines : v + first * size, (int)size, last_factor(q, 0),
                (int)q->factors.stride, 0, q->sums, (int)q->count);
    for (size_t k = 0; k < count; k++) {
      double *sums = q->sums + k * q->count;
      weigh_line(q, first + k, sums);
      for (size_t i = 0; i < q->count; i++) out[i * out_stride] += sums[i];
    }
  }
}

static void subtract_explained(const query *q, matrix_view posterior) {
  size_t size = last_axis(q->g)->size;
  for (size_t line = 0; line < cells_of(q->g) / size; line++) {
    const double *precision = q->g->precision + line * size;
    EACH (i, q->count) q->sums[i] = 1;
    weigh_line(q, line, q->sums);
    for (size_t i = 0; i < q->count; i++) {
      const double *factor = last_factor(q, i);
      EACH (j, size) q->lines[i * size + j] = q->sums[i] * factor[j] * sqrt(precision[j]);
    }
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)q->count, (int)size, -1, q->lines,
                (int)size, 1, posterior.data, (int)posterior.stride);
  }
}

cov_status grid_cross(const solver *s, const cross_request *r, cov_error *error) {
  (void)error;
  const grid *g = (const grid *)s;
  size_t count = r->at->count;
  query q = {g, count, {r->work, count, factor_length(g)}};
  q.lines = vector_at(q.factors, count);
  q.sums = q.lines + count * last_axis(g)->stride;
  q.moved = (points){q.sums + count * MOST_LINES, count, count};
  LIMIT_THREADS(threads_for(0.01 * (double)count * (double)cells_of(g), r->workers->size));
  fill_factors(&q, r);
  for (size_t k = 0; k < r->weights.count; k++)
    multiply(&q, vector_at(r->weights, k), g->layout.row_at, r->products + k, r->weights.count);
  if (!r->explained) return COV_OK;
  rotate_factors(&q);
  if (r->posterior.data) subtract_explained(&q, r->posterior);
  EACH (i, count * q.factors.stride) q.factors.data[i] = square(q.factors.data[i]);
  multiply(&q, g->precision, NULL, r->explained, 1);
  return COV_OK;
}
