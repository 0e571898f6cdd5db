/* Two points are distinct maxima only if a valley parts them: Ursem's hill-valley test. */
#include "fit/multistart_state.h"

#include <string.h>

typedef struct path {
  objective *f;
  double *from, *u;
  double depth; /* of the shallowest dip that counts */
} path;

static cov_status height_at(const path *p, double *value, cov_error *error) {
  cov_status status = objective_value(p->f, p->u, value, error);
  if (status != COV_OK) *value = -INFINITY;
  return is_bad_point(status) ? COV_OK : status;
}

/* A term that is switched off may have any length, and the way up may start from only some. So the
 * path first moves along each coordinate that makes no difference. */
static cov_status slide(const path *p, const optimum *lower, const optimum *higher,
                        cov_error *error) {
  size_t size = p->f->space->size;
  for (size_t k = 0; k < size; k++) {
    bool is_flat = true;
    memcpy(p->u, p->from, size * sizeof *p->u);
    for (int halves = 1; halves <= 2 && is_flat; halves++) {
      double value;
      p->u[k] = p->from[k] + halves * (higher->u[k] - p->from[k]) / 2;
      TRY(height_at(p, &value, error));
      is_flat = fabs(value - lower->value) < p->depth;
    }
    if (is_flat) p->from[k] = higher->u[k];
  }
  return COV_OK;
}

/* Whether the evidence rises, from the end of that flat path, when a term is switched on. */
static cov_status find_way_up(const path *p, const data_scales *s, const optimum *lower,
                              const optimum *higher, bool *found, cov_error *error) {
  const space *sp = p->f->space;
  *found = false;
  for (size_t k = 0; k < sp->size && !*found; k++) {
    bool is_variance = s->ranges[sp->coordinates[k].param].use == USE_VARIANCE;
    memcpy(p->u, p->from, sp->size * sizeof *p->u);
    for (p->u[k] = higher->u[k]; is_variance && p->u[k] > p->from[k] + M_LN10 && !*found;) {
      double value;
      TRY(height_at(p, &value, error));
      *found = value > lower->value + LEAST_RISE;
      p->u[k] -= M_LN10;
    }
  }
  return COV_OK;
}

/* A term that is off may come on only at a length that another term has in the higher point, as
 * when like terms have traded places. So each length that makes no difference is tried at the
 * others. */
static cov_status find_way_by_trading(const path *p, const multistart *s, const optimum *lower,
                                      const optimum *higher, bool *found, cov_error *error) {
  const space *sp = p->f->space;
  for (size_t k = 0; k < sp->size && !*found; k++) {
    const param_range *own = &s->scales->ranges[sp->coordinates[k].param];
    if (length_power(s, sp->coordinates[k].param) != 1 || p->from[k] != higher->u[k]) continue;
    for (size_t j = 0; j < sp->size && !*found; j++) {
      size_t other = sp->coordinates[j].param;
      if (length_power(s, other) != 1 || s->scales->ranges[other].leaf == own->leaf) continue;
      p->from[k] = clamp(higher->u[j], sp->coordinates[k].low, sp->coordinates[k].high);
      TRY(find_way_up(p, s->scales, lower, higher, found, error));
    }
    p->from[k] = higher->u[k];
  }
  return COV_OK;
}

static cov_status find_dip(const path *p, const optimum *lower, const optimum *higher, bool *found,
                           cov_error *error) {
  *found = false;
  for (size_t i = 0; i < sizeof VALLEY_PROBES / sizeof *VALLEY_PROBES && !*found; i++) {
    for (size_t k = 0; k < p->f->space->size; k++)
      p->u[k] = p->from[k] + VALLEY_PROBES[i] * (higher->u[k] - p->from[k]);
    double value;
    TRY(height_at(p, &value, error));
    *found = value < lower->value - p->depth;
  }
  return COV_OK;
}

cov_status merge_ridges(multistart *s, bool may_slide, cov_error *error) {
  pool *maxima = s->pool;
  size_t size = maxima->space->size;
  SCRATCH(scratch);
  path p = {&s->workers.each[0], NUMBERS(&scratch, size), NUMBERS(&scratch, size),
            LEAST_VALLEY + ERROR_OVER_TOLERANCE * s->workers.tolerance};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (optimum *lower = maxima->points; lower < maxima->points + maxima->count; lower++) {
    bool apart = true;
    for (const optimum *higher = maxima->points; higher < lower && apart; higher++) {
      if (isinf(higher->value)) continue;
      memcpy(p.from, lower->u, size * sizeof *p.from);
      TRY(find_dip(&p, lower, higher, &apart, error));
      if (!apart || !may_slide || higher != maxima->points) continue;
      bool rises;
      TRY(slide(&p, lower, higher, error));
      TRY(find_way_up(&p, s->scales, lower, higher, &rises, error));
      TRY(find_way_by_trading(&p, s, lower, higher, &rises, error));
      TRY(find_dip(&p, lower, higher, &apart, error));
      apart &= !rises;
    }
    if (!apart) lower->value = -INFINITY;
  }
  pool_keep_best(maxima, 0, maxima->count);
  return COV_OK;
}
