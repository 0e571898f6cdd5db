/* A new time splits a step in two. Let the first part have B and Q, and the second C. With the
 * smoothed state x and filtered covariance P of the row before, and the l and N of the row after,
 *
 *   mean = B x + Q C' l,   covariance = S - S C' N C S,   where S = B P B' + Q. */
#include "solver/statespace/posterior.h"

/* Vectors for each point of a strip, with h the weights of the terms. */
typedef struct split {
  size_t count, after[STEPS]; /* the first row that is later than the point */
  strip *back;                /* B' h */
  strip *fresh, *spread;      /* Q h and S h, and later C times them */
  strip *work;
} split;

/* All the bisections advance together, so that their waits for memory overlap. */
static inline void find_rows_after(const series *x, const double *time, split *p) {
  for (size_t j = 0; j < p->count; j++) p->after[j] = 0;
  for (size_t span = x->count; span > 0; span /= 2)
    for (size_t j = 0; j < p->count; j++)
      p->after[j] += (span - span / 2) * (x->time[p->after[j] + span / 2] <= time[j]);
}

static void move_to(const series *x, stepper *s, const split *p, const double *time, bool onwards) {
  for (size_t j = 0; j < padded(p->count); j++) {
    size_t point = smaller(j, p->count - 1), after = p->after[point];
    bool beyond = after == (onwards ? x->count : 0);
    s->end[j] = onwards && !beyond ? x->time[after] : time[point];
    s->length[j] = beyond ? INFINITY : s->end[j] - (onwards ? time[point] : x->time[after - 1]);
  }
  stepper_move(s, (intervals){s->length, s->end, p->count}, onwards ? ONLY_B : B_AND_Q);
}

/* out = B x, or out += B x */
static inline void apply(const stepper *s, const strip *x, bool adding, strip *out) {
  const shape *sh = &s->shape;
  for (size_t i = 0; i < sh->size; i++)
    for (size_t k = sh->start[i]; k < row_end(sh, i); k++)
      strip_term(out[i], !adding && k == sh->start[i], 1, entry(s->walk.b, i, k), x[k],
                 s->walk.count);
}

static inline void carry_on(const stepper *s, strip *x, strip *work) {
  apply(s, x, false, work);
  for (size_t i = 0; i < s->shape.size; i++) strip_scale(x[i], 1, work[i], s->walk.count);
}

static inline void project(const stepper *s, const double *h, const split *p) {
  const shape *sh = &s->shape;
  for (size_t i = 0; i < sh->size; i++) {
    strip_fill(p->back[i], 0, p->count);
    strip_fill(p->fresh[i], 0, p->count);
  }
  for (size_t i = 0; i < sh->size; i++)
    for (size_t k = 0; h[i] != 0 && k < sh->size; k++) {
      if (k >= sh->start[i] && k < row_end(sh, i))
        strip_add(p->back[k], h[i], entry(s->walk.b, i, k), p->count);
      if (i == 0 || k == 0 || sh->start[i] == sh->start[k])
        strip_add(p->fresh[k], h[i], either_entry(s->walk.q, i, k), p->count);
    }
}

/* Finds S h, and the variance h' S h given the rows before. */
static inline void find_spread(const series *x, const stepper *s, const double *h, const split *p,
                               double *variance) {
  size_t size = s->shape.size;
  double filtered[triangle(size)];
  for (size_t i = 0; i < size; i++) strip_fill(p->work[i], 0, p->count);
  for (size_t j = 0; j < p->count; j++) {
    if (p->after[j] == 0) continue;
    series_filtered(x, size, p->after[j] - 1, filtered);
    for (size_t i = 0; i < size; i++)
      for (size_t k = 0; k < size; k++) p->work[i][j] += filtered[packed(i, k)] * p->back[k][j];
  }
  for (size_t i = 0; i < size; i++) strip_scale(p->spread[i], 1, p->fresh[i], p->count);
  apply(s, p->work, true, p->spread);
  strip_fill(variance, 0, p->count);
  for (size_t i = 0; i < size; i++) strip_add(variance, h[i], p->spread[i], p->count);
}

static double mean_at(const series *x, size_t size, const smoothing *known, size_t vector,
                      const split *p, size_t j) {
  size_t after = p->after[j], offset = vector * size * strips_for(x->count);
  double sum = 0;
  for (size_t i = 0; after > 0 && i < size; i++)
    sum += p->back[i][j] *
           strips_at(known->states + offset, size, after - 1)[i][(after - 1) % STEPS + 1];
  for (size_t i = 0; after < x->count && i < size; i++)
    sum += p->fresh[i][j] * strips_at(known->adjoints + offset, size, after)[i][after % STEPS];
  return sum;
}

/* The part of the variance that the rows after explain. */
static double later_part(const series *x, size_t size, const smoothing *known, const split *p,
                         size_t j) {
  if (p->after[j] == x->count) return 0;
  const strip *root = strips_at(known->roots, triangle(size), p->after[j]);
  double sum = 0;
  for (size_t i = 0; i < size; i++) {
    double along = 0;
    for (size_t k = 0; k < (x->indefinite ? size : i + 1); k++)
      along += root[packed(i, k)][p->after[j] % STEPS] * p->spread[k][j];
    sum += along * (x->indefinite ? p->spread[i][j] : along);
  }
  return sum;
}

COV_VECTOR static void strip_marginals(const series *x, stepper *s, const smoothing *known,
                                       query at, double *products, double *explained) {
  size_t size = s->shape.size;
  split p;
  p.count = at.count;
  p.back = s->free, p.fresh = p.back + size, p.spread = p.fresh + size, p.work = p.spread + size;
  double h[MOST_STATES], *variance = p.work[size], *prior = p.work[size + 1];
  weights_of_terms(s, at.terms, h);
  find_rows_after(x, at.time, &p);
  move_to(x, s, &p, at.time, false);
  project(s, h, &p);
  if (explained) {
    prior_variance(s, at.terms, s->steps, prior);
    find_spread(x, s, h, &p, variance);
  }
  move_to(x, s, &p, at.time, true);
  carry_on(s, p.fresh, p.work);
  if (explained) carry_on(s, p.spread, p.work);
  for (size_t j = 0; j < at.count; j++) {
    for (size_t k = 0; k < known->count; k++)
      products[j * known->count + k] = mean_at(x, size, known, k, &p, j);
    if (!explained) continue;
    double most = x->indefinite ? INFINITY : prior[j];
    explained[j] = prior[j] - clamp(variance[j] - later_part(x, size, known, &p, j), 0, most);
  }
}

void posterior_marginals(const series *x, stepper *s, const smoothing *known, query at,
                         double *products, double *explained) {
  for (size_t first = 0; first < at.count; first += STEPS)
    strip_marginals(x, s, known,
                    (query){at.terms, at.time + first, smaller(STEPS, at.count - first)},
                    products + first * known->count, explained ? explained + first : NULL);
}
