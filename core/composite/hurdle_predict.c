/* What a hurdle predicts. Presence and the amount are independent, and y is their product. */
#include "composite/hurdle.h"

#include "model/predictive.h"

#include <covary/average.h>
#include <gsl/gsl_cdf.h>
#include <string.h>

/* The probability of presence at a point: its moments, and those of its logit. */
typedef struct chance {
  double mean, sd, logit, logit_sd;
} chance;

/* With a flat prior on its logit, the probability has a beta posterior. */
static chance chance_of(tally t) {
  double all = t.present + t.absent, share = t.present / all;
  bool is_certain = t.present == 0 || t.absent == 0;
  return (chance){share, sqrt(share * (1 - share) / (all + 1)), log(t.present / t.absent),
                  is_certain ? 0 : sqrt(1 / t.present + 1 / t.absent)};
}

/* The amounts have checked the point, so only a gap can make its output unknown. */
static tally tally_at(tallies all, const double *point) {
  double output = all.column == NO_COLUMN ? 1 : point[all.column];
  return isnan(output) ? (tally){NAN, NAN} : all.by_output[(size_t)output - 1];
}

static cov_query query_of_presence(cov_query query) {
  return (cov_query){query.x, query.count, .skip_gaps = query.skip_gaps,
                     .no_average = query.no_average, .stream = query.stream};
}

static cov_status find_chances(const cov_model *m, cov_query query, chance *chances,
                               cov_error *error) {
  if (!cov_model_part(m, PRESENCE)) {
    SCRATCH(scratch);
    tallies all;
    TRY(hurdle_tally(m, &scratch, &all, error));
    for (size_t i = 0; i < query.count; i++)
      chances[i] = chance_of(tally_at(all, query.x + i * model_width(m)));
    return COV_OK;
  }
  SCOPED(predictive_release) cov_predictive *p = NULL;
  TRY(cov_model_predictive(cov_model_part(m, PRESENCE), query_of_presence(query), &p, error));
  const cov_summary *s = &p->summary;
  for (size_t i = 0; i < query.count; i++)
    chances[i] = (chance){s->mean[i], s->sd[i], s->latent_mean[i], s->latent_sd[i]};
  return COV_OK;
}

/* ---- Judging ---- */

/* The amounts' side of some rows, with NaN for the y of a zero. */
static cov_pointwise room_for_amounts(cov_pointwise out, size_t count, arena *memory) {
  bool cumulates = out.below || out.through;
  return (cov_pointwise){NUMBERS(memory, count), NUMBERS(memory, count), NUMBERS(memory, count),
                         .below = cumulates ? NUMBERS(memory, count) : NULL,
                         .through = cumulates ? NUMBERS(memory, count) : NULL};
}

static void put(double *array, size_t row, double value) {
  if (array) array[row] = value;
}

static double product_sd(double p, double expected, double sd) {
  return sqrt(p * (square(sd) + (1 - p) * square(expected)));
}

static void judge_row(double p, cov_pointwise amounts, size_t i, double y, size_t row,
                      cov_pointwise out) {
  double expected = p * amounts.mean[i], sd = product_sd(p, amounts.mean[i], amounts.sd[i]);
  if (isnan(expected + y)) p = NAN;
  put(out.mean, row, expected);
  put(out.sd, row, sd);
  put(out.z, row, (y - expected) / sd);
  put(out.log_density, row, y == 0 ? log1p(-p) : log(p) + amounts.log_density[i]);
  if (out.below) out.below[row] = y == 0 ? 0 * p : 1 - p + p * amounts.below[i];
  if (out.through) out.through[row] = y == 0 ? 1 - p : 1 - p + p * amounts.through[i];
  put(out.zero, row, 1 - p);
  put(out.medians, row, NAN);
  put(out.crps, row, NAN);
  put(out.likeliest, row, NAN);
  put(out.brier, row, NAN);
}

/* ---- The predictive distribution ---- */

typedef struct product {
  cov_predictive *amounts;
  chance *chances;
} product;

static const product *product_of(const cov_predictive *p) { return p->state; }

