#include "fit/mcmc/nuts.h"

#include "fit/maximise.h"

#include <string.h>

static site site_new(size_t size, arena *memory) {
  return (site){NUMBERS(memory, size), NUMBERS(memory, size)};
}

static subtree stretch_new(size_t size, arena *memory) {
  return (subtree){NUMBERS(memory, size), NUMBERS(memory, size), NUMBERS(memory, size),
                   site_new(size, memory)};
}

nuts nuts_new(target *t, gsl_rng *generator, arena *memory) {
  size_t size = t->size;
  nuts s = {.target = t,
            .generator = generator,
            .shape = NUMBERS(memory, size * size),
            .most_doublings = MOST_DOUBLINGS,
            .now = site_new(size, memory),
            .path = stretch_new(size, memory)};
  for (int i = 0; i < 2; i++)
    s.ends[i] = (phase_point){site_new(size, memory), NUMBERS(memory, size)};
  for (int i = 0; i < MOST_DOUBLINGS; i++) s.parts[i] = stretch_new(size, memory);
  return s;
}

static void copy(const nuts *s, double *to, const double *from) {
  memcpy(to, from, s->target->size * sizeof *to);
}

static void copy_site(const nuts *s, site *to, const site *from) {
  copy(s, to->u, from->u);
  copy(s, to->gradient, from->gradient);
  to->density = from->density;
}

static double energy_of(const nuts *s, const phase_point *w) {
  return dot(w->momentum, w->momentum, s->target->size) / 2 - w->at.density;
}

static void begin_stretch(const nuts *s, subtree *out, const phase_point *w) {
  copy(s, out->first, w->momentum);
  copy(s, out->last, w->momentum);
  copy(s, out->sum, w->momentum);
  copy_site(s, &out->chosen, &w->at);
  out->log_weight = s->energy - energy_of(s, w);
}

static void kick(const nuts *s, phase_point *w, double time) {
  size_t size = s->target->size;
  for (size_t k = 0; k < size; k++)
    add_scaled(w->momentum, time * w->at.gradient[k], s->shape + k * size, k + 1);
}

/* One leapfrog step. `*sound` is cleared if the path must end without it. */
static cov_status leapfrog(nuts *s, phase_point *w, double time, subtree *out, bool *sound,
                           cov_error *error) {
  const double hopeless_energy = 1000;
  size_t size = s->target->size;
  s->leapfrogs++;
  kick(s, w, time / 2);
  for (size_t k = 0; k < size; k++)
    w->at.u[k] += time * dot(s->shape + k * size, w->momentum, k + 1);
  cov_status status = target_density(s->target, w->at.u, &w->at.density, w->at.gradient, error);
  if (status != COV_OK) {
    *sound = false;
    s->ending = REJECTED;
    return is_bad_point(status) ? COV_OK : status;
  }
  kick(s, w, time / 2);
  begin_stretch(s, out, w);
  *sound = out->log_weight > -hopeless_energy;
  if (*sound)
    s->acceptance += exp(fmin(0, out->log_weight));
  else
    s->ending = DIVERGED;
  return COV_OK;
}

/* The no-U-turn criterion: whether the momenta at both ends still point along a + b. */
static bool has_no_u_turn(const nuts *s, const double *first, const double *last, const double *a,
                          const double *b) {
  size_t size = s->target->size;
  return dot(first, a, size) + dot(first, b, size) > 0 &&
         dot(last, a, size) + dot(last, b, size) > 0;
}

/* Appends the subtree b to a, and returns false at a U-turn. One can hide at the seam, so each half
 * is also tested with the nearest point of the other. */
static bool join(nuts *s, subtree *a, const subtree *b, bool favour_new) {
  bool opens = has_no_u_turn(s, a->first, b->last, a->sum, b->sum) &&
               has_no_u_turn(s, a->first, b->first, a->sum, b->first) &&
               has_no_u_turn(s, a->last, b->last, a->last, b->sum);
  double both =
      fmax(a->log_weight, b->log_weight) + log1p(exp(-fabs(a->log_weight - b->log_weight)));
  if (gsl_rng_uniform(s->generator) < exp(b->log_weight - (favour_new ? a->log_weight : both)))
    copy_site(s, &a->chosen, &b->chosen);
  a->log_weight = both;
  add_scaled(a->sum, 1, b->sum, s->target->size);
  copy(s, a->last, b->last);
  return opens;
}

/* Builds a subtree of 2^depth leapfrog steps, unless a part of it makes a U-turn or diverges. */
static cov_status extend(nuts *s, phase_point *w, double time, int depth, subtree *out, bool *sound,
                         cov_error *error) {
  if (depth == 0) return leapfrog(s, w, time, out, sound, error);
  subtree *second = &s->parts[depth - 1];
  TRY(extend(s, w, time, depth - 1, out, sound, error));
  if (*sound) TRY(extend(s, w, time, depth - 1, second, sound, error));
  if (*sound) *sound = join(s, out, second, false);
  return COV_OK;
}

cov_status nuts_advance(nuts *s, cov_error *error) {
  for (size_t k = 0; k < s->target->size; k++)
    s->ends[0].momentum[k] = s->ends[1].momentum[k] = gsl_ran_gaussian_ziggurat(s->generator, 1);
  for (int i = 0; i < 2; i++) copy_site(s, &s->ends[i].at, &s->now);
  s->energy = energy_of(s, &s->ends[0]);
  s->ending = TURNED;
  s->acceptance = 0;
  s->leapfrogs = 0;
  begin_stretch(s, &s->path, &s->ends[0]);
  bool going = true;
  for (int depth = 0; going && depth < s->most_doublings; depth++) {
    bool forwards = gsl_rng_uniform_int(s->generator, 2);
    copy(s, s->path.first, s->ends[!forwards].momentum);
    copy(s, s->path.last, s->ends[forwards].momentum);
    subtree *added = &s->parts[depth];
    TRY(extend(s, &s->ends[forwards], forwards ? s->step : -s->step, depth, added, &going, error));
    if (going) going = join(s, &s->path, added, true);
  }
  if (going) s->ending = CUT_SHORT;
  copy_site(s, &s->now, &s->path.chosen);
  return COV_OK;
}
