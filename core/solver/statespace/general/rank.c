#include "solver/statespace/general/rank.h"

#include "solver/statespace/general/system.h"

bool has_harmonics(const problem *p) {
  const covariance *cov = p->workers.cov;
  bool any = false;
  for (size_t i = 0; i < cov->leaf_count; i++) any |= cov->leaves[i]->def->harmonics != NULL;
  return any;
}

static bool drifts(const cov_mode *m) {
  return m->kind == COV_MODE_MATERN || m->kind == COV_MODE_WALK ||
         (m->kind == COV_MODE_OSCILLATOR && m->damping > 0);
}

size_t rank_of_harmonics(const problem *p) {
  SCRATCH(scratch);
  linear_system s;
  if (!has_harmonics(p) || system_find(&s, p->workers.cov, false, &scratch, NULL) != COV_OK)
    return 0;
  for (size_t i = 0; i < s.form.part_count; i++)
    if (drifts(&s.form.parts[i].mode.is)) return 0;
  return s.size;
}
