#include "solver/statespace/general/passes.h"

double cost_per_row(const linear_system *s) {
  double cost = 150 + 25 * (double)s->size + 0.7 * (double)area_of(s);
  for (const group *g = s->groups; g < s->groups + s->group_count; g++) {
    double size = (double)g->chain.size, states = size * (double)g->copies;
    cost += 40 + 4 * square(size) * ((double)g->copies + square((double)g->chain.count));
    for (size_t i = 0; i < g->loading_count; i++)
      if (s->form.parts[g->loadings[i]].loading == LEVELS)
        cost += 4 * size * states * (double)s->tables[g->loadings[i]].members;
    if (size > 1) cost += 1.1 * size * states * ((double)s->width + 10);
  }
  return cost;
}

cov_status poll_stretch(const factored *f, size_t stretch, const char *task, cov_error *error) {
  const double worth_polling = 5e7;
  size_t every = 1 + (size_t)(worth_polling / STRETCH / cost_per_row(&f->system));
  if ((stretch + 1) % every != 0) return COV_OK;
  return monitor_poll(*f->monitor, (cov_progress){task, .objective = NAN}, error);
}

COV_VECTOR static size_t filter(walker *w, const track *t, double *p, double *peaks, double least) {
  const linear_system *s = w->system;
  const size_t width = s->width;
  for (size_t row = 0; row < t->count; row++) {
    const double *h = t->loadings + row * width, noise = t->noise[row];
    double *spread = t->spreads + row * width;
    if (walker_reach(w, row)) predict_covariance(w, p);
    combine_rows(width, p, s->size, h, spread);
    double pivot = state_dot(width, h, spread) + noise;
    t->precisions[row] = 1 / pivot;
    if (peaks) {
      for (size_t i = 0; row == 0 && i < s->size; i++) peaks[i] = fmax(peaks[i], p[i * width + i]);
      double scale = fabs(noise);
#pragma omp simd reduction(+ : scale)
      for (size_t k = 0; k < (width & -(size_t)COV_LANES); k++) scale += h[k] * h[k] * peaks[k];
      if (noise < INFINITY && !(fabs(pivot) > least * scale)) return row;
    }
    observe(s, spread, t->precisions[row], p);
  }
  return t->count;
}

size_t track_filter(walker *w, const track *t, double *p, double *peaks, double least) {
  walker_start(w, t, B_AND_UNIT_Q);
  return filter(w, t, p, peaks, least);
}

COV_VECTOR static void whiten(walker *w, const track *t, vectors b, double *carried) {
  const size_t width = t->width;
  for (size_t row = 0; row < t->count; row++) {
    const double precision = t->precisions[row], root = sqrt(fabs(precision));
    bool moves = walker_reach(w, row);
    for (size_t k = 0; k < b.count; k++) {
      double *mean = carried + k * width, *value = vector_at(b, k) + row;
      if (moves) move_vector(w, ONWARDS, mean);
      double innovation = *value - state_dot(width, t->loadings + row * width, mean);
      state_add(width, mean, precision * innovation, t->spreads + row * width);
      *value = root * innovation;
    }
  }
}

void track_whiten(walker *w, const track *t, vectors b, double *carried) {
  walker_start(w, t, ONLY_B);
  if (b.count) whiten(w, t, b, carried);
}

COV_VECTOR static void whiten_transposed(walker *w, const track *t, vectors b, double *carried) {
  const size_t width = t->width;
  for (size_t row = t->count; row-- > 0;) {
    const double precision = t->precisions[row], root = copysign(sqrt(fabs(precision)), precision);
    bool moves = walker_reach(w, row);
    for (size_t k = 0; k < b.count; k++) {
      double *adjoint = carried + k * width, *value = vector_at(b, k) + row;
      *value = root * *value - precision * state_dot(width, t->spreads + row * width, adjoint);
      state_add(width, adjoint, *value, t->loadings + row * width);
      if (moves) move_vector(w, BACK, adjoint);
    }
  }
}

void track_whiten_transposed(walker *w, const track *t, vectors b, double *carried) {
  walker_start(w, t, ONLY_B);
  if (b.count) whiten_transposed(w, t, b, carried);
}

COV_VECTOR static void pull_back(walker *w, const track *t, const double *u, double *adjoint,
                                 double *adjoints) {
  const size_t width = t->width;
  for (size_t row = t->count; row-- > 0;) {
    state_add(width, adjoint, u[row], t->loadings + row * width);
    state_set(width, adjoints + row * width, 1, adjoint);
    if (walker_reach(w, row)) move_vector(w, BACK, adjoint);
  }
}

void track_pull_back(walker *w, const track *t, const double *u, double *carried,
                     double *adjoints) {
  walker_start(w, t, ONLY_B);
  pull_back(w, t, u, carried, adjoints);
}

COV_VECTOR static void push(walker *w, const track *t, const double *adjoints, double *state,
                            double *values) {
  const size_t width = t->width;
  for (size_t row = 0; row < t->count; row++) {
    if (walker_reach(w, row)) {
      move_vector(w, ONWARDS, state);
      add_disturbed(w, adjoints + row * width, state);
    }
    if (values) values[row] = state_dot(width, t->loadings + row * width, state);
  }
}

void track_push(walker *w, const track *t, const double *adjoints, double *carried,
                double *values) {
  walker_start(w, t, B_AND_UNIT_Q);
  push(w, t, adjoints, carried, values);
}
