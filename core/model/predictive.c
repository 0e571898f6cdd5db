/* Predictive distributions: their moments, quantiles and draws. */
#include "model/predictive.h"

#include "likelihood/ordered.h"

/* A mixture keeps its components if there are at most so many over all its points. */
enum { MOST_COMPONENTS = 1 << 21 };

cov_predictive *predictive_new(size_t count, size_t parts) {
  SCRATCH(memory);
  cov_predictive *p = NEW(&memory, cov_predictive, 1);
  cov_predictive **list = parts ? NEW(&memory, cov_predictive *, parts) : NULL;
  if (memory.failed) return NULL;
  *p = (cov_predictive){memory, {count}, .parts = list, .part_count = parts};
  memory = (arena){0};
  return p;
}

void cov_predictive_free(cov_predictive *predictive) {
  if (!predictive) return;
  if (predictive->ops) predictive->ops->release(predictive);
  for (size_t k = 0; k < predictive->part_count; k++) cov_predictive_free(predictive->parts[k]);
  arena_free(&predictive->memory);
}

const cov_summary *cov_predictive_summary(const cov_predictive *predictive) {
  return &predictive->summary;
}

const cov_predictive *cov_predictive_of_class(const cov_predictive *predictive, size_t k) {
  return is_of_classes(predictive) && k < predictive->part_count ? predictive->parts[k] : NULL;
}

void predictive_moments(const cov_predictive *p, cov_prediction out) {
  const cov_summary *s = &p->summary;
  for (size_t i = 0; i < s->count; i++) {
    if (out.mean) out.mean[i] = s->mean[i];
    if (out.sd) out.sd[i] = s->sd[i];
    if (out.sd_obs) out.sd_obs[i] = s->sd_obs ? s->sd_obs[i] : NAN;
  }
}

/* ---- Making one ---- */

static inline marginal component_at(const cov_predictive *p, size_t i, bool noisy, double weight) {
  const double *sd = noisy && p->latent.sd_obs ? p->latent.sd_obs : p->latent.sd;
  marginal at = {&p->seen, p->latent.mean[i], sd[i], p->rows ? p->rows[i] : (row_data){0}, weight};
  if (p->seen.transformed && !noisy)
    at.noise_sd = noise_in_mean(&p->seen, at.sd, p->latent.sd_obs[i]);
  return at;
}

double share_among_classes(double *probabilities, size_t classes) {
  double total = 0;
  size_t best = 0;
  for (size_t k = 0; k < classes; k++) {
    total += probabilities[k];
    if (probabilities[k] > probabilities[best]) best = k;
  }
  for (size_t k = 0; k < classes; k++) probabilities[k] /= total;
  return isnan(total) ? NAN : (double)best;
}

/* Of two classes, or of ordered ones, which have been found already. */
static double class_probability(const cov_predictive *p, size_t i, size_t k) {
  const cov_summary *s = &p->summary;
  if (s->classes == 2) return k ? s->mean[i] : 1 - s->mean[i];
  return s->probabilities[i * s->classes + k];
}

/* Adds the probabilities of any classes, and counts the memory. */
static cov_status finish(cov_predictive *p, cov_error *error) {
  cov_summary *s = &p->summary;
  double *probabilities = s->classes ? NUMBERS(&p->memory, s->count * s->classes) : NULL;
  double *likeliest = s->classes ? NUMBERS(&p->memory, s->count) : NULL;
  if (p->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; s->classes && i < s->count; i++) {
    double *own = probabilities + i * s->classes;
    for (size_t k = 0; k < s->classes; k++)
      own[k] = is_of_classes(p) ? pow(p->parts[k]->summary.mean[i], p->sharpness)
                                : class_probability(p, i, k);
    likeliest[i] = share_among_classes(own, s->classes);
  }
  s->probabilities = probabilities;
  s->likeliest = likeliest;
  s->bytes = p->memory.bytes;
  for (size_t k = 0; k < p->part_count; k++)
    s->bytes += p->parts[k] ? larger(p->parts[k]->summary.bytes, p->parts[k]->memory.bytes) : 0;
  return COV_OK;
}

