/* The Matern kernel of any order is a mixture of squared exponentials:
 *
 *   k = mean of exp(-r2 / 2 * exp(-t)),   under the weight exp(nu (1 + t - exp(t))).
 *
 * The trapezoid rule gives this integral and its derivatives to rounding error, with no special
 * case at whole or large nu. `prepare` fits polynomials in log r2 to the results. */
#include <covary/plugin.h>
#include <stdlib.h>

enum { PIECES = 28, TERMS = 12, CHUNK = 16 };

/* The functions that are tabulated: all smooth in log r2, and side by side in one vector. */
enum { LOG_VALUE, LOG_FALL /* log(-slope) */, LOG_VALUE_BY_NU };
typedef double functions __attribute__((vector_size(4 * sizeof(double))));

typedef struct table {
  functions pieces[PIECES]
                  [TERMS]; /* powers of the offset in a piece, from -1 to 1; highest first */
  double nu;
  double top;                   /* log r2 beyond which k is negligible */
  double log_total, mean_score; /* of the weight */
} table;

/* A piece is 1 wide in log r2 at the top. Further down, where the functions straighten, they
 * widen, so that the table reaches r2 = 1e-35. */
static const double stretch = 40;
static inline double place_of(double depth) { return stretch * depth / (stretch + depth); }
static double depth_of(double place) { return stretch * place / (stretch - place); }

/* ---- Integration ---- */

/* Running totals, one for each place in a chunk of terms. */
typedef struct sums {
  double value[CHUNK], fall[CHUNK], score[CHUNK];
} sums;

static inline double add_up(const double *totals) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < CHUNK; i++) sum += totals[i];
  return sum;
}

/* Adds terms from `start` onwards, until the rest are negligible. Both integrands are log-concave,
 * so neither rises again. */
static inline void add_tail(double nu, double order, double log_half_r2, double peak, double start,
                            double step, sums *total) {
  for (int first = 0;; first += CHUNK) {
    double value[CHUNK], fall[CHUNK];
#pragma omp simd
    for (int i = 0; i < CHUNK; i++) {
      double t = start + (first + i) * step, score = 1 - cov_exp(t) + t;
      double exponent = nu * score - order * t - cov_exp(log_half_r2 - t) - peak;
      total->value[i] += value[i] = cov_exp(exponent);
      total->fall[i] += fall[i] = cov_exp(exponent - t);
      total->score[i] += value[i] * score;
    }
    bool fall_done = isinf(log_half_r2) || !(fall[CHUNK - 1] > 1e-17 * total->fall[0]);
    if (fall_done && !(value[CHUNK - 1] > 1e-17 * total->value[0])) return;
  }
}

/* Integrates outwards from the peak, in steps that suit its width. The derivative of an `order` in
 * r2 has a further factor (-exp(-t) / 2)^order, of which this leaves out the constant. */
COV_VECTOR static void integrate(const table *known, double order, double log_r2,
                                 functions *result) {
  double nu = known->nu, log_half_r2 = log_r2 - log(2), half_r2 = exp(log_half_r2);
  double half = 0.5 - 0.5 * order / nu, root = sqrt(half * half + half_r2 / nu);
  double scale = half >= 0 ? half + root : half_r2 / nu / (root - half), middle = log(scale);
  double peak = nu * (1 - scale + middle) - order * middle - half_r2 / scale;
  double step = 1 / sqrt(14 + 2.1 * (nu * scale + half_r2 / scale));
  sums total = {0};
  add_tail(nu, order, log_half_r2, peak, middle, step, &total);
  add_tail(nu, order, log_half_r2, peak, middle - step, -step, &total);
  double base = peak - known->log_total, value = add_up(total.value);
  *result = (functions){base + log(step * value), base + log(0.5 * step * add_up(total.fall)),
                        add_up(total.score) / value - known->mean_score};
}

/* ---- The table ---- */

/* The Chebyshev polynomials, at their nodes and as powers. */
typedef struct chebyshev {
  double at[TERMS][TERMS], powers[TERMS][TERMS];
} chebyshev;

static void fill_chebyshev(chebyshev *basis) {
  *basis = (chebyshev){.powers = {{1}, {0, 1}}};
  for (int k = 0; k < TERMS; k++)
    for (int i = 0; i < TERMS; i++) {
      basis->at[k][i] = cov_cos_turns(k * (i + 0.5) / (2 * TERMS));
      if (k >= 2)
        basis->powers[k][i] = (i ? 2 * basis->powers[k - 1][i - 1] : 0) - basis->powers[k - 2][i];
    }
}

static void fit_piece(table *made, int piece, const chebyshev *basis) {
  functions samples[TERMS];
  for (int i = 0; i < TERMS; i++)
    integrate(made, 0, made->top - depth_of(piece + 0.5 + 0.5 * basis->at[1][i]), &samples[i]);
  for (int k = 0; k < TERMS; k++) {
    functions weight = {0};
    for (int i = 0; i < TERMS; i++) weight += samples[i] * basis->at[k][i];
    weight *= (k ? 2.0 : 1.0) / TERMS;
    for (int i = 0; i <= k; i++) made->pieces[piece][TERMS - 1 - i] += weight * basis->powers[k][i];
  }
}

