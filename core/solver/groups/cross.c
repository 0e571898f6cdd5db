/* Prediction. A new point has covariances with one group of each term, or with none. They are U a,
 * where a = N k(pivots, point), and so C A^-1 C' = a'a - z'z, where z = L^-1 a. */
#include "base/parallel.h"
#include "solver/groups/groups.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

enum { MOST_COVARIANCES = 1 << 20 }; /* that are held at once */

/* A point's a and z within one cluster. Each term has one of these for each point, and terms that
 * lead to the same cluster use the first one's. */
typedef struct local_part {
  const cluster *cluster; /* or null if it is not in use */
  double *a, *z;
} local_part;

typedef struct crossing {
  const groups *solver;
  const cross_request *request;
  size_t term_count;
  local_part *local; /* by point, and then by term */
  block shared;      /* each point's a among the shared effects, and later its z */
  arena *memory;
} crossing;

static local_part *parts_at(const crossing *c, size_t point) {
  return c->local + point * c->term_count;
}

/* Where a group's effects go for one point; or null if memory ran out. */
static double *place_of(const crossing *c, size_t term, size_t group, size_t point) {
  const groups *s = c->solver;
  const grouped_term *t = &s->layout.terms[term];
  size_t first = s->terms[term].groups[group].first;
  if (!t->is_local) return block_at(c->shared, point, first);
  const cluster *own = &s->m.clusters[cluster_of(&s->layout, t, group)];
  local_part *part = parts_at(c, point);
  while (part->cluster && part->cluster != own) part++;
  if (!part->cluster) {
    double *room = NUMBERS(c->memory, 2 * own->size);
    if (!room) return NULL;
    *part = (local_part){own, room, room + own->size};
  }
  return part->a + first;
}

/* Some points in a row, which all belong to one group. */
static cov_status cross_group(const crossing *c, size_t term, size_t group, size_t first,
                              size_t count, block weights, buffer *work, cov_error *error) {
  const cross_request *r = c->request;
  const group_factor *g = &c->solver->terms[term].groups[group];
  points at = points_part(r->at, first, count), sites = sites_of(c->solver, term, group);
  size_t rank = g->f.columns, stride = padded(sites.count);
  double *room = buffer_reserve(work, count * (stride + 2 * rank));
  if (!room) return OUT_OF_MEMORY(error);
  block k = {room, count, sites.count, stride, 1};
  fill_cross(r->workers, (term_range){term, term + 1}, &at, &sites, (matrix_view){room, stride});
  block_add_product(block_new(r->products + first * weights.rows, count, weights.rows), 1, k,
                    transposed(weights));
  if (!r->explained) return COV_OK;
  block at_pivots = block_new(room + count * stride, count, rank), a = at_pivots;
  a.data += count * rank;
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < rank; j++) *block_at(at_pivots, i, j) = *block_at(k, i, g->pivots[j]);
  block_product(a, 1, at_pivots, transposed(g->inverse));
  for (size_t i = 0; i < count; i++) {
    double *place = place_of(c, term, group, first + i);
    if (!place) return OUT_OF_MEMORY(error);
    memcpy(place, block_at(a, i, 0), rank * sizeof *place);
  }
  return COV_OK;
}

static cov_status cross_term(const crossing *c, size_t term, cov_error *error) {
  const cross_request *r = c->request;
  const grouped_term *t = &c->solver->layout.terms[term];
  SCRATCH(scratch);
  BUFFER(work);
  size_t sites = site_count(t), width = r->weights.count;
  block weights = block_new(NUMBERS(&scratch, width * sites), width, sites);
  if (!weights.data) return OUT_OF_MEMORY(error);
  for (size_t j = 0; j < width; j++)
    sum_by_site(c->solver, term, vector_at(r->weights, j), block_at(weights, j, 0));
  for (size_t first = 0, count; first < r->at->count; first += count) {
    size_t group = partition_find(&t->groups, r->at, first);
    count = 1;
    if (group == NO_CLASS) continue;
    size_t most = smaller(r->at->count - first, MOST_COVARIANCES / sites_in(t, group));
    while (count < most && partition_find(&t->groups, r->at, first + count) == group) count++;
    block own = block_part(weights, 0, t->first_site[group], width, sites_in(t, group));
    TRY(cross_group(c, term, group, first, count, own, &work, error));
  }
  return COV_OK;
}

/* The local effects' part of a'a - z'z, between two points. */
static double local_product(const crossing *c, size_t i, size_t j) {
  const local_part *first = parts_at(c, i), *second = parts_at(c, j);
  double sum = 0;
  for (const local_part *p = first; p < first + c->term_count && p->cluster; p++)
    for (const local_part *q = second; q < second + c->term_count; q++)
      if (q->cluster == p->cluster)
        sum += dot(p->a, q->a, p->cluster->size) - dot(p->z, q->z, p->cluster->size);
  return sum;
}

static void add_shared_products(const crossing *c, double sign) {
  const cross_request *r = c->request;
  block v = c->shared;
  for (size_t i = 0; i < v.rows; i++)
    r->explained[i] += sign * dot(block_at(v, i, 0), block_at(v, i, 0), v.columns);
  if (r->posterior.data && v.columns > 0)
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)v.rows, (int)v.columns, -sign, v.data,
                (int)v.down, 1, r->posterior.data, (int)r->posterior.stride);
}

static void explain(const crossing *c) {
  const cross_request *r = c->request;
  size_t count = r->at->count;
  memset(r->explained, 0, count * sizeof *r->explained);
  add_shared_products(c, 1);
  for (size_t i = 0; i < count; i++) {
    for (local_part *p = parts_at(c, i); p < parts_at(c, i + 1) && p->cluster; p++) {
      memcpy(p->z, p->a, p->cluster->size * sizeof *p->z);
      solve_cluster(p->cluster, 0, p->z, block_at(c->shared, i, 0));
    }
    r->explained[i] += local_product(c, i, i);
    for (size_t j = 0; r->posterior.data && j <= i; j++)
      r->posterior.data[i * r->posterior.stride + j] -= local_product(c, i, j);
  }
  int size = (int)c->shared.columns;
  if (size > 0)
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, (int)count, size,
                1, c->solver->m.l.data, size, c->shared.data, size);
  add_shared_products(c, -1);
}

cov_status groups_cross(const solver *base, const cross_request *r, cov_error *error) {
  const groups *s = (const groups *)base;
  size_t count = r->at->count, held = r->explained ? count : 0, terms = s->layout.term_count;
  LIMIT_THREADS(r->workers->size);
  SCRATCH(scratch);
  crossing c = {s,
                r,
                terms,
                NEW(&scratch, local_part, held * terms),
                block_new(NUMBERS(&scratch, held * s->m.shared_count), held, s->m.shared_count),
                &scratch};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  memset(r->products, 0, count * r->weights.count * sizeof *r->products);
  for (size_t term = r->terms.first; term < r->terms.end; term++) TRY(cross_term(&c, term, error));
  if (r->explained) explain(&c);
  return COV_OK;
}
