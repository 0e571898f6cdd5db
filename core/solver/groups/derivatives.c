/* Derivatives go through the pivots. With I a group's sites, J its pivots and N the inverse of the
 * pivots' rows of F, its covariance is K[I][J] T, where T' = F N. Its derivative is therefore
 *   dK[I][J] T + T' dK[J][I] - T' dK[J][J] T. */
#include "solver/groups/groups.h"

#include <string.h>

/* What the groups of one term work with. */
typedef struct term_work {
  const groups *solver;
  size_t index;
  lone_term term;
  points pivots;
  buffer numbers;
  vectors sums; /* by site, of the caller's vectors */
} term_work;

static void term_work_free(term_work *w) { buffer_free(&w->numbers); }

static cov_status term_work_start(term_work *w, size_t index, size_t vector_count, arena *memory,
                                  cov_error *error) {
  const kernel_workers *workers = &w->solver->base.problem->workers;
  const grouped_term *t = &w->solver->layout.terms[index];
  size_t most = 0;
  for (size_t g = 0; g < t->groups.count; g++) most = larger(most, t->rank[g]);
  w->index = index;
  w->pivots = points_new(memory, most, workers->cov->columns);
  w->sums = (vectors){NUMBERS(memory, vector_count * site_count(t)), vector_count, site_count(t)};
  lone_term_start(&w->term, workers, index);
  return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
}

static points load_group(term_work *w, size_t group) {
  const group_factor *g = &w->solver->terms[w->index].groups[group];
  points sites = sites_of(w->solver, w->index, group);
  points_pick(&w->pivots, &sites, g->pivots, g->f.columns, w->term.cov.columns);
  return sites;
}

/* The sums at a group's sites, with a row for each vector. */
static block sums_in(const term_work *w, size_t group) {
  const grouped_term *t = &w->solver->layout.terms[w->index];
  return (block){w->sums.data + t->first_site[group], w->sums.count, sites_in(t, group),
                 w->sums.stride, 1};
}

/* ---- The gradient ---- */

/* With G the matrix that dK is contracted with, the pairs of a pivot and a site have the weights
 * T G, and those of two pivots lose half of T G T'. `gf` comes as the sums of A^-1 U, and the first
 * `negative` vectors enter G with a minus sign. */
static cov_status contract_group(term_work *w, size_t group, block gf, size_t negative,
                                 cov_error *error) {
  const group_factor *g = &w->solver->terms[w->index].groups[group];
  size_t count = g->f.rows, rank = g->f.columns, stride = padded(count);
  block sums = sums_in(w, group);
  double *room = buffer_reserve(&w->numbers, rank * (stride + 2 * rank + sums.rows));
  if (!room) return OUT_OF_MEMORY(error);
  block weights = {room, rank, count, stride, 1};
  block half = block_new(room + rank * stride, rank, rank), corner = half;
  corner.data += rank * rank;
  block parts = block_new(corner.data + rank * rank, sums.rows, rank);
  block_product(parts, 1, sums, g->f);
  EACH (k, negative * rank) parts.data[k] = -parts.data[k];
  block_add_product(gf, -1, transposed(sums), parts);
  memset(room, 0, rank * stride * sizeof *room);
  block_product(weights, -1, transposed(g->inverse), transposed(gf));
  block_product(half, 1, weights, g->f);
  block_product(corner, 0.5, half, g->inverse);
  for (size_t i = 0; i < rank; i++)
    for (size_t j = 0; j < rank; j++)
      *block_at(weights, i, g->pivots[j]) -= *block_at(corner, i, j);
  points sites = load_group(w, group);
  contract_cross(&w->term.workers, &w->pivots, &sites, (matrix_view){room, stride});
  return COV_OK;
}

/* Zeros in the shape of each F. */
static block **blocks_like_factors(const groups *s, arena *memory) {
  block **made = NEW(memory, block *, s->layout.term_count);
  for (size_t k = 0; made && k < s->layout.term_count; k++) {
    const grouped_term *t = &s->layout.terms[k];
    size_t count = 0;
    for (size_t g = 0; g < t->groups.count; g++) count += sites_in(t, g) * t->rank[g];
    double *room = NUMBERS(memory, count);
    made[k] = NEW(memory, block, t->groups.count);
    if (memory->failed) return NULL;
    for (size_t g = 0; g < t->groups.count; g++) {
      made[k][g] = block_new(room, sites_in(t, g), t->rank[g]);
      room += sites_in(t, g) * t->rank[g];
    }
  }
  return made;
}

