/* A row's h, and its derivatives. It is linear in each factor of a block, so a factor's derivative
 * in its place gives that of the whole. */
#include "kernel/functional/functional.h"
#include "solver/statespace/general/system.h"

#include <string.h>

static size_t level_at(const part *p, const points *rows, size_t row) {
  return (size_t)(ptrdiff_t)column(rows, p->leaf->columns[0])[row] - 1;
}

static const part *mixture_of(const linear_system *s, const group *g) {
  for (size_t i = 0; i < g->loading_count; i++)
    if (s->form.parts[g->loadings[i]].loading == MIXTURE) return &s->form.parts[g->loadings[i]];
  return NULL;
}

/* ---- Which rows have one ---- */

static cov_status find_order(const linear_system *s, const points *rows, size_t *order,
                             cov_error *error) {
  *order = 0;
  for (size_t row = 0; rows->functionals && row < rows->count; row++) {
    const cov_functional *f = &rows->functionals[row];
    if (f->to) return FAIL(error, COV_INVALID, "it takes no observed integrals");
    for (const cov_partial *p = f->partials; p && p < f->partials + f->count; p++) {
      bool along_time = p->potential == 0;
      for (size_t k = 0; k < p->order; k++) along_time &= p->inputs[k] == s->form.column;
      if (!along_time) return FAIL(error, COV_INVALID, "it takes slopes along time alone");
      *order = larger(*order, p->order);
    }
  }
  return COV_OK;
}

cov_status system_serves(const linear_system *s, const points *rows, cov_error *error) {
  size_t order;
  TRY(find_order(s, rows, &order, error));
  for (const group *g = s->groups; g < s->groups + s->group_count; g++)
    if (order + (mixture_of(s, g) != NULL) > g->highest_order)
      return FAIL(error, COV_INVALID, "its states do not hold derivatives of so high an order");
  /* A leaf with a domain has had its rows checked. */
  for (size_t i = 0; i < s->form.part_count; i++) {
    const part *p = &s->form.parts[i];
    for (size_t row = 0; p->loading == LEVELS && !p->leaf->def->domain && row < rows->count;
         row++) {
      double level = column(rows, p->leaf->columns[0])[row];
      if (!(level >= 1 && level <= (double)s->tables[i].members && level == floor(level)))
        return FAIL(error, COV_INVALID, "%s has no state for the level %g", p->leaf->label, level);
    }
  }
  return COV_OK;
}

/* ---- Each loading ---- */

/* What a row is of: the weight of each derivative along time. */
typedef struct observation {
  const points *rows;
  size_t row, orders; /* those from here on have no weight */
  double weights[ORDERS];
} observation;

static inline observation observation_at(const points *rows, size_t row) {
  observation o = {rows, row, 1, {1}};
  const cov_functional *f = functional_at(rows, row);
  if (f->count) o.weights[0] = 0;
  for (size_t k = 0; k < f->count; k++) {
    o.weights[f->partials[k].order] += f->partials[k].weight;
    o.orders = larger(o.orders, f->partials[k].order + 1);
  }
  return o;
}

/* The same of the process behind the output value f + slope f'. */
static inline observation mixed(observation o, double value, double slope) {
  const double *w = o.weights;
  return (observation){o.rows,
                       o.row,
                       o.orders + 1,
                       {value * w[0], value * w[1] + slope * w[0], value * w[2] + slope * w[1]}};
}

/* Each member's value, and its derivatives by the loading's own column. */
typedef double member_values[ORDERS + 1][MOST_GENERAL_STATES];

static inline void find_waves(const part *p, size_t count, double elapsed, size_t orders,
                              member_values out) {
  /* The product's rounding error is put back, so that phases stay exact after any number of turns.
   */
  const double rate = p->mode.is.rate, frequency = rate / (2 * M_PI), turns = frequency * elapsed;
  const double phase = turns - rint(turns) + fma(frequency, elapsed, -turns);
  double *values = out[0];
  /* NOLINTNEXTLINE(bugprone-integer-division): the number of the harmonic */
  EACH (i, padded(count)) {
    int wave = (int)i;
    values[i] = cov_sin_turns(((wave + 1) >> 1) * phase + (wave % 2 || wave == 0 ? 0.25 : 0));
  }
  for (size_t order = 1; order < orders; order++) {
    out[order][0] = 0;
    for (size_t k = 1; 2 * k < count; k++) {
      out[order][2 * k - 1] = -(double)k * rate * out[order - 1][2 * k];
      out[order][2 * k] = (double)k * rate * out[order - 1][2 * k - 1];
    }
  }
}

