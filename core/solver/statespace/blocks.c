/* A block needs the filter's state after all the rows before it. A filter that starts afresh some
 * rows earlier reaches a state that differs from that one by F times its error at the start, where
 * F is the product of the closed-loop transitions (Anderson and Moore, 1979, chapter 4). So each
 * block has a run-up, through which two trial errors are carried, and which is lengthened until
 * they have fallen below rounding. The blocks then do just the arithmetic of one long filter, and
 * are as stable. The scan of Sarkka and Garcia-Fernandez (2021) does about three times as much, and
 * its joins lose digits under little noise.
 *
 * A filter that does not forget, as that of a constant or a cosine, is left to run in one piece.
 * The blocks depend on the rows and the parameters, and never on the number of threads. */
#include "solver/statespace/blocks.h"

#include "base/parallel.h"

#include <stdatomic.h>
#include <string.h>

enum {
  PIECE = STEPS / COV_LANES, /* the steps of each block that one strip holds */
  FEWEST_ROWS = 4096,
  FIRST_RUN_UP = 4 * PIECE,
  MOST_GROWTH = 16,          /* of the run-up, from one trial to the next */
  RUN_UPS_IN_BLOCK = 16,     /* where that leaves enough blocks for two threads */
  FEWEST_GROUP_ROWS = 16384, /* a group is the blocks of one vector */
  MOST_GROUPS = 32
};

static const double FORGOTTEN = 1e-17; /* in sds of the state */
static const double SPARE_RUN_UP = 1.25;

typedef struct group {
  lane_states state;
  double remembered; /* the largest trial error after the run-up */
  double log_det;
  size_t unsound; /* a row, or SIZE_MAX */
} group;

typedef struct blocks {
  const series *x;
  vectors b;
  double least;
  lane_filter *filter;
  size_t run_up, length, group_count;
  group *groups;
  stepper *steppers[MOST_GROUPS]; /* by thread */
  void (*work)(const struct blocks *all, stepper *s, size_t index);
  atomic_size_t next;
} blocks;

/* ---- Between rows and lanes ---- */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): lane is declared here */
#define EACH_LANE(lane) _Pragma("GCC unroll 8") for (size_t lane = 0; lane < COV_LANES; lane++)

/* Memory is asked for this many rows before it is needed. */
enum { AHEAD = 3 * PIECE };

static inline void interleave(double *restrict out, const double *all, const size_t *rows) {
  const double *from[COV_LANES];
  EACH_LANE (lane) from[lane] = all + rows[lane];
  EACH (step, PIECE)
    EACH_LANE (lane) out[step * COV_LANES + lane] = from[lane][step];
}

static inline void separate(double *all, const size_t *places, const double *restrict in) {
  double *to[COV_LANES];
  EACH_LANE (lane) to[lane] = all + places[lane];
  EACH (step, PIECE)
    EACH_LANE (lane) to[lane][step] = in[step * COV_LANES + lane];
}

static inline void expect(const double *all, const size_t *places) {
  EACH_LANE (lane)
    for (size_t j = 0; j < PIECE; j += COV_LANES) __builtin_prefetch(all + places[lane] + j);
}

/* Sets the stepper to a piece from each of these rows on, and `values` to the vectors there. */
static inline void enter(const blocks *all, stepper *s, const size_t *rows, bool afresh,
                         strip *values) {
  const series *x = all->x;
  double *length = s->length, *end = s->end;
  interleave(end, x->time, rows);
  for (size_t lane = 0; lane < COV_LANES; lane++)
    length[lane] = afresh || rows[lane] == 0 ? INFINITY : end[lane] - x->time[rows[lane] - 1];
  EACH (j, STEPS - COV_LANES) length[j + COV_LANES] = end[j + COV_LANES] - end[j];
  if (x->noise_is_uniform)
    strip_fill(s->walk.noise, *x->noise, STEPS);
  else
    interleave(s->walk.noise, x->noise, rows);
  for (size_t k = 0; k < all->b.count; k++) interleave(values[k], vector_at(all->b, k), rows);
  stepper_move(s, (intervals){length, end, STEPS}, B_AND_Q);
}

/* The stepper's free strips. */
typedef struct room {
  strip *values, *predicted;
  double *root;
} room;

