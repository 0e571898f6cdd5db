/* With P the filter's covariance and N the information in later rows, a new point's variance is
 * h'P h - h'P N P h. Where the rows before say little and those after say much, that loses twice
 * the digits that it does by way of a root R with R'R = N. */
#include "solver/statespace/general/windows.h"

#include "solver/statespace/series.h"

/* ---- Windows ---- */

ranking rank_points(const factored *f, term_range terms, const points *at, arena *memory) {
  const double *time = column(at, f->system.form.column);
  ranking r = {terms, at, NEW(memory, size_t, at->count), NEW(memory, size_t, at->count)};
  sort_times(time, at->count, r.order, memory);
  for (size_t rank = 0; !memory->failed && rank < at->count; rank++)
    for (size_t span = f->track.count, *after = &r.after[rank]; span > 0; span /= 2)
      *after += (span - span / 2) * (f->track.time[*after + span / 2] <= time[r.order[rank]]);
  return r;
}

/* A point goes with the row after it, so that only the last stretch can end in one. */
static size_t stretch_of(const factored *f, const ranking *r, size_t rank) {
  return smaller(r->after[rank] / STRETCH, stretches_for(f->track.count) - 1);
}

window window_new(const factored *f, const ranking *r, size_t rank, size_t count, size_t first,
                  size_t end, arena *memory) {
  const track old = stretches_of(&f->track, first, end);
  const size_t total = old.count + count, width = old.width;
  window w = {first,
              end,
              {total, width, old.before, NUMBERS(memory, total), NUMBERS(memory, total),
               NUMBERS(memory, total * width)},
              count,
              r->order + rank,
              NEW(memory, size_t, count)};
  for (size_t row = 0, i = 0, k = 0; !memory->failed && row < total; row++) {
    double *h = w.track.loadings + row * width;
    if (k < count && r->after[rank + k] == first * STRETCH + i) {
      w.track.time[row] = column(r->at, f->system.form.column)[w.which[k]];
      w.track.noise[row] = INFINITY;
      load_row(&f->system, r->terms, r->at, w.which[k], h);
      w.rows[k++] = row;
    } else {
      w.track.time[row] = old.time[i];
      w.track.noise[row] = old.noise[i];
      memcpy(h, old.loadings + i++ * width, width * sizeof *h);
    }
  }
  return w;
}

/* ---- Roots of the information ---- */

/* N is the sum of r r' over the rows of the first root, less that over the second, which only
 * negative pivots fill. Each observation adds a row, and now and then reflections take those up. */
typedef struct roots {
  size_t room, counts[2];
  double *rows[2], *work;
} roots;

static roots roots_new(const factored *f, arena *memory) {
  const size_t size = f->system.size, room = size + larger(4, size / 2), width = f->system.width;
  return (roots){room,
                 {0},
                 {NUMBERS(memory, room * width), NUMBERS(memory, f->indefinite * room * width)},
                 NUMBERS(memory, room + width)};
}

/* Householder's QR, which leaves R'R as it was. */
static inline void compress(const linear_system *s, roots *r, size_t sign) {
  const size_t width = s->width, count = r->counts[sign];
  double *sum = r->work, *v = sum + width;
  for (size_t j = 0; j < s->size && count > s->size; j++) {
    double *rest = r->rows[sign] + j * width, squares = 0;
    for (size_t i = 0; i < count - j; i++) squares += square(v[i] = rest[i * width + j]);
    if (squares < DBL_MIN) continue;
    const double length = copysign(sqrt(squares), v[0]);
    const double scale = 1 / (length * (v[0] += length));
    combine_rows(width, rest, count - j, v, sum);
    for (size_t i = 0; i < count - j; i++) {
      state_add(width, rest + i * width, -scale * v[i], sum);
      if (i > 0) rest[i * width + j] = 0;
    }
  }
  r->counts[sign] = smaller(count, s->size);
}

static inline void observe_roots(const linear_system *s, const track *t, size_t row, roots *r) {
  const size_t width = s->width;
  const double *h = t->loadings + row * width, precision = t->precisions[row];
  if (precision == 0) return;
  for (size_t sign = 0; sign < 2; sign++)
    for (size_t i = 0; i < r->counts[sign]; i++) {
      double *own = r->rows[sign] + i * width;
      state_add(width, own, -precision * state_dot(width, own, t->spreads + row * width), h);
    }
  const size_t sign = precision < 0;
  if (r->counts[sign] == r->room) compress(s, r, sign);
  state_set(width, r->rows[sign] + r->counts[sign]++ * width, sqrt(fabs(precision)), h);
}

/* Gives the variance at a new point, and unless `reader` is null, sets that to (I - N P) h. */
static inline double read_point(const track *t, size_t row, const roots *r, double *reader) {
  const size_t width = t->width;
  const double *h = t->loadings + row * width, *spread = t->spreads + row * width;
  double variance = state_dot(width, h, spread);
  if (reader) state_set(width, reader, 1, h);
  for (size_t sign = 0; sign < 2; sign++)
    for (size_t i = 0; i < r->counts[sign]; i++) {
      const double *own = r->rows[sign] + i * width, along = state_dot(width, own, spread);
      variance -= (sign ? -along : along) * along;
      if (reader) state_add(width, reader, sign ? along : -along, own);
    }
  return variance;
}

