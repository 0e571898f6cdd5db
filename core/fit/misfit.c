/* Naming overdispersion and excess zeros.
 *
 * A Gaussian process can absorb either, by a short length and a large variance, and its residuals
 * then look fair while its means are far too large. So residuals only give cause for a test. That
 * is a likelihood-ratio test against the families that have the model's own as a limit. */
#include "fit/misfit.h"

#include "fit/record.h"
#include "fit/validate.h"
#include "likelihood/zeros.h"

#include <stdio.h>
#include <string.h>

/* Cause for a test: a statistic of the residuals is this many sds too high, or half of the rows'
 * predictions have this much variance from the latent function for each unit from the likelihood.
 */
static const double SUSPICIOUS_SDS = 1.5, SUSPICIOUS_SHARE = 0.5;
/* Where the process is mere scatter, a gain need only show that the wider family took that over. */
static const double SLIGHT_GAIN = 0.5;
/* Gaussian noise is called into doubt by this share of exact zeros among amounts that all differ.
 */
static const double MANY_ZEROS = 0.2;
enum { FEWEST_ZEROS = 10, DEAR_RESTARTS = 1 };

static size_t count_zeros(const cov_model *m) {
  size_t zeros = 0;
  for (size_t i = 0; i < model_rows(m); i++) zeros += given_y(m)[i] == 0;
  return zeros;
}

/* ---- Gaussian noise on counts or amounts ---- */

static void judge_gaussian(const cov_model *m, cov_misfit *found) {
  size_t n = model_rows(m), zeros = count_zeros(m);
  if (zeros < FEWEST_ZEROS || (double)zeros < MANY_ZEROS * (double)n || m->functionals) return;
  bool are_whole = true;
  double largest = 0;
  for (const double *y = given_y(m); y < given_y(m) + n; y++) {
    if (*y < 0) return;
    are_whole &= *y == floor(*y);
    largest = fmax(largest, *y);
  }
  if (are_whole && largest <= 1) return;
  *found = (cov_misfit){false, true, are_whole ? COV_NEGATIVE_BINOMIAL : COV_TWEEDIE, NAN, n};
  snprintf(found->message, sizeof found->message,
           "excess zeros: %zu of %zu rows are exactly 0 and none is negative, which Gaussian noise "
           "cannot give; use likelihood=\"%s\"%s",
           zeros, n, cov_family_name(found->family),
           are_whole ? "" : ", or \"gamma\" with zeros={\"hurdle\"}");
}

/* ---- Whether there is cause for a test ---- */

typedef struct suspicion {
  bool has_cause;
  /* Neighbours tell less of a row's latent value than they leave open. The process is then mere
   * scatter, which it fits as well as a wider family does, but takes for a part of the means. */
  bool is_scatter;
} suspicion;

/* The variance that the likelihood itself has at a row's predicted mean. */
static double own_variance(const likelihood *l, double expected) {
  if (!l->family->traits.log_link) return expected;
  return likelihood_moments(l, (row_data){0, 1}, log(expected), 0).observed_variance;
}

