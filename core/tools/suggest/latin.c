/* A Latin hypercube, improved by swaps within its columns (Jin, Chen and Sudjianto, 2005) that
 * lower its centred discrepancy (Hickernell, 1998). That spreads the points in every subset of the
 * inputs. Maximin distance does not, and its nearly regular designs can miss a cycle. */
#include "tools/suggest/scatter.h"

#include <gsl/gsl_qrng.h>
#include <gsl/gsl_sort_double.h>

enum { SWAPS_AN_ENTRY = 50, MOST_SOBOL_INPUTS = 40 };
static const double MOST_WORK = 2e8; /* in differences of coordinates */

/* A large design gets few swaps for its size, so it starts in the order of a Sobol sequence. */
static cov_status deal_strata(scatterer *s, vectors shares, size_t count, cov_error *error) {
  size_t inputs = s->goal->inputs, quasi = smaller(inputs, MOST_SOBOL_INPUTS);
  size_t *order = NEW(&s->memory, size_t, count);
  gsl_qrng *sequence = order ? gsl_qrng_alloc(gsl_qrng_sobol, (unsigned)quasi) : NULL;
  if (!sequence) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++) {
    double point[MOST_SOBOL_INPUTS];
    gsl_qrng_get(sequence, point);
    for (size_t j = 0; j < inputs; j++)
      vector_at(shares, j)[i] = j < quasi ? point[j] : gsl_rng_uniform(s->generator);
  }
  gsl_qrng_free(sequence);
  for (size_t j = 0; j < inputs; j++) {
    const cov_axis *axis = &s->goal->axes[j];
    double *share = vector_at(shares, j);
    size_t shift = gsl_rng_uniform_int(s->generator, count);
    gsl_sort_index(order, share, 1, count);
    for (size_t k = 0; k < count; k++) {
      double middle = ((double)((k + shift) % count) + 0.5) / (double)count;
      share[order[k]] = axis_share(axis, axis_value(axis, middle));
    }
  }
  return COV_OK;
}

/* The terms of the squared discrepancy, times the squared count, in which either point appears.
 * Each factor is divided by its mean, so that many inputs cannot overflow. */
COV_VECTOR static double discrepancy_of(vectors shares, size_t all, size_t a, size_t b,
                                        double *work) {
  const double scale = 12.0 / 13;
  double sum = 0;
  for (int second = 0; second <= 1; second++) {
    size_t point = second ? b : a;
    double alone = 1, pairs = 0;
    EACH (i, all) work[i] = 1;
    for (size_t j = 0; j < shares.count; j++) {
      const double *share = vector_at(shares, j), here = share[point], off = fabs(here - 0.5);
      alone *= scale * (1 + off * (1 - off) / 2);
      EACH (i, all)
        work[i] *= scale * (1 + (off + fabs(share[i] - 0.5) - fabs(share[i] - here)) / 2);
    }
#pragma omp simd reduction(+ : pairs)
    for (size_t i = 0; i < all; i++) pairs += work[i];
    sum += 2 * pairs - work[a] - work[b] - 2 * (double)all * alone;
  }
  return sum;
}

static void swap(double *column, size_t a, size_t b) {
  double kept = column[a];
  column[a] = column[b];
  column[b] = kept;
}

cov_status latin_hypercube(scatterer *s, size_t count, double *x, cov_error *error) {
  const cov_goal *goal = s->goal;
  size_t inputs = goal->inputs, all = count + goal->taken_count;
  vectors shares = {NUMBERS(&s->memory, inputs * padded(all)), inputs, padded(all)};
  double *work = NUMBERS(&s->memory, all);
  if (s->memory.failed) return OUT_OF_MEMORY(error);
  TRY(deal_strata(s, shares, count, error));
  for (size_t i = 0; i < goal->taken_count; i++)
    for (size_t j = 0; j < inputs; j++)
      vector_at(shares, j)[count + i] = axis_share(&goal->axes[j], goal->taken[i * inputs + j]);

  size_t swaps = smaller(SWAPS_AN_ENTRY * count * inputs,
                         (size_t)(MOST_WORK / (4 * (double)all * (double)(inputs + 1))));
  for (size_t k = 0; k < swaps; k++) {
    size_t a = gsl_rng_uniform_int(s->generator, count),
           b = gsl_rng_uniform_int(s->generator, count);
    double *column = vector_at(shares, gsl_rng_uniform_int(s->generator, inputs));
    double before = discrepancy_of(shares, all, a, b, work);
    swap(column, a, b);
    if (discrepancy_of(shares, all, a, b, work) > before) swap(column, a, b);
  }
  for (size_t i = 0; i < count; i++)
    for (size_t j = 0; j < inputs; j++)
      x[i * inputs + j] = axis_value(&goal->axes[j], vector_at(shares, j)[i]);
  return COV_OK;
}
