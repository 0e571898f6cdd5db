#include "solver/statespace/stepper.h"

/* A and Q, with the prior covariance that products need. */
typedef struct process {
  transition over;
  matrices prior;
  size_t size;
} process;

enum { FACTOR_MATRICES = 10 }; /* two partial products, a factor, and the A behind its slope */

void shape_of_blocks(const block *blocks, size_t count, shape *out) {
  out->size = 0;
  for (const block *b = blocks; b < blocks + count; b++)
    for (size_t i = 0; i < b->size; i++) {
      out->start[out->size] = (unsigned char)b->first;
      out->end[out->size++] = (unsigned char)(b->first + b->size);
    }
}

static void allocate(stepper *s, size_t size, arena *memory) {
  size_t area = size * size;
  strip *next = NEW(memory, strip, 9 * area + size + 9);
  if (!next) return;
  matrices *all[] = {&s->walk.b, &s->walk.q, &s->unit_q, &s->slope.a, &s->slope.q, NULL};
  for (matrices **m = all; *m; m++, next += area) (*m)->data = next;
  s->length = *next++;
  s->end = *next++;
  s->walk.noise = *next++;
  s->walk.precision = *next++;
  s->walk.kept = *next++;
  s->walk.gain = next;
  s->free = next + size;
  s->factor_work = NULL;
  s->most_states = size;
}

void stepper_follow(stepper *s, const form *f, const block *blocks, size_t count, arena *memory) {
  s->form = f;
  s->blocks = blocks;
  s->block_count = count;
  shape_of_blocks(blocks, count, &s->shape);
  s->walk.shape = &s->shape;
  s->run = recursions_for(&s->shape);
  size_t size = s->shape.size;
  if (size > s->most_states) allocate(s, size, memory);
  s->walk.b.stride = s->walk.q.stride = s->unit_q.stride = size;
  s->slope.a.stride = s->slope.q.stride = size;
  for (size_t i = 0; i < count; i++)
    if (blocks[i].count > 1 && !s->factor_work)
      s->factor_work = NEW(memory, strip, FACTOR_MATRICES * s->most_states * s->most_states);
}

/* ---- Products ---- */

static process process_at(const stepper *s, size_t place, size_t size) {
  size_t area = s->most_states * s->most_states;
  strip *first = s->factor_work + 3 * place * area;
  return (process){{{first, size}, {first + area, size}}, {first + 2 * area, size}, size};
}

/* The state of a product is the Kronecker product of the states. The result is linear in each
 * factor, so a factor's derivatives in its place give the product's. */
COV_VECTOR static void multiply(const process *x, const process *y, size_t count,
                                const process *out) {
  for (size_t i = 0; i < out->size; i++)
    for (size_t k = 0; k < out->size; k++) {
      size_t xi = i / y->size, xk = k / y->size, yi = i % y->size, yk = k % y->size;
      strip_term(entry(out->over.a, i, k), true, 1, entry(x->over.a, xi, xk),
                 entry(y->over.a, yi, yk), count);
      if (k > i) continue;
      const double *xq = entry(x->over.q, xi, xk), *yq = either_entry(y->over.q, yi, yk);
      const double *xp = entry(x->prior, xi, xk), *yp = either_entry(y->prior, yi, yk);
      double *q = entry(out->over.q, i, k), *prior = entry(out->prior, i, k);
      EACH_STEP (j, count) {
        q[j] = xq[j] * yp[j] + (xp[j] - xq[j]) * yq[j];
        prior[j] = xp[j] * yp[j];
      }
    }
}

static process find_factor(const stepper *s, const mode *m, mode_field field, size_t place) {
  process found = process_at(s, place, mode_states(&m->is));
  mode_prior(m, field, s->steps, found.prior);
  if (field == BY_VARIANCE) {
    mode_transition(m, s->steps, found.over);
    return found;
  }
  matrices a = process_at(s, 3, found.size).over.a;
  mode_transition(m, s->steps, (transition){a});
  mode_slope(m, field, s->steps, a, found.over);
  return found;
}

