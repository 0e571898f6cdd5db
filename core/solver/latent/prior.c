/* With w the negated weights and then 1, a change of the kernel changes a site's weights by the
 * neighbours' inverse matrix times dK w, and its innovation's variance by w' dK w. */
#include "solver/latent/prior.h"

#include "solver/vecchia/nearby.h"

#include <float.h>
#include <string.h>

static cov_status visit_all(const prior *k, const char *task,
                            void (*visit)(void *context, blocks *b, size_t group), void *context,
                            cov_error *error) {
  const problem *p = k->problem;
  block_job job = {&p->workers, p->monitor, task, k->neighbours + 1, visit, context};
  return blocks_run(job, 0, groups_of(k->count), error);
}

/* How many of a group's lanes hold sites. */
static size_t lanes_in(const prior *k, size_t group) {
  return smaller(COV_LANES, k->count - group * COV_LANES);
}

/* ---- Neighbours and weights ---- */

typedef struct numbering {
  prior *k;
  uint32_t *nearest; /* a row of ranks for each rank */
  uint16_t *visited; /* by rank: how many of those are known to have numbers */
  uint32_t *stack;
  size_t *rank_of, count;
  nearby *searches; /* by thread; or null if the neighbours are the nearest */
} numbering;

static const uint32_t UNNUMBERED = UINT32_MAX;

static void connect_group(void *context, blocks *b, size_t group) {
  const numbering *n = context;
  const prior *k = n->k;
  for (size_t rank = group * COV_LANES; rank < group * COV_LANES + lanes_in(k, group); rank++) {
    uint32_t *nearest = n->nearest + rank * k->neighbours;
    nearby *near = n->searches ? &n->searches[b->thread] : NULL;
    metric_place(k->metric, &k->sites->x, rank, near ? near->place : b->place);
    if (near) {
      near->below = rank;
      nearby_find(near, &k->sites->x, rank);
      memcpy(nearest, near->ranks, parent_count(k, rank) * sizeof *nearest);
      continue;
    }
    size_t found = tree_nearest(&k->sites->tree, b->place, rank, k->neighbours, b->found);
    for (size_t i = 0; i < found; i++) nearest[i] = b->found[i].rank;
  }
}

/* Null unless the kernel has a period, and there is a choice of neighbours. Check the arena
 * afterwards. */
static nearby *searches_by_cycle(const prior *k, arena *memory) {
  const kernel_workers *workers = &k->problem->workers;
  if (k->neighbours + 1 >= k->count) return NULL;
  nearby *searches = NEW(memory, nearby, (size_t)workers->size);
  for (int t = 0; searches && t < workers->size; t++)
    searches[t] = nearby_new(memory, k->sites, k->metric, k->count, kernel_worker(workers, t),
                             (k->neighbours + 1) / 2);
  return searches && searches->by_correlation > 0 ? searches : NULL;
}

/* Numbers a site, and first those of its ancestors that have no number yet. */
static void number_from(numbering *n, uint32_t start) {
  prior *k = n->k;
  n->stack[0] = start;
  for (size_t depth = k->site_at[start] == UNNUMBERED; depth > 0;) {
    uint32_t rank = n->stack[depth - 1];
    const uint32_t *nearest = n->nearest + rank * k->neighbours;
    if (n->visited[rank] < parent_count(k, rank)) {
      uint32_t parent = nearest[n->visited[rank]++];
      if (k->site_at[parent] == UNNUMBERED) n->stack[depth++] = parent;
      continue;
    }
    for (size_t i = 0; i < parent_count(k, rank); i++)
      k->parents[n->count * k->neighbours + i] = k->site_at[nearest[i]];
    n->rank_of[n->count] = rank;
    k->site_at[rank] = (uint32_t)n->count++;
    depth--;
  }
}

