/* The joint posterior, from one series that holds the new times as rows without observations. */
#include "base/matrix.h"
#include "solver/statespace/posterior.h"

#include <string.h>

typedef struct merged {
  series all;
  size_t count;        /* of the new times */
  size_t *order, *row; /* by rank in time: which of them it is, and its row */
  double weights[MOST_STATES];
} merged;

static bool merge(const series *x, stepper *s, query at, arena *memory, merged *m) {
  size_t total = x->count + at.count;
  double *time = NUMBERS(memory, total), *noise = NUMBERS(memory, total);
  *m = (merged){{total, time, noise, .indefinite = x->indefinite},
                at.count,
                NEW(memory, size_t, at.count),
                NEW(memory, size_t, at.count)};
  sort_times(at.time, at.count, m->order, memory);
  if (memory->failed) return false;
  for (size_t row = 0, old = 0, rank = 0; row < total; row++) {
    bool observed = rank == at.count || (old < x->count && x->time[old] <= at.time[m->order[rank]]);
    time[row] = observed ? x->time[old] : at.time[m->order[rank]];
    noise[row] = observed ? x->noise[old++] : INFINITY;
    if (!observed) m->row[rank++] = row;
  }
  weights_of_terms(s, at.terms, m->weights);
  return true;
}

static cov_status filter(series *all, stepper *s, arena *memory, cov_error *error) {
  all->predicted = NEW(memory, strip, strips_for(all->count) * triangle(s->shape.size));
  if (memory->failed) return OUT_OF_MEMORY(error);
  double unused;
  /* The observations have already been factored without failure, so only NaN is refused. */
  if (series_factor(all, s, (vectors){0}, 0, &unused) == all->count) return COV_OK;
  return FAIL(error, COV_INVALID, "the kernel is not finite at these points");
}

/* ---- The covariance ----
 *
 * For rows a <= b it is h' (I - P[b] N[b]) F P[a] h, where F carries an error of the filter from
 * before a's observation to before b's. */

/* Takes each of `size` errors over step j of the strip, but not yet through its observation. */
static void move_errors(const stepper *s, size_t j, double *errors) {
  const shape *sh = &s->shape;
  double moved[MOST_STATES];
  for (double *e = errors; e < errors + sh->size * sh->size; e += sh->size) {
    for (size_t i = 0; i < sh->size; i++) {
      moved[i] = 0;
      for (size_t k = sh->start[i]; k < row_end(sh, i); k++)
        moved[i] += entry(s->walk.b, i, k)[j] * e[k];
    }
    memcpy(e, moved, sh->size * sizeof *e);
  }
}

static void observe_errors(const stepper *s, size_t j, double *errors) {
  size_t size = s->shape.size;
  for (double *e = errors; e < errors + size * size; e += size) {
    for (size_t i = 1; i < size; i++) e[i] -= s->walk.gain[i][j] * e[0];
    e[0] *= s->walk.kept[j];
  }
}

/* Sets `own` to P h and `reader` to (I - N P) h, at one row. */
static void find_ends(const merged *m, size_t size, size_t row, strip *roots, double *own,
                      double *reader) {
  const strip *p = strips_at(m->all.predicted, triangle(size), row);
  const strip *root = strips_at(roots, triangle(size), row);
  size_t j = row % STEPS;
  for (size_t i = 0; i < size; i++) {
    own[i] = 0;
    for (size_t k = 0; k < size; k++) own[i] += p[packed(i, k)][j] * m->weights[k];
    reader[i] = m->weights[i];
  }
  bool whole = m->all.indefinite;
  for (size_t i = 0; i < size; i++) {
    double along = 0;
    for (size_t k = 0; k < (whole ? size : i + 1); k++) along += root[packed(i, k)][j] * own[k];
    if (whole) reader[i] -= along;
    for (size_t k = 0; !whole && k <= i; k++) reader[k] -= root[packed(i, k)][j] * along;
  }
}

/* What a pass knows at one of the new times. `errors` holds the columns of F since the last. */
typedef struct stop {
  size_t size, rank;
  const size_t *order;
  const double *errors;
  double own[MOST_STATES], reader[MOST_STATES];
} stop;

static void carry(const stop *at, double *v) {
  double moved[MOST_STATES];
  memset(moved, 0, at->size * sizeof *moved);
  for (size_t k = 0; k < at->size; k++)
    add_scaled(moved, v[k], at->errors + k * at->size, at->size);
  memcpy(v, moved, at->size * sizeof *v);
}