static cov_status screen(cov_model *m, suspicion *found, cov_error *error) {
  size_t n = model_rows(m), wide = 0;
  SCRATCH(scratch);
  cov_held_out out = {NUMBERS(&scratch, n), NUMBERS(&scratch, n), .zero = NUMBERS(&scratch, n)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  SCOPED(predictive_release) cov_predictive *held = NULL;
  TRY(predict_left_out(m, &held, error));
  TRY(held_out_judge(m, held, NULL, out, error));
  likelihood l = model_likelihood(m);
  mixture_sum log_rates = {0};
  double zeros = 0, zeros_variance = 0, squares = 0, left_open = 0;
  for (size_t i = 0; i < n; i++) {
    if (!isfinite(out.sd[i] + out.zero[i])) continue;
    double y = given_y(m)[i], own = own_variance(&l, out.mean[i]), extra = square(out.sd[i]) - own;
    double datum = m->spec.rows.row_data ? model_errors_or_row_data(m)[i] : 1;
    zeros += (y == 0) - out.zero[i], zeros_variance += out.zero[i] * (1 - out.zero[i]);
    squares += square((y - out.mean[i]) / out.sd[i]) - 1;
    wide += extra > SUSPICIOUS_SHARE * own;
    left_open += log1p(fmax(0, extra) / square(out.mean[i]));
    mixture_include(&log_rates, 1, log(out.mean[i] / datum));
  }
  double known = log_rates.weight;
  bool is_wide = 2 * (double)wide > known;
  *found = (suspicion){is_wide || zeros > SUSPICIOUS_SDS * sqrt(zeros_variance) ||
                           squares > SUSPICIOUS_SDS * sqrt(2 * known),
                       is_wide && left_open > log_rates.scatter};
  return COV_OK;
}

/* ---- The test ---- */

/* A bundled family of the same kind that has more parameters, or else COV_NO_FAMILY. */
static cov_family wider_family(cov_family family) {
  const cov_family_traits *own = cov_family_traits_of(family);
  for (cov_family other = 0; other < COV_BUNDLED_FAMILIES; other++) {
    const cov_family_traits *t = cov_family_traits_of(other);
    if (t && t->support == own->support && t->log_link == own->log_link &&
        !t->row_data == !own->row_data && t->params[0].name && !own->params[0].name)
      return other;
  }
  return COV_NO_FAMILY;
}

/* The families to compare, by whether they are wider and whether they are inflated. */
typedef struct contest {
  cov_family families[2][2];
  double evidence[2][2];
} contest;

static cov_status list_families(const cov_model *m, contest *c, cov_error *error) {
  const cov_family_traits *traits = model_family(m);
  cov_family base = traits->zeros ? traits->base : m->spec.likelihood.family;
  for (int wider = 0; wider < 2; wider++) {
    cov_family own = wider ? wider_family(base) : base, *pair = c->families[wider];
    pair[0] = own, pair[1] = COV_NO_FAMILY;
    if (own != COV_NO_FAMILY && traits->zeros)
      TRY(family_with_zeros(own, traits->zeros, &pair[0], error));
    else if (own != COV_NO_FAMILY && count_zeros(m) > 0)
      TRY(cov_family_inflated(own, &pair[1], error));
  }
  return COV_OK;
}

/* Neighbours stay together, since without them fine detail would pass for overdispersion. */
static cov_status choose_rows(cov_model *m, arena *memory, size_t **rows, cov_error *error) {
  *rows = NULL;
  if (model_rows(m) <= MOST_TESTED_ROWS) return COV_OK;
  data_scales scales;
  TRY(data_scales_measure(&scales, m, memory, error));
  gsl_rng *generator = random_new(memory, 0, 0);
  *rows = NEW(memory, size_t, model_rows(m));
  if (memory->failed) return OUT_OF_MEMORY(error);
  return shuffle_rows(&scales, generator, true, *rows, error);
}

cov_status fit_rival(const cov_model *m, cov_model *rival, double *evidence, cov_error *error) {
  cov_model_monitor(rival, m->problem.monitor);
  cov_error why;
  /* Inference is dear where the density is not concave, so such a rival gets few starts. */
  cov_fit_options options = {.has_restarts = !rival->posterior.family->concave,
                             .restarts = DEAR_RESTARTS,
                             .no_average = true};
  cov_status status = cov_model_fit(rival, options, &why);
  *evidence = status == COV_OK ? cov_model_last_fit(rival)->evidence : NAN;
  bool is_fatal = status == COV_CANCELLED || status == COV_NO_MEMORY;
  return is_fatal ? FAIL(error, status, "%s", why.message) : COV_OK;
}

/* The model's own fit serves for its own family, if it maximised the evidence of the same rows. */
static cov_status fit_family(const cov_model *m, cov_family family, const size_t *rows,
                             size_t count, double *evidence, cov_error *error) {
  const cov_fit *own = cov_model_last_fit(m);
  bool is_known = family == m->spec.likelihood.family && !rows && own->objective == own->evidence;
  *evidence = is_known ? own->evidence : NAN;
  if (is_known || family == COV_NO_FAMILY) return COV_OK;
  SCOPED(model_release) cov_model *other = NULL;
  TRY(model_with_family(m, family, rows, count, &other, error));
  return fit_rival(m, other, evidence, error);
}

static void describe(const cov_model *m, cov_misfit *found) {
  char sample[64] = "";
  if (found->rows < model_rows(m)) snprintf(sample, sizeof sample, " on %zu rows", found->rows);
  snprintf(found->message, sizeof found->message,
           "%s%s%s, so the means may be far off; use likelihood=\"%s\"%s, whose evidence is higher "
           "by %.1f%s",
           found->overdispersed ? "overdispersion" : "",
           found->overdispersed && found->excess_zeros ? " and " : "",
           found->excess_zeros ? "excess zeros" : "", cov_family_name(found->family),
           cov_family_traits_of(found->family)->zeros == COV_INFLATED ? " with zeros=\"inflated\""
                                                                      : "",
           found->gain, sample);
}

static cov_status judge_by_refits(cov_model *m, cov_misfit *found, cov_error *error) {
  contest c;
  TRY(list_families(m, &c, error));
  suspicion seen = {0};
  if (c.families[0][1] != COV_NO_FAMILY || c.families[1][0] != COV_NO_FAMILY)
    TRY(screen(m, &seen, error));
  if (!seen.has_cause) return COV_OK;
  SCRATCH(scratch);
  size_t *rows, count = smaller(model_rows(m), MOST_TESTED_ROWS);
  TRY(choose_rows(m, &scratch, &rows, error));
  double best = 0;
  for (int wider = 0; wider < 2; wider++)
    for (int inflated = 0; inflated < 2; inflated++) {
      cov_family family = c.families[wider][inflated];
      TRY(fit_family(m, family, rows, count, &c.evidence[wider][inflated], error));
      double gain = c.evidence[wider][inflated] - c.evidence[0][0];
      double margin = gain - DECISIVE_GAIN * (wider + inflated);
      if (!(margin > best)) continue;
      best = margin;
      *found = (cov_misfit){wider, inflated, family, gain, count};
    }
  double plain_gain = c.evidence[1][0] - c.evidence[0][0];
  if (best == 0 && seen.is_scatter && plain_gain > SLIGHT_GAIN)
    *found = (cov_misfit){true, false, c.families[1][0], plain_gain, count};
  if (found->overdispersed || found->excess_zeros) describe(m, found);
  return COV_OK;
}

cov_status cov_model_misfit(cov_model *model, cov_misfit *misfit, cov_error *error) {
  const cov_family_traits *family = model_family(model);
  *misfit = (cov_misfit){0};
  if (model->composite && model->composite->ops->misfit)
    return model->composite->ops->misfit(model, misfit, error);
  if (model->composite || !model->fit || model_rows(model) < FEWEST_TESTED_ROWS) return COV_OK;
  if (family->gaussian && !family->censored) judge_gaussian(model, misfit);
  if (!has_own_zeros(family)) return COV_OK;
  if (!model->fit->misfit) {
    TRY(judge_by_refits(model, misfit, error));
    model->fit->misfit = arena_copy(&model->fit->memory, misfit, 1, sizeof *misfit);
  }
  if (!model->fit->misfit) return OUT_OF_MEMORY(error);
  *misfit = *model->fit->misfit;
  return COV_OK;
}
