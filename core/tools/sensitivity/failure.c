/* The probability of failure, however small.
 *
 * Subset simulation (Au and Beck, 2001) on the control gives a weighted sample that covers all the
 * inputs' range, and is ever denser towards failure. That gives the control's own probability. A
 * draw differs from it only where the verdict is in doubt, so the sample is thinned to such points,
 * with weights that keep every sum unbiased, and the draws are made there. */
#include "tools/sensitivity/study.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics_double.h>
#include <string.h>

enum { MOST_LEVELS = 18, KEPT_OF_A_LEVEL = 128, MOST_PARTICLES = 4096 };
/* The share of each level that seeds the next, and the acceptance that the chains aim at. */
static const double LEVEL_SHARE = 0.2, AIMED_ACCEPTANCE = 0.44;
/* Levels follow the control's mean plus so many sds, so that doubt draws them as failure does. */
static const double SDS_OF_DOUBT = 3;

typedef struct failure_study {
  input_study *study;
  double threshold, side; /* failure is side * (f - threshold) > 0 */
  lattice_rule rule;
  double
      shortfall; /* the control is moved towards failure by so many sds, and draws by about that */

  /* The present level's particles. */
  double *z, *x;        /* as standard normal numbers, and as inputs */
  double *margin, *sd;  /* the control's: positive where it fails */
  double *doubt, *room; /* a number for each */

  /* The points that are kept. */
  size_t kept;
  double *kept_x, *kept_sd, *kept_chance, *weights;
  bool *fails;
} failure_study;

/* By which the doubt about the shortfall multiplies an sd. */
static double widening(const failure_study *f) {
  return hypot(1, DOUBT_OF_SHORTFALL * f->shortfall);
}

static double score(const failure_study *f, size_t i) {
  return f->margin[i] + SDS_OF_DOUBT * f->sd[i];
}

static cov_status evaluate(const failure_study *f, size_t first, size_t count, cov_error *error) {
  size_t width = f->study->width;
  for (size_t i = first * width; i < (first + count) * width; i++)
    f->x[i] = study_quantile(f->study, i % width, gsl_cdf_ugaussian_P(f->z[i]));
  TRY(study_control(f->study, f->x + first * width, count,
                    (cov_prediction){f->margin + first, f->sd + first}, error));
  for (size_t i = first; i < first + count; i++) {
    f->margin[i] = f->side * (f->margin[i] - f->threshold) + f->shortfall * f->sd[i];
    f->sd[i] *= widening(f);
  }
  return COV_OK;
}

static void copy_particle(const failure_study *f, size_t to, size_t from) {
  size_t width = f->study->width;
  memmove(f->z + to * width, f->z + from * width, width * sizeof(double));
  memmove(f->x + to * width, f->x + from * width, width * sizeof(double));
  f->margin[to] = f->margin[from];
  f->sd[to] = f->sd[from];
}

/* Grows a chain from each of the first particles, by Crank-Nicolson steps that stay above `floor`.
 */
static cov_status repopulate(const failure_study *f, size_t seeds, double floor, double *step,
                             cov_error *error) {
  size_t width = f->study->width;
  for (size_t first = seeds; first < f->rule.count; first += seeds) {
    size_t count = smaller(seeds, f->rule.count - first), refused = 0;
    for (size_t i = first * width; i < (first + count) * width; i++)
      f->z[i] = sqrt(1 - square(*step)) * f->z[i - seeds * width] +
                gsl_ran_gaussian_ziggurat(f->study->generator, *step);
    TRY(evaluate(f, first, count, error));
    for (size_t i = first; i < first + count; i++) {
      if (score(f, i) > floor) continue;
      copy_particle(f, i, i - seeds);
      refused++;
    }
    *step = fmin(1, *step * exp(1 - (double)refused / (double)count - AIMED_ACCEPTANCE));
  }
  return COV_OK;
}

/* Systematic sampling of at most `wanted` entries, with probabilities in proportion to their sizes.
 * Each size becomes 1 over its probability if it is taken, and otherwise 0. */
static void thin(double *sizes, size_t count, size_t wanted, gsl_rng *generator) {
  double sum = 0, position = gsl_rng_uniform(generator);
  for (size_t i = 0; i < count; i++) sum += sizes[i];
  for (size_t i = 0, taken = 0; i < count; i++) {
    double probability = sizes[i] > 0 ? fmin(1, (double)wanted * (sizes[i] / sum)) : 0;
    position += probability;
    sizes[i] = position >= 1 && taken < wanted ? 1 / probability : 0;
    if (position >= 1) position -= 1, taken++;
  }
}