static cov_status visit_times(const series *x, stepper *s, query at,
                              void (*visit)(const stop *at, void *context), void *context,
                              cov_error *error) {
  SCRATCH(scratch);
  size_t size = s->shape.size;
  merged m;
  if (!merge(x, s, at, &scratch, &m)) return OUT_OF_MEMORY(error);
  TRY(filter(&m.all, s, &scratch, error));
  strip *roots = NEW(&scratch, strip, strips_for(m.all.count) * triangle(size));
  double *errors = NUMBERS(&scratch, size * size);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  series_information_roots(&m.all, s, roots);
  stop here = {size, 0, m.order, errors};
  for (size_t first = m.row[0] / STEPS * STEPS; here.rank < at.count; first += STEPS) {
    size_t count = series_enter(&m.all, s, first, ONLY_B);
    series_find_gains(&m.all, s, first);
    for (size_t j = 0; j < count && here.rank < at.count; j++) {
      move_errors(s, j, errors);
      if (first + j != m.row[here.rank]) {
        observe_errors(s, j, errors);
        continue;
      }
      find_ends(&m, size, first + j, roots, here.own, here.reader);
      visit(&here, context);
      here.rank++;
      for (size_t i = 0; i < size * size; i++) errors[i] = i % (size + 1) == 0;
    }
  }
  return COV_OK;
}

typedef struct tabulation {
  double *carried; /* F P h, for each earlier time */
  matrix_view out;
} tabulation;

static void write_covariances(const stop *at, void *context) {
  const tabulation *t = context;
  memcpy(t->carried + at->rank * at->size, at->own, at->size * sizeof(double));
  for (size_t other = 0; other <= at->rank; other++) {
    double *v = t->carried + other * at->size;
    if (other < at->rank) carry(at, v);
    size_t a = at->order[at->rank], b = at->order[other];
    t->out.data[larger(a, b) * t->out.stride + smaller(a, b)] = dot(at->reader, v, at->size);
  }
}

cov_status posterior_covariance(const series *x, stepper *s, query at, matrix_view out,
                                cov_error *error) {
  SCRATCH(scratch);
  tabulation t = {NUMBERS(&scratch, s->shape.size * at.count), out};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  return visit_times(x, s, at, write_covariances, &t, error);
}

/* ---- Draws by that covariance's Cholesky factor ----
 *
 * Negative noise cannot be simulated. But the covariance is semiseparable, so its factor can be
 * found and applied in one pass (Foreman-Mackey and others, 2017). */

typedef struct elimination {
  double *taken;  /* the sum of the outer products of the factor's columns so far, as states */
  double *states; /* for each draw, those columns times its normal numbers */
  gsl_rng *generator;
  vectors draws;
} elimination;

static void draw_next(const stop *at, void *context) {
  const double within_rounding = 1e-9;
  const elimination *e = context;
  size_t size = at->size;
  double own[MOST_STATES];
  for (int side = 0; side < 2; side++) {
    for (size_t i = 0; i < size; i++) carry(at, e->taken + i * size);
    for (size_t i = 0; side == 0 && i < size; i++)
      for (size_t k = 0; k < i; k++) {
        double below = e->taken[i * size + k];
        e->taken[i * size + k] = e->taken[k * size + i];
        e->taken[k * size + i] = below;
      }
  }
  for (size_t i = 0; i < size; i++)
    own[i] = at->own[i] - dot(e->taken + i * size, at->reader, size);
  double pivot = dot(at->reader, own, size);
  double scale =
      pivot > within_rounding * fabs(dot(at->reader, at->own, size)) ? 1 / sqrt(pivot) : 0;
  for (size_t i = 0; i < size; i++)
    add_scaled(e->taken + i * size, square(scale) * own[i], own, size);
  for (size_t k = 0; k < e->draws.count; k++) {
    double *state = e->states + k * size;
    carry(at, state);
    add_scaled(state, scale * gsl_ran_gaussian_ziggurat(e->generator, 1), own, size);
    vector_at(e->draws, k)[at->order[at->rank]] = dot(at->reader, state, size);
  }
}

static cov_status draw_by_elimination(const series *x, stepper *s, query at, gsl_rng *generator,
                                      vectors draws, cov_error *error) {
  SCRATCH(scratch);
  size_t size = s->shape.size;
  elimination e = {NUMBERS(&scratch, size * size), NUMBERS(&scratch, size * draws.count), generator,
                   draws};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  return visit_times(x, s, at, draw_next, &e, error);
}

/* ---- Draws ----
 *
 * A draw from the prior, less what noisy observations of that draw would predict. */

/* Adds a draw from a block's N(0, Q) to the forces. Q is factored in place, from its last state,
 * which a short step disturbs most. It may be singular. */
