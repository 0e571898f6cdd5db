/* What a model is, in words. */
#include "tools/report/parts.h"

#include <covary/composite.h>
#include <covary/curves.h>
#include <covary/gis.h>
#include <covary/table.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMES = 8, MOST_RANGES = 6, MOST_NOISE_PARAMS = 6, LONGEST_KERNEL = 400 };

const char *column_label(draft *d, const char *name) {
  bool is_number = name && *name && !name[strspn(name, "0123456789")];
  return is_number ? WORDS(d, "column %s", name) : name;
}

static const char *describe_heading(draft *d, bool is_field, size_t skipped) {
  const cov_model_spec *spec = d->spec;
  const cov_variable *outputs = NULL;
  const char *inputs = "", *y = spec->y_name ? column_label(d, spec->y_name) : "y";
  size_t named = 0;
  for (size_t j = 0; j < spec->inputs; j++) {
    const char *name = spec->variables[j].name;
    if (name && spec->mean.by && strcmp(name, spec->mean.by) == 0) {
      outputs = &spec->variables[j];
    } else if (name && j < MOST_NAMES) {
      inputs = listed(d, inputs, ", ", column_label(d, name));
      named++;
    }
  }
  size_t count = spec->inputs - (outputs != NULL);
  if (named < count) inputs = counted(d, count, "input");
  if (cov_model_curves(d->model))
    y = WORDS(d, "curves of %zu outputs", cov_model_curves(d->model)->outputs);
  if (is_field) y = "a field's potential";
  if (outputs)
    y = outputs->level_count > MOST_NAMES ? counted(d, outputs->level_count, "output") : "";
  for (size_t k = 0; outputs && outputs->level_count <= MOST_NAMES && k < outputs->level_count; k++)
    y = listed(d, y, ", ", outputs->levels[k]);
  const cov_experts_spec *experts = cov_model_experts(d->model);
  const char *kind = spec->mean.emulator ? "Calibration to"
                     : experts           ? WORDS(d, "Mixture of %zu experts for", experts->count)
                     : spec->process.student ? "Student-t process of"
                                             : "Gaussian process of";
  return WORDS(d, "%s %s on %s: %s%s", kind, y, inputs, counted(d, spec->rows.count, "row"),
               skipped ? WORDS(d, " (%zu skipped for gaps)", skipped) : "");
}

static const char *outline_of(draft *d, const cov_kernel *kernel) {
  char *text = cov_kernel_outline(kernel);
  d->memory.failed |= !text;
  const char *kept = WORDS(d, "%.*s%s", LONGEST_KERNEL, or_empty(text),
                           strlen(or_empty(text)) > LONGEST_KERNEL ? "..." : "");
  free(text);
  return kept;
}

static const char *describe_mean(draft *d, const cov_mean *mean) {
  static const char *const trends[] = {[COV_CONSTANT] = "constant",
                                       [COV_LINEAR] = "linear",
                                       [COV_QUADRATIC] = "quadratic",
                                       [COV_NO_TREND] = ""};
  bool has_cuts = cov_family_traits_of(d->spec->likelihood.family)->ordered && !mean->by;
  const char *estimated = has_cuts && mean->trend == COV_CONSTANT ? "" : trends[mean->trend];
  const char *for_all = estimated;
  if (mean->only) estimated = "";
  for (const cov_term *t = mean->terms; t && t < mean->terms + mean->term_count; t++)
    estimated = listed(d, estimated, " + ", t->formula ? cov_formula_text(t->formula) : t->column);
  const char *known = mean->emulator ? "an emulator" : mean->curve.call ? "a function" : "";
  if (mean->only)
    return WORDS(d, "%s%s%s for %s alone", for_all, *for_all ? " for each output, and " : "",
                 *estimated ? listed(d, known, " + ", estimated) : known, mean->only);
  if (*estimated)
    return WORDS(d, "%s, estimated%s", listed(d, known, " + ", estimated),
                 mean->by ? " for each output" : "");
  if (has_cuts && !*known && mean->value == 0) return "none: the cuts stand for a constant";
  return *known ? known : WORDS(d, "%s, known", cov_number_text(mean->value, NAN).text);
}

static int by_name(const void *a, const void *b) {
  return strcmp(((const cov_param_info *)a)->name, ((const cov_param_info *)b)->name);
}