static inline void find_fade(const part *p, double elapsed, member_values out) {
  const double rate = p->mode.is.rate * *(const double *)p->leaf->def->data;
  const double tail = cov_exp(-fabs(rate * elapsed)), first = tail / square(1 + tail);
  const double value = (rate * elapsed < 0 ? tail : 1) / (1 + tail);
  out[0][0] = value;
  out[1][0] = rate * first;
  out[2][0] = square(rate) * first * (1 - 2 * value);
  out[3][0] = rate * square(rate) * first * (1 - 6 * first);
}

/* With a field other than BY_VARIANCE, gives the derivatives of all these by it. */
static inline void find_members(const linear_system *s, size_t index, const observation *o,
                                mode_field field, member_values out) {
  const part *p = &s->form.parts[index];
  const size_t count = s->tables[index].members, input = p->leaf->columns[0];
  const double origin = p->loading == HARMONICS ? s->epoch : p->mode.is.origin;
  const double elapsed = column(o->rows, input)[o->row] - origin;
  if (p->loading == HARMONICS)
    find_waves(p, count, elapsed, o->orders + (field != BY_VARIANCE), out);
  if (p->loading == FADE) find_fade(p, elapsed, out);
  if (p->loading == SCALE) out[0][0] = elapsed, out[1][0] = 1;
  if (p->loading == LEVELS) {
    size_t level = level_at(p, o->rows, o->row);
    for (size_t i = 0; i < count; i++) out[0][i] = i == level;
  }
  for (size_t order = 0; order < o->orders; order++) {
    double *values = out[order];
    const double *next = out[order + 1], power = (double)order;
    if (order > 0 && (input != s->form.column || p->loading == LEVELS))
      memset(values, 0, count * sizeof *values);
    else if (field == BY_LOG_RATE)
      EACH (i, count) values[i] = power * values[i] + elapsed * next[i];
    else if (field == BY_ORIGIN)
      values[0] = -next[0];
  }
}

/* ---- A group ---- */

/* One field of a part; or none, which BY_VARIANCE stands for. */
typedef struct variation {
  size_t part;
  mode_field field;
} variation;

/* The products of each copy's members, and their derivatives along time. */
typedef double copy_values[MOST_GENERAL_STATES][ORDERS];

static inline void find_copies(const linear_system *s, const group *g, const observation *o,
                               variation by, copy_values out) {
  _Alignas(64) member_values members;
  for (size_t c = 0; c < g->copies; c++) out[c][0] = 1, out[c][1] = out[c][2] = 0;
  for (size_t i = 0; i < g->loading_count; i++) {
    size_t index = g->loadings[i];
    if (s->form.parts[index].loading == MIXTURE) continue;
    find_members(s, index, o, index == by.part ? by.field : BY_VARIANCE, members);
    for (size_t c = 0; c < g->copies; c++) {
      size_t member = g->members[c * g->loading_count + i];
      if (o->orders == 1)
        out[c][0] *= members[0][member];
      else
        multiply_derivatives_by(out[c], (double[]){members[0][member], members[1][member],
                                                   o->orders > 2 ? members[2][member] : 0});
    }
  }
}

/* By Leibniz's rule, the weight of each of a chain's derivatives in the observation. */
static inline void weigh_orders(const observation *o, const double *copy, double *out) {
  const double *w = o->weights;
  out[0] = w[0] * copy[0] + w[1] * copy[1] + w[2] * copy[2];
  out[1] = w[1] * copy[0] + 2 * w[2] * copy[1];
  out[2] = w[2] * copy[0];
}

static inline const double *mixture_weights(const linear_system *s, const part *mixture,
                                            const observation *o) {
  return s->numbers + s->tables[mixture - s->form.parts].first + level_at(mixture, o->rows, o->row);
}

