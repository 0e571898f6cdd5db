/* The kernel on this rank's tiles. In each of its bands of rows, the tiles left of the diagonal lie
 * side by side, and make one rectangle. */
#include "solver/distributed/distributed.h"

typedef struct band {
  size_t first; /* the index of its first row */
  points rows, left;
  matrix_view rectangle;
  matrix_view corner; /* the tile on the diagonal, whose data is null if it is another rank's */
} band;

static band band_at(const distributed *d, size_t place) {
  const distributed_matrix a = d->a;
  size_t first = index_at(a.rows, place), width = own_before(a.columns, first);
  double *data = local_row(a, place);
  return (band){first,
                points_part(&d->base.problem->x, first, block_length(a.rows, first)),
                points_part(&d->own, 0, width),
                {data, a.stride},
                {owns(a.columns, first) ? data + width : NULL, a.stride}};
}

static void deal(distributed *d) {
  const problem *p = d->base.problem;
  size_t columns = p->workers.cov->columns;
  d->a.rows.size = d->a.columns.size = p->x.count;
  d->own.count = own_count(d->a.columns);
  for (size_t c = 0; c < columns; c++)
    take_share(d->a.columns, column(&p->x, c), column(&d->own, c));
  points_pad(&d->own, columns);
}

static void add_noise(const problem *p, distributed_matrix a) {
  for (size_t place = 0; place < own_count(a.rows); place++) {
    size_t i = index_at(a.rows, place), width = own_before(a.columns, i + 1);
    double *row = local_row(a, place);
    for (size_t j = 0; i < p->noise_cov_size && j < width; j++)
      row[j] += p->noise_cov[i * p->noise_cov_size + index_at(a.columns, j)];
    if (owns(a.columns, i)) row[width - 1] += p->noise[i];
  }
}

void fill_tiles(distributed *d) {
  const kernel_workers *c = &d->base.problem->workers;
  deal(d);
  for (size_t place = 0; place < own_count(d->a.rows); place += d->a.rows.block) {
    band b = band_at(d, place);
    fill_cross(c, all_terms(c->cov), &b.rows, &b.left, b.rectangle);
    if (b.corner.data) fill_lower(c, all_terms(c->cov), &b.rows, 0, b.corner);
  }
  add_noise(d->base.problem, d->a);
}

/* Turns the rectangle into U U' less itself. It stands for its mirror image too. */
COV_VECTOR static void weigh(const band *b, block_cyclic columns, vectors u) {
  for (size_t i = 0; i < b->rows.count; i++)
    for (size_t place = 0; place < b->left.count; place += columns.block) {
      double *weights = b->rectangle.data + i * b->rectangle.stride + place;
      EACH (j, columns.block) weights[j] = -weights[j];
      for (size_t k = 0; k < u.count; k++)
        add_scaled(weights, vector_at(u, k)[b->first + i],
                   vector_at(u, k) + index_at(columns, place), columns.block);
    }
}

cov_status contract_tiles(distributed *d, vectors u, double *gradient, cov_error *error) {
  const kernel_workers *c = &d->base.problem->workers;
  for (size_t place = 0; place < own_count(d->a.rows); place += d->a.rows.block) {
    band b = band_at(d, place);
    weigh(&b, d->a.columns, u);
    contract_cross(c, &b.rows, &b.left, b.rectangle);
    vectors beside = {u.data + b.first, u.count, u.stride};
    if (b.corner.data) TRY(contract_lower(c, &b.rows, beside, b.corner, gradient, error));
  }
  return collect_gradient(c, gradient, error);
}
