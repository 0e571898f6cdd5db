#include "tools/sensitivity/study.h"

#include <covary/composite.h>
#include <covary/system.h>
#include <gsl/gsl_cdf.h>
#include <stdio.h>

/* ---- The inputs' distributions ---- */

static double probability_below(cov_prior p, double x) {
  if (p.kind == COV_NORMAL) return gsl_cdf_gaussian_P(x - p.a, p.b);
  if (p.kind == COV_UNIFORM) return gsl_cdf_flat_P(x, p.a, p.b);
  if (x <= 0) return 0;
  if (p.kind == COV_LOGNORMAL) return gsl_cdf_lognormal_P(x, p.a, p.b);
  if (p.kind == COV_GAMMA) return gsl_cdf_gamma_P(x, p.a, 1 / p.b);
  if (p.kind == COV_HALF_CAUCHY) return atan(x / p.a) * M_2_PI;
  return gsl_cdf_flat_P(log(x), log(p.a), log(p.b));
}

/* GSL's own inverse does not always converge in the tails, so this bisects the logarithm. */
static double gamma_quantile(double shape, double u) {
  enum { STEPS = 44 };
  double low = fmax(-700, (log(u) + lgamma_r(shape + 1, &(int){0})) / shape);
  double high = log(2 * (shape - log1p(-u)) + 2);
  for (int step = 0; step < STEPS; step++) {
    double middle = (low + high) / 2;
    *(gsl_cdf_gamma_P(exp(middle), shape, 1) < u ? &low : &high) = middle;
  }
  return exp(low);
}

static double quantile_of(cov_prior p, double u) {
  if (p.kind == COV_NORMAL) return p.a + gsl_cdf_gaussian_Pinv(u, p.b);
  if (p.kind == COV_UNIFORM) return p.a + u * (p.b - p.a);
  if (p.kind == COV_LOGNORMAL) return gsl_cdf_lognormal_Pinv(u, p.a, p.b);
  if (p.kind == COV_GAMMA) return gamma_quantile(p.a, u) / p.b;
  if (p.kind == COV_HALF_CAUCHY) return p.a * tan(u * M_PI_2);
  return p.a * pow(p.b / p.a, u);
}

double study_quantile(const input_study *s, size_t input, double probability) {
  const double margin = 0x1p-52;
  const cov_input *own = &s->given.inputs[input];
  if (own->count) {
    size_t k = smaller((size_t)(probability * (double)own->count), own->count - 1);
    return own->values ? own->values[k] : own->min + (double)k * own->step;
  }
  const double *shares = s->shares + 2 * input;
  double u = shares[0] + probability * (shares[1] - shares[0]);
  return quantile_of(own->distribution, clamp(u, margin, 1 - margin));
}

static bool is_proper(cov_prior p) {
  if (!isfinite(p.a) || !isfinite(p.b)) return false;
  if (p.kind == COV_NORMAL || p.kind == COV_LOGNORMAL) return p.b > 0;
  if (p.kind == COV_UNIFORM) return p.a < p.b;
  if (p.kind == COV_GAMMA) return p.a > 0 && p.b > 0;
  return p.a > 0 && (p.kind == COV_HALF_CAUCHY || (p.kind == COV_LOGUNIFORM && p.a < p.b));
}

static cov_status admit_input(input_study *s, size_t input, cov_error *error) {
  const double least_share = 1e-9;
  const cov_input *own = &s->given.inputs[input];
  const cov_variable *variables = cov_model_spec_of(s->model)->variables;
  char number[32];
  snprintf(number, sizeof number, "input %zu", input + 1);
  const char *name = variables && variables[input].name ? variables[input].name : number;
  if (own->count) return COV_OK;
  if (!is_proper(own->distribution))
    return FAIL(error, COV_INVALID, "%s needs a proper distribution, or a list of values", name);
  double *shares = s->shares + 2 * input;
  shares[0] = own->has_min ? probability_below(own->distribution, own->min) : 0;
  shares[1] = own->has_max ? probability_below(own->distribution, own->max) : 1;
  if (shares[1] - shares[0] > least_share) return COV_OK;
  return FAIL(error, COV_INVALID, "the min and max of %s leave none of its distribution", name);
}

/* ---- The study ---- */

