/* The rows are put into cells by their ranks along one to three inputs, at each of a series of
 * scales. The statistic is the sum of the products of the residuals of all pairs within a cell, as
 * in Moran's test. Unlike a test of each input alone, it sees pure interactions. */
#include "fit/residuals.h"

#include "fit/constants.h"

#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics.h>
#include <string.h>

typedef struct tester {
  size_t rows, inputs, *columns;
  double **sorted; /* by input */
  uint32_t **rank; /* by input and row: the share of the rows below it, in 32 bits */
  double *residuals, sum_of_squares;
  uint32_t *cell;
  double *sums, *counts; /* by cell */
} tester;

static void rank_rows(tester *t, size_t input, const double *x, size_t *order) {
  gsl_sort_index(order, x, 1, t->rows);
  double *sorted = t->sorted[input];
  for (size_t i = 0, below = 0; i < t->rows; i++) {
    sorted[i] = x[order[i]];
    if (sorted[i] > sorted[below]) below = i;
    t->rank[input][order[i]] = (uint32_t)((below << 32) / t->rows);
  }
}

/* Outliers would otherwise decide the test. */
static void standardise(tester *t, const double *residuals) {
  const double most_sds = 3;
  double limit = most_sds * gsl_stats_sd_m(residuals, 1, t->rows, 0);
  for (size_t i = 0; i < t->rows; i++) t->residuals[i] = clamp(residuals[i] / limit, -1, 1);
  double centre = gsl_stats_mean(t->residuals, 1, t->rows);
  for (size_t i = 0; i < t->rows; i++) t->residuals[i] -= centre;
  t->sum_of_squares = dot(t->residuals, t->residuals, t->rows);
}

/* With 2^bits cells along each input. */
static double score_cells(const tester *t, const size_t *inputs, size_t count, unsigned bits) {
  size_t cells = (size_t)1 << bits * count;
  memset(t->cell, 0, t->rows * sizeof *t->cell);
  memset(t->sums, 0, cells * sizeof *t->sums);
  memset(t->counts, 0, cells * sizeof *t->counts);
  for (size_t k = 0; k < count; k++)
    EACH (i, t->rows) t->cell[i] = t->cell[i] << bits | t->rank[inputs[k]][i] >> (32 - bits);
  for (size_t i = 0; i < t->rows; i++) {
    t->sums[t->cell[i]] += t->residuals[i];
    t->counts[t->cell[i]]++;
  }
  double rows = (double)t->rows, couples = dot(t->counts, t->counts, cells) - rows;
  double products = dot(t->sums, t->sums, cells) - t->sum_of_squares;
  return couples > 0 ? products / (t->sum_of_squares / rows * sqrt(2 * couples)) : 0;
}

/* The median width of a cell. */
static double cell_width(const tester *t, size_t input, unsigned bits) {
  size_t cells = smaller((size_t)1 << bits, t->rows - 1), count = 0;
  const double *sorted = t->sorted[input];
  for (size_t c = 0; c < cells; c++) {
    double width = sorted[(c + 1) * (t->rows - 1) / cells] - sorted[c * (t->rows - 1) / cells];
    if (width > 0) t->sums[count++] = width;
  }
  return gsl_stats_median(t->sums, 1, count);
}

/* Gives the best score of these inputs, and adds them to the list if it is among the best. */
static double test(const tester *t, const size_t *inputs, size_t count, patterns *found) {
  pattern best = {count};
  unsigned best_bits = 0;
  for (unsigned bits = (unsigned)(MOST_PATTERN_INPUTS + 1 - count);
       (size_t)1 << bits * count <= 2 * t->rows; bits++) {
    double score = score_cells(t, inputs, count, bits);
    if (!(score > best.score)) continue;
    best.score = score;
    best_bits = bits;
  }
  size_t place = found->count;
  while (place > 0 && best.score > found->list[place - 1].score) place--;
  if (best.score < LEAST_PATTERN_SCORE || place == MOST_PATTERNS) return best.score;
  for (size_t k = 0; k < count; k++) {
    best.columns[k] = t->columns[inputs[k]];
    best.distances[k] = cell_width(t, inputs[k], best_bits);
  }
  found->count = smaller(found->count + 1, MOST_PATTERNS);
  memmove(found->list + place + 1, found->list + place, (found->count - place - 1) * sizeof best);
  found->list[place] = best;
  return best.score;
}

static void test_all(const tester *t, patterns *found) {
  size_t best[MOST_PATTERN_INPUTS] = {0};
  double highest = 0;
  for (size_t a = 0; a < t->inputs; a++) {
    test(t, &a, 1, found);
    for (size_t b = 0; t->inputs <= MOST_PAIRED_INPUTS && b < a; b++) {
      double score = test(t, (size_t[]){b, a}, 2, found);
      if (score <= highest) continue;
      highest = score;
      best[0] = b;
      best[1] = a;
    }
  }
  for (best[2] = 0; highest > 0 && best[2] < t->inputs; best[2]++)
    if (best[2] != best[0] && best[2] != best[1]) test(t, best, 3, found);
}

cov_status find_patterns(const data_scales *s, const points *x, const double *residuals,
                         patterns *found, cov_error *error) {
  size_t n = x->count, columns = s->model->kernel.columns;
  found->count = 0;
  if (!(dot(residuals, residuals, n) > 0) || n < 2) return COV_OK;
  SCRATCH(scratch);
  tester t = {.rows = n,
              .columns = NEW(&scratch, size_t, columns),
              .sorted = NEW(&scratch, double *, columns),
              .rank = NEW(&scratch, uint32_t *, columns),
              .residuals = NUMBERS(&scratch, n),
              .cell = NEW(&scratch, uint32_t, n),
              .sums = NUMBERS(&scratch, 2 * n),
              .counts = NUMBERS(&scratch, 2 * n)};
  size_t *order = NEW(&scratch, size_t, n);
  for (size_t c = 0; c < columns && !scratch.failed; c++) {
    if (s->axes[c].distinct < 2) continue;
    t.columns[t.inputs] = c;
    t.sorted[t.inputs] = NUMBERS(&scratch, n);
    t.rank[t.inputs] = NEW(&scratch, uint32_t, n);
    if (scratch.failed) break;
    rank_rows(&t, t.inputs, column(x, c), order);
    t.inputs += t.sorted[t.inputs][n - 1] > t.sorted[t.inputs][0];
  }
  if (scratch.failed) return OUT_OF_MEMORY(error);
  standardise(&t, residuals);
  test_all(&t, found);
  return COV_OK;
}