/* The control's probability that particle i fails, were its sd so many times as large. */
static double chance(const failure_study *f, size_t i, double times) {
  return f->sd[i] > 0 ? gsl_cdf_gaussian_P(f->margin[i] / f->sd[i], times) : f->margin[i] > 0;
}

/* Takes in the particles up to a score, and gives the weight of those that the control fails. Half
 * of those kept are spread evenly, since other parameters may doubt what the best ones do not. */
static double keep_stratum(failure_study *f, double ceiling, double weight) {
  size_t n = f->rule.count, width = f->study->width;
  double failing = 0, doubt = 0;
  for (size_t i = 0; i < n; i++) {
    double own = chance(f, i, 2);
    doubt += f->doubt[i] = score(f, i) <= ceiling ? sqrt(fmin(own, 1 - own)) : 0;
  }
  for (size_t i = 0; i < n; i++)
    if (score(f, i) <= ceiling) f->doubt[i] += doubt > 0 ? doubt / (double)n : 1;
  thin(f->doubt, n, KEPT_OF_A_LEVEL, f->study->generator);
  for (size_t i = 0; i < n; i++) {
    if (score(f, i) <= ceiling && f->margin[i] > 0) failing += weight;
    if (f->doubt[i] == 0) continue;
    memcpy(f->kept_x + f->kept * width, f->x + i * width, width * sizeof(double));
    f->fails[f->kept] = f->margin[i] > 0;
    f->kept_sd[f->kept] = f->sd[i] / widening(f);
    f->kept_chance[f->kept] = chance(f, i, 1);
    f->weights[f->kept++] = weight * f->doubt[i] / LARGE_SAMPLES;
  }
  return failing;
}

/* One run of subset simulation. It ends at a level of which failure is a fair share. */
static cov_status simulate(failure_study *f, double *probability, cov_error *error) {
  size_t n = f->rule.count;
  lattice_rule_draw(&f->rule, f->study->generator, f->z);
  for (size_t i = 0; i < n * f->rule.dims; i++) f->z[i] = gsl_cdf_ugaussian_Pinv(f->z[i]);
  TRY(evaluate(f, 0, n, error));
  double mass = 1, step = 0.6, passed = 0;
  *probability = 0;
  for (int level = 1;; level++) {
    double weight = mass / (double)n, expected = passed;
    for (size_t i = 0; i < n; i++) f->room[i] = score(f, i), expected += weight * chance(f, i, 1);
    gsl_sort(f->room, 1, n);
    double floor = f->room[(size_t)((1 - LEVEL_SHARE) * (double)n)];
    bool is_last =
        level == MOST_LEVELS || expected >= LEVEL_SHARE * mass || !(floor < f->room[n - 1]);
    *probability += keep_stratum(f, is_last ? INFINITY : floor, weight);
    if (is_last) return COV_OK;
    size_t seeds = 0;
    for (size_t i = 0; i < n; i++) {
      if (score(f, i) > floor)
        copy_particle(f, seeds++, i);
      else
        passed += weight * chance(f, i, 1);
    }
    mass = weight * (double)seeds;
    TRY(repopulate(f, seeds, floor, &step, error));
  }
}

static void predictive_release(cov_predictive **p) { cov_predictive_free(*p); }

/* How much each kept point's verdict adds to the error: its weight, times the root of the
 * probability that a draw disagrees with the control there. */
static cov_status find_doubts(const failure_study *f, double *doubts, cov_error *error) {
  SCOPED(predictive_release) cov_predictive *p = NULL;
  TRY(cov_model_predictive(f->study->model, study_query(f->study, f->kept_x, f->kept), &p, error));
  TRY(cov_predictive_exceedance(p, f->threshold, doubts, error));
  for (size_t i = 0; i < f->kept; i++) {
    double disagrees = f->fails[i] == (f->side > 0) ? 1 - doubts[i] : doubts[i];
    if (f->shortfall > 0)
      disagrees = fmax(disagrees, fmin(f->kept_chance[i], 1 - f->kept_chance[i]));
    doubts[i] = f->weights[i] * sqrt(disagrees);
  }
  return COV_OK;
}

