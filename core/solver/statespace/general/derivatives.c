/* Let l be the adjoints and x the smoothed states for u, P the filter's covariance, N the
 * information about the state in the rows from one on, and r how that row's entry of A^-1 y
 * responds to an error in the predicted state. The evidence changes with one step's matrices by
 *
 *   (l l' - N) / 2 for Q,   l x' - N A P for A,   and   u x - P r for h.
 *
 * N comes backwards and P forwards, and there is no room to keep either for every row. So the trace
 * for A is taken forwards instead, as the sum of -h' D r. Here D is the covariance of the filter's
 * error with the state's derivative by one field, and has rows for one group alone. */
#include "solver/statespace/general/derivatives.h"

typedef struct pass {
  contraction c;
  const factored *f;
  walker w;
  double *matrix; /* N going back, and then P */
  double *vector; /* likewise l, and then x */
  double *work, *by_h;
  double **by_coupling; /* for each group */
  double **errors;      /* D, for each tangent */
  double *by_tangent;
  bool *loads, any_loads; /* by group: whether its h varies */
} pass;

/* Adds the present step's part of the derivatives by Q, from N and l. Either may be null. */
static inline void weigh_disturbance(pass *p, const double *n, const double *l) {
  const linear_system *s = &p->f->system;
  const walker *w = &p->w;
  const tangent *first = w->tangents, *end = first, *last = first + w->tangent_count;
  for (size_t index = 0; index < s->group_count; index++, first = end) {
    const group *g = &s->groups[index];
    const size_t size = g->chain.size;
    double *by_coupling = p->by_coupling[index];
    while (end < last && end->group == index) end++;
    for (size_t i = 0; i < size; i++)
      for (size_t k = 0; k <= i; k++) {
        const double share = i == k ? 0.5 : 1, q = share * chain_q(w, index, i, k);
        double sum = 0;
        for (size_t j = 0; j < g->coupling_count; j++) {
          const coupling *c = &g->couplings[j];
          size_t a = g->first + c->copy * size + i, b = g->first + c->other * size + k;
          double weight = (l ? l[a] * l[b] : 0) - (n ? n[a * s->width + b] : 0);
          by_coupling[j] += q * weight;
          sum += c->value * weight;
        }
        for (const tangent *d = first; d < end; d++)
          p->by_tangent[d - w->tangents] += share * sum * entry(d->slope.q, i, k)[w->step];
      }
  }
}

/* With M the information in later rows, N = (I - gain h')' M (I - gain h') + h h' precision. */
static inline double inform(pass *p, const track *t, size_t row, double *response) {
  const size_t width = t->width, size = p->f->system.size;
  const double *h = t->loadings + row * width, *spread = t->spreads + row * width;
  const double precision = t->precisions[row];
  double *n = p->matrix, *z = p->work;
  combine_rows(width, n, size, spread, z);
  const double diagonal = precision * (1 + precision * state_dot(width, spread, z));
  if (response) EACH_STATE(k, width) response[k] = diagonal * h[k] - precision * z[k];
  EACH_STATE(k, width) z[k] = diagonal / 2 * h[k] - precision * z[k];
  for (size_t i = 0; i < size; i++, n += width) {
    const double own_h = h[i], own_z = z[i];
    EACH_STATE(k, width) n[k] += own_h * z[k] + own_z * h[k];
  }
  return diagonal;
}

COV_VECTOR static void go_back(pass *p, const track *t, size_t first) {
  const contraction c = p->c;
  const size_t width = t->width;
  for (size_t row = t->count; row-- > 0;) {
    const size_t place = first + row;
    if (c.diagonal)
      c.diagonal[place] = inform(p, t, row, c.by_number ? c.responses + place * width : NULL);
    if (c.u) {
      state_add(width, p->vector, c.u[place], t->loadings + row * width);
      state_set(width, c.adjoints + place * width, 1, p->vector);
    }
    if (!walker_reach(&p->w, row)) continue;
    if (c.by_number) weigh_disturbance(p, c.diagonal ? p->matrix : NULL, c.u ? p->vector : NULL);
    if (c.diagonal) move_matrix(&p->w, BACK, p->matrix);
    if (c.u) move_vector(&p->w, BACK, p->vector);
  }
}