cov_status study_open(input_study *s, const cov_model *model, cov_uncertain given,
                      size_t evaluations, cov_error *error) {
  enum { LEAST_SAMPLE = 16 };
  const cov_model_spec *spec = cov_model_spec_of(model);
  if (!given.inputs) return FAIL(error, COV_INVALID, "the inputs need distributions");
  if (cov_model_experts(model))
    return FAIL(error, COV_INVALID,
                "a mixture of experts has no one function; ask one of them, as in e:expert(1)");
  if (given.draws == 0) given.draws = USUAL_DRAWS;
  TRY(cov_summarise(NULL, given.draws, 0, given.level, NULL, error));
  if (given.points == 0) {
    given.points = MOST_POINTS;
    while (given.points > FEWEST_POINTS &&
           given.points * evaluations * spec->rows.count > PAIRS_OF_A_SAMPLE)
      given.points /= 2;
  }
  if (given.points < LEAST_SAMPLE)
    return FAIL(error, COV_INVALID, "a sample needs at least %d points", LEAST_SAMPLE);
  *s = (input_study){{0}, model, given, spec->inputs + spec->covariates};
  double numbers = 8 * (double)given.points * (double)(s->width + 2) +
                   (double)given.draws * (double)POINTS_OF_A_BATCH;
  TRY(cov_check_memory(8 * numbers, "so many points and draws", error));
  s->shares = NUMBERS(&s->memory, 2 * s->width);
  s->generator = random_new(&s->memory, given.seed, 0);
  if (s->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t j = 0; j < s->width; j++) TRY(admit_input(s, j, error));
  return COV_OK;
}

void study_close(input_study *s) {
  cov_stream_free(s->stream);
  arena_free(&s->memory);
}

void study_sample(const input_study *s, const lattice_rule *rule, double *x) {
  lattice_rule_draw(rule, s->generator, x);
  for (size_t i = 0; i < rule->count * rule->dims; i++)
    x[i] = study_quantile(s, i % s->width, x[i]);
}

cov_status cov_model_sample_inputs(const cov_model *model, cov_uncertain uncertain, size_t count,
                                   double *x, cov_error *error) {
  if (count == 0 || count & (count - 1))
    return FAIL(error, COV_INVALID, "the count must be a power of two, not %zu", count);
  STUDY(s);
  TRY(study_open(&s, model, uncertain, 1, error));
  lattice_rule rule = lattice_rule_new(&s.memory, count, s.width);
  if (s.memory.failed) return OUT_OF_MEMORY(error);
  study_sample(&s, &rule, x);
  return COV_OK;
}

cov_status study_control(const input_study *s, const double *x, size_t count, cov_prediction out,
                         cov_error *error) {
  cov_query query = study_query(s, x, count);
  query.no_average = true;
  TRY(cov_model_poll(s->model, (cov_progress){"sampling the inputs", .objective = NAN}, error));
  TRY(cov_model_predict(s->model, query, out, error));
  if (first_not_finite(out.mean, count) == count) return COV_OK;
  return FAIL(error, COV_INVALID,
              "the prediction is not finite for some of these inputs; narrow their distributions");
}

cov_status study_draw(input_study *s, size_t batch, const double *x, size_t count, double *draws,
                      cov_error *error) {
  if (batch == 0) {
    cov_stream_free(s->stream);
    TRY(cov_stream_new(s->given.draws, gsl_rng_get(s->generator), &s->stream, error));
  }
  size_t wanted = draws_before(s, batch + 1) - draws_before(s, batch);
  if (wanted == 0) return COV_OK;
  return cov_stream_next(s->stream, s->model, study_query(s, x, count), false, wanted, draws,
                         error);
}

cov_status study_statistic(input_study *s, statistic of, double *found, cov_error *error) {
  SCRATCH(scratch);
  double *x = NUMBERS(&scratch, of.points * s->width), *control = NUMBERS(&scratch, of.points);
  double *draws = NUMBERS(&scratch, (s->given.draws / BATCHES + 1) * of.points);
  double *own = NUMBERS(&scratch, of.count);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t batch = 0; batch < BATCHES; batch++) {
    size_t first = draws_before(s, batch), end = draws_before(s, batch + 1);
    of.sample(of.context, x);
    TRY(study_draw(s, batch, x, of.points, draws, error));
    if (first == end) continue;
    TRY(study_control(s, x, of.points, (cov_prediction){control}, error));
    of.compute(of.context, control, own);
    for (size_t j = first; j < end; j++) {
      double *row = found + j * of.count;
      of.compute(of.context, draws + (j - first) * of.points, row);
      add_scaled(row, -1, own, of.count);
      add_scaled(row, 1, of.control + j % LARGE_SAMPLES * of.control_stride, of.count);
    }
  }
  return COV_OK;
}
