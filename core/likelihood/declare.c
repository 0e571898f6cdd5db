/* Checks a likelihood's declaration, and gives it its traits. */
#include "likelihood/host.h"

#include <string.h>

static const double LARGEST_COUNT = 1e15;

const char *cov_support_name(cov_support support) {
  static const char *const names[] = {"reals",  "positive",  "nonnegative", "proportions",
                                      "counts", "successes", "binary",      "ordered"};
  return (unsigned)support <= COV_ORDERED ? names[support] : NULL;
}

static cov_status check(const likelihood_ops *family, double y, double datum, size_t number,
                        cov_error *error) {
  const cov_family_traits *t = &family->traits;
  bool whole = y >= 0 && y <= LARGEST_COUNT && y == floor(y);
  const char *needs = NULL, *advice = "";
  switch (t->support) {
  case COV_REALS: break;
  case COV_POSITIVE:
    if (!(y > 0)) needs = "y to be above 0";
    if (y == 0)
      advice = "; for amounts that may be 0, use the tweedie likelihood, or zeros=\"hurdle\"";
    break;
  case COV_NONNEGATIVE:
    if (!(y >= 0)) needs = "y to be 0 or more";
    break;
  case COV_PROPORTIONS:
    if (!(y > 0 && y < 1)) needs = "y to lie between 0 and 1, ends excluded";
    advice = y > 1 ? "; divide percentages by 100" : "; for counts out of a total, use binomial";
    break;
  case COV_COUNTS:
    if (!whole) needs = "whole counts from 0 to 1e15";
    break;
  case COV_SUCCESSES:
    if (datum != floor(datum))
      return FAIL(error, COV_INVALID, "the %s must be whole numbers, but row %zu has %.15g",
                  t->row_data, number, datum);
    if (whole && y > datum)
      return FAIL(error, COV_INVALID,
                  "the %s likelihood needs no more successes than `%s`, but row %zu has %.15g of "
                  "%.15g",
                  t->name, t->row_data, number, y, datum);
    if (!whole) needs = "y to be the number of successes, a whole number";
    break;
  case COV_BINARY:
    if (y != 0 && y != 1) needs = "y to be 0 or 1";
    advice = "; other numbers must be listed as `classes`";
    break;
  case COV_ORDERED:
    if (!whole || y >= (double)t->classes) needs = "y to be one of its classes, numbered from 0";
  }
  if (!needs) return COV_OK;
  return FAIL(error, COV_INVALID, "the %s likelihood needs %s, but row %zu has %.15g%s", t->name,
              needs, number, y, advice);
}

/* Parameters and row data are options of a model, and flags of the program, beside these. */
static bool is_taken(const char *name) {
  static const char *const options[] = {
      "x",           "y",       "f",          "data",      "kernel",    "mean",
      "noise",       "errors",  "likelihood", "inference", "solver",    "classes",
      "output",      "outputs", "metric",     "transform", "process",   "rank",
      "neighbours",  "name",    "zeros",      "below",     "above",     "terms",
      "level",       "latent",  "seed",       "plugin",    "help",      "tolerance",
      "formula",     "sample",  "levels",     "fidelity",  "noise_cov", "zero_probability",
      "fingerprint", "pi",      NULL};
  return is_listed(name, options);
}

static cov_status check_name(const cov_likelihood_def *def, const char *name, size_t earlier,
                             cov_error *error) {
  if (!is_plain_name(name))
    return FAIL(error, COV_BAD_PLUGIN,
                "likelihood '%s' cannot call a parameter or its row data '%.70s': use letters, "
                "digits and underscores, and no Lua keyword",
                def->name, name ? name : "");
  if (is_taken(name))
    return FAIL(error, COV_BAD_PLUGIN,
                "likelihood '%s' cannot declare '%s', since models have a use for that name",
                def->name, name);
  for (size_t k = 0; k < earlier; k++)
    if (strcmp(def->params[k].name, name) == 0)
      return FAIL(error, COV_BAD_PLUGIN, "likelihood '%s' declares '%s', which it already has",
                  def->name, name);
  return COV_OK;
}

static cov_status check_form(const cov_likelihood_def *def, cov_error *error) {
  if (!is_plain_name(def->name))
    return FAIL(error, COV_BAD_PLUGIN,
                "'%s' cannot name a likelihood: use up to %d letters, digits and underscores, not "
                "starting with a digit and not a Lua keyword",
                def->name ? def->name : "", LONGEST_NAME);
  const char *fault = NULL;
  size_t most =
      COV_MOST_FAMILY_PARAMS - (def->support == COV_ORDERED ? COV_MOST_FAMILY_CLASSES : 2);
  if (def->param_count > most || (def->param_count && !def->params))
    return FAIL(error, COV_BAD_PLUGIN, "likelihood '%s' needs a list of at most %zu parameters",
                def->name, most);
  if (!def->log_density) fault = "has no .log_density function";
  if ((unsigned)def->support > COV_ORDERED || (unsigned)def->link > COV_LOGIT_LINK)
    fault = "has an unknown support or link";
  if (def->support == COV_SUCCESSES && !def->row_data)
    fault = "counts successes, and so needs row data for the trials";
  if (def->flags & COV_TAKES_NOISE
          ? def->support != COV_REALS || def->link != COV_IDENTITY_LINK || def->row_data
          : def->bounding_curvature != NULL)
    fault = "can have noise only for a real y, under the identity link and without row data";
  return fault ? FAIL(error, COV_BAD_PLUGIN, "likelihood '%s' %s", def->name, fault) : COV_OK;
}

