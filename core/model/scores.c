/* Judging predictions against what was observed. Every score is a mean of one figure for each row.
 */
#include "model/predictive.h"

#include <string.h>

/* The standard normal value at the end of a central 95% interval. */
static const double EDGE_OF_95 = 1.959963984540054;

static void put(double *array, size_t row, double value) {
  if (array) array[row] = value;
}

static bool wants_verdict(cov_pointwise out) { return out.log_density || out.crps || out.z; }

/* With `binary`, the mean is the probability of the second class. */
static inline void write_row(cov_moments observed, cov_verdict verdict, bool binary, double y,
                             size_t row, cov_pointwise out) {
  put(out.mean, row, observed.mean);
  put(out.sd, row, observed.sd);
  put(out.log_density, row, verdict.log_density);
  put(out.crps, row, verdict.crps);
  put(out.z, row, isnan(verdict.z) ? (y - observed.mean) / observed.sd : verdict.z);
  double both[] = {1 - observed.mean, observed.mean};
  put(out.likeliest, row, binary ? share_among_classes(both, 2) : NAN);
  put(out.brier, row, binary ? square(y - observed.mean) : NAN);
  if (binary && out.probabilities) memcpy(out.probabilities + 2 * row, both, sizeof both);
}

/* The plain case has a loop of its own, for speed. */
static void judge_all_normal(const cov_summary *s, const double *y, const size_t *rows,
                             cov_pointwise out) {
  for (size_t i = 0; i < s->count; i++) {
    cov_moments at = {s->mean[i], s->sd_obs[i]};
    cov_verdict verdict =
        wants_verdict(out) ? judge_normal(at.mean, at.sd, y[i]) : (cov_verdict){0};
    write_row(at, verdict, false, y[i], rows ? rows[i] : i, out);
    put(out.medians, rows ? rows[i] : i, at.mean);
  }
}

static void write_classes(const double *probabilities, size_t classes, double y, size_t row,
                          cov_pointwise out) {
  double squares = 0;
  size_t best = 0;
  for (size_t k = 0; k < classes; k++) {
    squares += square(probabilities[k] - ((double)k == y));
    if (probabilities[k] > probabilities[best]) best = k;
    put(out.probabilities, row * classes + k, probabilities[k]);
  }
  put(out.likeliest, row, isnan(squares) ? NAN : (double)best);
  put(out.brier, row, isnan(y) ? NAN : squares);
}

void judge_classes(const double *probabilities, size_t classes, double y, size_t row,
                   cov_pointwise out) {
  cov_verdict verdict = {isnan(y) ? NAN : log(probabilities[(size_t)y]), NAN, NAN};
  write_row((cov_moments){NAN, NAN}, verdict, false, y, row, out);
  put(out.medians, row, NAN);
  write_classes(probabilities, classes, y, row, out);
}

static cov_status judge_all_classes(const cov_summary *s, const double *y, const size_t *rows,
                                    cov_pointwise out, cov_error *error) {
  for (size_t i = 0; i < s->count; i++) {
    if (!isnan(y[i])) TRY(check_class(y[i], s->classes, i + 1, error));
    judge_classes(s->probabilities + i * s->classes, s->classes, y[i], rows ? rows[i] : i, out);
  }
  return COV_OK;
}

cov_status check_class(double y, size_t classes, size_t number, cov_error *error) {
  if (y >= 0 && y < (double)classes && y == floor(y)) return COV_OK;
  return FAIL(error, COV_INVALID, "the classes are numbered from 0 to %zu, but row %zu has %g",
              classes - 1, number, y);
}

