/* A likelihood from the text of its log density. What a plugin would declare is found by trying the
 * formula at a few values of f and of the parameters. */
#include "formula/formula.h"
#include "formula/parse.h"
#include "likelihood/formula.h"

#include <covary/spelling.h>
#include <string.h>

static const double SOME_F[] = {-0.7, 0.4, 1.1}, SOME_NOISE = 0.7, SOME_DATUM = 3;
enum { TRIED_F = sizeof SOME_F / sizeof *SOME_F };
static const double CLOSE = 1e-4;       /* for what is found by quadrature */
static const double EXACT = 1e-9;       /* for the formula's own values */
static const double NUDGE = 0.17;       /* of the parameters, so that nothing cancels by chance */
static const double SEARCH_REACH = 1e6; /* a positive parameter may move by this factor */

/* ---- Reading ---- */

static cov_status find(const formula_scope *scope, const char *name, bool is_optional,
                       const char **exact, cov_error *error) {
  *exact = is_listed(name, scope->names) && strcmp(name, "pi") != 0 ? name : NULL;
  if (*exact || is_optional) return COV_OK;
  return FAIL(error, COV_INVALID, "unknown name '%s' (not in params); %s", name,
              cov_spelling_hint(name, scope->names, scope->count).text);
}

static bool uses(const cov_formula *formula, const char *name) {
  for (size_t i = 0; i < formula->variable_count; i++)
    if (strcmp(formula->variables[i], name) == 0) return true;
  return false;
}

static bool is_param(const cov_family_formula *given, const char *name) {
  for (size_t k = 0; k < given->param_count; k++)
    if (strcmp(given->params[k].name, name) == 0) return true;
  return false;
}

static cov_status parse(const cov_family_formula *given, cov_formula **formula, cov_error *error) {
  enum { OWN = 6 };
  const char *names[OWN + COV_MOST_FAMILY_PARAMS + 2] = {"y",     "f",        "pi",
                                                         "noise", "exposure", "trials"};
  size_t count = OWN;
  if (given->row_data) names[count++] = given->row_data;
  for (size_t k = 0; k < given->param_count; k++) {
    const char *name = names[count++] = given->params[k].name;
    if (!is_plain_name(name) || formula_refuses(name))
      return FAIL(error, COV_INVALID,
                  "'%s' cannot name a parameter: use letters, digits and underscores, and no Lua "
                  "keyword",
                  name ? name : "");
  }
  TRY(formula_parse(given->log_density, &(formula_scope){find, names, count}, formula, error));
  for (size_t k = 0; k < count; k++)
    if ((k < 2 || k >= OWN) && !uses(*formula, names[k]))
      return FAIL(error, COV_INVALID, "the formula of '%s' does not use '%s'", given->name,
                  names[k]);
  return COV_OK;
}

/* As for a kernel, a positive start asks for a positive number unless the ends say otherwise. The
 * ends are left out of the domain, since a density is seldom defined at them. */
static cov_status declare(const cov_formula_param *given, const char *owner, cov_param_def *def,
                          cov_error *error) {
  double value = given->value;
  *def = (cov_param_def){.name = given->name,
                         .initial = value,
                         .min = given->has_min ? given->min
                                : value > 0    ? 0
                                               : -INFINITY,
                         .max = given->has_max ? given->max : INFINITY};
  if (def->min == 0 && isinf(def->max) && value > 0 && isfinite(value * SEARCH_REACH))
    def->search_min = value / SEARCH_REACH, def->search_max = value * SEARCH_REACH;
  return param_def_settle(owner, def, error);
}

/* ---- Trying ---- */

/* The draft of a declaration as a family, at its initial values and at others near them. */
typedef struct draft {
  likelihood_ops ops;
  likelihood at[2];
} draft;

static void draft_release(draft *d) {
  if (d->ops.hosted) host_release(d->ops.hosted);
  d->ops.hosted = NULL;
}

static cov_status draft_new(const cov_likelihood_def *def, draft *d, cov_error *error) {
  draft_release(d);
  TRY(host_declare(def, (family_source){sizeof(cov_param_def)}, &d->ops, error));
  d->at[0].family = d->at[1].family = &d->ops;
  for (size_t k = 0; k < def->param_count; k++) {
    const cov_param_def *p = &def->params[k];
    double room = fmin(p->max - p->initial, p->initial == 0 ? 1 : fabs(p->initial));
    d->at[0].params[k] = p->initial;
    d->at[1].params[k] = p->initial + room * NUDGE / (1 + NUDGE * (double)k);
  }
  return COV_OK;
}

static cov_observation some_point(size_t i) {
  return (cov_observation){0, SOME_F[i], SOME_NOISE, SOME_DATUM};
}

