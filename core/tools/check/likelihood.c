/* Tests a likelihood against its own density, which is summed or integrated over y. */
#include "likelihood/host.h"
#include "tools/check/trial.h"

enum { PARAMETER_SETS = 7, DRAWS = 20000, SOME_CLASSES = 4 };
static const double SHARES[] = {0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99};
enum { QUANTILES = sizeof SHARES / sizeof *SHARES };
static const double CLOSE = 2e-4;          /* for quadrature and differences */
static const double PARAMETER_REACH = 1.2; /* from the initial values, in logs or logits */
/* By the inequality of Dvoretzky, Kiefer and Wolfowitz, true draws miss their distribution function
 * by this once in 10^8 trials. */
static const double MOST_MISS = 0.022;

typedef struct family_trial {
  likelihood l;
  const cov_likelihood_def *def;
  row_data row;
  double f;
  cov_observation at;                  /* as the plugin sees it, with any exposure in f */
  double y[QUANTILES], cdf[QUANTILES]; /* some quantiles, and the probabilities up to them */
  gsl_rng *generator;
  arena *memory;
  cov_fault fault;
  const char *text;
} family_trial;

#define FAULTY(t, kind, ...)                                                                       \
  ((t)->fault = (kind), (t)->text = arena_format((t)->memory, __VA_ARGS__), false)

static bool is_near(double got, double want, double size) {
  return got == want || fabs(got - want) <= CLOSE * size;
}

static bool test_total(family_trial *t) {
  outcome_moments own = outcomes_moments(&t->l, t->at);
  if (!is_near(own.total, 1, 1))
    return FAULTY(t, COV_FAULT_TOTAL, "the density adds up to %.6g, not 1, where the support is %s",
                  own.total, cov_support_name(t->def->support));
  for (size_t k = 0; k < QUANTILES; k++) {
    cov_observation at = t->at;
    at.y = t->y[k] = outcomes_quantile(&t->l, at, SHARES[k]);
    t->cdf[k] = outcomes_cdf(&t->l, at);
  }
  return true;
}

/* Quadrature cannot follow a variance that is nearly infinite, so then the median must do. */
static bool test_moments(family_trial *t) {
  outcome_moments own = outcomes_moments(&t->l, t->at);
  double mean = likelihood_response(&t->l, t->row, t->f), spread = t->y[QUANTILES - 1] - t->y[0];
  bool is_wild = !(own.variance < square(spread) + 1);
  if (is_wild && t->def->link == COV_IDENTITY_LINK && is_near(mean, t->y[QUANTILES / 2], spread))
    return true;
  if (!is_near(mean, own.mean, fabs(own.mean) + spread))
    return FAULTY(t, COV_FAULT_MOMENTS,
                  "the expected y is %.6g by the density, but %.6g by the link", own.mean, mean);
  if (!(likelihood_response(&t->l, t->row, t->f + 0.1) > mean))
    return FAULTY(t, COV_FAULT_MOMENTS, "the expected y does not rise with f");
  double variance = likelihood_moments(&t->l, t->row, t->f, 0).observed_variance;
  if (!is_wild && !is_near(variance, own.variance, 10 * own.variance))
    return FAULTY(t, COV_FAULT_MOMENTS,
                  "the variance of y is %.6g by the density, but declared as %.6g", own.variance,
                  variance);
  return true;
}

static bool test_distribution(family_trial *t) {
  const double sd = 0.6 * unit_of(t->l.family, t->l.params, t->row.noise);
  for (size_t k = 0; k < QUANTILES; k++) {
    double y = t->y[k], cdf = likelihood_cdf(&t->l, t->row, y, t->f, 0).through;
    if (!is_near(cdf, t->cdf[k], 1))
      return FAULTY(t, COV_FAULT_DISTRIBUTION,
                    "the probability up to y = %.6g is %.6g by the density, but %.6g by .cdf", y,
                    t->cdf[k], cdf);
    double got = likelihood_log_predictive(&t->l, t->row, y, t->f, sd);
    double want = log_predictive_by_quadrature(&t->l, t->row, y, t->f, sd);
    if (!is_near(got, want, 1))
      return FAULTY(
          t, COV_FAULT_DISTRIBUTION,
          "at y = %.6g and an sd of %.3g, .log_predictive is %.6g, but the density gives %.6g", y,
          sd, got, want);
  }
  return true;
}

