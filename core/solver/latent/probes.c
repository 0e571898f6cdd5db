#include "solver/latent/probes.h"

#include "base/parallel.h"
#include "solver/latent/constants.h"

#include <stdlib.h>
#include <string.h>

/* ---- Choosing the probes ---- */

/* The probe that is least used among a site's neighbours and theirs, the nearest counting most.
 * Ties go round from `first`. */
static size_t least_crowded(const prior *k, const int16_t *signs, size_t site, size_t first,
                            double *crowding, size_t count) {
  memset(crowding, 0, count * sizeof *crowding);
  for (size_t i = 0; i < parent_count(k, site); i++) {
    size_t near = parents_of(k, site)[i];
    double closeness = 1 / (double)(i + 1);
    crowding[abs(signs[near]) - 1] += closeness;
    closeness /= (double)k->neighbours;
    for (size_t j = 0; j < parent_count(k, near); j++)
      crowding[abs(signs[parents_of(k, near)[j]]) - 1] += closeness;
  }
  size_t best = first;
  for (size_t c = best + 1; c < first + count; c++) {
    size_t other = c < count ? c : c - count;
    if (crowding[other] < crowding[best]) best = other;
  }
  return best;
}

static size_t probe_count(size_t site_count, size_t least) {
  size_t affordable = (size_t)FEW_SITES * FEW_SITES / larger(site_count, FEW_SITES);
  return smaller(site_count, larger(least, affordable));
}

probe_set probe_set_new(arena *memory, const prior *k, size_t least) {
  size_t count = padded(probe_count(k->count, least));
  probe_set z = {count / COV_LANES, NEW(memory, int16_t, k->count)};
  double *crowding = NUMBERS(memory, count);
  gsl_rng *generator = random_new(memory, 0, 0);
  if (memory->failed) return (probe_set){0};
  for (size_t site = 0, turn = 0; site < k->count; site++, turn = turn + 1 < count ? turn + 1 : 0) {
    int number =
        1 + (int)(site < count ? site : least_crowded(k, z.signs, site, turn, crowding, count));
    z.signs[site] = (int16_t)(gsl_rng_uniform(generator) < 0.5 ? number : -number);
  }
  return z;
}

/* ---- Running them ---- */

/* Each thread takes one group of a round. */
typedef struct round_of_groups {
  const probe_set *z;
  const sparse_system *system;
  iteration *each;
  size_t first, count;
  bool takes_roots;
  double log_dets[MOST_PROBING_THREADS];
  cov_error failures[MOST_PROBING_THREADS];
} round_of_groups;

static void load_probes(const round_of_groups *r, size_t group, iteration *it) {
  size_t count = r->system->prior->count;
  it->width = COV_LANES;
  memset(it->residual, 0, count * sizeof(across));
  for (size_t site = 0; site < count; site++) {
    size_t probe = (size_t)abs(r->z->signs[site]) - 1;
    if (probe / COV_LANES == group)
      it->residual[site * COV_LANES + probe % COV_LANES] = r->z->signs[site] > 0 ? 1 : -1;
  }
}

/* With `takes_roots` it leaves y = M^-1/2 z as the solution, and what the sweeps make of that. */
static void run_share(void *context, int thread, int threads) {
  round_of_groups *r = context;
  bool is_exact = r->system->prior->count <= FEW_SITES;
  double tolerance = is_exact ? EXACT_TOLERANCE : r->takes_roots ? ROOT_TOLERANCE : LOG_TOLERANCE;
  for (size_t i = (size_t)thread; i < r->count; i += (size_t)threads) {
    iteration *it = &r->each[i];
    load_probes(r, r->first + i, it);
    if (lanczos(r->system, it, tolerance, &r->log_dets[i], &r->failures[i]) != COV_OK) continue;
    if (!r->takes_roots) continue;
    if (is_exact || !root_from_kept(r->system, it)) {
      load_probes(r, r->first + i, it);
      root_by_repeating(r->system, it);
    }
    sweep_forward(r->system, it, it->solution);
    sweep_back(r->system, it, it->direction);
  }
}

typedef void root_reader(void *context, const iteration *it, size_t group);

/* The groups are read in order, so the sums do not depend on the number of threads. */
static cov_status run_all(const probe_set *z, const sparse_system *s, iterations room,
                          root_reader *read, void *context, double *log_det, cov_error *error) {
  const prior *k = s->prior;
  round_of_groups r = {z, s, room.each, .takes_roots = read};
  int threads = threads_for(10 * (double)(k->count * k->neighbours), room.count);
  for (*log_det = 0; r.first < z->group_count; r.first += r.count) {
    cov_progress progress = {"probing the posterior", r.first, z->group_count, NAN};
    if (r.first > 0) TRY(monitor_poll(k->problem->monitor, progress, error));
    r.count = smaller((size_t)threads, z->group_count - r.first);
    run_shared((int)r.count, run_share, &r);
    for (size_t i = 0; i < r.count; i++) {
      const cov_error *failure = &r.failures[i];
      if (failure->status != COV_OK) return FAIL(error, failure->status, "%s", failure->message);
      *log_det += r.log_dets[i];
      if (read) read(context, &room.each[i], r.first + i);
    }
  }
  return COV_OK;
}