static inline void shake_block(const stepper *s, const block *b, gsl_rng *generator, strip *forces,
                               double *normal) {
  matrices q = corner(s->unit_q, b->first);
  size_t count = s->walk.count;
  double deviation = sqrt(block_variance(s->form, b, SIZE_MAX));
  for (size_t i = b->size; i-- > 0;) {
    double *pivot = entry(q, i, i);
    for (size_t j = 0; j < count; j++) normal[j] = gsl_ran_gaussian_ziggurat(generator, deviation);
    EACH_STEP (j, count) pivot[j] = sqrt(fmax(0, pivot[j]));
    for (size_t k = 0; k < i; k++) {
      double *factor = entry(q, i, k), *variance = entry(q, k, k);
      EACH_STEP (j, count) {
        double most = sqrt(fmax(0, variance[j]));
        factor[j] = pivot[j] > 0 ? clamp(factor[j] / pivot[j], -most, most) : 0;
      }
      for (size_t l = 0; l <= k; l++)
        strip_term(entry(q, k, l), false, -1, factor, entry(q, i, l), count);
    }
    for (size_t k = 0; k <= i; k++)
      strip_term(forces[b->first + k], false, 1, entry(q, i, k), normal, count);
  }
  if (b->first > 0) strip_add(*forces, 1, forces[b->first], count);
}

COV_VECTOR static void simulate(const series *x, stepper *s, gsl_rng *generator, strip *states,
                                double *observed) {
  double carried[MOST_STATES] = {0};
  FORWARDS (first, x) {
    size_t count = series_enter(x, s, first, B_AND_Q);
    strip *here = strips_at(states, s->shape.size, first);
    memset(here, 0, s->shape.size * sizeof *here);
    for (size_t i = 0; i < s->block_count; i++)
      shake_block(s, &s->blocks[i], generator, here, *s->free);
    s->run->push(&s->walk, carried, here);
    for (size_t j = 0, row = first; j < count; j++, row++)
      observed[row] =
          here[0][j + 1] + (x->noise[row] < INFINITY
                                ? gsl_ran_gaussian_ziggurat(generator, sqrt(x->noise[row]))
                                : 0);
  }
}

static void add_values(const merged *m, size_t size, strip *states, double sign, double *draw) {
  for (size_t rank = 0; rank < m->count; rank++) {
    const strip *state = strips_at(states, size, m->row[rank]);
    for (size_t i = 0; i < size; i++)
      draw[m->order[rank]] += sign * m->weights[i] * state[i][m->row[rank] % STEPS + 1];
  }
}

static cov_status draw_by_simulation(const series *x, stepper *s, query at, gsl_rng *generator,
                                     vectors draws, cov_error *error) {
  SCRATCH(scratch);
  merged m;
  if (!merge(x, s, at, &scratch, &m)) return OUT_OF_MEMORY(error);
  if (x->count > 0) TRY(filter(&m.all, s, &scratch, error));
  size_t size = s->shape.size, strips = strips_for(m.all.count) * size;
  strip *states = NEW(&scratch, strip, strips), *adjoints = NEW(&scratch, strip, strips);
  vectors observed = {NUMBERS(&scratch, m.all.count), 1};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < draws.count; k++) {
    double *draw = memset(vector_at(draws, k), 0, at.count * sizeof *draw);
    simulate(&m.all, s, generator, states, observed.data);
    add_values(&m, size, states, 1, draw);
    if (x->count == 0) continue;
    series_whiten(&m.all, s, observed);
    series_whiten_transposed(&m.all, s, observed);
    series_smooth(&m.all, s, observed.data, adjoints, states);
    add_values(&m, size, states, -1, draw);
  }
  return COV_OK;
}

/* A simulation runs over all the rows for each draw, which is not worth it for a few points. */
cov_status posterior_draw(const series *x, stepper *s, query at, gsl_rng *generator, vectors draws,
                          cov_error *error) {
  if (at.count > STEPS)
    return (x->indefinite ? draw_by_elimination : draw_by_simulation)(x, s, at, generator, draws,
                                                                      error);
  SCRATCH(scratch);
  matrix_view joint = {NUMBERS(&scratch, at.count * at.count), at.count};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(posterior_covariance(x, s, at, joint, error));
  matrix_mirror(joint.data, at.count);
  memcpy(s->end, at.time, at.count * sizeof *at.time);
  prior_variance(s, at.terms, (intervals){NULL, s->end, at.count}, *s->free);
  return matrix_draw(joint.data, *s->free, at.count, draws.count, generator, draws.data, error);
}