static double density_at(const likelihood *l, cov_observation at) {
  double value;
  host_log_densities(l, at, &at.y, 1, &value);
  return value;
}

static bool are_equal(double a, double b) { return fabs(a - b) <= EXACT * (1 + fabs(a)); }

static bool adds_up(const draft *d) {
  for (size_t i = 0; i < (size_t)2 * TRIED_F; i++)
    if (!(fabs(outcomes_moments(&d->at[i % 2], some_point(i / 2)).total - 1) <= CLOSE))
      return false;
  return true;
}

/* The narrower ones come first, since a formula is NaN, and so counts as 0, outside its own. */
static cov_status find_support(cov_likelihood_def *def, draft *d, cov_error *error) {
  static const cov_support order[] = {COV_BINARY,   COV_SUCCESSES,   COV_COUNTS, COV_PROPORTIONS,
                                      COV_POSITIVE, COV_NONNEGATIVE, COV_REALS};
  bool has_trials = def->row_data && strcmp(def->row_data, "trials") == 0;
  for (size_t i = 0; i < sizeof order / sizeof *order; i++) {
    def->support = order[i];
    if (has_trials != (def->support == COV_SUCCESSES) ||
        (def->flags & COV_TAKES_NOISE && def->support != COV_REALS))
      continue;
    TRY(draft_new(def, d, error));
    if (adds_up(d)) return COV_OK;
  }
  return FAIL(
      error, COV_INVALID,
      "the density of '%s' does not add up to 1 over any range of y, so a constant is missing "
      "or wrong; with its `support` given, covary plugin check shows the total",
      def->name);
}

static bool is_symmetric(const likelihood *l, cov_observation at) {
  for (int k = 0; k < 3; k++) {
    double away = 0.3 + k;
    cov_observation above = at, below = at;
    above.y = at.f + away, below.y = at.f - away;
    if (!are_equal(density_at(l, above), density_at(l, below))) return false;
  }
  return true;
}

/* Whether the row data do no more than to add their log to f. */
static bool is_exposure(const likelihood *l, cov_observation at) {
  at.y = outcomes_quantile(l, at, 0.8);
  return are_equal(density_at(l, at),
                   density_at(l, (cov_observation){at.y, at.f + log(at.datum), 0, 1}));
}

static bool has_link(const draft *d, cov_link link) {
  const cov_family_traits *t = &d->ops.traits;
  for (size_t i = 0; i < (size_t)2 * TRIED_F; i++) {
    const likelihood *l = &d->at[i % 2];
    cov_observation at = some_point(i / 2);
    if (link == COV_IDENTITY_LINK && t->support == COV_REALS && is_symmetric(l, at)) continue;
    if (link == COV_LOG_LINK && t->row_data && !is_exposure(l, at)) return false;
    double want = link == COV_IDENTITY_LINK ? at.f
                  : link == COV_LOG_LINK
                      ? exp(at.f) * (t->row_data ? at.datum : 1)
                      : logistic(at.f) * (t->support == COV_SUCCESSES ? at.datum : 1);
    if (!(fabs(outcomes_moments(l, at).mean / want - 1) <= CLOSE)) return false;
  }
  return true;
}

static cov_status find_link(const cov_likelihood_def *def, const draft *d, cov_link *link,
                            cov_error *error) {
  for (*link = COV_LOGIT_LINK; *link > COV_OTHER_LINK; --*link)
    if (has_link(d, *link)) break;
  if (def->flags & COV_TAKES_NOISE && *link != COV_IDENTITY_LINK)
    return FAIL(error, COV_INVALID,
                "with `noise`, y must be centred on f; give '%s' a parameter for its scale instead",
                def->name);
  double low = outcomes_moments(&d->at[0], some_point(0)).mean;
  double high = outcomes_moments(&d->at[0], some_point(TRIED_F - 1)).mean;
  if (*link != COV_OTHER_LINK || high > low + CLOSE * fabs(low)) return COV_OK;
  return FAIL(
      error, COV_INVALID,
      "the expected y must rise with f, but under '%s' it is %.4g at f = %g and %.4g at f = %g%s",
      def->name, low, SOME_F[0], high, SOME_F[TRIED_F - 1],
      high < low - CLOSE * fabs(low) ? "; write -f for f" : "");
}

/* Whether stretching y, f and the parameter together only stretches the distribution. */
static bool is_scale(const draft *d, size_t k) {
  const double stretch = 2.3;
  likelihood wider = d->at[1];
  wider.params[k] *= stretch;
  for (size_t i = 0; i < TRIED_F; i++) {
    cov_observation at = some_point(i), far = at;
    at.y = 1 - 2 * at.f;
    far.y = stretch * at.y, far.f = stretch * at.f;
    if (!are_equal(density_at(&d->at[1], at), density_at(&wider, far) + log(stretch))) return false;
  }
  return true;
}