/* l' dA x */
static inline double weigh_move(const walker *w, const tangent *d, const double *l,
                                const double *x) {
  const group *g = &w->system->groups[d->group];
  const size_t size = g->chain.size, end = g->first + g->copies * size;
  double total = 0;
  for (size_t i = 0; i < size; i++)
    for (size_t k = 0; k < size; k++) {
      double sum = 0;
      for (size_t at = g->first; at < end; at += size) sum += l[at + i] * x[at + k];
      total += sum * entry(d->slope.a, i, k)[w->step];
    }
  return total;
}

/* D becomes (A D + dA P) A'. */
static inline void move_errors(const walker *w, const tangent *d, const double *p, double *errors) {
  const group *g = &w->system->groups[d->group];
  const size_t size = g->chain.size, width = w->system->width;
  double *old = w->work + width;
  p += g->first * width;
  for (size_t c = 0; c < g->copies; c++, errors += size * width, p += size * width) {
    if (size > 1) state_set(size * width, old, 1, errors);
    for (size_t i = 0; i < size; i++) {
      double *row = errors + i * width;
      for (size_t k = 0; k < size; k++) {
        const double a = chain_a(w, d->group, i, k), slope = entry(d->slope.a, i, k)[w->step];
        const double *from = size > 1 ? old + k * width : row, *own = p + k * width;
        /* NOLINTNEXTLINE(bugprone-branch-clone): it does not look inside the loops */
        if (k == 0)
          EACH_STATE(j, width) row[j] = a * from[j] + slope * own[j];
        else
          EACH_STATE(j, width) row[j] += a * from[j] + slope * own[j];
      }
    }
    for (size_t i = 0; i < size; i++) move_vector(w, ONWARDS, errors + i * width);
  }
}

/* The trace's parts at a row, and then its observation. */
static inline void add_trace(pass *p, const track *t, size_t row, const double *response) {
  const linear_system *s = &p->f->system;
  const size_t width = t->width;
  for (size_t k = 0; k < p->w.tangent_count; k++) {
    const group *g = &s->groups[p->w.tangents[k].group];
    const size_t rows = g->copies * g->chain.size;
    combine_rows(width, p->errors[k], rows, t->loadings + row * width + g->first, p->work);
    p->by_tangent[k] -= state_dot(width, p->work, response);
    for (size_t i = 0; i < rows; i++) observe_error(t, row, p->errors[k] + i * width);
  }
  if (p->any_loads) {
    combine_rows(width, p->matrix, s->size, response, p->work);
    state_add(width, p->by_h, -1, p->work);
  }
  observe(s, t->spreads + row * width, t->precisions[row], p->matrix);
}

COV_VECTOR static void go_on(pass *p, const track *t, size_t first) {
  const contraction c = p->c;
  const linear_system *s = &p->f->system;
  const size_t width = t->width;
  walker *w = &p->w;
  for (size_t row = 0, place = first; row < t->count; row++, place++) {
    bool moves = walker_reach(w, row);
    if (moves && c.u) {
      const double *l = c.adjoints + place * width;
      for (size_t k = 0; k < w->tangent_count; k++)
        p->by_tangent[k] += weigh_move(w, &w->tangents[k], l, p->vector);
      move_vector(w, ONWARDS, p->vector);
      add_disturbed(w, l, p->vector);
    }
    if (moves && c.diagonal) {
      for (size_t k = 0; k < w->tangent_count; k++)
        move_errors(w, &w->tangents[k], p->matrix, p->errors[k]);
      predict_covariance(w, p->matrix);
    }
    if (p->any_loads) state_set(width, p->by_h, c.u ? c.u[place] : 0, p->vector);
    if (c.diagonal) add_trace(p, t, row, c.responses + place * width);
    for (size_t g = 0; p->any_loads && g < s->group_count; g++)
      if (p->loads[g])
        add_loading_slopes(s, &s->groups[g], p->f->rows, p->f->order[place],
                           p->by_h + s->groups[g].first, c.varies, c.by_number);
  }
}

