/* Running the checker's trials, and putting the outcome into words. */
#include "tools/check/trial.h"

#include <stdlib.h>
#include <string.h>

enum { TRIALS = 48 /* for each number of inputs */, MOST_INPUTS = 256 };

typedef struct checker {
  cov_check_report report; /* first, so that its address is the checker's */
  arena memory;
  const cov_kernel_def *def;
  gsl_rng *random;
  bool *matters; /* by parameter: whether it has been seen to change a value */
  cov_check_listener *listener;
  void *context;
} checker;

/* ---- Words ---- */

static const char *place_name(const trial *t, size_t place) {
  const cov_param_def *def = t->owners[place];
  if (!(def->flags & (t->inputs > 1 ? COV_PER_INPUT : COV_BY_LEVEL))) return def->name;
  size_t input = 1;
  while (input <= place && t->owners[place - input] == def) input++;
  const char *name = arena_format(t->memory, "%s[%zu]", def->name, input);
  return name ? name : def->name;
}

const char *output_name(const trial *t, size_t which) {
  if (which < FIRST_PARAM) return which == VALUE ? "the value" : "the slope (d value / d r2)";
  const char *name =
      arena_format(t->memory, "the derivative for %s", place_name(t, which - FIRST_PARAM));
  return name ? name : "a derivative";
}

void blame_pair(trial *t, cov_fault fault, size_t pair, const char *text) {
  t->found = (finding){fault, text, 2, {pair / POINTS, pair % POINTS}};
}

/* Text that grows in an arena. It is null from the first failure on. */
#define APPEND(memory, text, format, ...)                                                          \
  ((text) = (text) ? arena_format(memory, "%s" format, text, __VA_ARGS__) : NULL)

static const char *describe(const trial *t, arena *memory) {
  const char *text = arena_format(memory, "%zu input%s", t->inputs, t->inputs == 1 ? "" : "s");
  if (t->def->form == COV_PROFILE) APPEND(memory, text, ", %s", "length = 1");
  for (size_t k = 0; k < t->places; k++)
    APPEND(memory, text, ", %s = %s", place_name(t, k), number_exact(t->p[k]).text);
  return text;
}

static const char *list(arena *memory, const double *numbers, size_t count) {
  const char *text = "";
  for (size_t i = 0; i < count; i++)
    APPEND(memory, text, "%s%s", i ? ", " : "", number_exact(numbers[i]).text);
  return text ? text : "";
}

/* `passed` is the most inputs with which all trials passed, or 0. */
static void report_fault(checker *c, const trial *t, size_t passed) {
  static const char *const headings[] = {
      [COV_FAULT_DOMAIN] = "no valid inputs",
      [COV_FAULT_UNWRITTEN] = "an output is missing",
      [COV_FAULT_NOT_FINITE] = "not finite",
      [COV_FAULT_BATCH] = "a result depends on more than its pair",
      [COV_FAULT_THREADS] = "not safe on two threads",
      [COV_FAULT_ASYMMETRIC] = "not symmetric",
      [COV_FAULT_INDEFINITE] = "not positive semi-definite",
      [COV_FAULT_NOT_STATIONARY] = "declared stationary, but is not",
      [COV_FAULT_DERIVATIVE] = "wrong derivative",
      [COV_FAULT_SMOOTHNESS] = "wrong smoothness",
      [COV_FAULT_TAILS] = "wrong tails",
      [COV_FAULT_MODES] = "wrong state-space form",
      [COV_FAULT_NOT_SEPARABLE] = "declared separable, but is not",
      [COV_FAULT_NOT_ISOTROPIC] = "declared isotropic, but is not",
      [COV_FAULT_NOT_DIAGONAL] = "declared diagonal, but is not",
      [COV_FAULT_NOT_FRACTIONAL] = "declared fractional Brownian motion, but is not"};
  arena *memory = &c->memory;
  const finding *found = &t->found;
  const char *setting = describe(t, memory);
  double *points = NUMBERS(memory, found->point_count * t->inputs);
  if (memory->failed) return;
  const char *text = arena_format(memory, "%s: FAILED, %s\n  %s\n  with %s", t->def->name,
                                  headings[found->fault], found->text, setting);
  for (size_t i = 0; i < t->setup.matrix_size; i++)
    APPEND(memory, text, "\n  matrix row %s",
           list(memory, t->matrix + i * MATRIX_SIZE, MATRIX_SIZE));
  for (size_t i = 0; i < found->point_count; i++) {
    double *point = points + i * t->inputs;
    memcpy(point, t->points + found->points[i] * t->inputs, t->inputs * sizeof *point);
    APPEND(memory, text, "\n  %s (%s)", i ? "  " : "at", list(memory, point, t->inputs));
  }
  if (passed)
    APPEND(memory, text,
           "\n  it passed with %zu input%s; if it is meant for no more, declare max_inputs = %zu",
           passed, passed == 1 ? "" : "s", passed);
  c->report = (cov_check_report){
      found->fault, text, c->report.trials, t->inputs, t->places, found->point_count, t->p, points};
}