/* Takes the roots back over a window, as far as its first new point if it has any. */
COV_VECTOR static void take_back(walker *w, const window *in, roots *r, double *variances,
                                 double *readers) {
  const track *t = &in->track;
  walker_start(w, t, ONLY_B);
  for (size_t row = t->count, left = in->count; row-- > 0;) {
    if (left && row == in->rows[left - 1]) {
      left--;
      variances[in->which[left]] =
          read_point(t, row, r, readers ? readers + left * t->width : NULL);
      if (left == 0) return;
    } else
      observe_roots(w->system, t, row, r);
    if (!walker_reach(w, row)) continue;
    for (size_t sign = 0; sign < 2; sign++)
      for (size_t i = 0; i < r->counts[sign]; i++)
        move_vector(w, BACK, r->rows[sign] + i * t->width);
  }
  for (size_t sign = 0; sign < 2; sign++) compress(w->system, r, sign);
}

/* Sets the roots to those for the rows after a stretch. */
static void recall_roots(const boundaries *b, const factored *f, size_t stretch, roots *r) {
  const size_t area = area_of(&f->system);
  const double *kept = b->roots[stretch];
  for (size_t sign = 0; sign <= f->indefinite; sign++) {
    r->counts[sign] = kept ? f->system.size : 0;
    if (kept) memcpy(r->rows[sign], kept + sign * area, area * sizeof *kept);
  }
}

/* ---- What is kept between stretches ---- */

static cov_status find_roots(boundaries *b, const factored *f, walker *w, size_t first,
                             cov_error *error) {
  const size_t stretches = stretches_for(f->track.count), area = area_of(&f->system);
  if (!b->roots) b->roots = NEW(&b->memory, double *, stretches);
  if (!b->roots) return OUT_OF_MEMORY(error);
  if (b->rooted == 0) b->rooted = 1;
  SCRATCH(scratch);
  roots r = roots_new(f, &scratch);
  for (size_t k = stretches - b->rooted; k > first; k--, b->rooted++) {
    double *kept = NUMBERS(&b->memory, (1 + f->indefinite) * area);
    if (!kept || scratch.failed) return OUT_OF_MEMORY(error);
    recall_roots(b, f, k, &r);
    take_back(w, &(window){.track = stretches_of(&f->track, k, k + 1)}, &r, NULL, NULL);
    for (size_t sign = 0; sign <= f->indefinite; sign++)
      memcpy(kept + sign * area, r.rows[sign], r.counts[sign] * f->system.width * sizeof *kept);
    b->roots[k - 1] = kept;
  }
  return COV_OK;
}

static cov_status find_states(boundaries *b, const factored *f, walker *w, vectors weights,
                              double *adjoints, cov_error *error) {
  const size_t stretches = stretches_for(f->track.count), width = f->system.width;
  b->states = NUMBERS(&b->memory, weights.count * stretches * width);
  b->adjoints = NUMBERS(&b->memory, weights.count * stretches * width);
  if (!b->states || !b->adjoints) return OUT_OF_MEMORY(error);
  for (size_t v = 0; v < weights.count; v++) {
    double *states = b->states + v * stretches * width,
           *after = b->adjoints + v * stretches * width;
    double u[STRETCH], carried[width];
    memset(carried, 0, sizeof carried);
    for (size_t k = stretches; k-- > 0;) {
      track t = stretches_of(&f->track, k, k + 1);
      for (size_t i = 0; i < t.count; i++) u[i] = vector_at(weights, v)[f->order[k * STRETCH + i]];
      memcpy(after + k * width, carried, sizeof carried);
      track_pull_back(w, &t, u, carried, adjoints + k * STRETCH * width);
    }
    for (size_t k = 0; k + 1 < stretches; k++) {
      track t = stretches_of(&f->track, k, k + 1);
      double *next = memcpy(states + (k + 1) * width, states + k * width, sizeof carried);
      track_push(w, &t, adjoints + k * STRETCH * width, next, NULL);
    }
  }
  b->vector_count = weights.count;
  return COV_OK;
}

cov_status boundaries_find(boundaries *b, const factored *f, walker *w, const cross_request *r,
                           const ranking *ranked, double *adjoints, cov_error *error) {
  if (r->weights.count && b->vector_count != r->weights.count)
    TRY(find_states(b, f, w, r->weights, adjoints, error));
  return r->explained ? find_roots(b, f, w, stretch_of(f, ranked, 0), error) : COV_OK;
}

/* ---- Predicting ---- */