static void find_tangents(pass *p, arena *memory) {
  const linear_system *s = &p->f->system;
  size_t most = 0;
  for (size_t g = 0; g < s->group_count; g++) most += s->groups[g].chain.count * FIELDS;
  p->w.tangents = NEW(memory, tangent, most);
  p->errors = NEW(memory, double *, most);
  p->by_tangent = NUMBERS(memory, most);
  p->by_coupling = NEW(memory, double *, s->group_count);
  p->loads = NEW(memory, bool, s->group_count);
  for (size_t index = 0; index < s->group_count && !memory->failed; index++) {
    const group *g = &s->groups[index];
    const size_t size = g->chain.size;
    p->by_coupling[index] = NUMBERS(memory, g->coupling_count);
    p->any_loads |= p->loads[index] = loadings_vary(s, g, p->c.varies, p->f->rows->functionals);
    for (size_t i = 0; i < g->chain.count; i++)
      for (mode_field field = BY_LOG_RATE; field < FIELDS; field++) {
        if (!p->c.varies[number_of(g->chain.parts[i], field)]) continue;
        transition slope = {{NEW(memory, strip, size * size), size},
                            {NEW(memory, strip, size * size), size}};
        if (p->c.diagonal)
          p->errors[p->w.tangent_count] = NUMBERS(memory, g->copies * size * s->width);
        p->w.tangents[p->w.tangent_count++] = (tangent){index, i, field, slope};
      }
  }
}

cov_status factored_contract(const factored *f, contraction c, cov_error *error) {
  const linear_system *s = &f->system;
  const size_t stretches = stretches_for(f->track.count);
  SCRATCH(scratch);
  pass p = {c,
            f,
            walker_new(s, &scratch),
            NUMBERS(&scratch, area_of(s)),
            NUMBERS(&scratch, s->width),
            NUMBERS(&scratch, s->width),
            NUMBERS(&scratch, s->width)};
  if (c.by_number) find_tangents(&p, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t k = stretches; k-- > 0;) {
    TRY(poll_stretch(f, k, "differentiating", error));
    track t = stretches_of(&f->track, k, k + 1);
    walker_start(&p.w, &t, c.by_number ? B_AND_UNIT_Q : ONLY_B);
    go_back(&p, &t, k * STRETCH);
  }
  if (!c.by_number) return COV_OK;
  memset(p.matrix, 0, area_of(s) * sizeof *p.matrix);
  memset(p.vector, 0, s->width * sizeof *p.vector);
  for (size_t k = 0; k < stretches && (p.any_loads || p.w.tangent_count); k++) {
    TRY(poll_stretch(f, k, "differentiating", error));
    track t = stretches_of(&f->track, k, k + 1);
    walker_start(&p.w, &t, B_AND_UNIT_Q);
    go_on(&p, &t, k * STRETCH);
  }
  for (size_t g = 0; g < s->group_count; g++)
    add_coupling_slopes(s, &s->groups[g], p.by_coupling[g], c.by_number);
  for (size_t k = 0; k < p.w.tangent_count; k++) {
    const tangent *d = &p.w.tangents[k];
    c.by_number[number_of(s->groups[d->group].chain.parts[d->factor], d->field)] += p.by_tangent[k];
  }
  return COV_OK;
}

/* ---- Products with a derivative of K ----
 *
 * These only steer a fit, so they are differences of K v, for one group at a time. */

static double *field_of(cov_mode *m, mode_field field) {
  return (double *[]){&m->variance, &m->rate, &m->damping, &m->origin}[field];
}

/* The part that a number belongs to, if that is a factor of the group. */
static bool find_owner(const linear_system *s, size_t number, size_t *owner) {
  const block *b = &s->groups->whole;
  for (size_t i = 0; i < b->count; i++) {
    *owner = b->parts[i];
    if (number / FIELDS == *owner || number - s->tables[*owner].first < s->tables[*owner].count)
      return true;
  }
  return false;
}

