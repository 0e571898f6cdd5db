#include "solver/vecchia/probes.h"

#include "base/random.h"
#include "kernel/tiles.h"
#include "solver/vecchia/constants.h"

/* Whether a column may stand for levels, which have nothing between them. */
static bool is_discrete(const covariance *cov, const points *known, size_t index) {
  bool has_no_length = false;
  for (size_t i = 0; i < cov->leaf_count; i++)
    for (size_t k = 0; k < cov->leaves[i]->setup.inputs; k++)
      has_no_length |=
          cov->leaves[i]->columns[k] == index && cov->leaves[i]->def->form != COV_PROFILE;
  for (size_t r = 0; has_no_length && r < known->count; r++)
    if (column(known, index)[r] != round(column(known, index)[r])) return false;
  return has_no_length;
}

/* A point between two on the globe lies under its surface. */
static void lift_to_surface(const covariance *cov, points *probes, size_t probe) {
  double *first = column(probes, cov->width) + probe, radius = 0;
  for (size_t k = 0; k < GLOBE_AXES; k++) radius = hypot(radius, first[k * probes->stride]);
  for (size_t k = 0; radius > 0 && k < GLOBE_AXES; k++)
    first[k * probes->stride] *= EARTH_RADIUS / radius;
}

/* Moves a point that is at a site part of the way to another. In few dimensions, every second one
 * goes anywhere in the sites' ranges instead. */
static void move_column(const sites *s, const metric *m, size_t index, const size_t *towards,
                        points *moved, gsl_rng *generator) {
  const double *known = column(&s->x, index);
  double low = INFINITY, high = -INFINITY, *x = column(moved, index);
  for (size_t r = 0; r < s->x.count; r++) low = fmin(low, known[r]), high = fmax(high, known[r]);
  for (size_t i = 0; i < moved->count; i++) {
    double way = square((double)(i + 1) / (double)moved->count) / 2, to = known[towards[i]];
    if (i / PROBE_TRIES % 2 && m->dims <= FEW_DIMS)
      way = gsl_rng_uniform(generator), x[i] = low, to = high;
    x[i] = (1 - way) * x[i] + way * to;
  }
}

points probes_new(arena *memory, const covariance *cov, const sites *s, const metric *m,
                  size_t site_count, size_t count) {
  size_t tries = PROBE_TRIES * count;
  SCRATCH(scratch);
  points probes = points_new(memory, count, cov->columns);
  points tried = points_new(&scratch, tries, cov->columns);
  size_t *picks = NEW(&scratch, size_t, 2 * tries);
  double *place = NUMBERS(&scratch, m->dims);
  gsl_rng *generator = random_new(&scratch, 0, 0);
  memory->failed |= scratch.failed;
  if (memory->failed) return probes;

  for (size_t i = 0; i < 2 * tries; i++) picks[i] = gsl_rng_uniform_int(generator, site_count);
  points_pick(&tried, &s->x, picks, tries, cov->columns);
  for (size_t c = 0; c < cov->columns; c++)
    if (!is_discrete(cov, &s->x, c)) move_column(s, m, c, picks + tries, &tried, generator);
  for (size_t i = 0; cov->globe.present && i < tries; i++) lift_to_surface(cov, &tried, i);

  /* Errors are largest in gaps, so every second such probe is the loneliest of its tries. */
  for (size_t i = 0; i < count; i++) {
    neighbour nearest, farthest = {0};
    picks[i] = i * PROBE_TRIES;
    for (size_t k = picks[i]; i % 2 && m->dims <= FEW_DIMS && k < (i + 1) * PROBE_TRIES; k++) {
      metric_place(m, &tried, k, place);
      tree_nearest(&s->tree, place, site_count, 1, &nearest);
      if (nearest.distance > farthest.distance) farthest = nearest, picks[i] = k;
    }
  }
  points_pick(&probes, &tried, picks, count, cov->columns);
  return probes;
}
