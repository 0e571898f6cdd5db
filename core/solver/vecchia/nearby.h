/* Which rows a new point is conditioned on. */
#ifndef COVARY_VECCHIA_NEARBY_H
#define COVARY_VECCHIA_NEARBY_H

#include "kernel/tiles.h"
#include "solver/vecchia/sites.h"

/* One thread's search. */
typedef struct nearby {
  const sites *sites;
  const metric *metric;
  size_t below; /* it searches the ranks under this, which may be set anew for each point */
  kernel_workers worker;
  size_t by_distance, by_correlation; /* how many rows of each kind it finds at most */
  uint32_t *ranks;                    /* what it found */
  double *place;                      /* the coordinates that it searches round */

  bool *cycles; /* by term: whether it has a period */
  neighbour *found;
  double *strength;
  points candidates;
} nearby;

/* For so many rows by distance, and under a period, as many again. Check the arena afterwards. */
nearby nearby_new(arena *memory, const sites *s, const metric *m, size_t site_count,
                  kernel_workers worker, size_t rows);

static inline size_t nearby_most(const nearby *n) { return n->by_distance + n->by_correlation; }

/* Finds the rows round `place`, and those that covary with a point. Gives their number. */
size_t nearby_find(nearby *n, const points *at, size_t point);

bool is_among(const uint32_t *ranks, size_t count, uint32_t rank);

/* Makes `to` a copy of the sites of these ranks. */
void pick_sites(const sites *s, const metric *m, points *to, const uint32_t *ranks, size_t count);

bool leaf_has_period(const leaf *l);

#endif
