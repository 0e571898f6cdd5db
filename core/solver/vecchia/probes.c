#include "solver/vecchia/probes.h"

#include "base/random.h"
#include "kernel/levels.h"
#include "kernel/mapping.h"
#include "kernel/tiles.h"
#include "solver/vecchia/constants.h"
#include "solver/vecchia/nearby.h"

static bool reads(const leaf *l, size_t index) {
  for (size_t k = 0; k < l->setup.inputs; k++)
    if (l->columns[k] == index) return true;
  return leaf_maps_from(l, index);
}

static bool measures_distance(const leaf *l) {
  for (size_t k = 0; k < l->slot_count; k++)
    if (role_length_power(l->slot_defs[k]->role) != 0) return true;
  return l->def->form == COV_PROFILE || leaf_has_period(l);
}

/* Which of the probes may leave the rows' own values in a column. */
typedef enum movers { NO_PROBES, HALF_THE_PROBES, ALL_PROBES } movers;

/* Levels have nothing between them, and whole numbers may stand for levels in any kernel that is
 * no profile. Evenly spaced rows may see only a few phases of a period, and the wide sds between
 * those would hide the errors at them. */
static movers find_movers(const covariance *cov, const points *known, size_t index) {
  bool may_be_levels = false, is_measured = false, is_cyclic = false;
  for (size_t i = 0; i < cov->leaf_count; i++) {
    const leaf *l = cov->leaves[i];
    if (!reads(l, index)) continue;
    if (is_on_levels(l->def) || l->def->flags & COV_TAKES_MATRIX) return NO_PROBES;
    may_be_levels |= l->def->form != COV_PROFILE;
    is_measured |= measures_distance(l);
    is_cyclic |= leaf_has_period(l);
  }
  for (size_t r = 0; may_be_levels && r < known->count; r++)
    may_be_levels = column(known, index)[r] == round(column(known, index)[r]);
  if (may_be_levels && !is_measured) return NO_PROBES;
  return may_be_levels || is_cyclic ? HALF_THE_PROBES : ALL_PROBES;
}

/* A point between two on the globe lies under its surface. */
static void lift_to_surface(const covariance *cov, points *probes, size_t probe) {
  double *first = column(probes, cov->width) + probe, radius = 0;
  for (size_t k = 0; k < GLOBE_AXES; k++) radius = hypot(radius, first[k * probes->stride]);
  for (size_t k = 0; radius > 0 && k < GLOBE_AXES; k++)
    first[k * probes->stride] *= EARTH_RADIUS / radius;
  double x = first[0], y = first[probes->stride], z = first[2 * probes->stride];
  /* Formulas read the degrees, so those follow, by the shorter way round. */
  double *lon = column(probes, cov->globe.lon) + probe;
  *lon += remainder(atan2(y, x) / DEGREE - *lon, 360);
  column(probes, cov->globe.lat)[probe] = atan2(z, hypot(x, y)) / DEGREE;
}

/* What mappings read must follow from the moved columns. Where it is not finite, the probes keep
 * that of the sites which they started from. */
static void follow_formulas(const covariance *cov, const sites *s, const size_t *picks,
                            points *moved) {
  points empty = {moved->data, 0, moved->stride};
  for (const derivation *d = cov->derivations; d < cov->derivations + cov->derivation_count; d++) {
    if (!d->formulas || !(d->of_leaf || d->formulas->params)) continue;
    if (mapping_load(d, &empty, (incoming){.rows = moved->count}, NULL) == COV_OK) continue;
    for (size_t c = d->first; c < d->first + d->outputs; c++)
      for (size_t i = 0; i < moved->count; i++)
        if (!isfinite(column(moved, c)[i])) column(moved, c)[i] = column(&s->x, c)[picks[i]];
  }
}

/* Moves a point that is at a site part of the way to another. In few dimensions, every second one
 * goes anywhere in the sites' ranges instead. */
static void move_column(const covariance *cov, const sites *s, const metric *m, size_t index,
                        const size_t *towards, points *moved, gsl_rng *generator) {
  const double golden_ratio = (1 + sqrt(5)) / 2; /* spreads the ways evenly in every prefix */
  movers moving = find_movers(cov, &s->x, index);
  if (moving == NO_PROBES) return;
  const double *known = column(&s->x, index);
  double low = INFINITY, high = -INFINITY, *x = column(moved, index);
  for (size_t r = 0; r < s->x.count; r++) low = fmin(low, known[r]), high = fmax(high, known[r]);
  for (size_t i = 0; i < moved->count; i++) {
    size_t probe = i / PROBE_TRIES;
    if (moving == HALF_THE_PROBES && probe % 2 == 0) continue;
    double way = square(fmod((double)(probe + 1) * golden_ratio, 1)) / 2, to = known[towards[i]];
    if (probe % 2 && m->dims <= FEW_DIMS) way = gsl_rng_uniform(generator), x[i] = low, to = high;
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
    move_column(cov, s, m, c, picks + tries, &tried, generator);
  for (size_t i = 0; cov->globe.present && i < tries; i++) lift_to_surface(cov, &tried, i);
  follow_formulas(cov, s, picks, &tried);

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