cov_status predictive_finish_single(cov_predictive *p, cov_error *error) {
  const cov_family_traits *traits = &p->seen.likelihood.family->traits;
  size_t count = p->summary.count;
  bool direct = traits->gaussian && !p->seen.transformed;
  cov_prediction own = p->latent;
  /* Where noise is merely added, the function is the latent one. */
  bool is_latent = traits->has_noise && !p->seen.transformed;
  if (!direct && is_latent)
    own.sd_obs = NUMBERS(&p->memory, count);
  else if (!direct)
    own = (cov_prediction){NUMBERS(&p->memory, count), NUMBERS(&p->memory, count),
                           NUMBERS(&p->memory, count)};
  bool has_rate = traits->row_data && (traits->log_link || traits->support == COV_SUCCESSES);
  double *rate = has_rate ? NUMBERS(&p->memory, count) : NULL;
  SCRATCH(scratch);
  double *chances = traits->classes > 2 ? NUMBERS(&scratch, count * traits->classes) : NULL;
  if (p->memory.failed || scratch.failed) return OUT_OF_MEMORY(error);
  const cov_prediction latent = p->latent;
  for (size_t i = 0; p->seen.transformed && i < count; i++) {
    cov_moments observed = transformed_moments(component_at(p, i, true, 1));
    own.mean[i] = observed.mean;
    own.sd[i] = transformed_sd(component_at(p, i, false, 1), observed);
    own.sd_obs[i] = observed.sd;
  }
  for (size_t i = 0; p->rows && i < count; i++) {
    const likelihood *l = &p->seen.likelihood;
    response_moments found = {NAN, NAN, NAN};
    if (chances)
      found = ordered_moments(l, p->rows[i], latent.mean[i], latent.sd[i],
                              chances + i * traits->classes);
    else if (!isnan(latent.mean[i]))
      found = likelihood_moments(l, p->rows[i], latent.mean[i], latent.sd[i]);
    own.sd_obs[i] = sqrt(found.observed_variance);
    if (is_latent) continue;
    own.mean[i] = found.mean;
    own.sd[i] = sqrt(found.variance);
    if (rate) rate[i] = likelihood_moments(l, (row_data){0, 1}, latent.mean[i], latent.sd[i]).mean;
  }
  p->summary = (cov_summary){count,
                             own.mean,
                             own.sd,
                             own.sd_obs,
                             traits->gaussian ? NULL : p->latent.mean,
                             traits->gaussian ? NULL : p->latent.sd,
                             rate,
                             .classes = traits->binary ? 2 : traits->classes,
                             .probabilities = chances,
                             .normal = direct && isinf(p->seen.df) && own.sd_obs,
                             .skewed = p->seen.transformed || traits->log_link,
                             .gaussian_noise = p->latent.sd_obs != NULL};
  return finish(p, error);
}

cov_status predictive_finish_classes(cov_predictive *p, double sharpness, cov_error *error) {
  p->summary.classes = p->part_count;
  p->sharpness = sharpness;
  return finish(p, error);
}

/* A variance of a mixture is the mean of its parts', plus the variance of their means. */
typedef struct point_sums {
  mixture_sum mean, latent;
  double variance, variance_obs, latent_variance, rate;
} point_sums;

static void include_latent(const cov_predictive *p, size_t k, point_sums *sums) {
  const cov_prediction *part = &p->parts[k]->latent;
  for (size_t i = 0; part->mean && i < p->summary.count; i++) {
    double weight = p->weights[i * p->weight_stride + k];
    mixture_include(&sums[i].latent, weight, part->mean[i]);
    if (weight != 0) sums[i].latent_variance += weight * square(part->sd[i]);
  }
}

static cov_status write_latent(cov_predictive *p, const point_sums *sums, cov_error *error) {
  size_t n = p->summary.count;
  p->latent = (cov_prediction){NUMBERS(&p->memory, n), NUMBERS(&p->memory, n)};
  if (p->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) {
    p->latent.mean[i] = sums[i].latent.mean;
    p->latent.sd[i] = sqrt(sums[i].latent_variance + sums[i].latent.scatter);
  }
  return COV_OK;
}