static bool report_unused(checker *c) {
  for (size_t k = 0; k < c->def->param_count; k++) {
    const cov_param_def *def = &c->def->params[k];
    /* It is the host that uses a mix's weights of the derivative. */
    if (c->matters[k] || def->flags & COV_SETTING || c->def->flags & COV_MIXES) continue;
    c->report.fault = COV_FAULT_UNUSED;
    c->report.text = arena_format(&c->memory,
                                  "%s: FAILED, a parameter is not used\n  %s, which is p[%zu], "
                                  "changed no value in %zu trials",
                                  c->def->name, def->name, k, c->report.trials);
    return true;
  }
  return false;
}

static void report_success(checker *c, const double *inputs, size_t count) {
  cov_check_report *report = &c->report;
  report->text =
      arena_format(&c->memory, "%s: passed %zu trials with %s input%s; %s ns per pair",
                   c->def->name, report->trials, list(&c->memory, inputs, count),
                   inputs[count - 1] == 1 ? "" : "s", FIGURE(rounded(report->value_cost, 2)));
  if (report->gradient_cost > 0)
    APPEND(&c->memory, report->text, ", %s with the gradient",
           FIGURE(rounded(report->gradient_cost, 2)));
}

/* ---- Trials ---- */

static void take_reference(trial *t) {
  workspace space = t->spaces[0];
  space.results = t->reference;
  run_pass(t, (pass){&t->setup, COV_BATCH, .gradient = true}, &space);
  for (size_t which = 0; which < t->outputs; which++) {
    t->sizes[which] = 0;
    for (size_t pair = 0; pair < PAIRS; pair++)
      if (is_required(t, which, pair) && !isnan(t->reference[which][pair]))
        t->sizes[which] = fmax(t->sizes[which], fabs(t->reference[which][pair]));
  }
}

/* Moves each parameter that has not yet mattered from its drawn value to its initial one. */
static cov_status find_effects(checker *c, trial *t, cov_error *error) {
  for (size_t place = 0; place < t->places; place++) {
    const cov_param_def *def = t->owners[place];
    bool *matters = &c->matters[def - t->def->params];
    double drawn = t->p[place];
    if (*matters || def->flags & COV_SETTING || drawn == def->initial) continue;
    cov_setup moved = t->setup;
    t->p[place] = def->initial;
    TRY(setup_prepare(t->def, &moved, error));
    run_pass(t, (pass){&moved, COV_BATCH}, t->spaces);
    setup_release(t->def, &moved);
    t->p[place] = drawn;
    for (size_t pair = 0; pair < PAIRS; pair++)
      *matters |= differ(t, VALUE, t->spaces->results[VALUE][pair], t->reference[VALUE][pair]);
  }
  return COV_OK;
}

static cov_status examine(checker *c, trial *t, cov_error *error) {
  /* The test of batches is repeated last, to find state that the other setups have overwritten. */
  static property *const properties[] = {
      check_finite,     check_batches,           check_threads,     check_symmetry,
      check_stationary, check_definite,          check_derivatives, check_modes,
      check_separable,  check_isotropic,         check_fractional,  check_diagonal,
      check_smoothness, check_input_derivatives, check_tails,       check_batches};
  take_reference(t);
  if (t->number == 0) t->usual_size = t->sizes[VALUE];
  /* A kernel that grows with its inputs, as exp(x . x') does, may overflow without being wrong. */
  if (t->number > 0 && !(t->def->flags & COV_STATIONARY) && t->sizes[VALUE] > 1e250) return COV_OK;
  c->report.trials++;
  for (size_t i = 0; i < sizeof properties / sizeof *properties && !t->found.fault; i++)
    TRY(properties[i](t, error));
  if (c->report.trials == 1 && !t->found.fault) {
    c->report.value_cost = measure_cost(t, false);
    if (t->def->flags & COV_GIVES_GRADIENT) c->report.gradient_cost = measure_cost(t, true);
  }
  return t->found.fault ? COV_OK : find_effects(c, t, error);
}