cov_status prior_connect(prior *k, arena *memory, cov_error *error) {
  size_t count = k->count, columns = k->problem->workers.cov->columns;
  k->site_at = NEW(memory, uint32_t, count);
  k->x = points_new(memory, count, columns);
  k->parents = NEW(memory, uint32_t, count * k->neighbours);
  k->weights = NUMBERS(memory, count * k->neighbours);
  k->sd = NUMBERS(memory, count);
  k->nugget = NUMBERS(memory, count);
  SCRATCH(scratch);
  numbering n = {k, NEW(&scratch, uint32_t, count * k->neighbours), NEW(&scratch, uint16_t, count),
                 NEW(&scratch, uint32_t, count), NEW(&scratch, size_t, count)};
  n.searches = searches_by_cycle(k, &scratch);
  k->follows_cycles = n.searches;
  if (memory->failed || scratch.failed) return OUT_OF_MEMORY(error);
  TRY(visit_all(k, "finding neighbours", connect_group, &n, error));
  for (size_t rank = 0; rank < count; rank++) k->site_at[rank] = UNNUMBERED;
  for (uint32_t rank = 0; rank < smaller(count, LEADING_SITES); rank++) number_from(&n, rank);
  for (const uint32_t *rank = k->sites->tree.rank; n.count < count; rank++)
    if (*rank < count) number_from(&n, *rank);
  points_pick(&k->x, &k->sites->x, n.rank_of, count, columns);
  return COV_OK;
}

/* Factors the blocks of a group, and sets their w. */
static void regress_group(const prior *k, blocks *b, size_t group) {
  size_t last = k->neighbours;
  for (size_t l = 0; l < COV_LANES; l++) {
    size_t site = smaller(group * COV_LANES + l, k->count - 1), used = parent_count(k, site);
    for (size_t i = 0; i <= last; i++) {
      b->ranks[i][l] = i < used ? parents_of(k, site)[i] : (uint32_t)site;
      b->noise[i][l] = k->nugget[b->ranks[i][l]];
      b->least[i][l] = i < used || i == last ? 2 * (double)b->size * DBL_EPSILON : INFINITY;
    }
  }
  blocks_gather(b, 0, b->size, b->ranks, &k->x, k->metric);
  blocks_fill(b, 0, b->size, all_terms(b->cov));
  blocks_factor(b);
  blocks_regress(b);
}

static void condition_group(void *context, blocks *b, size_t group) {
  const prior *k = context;
  size_t last = k->neighbours;
  regress_group(k, b, group);
  for (size_t l = 0; l < lanes_in(k, group); l++) {
    size_t site = group * COV_LANES + l;
    for (size_t i = 0; i < last; i++) k->weights[site * last + i] = -b->w[i][l];
    /* Under a valid kernel at least the nugget is left, and only a site without variance has none.
     */
    double sd = row_in(b, last)[last][l];
    k->sd[site] = sd > 0 || k->nugget[site] == 0 ? sd : NAN;
  }
}

cov_status prior_condition(prior *k, cov_error *error) {
  return visit_all(k, "factoring", condition_group, k, error);
}

/* ---- Products ---- */

void prior_to_innovations(const prior *k, double *x) {
  for (size_t site = k->count; site-- > 0;) {
    const uint32_t *parents = parents_of(k, site);
    const double *weights = weights_of(k, site), own = x[site];
    for (size_t i = 0; i < parent_count(k, site); i++) x[parents[i]] += weights[i] * own;
  }
}

static void divide_by_b(const prior *k, double *x) {
  for (size_t site = 0; site < k->count; site++) {
    const uint32_t *parents = parents_of(k, site);
    const double *weights = weights_of(k, site);
    double sum = x[site];
    for (size_t i = parent_count(k, site); i-- > 0;) sum += weights[i] * x[parents[i]];
    x[site] = sum;
  }
}

void prior_from_innovations(const prior *k, double *x) {
  EACH (site, k->count) x[site] *= square(k->sd[site]);
  divide_by_b(k, x);
}

/* ---- The gradient ---- */

void prior_add_quadratic(const prior *k, double scale, double *u, double *work, prior_slopes to) {
  prior_to_innovations(k, u);
  memcpy(work, u, k->count * sizeof *work);
  prior_from_innovations(k, work);
  for (size_t site = 0; site < k->count; site++) {
    to.by_variance[site] += scale * square(u[site]);
    for (size_t i = 0; i < parent_count(k, site); i++)
      to.by_weight[site * k->neighbours + i] += 2 * scale * u[site] * work[parents_of(k, site)[i]];
  }
}

typedef struct contraction {
  const prior *k;
  prior_slopes slopes;
  vectors by_nugget; /* by thread */
} contraction;

static void contract_group(void *context, blocks *b, size_t group) {
  const contraction *c = context;
  const prior *k = c->k;
  size_t first = group * COV_LANES, lanes = lanes_in(k, group);
  regress_group(k, b, group);
  memset(b->z, 0, b->size * sizeof *b->z);
  for (size_t l = 0; l < lanes; l++)
    for (size_t i = 0; i < k->neighbours; i++)
      b->z[i][l] = c->slopes.by_weight[(first + l) * k->neighbours + i];
  blocks_solve(b);
  double *by_nugget = vector_at(c->by_nugget, (size_t)b->thread);
  for (size_t i = 0; i < b->size; i++)
    for (size_t l = 0; l < lanes; l++) {
      b->z[i][l] += c->slopes.by_variance[first + l] * b->w[i][l];
      by_nugget[b->ranks[i][l]] += b->w[i][l] * b->z[i][l];
    }
  blocks_contract(b, b->w, b->z);
}