static bool test_draws(family_trial *t) {
  double below[QUANTILES] = {0};
  for (size_t i = 0; t->def->draw && i < DRAWS; i++) {
    double y = likelihood_draw(&t->l, t->row, t->f, t->generator);
    if (!isfinite(y) || likelihood_check(&t->l, t->row, y, 1, NULL) != COV_OK)
      return FAULTY(t, COV_FAULT_DRAWS, "a draw is %.6g, which y cannot be", y);
    for (size_t k = 0; k < QUANTILES; k++) below[k] += y <= t->y[k];
  }
  for (size_t k = 0; t->def->draw && k < QUANTILES; k++)
    if (fabs(below[k] / DRAWS - t->cdf[k]) > MOST_MISS)
      return FAULTY(t, COV_FAULT_DRAWS,
                    "%.1f%% of the draws are %.6g or less, but the density gives %.1f%%",
                    100 * below[k] / DRAWS, t->y[k], 100 * t->cdf[k]);
  return true;
}

/* At each y, and from well below f to well above it. */
static bool test_slopes(family_trial *t) {
  enum { NODES = 9 };
  const likelihood_ops *family = t->l.family;
  double unit = unit_of(family, t->l.params, t->row.noise), step = 1e-4 * unit;
  for (size_t i = 0; i < (size_t)QUANTILES * NODES; i++) {
    double y = t->y[i % QUANTILES],
           node = (double)(i - i % QUANTILES) / QUANTILES - (NODES - 1) / 2.0;
    double f = t->at.f + unit * (node + 0.01), value[3], slope[3], curvature[3];
    observations one = {family, 1, t->l.params, &y, &t->row.noise, &t->row.datum};
    family->at_row(&one, 0, (double[]){f, f - step, f + step}, 3,
                   (density_terms){value, slope, curvature});
    if (!isfinite(value[0] + slope[0] + curvature[0]))
      return FAULTY(
          t, COV_FAULT_NOT_FINITE,
          "at y = %.6g and f = %.6g, the log density is %g, its slope %g and its curvature %g", y,
          f, value[0], slope[0], curvature[0]);
    double rise = (value[2] - value[1]) / (2 * step), bend = (slope[1] - slope[2]) / (2 * step);
    double size = 1 / unit + fabs(rise);
    if (!is_near(slope[0], rise, size) || !is_near(curvature[0], bend, size / unit + fabs(bend)))
      return FAULTY(t, COV_FAULT_DERIVATIVE,
                    "at y = %.6g and f = %.6g, the slope and the curvature are %.6g and %.6g, but "
                    "differences give %.6g and %.6g",
                    y, f, slope[0], curvature[0], rise, bend);
    if (family->concave && curvature[0] < -CLOSE * size / unit)
      return FAULTY(
          t, COV_FAULT_NOT_CONCAVE,
          "it is declared COV_CONCAVE, but at y = %.6g and f = %.6g the curvature is %.6g", y, f,
          curvature[0]);
    if (t->def->flags & COV_LINEAR_IN_RATE && !is_near(slope[0], y - exp(f), size))
      return FAULTY(t, COV_FAULT_DERIVATIVE,
                    "it is declared COV_LINEAR_IN_RATE, but its slope is not y - exp(f)");
  }
  return true;
}

static bool test_parameters(family_trial *t) {
  const cov_param_def *defs = t->l.family->traits.params;
  for (size_t k = 0; k < t->l.family->hosted->param_count; k++) {
    likelihood other = t->l;
    other.params[k] += (fmin(defs[k].max, other.params[k] + 1) - other.params[k]) / 10;
    double before[QUANTILES], after[QUANTILES];
    host_log_densities(&t->l, t->at, t->y, QUANTILES, before);
    host_log_densities(&other, t->at, t->y, QUANTILES, after);
    bool matters = defs[k].role == COV_ROLE_CUT;
    for (size_t i = 0; i < QUANTILES; i++) matters |= before[i] != after[i];
    if (!matters)
      return FAULTY(t, COV_FAULT_UNUSED, "its parameter '%s' changes no value", defs[k].name);
  }
  return true;
}