static cov_status run_trial(checker *c, trial *t, cov_error *error) {
  draw_parameters(t, c->random);
  if (c->listener) {
    SCRATCH(scratch);
    const char *words = describe(t, &scratch);
    if (!words) return OUT_OF_MEMORY(error);
    c->listener(words, c->context);
  }
  cov_domain domain =
      t->def->domain ? t->def->domain(&t->setup) : (cov_domain){-INFINITY, INFINITY};
  t->domain = domain.integer ? (cov_domain){ceil(domain.min), floor(domain.max), true} : domain;
  if (!(t->domain.min <= t->domain.max)) {
    t->found = (finding){COV_FAULT_DOMAIN, arena_format(t->memory, "the domain runs from %s to %s",
                                                        FIGURE(domain.min), FIGURE(domain.max))};
    return COV_OK;
  }
  draw_points(t, c->random);
  TRY(setup_prepare(t->def, &t->setup, error));
  cov_status status = examine(c, t, error);
  setup_release(t->def, &t->setup);
  return status;
}

static cov_status run_trials(checker *c, cov_error *error) {
  const cov_kernel_def *def = c->def;
  if (def->min_inputs > def->max_inputs)
    return FAIL(error, COV_BAD_PLUGIN, "kernel '%s' has min_inputs above max_inputs", def->name);
  if (def->min_inputs > MOST_INPUTS)
    return FAIL(error, COV_INVALID,
                "kernel '%s' needs %zu inputs, and the checker takes at most %d", def->name,
                def->min_inputs, MOST_INPUTS);
  c->matters = NEW(&c->memory, bool, def->param_count);
  if (c->memory.failed) return OUT_OF_MEMORY(error);
  const double usual[] = {1, 2, 5};
  double dimensions[3];
  size_t count = 0;
  for (size_t i = 0; i < 3; i++) {
    double inputs = fmin(fmax(usual[i], (double)def->min_inputs), (double)def->max_inputs);
    bool repeated = count > 0 && inputs == dimensions[count - 1];
    if (repeated && !def->entries) continue;
    if (!repeated) dimensions[count++] = inputs;
    trial t;
    TRY(trial_init(&t, def, (size_t)inputs, i, &c->memory, error));
    for (; t.number < TRIALS && !t.found.fault; t.number++) TRY(run_trial(c, &t, error));
    if (t.found.fault) {
      report_fault(c, &t, count > 1 ? (size_t)dimensions[count - 2] : 0);
      return COV_OK;
    }
  }
  if (!report_unused(c)) report_success(c, dimensions, count);
  return COV_OK;
}

cov_status cov_type_check(const cov_type *type, cov_check_listener *listener, void *context,
                          cov_check_report **report, cov_error *error) {
  checker *c = malloc(sizeof *c);
  if (!c) return OUT_OF_MEMORY(error);
  *c = (checker){.def = cov_type_def(type), .listener = listener, .context = context};
  /* Built by hand, since gsl_rng_alloc aborts on failure and takes its seed from a global. */
  gsl_rng random = {gsl_rng_mt19937, arena_alloc(&c->memory, 1, gsl_rng_mt19937->size)};
  cov_status status = COV_OK;
  if (random.state) {
    gsl_rng_set(c->random = &random, 1);
    status = run_trials(c, error);
  }
  if (status == COV_OK && c->memory.failed) status = OUT_OF_MEMORY(error);
  if (status == COV_OK)
    *report = &c->report;
  else
    cov_check_report_free(&c->report);
  return status;
}

cov_check_report *report_new(arena **memory) {
  checker *c = calloc(1, sizeof *c);
  if (c) *memory = &c->memory;
  return (cov_check_report *)c;
}

void cov_check_report_free(cov_check_report *report) {
  checker *c = (checker *)report;
  if (c) arena_free(&c->memory);
  free(c);
}
