/* Prediction. C = k(at, x) is distributed as A is, and the ranks add up what their parts give. */
#include "base/hash.h"
#include "solver/distributed/distributed.h"

static void fill_share(const distributed *d, const cross_request *r, distributed_matrix c) {
  for (size_t place = 0; place < own_count(c.rows); place += c.rows.block) {
    size_t first = index_at(c.rows, place);
    points some = points_part(r->at, first, block_length(c.rows, first));
    fill_cross(r->workers, r->terms, &some, &d->own, (matrix_view){local_row(c, place), c.stride});
  }
}

COV_VECTOR static void multiply_share(distributed_matrix c, vectors weights, double *products) {
  memset(products, 0, c.rows.size * weights.count * sizeof *products);
  for (size_t i = 0; i < own_count(c.rows); i++)
    for (size_t place = 0; place < own_count(c.columns); place += c.columns.block) {
      size_t first = index_at(c.columns, place), length = block_length(c.columns, first);
      for (size_t k = 0; k < weights.count; k++)
        products[index_at(c.rows, i) * weights.count + k] +=
            dot(local_row(c, i) + place, vector_at(weights, k) + first, length);
    }
}

COV_VECTOR static void square_share(distributed_matrix c, double *squares) {
  memset(squares, 0, c.rows.size * sizeof *squares);
  for (size_t i = 0; i < own_count(c.rows); i++)
    squares[index_at(c.rows, i)] = dot(local_row(c, i), local_row(c, i), own_count(c.columns));
}

/* Every rank came with the prior. The owner of each entry now takes C C' from it, and the others
 * clear theirs, so that the sum is the posterior. */
static void subtract_products(const cluster *ranks, distributed_matrix c,
                              distributed_matrix products, matrix_view joint) {
  ranks->multiply_rows(c, products);
  for (size_t i = 0; i < c.rows.size; i++) {
    double *row = joint.data + i * joint.stride;
    for (size_t j = 0; j < joint.stride; j++) {
      bool own = j <= i && owns(products.rows, i) && owns(products.columns, j);
      row[j] = own ? row[j] - local_row(products, own_before(products.rows,
                                                             i))[own_before(products.columns, j)]
                   : 0;
    }
  }
  ranks->sum(joint.data, c.rows.size * joint.stride);
}

cov_status distributed_cross(const solver *s, const cross_request *r, cov_error *error) {
  const distributed *d = (const distributed *)s;
  const cluster *ranks = d->cluster;
  size_t count = r->at->count;
  distributed_matrix c = {deal_rows(ranks, count, VECTOR_BLOCK), d->a.columns, r->work,
                          d->a.stride};
  distributed_matrix products = {c.rows, deal_columns(ranks, count, VECTOR_BLOCK)};
  products.stride = larger(1, own_count(products.columns));
  SCRATCH(scratch);
  if (r->posterior.data) products.data = NUMBERS(&scratch, own_count(c.rows) * products.stride);
  fill_share(d, r, c);

  size_t asked[] = {r->terms.first, r->terms.end, r->weights.count, r->explained != NULL,
                    r->posterior.stride};
  uint64_t hash =
      hash_points(hash_bytes(d->fingerprint, asked, sizeof asked), r->at, r->workers->cov->columns);
  cov_error why;
  TRY(cluster_meet(ranks, "predicting", hash, scratch.failed ? OUT_OF_MEMORY(&why) : COV_OK, &why,
                   error));
  multiply_share(c, r->weights, r->products);
  ranks->sum(r->products, count * r->weights.count);
  if (!r->explained) return COV_OK;
  if (c.columns.size) ranks->solve(d->a, false, c);
  square_share(c, r->explained);
  ranks->sum(r->explained, count);
  if (r->posterior.data && c.columns.size) subtract_products(ranks, c, products, r->posterior);
  return COV_OK;
}