/* The first set has the initial values. */
static const char *choose(family_trial *t, size_t set, double f) {
  const cov_family_traits *traits = &t->l.family->traits;
  t->f = f;
  t->row = (row_data){set % 2 ? 0.05 : 2.5, traits->row_data && set % 2 ? 7 : 1};
  t->at = (cov_observation){0, f + (traits->log_link ? log(t->row.datum) : 0), t->row.noise,
                            t->row.datum};
  const char *words = arena_format(t->memory, "f = %g", f);
  if (traits->has_noise && words)
    words = arena_format(t->memory, "%s, noise = %g", words, t->row.noise);
  if (traits->row_data && words)
    words = arena_format(t->memory, "%s, %s = %g", words, traits->row_data, t->row.datum);
  for (size_t k = 0; k < t->l.family->hosted->param_count && words; k++) {
    const cov_param_def *def = &traits->params[k];
    double away = set ? PARAMETER_REACH * (2 * gsl_rng_uniform(t->generator) - 1) : 0;
    t->l.params[k] =
        def->role == COV_ROLE_CUT ? def->initial + away / 4 : param_moved(def, def->initial, away);
    words = arena_format(t->memory, "%s, %s = %.6g", words, def->name, t->l.params[k]);
  }
  return words;
}

static const char *supplied(const family_trial *t) {
  const cov_likelihood_def *def = t->def;
  bool has_variance = def->variance || def->average_variance || def->support == COV_BINARY;
  const char *parts[] = {def->slopes ? NULL : "the derivatives by f",
                         def->draw ? NULL : "the draws",
                         def->cdf ? NULL : "the distribution function",
                         def->link != COV_OTHER_LINK || def->mean ? NULL : "the mean",
                         has_variance ? NULL : "the variance"};
  const char *list = "";
  for (size_t k = 0; list && k < sizeof parts / sizeof *parts; k++)
    if (parts[k])
      list =
          arena_format(t->memory, "%s%s%s", list, *list ? ", " : "\n  Covary works out ", parts[k]);
  return list ? list : "";
}

static cov_status run_trials(cov_family family, cov_check_listener *listener, void *context,
                             cov_check_report *report, arena *memory, cov_error *error) {
  static const double some_f[] = {0.3, -1.5, 1};
  TRY(family_load(family, error));
  if (cov_family_traits_of(family)->ordered)
    TRY(cov_family_for_classes(family, SOME_CLASSES, &family, error));
  const likelihood_ops *ops = family_ops(family);
  if (!ops->hosted || ops->inner)
    return FAIL(error, COV_INVALID, "only a declared likelihood can be checked");
  family_trial t = {{ops}, def_of(ops), .generator = random_new(memory, 1, 0), .memory = memory};
  for (; report->trials < (size_t)3 * PARAMETER_SETS && !memory->failed; report->trials++) {
    const char *words = choose(&t, report->trials / 3, some_f[report->trials % 3]);
    if (memory->failed) break;
    if (listener) listener(words, context);
    if (test_total(&t) && test_slopes(&t) && test_moments(&t) && test_distribution(&t) &&
        test_draws(&t) && (report->trials > 0 || test_parameters(&t)))
      continue;
    report->fault = t.fault;
    report->text = arena_format(memory, "%s: FAILED, %s\n  with %s", t.def->name, t.text, words);
    return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
  }
  report->text =
      arena_format(memory, "%s: passed %zu trials. The density adds up to 1, and %s.%s",
                   t.def->name, report->trials,
                   t.def->draw ? "the draws and all else agree with it" : "all else agrees with it",
                   supplied(&t));
  return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
}

cov_status cov_family_check(cov_family family, cov_check_listener *listener, void *context,
                            cov_check_report **report, cov_error *error) {
  arena *memory;
  cov_check_report *made = report_new(&memory);
  if (!made) return OUT_OF_MEMORY(error);
  cov_status status = run_trials(family, listener, context, made, memory, error);
  if (status == COV_OK)
    *report = made;
  else
    cov_check_report_free(made);
  return status;
}
