/* The derivatives of a plugin that gives only its value. */
#include "base/differences.h"
#include "kernel/evaluate.h"

#include <string.h>

/* The batch again, with one parameter or with the distances changed. */
typedef struct variation {
  const covariance *cov;
  const leaf *leaf;
  const cov_batch *batch;
  evaluator *e;
  size_t slot;
  double *p, *r2;
} variation;

static void evaluate_into(const variation *v, const cov_setup *setup, const double *r2,
                          double *values) {
  cov_batch call = *v->batch;
  call.r2 = r2;
  call.value = values;
  v->leaf->def->evaluate(setup, &call);
}

/* Preparing may be slow, so each state is kept for the batches to come. */
static const void *state_for(const variation *v, const cov_setup *setup, size_t place) {
  evaluator *e = v->e;
  if (!e->states) e->states = NEW(&e->memory, void **, v->cov->leaf_count);
  if (!e->states) return NULL;
  void ***states = &e->states[v->leaf->index];
  if (!*states) *states = NEW(&e->memory, void *, v->leaf->slot_count *DIFFERENCE_POINTS);
  if (!*states) return NULL;
  void **state = &(*states)[v->slot * DIFFERENCE_POINTS + place];
  if (!*state) *state = v->leaf->def->prepare(setup);
  return *state;
}

static cov_status vary_parameter(void *context, double x, size_t place, double *values) {
  const variation *v = context;
  cov_setup setup = v->leaf->setup;
  memcpy(v->p, setup.p, v->leaf->slot_count * sizeof *v->p);
  v->p[v->slot] = x;
  setup.p = v->p;
  setup.state = NULL;
  if (v->leaf->def->prepare) {
    setup.state = state_for(v, &setup, place);
    if (!setup.state) return COV_NO_MEMORY;
  }
  evaluate_into(v, &setup, v->batch->r2, values);
  return COV_OK;
}

COV_VECTOR static void stretch(const cov_batch *batch, double factor, double *r2) {
  COV_EACH (j, batch) r2[j] = factor * batch->r2[j];
}

static cov_status vary_distance(void *context, double x, size_t place, double *values) {
  (void)place;
  const variation *v = context;
  stretch(v->batch, x, v->r2);
  evaluate_into(v, &v->leaf->setup, v->r2, values);
  return COV_OK;
}

COV_VECTOR static void divide_by_r2(const cov_batch *batch) {
  COV_EACH (j, batch) batch->slope[j] /= batch->r2[j];
}

COV_VECTOR static double largest_coordinate(const cov_batch *batch, size_t inputs) {
  double largest = 0;
  for (size_t i = 0; i < inputs; i++)
    for (size_t j = 0; j < batch->count; j++)
      largest = fmax(largest, fmax(fabs(batch->a[i][j]), fabs(batch->b[i][j])));
  return largest;
}

/* How large the inputs' units are. Prepared states serve every batch, so with those the answer
 * must not depend on the batch, and the kernel's own lengths give it. */
static double input_scale(const leaf *l, const cov_batch *batch) {
  if (batch->a && !l->def->prepare) return largest_coordinate(batch, l->setup.inputs);
  double longest = 0;
  for (size_t k = 0; k < l->slot_count; k++)
    if (l->slot_defs[k]->role == COV_ROLE_LENGTH || l->slot_defs[k]->role == COV_ROLE_PERIOD)
      longest = fmax(longest, fabs(l->p[k]));
  return longest;
}

/* A value near 0 says nothing of the scale on which a position, offset or shape acts. */
static double step_scale(const leaf *l, size_t slot, const cov_batch *batch) {
  const cov_param_def *def = l->slot_defs[slot];
  double size = fabs(l->p[slot]), usual = 0;
  if (role_length_power(def->role) != 0 || def->role == COV_ROLE_PERIOD) usual = size;
  if (def->role == COV_ROLE_POSITION) usual = input_scale(l, batch);
  if (def->role == COV_ROLE_DOT) usual = square(input_scale(l, batch));
  if (usual == 0) usual = def->initial != 0 ? fabs(def->initial) : 1;
  return fmax(size, usual);
}

void leaf_differentiate(const covariance *cov, const leaf *l, const cov_batch *batch, cov_row *work,
                        evaluator *e) {
  variation v = {cov, l, batch, e, .r2 = work[5], .p = work[6]};
  differences d = {.context = &v, .at_x = batch->value, .count = batch->count, .work = work[0]};
  for (v.slot = 0; v.slot < l->slot_count; v.slot++) {
    if (l->slots[v.slot] == NO_PARAM || cov->params->list[l->slots[v.slot]].spec.fixed) continue;
    const cov_param_def *def = l->slot_defs[v.slot];
    d.evaluate = vary_parameter;
    d.x = l->p[v.slot];
    d.min = def->min;
    d.max = def->max;
    d.scale = step_scale(l, v.slot, batch);
    e->failed |= differentiate(&d, batch->dp[v.slot]) != COV_OK;
  }
  if (l->def->form != COV_PROFILE) return;
  d.evaluate = vary_distance;
  d.x = d.scale = 1;
  d.min = 0;
  d.max = INFINITY;
  differentiate(&d, batch->slope);
  divide_by_r2(batch);
}

bool evaluator_finish(const covariance *cov, evaluator *e) {
  for (size_t i = 0; e->states && i < cov->leaf_count; i++) {
    const leaf *l = cov->leaves[i];
    for (size_t k = 0; e->states[i] && k < l->slot_count * DIFFERENCE_POINTS; k++)
      if (e->states[i][k] && l->def->release) l->def->release(e->states[i][k]);
  }
  bool succeeded = !e->failed;
  arena_free(&e->memory);
  e->states = NULL;
  e->failed = false;
  return succeeded;
}
