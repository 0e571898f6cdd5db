/* A model's parameters and results, for its report. */
#include "kernel/prior.h"
#include "tools/report/parts.h"

#include <covary/average.h>
#include <covary/composite.h>
#include <covary/curves.h>
#include <covary/effects.h>
#include <covary/levels.h>
#include <covary/misfit.h>
#include <covary/validate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The lines that a report may have, besides those that a fit lists. */
enum { MOST_OTHER_LINES = 21 + COV_MOST_EXPERTS, MOST_LEVELS_SHOWN = 12 };

static bool is_typed(double value) {
  char text[32];
  snprintf(text, sizeof text, "%.13g", value);
  return strtod(text, NULL) == value;
}

/* Six digits, or as many as it takes to show a value to a tenth of its error. Without an error, a
 * value that was typed is shown whole, and one with narrow bounds is placed within them. */
static cov_report_entry entry_of(draft *d, const char *name, double value, double standard_error,
                                 double range) {
  double spread = standard_error > 0 && isfinite(standard_error) ? standard_error
                  : is_typed(value)                              ? NAN
                                                                 : range / 100;
  const char *shown =
      isnan(value) ? "unknown" : WORDS(d, "%s", cov_number_text(value, spread / 10).text);
  return (cov_report_entry){WORDS(d, "%s", name), value, standard_error, shown, ""};
}

/* How far a prior of the value itself reaches, which may be little beside a Julian date. */
static double reach_of(cov_prior prior) {
  return prior_has_ends(prior) ? prior.b - prior.a : prior.kind == COV_NORMAL ? prior.b : INFINITY;
}

/* A first argument that was typed stays whole. One that was computed gets six digits, or as many
 * as place the prior. */
static double shortened(cov_prior prior) {
  if (is_typed(prior.a)) return prior.a;
  return strtod(cov_number_text(prior.a, reach_of(prior) / 100).text, NULL);
}

static const char *remark_on(draft *d, cov_param given) {
  if (given.formula) return WORDS(d, "= %s", given.formula);
  const char *remark = given.fixed ? "fixed" : "";
  bool has_ends = prior_has_ends(given.prior);
  if (given.has_min && !(has_ends && given.min == given.prior.a))
    remark = listed(d, remark, ", ", WORDS(d, "min %s", cov_number_text(given.min, NAN).text));
  if (given.has_max && !(has_ends && given.max == given.prior.b))
    remark = listed(d, remark, ", ", WORDS(d, "max %s", cov_number_text(given.max, NAN).text));
  given.prior.a = shortened(given.prior);
  if (given.prior.kind)
    remark = listed(d, remark, ", ", WORDS(d, "prior %s", cov_prior_text(given.prior).text));
  return remark;
}

/* A mixture of experts has none to report, since its experts are fitted one by one. */
static const cov_fit *whole_fit(const draft *d) {
  return cov_model_experts(d->model) ? NULL : cov_model_last_fit(d->model);
}

static cov_status add_params(draft *d, cov_error *error) {
  size_t count = cov_model_param_count(d->model);
  cov_report_entry *entries = NEW(&d->memory, cov_report_entry, count);
  double *errors = NUMBERS(&d->memory, count);
  if (d->memory.failed) return OUT_OF_MEMORY(error);
  bool is_fitted = whole_fit(d);
  if (is_fitted) TRY(cov_model_standard_errors(d->model, errors, error));
  d->report.params = entries;
  /* The derived ones come last, in a second pass. */
  for (size_t place = 0; place < 2 * count; place++) {
    size_t i = place < count ? place : place - count;
    cov_param_info p = cov_model_param(d->model, i);
    if ((p.implied && p.value == 1) || (i == 0 && lacks_discrepancy(d))) continue;
    if ((p.spec.formula != NULL) != (place >= count)) continue;
    cov_report_entry *entry = &entries[d->report.param_count++];
    *entry = entry_of(d, p.name, p.value, is_fitted && !p.spec.fixed ? errors[i] : NAN,
                      p.spec.has_min && p.spec.has_max ? p.spec.max - p.spec.min
                                                       : reach_of(p.spec.prior));
    entry->remark = remark_on(d, p.spec);
    entry->remark = listed(d, entry->remark, "; ", report_unit(d, i));
  }
  return COV_OK;
}