static void find_means(const boundaries *b, const factored *f, walker *w, const cross_request *r,
                       const window *in, arena *memory) {
  const track *t = &in->track;
  const size_t stretches = stretches_for(f->track.count), width = t->width;
  double *u = NUMBERS(memory, t->count), *values = NUMBERS(memory, t->count), carried[width];
  double *adjoints = NUMBERS(memory, t->count * width);
  for (size_t v = 0; v < r->weights.count && !memory->failed; v++) {
    const size_t *order = f->order + in->first * STRETCH;
    for (size_t row = 0, k = 0; row < t->count; row++)
      if (k < in->count && row == in->rows[k])
        k++;
      else
        u[row] = vector_at(r->weights, v)[*order++];
    memcpy(carried, b->adjoints + (v * stretches + in->end - 1) * width, sizeof carried);
    track_pull_back(w, t, u, carried, adjoints);
    memcpy(carried, b->states + (v * stretches + in->first) * width, sizeof carried);
    track_push(w, t, adjoints, carried, values);
    for (size_t k = 0; k < in->count; k++)
      r->products[in->which[k] * r->weights.count + v] = values[in->rows[k]];
  }
}

/* Takes errors of the filter on from one new point's row to the next one's. */
static inline void carry_errors(walker *w, size_t from, size_t to, double *errors, size_t count) {
  const track *t = w->track;
  for (size_t row = from + 1; row <= to; row++) {
    bool moves = walker_reach(w, row);
    for (double *e = errors; e < errors + count * t->width; e += t->width) {
      if (moves) move_vector(w, ONWARDS, e);
      if (row < to) observe_error(t, row, e);
    }
  }
}

/* For points a <= b the covariance is b's reader times F P h, where F carries an error from a to b.
 * Over a long gap, F itself is cheaper to find than its product with each earlier point's P h. */
COV_VECTOR static void tabulate(walker *w, const window *in, const double *readers, double *errors,
                                double *carrier, matrix_view out) {
  const track *t = &in->track;
  const size_t width = t->width, size = w->system->size;
  walker_start(w, t, ONLY_B);
  for (size_t k = 0; k < in->count; k++) {
    const size_t to = in->rows[k], from = k ? in->rows[k - 1] : to;
    bool by_matrix = (to - from) * k > (to - from + k) * size;
    for (size_t i = 0; by_matrix && i < size * width; i++) carrier[i] = i % (width + 1) == 0;
    carry_errors(w, from, to, by_matrix ? carrier : errors, by_matrix ? size : k);
    for (double *e = errors; by_matrix && e < errors + k * width; e += width) {
      combine_rows(width, carrier, size, e, w->work);
      state_set(width, e, 1, w->work);
    }
    state_set(width, errors + k * width, 1, t->spreads + to * width);
    for (size_t other = 0; other <= k; other++) {
      size_t a = in->which[k], b = in->which[other];
      out.data[larger(a, b) * out.stride + smaller(a, b)] =
          state_dot(width, readers + k * width, errors + other * width);
    }
  }
}

static void find_variances(const boundaries *b, const factored *f, walker *w,
                           const cross_request *r, window *in, arena *memory) {
  track *t = &in->track;
  const size_t area = area_of(&f->system), joint = r->posterior.data ? in->count * t->width : 0;
  t->spreads = NUMBERS(memory, t->count * t->width);
  t->precisions = NUMBERS(memory, t->count);
  double *matrix = arena_copy(memory, f->covariances + in->first * area, area, sizeof *matrix);
  double *readers = NUMBERS(memory, joint), *errors = NUMBERS(memory, joint);
  roots root = roots_new(f, memory);
  if (memory->failed) return;
  track_filter(w, t, matrix, NULL, 0);
  /* Filtered afresh, a pivot at the level of rounding might change its sign. */
  for (size_t row = 0; !f->indefinite && row < t->count; row++)
    t->precisions[row] = fabs(t->precisions[row]);
  recall_roots(b, f, in->end - 1, &root);
  take_back(w, in, &root, r->explained, joint ? readers : NULL);
  if (joint) tabulate(w, in, readers, errors, matrix, r->posterior);
}

cov_status windows_predict(const boundaries *b, const factored *f, walker *w,
                           const cross_request *r, const ranking *ranked, cov_error *error) {
  const size_t most_in_a_window = 4 * STRETCH, total = r->at->count;
  for (size_t rank = 0, count; rank < total; rank += count) {
    const size_t first = stretch_of(f, ranked, rank);
    for (count = 1; rank + count < total; count++)
      if (!r->posterior.data &&
          (count == most_in_a_window || stretch_of(f, ranked, rank + count) != first))
        break;
    SCRATCH(scratch);
    window in = window_new(f, ranked, rank, count, first,
                           stretch_of(f, ranked, rank + count - 1) + 1, &scratch);
    if (r->weights.count) find_means(b, f, w, r, &in, &scratch);
    if (r->explained) find_variances(b, f, w, r, &in, &scratch);
    if (scratch.failed) return OUT_OF_MEMORY(error);
  }
  return COV_OK;
}