cov_status probes_log_det(const probe_set *z, const sparse_system *s, iterations room,
                          double *log_det, cov_error *error) {
  return run_all(z, s, room, NULL, NULL, log_det, error);
}

/* ---- Derivatives ---- */

/* The change of z' log(M) z is taken to be y' dM y. That is as unbiased as the usual z' M^-1 dM z,
 * and since M is near the identity it also follows the estimate's own error closely. So an
 * optimiser sees a gradient that agrees with the values. The rest is the chain rule, in reverse. */
typedef struct adjoints {
  const sparse_system *system;
  prior_slopes slopes;
  double *by_precision, *by_shrink, *by_lumped;
} adjoints;

COV_VECTOR static void add_adjoints(void *context, const iteration *it, size_t group) {
  (void)group;
  const adjoints *a = context;
  const prior *k = a->system->prior;
  const across *values = (const across *)it->x;
  for (size_t site = 0; site < k->count; site++) {
    const site_terms t = a->system->terms[site];
    size_t at = site * COV_LANES;
    double sd = k->sd[site], by_precision = 0, by_shrink = 0, by_spread = 0, by_root = 0,
           by_pull = 0;
    across by_sum;
#pragma omp simd reduction(+ : by_precision, by_shrink, by_spread, by_root, by_pull)
    for (size_t l = 0; l < COV_LANES; l++) {
      double x = it->x[at + l], y = it->solution[at + l], innovation = it->innovation[at + l];
      double by_x = 2 * it->adjoint[at + l], sum = x - sd * innovation;
      by_precision += square(x);
      by_shrink += by_x * sum;
      by_spread += by_x * y;
      by_root += 2 * innovation * y;
      by_pull -= 2 * innovation * sum;
      by_sum[l] = t.shrink * by_x - 2 * t.pull * innovation;
    }
    a->by_precision[site] += by_precision;
    a->by_shrink[site] +=
        by_shrink + (by_spread * sd + by_root) / (2 * t.root) + by_pull * t.lumped * sd;
    a->by_lumped[site] += by_pull * sd * t.shrink;
    if (sd > 0)
      a->slopes.by_variance[site] +=
          (by_spread * t.root + by_pull * t.lumped * t.shrink) / (2 * sd);
    for (size_t i = 0; i < parent_count(k, site); i++)
      a->slopes.by_weight[site * k->neighbours + i] +=
          dot(by_sum, values[parents_of(k, site)[i]], COV_LANES);
  }
}

/* Goes back through system_prepare. */
static void add_preconditioner(const adjoints *a) {
  const prior *k = a->system->prior;
  for (size_t site = 0; site < k->count; site++) {
    const site_terms t = a->system->terms[site];
    const uint32_t *parents = parents_of(k, site);
    const double *weights = weights_of(k, site);
    lump_shares lump = lump_shares_at(k, site);
    double by_handed = 0, left = t.lumped * t.shrink;
    for (size_t i = 0; i < parent_count(k, site); i++)
      by_handed += square(weights[i]) * a->by_lumped[parents[i]];
    for (size_t i = 0; i < parent_count(k, site); i++)
      a->slopes.by_weight[site * k->neighbours + i] +=
          2 * left *
          (lump.share * weights[i] * a->by_lumped[parents[i]] +
           by_handed * (lump.sum - lump.share * weights[i]) / lump.squares);
    double by_left = by_handed * lump.share;
    double by_product = t.shrink - (a->by_shrink[site] + by_left * t.lumped) * square(t.shrink);
    a->by_lumped[site] += by_left * t.shrink + by_product * square(k->sd[site]);
    a->slopes.by_variance[site] += by_product * t.lumped;
    if (t.precision > 0) a->by_precision[site] += a->by_lumped[site];
  }
}

cov_status probes_differentiate(const probe_set *z, const sparse_system *s, iterations room,
                                prior_slopes slopes, double *by_precision, cov_error *error) {
  SCRATCH(scratch);
  size_t count = s->prior->count;
  adjoints a = {s, slopes, by_precision, NUMBERS(&scratch, count), NUMBERS(&scratch, count)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(run_all(z, s, room, add_adjoints, &a, &(double){0}, error));
  add_preconditioner(&a);
  return COV_OK;
}

/* ---- Covariances ---- */

typedef struct spreading {
  size_t count, width;
  double *rows;
} spreading;

static void keep_values(void *context, const iteration *it, size_t group) {
  const spreading *s = context;
  for (size_t site = 0; site < s->count; site++)
    EACH_LANE (l) s->rows[site * s->width + group * COV_LANES + l] = it->x[site * COV_LANES + l];
}

cov_status probes_spread(const probe_set *z, const sparse_system *s, iterations room, double *rows,
                         double *log_det, cov_error *error) {
  spreading kept = {s->prior->count, z->group_count * COV_LANES, rows};
  return run_all(z, s, room, keep_values, &kept, log_det, error);
}