cov_status predictive_judge(const cov_predictive *p, const double *y, const size_t *rows,
                            cov_pointwise out, cov_error *error) {
  const cov_summary *s = &p->summary;
  if (out.censored) return judge_with_quantiles(p, y, rows, out, error);
  if (p->ops) return p->ops->judge(p, y, rows, out, error);
  if (is_of_classes(p)) return judge_all_classes(s, y, rows, out, error);
  if (out.below || out.through || out.zero) return judge_with_quantiles(p, y, rows, out, error);
  if (s->normal && first_not_finite(y, s->count) == s->count) {
    judge_all_normal(s, y, rows, out);
    return COV_OK;
  }
  SCRATCH(scratch);
  marginal *room;
  TRY(predictive_room(p, "scores", true, &scratch, &room, error));
  double *zeros = NUMBERS(&scratch, larger(1, p->part_count));
  if (!zeros) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < s->count; i++) {
    size_t row = rows ? rows[i] : i;
    mixture mix = predictive_at(p, i, true, room);
    TRY(marginal_check(room[0], y[i], i + 1, error));
    write_row((cov_moments){s->mean[i], s->sd_obs[i]},
              wants_verdict(out) ? mixture_judge(mix, y[i]) : (cov_verdict){0}, s->classes == 2,
              y[i], row, out);
    if (s->classes > 2)
      write_classes(s->probabilities + i * s->classes, s->classes, y[i], row, out);
    if (out.medians) out.medians[row] = mixture_quantile(mix, 0.5, zeros);
  }
  return COV_OK;
}

cov_status cov_predictive_judge(const cov_predictive *predictive, const double *y,
                                cov_pointwise out, cov_error *error) {
  return predictive_judge(predictive, y, NULL, out, error);
}

/* ---- Means over the rows ---- */

static double get(const double *array, size_t row) { return array ? array[row] : NAN; }

/* A score that does not apply is NaN in every row, and so in the sum. */
static inline void add_row(cov_scores *sum, double y, cov_pointwise judged, size_t row) {
  double log_density = judged.log_density[row], z = get(judged.z, row),
         crps = get(judged.crps, row);
  double residual = y - get(judged.mean, row), likeliest = get(judged.likeliest, row);
  if (isnan(log_density) && isnan(z)) return;
  sum->count++;
  sum->rmse += square(residual);
  sum->mae += fabs(residual);
  sum->log_score += log_density;
  sum->crps += crps;
  sum->coverage += isnan(crps) || isnan(z) ? NAN : (double)(fabs(z) <= EDGE_OF_95);
  sum->brier += get(judged.brier, row);
  sum->accuracy += isnan(likeliest) ? NAN : (double)(likeliest == y);
}

static cov_scores average(cov_scores sum) {
  double n = (double)sum.count;
  return (cov_scores){sum.count,    sqrt(sum.rmse / n), sum.mae / n,   sum.log_score / n,
                      sum.crps / n, sum.coverage / n,   sum.brier / n, sum.accuracy / n};
}

cov_scores cov_pointwise_score(const double *y, cov_pointwise judged, size_t count) {
  cov_scores sum = {0};
  cov_scores limits = {0};
  for (size_t i = 0; i < count; i++)
    add_row(judged.censored && judged.censored[i] != 0 ? &limits : &sum, y[i], judged, i);
  cov_scores scores = average(sum);
  scores.count += limits.count;
  scores.log_score = (sum.log_score + limits.log_score) / (double)scores.count;
  return scores;
}

cov_status cov_predictive_score(const cov_predictive *predictive, const double *y,
                                cov_scores *scores, cov_error *error) {
  return cov_predictive_score_censored(predictive, y, NULL, scores, error);
}

cov_status cov_predictive_score_censored(const cov_predictive *predictive, const double *y,
                                         const double *censored, cov_scores *scores,
                                         cov_error *error) {
  size_t n = predictive->summary.count;
  SCRATCH(scratch);
  double *v = NUMBERS(&scratch, 6 * n);
  if (!v) return OUT_OF_MEMORY(error);
  cov_pointwise judged = {v,
                          .log_density = v + n,
                          .crps = v + 2 * n,
                          .z = v + 3 * n,
                          .likeliest = v + 4 * n,
                          .brier = v + 5 * n,
                          .censored = censored};
  TRY(cov_predictive_judge(predictive, y, judged, error));
  *scores = cov_pointwise_score(y, judged, n);
  return COV_OK;
}

cov_scores cov_score(const double *y, const double *means, const double *sd, size_t count) {
  cov_scores sum = {0};
  for (size_t i = 0; i < count; i++) {
    double mean = means[i];
    cov_verdict v = judge_normal(mean, sd[i], y[i]);
    add_row(&sum, y[i],
            (cov_pointwise){&mean, .log_density = &v.log_density, .crps = &v.crps, .z = &v.z}, 0);
  }
  return average(sum);
}