static inline room room_in(const stepper *s) {
  memset(s->free, 0, FILTERED_TOGETHER * sizeof *s->free);
  return (room){s->free, s->free + FILTERED_TOGETHER + 1, s->free[FILTERED_TOGETHER]};
}

/* ---- The run-up ---- */

static inline double last_sd(const strip *predicted, size_t i, size_t lane) {
  return sqrt(predicted[packed(i, i)][STEPS - COV_LANES + lane]);
}

/* Irrational shares of each sd, so that no direction is missed by both errors. */
static inline void start_errors(lane_states *errors, size_t size, const strip *predicted) {
  const double golden = 0.6180339887498949;
  for (size_t k = 0; k < FILTERED_TOGETHER * size; k++) {
    double turns = golden * (double)((k + 1) * (k + 1)), share = 1 + turns - floor(turns);
    for (size_t lane = 0; lane < COV_LANES; lane++)
      errors->means[k][lane] =
          (k >= size && k % 2 ? -share : share) * last_sd(predicted, k % size, lane);
  }
}

static inline double largest_error(const lane_states *errors, size_t size, const strip *predicted) {
  double largest = 0;
  for (size_t k = 0; k < FILTERED_TOGETHER * size; k++)
    for (size_t lane = 0; lane < COV_LANES; lane++) {
      double error = fabs(errors->means[k][lane]);
      if (error != 0) error /= last_sd(predicted, k % size, lane);
      largest = isnan(error) ? INFINITY : fmax(largest, error);
    }
  return largest;
}

COV_VECTOR static void run_up(const blocks *all, stepper *s, size_t index) {
  group *g = &all->groups[index];
  room r = room_in(s);
  _Alignas(64) strip zeros[FILTERED_TOGETHER];
  lane_states errors = {0};
  g->state = errors;
  for (size_t at = 0, rows[COV_LANES]; at < all->run_up; at += PIECE) {
    /* The very first block needs no run-up, and borrows the second's. */
    for (size_t lane = 0; lane < COV_LANES; lane++)
      rows[lane] = larger(1, index * COV_LANES + lane) * all->length - all->run_up + at;
    enter(all, s, rows, at == 0, r.values);
    all->filter(&s->walk, &g->state, r.predicted, r.values);
    if (at == 0) {
      errors = g->state;
      start_errors(&errors, s->shape.size, r.predicted);
      continue;
    }
    memset(zeros, 0, sizeof zeros);
    all->filter(&s->walk, &errors, r.predicted, zeros);
  }
  g->remembered = largest_error(&errors, s->shape.size, r.predicted);
}

/* ---- The blocks themselves ---- */

/* Where a row's first entry lies in the factor, counted in numbers. */
static inline size_t place_in_factor(size_t row, size_t width) {
  return row / STEPS * width * (sizeof(strip) / sizeof(double)) + row % STEPS;
}

COV_VECTOR static void filter_group(const blocks *all, stepper *s, size_t index) {
  const series *x = all->x;
  group *g = &all->groups[index];
  room r = room_in(s);
  size_t width = x->keeps_no_factor ? 0 : triangle(s->shape.size);
  g->log_det = 0;
  g->unsound = SIZE_MAX;
  for (size_t at = 0; at < all->length; at += PIECE) {
    size_t rows[COV_LANES], places[COV_LANES], later_rows[COV_LANES], later_places[COV_LANES];
    for (size_t lane = 0; lane < COV_LANES; lane++) {
      rows[lane] = (index * COV_LANES + lane) * all->length + at;
      later_rows[lane] = rows[lane] + (at + AHEAD < all->length ? AHEAD : 0);
      places[lane] = place_in_factor(rows[lane], width);
      later_places[lane] = place_in_factor(later_rows[lane], width);
    }
    expect(x->time, later_rows);
    enter(all, s, rows, false, r.values);
    if (!x->noise_is_uniform) expect(x->noise, later_rows);
    for (size_t k = 0; k < all->b.count; k++) expect(vector_at(all->b, k), later_rows);
    all->filter(&s->walk, &g->state, r.predicted, r.values);
    size_t j = strip_judge_pivots(s, *r.predicted, all->least, false, r.root, &g->log_det);
    if (j < STEPS) {
      g->unsound = rows[j % COV_LANES] + j / COV_LANES;
      return;
    }
    for (size_t k = 0; k < all->b.count; k++) {
      strip_term(r.values[k], true, 1, r.values[k], r.root, STEPS);
      separate(vector_at(all->b, k), rows, r.values[k]);
    }
    for (size_t i = 0; i < width; i++) {
      expect(x->predicted[i], later_places);
      separate(x->predicted[i], places, r.predicted[i]);
    }
  }
}