cov_status groups_contract(groups *s, const double *a, const double *b, vectors u, double *gradient,
                           double *variance, cov_error *error) {
  SCRATCH(scratch);
  block **gf = blocks_like_factors(s, &scratch);
  if (!gf) return OUT_OF_MEMORY(error);
  TRY(find_variances(s, variance, gf, error));
  SCOPED(term_work_free) term_work w = {s};
  size_t pair = a ? 2 : 0;
  for (size_t k = 0; k < s->layout.term_count; k++) {
    SCRATCH(own);
    TRY(term_work_start(&w, k, pair + u.count, &own, error));
    for (size_t j = 0; j < w.sums.count; j++)
      sum_by_site(s, k, j >= pair ? vector_at(u, j - pair) : j ? a : b, vector_at(w.sums, j));
    for (size_t g = 0; g < s->layout.terms[k].groups.count; g++)
      TRY(contract_group(&w, g, gf[k][g], pair / 2, error));
  }
  return collect_gradient(&s->base.problem->workers, gradient, error);
}

/* ---- Products with dK ---- */

/* `out` has a row for each parameter, and a column for each of the group's sites. */
static cov_status multiply_group(term_work *w, size_t group, block out, cov_error *error) {
  const group_factor *g = &w->solver->terms[w->index].groups[group];
  size_t count = g->f.rows, rank = g->f.columns, stride = padded(count), narrow = padded(rank);
  size_t needed = (out.rows + 1) * (stride + 2 * narrow);
  double *v = buffer_reserve(&w->numbers, needed);
  if (!v) return OUT_OF_MEMORY(error);
  memset(v, 0, needed * sizeof *v);
  double *fv = v + stride, *tv = fv + narrow;
  block at_sites = {tv + narrow, out.rows, count, stride, 1};
  block at_pivots = {at_sites.data + out.rows * stride, out.rows, rank, narrow, 1};
  block effects = block_new(at_pivots.data + out.rows * narrow, out.rows, rank);
  memcpy(v, sums_in(w, group).data, count * sizeof *v);
  block_product(block_new(fv, 1, rank), 1, block_new(v, 1, count), g->f);
  block_product(block_new(tv, 1, rank), 1, block_new(fv, 1, rank), g->inverse);
  for (size_t k = 0; k < rank; k++) v[g->pivots[k]] -= tv[k];
  points sites = load_group(w, group);
  TRY(multiply_cross_derivatives(&w->term.workers, &sites, &w->pivots, tv,
                                 (vectors){at_sites.data, out.rows, stride}, error));
  TRY(multiply_cross_derivatives(&w->term.workers, &w->pivots, &sites, v,
                                 (vectors){at_pivots.data, out.rows, narrow}, error));
  block_product(effects, 1, at_pivots, transposed(g->inverse));
  block_product(out, 1, effects, transposed(g->f));
  for (size_t p = 0; p < out.rows; p++)
    add_scaled(block_at(out, p, 0), 1, block_at(at_sites, p, 0), count);
  return COV_OK;
}

cov_status groups_multiply_derivatives(solver *base, const double *v, vectors out,
                                       cov_error *error) {
  const groups *s = (const groups *)base;
  SCOPED(term_work_free) term_work w = {s};
  for (size_t p = 0; p < out.count; p++)
    memset(vector_at(out, p), 0, padded(s->layout.rows) * sizeof *out.data);
  for (size_t k = 0; k < s->layout.term_count; k++) {
    const grouped_term *t = &s->layout.terms[k];
    SCRATCH(own);
    block by_site = block_new(NUMBERS(&own, out.count * site_count(t)), out.count, site_count(t));
    TRY(term_work_start(&w, k, 1, &own, error));
    sum_by_site(s, k, v, w.sums.data);
    for (size_t g = 0; g < t->groups.count; g++)
      TRY(multiply_group(&w, g, block_part(by_site, 0, t->first_site[g], out.count, sites_in(t, g)),
                         error));
    for (size_t p = 0; p < out.count; p++)
      for (size_t i = 0; i < s->layout.rows; i++)
        vector_at(out, p)[i] += *block_at(by_site, p, t->site_of_row[i]);
  }
  return COV_OK;
}