static cov_status judge(const cov_predictive *p, const double *y, const size_t *rows,
                        cov_pointwise out, cov_error *error) {
  size_t count = p->summary.count;
  SCRATCH(scratch);
  cov_pointwise amounts = room_for_amounts(out, count, &scratch);
  double *positive = NUMBERS(&scratch, count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++) positive[i] = y[i] == 0 ? NAN : y[i];
  TRY(cov_predictive_judge(product_of(p)->amounts, positive, amounts, error));
  for (size_t i = 0; i < count; i++)
    judge_row(product_of(p)->chances[i].mean, amounts, i, y[i], rows ? rows[i] : i, out);
  return COV_OK;
}

/* The probability that log(presence) + sd v is below t, for a standard normal v. The variable that
 * matters less is summed over by the trapezoid rule, and the other is exact. */
static double product_cdf(chance c, double sd, double t) {
  enum { REACH = 8 };
  const double step = 0.6;
  bool sums_presence = c.logit_sd * logistic(c.logit_sd - c.logit) < sd;
  double sum = 0, total = 0;
  for (int k = -REACH; k <= REACH; k++) {
    double u = k * step, weight = exp(-square(u) / 2), rest = t - sd * u;
    double z = sums_presence ? (t + softplus(-c.logit - c.logit_sd * u)) / sd
               : rest < 0    ? (rest - log(-expm1(rest)) - c.logit) / c.logit_sd
                             : INFINITY;
    sum += weight * erfc(-z * M_SQRT1_2) / 2;
    total += weight;
  }
  return sum / total;
}

/* Solves product_cdf = probability by the Illinois form of false position, on the normal's scale.
 */
static double product_quantile(chance c, double sd, double standard) {
  enum { MOST_STEPS = 60 };
  const double close = 1e-6, widest = 8, margin = 2;
  if (c.logit_sd == 0 || sd == 0) return sd * standard - softplus(-c.logit - c.logit_sd * standard);
  double ends[2], misses[2] = {0}, t = 0;
  for (int e = 0; e < 2; e++) {
    double u = (e ? 1 : -1) * (fabs(standard) + margin);
    ends[e] = sd * u - softplus(-c.logit - c.logit_sd * u);
  }
  for (int step = 0, last = -1; step < MOST_STEPS; step++) {
    t = step < 2 ? ends[step] : ends[0] + (ends[1] - ends[0]) * misses[0] / (misses[0] - misses[1]);
    double miss = clamp(gsl_cdf_ugaussian_Pinv(product_cdf(c, sd, t)), -widest, widest) - standard;
    if (!(fabs(miss) > close)) break;
    int moved = step < 2 ? step : miss > 0;
    if (moved == last) misses[!moved] /= 2;
    ends[moved] = t, misses[moved] = miss, last = moved;
  }
  return t;
}

/* The logit of presence is taken as normal. So is the log of the amount, through its median and its
 * quantile on the same side. Both are exact for a log link at fixed parameters. */
static cov_status quantiles(const cov_predictive *p, double probability, bool noisy, double *out,
                            cov_error *error) {
  if (noisy) return FAIL(error, COV_INVALID, "with a hurdle, only the function has quantiles");
  size_t count = p->summary.count;
  SCRATCH(scratch);
  double *medians = NUMBERS(&scratch, count), standard = gsl_cdf_ugaussian_Pinv(probability);
  if (!medians) return OUT_OF_MEMORY(error);
  double anchor = copysign(fmax(1, fabs(standard)), standard);
  const product *own = product_of(p);
  TRY(cov_predictive_quantiles(own->amounts, 0.5, false, medians, error));
  TRY(cov_predictive_quantiles(own->amounts, gsl_cdf_ugaussian_P(anchor), false, out, error));
  for (size_t i = 0; i < count; i++) {
    double sd = log(out[i] / medians[i]) / anchor;
    chance c = own->chances[i];
    out[i] = isfinite(sd + c.mean) ? medians[i] * exp(product_quantile(c, fmax(sd, 0), standard))
                                   : c.mean * out[i];
  }
  return COV_OK;
}