static void find_product(const stepper *s, const block *b, size_t varied, mode_field field,
                         transition out) {
  process so_far = {0};
  for (size_t i = 0; i < b->count; i++) {
    const mode *m = &s->form->parts[b->parts[i]].mode;
    process factor = find_factor(s, m, i == varied ? field : BY_VARIANCE, i == 0 ? 0 : 2);
    process product = i == 0 ? factor : process_at(s, i % 2, so_far.size * factor.size);
    if (i + 1 == b->count) product.over = out;
    if (i > 0) multiply(&so_far, &factor, s->steps.count, &product);
    so_far = product;
  }
}

/* ---- The whole state ---- */

/* These two change to the state whose first entry is the sum. */
COV_VECTOR static void join_moves(const stepper *s) {
  matrices b = s->walk.b;
  size_t count = s->steps.count;
  for (size_t i = s->blocks->size; i < s->shape.size; i++) {
    size_t head = s->shape.start[i];
    for (size_t row = 0; row < s->blocks->size; row++)
      strip_scale(entry(b, row, i), i == head ? -1 : 0, entry(b, row, 0), count);
    strip_add(entry(b, 0, i), 1, entry(b, head, i), count);
  }
}

COV_VECTOR static void join_disturbances(const stepper *s) {
  matrices q = s->walk.q;
  size_t count = s->steps.count;
  for (const block *b = s->blocks; b < s->blocks + s->block_count; b++) {
    size_t head = b->first;
    double variance = block_variance(s->form, b, SIZE_MAX);
    for (size_t i = head; i < head + b->size; i++) {
      for (size_t k = head; k <= i; k++)
        strip_scale(entry(q, i, k), variance, entry(s->unit_q, i, k), count);
      if (head > 0) strip_scale(entry(q, i, 0), 1, entry(q, i, head), count);
    }
    if (head > 0) strip_add(entry(q, 0, 0), 1, entry(q, head, head), count);
  }
}

void stepper_move(stepper *s, intervals steps, needs wanted) {
  s->steps = steps;
  s->walk.count = steps.count;
  for (const block *b = s->blocks; b < s->blocks + s->block_count; b++) {
    transition out = {corner(s->walk.b, b->first), corner(s->unit_q, b->first)};
    if (b->count > 1)
      find_product(s, b, 0, BY_VARIANCE, out);
    else
      mode_transition(&s->form->parts[b->parts[0]].mode, steps,
                      wanted == ONLY_B ? (transition){out.a} : out);
  }
  join_moves(s);
  if (wanted == B_AND_Q) join_disturbances(s);
}

void block_slope(stepper *s, const block *b, size_t factor, mode_field field, bool with_q) {
  if (b->count > 1)
    find_product(s, b, factor, field, s->slope);
  else
    mode_slope(&s->form->parts[b->parts[0]].mode, field, s->steps, corner(s->walk.b, b->first),
               (transition){s->slope.a, with_q ? s->slope.q : (matrices){0}});
}

static bool is_among(const block *b, term_range terms) {
  return b->term >= terms.first && b->term < terms.end;
}

COV_VECTOR static void add_priors(const stepper *s, term_range terms, intervals steps,
                                  double *out) {
  _Alignas(64) strip product;
  strip_fill(out, 0, steps.count);
  for (const block *b = s->blocks; b < s->blocks + s->block_count; b++) {
    if (!is_among(b, terms)) continue;
    strip_fill(product, block_variance(s->form, b, SIZE_MAX), steps.count);
    for (size_t i = 0; i < b->count; i++)
      mode_scale_by_prior(&s->form->parts[b->parts[i]].mode, steps, product);
    strip_add(out, 1, product, steps.count);
  }
}

void prior_variance(const stepper *s, term_range terms, intervals steps, double *out) {
  add_priors(s, terms, steps, out);
}

void weights_of_terms(const stepper *s, term_range terms, double *weights) {
  for (size_t i = 0; i < s->shape.size; i++) weights[i] = 0;
  weights[0] = is_among(s->blocks, terms);
  for (const block *b = s->blocks + 1; b < s->blocks + s->block_count; b++)
    weights[b->first] = is_among(b, terms) - weights[0];
}
