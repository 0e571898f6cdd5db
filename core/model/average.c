/* Keeping the sets of parameters, which are chosen once and under a lock. */
#include "model/average.h"
#include "model/inducing.h"

#include <string.h>

const char *cov_averaging_name(cov_averaging outcome) {
  static const char *const names[] = {"off", "used", "negligible", "too costly", "failed"};
  return outcome <= COV_AVERAGING_FAILED ? names[outcome] : NULL;
}

void average_detach(cov_model *m) {
  average *a = m->average;
  if (!a) return;
  m->average = NULL;
  for (size_t k = 0; k < MOST_SETS; k++) cov_model_free(a->members[k]);
  pthread_mutex_destroy(&a->lock);
  arena_free(&a->memory);
}

cov_status average_attach(cov_model *m, value_rows maxima, set_chooser *choose, cov_average chosen,
                          cov_error *error) {
  SCRATCH(memory);
  size_t row = m->params.count * sizeof(double);
  average *a = NEW(&memory, average, 1);
  maxima.values = arena_copy(&memory, maxima.values, maxima.count, row);
  chosen.values = arena_copy(&memory, chosen.values, chosen.count, row);
  chosen.weights = arena_copy(&memory, chosen.weights, chosen.count, sizeof(double));
  if (memory.failed) return OUT_OF_MEMORY(error);
  *a = (average){memory, maxima, .choose = choose, .chosen = chosen, .sharers = 1};
  memory = (arena){0};
  pthread_mutex_init(&a->lock, NULL);
  average_detach(m);
  m->average = a;
  return COV_OK;
}

/* The engine moves a model to other values for a while, and moves copies of it for good. */
static average *average_of(const cov_model *m) {
  average *a = m->average;
  size_t row = m->params.count * sizeof(double);
  return a && !m->composite && memcmp(a->maxima.values, m->params.values, row) == 0 ? a : NULL;
}

cov_status average_copy(const cov_model *from, cov_model *to, cov_error *error) {
  average *a = average_of(from);
  if (!a) return COV_OK;
  pthread_mutex_lock(&a->lock);
  cov_status status = average_attach(to, a->maxima, a->choose, a->chosen, error);
  pthread_mutex_unlock(&a->lock);
  if (status == COV_OK) to->average->sharers = a->sharers;
  return status;
}

void average_share_budget(cov_model *whole) {
  const composite *c = whole->composite;
  for (size_t k = 0; c && k < c->count; k++)
    if (c->parts[k]->average) c->parts[k]->average->sharers = c->count;
}

size_t average_bytes(const cov_model *m) {
  average *a = m->average;
  /* While another call is choosing the sets, they are not yet counted. */
  if (!a || pthread_mutex_trylock(&a->lock) != 0) return 0;
  size_t bytes = a->memory.bytes;
  for (size_t k = 0; k < MOST_SETS && a->members[k]; k++) bytes += cov_model_bytes(a->members[k]);
  pthread_mutex_unlock(&a->lock);
  return bytes;
}

cov_status model_at_values(const cov_model *m, const double *values, cov_model **copy,
                           cov_error *error) {
  /* After this, no other thread's prediction will write to the columns. */
  TRY(model_reach(m, NOTHING_KNOWN, false, error));
  SCOPED(model_release) cov_model *made = NULL;
  TRY(model_subset(m, NULL, model_rows(m), &made, error));
  TRY(model_set_inducing(made, &m->problem.inducing, error));
  model_set_values(made, values);
  *copy = made;
  made = NULL;
  return COV_OK;
}

static bool owner_goes_on(void *owner, const cov_progress *progress) {
  return cov_model_poll(owner, *progress, NULL) == COV_OK;
}

/* After an interruption, the next call starts again. */
static cov_status complete(const cov_model *m, average *a, bool with_members, cov_error *error) {
  if (a->choose) TRY(a->choose(m, a->maxima, &a->memory, &a->chosen, error));
  a->choose = NULL;
  for (size_t k = 0; with_members && k < a->chosen.count; k++) {
    if (a->members[k]) continue;
    TRY(model_at_values(m, a->chosen.values + k * m->params.count, &a->members[k], error));
    a->members[k]->averaged_in = m;
    cov_model_monitor(a->members[k], (cov_monitor){owner_goes_on, (cov_model *)m});
  }
  return COV_OK;
}

static cov_status complete_once(const cov_model *m, average *a, bool with_members,
                                cov_error *error) {
  pthread_mutex_lock(&a->lock);
  cov_status status = complete(m, a, with_members, error);
  pthread_mutex_unlock(&a->lock);
  return status;
}

cov_status average_for(const cov_model *m, cov_query query, const average **sets,
                       cov_error *error) {
  average *a = query.no_average || query.count == 0 ? NULL : average_of(m);
  if (a) TRY(complete_once(m, a, true, error));
  *sets = a && a->chosen.count ? a : NULL;
  return COV_OK;
}

cov_status cov_model_average(const cov_model *model, cov_average *found, cov_error *error) {
  *found = (cov_average){COV_AVERAGING_OFF, NAN};
  for (size_t k = 0; model->composite && k < model->composite->count; k++) {
    cov_average part;
    TRY(cov_model_average(model->composite->parts[k], &part, error));
    if (found->outcome != COV_AVERAGING_USED && part.outcome) found->outcome = part.outcome;
  }
  average *a = average_of(model);
  if (!a) return COV_OK;
  TRY(complete_once(model, a, false, error));
  *found = a->chosen;
  return COV_OK;
}
