/* With adjoints l and smoothed states x, the evidence changes with one step's matrices by
 *
 *   (l l' - N) / 2 for Q,   and   l x' - N B P for B,
 *
 * where x and the filtered covariance P are those before the step. The term in x needs a second
 * pass, forwards. Neither pass depends on how many parameters there are. */
#include "solver/statespace/gradient.h"

#include <string.h>

/* Twice the derivative for Q, and the derivative for B, where each has entries. */
typedef struct weights {
  matrices b, q;
} weights;

static inline bool q_has(const shape *sh, size_t i, size_t k) {
  return k == 0 || k >= sh->start[i];
}

/* Undoes the change of state, so that each block's corner holds the weights for its own A and Q. */
static inline void part_blocks(const stepper *s, weights w) {
  size_t count = s->walk.count;
  for (const block *b = s->blocks + 1; b < s->blocks + s->block_count; b++) {
    size_t head = b->first;
    for (size_t row = 0; row < s->blocks->size; row++)
      strip_add(entry(w.b, row, 0), -1, entry(w.b, row, head), count);
    for (size_t i = head; i < head + b->size; i++) {
      strip_add(entry(w.b, head, i), 1, entry(w.b, 0, i), count);
      if (w.q.data) strip_add(entry(w.q, i, head), i == head ? 2 : 1, entry(w.q, i, 0), count);
    }
    if (w.q.data) strip_add(entry(w.q, head, head), 1, entry(w.q, 0, 0), count);
  }
}

/* The sum over a block and the steps of w.b .* a + scale w.q .* q / 2. Either may be null. */
static inline double weigh(weights w, transition by, double scale, size_t size, size_t count) {
  _Alignas(64) strip total;
  bool first = true;
  for (size_t i = 0; i < size; i++) {
    for (size_t k = 0; by.a.data && k < size; k++, first = false)
      strip_term(total, first, 1, entry(w.b, i, k), entry(by.a, i, k), count);
    for (size_t k = 0; w.q.data && k <= i; k++, first = false)
      strip_term(total, first, i == k ? scale / 2 : scale, entry(w.q, i, k), entry(by.q, i, k),
                 count);
  }
  return first ? 0 : strip_sum(total, count);
}

static inline void add_sensitivities(stepper *s, weights all, sensitivities sums) {
  size_t count = s->walk.count;
  bool with_q = all.q.data;
  part_blocks(s, all);
  for (const block *b = s->blocks; b < s->blocks + s->block_count; b++) {
    weights w = {corner(all.b, b->first), with_q ? corner(all.q, b->first) : all.q};
    double by_variance =
        weigh(w, (transition){.q = corner(s->unit_q, b->first)}, 1, b->size, count);
    for (size_t i = 0; i < b->count; i++) {
      sums[b->parts[i]][BY_VARIANCE] += by_variance * block_variance(s->form, b, i);
      for (mode_field field = BY_LOG_RATE; field < FIELDS; field++) {
        if (!s->form->parts[b->parts[i]].varies[field]) continue;
        block_slope(s, b, i, field, with_q);
        sums[b->parts[i]][field] +=
            weigh(w, s->slope, block_variance(s->form, b, SIZE_MAX), b->size, count);
      }
    }
  }
}

/* The filtered covariance before each step of the strip. */
static inline void find_filtered(const series *x, const stepper *s, size_t first, strip *out) {
  const walk *w = &s->walk;
  size_t size = s->shape.size;
  const strip *predicted = strips_at(x->predicted, triangle(size), first);
  double before[triangle(size)];
  if (first > 0) series_filtered(x, size, first - 1, before);
  for (size_t i = 0; i < size; i++)
    for (size_t k = 0; k <= i; k++) {
      const double *p = predicted[packed(i, k)], *gain = w->gain[i], *with = predicted[triangle(k)];
      double *to = out[packed(i, k)];
      to[0] = first > 0 ? before[packed(i, k)] : 0;
      if (k == 0)
        strip_term(to + 1, true, 1, p, w->kept, w->count);
      else
        EACH_STEP (j, w->count) to[j + 1] = p[j] - gain[j] * with[j];
    }
}

/* Sets the weights to -N B P and -N. */
static inline void weigh_trace(const stepper *s, const strip *information, const strip *filtered,
                               matrices moved, weights out) {
  const shape *sh = &s->shape;
  size_t count = s->walk.count;
  for (size_t i = 0; i < sh->size; i++)
    for (size_t k = 0; k < sh->size; k++)
      for (size_t l = sh->start[i]; l < row_end(sh, i); l++)
        strip_term(entry(moved, i, k), l == sh->start[i], 1, entry(s->walk.b, i, l),
                   filtered[packed(l, k)], count);
  for (size_t i = 0; i < sh->size; i++) {
    for (size_t k = sh->start[i]; k < row_end(sh, i); k++)
      for (size_t l = 0; l < sh->size; l++)
        strip_term(entry(out.b, i, k), l == 0, -1, information[packed(i, l)], entry(moved, l, k),
                   count);
    for (size_t k = 0; k <= i; k++)
      if (q_has(sh, i, k)) strip_scale(entry(out.q, i, k), -1, information[packed(i, k)], count);
  }
}