/* ---- Sharing them out ---- */

static void take_groups(void *context, int thread, int threads) {
  (void)threads;
  blocks *all = context;
  for (size_t index; (index = all->next++) < all->group_count;)
    all->work(all, all->steppers[thread], index);
}

/* Does the work for each group, on as many threads as it is worth and there is memory for. */
static void share(blocks *all, void (*work)(const blocks *, stepper *, size_t), size_t steps,
                  arena *memory) {
  const stepper *s = all->steppers[0];
  double nanoseconds = (double)(steps * COV_LANES * all->group_count * s->shape.size);
  int threads = threads_for(nanoseconds, (int)all->group_count);
  for (int t = 1; t < threads; t++) {
    if (all->steppers[t]) continue;
    stepper *own = NEW(memory, stepper, 1);
    if (own) stepper_follow(own, s->form, s->blocks, s->block_count, memory);
    if (memory->failed) threads = t;
    all->steppers[t] = memory->failed ? NULL : own;
  }
  all->work = work;
  all->next = 0;
  run_shared(threads, take_groups, all);
}

static size_t most_groups(size_t rows) {
  size_t count = 1;
  while (count < MOST_GROUPS && rows >= 2 * count * FEWEST_GROUP_ROWS) count *= 2;
  return count;
}

/* False if the run-up would take more than half as long as the blocks. */
static bool lay_out(blocks *all) {
  size_t rows = all->x->count;
  for (all->group_count = most_groups(rows); all->group_count > 0; all->group_count /= 2) {
    all->length = rows / (all->group_count * STEPS) * PIECE;
    if (all->length >= (all->group_count > 2 ? RUN_UPS_IN_BLOCK : 2) * all->run_up) return true;
  }
  return false;
}

/* Brings each block to its starting state. Errors fall about geometrically, so each trial shows how
 * long the next should be. */
static bool find_starts(blocks *all, arena *memory) {
  for (all->run_up = FIRST_RUN_UP; lay_out(all);) {
    share(all, run_up, all->run_up, memory);
    double remembered = 0;
    for (size_t k = 0; k < all->group_count; k++)
      remembered = fmax(remembered, all->groups[k].remembered);
    if (remembered <= FORGOTTEN) return true;
    double growth = remembered < 1 ? SPARE_RUN_UP * log(FORGOTTEN) / log(remembered) : INFINITY;
    all->run_up = PIECE * (size_t)ceil(fmin(growth, MOST_GROWTH) * (double)all->run_up / PIECE);
  }
  return false;
}

size_t filter_blocks(const series *x, stepper *s, vectors b, double least, filter_state *state,
                     size_t *done) {
  *done = 0;
  if (x->count < FEWEST_ROWS || x->indefinite) return 0;
  SCRATCH(memory);
  group only;
  size_t most = most_groups(x->count), size = s->shape.size;
  blocks all = {x,
                b,
                least,
                lane_filter_for(&s->shape),
                .steppers = {s},
                .groups = most > 1 ? NEW(&memory, group, most) : &only};
  if (!all.filter || !all.groups || !find_starts(&all, &memory)) return 0;
  share(&all, filter_group, all.length, &memory);
  *done = all.group_count * COV_LANES * all.length;
  for (const group *g = all.groups; g < all.groups + all.group_count; g++) {
    if (g->unsound != SIZE_MAX) return g->unsound;
    state->log_det += g->log_det;
  }
  const lane_states *last = &all.groups[all.group_count - 1].state;
  for (size_t i = 0; i < triangle(size); i++)
    state->covariance[i] = last->covariance[i][COV_LANES - 1];
  for (size_t i = 0; i < FILTERED_TOGETHER * size; i++)
    state->means[i] = last->means[i][COV_LANES - 1];
  return *done;
}
