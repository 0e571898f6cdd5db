#include "solver/vecchia/repeats.h"

static bool coincide(const sites *s, const metric *m, size_t a, size_t b) {
  for (size_t d = 0; d < m->dims; d++)
    if (column(&s->x, m->columns[d])[a] != column(&s->x, m->columns[d])[b]) return false;
  return true;
}

repeats repeats_find(arena *memory, const sites *s, const metric *m) {
  size_t n = s->x.count, distinct = s->tree.distinct, site_count = distinct;
  repeat *list = NEW(memory, repeat, n - distinct);
  double *coordinates = NUMBERS(memory, m->dims);
  if (memory->failed) return (repeats){0};
  for (size_t rank = distinct; rank < n; rank++) {
    neighbour nearest;
    metric_place(m, &s->x, rank, coordinates);
    tree_nearest(&s->tree, coordinates, distinct, 1, &nearest);
    list[rank - distinct].place = nearest.rank;
    /* Rounding may hide from the tree a difference that the kernel sees. */
    if (!coincide(s, m, rank, nearest.rank)) site_count = rank + 1;
  }
  return (repeats){site_count, n - site_count, list + (site_count - distinct)};
}

size_t repeats_weigh(repeats *r, double *noise) {
  r->log_det = 0;
  for (size_t i = 0; i < r->count; i++) {
    repeat *one = &r->list[i];
    double own = noise[r->site_count + i], total = noise[one->place] + own;
    if (!(total > 0 && isfinite(total))) return i;
    one->gain = noise[one->place] / total;
    one->per_sd = 1 / sqrt(total);
    noise[one->place] = one->gain * own;
    r->log_det += log(total);
  }
  return r->count;
}

void repeats_merge(const repeats *r, double *x) {
  for (size_t i = 0; i < r->count; i++) {
    repeat one = r->list[i];
    double difference = x[r->site_count + i] - x[one.place];
    x[one.place] += one.gain * difference;
    x[r->site_count + i] = one.per_sd * difference;
  }
}

void repeats_merge_transposed(const repeats *r, double *x) {
  for (size_t i = r->count; i-- > 0;) {
    repeat one = r->list[i];
    x[r->site_count + i] = one.per_sd * x[r->site_count + i] + one.gain * x[one.place];
    x[one.place] -= x[r->site_count + i];
  }
}

void repeats_add_up(const repeats *r, double *x) {
  for (size_t i = 0; i < r->count; i++) {
    repeat one = r->list[i];
    x[one.place] += x[r->site_count + i];
    x[r->site_count + i] = (x[r->site_count + i] - one.gain * x[one.place]) / one.per_sd;
  }
}

void repeats_spread_diagonal(const repeats *r, double *diagonal) {
  for (size_t i = r->count; i-- > 0;) {
    repeat one = r->list[i];
    diagonal[r->site_count + i] = square(one.gain) * diagonal[one.place] + square(one.per_sd);
    diagonal[one.place] = square(1 - one.gain) * diagonal[one.place] + square(one.per_sd);
  }
}