/* The size of a change in a number that would matter. */
static double scale_of(const linear_system *s, const track *t, size_t number, size_t owner) {
  const cov_mode *m = &s->form.parts[owner].mode.is;
  const table *own = &s->tables[owner];
  double scale = 0;
  if (number == number_of(owner, BY_VARIANCE)) scale = m->variance;
  if (number == number_of(owner, BY_DAMPING)) scale = m->damping;
  if (number == number_of(owner, BY_ORIGIN))
    scale = fmax(m->rate > 0 ? 1 / m->rate : t->time[t->count - 1] - t->time[0],
                 1e-5 * fabs(m->origin));
  for (size_t k = 0; number >= own->first && k < own->count; k++)
    scale = fmax(scale, fabs(s->numbers[own->first + k]));
  return scale > 0 ? scale : 1;
}

/* Moves the numbers as a small step in one parameter would, and gives that step, or 0. */
static double nudge(linear_system *s, const track *t, number_slopes slopes, size_t param) {
  const double relative_step = 1e-7;
  const number_slope *end = slopes.list + slopes.count;
  double fastest = 0;
  size_t owner;
  for (const number_slope *d = slopes.list; d < end; d++)
    if (d->param == param && find_owner(s, d->number, &owner))
      fastest = fmax(fastest, fabs(d->slope) / scale_of(s, t, d->number, owner));
  if (fastest == 0) return 0;
  const double step = relative_step / fastest;
  for (const number_slope *d = slopes.list; d < end; d++) {
    if (d->param != param || !find_owner(s, d->number, &owner)) continue;
    mode_field field = d->number % FIELDS;
    bool in_table = d->number / FIELDS != owner;
    double *x = in_table ? &s->numbers[d->number] : field_of(&s->form.parts[owner].mode.is, field);
    *x += step * d->slope * (!in_table && field == BY_LOG_RATE ? *x : 1);
  }
  return step;
}

static void times_kernel(const factored *f, walker *w, const track *t, bool reload, const double *v,
                         double *adjoints, double *out) {
  const linear_system *s = w->system;
  double carried[s->width];
  for (size_t i = 0; reload && i < t->count; i++)
    load_row(s, (term_range){0, SIZE_MAX}, f->rows, f->order[i], t->loadings + i * s->width);
  memset(carried, 0, sizeof carried);
  track_pull_back(w, t, v, carried, adjoints);
  memset(carried, 0, sizeof carried);
  track_push(w, t, adjoints, carried, out);
}

static cov_status multiply_group(const factored *f, size_t index, number_slopes slopes,
                                 const double *v, track t, double *adjoints, vectors out,
                                 cov_error *error) {
  SCRATCH(scratch);
  linear_system *s = NEW(&scratch, linear_system, 1);
  if (s) system_isolate(&f->system, index, s, &scratch);
  if (!s || scratch.failed) return OUT_OF_MEMORY(error);
  walker w = walker_new(s, &scratch);
  double *here = NUMBERS(&scratch, t.count), *near = NUMBERS(&scratch, t.count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  const bool loads = loadings_vary(s, s->groups, slopes.varies, f->rows->functionals);
  t.width = s->width;
  memset(t.loadings, 0, t.count * t.width * sizeof *t.loadings);
  times_kernel(f, &w, &t, true, v, adjoints, here);
  for (size_t param = 0; param < out.count; param++) {
    double step = nudge(s, &t, slopes, param);
    if (step == 0) continue;
    system_tune(s, &scratch);
    times_kernel(f, &w, &t, loads, v, adjoints, near);
    for (size_t i = 0; i < t.count; i++)
      vector_at(out, param)[f->order[i]] += (near[i] - here[i]) / step;
    memcpy(s->numbers, f->system.numbers, s->number_count * sizeof *s->numbers);
    memcpy(s->form.parts, f->system.form.parts, s->form.part_count * sizeof *s->form.parts);
  }
  return COV_OK;
}

cov_status factored_multiply(const factored *f, number_slopes slopes, const double *v,
                             double *loadings, double *adjoints, vectors out, cov_error *error) {
  track t = f->track;
  t.loadings = loadings;
  for (size_t g = 0; t.count && slopes.count && g < f->system.group_count; g++)
    TRY(multiply_group(f, g, slopes, v, t, adjoints, out, error));
  return COV_OK;
}