/* Tries each y that one f would give, against a wide range of others. */
static bool is_concave_at(const likelihood *l) {
  enum { NODES = 48 };
  static const double shares[] = {0.002, 0.1, 0.5, 0.9, 0.998}, centres[] = {-3, 0.4, 3};
  double f[NODES], slope[NODES], curvature[NODES];
  for (size_t i = 0; i < 15; i++) {
    cov_observation at = {0, centres[i / 5], SOME_NOISE, SOME_DATUM};
    double y = outcomes_quantile(l, at, shares[i % 5]),
           unit = unit_of(l->family, l->params, at.noise);
    for (size_t k = 0; k < NODES; k++) f[k] = at.f + unit * sinh(((double)k - NODES / 2.0) / 8);
    observations one = {l->family, 1, l->params, &y, &at.noise, &at.datum};
    l->family->at_row(&one, 0, f, NODES, (density_terms){NULL, slope, curvature});
    for (size_t k = 0; k < NODES; k++)
      if (curvature[k] < -1e-6 * (1 + fabs(slope[k]))) return false;
  }
  return true;
}

/* Each parameter is tried well to both sides of its start too. */
static bool is_concave(const draft *d) {
  const double share = 0.1;
  for (size_t i = 0; i < 2 * d->ops.hosted->param_count; i++) {
    const cov_param_def *p = &d->ops.traits.params[i / 2];
    likelihood l = d->at[0];
    double end = i % 2 ? p->max : p->min, far = fmax(1, fabs(p->initial)) / share;
    l.params[i / 2] =
        isinf(end) ? p->initial + copysign(far, end) : end + share * (p->initial - end);
    if (!is_concave_at(&l)) return false;
  }
  return is_concave_at(&d->at[1]);
}

/* ---- The whole ---- */

static cov_status find_row_data(const cov_family_formula *given, const cov_formula *formula,
                                cov_likelihood_def *def, cov_error *error) {
  def->row_data = given->row_data;
  for (const char *const *name = (const char *[]){"exposure", "trials", NULL}; *name; name++) {
    if (!uses(formula, *name) || is_param(given, *name)) continue;
    if (def->row_data && strcmp(def->row_data, *name) != 0)
      return FAIL(error, COV_INVALID,
                  "a likelihood has one kind of row data, not both '%s' and '%s'", def->row_data,
                  *name);
    def->row_data = *name;
  }
  return COV_OK;
}

static cov_status complete(const cov_family_formula *given, cov_likelihood_def *def,
                           cov_param_def *params, cov_error *error) {
  SCOPED(draft_release) draft d = {0};
  TRY(given->has_support ? draft_new(def, &d, error) : find_support(def, &d, error));
  cov_link link;
  TRY(find_link(def, &d, &link, error));
  for (size_t k = 0; def->support == COV_REALS && k < def->param_count; k++)
    if (params[k].min == 0 && is_scale(&d, k)) params[k].role = COV_ROLE_SCALE;
  if (link == COV_LOG_LINK && !def->row_data && !is_param(given, "exposure"))
    def->row_data = "exposure";
  formula_likelihood_link(def, link);
  TRY(draft_new(def, &d, error));
  if (is_concave(&d)) def->flags |= COV_CONCAVE;
  return COV_OK;
}

cov_status cov_family_define(const cov_family_formula *given, cov_family *family,
                             cov_error *error) {
  size_t count = given->param_count;
  if (!given->name || !given->log_density || (count && !given->params) ||
      count > COV_MOST_FAMILY_PARAMS)
    return FAIL(error, COV_INVALID,
                "a likelihood needs a name, its log density and at most %d parameters",
                COV_MOST_FAMILY_PARAMS - 2);
  if (given->has_support && given->support == COV_ORDERED)
    return FAIL(error, COV_INVALID,
                "a formula cannot have cuts; write a plugin for ordered classes");
  SCOPED(formula_release) cov_formula *formula = NULL;
  TRY(parse(given, &formula, error));
  cov_param_def params[COV_MOST_FAMILY_PARAMS];
  for (size_t k = 0; k < count; k++)
    TRY(declare(&given->params[k], given->name, &params[k], error));
  bool has_noise = uses(formula, "noise");
  SCOPED(formula_likelihood_release)
  cov_likelihood_def def = {.name = given->name,
                            .support = given->support,
                            .link = has_noise ? COV_IDENTITY_LINK : COV_OTHER_LINK,
                            .flags = has_noise ? COV_TAKES_NOISE : 0,
                            .params = params,
                            .param_count = count};
  TRY(find_row_data(given, formula, &def, error));
  TRY(formula_likelihood_compile(formula, &def, error));
  TRY(complete(given, &def, params, error));
  return formula_family_new(formula, def, family, error);
}