static const char *describe_varying_noise(draft *d) {
  const char *outline = outline_of(d, d->spec->noise.kernel), *values = "";
  const cov_model *second = cov_model_noise_process(d->model);
  if (!second) return WORDS(d, "to vary by %s, once fitted", outline);
  size_t count = cov_model_param_count(second);
  cov_param_info *params = NEW(&d->memory, cov_param_info, count);
  if (!params) return "";
  for (size_t i = 0; i < count; i++) params[i] = cov_model_param(second, i);
  qsort(params, count, sizeof *params, by_name);
  for (size_t i = 0; i < count && i < MOST_NOISE_PARAMS; i++)
    values = listed(d, values, ", ", WORDS(d, "%s = %.3g", params[i].name, params[i].value));
  return WORDS(d, "varies, its log by %s (%s%s)", outline, values,
               count > MOST_NOISE_PARAMS ? ", ..." : "");
}

static const char *describe_noise(draft *d) {
  const cov_noise *noise = &d->spec->noise;
  const char *parts = noise->use != COV_NOISE_PRESENT ? ""
                      : noise->by ? WORDS(d, "a variance for each %s", column_label(d, noise->by))
                      : noise->kernel ? describe_varying_noise(d)
                                      : "one variance";
  parts = listed(d, parts, " + ", d->spec->rows.errors ? "known errors" : NULL);
  parts = listed(d, parts, " + ", noise->covariance ? "a known covariance" : NULL);
  parts = listed(d, parts, " + ", d->spec->mean.emulator ? "the emulator's covariance" : NULL);
  return *parts ? parts : "none";
}

static const char *describe_family(draft *d, const cov_family_traits *family) {
  const char *const *classes = d->spec->likelihood.classes;
  const char *sides = !family->binary                ? ""
                      : cov_model_class(d->model, 2) ? ": each class against the rest"
                      : classes[0] ? WORDS(d, ": %s against %s", classes[1], classes[0])
                                   : ": 1 against 0";
  const char *data = d->spec->rows.row_data
                         ? WORDS(d, " and %s%s", family->row_data, family->log_link ? "s" : "")
                         : "";
  for (size_t k = 0; k < family->classes; k++)
    sides = WORDS(d, "%s%s%s", sides, k ? " < " : ": ", classes[k]);
  return WORDS(d, "%s%s, with %s%s", family->title, sides, family->detail, data);
}

/* How many rows are of each kind. */
static const char *describe_rows(draft *d, const cov_functional *rows) {
  enum { VALUE, DERIVATIVE, COMBINATION, INTEGRAL, AVERAGE, KINDS };
  static const char *const nouns[] = {"value", "derivative", "combination", "integral", "average"};
  size_t counts[KINDS] = {0};
  for (const cov_functional *f = rows; f < rows + d->spec->rows.count; f++)
    counts[f->to                                   ? (f->average ? AVERAGE : INTEGRAL)
           : f->count == 0                         ? VALUE
           : f->count == 1 && f->partials[0].order ? DERIVATIVE
                                                   : COMBINATION]++;
  const char *tally = "";
  for (size_t k = 0; k < KINDS; k++)
    tally = listed(d, tally, ", ", counts[k] ? counted(d, counts[k], nouns[k]) : NULL);
  return tally;
}

static const char *place_text(draft *d, bool is_date, double value, double range) {
  return WORDS(d, "%s",
               is_date ? cov_date_format(value).text : cov_number_text(value, range / 1e3).text);
}

/* Where the rows of an expert lie, once a fit has given it some. */
static const char *describe_region(draft *d, const cov_model *expert) {
  if (!expert) return NULL;
  size_t rows = cov_model_spec_of(expert)->rows.count, inputs = d->spec->inputs;
  size_t width = inputs + d->spec->covariates;
  double *x = NUMBERS(&d->memory, rows * width);
  if (!x) return NULL;
  cov_model_rows(expert, x, NULL, NULL, NULL);
  const char *region = counted(d, rows, "row");
  for (size_t j = 0; rows && j < inputs && j < MOST_RANGES; j++) {
    const cov_variable *input = &d->spec->variables[j];
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < rows; i++) {
      low = fmin(low, x[i * width + j]);
      high = fmax(high, x[i * width + j]);
    }
    const char *name = input->name   ? column_label(d, input->name)
                       : inputs == 1 ? "x"
                                     : WORDS(d, "x%zu", j + 1);
    region = WORDS(d, "%s, %s from %s to %s", region, name,
                   place_text(d, input->is_date, low, high - low),
                   place_text(d, input->is_date, high, high - low));
  }
  return region;
}