COV_VECTOR static void contract_backwards(const series *x, stepper *s, const double *u,
                                          strip *adjoints, double *diagonal, sensitivities sums) {
  const shape *sh = &s->shape;
  size_t size = sh->size, area = size * size;
  weights w = {{s->free, size}, {s->free + area, size}};
  strip *information = s->free + 2 * area, *filtered = s->free + 3 * area;
  double adjoint[MOST_STATES] = {0}, carried[triangle(size)];
  memset(carried, 0, sizeof carried);
  BACKWARDS (first, x) {
    size_t count = series_enter(x, s, first, B_AND_UNIT_Q);
    if (diagonal) {
      expect_values(s, diagonal);
      series_find_gains(x, s, first);
      s->run->inform(&s->walk, carried, information, diagonal + first);
      find_filtered(x, s, first, filtered);
      weigh_trace(s, information, filtered, s->slope.a, w);
    } else
      memset(w.b.data, 0, area * sizeof(strip));
    if (u) {
      strip *l = strips_at(adjoints, size, first);
      expect_values(s, u);
      expect_strips(s, adjoints, size);
      strip_adjoints(s, u + first, adjoint, l);
      for (size_t i = 0; i < size; i++)
        for (size_t k = 0; k <= i; k++)
          if (q_has(sh, i, k)) strip_term(entry(w.q, i, k), !diagonal, 1, l[i], l[k], count);
    }
    add_sensitivities(s, w, sums);
  }
}

COV_VECTOR static void contract_forwards(const series *x, stepper *s, strip *adjoints,
                                         sensitivities sums) {
  const shape *sh = &s->shape;
  weights w = {{s->free, sh->size}};
  strip *states = s->free + sh->size * sh->size;
  double state[MOST_STATES] = {0};
  FORWARDS (first, x) {
    size_t count = series_enter(x, s, first, B_AND_Q);
    const strip *l = strips_at(adjoints, sh->size, first);
    expect_strips(s, adjoints, sh->size);
    strip_states(s, l, state, states);
    for (size_t i = 0; i < sh->size; i++)
      for (size_t k = sh->start[i]; k < row_end(sh, i); k++)
        strip_term(entry(w.b, i, k), true, 1, l[i], states[k], count);
    add_sensitivities(s, w, sums);
  }
}

void series_contract(const series *x, stepper *s, const double *u, strip *adjoints,
                     double *diagonal, sensitivities sums) {
  contract_backwards(x, s, u, adjoints, diagonal, sums);
  if (u) contract_forwards(x, s, adjoints, sums);
}

/* ---- Products with a derivative of K ----
 *
 * K v is the first smoothed state, so these are the derivatives of the two smoothing passes. */

COV_VECTOR static void vary_adjoints(const series *x, stepper *s, smoothed v, size_t factor,
                                     mode_field field) {
  size_t size = s->shape.size;
  double carried[MOST_STATES] = {0}, *force = *s->free;
  BACKWARDS (first, x) {
    size_t count = series_enter(x, s, first, ONLY_B);
    const strip *l = strips_at(v.adjoints, size, first);
    strip *varied = strips_at(v.work, size, first);
    block_slope(s, s->blocks, factor, field, false);
    /* d A' l acts on the row before, which for the first step is in the next strip to come. */
    double spilt[MOST_STATES];
    for (size_t k = 0; k < size; k++) {
      for (size_t i = 0; i < size; i++)
        strip_term(force, i == 0, 1, entry(s->slope.a, i, k), l[i], count);
      spilt[k] = force[0];
      force[count] = 0;
      memcpy(varied[k], force + 1, count * sizeof *force);
    }
    s->run->pull_back(&s->walk, carried, varied);
    for (size_t k = 0; k < size; k++) carried[k] += spilt[k];
  }
}

COV_VECTOR static void vary_states(const series *x, stepper *s, smoothed v, size_t factor,
                                   mode_field field, double *out) {
  size_t size = s->shape.size;
  bool scaling = field == BY_VARIANCE;
  double carried[MOST_STATES] = {0};
  double scale = block_variance(s->form, s->blocks, scaling ? factor : SIZE_MAX);
  strip *forces = s->free;
  FORWARDS (first, x) {
    size_t count = series_enter(x, s, first, B_AND_Q), place = first / STEPS * size;
    if (!scaling) block_slope(s, s->blocks, factor, field, true);
    matrices dq = scaling ? s->unit_q : s->slope.q;
    for (size_t i = 0; i < size; i++)
      for (size_t k = 0; k < size; k++) {
        strip_term(forces[i], k == 0, scale, either_entry(dq, i, k), v.adjoints[place + k], count);
        if (scaling) continue;
        strip_term(forces[i], false, 1, either_entry(s->walk.q, i, k), v.work[place + k], count);
        strip_term(forces[i], false, 1, entry(s->slope.a, i, k), v.states[place + k], count);
      }
    s->run->push(&s->walk, carried, forces);
    memcpy(out + first, *forces + 1, count * sizeof *out);
  }
}

void series_multiply_slope(const series *x, stepper *s, smoothed v, size_t factor, mode_field field,
                           double *out) {
  if (field != BY_VARIANCE) vary_adjoints(x, s, v, factor, field);
  vary_states(x, s, v, factor, field, out);
}