static void include_part(const cov_predictive *p, size_t k, const cov_summary *part,
                         point_sums *sums) {
  include_latent(p, k, sums);
  for (size_t i = 0; i < part->count; i++) {
    double weight = p->weights[i * p->weight_stride + k];
    if (weight == 0) continue;
    mixture_include(&sums[i].mean, weight, part->mean[i]);
    sums[i].variance += weight * square(part->sd[i]);
    if (part->sd_obs) sums[i].variance_obs += weight * square(part->sd_obs[i]);
    if (part->rate) sums[i].rate += weight * part->rate[i];
  }
}

cov_status predictive_finish_mixture(cov_predictive *p, part_maker *make, void *context,
                                     cov_error *error) {
  size_t n = p->summary.count;
  SCRATCH(scratch);
  point_sums *sums = NEW(&scratch, point_sums, n);
  if (!sums) return OUT_OF_MEMORY(error);
  p->dropped = !p->summary.weights && !p->keeps_parts && n * p->part_count > MOST_COMPONENTS;
  cov_summary like = {0};
  double *probabilities = NULL;
  for (size_t k = 0; k < p->part_count; k++) {
    TRY(make(context, k, &p->parts[k], error));
    like = p->parts[k]->summary;
    include_part(p, k, &like, sums);
    if (like.classes > 2 && !probabilities) probabilities = NUMBERS(&scratch, n * like.classes);
    if (scratch.failed) return OUT_OF_MEMORY(error);
    for (size_t i = 0; probabilities && i < n; i++)
      add_scaled(probabilities + i * like.classes, p->weights[i * p->weight_stride + k],
                 like.probabilities + i * like.classes, like.classes);
    if (!p->dropped) continue;
    cov_predictive_free(p->parts[k]);
    p->parts[k] = NULL;
  }
  TRY(write_latent(p, sums, error));
  double *v = NUMBERS(&p->memory, (like.rate ? 4 : 3) * n);
  if (!v) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) {
    v[i] = sums[i].mean.mean;
    v[n + i] = sqrt(sums[i].variance + sums[i].mean.scatter);
    v[2 * n + i] = sqrt(sums[i].variance_obs + sums[i].mean.scatter);
    if (like.rate) v[3 * n + i] = sums[i].rate;
  }
  p->summary = (cov_summary){n,
                             v,
                             v + n,
                             like.sd_obs ? v + 2 * n : NULL,
                             like.latent_mean ? p->latent.mean : NULL,
                             like.latent_mean ? p->latent.sd : NULL,
                             like.rate ? v + 3 * n : NULL,
                             like.classes,
                             .probabilities = probabilities,
                             .experts = p->summary.experts,
                             .weights = p->summary.weights,
                             .skewed = like.skewed,
                             .gaussian_noise = like.gaussian_noise};
  return finish(p, error);
}

cov_status predictive_finish_with_moments(cov_predictive *p, const cov_summary *moments,
                                          cov_error *error) {
  size_t n = p->summary.count;
  SCRATCH(scratch);
  point_sums *sums = NEW(&scratch, point_sums, n);
  if (!sums) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < p->part_count; k++) include_latent(p, k, sums);
  TRY(write_latent(p, sums, error));
  cov_summary *s = &p->summary;
  *s = *moments;
  const double **copied[] = {&s->mean, &s->sd, &s->sd_obs, &s->rate};
  for (size_t j = 0; j < sizeof copied / sizeof *copied; j++)
    *copied[j] = arena_copy(&p->memory, *copied[j], n, sizeof(double));
  if (s->latent_mean) s->latent_mean = p->latent.mean;
  if (s->latent_sd) s->latent_sd = p->latent.sd;
  return finish(p, error);
}

/* ---- Using one ---- */