cov_status prior_contract(const prior *k, prior_slopes slopes, double *by_nugget,
                          cov_error *error) {
  size_t threads = (size_t)k->problem->workers.size;
  SCRATCH(scratch);
  contraction c = {k, slopes, {NUMBERS(&scratch, threads * k->count), threads, k->count}};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(visit_all(k, "differentiating", contract_group, &c, error));
  for (size_t t = 0; t < threads; t++)
    add_scaled(by_nugget, 1, vector_at(c.by_nugget, t), k->count);
  return COV_OK;
}

/* ---- Products with derivatives ---- */

/* With u = B^-T v and E the change of the weights, dK v is B^-1 (E K v + dD u + D B^-T E' u). */
typedef struct derivatives {
  const prior *k;
  const double *u, *product; /* the second is K v */
  vectors out;               /* gets the first two terms */
  vectors transposed;        /* E' u, by thread and then by parameter */
  vectors changes;           /* dK w, by thread, lane and parameter; and then room for one w */
  bool failed;
} derivatives;

static vectors changes_in(const derivatives *d, const blocks *b, size_t lane) {
  size_t count = d->out.count;
  return some_of(d->changes, (size_t)b->thread * (COV_LANES * count + 1) + lane * count, count);
}

static void multiply_group(void *context, blocks *b, size_t group) {
  derivatives *d = context;
  const prior *k = d->k;
  size_t first = group * COV_LANES, lanes = lanes_in(k, group);
  kernel_workers worker = kernel_worker(&k->problem->workers, b->thread);
  regress_group(k, b, group);
  double *w = changes_in(d, b, COV_LANES).data;
  for (size_t l = 0; l < lanes; l++) {
    points own = block_points(b, l);
    for (size_t i = 0; i < b->size; i++) w[i] = b->w[i][l];
    if (multiply_derivatives(&worker, &own, w, changes_in(d, b, l), NULL) != COV_OK)
      d->failed = true;
  }
  for (size_t p = 0; p < d->out.count; p++) {
    double *out = vector_at(d->out, p) + first;
    double *transposed = vector_at(d->transposed, (size_t)b->thread * d->out.count + p);
    for (size_t l = 0; l < lanes; l++)
      for (size_t i = 0; i < b->size; i++) {
        b->z[i][l] = vector_at(changes_in(d, b, l), p)[i];
        out[l] += b->w[i][l] * b->z[i][l] * d->u[first + l];
      }
    blocks_solve(b);
    for (size_t l = 0; l < lanes; l++)
      for (size_t i = 0; i < k->neighbours; i++) {
        out[l] += b->z[i][l] * d->product[b->ranks[i][l]];
        transposed[b->ranks[i][l]] += b->z[i][l] * d->u[first + l];
      }
  }
}

cov_status prior_multiply_derivatives(const prior *k, double *v, vectors out, cov_error *error) {
  size_t threads = (size_t)k->problem->workers.size, slots = padded(k->neighbours + 1);
  SCRATCH(scratch);
  prior_to_innovations(k, v);
  double *product = arena_copy(&scratch, v, k->count, sizeof *v);
  derivatives d = {
      k,
      v,
      product,
      out,
      {NUMBERS(&scratch, threads * out.count * k->count), .stride = k->count},
      {NUMBERS(&scratch, threads * (COV_LANES * out.count + 1) * slots), .stride = slots}};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  prior_from_innovations(k, product);
  TRY(visit_all(k, "differentiating", multiply_group, &d, error));
  if (d.failed) return OUT_OF_MEMORY(error);
  for (size_t p = 0; p < out.count; p++) {
    double *sum = vector_at(d.transposed, p), *result = vector_at(out, p);
    for (size_t t = 1; t < threads; t++)
      add_scaled(sum, 1, vector_at(d.transposed, t * out.count + p), k->count);
    prior_to_innovations(k, sum);
    EACH (site, k->count) result[site] += square(k->sd[site]) * sum[site];
    divide_by_b(k, result);
  }
  return COV_OK;
}