/* The log of the amount is taken as normal, as it is for quantiles. */
static cov_status exceedance(const cov_predictive *p, double threshold, double *out,
                             cov_error *error) {
  size_t count = p->summary.count;
  SCRATCH(scratch);
  double *medians = NUMBERS(&scratch, count), *lower = NUMBERS(&scratch, count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  const product *own = product_of(p);
  TRY(cov_predictive_quantiles(own->amounts, 0.5, false, medians, error));
  TRY(cov_predictive_quantiles(own->amounts, gsl_cdf_ugaussian_P(-1), false, lower, error));
  TRY(cov_predictive_quantiles(own->amounts, gsl_cdf_ugaussian_P(1), false, out, error));
  for (size_t i = 0; i < count; i++) {
    chance c = own->chances[i];
    double t = log(threshold / medians[i]), typical = medians[i] * c.mean;
    double sd = log(threshold > typical ? out[i] / medians[i] : medians[i] / lower[i]);
    bool is_certain = !isfinite(t + sd) || c.mean == 0 || (sd <= 0 && c.logit_sd == 0);
    out[i] = isnan(typical) ? NAN
             : is_certain   ? typical > threshold
                            : 1 - product_cdf(c, fmax(sd, 0), t);
  }
  return COV_OK;
}

static double draw_chance(chance c, gsl_rng *generator) {
  return logistic(c.logit + c.logit_sd * gsl_ran_gaussian_ziggurat(generator, 1));
}

/* Multiplies an amount by the probability of presence, or with `noisy`, by a draw of presence. */
static double apply_presence(double amount, double p, bool noisy, gsl_rng *generator) {
  return !noisy || isnan(amount + p) ? p * amount : gsl_rng_uniform(generator) < p ? amount : 0;
}

enum { PRESENCE_STREAM = 7 };

static cov_status sample(const cov_predictive *p, bool noisy, size_t count, uint64_t seed,
                         double *draws, cov_error *error) {
  SCRATCH(scratch);
  gsl_rng *generator = random_new(&scratch, seed, PRESENCE_STREAM);
  if (!generator) return OUT_OF_MEMORY(error);
  TRY(cov_predictive_sample(product_of(p)->amounts, noisy, count, seed, draws, error));
  for (size_t i = 0; i < count * p->summary.count; i++) {
    chance c = product_of(p)->chances[i % p->summary.count];
    draws[i] =
        apply_presence(draws[i], noisy ? c.mean : draw_chance(c, generator), noisy, generator);
  }
  return COV_OK;
}

static void release(cov_predictive *p) { cov_predictive_free(product_of(p)->amounts); }

static const predictive_ops product_ops = {quantiles, sample, judge, release, exceedance};

static cov_status summarise(cov_predictive *p, cov_error *error) {
  const product *own = product_of(p);
  const cov_summary *a = &own->amounts->summary;
  size_t n = a->count;
  double *expected = NUMBERS(&p->memory, n), *sd = NUMBERS(&p->memory, n);
  double *sd_obs = NUMBERS(&p->memory, n), *presence = NUMBERS(&p->memory, n);
  double *rate = a->rate ? NUMBERS(&p->memory, n) : NULL;
  if (p->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) {
    chance c = own->chances[i];
    presence[i] = isnan(a->mean[i]) ? NAN : c.mean;
    expected[i] = c.mean * a->mean[i];
    sd[i] = hypot(hypot(c.mean, c.sd) * a->sd[i], c.sd * a->mean[i]);
    sd_obs[i] = product_sd(c.mean, a->mean[i], a->sd_obs[i]);
    if (rate) rate[i] = c.mean * a->rate[i];
  }
  p->summary = (cov_summary){.count = n,
                             .mean = expected,
                             .sd = sd,
                             .sd_obs = sd_obs,
                             .rate = rate,
                             .presence = presence,
                             .amount = a->mean,
                             .skewed = true,
                             .bytes = p->memory.bytes + a->bytes};
  return COV_OK;
}

cov_status hurdle_predictive(const cov_model *m, cov_query query, cov_predictive **predictive,
                             cov_error *error) {
  const cov_model *amounts = cov_model_part(m, AMOUNTS);
  if (query.latent || query.component)
    return cov_model_predictive(amounts, query, predictive, error);
  SCOPED(predictive_release) cov_predictive *p = predictive_new(query.count, 0);
  product *own = p ? NEW(&p->memory, product, 1) : NULL;
  if (!own) return OUT_OF_MEMORY(error);
  p->ops = &product_ops, p->state = own;
  own->chances = NEW(&p->memory, chance, query.count);
  if (!own->chances) return OUT_OF_MEMORY(error);
  TRY(cov_model_predictive(amounts, query, &own->amounts, error));
  TRY(find_chances(m, query, own->chances, error));
  TRY(summarise(p, error));
  *predictive = p;
  p = NULL;
  return COV_OK;
}

/* ---- Joint draws ---- */

/* All the points of an output share one probability in each draw. */
static cov_status draw_shares(const cov_model *m, cov_query query, size_t count, gsl_rng *generator,
                              double *draws, cov_error *error) {
  SCRATCH(scratch);
  tallies all;
  TRY(hurdle_tally(m, &scratch, &all, error));
  tallies drawn = {NEW(&scratch, tally, all.count), all.count, all.column};
  if (!drawn.by_output) return OUT_OF_MEMORY(error);
  for (size_t j = 0; j < count; j++) {
    for (size_t k = 0; k < all.count; k++) {
      tally t = all.by_output[k];
      drawn.by_output[k].present = t.present > 0 && t.absent > 0
                                       ? gsl_ran_beta(generator, t.present, t.absent)
                                       : chance_of(t).mean;
    }
    for (size_t i = 0; i < query.count; i++)
      *draws++ = tally_at(drawn, query.x + i * model_width(m)).present;
  }
  return COV_OK;
}

cov_status hurdle_sample(const cov_model *m, cov_query query, bool noisy, size_t count,
                         uint64_t seed, double *draws, cov_error *error) {
  TRY(cov_model_sample(cov_model_part(m, AMOUNTS), query, noisy, count, seed, draws, error));
  if (query.latent || query.component) return COV_OK;
  SCRATCH(scratch);
  double *chances = arena_alloc(&scratch, count, query.count * sizeof *chances);
  gsl_rng *generator = random_new(&scratch, seed, PRESENCE_STREAM);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  const cov_model *presence = cov_model_part(m, PRESENCE);
  TRY(presence ? cov_model_sample(presence, query_of_presence(query), false, count,
                                  gsl_rng_get(generator), chances, error)
               : draw_shares(m, query, count, generator, chances, error));
  for (size_t i = 0; i < count * query.count; i++)
    draws[i] = apply_presence(draws[i], chances[i], noisy, generator);
  return COV_OK;
}

/* ---- Rows that are held out ---- */

/* Judges some of the hurdle's rows by another model. With `as_gaps`, it only predicts them. */
static cov_status judge_by(const cov_model *other, const cov_model *m, const size_t *rows,
                           size_t count, bool as_gaps, cov_pointwise out, cov_error *error) {
  size_t width = model_width(m);
  SCRATCH(scratch);
  double *x = NUMBERS(&scratch, count * width), *y = NUMBERS(&scratch, count);
  double *data = NUMBERS(&scratch, count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++) {
    for (size_t c = 0; c < width; c++) x[i * width + c] = column(&m->problem.x, c)[rows[i]];
    y[i] = as_gaps ? NAN : given_y(m)[rows[i]];
    data[i] = model_errors_or_row_data(m)[rows[i]];
  }
  SCOPED(predictive_release) cov_predictive *p = NULL;
  TRY(cov_model_predictive(
      other, (cov_query){x, count, .row_data = m->spec.rows.row_data ? data : NULL}, &p, error));
  return predictive_judge(p, y, rows, out, error);
}

static tally tally_of_row(const cov_model *m, tallies all, size_t row) {
  return all.by_output[all.count > 1 ? (size_t)column(&m->problem.x, all.column)[row] - 1 : 0];
}

/* The only row of its kind has no prediction, since the others would call it impossible. */
static cov_status chances_left_out(const cov_model *m, cov_pointwise chances, cov_error *error) {
  if (cov_model_part(m, PRESENCE))
    return cov_model_loo(cov_model_part(m, PRESENCE), chances, error);
  SCRATCH(scratch);
  tallies all;
  TRY(hurdle_tally(m, &scratch, &all, error));
  for (size_t i = 0; i < model_rows(m); i++) {
    tally t = tally_of_row(m, all, i);
    double others_alike = --*(given_y(m)[i] > 0 ? &t.present : &t.absent);
    chances.mean[i] = others_alike > 0 ? chance_of(t).mean : NAN;
  }
  return COV_OK;
}

/* The amounts have never seen the zeros, and so predict them as they would any new point. */
cov_status hurdle_loo(cov_model *m, cov_held_out out, cov_error *error) {
  TRY(hurdle_check_rows(m, error));
  size_t n = model_rows(m), zero_count = 0;
  SCRATCH(scratch);
  cov_pointwise chances = {NUMBERS(&scratch, n), NUMBERS(&scratch, n)};
  cov_pointwise present = room_for_amounts(out, n, &scratch);
  cov_pointwise absent = room_for_amounts(out, n, &scratch);
  size_t *zeros = NEW(&scratch, size_t, n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++)
    if (given_y(m)[i] == 0) zeros[zero_count++] = i;
  TRY(chances_left_out(m, chances, error));
  TRY(judge_by(cov_model_part(m, AMOUNTS), m, zeros, zero_count, true, absent, error));
  TRY(cov_model_loo(cov_model_part(m, AMOUNTS), present, error));
  for (size_t i = 0, place = 0; i < n; i++) {
    double y = given_y(m)[i];
    judge_row(chances.mean[i], y > 0 ? present : absent, y > 0 ? place++ : i, y, i, out);
  }
  return COV_OK;
}

/* A fold that holds all the rows of a kind leaves them without a prediction, as above. */
static cov_status pass_over_unseen(const cov_model *rest, const cov_model *m, const size_t *rows,
                                   size_t count, cov_held_out out, cov_error *error) {
  if (cov_model_part(m, PRESENCE)) return COV_OK;
  SCRATCH(scratch);
  tallies all;
  TRY(hurdle_tally(rest, &scratch, &all, error));
  double unknown = NAN;
  cov_pointwise amounts = {&unknown, &unknown, &unknown, .below = &unknown, .through = &unknown};
  for (const size_t *row = rows; row < rows + count; row++) {
    tally t = tally_of_row(m, all, *row);
    if ((given_y(m)[*row] > 0 ? t.present : t.absent) == 0)
      judge_row(NAN, amounts, 0, given_y(m)[*row], *row, out);
  }
  return COV_OK;
}

cov_status hurdle_cv(const cov_model *m, const size_t *folds, const cov_fit_options *refit,
                     cov_held_out out, cov_error *error) {
  size_t n = model_rows(m), fold_count = 0;
  SCRATCH(scratch);
  size_t *inside = NEW(&scratch, size_t, n), *outside = NEW(&scratch, size_t, n);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) fold_count = larger(fold_count, folds[i] + 1);
  /* Parameters that are worth averaging over would flatter the rows that they have seen. */
  cov_average sets = {0};
  if (!refit) TRY(cov_model_average(m, &sets, error));
  const cov_fit *fit = cov_model_last_fit(m);
  cov_fit_options onwards = {fit ? fit->method : COV_ML, .has_restarts = true};
  if (sets.outcome == COV_AVERAGING_USED) refit = &onwards;
  for (size_t fold = 0; fold < fold_count; fold++) {
    TRY(cov_model_poll(m, (cov_progress){"folds", fold, fold_count, NAN}, error));
    size_t size = 0, others = 0;
    for (size_t i = 0; i < n; i++) *(folds[i] == fold ? &inside[size++] : &outside[others++]) = i;
    if (size == 0) continue;
    if (others == 0) return FAIL(error, COV_INVALID, "cross-validation needs at least two folds");
    SCOPED(model_release) cov_model *rest = NULL;
    TRY(hurdle_subset(m, outside, others, &rest, error));
    cov_model_monitor(rest, m->problem.monitor);
    if (refit) TRY(cov_model_fit(rest, *refit, error));
    TRY(judge_by(rest, m, inside, size, false, out, error));
    TRY(pass_over_unseen(rest, m, inside, size, out, error));
  }
  return COV_OK;
}
