/* Calling a kernel through its declaration alone. */
#include "kernel/levels.h"
#include "tools/check/trial.h"

#include <time.h>

/* A NaN that no arithmetic gives: it is signalling, and so changed by any operation. */
static const cov_bits unwritten = {.bits = 0x7ff0c0ffee000001};

bool is_unwritten(double result) { return (cov_bits){result}.bits == unwritten.bits; }

cov_status trial_init(trial *t, const cov_kernel_def *def, size_t inputs, size_t layout,
                      arena *memory, cov_error *error) {
  *t = (trial){.memory = memory, .def = def, .inputs = inputs};
  double *settings = NUMBERS(memory, def->param_count);
  if (!settings) return OUT_OF_MEMORY(error);
  t->setup =
      (cov_setup){inputs, settings, .data = def->data, .levels = def->entries ? 4 + layout % 2 : 0};
  for (size_t k = 0; k < def->param_count; k++) {
    double next = def->params[k].min + (double)layout;
    settings[k] = param_def_admits(&def->params[k], next) ? next : def->params[k].initial;
    t->places += setup_entries(def, &t->setup, k);
  }
  t->outputs = FIRST_PARAM + t->places;
  t->owners = NEW(memory, const cov_param_def *, t->places);
  t->p = NUMBERS(memory, t->places);
  t->points = NUMBERS(memory, POINTS * inputs);
  t->reference = NEW(memory, output, t->outputs);
  t->sizes = NUMBERS(memory, t->outputs);
  for (size_t i = 0; i < 2; i++)
    t->spaces[i] = (workspace){.r2 = NEW(memory, cov_row, 1),
                               .a = NEW(memory, cov_row, inputs),
                               .b = NEW(memory, cov_row, inputs),
                               .out = NEW(memory, cov_row, t->outputs),
                               .work = NEW(memory, cov_row, def->work_rows),
                               .results = NEW(memory, output, t->outputs)};
  if (memory->failed) return OUT_OF_MEMORY(error);

  for (size_t k = 0, place = 0; k < def->param_count; k++)
    for (size_t i = 0; i < setup_entries(def, &t->setup, k); i++) {
      t->p[place] = settings[k];
      t->owners[place++] = &def->params[k];
    }
  t->setup.p = t->p;
  if (def->flags & COV_TAKES_MATRIX) {
    t->setup.matrix = t->matrix;
    t->setup.matrix_size = MATRIX_SIZE;
  }
  return COV_OK;
}

cov_status setup_prepare(const cov_kernel_def *def, cov_setup *setup, cov_error *error) {
  setup->state = NULL;
  if (!def->prepare) return COV_OK;
  setup->state = def->prepare(setup);
  if (setup->state) return COV_OK;
  return FAIL(error, COV_NO_MEMORY, "kernel '%s': prepare gave null, which means out of memory",
              def->name);
}

void setup_release(const cov_kernel_def *def, cov_setup *setup) {
  if (setup->state && def->release) def->release((void *)setup->state);
  setup->state = NULL;
}

static double coordinate(const trial *t, size_t point, size_t i) {
  return t->points[point * t->inputs + i];
}

double squared_distance(const trial *t, size_t pair) {
  double sum = 0;
  for (size_t i = 0; i < t->inputs; i++) {
    double gap = coordinate(t, pair / POINTS, i) - coordinate(t, pair % POINTS, i);
    sum += gap * gap;
  }
  return sum;
}

bool is_required(const trial *t, size_t which, size_t pair) {
  if (which == VALUE) return true;
  if (!(t->def->flags & COV_GIVES_GRADIENT)) return false;
  if (which == SLOPE) return t->def->form == COV_PROFILE && squared_distance(t, pair) > 0;
  return !(t->owners[which - FIRST_PARAM]->flags & COV_SETTING);
}

/* The stride shares no factor with PAIRS, so each pair comes once, among new neighbours. */
static size_t pair_at(pass how, size_t position) {
  return how.shuffled ? (position * 37 + 3) % PAIRS : position;
}

static void fill(cov_row *rows, size_t row_count, size_t count, double value) {
  for (size_t k = 0; k < row_count; k++)
    for (size_t j = 0; j < count; j++) rows[k][j] = value;
}

/* Only what the contract promises is given, so that a kernel that relies on more is found out. */
static cov_batch load_batch(const trial *t, pass how, const workspace *space, size_t first) {
  size_t count = PAIRS - first < how.batch_size ? PAIRS - first : how.batch_size;
  for (size_t j = 0; j < count; j++) {
    size_t pair = pair_at(how, first + j);
    space->r2[0][j] = squared_distance(t, pair) * (1 + how.stretch);
    for (size_t i = 0; i < t->inputs; i++) {
      space->a[i][j] = coordinate(t, pair / POINTS, i) + how.shift;
      space->b[i][j] = coordinate(t, pair % POINTS, i) + how.shift;
    }
  }
  fill(space->out, t->outputs, count, unwritten.number);
  fill(space->work, t->def->work_rows, count, NAN);
  bool profile = t->def->form == COV_PROFILE;
  return (cov_batch){.count = count,
                     .r2 = profile ? space->r2[0] : NULL,
                     .a = profile ? NULL : (const cov_row *)space->a,
                     .b = profile ? NULL : (const cov_row *)space->b,
                     .value = space->out[VALUE],
                     .gradient = how.gradient && t->def->flags & COV_GIVES_GRADIENT,
                     .slope = space->out[SLOPE],
                     .dp = space->out + FIRST_PARAM,
                     .work = space->work};
}

void run_pass(const trial *t, pass how, const workspace *space) {
  for (size_t first = 0; first < PAIRS; first += how.batch_size) {
    cov_batch batch = load_batch(t, how, space, first);
    t->def->evaluate(how.setup, &batch);
    for (size_t which = 0; which < (batch.gradient ? t->outputs : 1); which++)
      for (size_t j = 0; j < batch.count; j++)
        space->results[which][pair_at(how, first + j)] = space->out[which][j];
  }
}

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

/* Doubles the calls until they outlast the clock's own cost by far. */
double measure_cost(const trial *t, bool gradient) {
  pass how = {&t->setup, COV_BATCH, gradient, .shuffled = true};
  cov_batch batch = load_batch(t, how, t->spaces, 0);
  double best = INFINITY, taken = 0;
  for (size_t calls = 1; taken < 2e6; calls *= 2) {
    double start = nanoseconds();
    for (size_t i = 0; i < calls; i++) t->def->evaluate(&t->setup, &batch);
    taken = nanoseconds() - start;
    if (taken > 0) best = fmin(best, taken / (double)(calls * COV_BATCH));
  }
  return best;
}
