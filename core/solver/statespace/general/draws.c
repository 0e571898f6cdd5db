/* A draw from the prior, less what noisy observations of that draw would predict. */
#include "solver/statespace/general/windows.h"

/* Replaces a covariance matrix, which may be singular, by an upper triangle U with U U' equal to
 * it. It starts from the last state, which a short step disturbs most. */
static void take_root(double *m, size_t size) {
  for (size_t j = size; j-- > 0;) {
    const double pivot = m[j * size + j] = sqrt(fmax(0, m[j * size + j]));
    for (size_t i = 0; i < j; i++) {
      const double most = sqrt(fmax(0, m[i * size + i]));
      m[i * size + j] = pivot > 0 ? clamp(m[i * size + j] / pivot, -most, most) : 0;
      for (size_t k = 0; k <= i && m[i * size + j] != 0; k++)
        m[k * size + i] -= m[k * size + j] * m[i * size + j];
    }
  }
}

/* The root of each group's W. It has entries only where W has. */
static coupling **find_coupling_roots(const linear_system *s, arena *memory) {
  coupling **roots = NEW(memory, coupling *, s->group_count);
  for (size_t index = 0; roots && index < s->group_count; index++) {
    const group *g = &s->groups[index];
    coupling *list = arena_copy(memory, g->couplings, g->coupling_count, sizeof *list);
    double *matrix = NUMBERS(memory, g->copies * g->copies);
    if (memory->failed) return NULL;
    const coupling *end = list + g->coupling_count;
    for (coupling *c = list; c < end; c++) matrix[c->copy * g->copies + c->other] = c->value;
    take_root(matrix, g->copies);
    for (coupling *c = list; c < end; c++)
      c->value = c->copy <= c->other ? matrix[c->copy * g->copies + c->other] : 0;
    roots[index] = list;
  }
  return roots;
}

/* Adds a draw from a group's part of N(0, Q) to the state. */
static void shake(const walker *w, size_t index, const coupling *roots, gsl_rng *generator,
                  double *state) {
  const group *g = &w->system->groups[index];
  const size_t size = g->chain.size;
  double q[size * size], *shocks = w->work;
  bool any = false;
  for (size_t i = 0; i < size * size; i++)
    any |= (q[i] = chain_q(w, index, i / size, i % size)) != 0;
  if (!any) return;
  take_root(q, size);
  for (size_t i = 0; i < g->copies * size; i++) shocks[i] = gsl_ran_gaussian_ziggurat(generator, 1);
  for (double *own = shocks; own < shocks + g->copies * size; own += size)
    for (size_t i = 0; i < size; i++) own[i] = dot(q + i * size + i, own + i, size - i);
  for (const coupling *c = roots; c < roots + g->coupling_count; c++)
    for (size_t i = 0; i < size; i++)
      state[g->first + c->copy * size + i] += c->value * shocks[c->other * size + i];
}

static void simulate(walker *w, const track *t, coupling *const *roots, gsl_rng *generator,
                     double *state, double *values) {
  walker_start(w, t, B_AND_UNIT_Q);
  for (size_t row = 0; row < t->count; row++) {
    if (walker_reach(w, row)) {
      move_vector(w, ONWARDS, state);
      for (size_t g = 0; g < w->system->group_count; g++) shake(w, g, roots[g], generator, state);
    }
    values[row] = state_dot(t->width, t->loadings + row * t->width, state);
  }
}

cov_status factored_simulate(const factored *f, walker *w, const ranking *ranked,
                             gsl_rng *generator, vectors draws, cov_error *error) {
  const size_t n = f->track.count, width = f->system.width, count = ranked->at->count;
  SCRATCH(scratch);
  const window all = window_new(f, ranked, 0, count, 0, stretches_for(n), &scratch);
  const track *t = &all.track;
  coupling **roots = find_coupling_roots(&f->system, &scratch);
  double *values = NUMBERS(&scratch, t->count), *adjoints = NUMBERS(&scratch, t->count * width);
  double *observed = NUMBERS(&scratch, n), states[5][width];
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t d = 0; d < draws.count; d++) {
    double *draw = vector_at(draws, d);
    memset(states, 0, sizeof states);
    simulate(w, t, roots, generator, states[0], values);
    for (size_t row = 0, k = 0; row < t->count; row++)
      if (k < count && row == all.rows[k])
        draw[all.which[k++]] = values[row];
      else
        observed[row - k] =
            t->noise[row] < INFINITY
                ? values[row] + gsl_ran_gaussian_ziggurat(generator, sqrt(t->noise[row]))
                : 0;
    if (n == 0) continue;
    track_whiten(w, &f->track, (vectors){observed, 1}, states[1]);
    track_whiten_transposed(w, &f->track, (vectors){observed, 1}, states[2]);
    for (size_t row = 0, k = 0; row < t->count; row++) {
      bool is_new = k < count && row == all.rows[k];
      values[row] = is_new ? 0 : observed[row - k];
      k += is_new;
    }
    track_pull_back(w, t, values, states[3], adjoints);
    track_push(w, t, adjoints, states[4], values);
    for (size_t k = 0; k < count; k++) draw[all.which[k]] -= values[all.rows[k]];
  }
  return COV_OK;
}