static cov_status add_coefficients(draft *d, cov_error *error) {
  size_t count = cov_model_coefficient_count(d->model);
  cov_coefficient *found = NEW(&d->memory, cov_coefficient, count);
  cov_report_entry *entries = NEW(&d->memory, cov_report_entry, count);
  if (d->memory.failed) return OUT_OF_MEMORY(error);
  TRY(cov_model_coefficients(d->model, found, error));
  for (size_t i = 0; i < count; i++)
    entries[i] = entry_of(d, found[i].name, found[i].value, found[i].standard_error, 0);
  d->report.coefficients = entries;
  d->report.coefficient_count = count;
  return COV_OK;
}

static cov_status add_levels(draft *d, cov_error *error) {
  size_t kernels = 0;
  while (cov_model_levels(d->model, kernels).label) kernels++;
  size_t groupings = 0;
  while (cov_model_grouping(d->model, groupings).label) groupings++;
  cov_report_levels *tables = NEW(&d->memory, cov_report_levels, kernels + groupings);
  if (!tables) return OUT_OF_MEMORY(error);
  d->report.levels = tables;
  for (size_t k = 0; k < groupings; k++)
    TRY(report_effects(d, k, &tables[d->report.levels_count++], error));
  for (size_t k = 0; k < kernels; k++) {
    cov_levels found = cov_model_levels(d->model, k);
    if (found.is_offset || found.count > MOST_LEVELS_SHOWN) continue;
    const char **names = NEW(&d->memory, const char *, found.count);
    double *sd = NUMBERS(&d->memory, found.count),
           *matrix = NUMBERS(&d->memory, found.count * found.count);
    if (d->memory.failed) return OUT_OF_MEMORY(error);
    TRY(cov_model_level_covariance(d->model, k, matrix, error));
    cov_correlations(matrix, found.count, sd, matrix);
    /* Inside a warp, the input is none of the model's. */
    const cov_variable *variable =
        found.input < d->spec->inputs ? &d->spec->variables[found.input] : NULL;
    for (size_t i = 0; i < found.count; i++)
      names[i] = variable && i < variable->level_count ? WORDS(d, "%s", variable->levels[i])
                                                       : WORDS(d, "%zu", i + 1);
    tables[d->report.levels_count++] =
        (cov_report_levels){WORDS(d, "%s", found.label), found.count, names, sd, matrix};
  }
  return COV_OK;
}

/* A result that cannot be computed becomes a line that says why. Only Ctrl-C stops the report. */
static cov_status excuse(draft *d, const char *label, const char *word, const cov_error *why,
                         cov_error *error) {
  if (why->status == COV_CANCELLED) return FAIL(error, why->status, "%s", why->message);
  ADD_LINE(d, label, "%s: %s", word, why->message);
  return COV_OK;
}

static cov_status add_quality(draft *d, cov_error *error) {
  cov_quality q;
  cov_error why;
  if (cov_model_quality(d->model, &q, &why)) return excuse(d, "quality", "unknown", &why, error);
  const char *aim = q.tolerance == 0
                        ? ""
                        : WORDS(d, " (%s the tolerance of %g)",
                                q.shift > q.tolerance ? "beyond" : "within", q.tolerance);
  ADD_LINE(d, "quality", "means are about %.2g sd from the exact ones%s, and sds about %.2g%%",
           q.shift, aim, 100 * q.sd_error);
  if (q.more_seconds > 0)
    ADD_LINE(
        d, "",
        "to come nearer would take about %.0f minutes of one processor; tolerance = %.2g allows it",
        ceil(q.more_seconds / 60), q.more_tolerance);
  if (q.rows)
    ADD_LINE(d, "", "twice the neighbours would change the evidence by %+.2g (+/- %.1g) a row",
             q.evidence, q.evidence_error);
  return COV_OK;
}

static cov_status add_bounds(draft *d, cov_error *error) {
  cov_bounds b;
  cov_error why;
  if (cov_model_bounds(d->model, &b, &why)) return excuse(d, "bounds", "unknown", &why, error);
  ADD_LINE(d, "bounds", "the exact evidence is between %.10g and %.10g", b.lower, b.upper);
  return COV_OK;
}