static inline observation of_process(const linear_system *s, const part *mixture, observation o) {
  if (!mixture) return o;
  const double *weights = mixture_weights(s, mixture, &o);
  return mixed(o, weights[0], weights[mixture->leaf->setup.levels]);
}

COV_VECTOR static void load_groups(const linear_system *s, term_range terms, const points *rows,
                                   size_t row, double *h) {
  const observation output = observation_at(rows, row);
  copy_values copies;
  for (const group *g = s->groups; g < s->groups + s->group_count; g++) {
    const size_t size = g->chain.size;
    const double *reader = g->readers;
    double *out = h + g->first, w[ORDERS];
    if (g->whole.term < terms.first || g->whole.term >= terms.end) {
      memset(out, 0, g->copies * size * sizeof *out);
      continue;
    }
    observation o = of_process(s, mixture_of(s, g), output);
    find_copies(s, g, &o, (variation){0}, copies);
    for (size_t c = 0; c < g->copies; c++, out += size) {
      weigh_orders(&o, copies[c], w);
      for (size_t i = 0; i < size; i++)
        out[i] = w[0] * reader[i] + w[1] * reader[size + i] + w[2] * reader[2 * size + i];
    }
  }
}

void load_row(const linear_system *s, term_range terms, const points *rows, size_t row, double *h) {
  load_groups(s, terms, rows, row, h);
}

/* ---- Derivatives ---- */

bool loadings_vary(const linear_system *s, const group *g, const bool *varies, bool has_slopes) {
  const part *mixture = mixture_of(s, g);
  bool any = false;
  for (size_t i = 0; i < g->whole.count; i++) {
    size_t index = g->whole.parts[i];
    if (s->form.parts[index].loading) any |= varies[number_of(index, BY_ORIGIN)];
    if (s->form.parts[index].loading || mixture || has_slopes)
      any |= varies[number_of(index, BY_LOG_RATE)];
  }
  const table *t = mixture ? &s->tables[mixture - s->form.parts] : &(table){0};
  for (size_t k = 0; k < t->count; k++) any |= varies[t->first + k];
  return any;
}

/* The product of `by_h` with the h that these would give. */
static inline double weigh(const group *g, const observation *o, copy_values copies,
                           const double *reader, const double *by_h) {
  const size_t size = g->chain.size;
  double sum = 0, w[ORDERS];
  for (size_t c = 0; c < g->copies; c++, by_h += size) {
    weigh_orders(o, copies[c], w);
    for (size_t i = 0; i < size; i++)
      sum += by_h[i] * (w[0] * reader[i] + w[1] * reader[size + i] + w[2] * reader[2 * size + i]);
  }
  return sum;
}

COV_VECTOR static void add_slopes(const linear_system *s, const group *g, const points *rows,
                                  size_t row, const double *by_h, const bool *varies,
                                  double *by_number) {
  const part *mixture = mixture_of(s, g);
  const observation output = observation_at(rows, row), o = of_process(s, mixture, output);
  copy_values copies;
  for (size_t i = 0; i < g->loading_count; i++)
    for (mode_field field = BY_LOG_RATE; field < FIELDS; field++) {
      size_t number = number_of(g->loadings[i], field);
      if (!varies[number]) continue;
      find_copies(s, g, &o, (variation){g->loadings[i], field}, copies);
      by_number[number] += weigh(g, &o, copies, g->readers, by_h);
    }
  if (o.orders == 1) return;
  find_copies(s, g, &o, (variation){0}, copies);
  for (size_t i = 0; i < g->chain.count; i++)
    by_number[number_of(g->chain.parts[i], BY_LOG_RATE)] +=
        weigh(g, &o, copies, g->readers + (1 + i) * ORDERS * g->chain.size, by_h);
  if (!mixture) return;
  double *by_weight = by_number + (mixture_weights(s, mixture, &o) - s->numbers);
  const observation value = mixed(output, 1, 0), slope = mixed(output, 0, 1);
  by_weight[0] += weigh(g, &value, copies, g->readers, by_h);
  by_weight[mixture->leaf->setup.levels] += weigh(g, &slope, copies, g->readers, by_h);
}

void add_loading_slopes(const linear_system *s, const group *g, const points *rows, size_t row,
                        const double *by_h, const bool *varies, double *by_number) {
  add_slopes(s, g, rows, row, by_h, varies, by_number);
}
