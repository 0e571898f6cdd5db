/* Naming overdispersion and excess zeros.
 *
 * A Gaussian process can absorb either, by a short length and a large variance, and its residuals
 * then look fair while its means are far too large. So residuals only give cause for a test. That
 * is a likelihood-ratio test against the families that have the model's own as a limit. */
#include "fit/record.h"
#include "likelihood/zeros.h"

#include <covary/misfit.h>
#include <stdio.h>
#include <string.h>

/* The gain in evidence that one more parameter must bring. The parameter is then at the end of its
 * range, so a right model exceeds this about once in 140 times (Self and Liang, 1987). */
static const double DECISIVE_GAIN = 3;
/* Cause for a test: a statistic of the residuals is this many sds too high, or half of the rows'
 * predictions have this much variance from the latent function for each unit from the likelihood.
 */
static const double SUSPICIOUS_SDS = 1.5, SUSPICIOUS_SHARE = 0.5;
/* Gaussian noise is called into doubt by this share of exact zeros among amounts that all differ.
 */
static const double MANY_ZEROS = 0.2;
enum { MOST_TESTED_ROWS = 300, FEWEST_ROWS = 20, FEWEST_ZEROS = 10 };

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

static cov_status find_cause(cov_model *m, bool *has_cause, cov_error *error) {
  size_t n = model_rows(m), known = 0, wide = 0;
  SCRATCH(scratch);
  cov_held_out out = {NUMBERS(&scratch, n), NUMBERS(&scratch, n), .zero = NUMBERS(&scratch, n)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  TRY(cov_model_loo(m, out, error));
  likelihood l = model_likelihood(m);
  double zeros = 0, zeros_variance = 0, squares = 0, squares_variance = 0;
  for (size_t i = 0; i < n; i++) {
    if (!isfinite(out.sd[i] + out.zero[i])) continue;
    double y = given_y(m)[i], excess = square((y - out.mean[i]) / out.sd[i]) - 1;
    zeros += (y == 0) - out.zero[i], zeros_variance += out.zero[i] * (1 - out.zero[i]);
    squares += excess, squares_variance += 2;
    /* Under a log link, an f of log(mean) gives the likelihood's own variance at that mean. */
    double own =
        l.family->traits.log_link
            ? likelihood_moments(&l, (row_data){0, 1}, log(out.mean[i]), 0).observed_variance
            : out.mean[i];
    wide += square(out.sd[i]) > (1 + SUSPICIOUS_SHARE) * own;
    known++;
  }
  *has_cause = zeros > SUSPICIOUS_SDS * sqrt(zeros_variance) ||
               squares > SUSPICIOUS_SDS * sqrt(squares_variance) || 2 * wide > known;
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

/* A family that cannot be fitted has no evidence, and loses. */
static cov_status fit_family(const cov_model *m, cov_family family, const size_t *rows,
                             size_t count, double *evidence, cov_error *error) {
  *evidence = NAN;
  if (family == COV_NO_FAMILY) return COV_OK;
  SCOPED(model_release) cov_model *other = NULL;
  cov_error why;
  cov_status status = model_with_family(m, family, rows, count, &other, &why);
  if (status == COV_OK) cov_model_monitor(other, m->problem.monitor);
  if (status == COV_OK) status = cov_model_fit(other, (cov_fit_options){.no_average = true}, &why);
  if (status == COV_OK) *evidence = cov_model_last_fit(other)->evidence;
  bool is_fatal = status == COV_CANCELLED || status == COV_NO_MEMORY;
  return is_fatal ? FAIL(error, status, "%s", why.message) : COV_OK;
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
  bool has_cause = false;
  if (c.families[0][1] != COV_NO_FAMILY || c.families[1][0] != COV_NO_FAMILY)
    TRY(find_cause(m, &has_cause, error));
  if (!has_cause) return COV_OK;
  SCRATCH(scratch);
  size_t *rows, count = smaller(model_rows(m), MOST_TESTED_ROWS);
  TRY(choose_rows(m, &scratch, &rows, error));
  double best = 0;
  for (int wider = 0; wider < 2; wider++)
    for (int inflated = 0; inflated < 2; inflated++) {
      cov_family family = c.families[wider][inflated];
      TRY(fit_family(m, family, rows, count, &c.evidence[wider][inflated], error));
      double gain = c.evidence[wider][inflated] - c.evidence[0][0];
      if (!(gain - DECISIVE_GAIN * (wider + inflated) > best)) continue;
      best = gain - DECISIVE_GAIN * (wider + inflated);
      *found = (cov_misfit){wider, inflated, family, gain, count};
    }
  if (best > 0) describe(m, found);
  return COV_OK;
}

cov_status cov_model_misfit(cov_model *model, cov_misfit *misfit, cov_error *error) {
  const cov_family_traits *family = model_family(model);
  if (family->zeros == COV_HURDLE) return cov_model_misfit(cov_model_part(model, 0), misfit, error);
  *misfit = (cov_misfit){0};
  if (model->composite || !model->fit || model_rows(model) < FEWEST_ROWS) return COV_OK;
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