static cov_status settle_params(hosted *h, size_t param_size, cov_error *error) {
  cov_likelihood_def *def = &h->def;
  const cov_param_def *declared = def->params;
  cov_param_def *params = NEW(&h->memory, cov_param_def, def->param_count);
  if (!params) return OUT_OF_MEMORY(error);
  def->params = params;
  bool ordered = def->support == COV_ORDERED;
  for (size_t k = 0; k < def->param_count; k++) {
    cov_param_def *param = &params[k];
    read_declared(param, sizeof *param, declared, param_size, k);
    TRY(check_name(def, param->name, k, error));
    bool is_cut = ordered && k + 1 == def->param_count;
    bool is_scale = param->role == COV_ROLE_SCALE && param->min == 0;
    if (is_cut ? param->role != COV_ROLE_CUT : param->role != COV_ROLE_SHAPE && !is_scale)
      return FAIL(error, COV_BAD_PLUGIN,
                  "%s.%s must be a shape, a positive scale, or last under COV_ORDERED, the cuts",
                  def->name, param->name);
    if (is_cut) param->min = -INFINITY, param->max = INFINITY;
    TRY(param_def_settle(def->name, param, error));
    param->name = arena_string(&h->memory, param->name);
    param->summary = arena_string(&h->memory, param->summary);
    if (h->memory.failed) return OUT_OF_MEMORY(error);
  }
  if (ordered && def->param_count == 0)
    return FAIL(error, COV_BAD_PLUGIN, "likelihood '%s' is ordered, and so needs cuts", def->name);
  if (!def->row_data) return COV_OK;
  /* Row data are an option of predictions too. */
  if (is_listed(def->row_data, (const char *[]){"sd", "cov", "component", "best", "field", NULL}))
    return FAIL(error, COV_BAD_PLUGIN,
                "likelihood '%s' cannot call its row data '%s', which is an option of predictions",
                def->name, def->row_data);
  return check_name(def, def->row_data, def->param_count, error);
}

/* The cuts start where the logistic distribution gives each class the same share. */
static void list_params(hosted *h, cov_family_traits *t) {
  const cov_likelihood_def *def = &h->def;
  h->param_count = def->param_count;
  for (size_t k = 0; k < def->param_count; k++) t->params[k] = def->params[k];
  if (t->classes) h->param_count--;
  for (size_t k = 1; k < t->classes; k++) {
    cov_param_def cut = def->params[def->param_count - 1];
    cut.name = arena_format(&h->memory, "%s[%zu]", cut.name, k);
    cut.initial = log((double)k / (double)(t->classes - k));
    t->params[h->param_count++] = cut;
  }
}

static const char *separation_of(cov_support support) {
  switch (support) {
  case COV_BINARY:
  case COV_ORDERED: return "it alone can tell the class of some rows";
  case COV_SUCCESSES: return "it alone can fit some rows that all failed, or all succeeded";
  case COV_COUNTS: return "it alone can fit some counts that are all 0";
  case COV_NONNEGATIVE: return "it alone can fit some amounts that are all 0";
  default: return NULL;
  }
}

static cov_status describe(hosted *h, family_source from, likelihood_ops *ops, cov_error *error) {
  static const char *const links[] = {"latent", NULL, "log", "logit"};
  static const char *const details[] = {"a link of its own", "f as its centre", "a log link",
                                        "a logit link"};
  cov_likelihood_def *def = &h->def;
  TRY(settle_params(h, from.param_size, error));
  const char **texts[] = {&def->name,  &def->summary, &def->row_data,
                          &def->title, &def->detail,  &def->scatter};
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
    *texts[i] = arena_string(&h->memory, *texts[i]);
  ops->traits = (cov_family_traits){.name = def->name,
                                    .title = def->title ? def->title : def->name,
                                    .detail = def->detail ? def->detail : details[def->link],
                                    .scatter = def->scatter ? def->scatter : "chance",
                                    .link = links[def->link],
                                    .has_noise = def->flags & COV_TAKES_NOISE,
                                    .binary = def->support == COV_BINARY,
                                    .log_link = def->link == COV_LOG_LINK,
                                    .row_data = def->row_data,
                                    .holds_params = def->flags & COV_HOLDS_PARAMS,
                                    .support = def->support,
                                    .discrete = def->support >= COV_COUNTS,
                                    .ordered = def->support == COV_ORDERED,
                                    .classes = from.classes,
                                    .summary = def->summary ? def->summary : "",
                                    .file = arena_string(&h->memory, from.file)};
  list_params(h, &ops->traits);
  for (size_t k = def->param_count; k > 0; k--)
    if (def->params[k - 1].role == COV_ROLE_SCALE) ops->scale = k;
  bool gives_variance = def->average_variance || def->variance || def->support == COV_BINARY;
  if (!gives_variance || (def->link == COV_OTHER_LINK && !def->mean))
    h->cache = moment_cache_new(&h->memory);
  return h->memory.failed ? OUT_OF_MEMORY(error) : COV_OK;
}

cov_status host_declare(const cov_likelihood_def *def, family_source from, likelihood_ops *ops,
                        cov_error *error) {
  TRY(check_form(def, error));
  arena memory = {0};
  hosted *h = NEW(&memory, hosted, 1);
  if (!h) return OUT_OF_MEMORY(error);
  *h = (hosted){memory, *def, .identity = from.identity};
  memset(ops, 0, sizeof *ops);
  cov_status status = describe(h, from, ops, error);
  if (status != COV_OK) {
    host_release(h);
    return status;
  }
  ops->hosted = h;
  ops->check = check;
  ops->separation = separation_of(def->support);
  host_inference(def, ops);
  host_prediction(ops);
  return COV_OK;
}

void host_release(const hosted *h) {
  arena memory = h->memory;
  arena_free(&memory);
}