cov_status predictive_room(const cov_predictive *p, const char *what, bool noisy, arena *memory,
                           marginal **room, cov_error *error) {
  if (is_of_classes(p)) return FAIL(error, COV_INVALID, "more than two classes have no %s", what);
  if (p->dropped)
    return FAIL(error, COV_INVALID,
                "%zu points by %zu components are too many to keep for %s; predict at most %zu "
                "points at a time",
                p->summary.count, p->part_count, what, MOST_COMPONENTS / p->part_count);
  if (noisy && !p->summary.sd_obs)
    return FAIL(error, COV_INVALID,
                "the latent function and its components have no observations, and so no %s", what);
  /* The mixture's table follows the components. */
  *room = arena_alloc(memory, larger(1, p->part_count),
                      sizeof(marginal) + RESPONSE_NODES * sizeof(double));
  return *room ? COV_OK : OUT_OF_MEMORY(error);
}

mixture predictive_at(const cov_predictive *p, size_t point, bool noisy, marginal *room) {
  if (!p->parts) room[0] = component_at(p, point, noisy, 1);
  for (size_t k = 0; p->parts && k < p->part_count; k++)
    room[k] = component_at(p->parts[k], point, noisy, p->weights[point * p->weight_stride + k]);
  size_t count = larger(1, p->part_count);
  return (mixture){room, count, (double *)(room + count)};
}

cov_status cov_predictive_quantiles(const cov_predictive *predictive, double probability,
                                    bool noisy, double *quantiles, cov_error *error) {
  if (!(probability > 0 && probability < 1))
    return FAIL(error, COV_INVALID, "a quantile's probability is between 0 and 1, not %g",
                probability);
  if (predictive->ops)
    return predictive->ops->quantiles(predictive, probability, noisy, quantiles, error);
  SCRATCH(scratch);
  marginal *room;
  TRY(predictive_room(predictive, "quantiles", noisy, &scratch, &room, error));
  if (noisy && !predictive->summary.gaussian_noise)
    return FAIL(error, COV_INVALID, "under this likelihood, only the function has quantiles");
  size_t count = predictive->summary.count;
  if (!predictive->parts) {
    double standard = standard_quantile(&predictive->seen, probability);
    const cov_prediction latent = predictive->latent;
    const double *sd = noisy && latent.sd_obs ? latent.sd_obs : latent.sd;
    EACH (i, count) quantiles[i] = latent.mean[i] + standard * sd[i];
    /* Where noise is merely added, the function is the latent one. */
    if (predictive->seen.likelihood.family->traits.has_noise && !predictive->seen.transformed)
      return COV_OK;
    for (size_t i = 0; i < count; i++)
      quantiles[i] = marginal_response(component_at(predictive, i, noisy, 1), quantiles[i]);
    return COV_OK;
  }
  double *standard = NUMBERS(&scratch, predictive->part_count);
  if (!standard) return OUT_OF_MEMORY(error);
  for (size_t k = 0; k < predictive->part_count; k++)
    standard[k] = standard_quantile(&predictive->parts[k]->seen, probability);
  for (size_t i = 0; i < count; i++)
    quantiles[i] =
        mixture_quantile(predictive_at(predictive, i, noisy, room), probability, standard);
  return COV_OK;
}

cov_status cov_predictive_sample(const cov_predictive *predictive, bool noisy, size_t count,
                                 uint64_t seed, double *draws, cov_error *error) {
  if (predictive->ops) return predictive->ops->sample(predictive, noisy, count, seed, draws, error);
  const cov_summary *s = &predictive->summary;
  SCRATCH(scratch);
  gsl_rng *generator = random_new(&scratch, seed, 0);
  if (!generator) return OUT_OF_MEMORY(error);
  marginal *room = NULL;
  if (!(noisy && is_of_classes(predictive)))
    TRY(predictive_room(predictive, "draws of one function", noisy, &scratch, &room, error));
  for (size_t i = 0; i < s->count; i++) {
    mixture mix = room ? predictive_at(predictive, i, noisy, room) : (mixture){0};
    for (size_t j = 0; j < count; j++)
      draws[j * s->count + i] = room ? mixture_draw(mix, noisy, generator)
                                : isnan(s->likeliest[i])
                                    ? NAN
                                    : (double)draw_index(s->probabilities + i * s->classes,
                                                         s->classes, sizeof(double), generator);
  }
  return COV_OK;
}
