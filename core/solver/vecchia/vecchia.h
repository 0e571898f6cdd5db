/* Vecchia's approximation. The rows are put in max-min order (Guinness, 2018), and each is
 * conditioned on only the nearest of those before it. Row r of W then has entries for those
 * neighbours alone, and W'W stands for A^-1. A "rank" is a position in that order, and whitened
 * vectors go by rank. Rows at one site are merged first, so the blocks and their ranks are those of
 * sites. */
#ifndef COVARY_VECCHIA_VECCHIA_H
#define COVARY_VECCHIA_VECCHIA_H

#include "solver/vecchia/blocks.h"
#include "solver/vecchia/repeats.h"

#include <pthread.h>

typedef struct vecchia {
  solver base;

  /* The order lasts until the rows change, and the tree and neighbours until the metric does. */
  arena order_memory, metric_memory;
  bool ordered;
  size_t revision;
  uint64_t fingerprint; /* of the rows, for the processes of an MPI job to compare */
  metric metric;
  sites sites;
  repeats repeats;
  size_t size; /* of a block */
  /* By group and slot. A slot without a neighbour has the target's rank, and a weight of zero. */
  ranks_across *ranks;
  across *w;
  double *noise, *spare; /* by rank */

  /* The first prediction makes this. */
  pthread_mutex_t lock;
  arena tuned_memory;
  struct tuned *tuned;
} vecchia;

static inline size_t rows_of(const vecchia *v) { return v->base.problem->x.count; }
static inline size_t site_count_of(const vecchia *v) { return v->repeats.site_count; }

/* Entry of row r of W, and the rank of its column. */
static inline double weight_at(const vecchia *v, size_t r, size_t slot) {
  return v->w[r / COV_LANES * v->size + slot][r % COV_LANES];
}
static inline uint32_t rank_at(const vecchia *v, size_t r, size_t slot) {
  return v->ranks[r / COV_LANES * v->size + slot][r % COV_LANES];
}

/* A job on blocks like those of W. */
block_job vecchia_job(const vecchia *v, const char *task,
                      void (*visit)(void *context, blocks *b, size_t group), void *context);

/* Sets the fingerprint. */
void vecchia_note_rows(vecchia *v);

/* Runs a job that makes so many bytes of `results` for each group of W. */
cov_status vecchia_make_all(const vecchia *v, block_job job, void *results, size_t group_bytes,
                            cov_error *error);

/* Runs one that contracts each group, and adds to one of `sums` for each thread. */
cov_status vecchia_sum_all(const vecchia *v, block_job job, double *gradient, vectors sums,
                           cov_error *error);

/* Fills one lane of `ranks` with the nearest rows before a rank, and then with that rank. */
void vecchia_find_neighbours(const vecchia *v, blocks *b, size_t rank, size_t lane,
                             ranks_across *ranks);

/* The entry of the problem's `noise_cov` for two ranks. */
static inline double vecchia_noise_cov(const vecchia *v, size_t first, size_t second) {
  const problem *p = v->base.problem;
  size_t size = p->noise_cov_size, row = v->sites.row[first], other = v->sites.row[second];
  return row < size && other < size ? p->noise_cov[row * size + other] : 0;
}

/* Fills the first `count` rows of the blocks with A at these ranks. The caller sets `least`. */
void vecchia_fill(const vecchia *v, blocks *b, const ranks_across *ranks, size_t count);

/* Fills and factors whole blocks of rows. */
void vecchia_factor(const vecchia *v, blocks *b, const ranks_across *ranks);

/* From the diagonal of the sites' precision, which it overwrites, to that of A^-1 by row. */
void vecchia_spread_diagonal(const vecchia *v, double *by_rank, double *by_row);

/* Sets each site's entry to the sum of its rows' entries. */
void vecchia_add_up(const vecchia *v, const double *by_row, double *by_rank);

/* The share of a variance that may be rounding alone. */
double vecchia_rounding(const blocks *b);

/* Makes a view of the solver with other neighbours, and without a W. */
cov_status vecchia_with_neighbours(const vecchia *v, const kernel_workers *workers,
                                   size_t neighbours, arena *memory, vecchia *view,
                                   cov_error *error);

/* Sets `out` to W'W x among the sites, for a W with the entries `w`. All go by rank. */
void vecchia_divide_sites(const vecchia *v, const across *w, const double *x, double *out,
                          double *work);

void vecchia_forget_predictor(vecchia *v);

/* Gives A times each u, by rank and merged. Check the arena afterwards. */
vectors vecchia_multiply(const vecchia *v, vectors u, arena *memory);

cov_status vecchia_contract(solver *s, vectors u, double *gradient, double *inverse_diagonal,
                            cov_error *error);
cov_status vecchia_inform(solver *s, const information_request *request, cov_error *error);
cov_status vecchia_refine(const solver *s, vectors weights, cov_quality *quality, cov_error *error);
cov_status vecchia_cross(const solver *s, const cross_request *request, cov_error *error);
cov_status vecchia_prepare_draws(const solver *s, term_range terms, const points *at, arena *memory,
                                 draw_method **method, cov_error *error);

#endif