static const char *describe_limits(draft *d, const double *sides) {
  size_t below = 0, above = 0;
  for (size_t i = 0; i < d->spec->rows.count; i++) below += sides[i]<0, above += sides[i]> 0;
  return WORDS(d, "%s below a limit, and %zu above one", counted(d, below, "row"), above);
}

static const char *describe_zeros(draft *d, cov_zeros zeros) {
  if (zeros == COV_INFLATED) return "inflated, with the probability `zero_probability`";
  if (zeros == COV_TRUNCATED) return "none, since the likelihood is truncated there";
  size_t rows = d->spec->rows.count;
  const char *share =
      WORDS(d, "%zu of %s", rows - cov_model_spec_of(cov_model_part(d->model, 0))->rows.count,
            counted(d, rows, "row"));
  if (!cov_model_part(d->model, 1))
    return WORDS(d, "%s, by a hurdle with one probability%s", share,
                 d->spec->mean.by ? " for each output" : "");
  const cov_model_spec *presence = cov_model_spec_of(cov_model_part(d->model, 1));
  return WORDS(d, "%s, by a hurdle; presence has the kernel %s, and the mean %s", share,
               outline_of(d, presence->kernel), describe_mean(d, &presence->mean));
}

/* WKT runs to a page, and has the system's name as its first quotation. */
static const char *describe_places(draft *d) {
  const cov_model_spec *spec = d->spec;
  const char *name = spec->crs ? strchr(spec->crs, '"') : NULL;
  name = name ? WORDS(d, "%.*s", (int)strcspn(name + 1, "\""), name + 1) : or_empty(spec->crs);
  size_t lon, lat;
  bool is_flat = spec->metric != COV_LONLAT && !spec->crs &&
                 cov_names_lonlat((cov_points){NULL, 0, spec->inputs, spec->variables}, &lon, &lat);
  return is_flat ? "degrees, taken as flat; the metric lonlat measures on the globe" : name;
}

void report_setup(draft *d, size_t skipped) {
  const cov_model_spec *spec = d->spec;
  const cov_family_traits *family = cov_family_traits_of(spec->likelihood.family);
  const cov_functional *rows = cov_model_functionals(d->model);
  size_t space[COV_MOST_INPUTS], axes;
  cov_field_kind field = cov_model_field(d->model, space, &axes);
  d->report.heading = describe_heading(d, field, skipped);
  if (!family->gaussian) ADD_LINE(d, "observed", "%s", describe_family(d, family));
  if (family->zeros) ADD_LINE(d, "zeros", "%s", describe_zeros(d, family->zeros));
  if (cov_model_censored(d->model))
    ADD_LINE(d, "censored", "%s", describe_limits(d, cov_model_censored(d->model)));
  if (spec->transform.kind)
    ADD_LINE(d, "transform",
             "%s: the mean, kernel and noise are on that scale, and the evidence is of y",
             spec->transform.kind == COV_LOG
                 ? "log"
                 : WORDS(d, "Box-Cox about %.6g", spec->transform.reference));
  if (field)
    ADD_LINE(d, "observed", "%s of a %s field", counted(d, spec->rows.count, "component"),
             field == COV_CURL_FREE ? "curl-free" : "divergence-free");
  else if (rows && spec->rows.count)
    ADD_LINE(d, "observed", "%s", describe_rows(d, rows));
  const cov_experts_spec *experts = cov_model_experts(d->model);
  for (size_t k = 0; experts && k < experts->count; k++)
    ADD_LINE(d, WORDS(d, "expert %zu", k + 1), "%s",
             listed(d, outline_of(d, experts->kernels[k]), "; ",
                    describe_region(d, cov_model_part(d->model, k))));
  if (experts)
    ADD_LINE(d, "gate", "%s", experts->quadratic ? "quadratic" : "linear");
  else if (spec->mean.emulator)
    ADD_LINE(d, "bias", "%s",
             lacks_discrepancy(d)
                 ? "none: the simulator is taken to be right"
                 : WORDS(d, "a discrepancy with the kernel %s", outline_of(d, spec->kernel)));
  else
    ADD_LINE(d, "kernel", "%s", outline_of(d, spec->kernel));
  const char *places = describe_places(d);
  if (*places) ADD_LINE(d, "places", "%s", places);
  ADD_LINE(d, "mean", "%s", describe_mean(d, &spec->mean));
  if (family->has_noise) ADD_LINE(d, "noise", "%s", describe_noise(d));
}
