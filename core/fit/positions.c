/* The starts for a changepoint, or any other parameter that is a place among the inputs. */
#include "fit/multistart_state.h"

static void narrow_change(multistart *s, size_t position) {
  const param_range *ranges = s->scales->ranges;
  for (size_t i = 0; i < param_count(s); i++)
    if (ranges[i].leaf == ranges[position].leaf && length_power(s, i) == 1)
      s->values[i] = ranges[i].finest / 2;
}

/* A kernel on one side may have shrunk to nothing while the change was elsewhere. So each is drawn
 * again, with the change made narrow. */
static cov_status redraw_sides(multistart *s, size_t position, cov_error *error) {
  const covariance *kernel = &fitted_model(s)->kernel;
  const param_range *ranges = s->scales->ranges;
  size_t first = s->pool->count;
  for (size_t k = 0; k < smaller(kernel->leaf_count, MOST_TERMS_VARIED); k++) {
    const leaf *l = kernel->leaves[k];
    for (int draw = 0; l->variance != NO_PARAM && draw < DRAWS_OF_A_SIDE; draw++) {
      load_incumbent(s);
      narrow_change(s, position);
      for (size_t i = 0; i < param_count(s); i++) s->kept[i] = s->given[i] || ranges[i].leaf != l;
      TRY(add_proposal(s, (proposal){s->generator, s->kept}, error));
    }
  }
  return race(s, first, larger(CHALLENGERS, affordable_starts(s)), CHALLENGERS, error);
}

/* A sharp change has a maximum between almost any two rows, so places along the data are tried,
 * each with the incumbent's width and with a narrow one. */
cov_status scan_positions(multistart *s, cov_error *error) {
  const param_range *ranges = s->scales->ranges;
  for (size_t i = 0; s->workers.cost <= CHEAP_EVALUATION && i < param_count(s); i++) {
    if (s->given[i] || ranges[i].use != USE_KERNEL || param_of(s, i)->def.role != COV_ROLE_POSITION)
      continue;
    size_t first = s->pool->count;
    double step = (ranges[i].widest - ranges[i].finest) / POSITIONS_TRIED;
    for (int k = 0; k < POSITIONS_TRIED; k++) {
      load_incumbent(s);
      s->values[i] = ranges[i].finest + (k + gsl_rng_uniform(s->generator)) * step;
      TRY(pool_add(s->pool, s->values, error));
      narrow_change(s, i);
      TRY(pool_add(s->pool, s->values, error));
    }
    size_t stepped = larger(SCANNED_STEPPED, affordable_starts(s));
    TRY(race(s, first, stepped, SCANNED_FINISHED, error));
    TRY(redraw_sides(s, i, error));
  }
  return COV_OK;
}
