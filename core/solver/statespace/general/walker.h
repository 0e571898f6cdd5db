/* Steps of a system along rows in order of time. Vectors of states are padded with zeros to the
 * system's width, and so is each row of a matrix. */
#ifndef COVARY_STATESPACE_GENERAL_WALKER_H
#define COVARY_STATESPACE_GENERAL_WALKER_H

#include "solver/statespace/general/system.h"
#include "solver/statespace/stepper.h"

#include <string.h>

/* With P the state's covariance before a row's observation, the factor is made of P h and
 * 1 / (h'P h + noise). */
typedef struct track {
  size_t count, width;
  double before;        /* the time of the row before the first, or -INFINITY */
  double *time, *noise; /* infinite noise marks a row with no observation */
  double *loadings;     /* h */
  double *spreads, *precisions;
} track;

/* The derivatives of a chain's A and Q by a field of one of its modes. */
typedef struct tangent {
  size_t group, factor;
  mode_field field;
  transition slope;
} tangent;

/* What one thread works in. */
typedef struct walker {
  const linear_system *system;
  stepper *steppers; /* for each group's chain */
  tangent *tangents; /* to be found with each strip */
  size_t tangent_count;
  bool stationary; /* so that a step depends on its length alone */

  const track *track;
  needs wanted;
  size_t first;              /* the first row of the present strip */
  unsigned char slot[STEPS]; /* by row, the step that leads to it; those that are alike share one */
  size_t step;               /* the present one */
  /* A's diagonal, and for each distance from it, the entries above and those below. The latter are
   * all 0 before the state `starts[distance]`. */
  double *diagonal, *above, *below;
  size_t starts[MOST_STATES + 1];
  double *work; /* a vector for each state of a chain, and one more */
} walker;

enum { NO_STEP = STEPS };

/* Check the arena afterwards. */
walker walker_new(const linear_system *s, arena *memory);

/* Begins a pass, in either direction. */
static inline void walker_start(walker *w, const track *t, needs wanted) {
  w->track = t;
  w->wanted = wanted;
  w->first = SIZE_MAX;
}

void walker_find_strip(walker *w, size_t first);

static inline double chain_a(const walker *w, size_t g, size_t i, size_t k) {
  return entry(w->steppers[g].walk.b, i, k)[w->step];
}

static inline double chain_q(const walker *w, size_t g, size_t i, size_t k) {
  return either_entry(w->steppers[g].unit_q, i, k)[w->step];
}

static inline void lay_out_step(walker *w) {
  const linear_system *s = w->system;
  for (size_t g = 0; g < s->group_count; g++) {
    const size_t size = s->groups[g].chain.size, count = s->groups[g].copies * size;
    for (size_t i = 0; i < size; i++)
      for (size_t k = 0; k < size; k++) {
        size_t low = smaller(i, k), distance = larger(i, k) - low;
        double *out = (i == k  ? w->diagonal
                       : i < k ? w->above
                               : w->below) +
                      distance * s->width + s->groups[g].first;
        const double value = chain_a(w, g, i, k);
        for (size_t at = low; at < count; at += size) out[at] = value;
      }
  }
}

/* Takes up the step that leads to a row, and says whether any time passes in it. */
static inline bool walker_reach(walker *w, size_t row) {
  if (row / STEPS * STEPS != w->first) walker_find_strip(w, row / STEPS * STEPS);
  size_t step = w->slot[row % STEPS];
  if (step == NO_STEP) return false;
  if (step == w->step) return true;
  w->step = step;
  lay_out_step(w);
  return true;
}

/* ---- Vectors ---- */

/* The mask tells the compiler that no remainder is left. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): k is declared here */
#define EACH_STATE(k, width) EACH (k, (width) & -(size_t)COV_LANES)

static inline double state_dot(size_t width, const double *a, const double *b) {
  return dot(a, b, width & -(size_t)COV_LANES);
}

static inline void state_add(size_t width, double *y, double scale, const double *x) {
  EACH_STATE(k, width) y[k] += scale * x[k];
}

static inline void state_set(size_t width, double *y, double scale, const double *x) {
  EACH_STATE(k, width) y[k] = scale * x[k];
}

typedef enum direction { ONWARDS, BACK } direction;