static cov_status add_evidence(draft *d, cov_solver_traits solver, cov_error *error) {
  cov_evidence e;
  cov_error why;
  if (cov_model_evidence(d->model, &e, &why)) return excuse(d, "evidence", "none", &why, error);
  const char *method, *name = cov_model_inference(d->model, &method);
  const char *caveat = strcmp(name, "exact") != 0 ? WORDS(d, ", approximate by %s", method)
                       : cov_model_is_approximate(d->model) || d->spec->noise.kernel
                           ? ", approximate"
                           : "";
  ADD_LINE(d, "evidence", "%.10g%s (fit %.6g, complexity %.6g, constant %.6g)", e.value, caveat,
           e.fit, e.complexity, e.constant);
  TRY(add_levels(d, error));
  TRY(add_coefficients(d, error));
  if (solver.has_quality) TRY(add_quality(d, error));
  return solver.has_bounds ? add_bounds(d, error) : COV_OK;
}

enum { RIVAL_VALUES_SHOWN = 3 };
static const double SAME_PERIOD_SHARE = 1e-5;

/* How far apart two values of a parameter are, for choosing the few to show. Periods come first. */
static double contrast(cov_param_info param, double other) {
  if (param.spec.formula) return 0;
  double share = fabs(other - param.value) / fmax(fabs(other), fabs(param.value));
  return param.role == COV_ROLE_PERIOD && share > SAME_PERIOD_SHARE ? 1 + share : share;
}

static void add_rival(draft *d, const cov_fit *fit, const cov_rival *rival) {
  const char *values = "";
  double ceiling = INFINITY;
  for (int shown = 0; shown < RIVAL_VALUES_SHOWN; shown++) {
    size_t next = 0;
    double most = 0;
    for (size_t i = 0; i < cov_model_param_count(d->model); i++) {
      double apart = contrast(cov_model_param(d->model, i), rival->values[i]);
      if (!(apart < ceiling && apart > most)) continue;
      most = apart;
      next = i;
    }
    if (most == 0) break;
    ceiling = most;
    const char *name = cov_model_param(d->model, next).name;
    values = listed(d, values, ", ", WORDS(d, "%s %.7g", name, rival->values[next]));
  }
  ADD_LINE(d, "rival", "%.2f %s, with %s", fabs(fit->objective - rival->objective),
           rival->objective > fit->objective ? "higher" : "lower", values);
}

static cov_status add_average(draft *d, cov_error *error) {
  cov_average found;
  cov_error why;
  if (cov_model_average(d->model, &found, &why))
    return excuse(d, "averaging", "unknown", &why, error);
  static const char *const texts[] = {
      [COV_AVERAGING_USED] =
          "predictions average over what the data leave open about the parameters",
      [COV_AVERAGING_NEGLIGIBLE] = "left out, as it would change the sds by under 2%",
      [COV_AVERAGING_TOO_COSTLY] =
          "left out, as it would pass its budget of 2,000 rows, 2 s or 256 MB",
      [COV_AVERAGING_FAILED] = "left out, as the posterior cannot be evaluated around this fit"};
  bool is_skewed =
      d->spec->transform.kind || cov_family_traits_of(d->spec->likelihood.family)->log_link;
  if (found.outcome == COV_AVERAGING_USED && is_skewed)
    ADD_LINE(d, "averaging", "%s",
             "intervals, medians and draws average over the parameters; means and sds do not");
  else if (found.outcome)
    ADD_LINE(d, "averaging", "%s", texts[found.outcome]);
  return COV_OK;
}

