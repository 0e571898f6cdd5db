/* Where an inducing point may go. The variational bound holds wherever the kernel is valid. */
#include "fit/constants.h"
#include "fit/move_inducing.h"
#include "kernel/functional/mix.h"

static bool is_continuous(const cov_model *m, size_t index) {
  const covariance *cov = &m->kernel;
  if (index >= cov->width || m->spec.variables[index].levels || globe_has(cov->globe, index))
    return false;
  for (const derivation *d = cov->derivations; d < cov->derivations + cov->derivation_count; d++)
    if (derivation_depends_on(d, index)) return false;
  return true;
}

static movable_range extent_of(const double *x, size_t count) {
  movable_range f = {0, x[0], x[0]};
  for (size_t i = 1; i < count; i++) {
    f.low = fmin(f.low, x[i]);
    f.high = fmax(f.high, x[i]);
  }
  f.unit = f.high - f.low;
  return f;
}

/* A kernel that is not stationary may be valid only where the data lie, without saying so. */
static void narrow(movable_range *f, const leaf *l, size_t input, movable_range extent) {
  if (l->def->form == COV_PROFILE) {
    f->unit = fmin(f->unit, 1 / l->per_length[input]);
  } else {
    f->unit = fmin(f->unit, extent.unit / INDUCING_REACH);
    if (!(l->def->flags & (COV_STATIONARY | COV_ISOTROPIC))) {
      f->low = fmax(f->low, extent.low);
      f->high = fmin(f->high, extent.high);
    }
  }
  if (!l->def->domain) return;
  cov_domain domain = l->def->domain(&l->setup);
  f->low = fmax(f->low, domain.min);
  f->high = fmin(f->high, domain.max);
  if (domain.integer) f->unit = 0;
}

static movable_range movable_range_of(const cov_model *m, size_t index) {
  const covariance *cov = &m->kernel;
  movable_range extent = extent_of(column(&m->problem.x, index), model_rows(m));
  /* An input that hardly matters has a huge length. Points that strayed so far along it would keep
   * it from ever mattering, so their unit of movement is limited. */
  movable_range f = {INDUCING_REACH * extent.unit, -INFINITY, INFINITY};
  bool seen = false;
  for (size_t k = 0; k < cov->leaf_count; k++)
    for (size_t i = 0; i < cov->leaves[k]->setup.inputs; i++) {
      if (cov->leaves[k]->columns[i] != index) continue;
      narrow(&f, cov->leaves[k], i, extent);
      seen = true;
    }
  return seen && isfinite(f.unit) ? f : (movable_range){0};
}

void find_movable_ranges(const cov_model *m, movable_range *columns) {
  /* The gradient for the points does not reach through a mix. */
  bool may_move = !covariance_has_mix(&m->kernel);
  for (size_t c = 0; c < m->kernel.columns; c++)
    columns[c] = may_move && is_continuous(m, c) ? movable_range_of(m, c) : (movable_range){0};
}