/* v becomes scale A v, or going back, scale A' v. */
static inline void move_scaled(const walker *w, direction way, double scale, double *v) {
  const size_t width = w->system->width, size = w->system->size, reach = w->system->reach;
  const double *diagonal = w->diagonal;
  double *old = w->work;
  if (reach == 0) {
    EACH_STATE(k, width) v[k] *= scale * diagonal[k];
    return;
  }
  EACH_STATE(k, width) v[k] = diagonal[k] * (old[k] = scale * v[k]);
  for (size_t d = 1; d <= reach; d++) {
    const double *above = (way == ONWARDS ? w->above : w->below) + d * width;
    const double *below = (way == ONWARDS ? w->below : w->above) + d * width;
    const size_t first = w->starts[d], count = size - d - first;
    EACH (k, count) v[first + k] += above[first + k] * old[first + k + d];
    EACH (k, count) v[first + k + d] += below[first + k] * old[first + k];
  }
}

static inline void move_vector(const walker *w, direction way, double *v) {
  move_scaled(w, way, 1, v);
}

/* out += Q v */
static inline void add_disturbed(const walker *w, const double *v, double *out) {
  const linear_system *s = w->system;
  for (size_t index = 0; index < s->group_count; index++) {
    const group *g = &s->groups[index];
    const size_t size = g->chain.size;
    for (size_t i = 0; i < size; i++)
      for (size_t k = 0; k < size; k++) {
        const double q = chain_q(w, index, i, k);
        for (const coupling *c = g->couplings; c < g->couplings + g->coupling_count; c++)
          out[g->first + c->copy * size + i] += q * c->value * v[g->first + c->other * size + k];
      }
  }
}

/* ---- Matrices ---- */

/* The rows of one group's states, X, become a X A', where a is the group's part of A. Going back,
 * they become a' X A. */
static inline void move_rows(const walker *w, direction way, size_t index, double *x) {
  const size_t width = w->system->width, size = w->system->groups[index].chain.size;
  const size_t copies = w->system->groups[index].copies;
  double *old = w->work + width;
  for (size_t c = 0; c < copies; c++, x += size * width) {
    if (size == 1) {
      move_scaled(w, way, chain_a(w, index, 0, 0), x);
      continue;
    }
    state_set(size * width, old, 1, x);
    for (size_t i = 0; i < size; i++) {
      double *row = x + i * width;
      state_set(width, row, way == BACK ? chain_a(w, index, 0, i) : chain_a(w, index, i, 0), old);
      for (size_t k = 1; k < size; k++)
        state_add(width, row, way == BACK ? chain_a(w, index, k, i) : chain_a(w, index, i, k),
                  old + k * width);
    }
    for (size_t i = 0; i < size; i++) move_vector(w, way, x + i * width);
  }
}

/* X becomes A X A', or going back, A' X A. */
static inline void move_matrix(const walker *w, direction way, double *x) {
  const linear_system *s = w->system;
  for (size_t g = 0; g < s->group_count; g++)
    move_rows(w, way, g, x + s->groups[g].first * s->width);
}

/* P becomes A P A' + Q. */
static inline void predict_covariance(const walker *w, double *p) {
  const linear_system *s = w->system;
  move_matrix(w, ONWARDS, p);
  for (size_t index = 0; index < s->group_count; index++) {
    const group *g = &s->groups[index];
    const size_t size = g->chain.size;
    for (size_t i = 0; i < size; i++)
      for (size_t k = 0; k < size; k++) {
        const double q = chain_q(w, index, i, k);
        double *corner = p + (g->first + i) * s->width + g->first + k;
        for (const coupling *c = g->couplings; c < g->couplings + g->coupling_count; c++)
          corner[(c->copy * s->width + c->other) * size] += q * c->value;
      }
  }
}

/* out = X' v, for an X of so many rows. Four at a time, so that `out` is stored less often. */
static inline void combine_rows(size_t width, const double *x, size_t rows, const double *v,
                                double *out) {
  size_t i = 1;
  state_set(width, out, v[0], x);
  for (; i + 4 <= rows; i += 4) {
    const double *row = x + i * width, a = v[i], b = v[i + 1], c = v[i + 2], d = v[i + 3];
    EACH_STATE(k, width)
    out[k] += a * row[k] + b * row[width + k] + c * row[2 * width + k] + d * row[3 * width + k];
  }
  for (; i < rows; i++) state_add(width, out, v[i], x + i * width);
}

/* P becomes the covariance after an observation. */
static inline void observe(const linear_system *s, const double *spread, double precision,
                           double *p) {
  const size_t width = s->width;
  for (size_t i = 0, rows = precision != 0 ? s->size : 0; i < rows; i++)
    state_add(width, p + i * width, -precision * spread[i], spread);
}

/* Takes an error of the filter through a row's observation: e becomes (I - gain h') e. */
static inline void observe_error(const track *t, size_t row, double *e) {
  const size_t width = t->width;
  state_add(width, e, -t->precisions[row] * state_dot(width, t->loadings + row * width, e),
            t->spreads + row * width);
}

#endif