static void *prepare(const cov_setup *setup) {
  table *made = aligned_alloc(sizeof(functions), sizeof *made);
  if (!made) return NULL;
  *made = (table){.nu = setup->p[0], .top = log(700 + 5e4 / setup->p[0])};
  functions weight;
  integrate(made, 0, -INFINITY, &weight);
  made->log_total = weight[LOG_VALUE];
  made->mean_score = weight[LOG_VALUE_BY_NU];

  chebyshev basis;
  fill_chebyshev(&basis);
  for (int piece = 0; piece < PIECES; piece++) fit_piece(made, piece, &basis);
  return made;
}

/* ---- Evaluation ---- */

static inline void store(const cov_batch *batch, size_t j, const functions *found) {
  batch->value[j] = (*found)[LOG_VALUE];
  batch->slope[j] = (*found)[LOG_FALL];
  batch->dp[0][j] = (*found)[LOG_VALUE_BY_NU];
}

static inline void look_up(const table *known, const cov_batch *batch, size_t j, double place) {
  functions found = {0};
  if (place < PIECES) {
    int piece = (int)place;
    double offset = 2 * (place - piece) - 1;
#pragma GCC unroll TERMS
    for (int i = 0; i < TERMS; i++) found = found * offset + known->pieces[piece][i];
    store(batch, j, &found);
  } else {
    functions direct = {0};
    if (batch->r2[j] != 0) integrate(known, 0, log(batch->r2[j]), &direct);
    store(batch, j, &direct);
  }
}

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const table *known = setup->state;
  const double top = known->top;
  double *place = batch->work[0];
  COV_EACH (j, batch) {
    double depth = top - cov_log(batch->r2[j]);
    place[j] = place_of(depth < 0 ? 0 : depth);
  }
  for (size_t j = 0; j < batch->count; j++) look_up(known, batch, j, place[j]);
  COV_EACH (j, batch) batch->value[j] = cov_exp(batch->value[j] > 0 ? 0 : batch->value[j]);
  if (!batch->gradient) return;
  COV_EACH (j, batch) {
    batch->slope[j] = -cov_exp(batch->slope[j]);
    batch->dp[0][j] *= batch->value[j];
  }
}

static size_t modes(const cov_setup *setup, cov_mode *list) {
  double nu = setup->p[0], order = nu + 0.5;
  if (nu - floor(nu) != 0.5 || order > COV_MOST_ORDER) return 0;
  list[0] = (cov_mode){
      .kind = COV_MODE_MATERN, .order = (unsigned)order, .variance = 1, .rate = sqrt(2 * nu)};
  return 1;
}

static double smoothness(const cov_setup *setup) { return setup->p[0]; }

/* Where r2 = 0, the mean of exp(-t)^order is known. */
static void derivative(const cov_setup *setup, const cov_batch *batch,
                       const cov_derivative *which) {
  const table *known = setup->state;
  const double nu = known->nu, order = (double)which->order, scale = pow(-0.5, order);
  double at_zero = scale, at_zero_by_nu = 0;
  for (size_t k = 1; k <= which->order; k++) {
    at_zero *= nu / (nu - (double)k);
    at_zero_by_nu += 1 / nu - 1 / (nu - (double)k);
  }
  for (size_t j = 0; j < batch->count; j++) {
    functions found = {-INFINITY};
    if (batch->r2[j] > 0 && log(batch->r2[j]) < known->top)
      integrate(known, order, log(batch->r2[j]), &found);
    batch->value[j] = batch->r2[j] > 0 ? scale * cov_exp(found[LOG_VALUE]) : at_zero;
    batch->dp[0][j] = batch->value[j] * (batch->r2[j] > 0 ? found[LOG_VALUE_BY_NU] : at_zero_by_nu);
  }
}

static const cov_param_def params[] = {
    {.name = "nu",
     .summary = "Smoothness: 1/2 is ou, and large values approach se",
     .initial = 1.5,
     .min = 0.05,
     .max = 1000,
     .flags = COV_MIN_ALLOWED | COV_MAX_ALLOWED,
     .search_min = 0.1,
     .search_max = 100}};

COV_PLUGIN({.name = "matern",
            .summary = "Matern, 2^(1 - nu) / Gamma(nu) z^nu K_nu(z) with z = sqrt(2 nu) r: "
                       "functions whose smoothness is learnt from the data.",
            .form = COV_PROFILE,
            .flags = COV_GIVES_GRADIENT,
            COV_PARAMS(params),
            .evaluate = evaluate,
            .prepare = prepare,
            .release = free,
            .work_rows = 1,
            .modes = modes,
            .smoothness = smoothness,
            .derivative = derivative});