static void add_fit(draft *d, const cov_fit *fit) {
  bool priors = false;
  for (size_t i = 0; i < cov_model_param_count(d->model); i++)
    priors |= cov_model_param(d->model, i).spec.prior.kind != COV_NO_PRIOR;
  ADD_LINE(d, "fit", "%s%s, %s after %s%s", fit->method == COV_ML ? "ML" : "REML",
           priors ? " with priors" : "", fit->converged ? "converged" : "stopped",
           counted(d, fit->evaluations, "evaluation"),
           priors || fit->method != COV_ML ? WORDS(d, ", objective %.10g", fit->objective) : "");
  if (!isnan(fit->aic)) ADD_LINE(d, "AIC, BIC", "%.2f, %.2f", fit->aic, fit->bic);
  for (size_t i = 0; i < fit->rival_count; i++) add_rival(d, fit, &fit->rivals[i]);
  for (size_t i = 0; i < fit->warning_count; i++) ADD_LINE(d, "warning", "%s", fit->warnings[i]);
}

static cov_status add_misfit(draft *d, cov_error *error) {
  cov_misfit found;
  cov_error why;
  if (cov_model_misfit(d->model, &found, &why)) return excuse(d, "misfit", "unknown", &why, error);
  if (found.overdispersed || found.excess_zeros) ADD_LINE(d, "misfit", "%s", found.message);
  return COV_OK;
}

static const cov_fit *expert_fit(const draft *d, size_t k) {
  const cov_model *expert = cov_model_experts(d->model) ? cov_model_part(d->model, k) : NULL;
  return expert ? cov_model_last_fit(expert) : NULL;
}

static cov_status add_results(draft *d, const cov_fit *fit, const char *solver, cov_error *error) {
  TRY(add_params(d, error));
  /* A mixture has no evidence, and has its experts only through a fit. */
  bool is_mixture = cov_model_experts(d->model),
       is_divided = is_mixture && cov_model_part(d->model, 0);
  if (!is_mixture) TRY(add_evidence(d, cov_solver_traits_named(solver), error));
  if (is_divided) TRY(add_coefficients(d, error));
  TRY(add_average(d, error));
  if (fit) add_fit(d, fit);
  if (fit) TRY(add_misfit(d, error));
  if (!fit && !is_divided) ADD_LINE(d, "fit", "not fitted at these values");
  for (size_t k = 0; k < COV_MOST_EXPERTS; k++)
    for (size_t i = 0; expert_fit(d, k) && i < expert_fit(d, k)->warning_count; i++)
      ADD_LINE(d, "warning", "expert %zu: %s", k + 1, expert_fit(d, k)->warnings[i]);
  return COV_OK;
}

static cov_status write_report(draft *d, size_t skipped, cov_error *error) {
  const cov_fit *fit = whole_fit(d);
  size_t room = MOST_OTHER_LINES + (fit ? fit->warning_count + fit->rival_count : 0);
  for (size_t k = 0; k < COV_MOST_EXPERTS; k++)
    room += expert_fit(d, k) ? expert_fit(d, k)->warning_count : 0;
  d->lines = NEW(&d->memory, cov_report_line, room);
  if (!d->lines) return OUT_OF_MEMORY(error);
  report_setup(d, skipped);
  const char *reason, *solver = cov_model_solver(d->model, &reason);
  /* The report omits why the other solvers were passed over, which cov_model_solver tells. */
  const char *others = strstr(reason, "; not ");
  bool needs_caveat = cov_model_is_approximate(d->model) && !strstr(solver, "approximate");
  ADD_LINE(d, "solver", "%s%s (%.*s)", solver, needs_caveat ? ", approximate" : "",
           (int)(others ? (size_t)(others - reason) : strlen(reason)), reason);
  d->report.setup = d->lines;
  d->report.setup_count = d->line_count;
  TRY(cov_model_curves(d->model) ? report_curves(d, error) : add_results(d, fit, solver, error));
  d->report.results = d->lines + d->report.setup_count;
  d->report.result_count = d->line_count - d->report.setup_count;
  return d->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

cov_status cov_model_report(cov_model *model, size_t skipped, cov_report **report,
                            cov_error *error) {
  arena memory = {0};
  draft *d = NEW(&memory, draft, 1);
  if (!d) return OUT_OF_MEMORY(error);
  *d = (draft){.memory = memory, .model = model, .spec = cov_model_spec_of(model)};
  cov_status status = write_report(d, skipped, error);
  if (status == COV_OK)
    *report = &d->report;
  else
    cov_report_free(&d->report);
  return status;
}

void cov_report_free(cov_report *report) {
  if (report) arena_free(&((draft *)report)->memory);
}