/* Gives for each draw how much more often it fails than the control. */
static cov_status draw_differences(failure_study *f, double *found, cov_error *error) {
  input_study *s = f->study;
  double *doubts = NUMBERS(&s->memory, f->kept), *factors = NUMBERS(&s->memory, f->kept);
  double *x = NUMBERS(&s->memory, POINTS_OF_A_BATCH * s->width);
  double *draws = NUMBERS(&s->memory, (s->given.draws / BATCHES + 1) * POINTS_OF_A_BATCH);
  if (s->memory.failed) return OUT_OF_MEMORY(error);
  TRY(find_doubts(f, doubts, error));
  for (size_t batch = 0; batch < BATCHES; batch++) {
    size_t taken[POINTS_OF_A_BATCH], count = 0, first = draws_before(s, batch);
    thin(memcpy(factors, doubts, f->kept * sizeof *doubts), f->kept,
         smaller(POINTS_OF_A_BATCH, s->given.points), s->generator);
    for (size_t i = 0; i < f->kept; i++) {
      if (factors[i] == 0) continue;
      memcpy(x + count * s->width, f->kept_x + i * s->width, s->width * sizeof *x);
      taken[count++] = i;
    }
    TRY(study_draw(s, batch, x, count, draws, error));
    for (size_t j = first; j < draws_before(s, batch + 1); j++) {
      double shortfall = study_draw_shortfall(s, f->shortfall);
      for (size_t k = 0; k < count; k++) {
        size_t i = taken[k];
        double margin = f->side * (draws[(j - first) * count + k] - f->threshold);
        bool fails = margin + shortfall * f->kept_sd[i] > 0;
        found[j] += f->weights[i] * factors[i] * (fails - f->fails[i]);
      }
    }
  }
  return COV_OK;
}

cov_status cov_model_failure(const cov_model *model, cov_uncertain uncertain, double threshold,
                             bool below, cov_estimate *probability, cov_error *error) {
  if (!isfinite(threshold)) return FAIL(error, COV_INVALID, "the threshold must be finite");
  STUDY(s);
  TRY(study_open(&s, model, uncertain, 1, error));
  size_t wanted = uncertain.points ? s.given.points : smaller(MOST_PARTICLES, s.given.points);
  failure_study f = {&s, threshold, below ? -1 : 1, lattice_rule_new(&s.memory, wanted, s.width)};
  size_t n = f.rule.count, most_kept = (size_t)LARGE_SAMPLES * MOST_LEVELS * KEPT_OF_A_LEVEL;
  f.z = NUMBERS(&s.memory, n * s.width), f.x = NUMBERS(&s.memory, n * s.width);
  f.margin = NUMBERS(&s.memory, n), f.sd = NUMBERS(&s.memory, n);
  f.doubt = NUMBERS(&s.memory, n), f.room = NUMBERS(&s.memory, n);
  f.kept_x = NUMBERS(&s.memory, most_kept * s.width), f.weights = NUMBERS(&s.memory, most_kept);
  f.kept_sd = NUMBERS(&s.memory, most_kept), f.kept_chance = NUMBERS(&s.memory, most_kept);
  f.fails = NEW(&s.memory, bool, most_kept);
  double runs[LARGE_SAMPLES], *found = NUMBERS(&s.memory, s.given.draws);
  if (s.memory.failed) return OUT_OF_MEMORY(error);
  TRY(study_shortfall(&s, threshold, f.side, &f.shortfall, error));
  for (size_t k = 0; k < LARGE_SAMPLES; k++) TRY(simulate(&f, &runs[k], error));
  TRY(draw_differences(&f, found, error));
  /* The runs' scatter gives the control's own sampling error, which each draw gets a part of. */
  double control = gsl_stats_mean(runs, 1, LARGE_SAMPLES);
  double doubt = gsl_stats_sd(runs, 1, LARGE_SAMPLES) / sqrt(LARGE_SAMPLES);
  for (size_t j = 0; j < s.given.draws; j++) {
    double own = fmax(0, control + found[j]), share = own < control ? own / control : 1;
    found[j] = clamp(own + share * doubt * gsl_ran_tdist(s.generator, LARGE_SAMPLES - 1), 0, 1);
  }
  return cov_summarise(found, s.given.draws, 1, s.given.level, probability, error);
}
