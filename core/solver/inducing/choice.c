/* Pivoted Cholesky on a sample, in which the next pivot is the candidate that most raises the lower
 * bound. The largest remaining variance would be a poor guide: it is always at the rim of the data.
 *
 * The sample's rows are weighted to stand for all. With S = (I + L L')^-1, a new column l lowers
 * trace(E) by l'l, raises log det by log(1 + l'S l), and lowers the misfit y'S y by
 * (l'S y)^2 / (1 + l'S l). The last counts against the misfit that is left, as it does when the
 * overall scale is fitted, so that the scale has no say in the choice. */
#include "solver/inducing/choice.h"

#include "base/matrix.h"
#include "base/parallel.h"
#include "solver/lowrank/passes.h"

#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

/* Each pivot is picked from so many candidates, and each candidate from so many rows. */
enum { MOST_RIVALS = 8, LARGEST_HEAT = 16, SIDE = MOST_CANDIDATES };

typedef struct chooser {
  const problem *problem;
  pivoting f;
  double *y, *residual; /* the latter is S y */
  vectors m;            /* S = I - M M' */
  size_t next;          /* the row that is next in line to be a candidate */

  size_t count, rows[SIDE]; /* the candidates */
  vectors e, parts;         /* their columns of E, and M' times those */
  /* Among the candidates, as pivots are picked from them: E, e'e, E + e'S e, and e'S y. */
  double *prior, *gram, *posterior, reach[SIDE];
  double misfit;
} chooser;

static size_t rows_in(const chooser *c) { return c->f.x.count; }

static cov_status set_up(chooser *c, const size_t *rows, size_t count, arena *memory,
                         cov_error *error) {
  const problem *p = c->problem;
  pivoting *f = &c->f;
  size_t columns = p->workers.cov->columns, stride = padded(count) | COV_LANES;
  f->x = points_new(memory, count, columns);
  c->y = NUMBERS(memory, count);
  c->residual = NUMBERS(memory, count);
  c->m = (vectors){NUMBERS(memory, f->most * stride), 0, stride};
  c->e = (vectors){NUMBERS(memory, SIDE * stride), 0, stride};
  c->parts = (vectors){NUMBERS(memory, SIDE * f->most), 0, f->most};
  c->prior = NUMBERS(memory, (size_t)SIDE * SIDE);
  c->gram = NUMBERS(memory, (size_t)SIDE * SIDE);
  c->posterior = NUMBERS(memory, (size_t)SIDE * SIDE);
  if (memory->failed) return OUT_OF_MEMORY(error);
  points_pick(&f->x, &p->x, rows, count, columns);
  double level = 0;
  for (size_t i = 0; i < count; i++) {
    f->scale[i] = sqrt((double)p->x.count / (double)count / p->noise[rows[i]]);
    c->y[i] = column(&p->x, p->y_column)[rows[i]] - column(&p->x, p->known_column)[rows[i]];
    level += c->y[i] / (double)count;
  }
  for (size_t i = 0; i < count; i++) c->residual[i] = c->y[i] = (c->y[i] - level) * f->scale[i];
  pivoting_start(f, LEAST_SHARE);
  return pivoting_reserve(f, f->most, error);
}

/* ---- One block ---- */

static bool may_pivot(const pivoting *f, size_t row, double left) {
  return left >= f->least && left > f->rounding[row];
}

/* A later entry must be clearly better, so that rounding settles no tie. */
static bool beats(double later, double earlier) { return later > earlier + 1e-6 * fabs(earlier); }

/* Chooses candidates by tournament: the rows are taken in small groups, and each gives the one that
 * is fitted worst. */
static void nominate(chooser *c, size_t wanted) {
  const pivoting *f = &c->f;
  size_t able = 0;
  for (size_t row = 0; row < rows_in(c); row++) able += may_pivot(f, row, f->left[row]);
  size_t heat = larger(1, smaller(able / wanted, LARGEST_HEAT));
  c->count = smaller(able, wanted);
  for (size_t met = 0; met < heat * c->count; c->next = (c->next + 1) % rows_in(c)) {
    if (!may_pivot(f, c->next, f->left[c->next])) continue;
    size_t *winner = &c->rows[met / heat];
    if (met++ % heat == 0 || beats(fabs(c->residual[c->next]), fabs(c->residual[*winner])))
      *winner = c->next;
  }
}

static cov_status compare(chooser *c, cov_error *error) {
  int count = (int)c->count;
  c->e.count = c->parts.count = c->count;
  TRY(pivoting_remainder(&c->f, c->rows, c->e, error));
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, count, (int)rows_in(c), 1, c->e.data,
              (int)c->e.stride, 0, c->gram, SIDE);
  matrix_mirror(c->gram, SIDE);
  for (size_t i = 0; i < c->count; i++) {
    for (size_t j = 0; j < c->count; j++) {
      c->prior[i * SIDE + j] = vector_at(c->e, i)[c->rows[j]];
      c->posterior[i * SIDE + j] = c->prior[i * SIDE + j] + c->gram[i * SIDE + j];
    }
    c->reach[i] = dot(vector_at(c->e, i), c->residual, rows_in(c));
  }
  project_part(c->m, c->e, rows_in(c), 0, c->parts);
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, count, (int)c->m.count, -1,
              c->parts.data, (int)c->parts.stride, c->parts.data, (int)c->parts.stride, 1,
              c->posterior, SIDE);
  c->misfit = dot(c->y, c->residual, rows_in(c));
  return COV_OK;
}

static double on_diagonal(const double *matrix, size_t i) { return matrix[i * SIDE + i]; }

static double posterior_of(const chooser *c, size_t i) {
  return fmax(on_diagonal(c->posterior, i), on_diagonal(c->prior, i));
}

/* Twice what the candidate would add to the bound. */
static double gain_of(const chooser *c, size_t i) {
  double prior = on_diagonal(c->prior, i), posterior = posterior_of(c, i);
  double fitted = c->misfit > 0 ? square(c->reach[i]) / posterior / c->misfit : 0;
  return on_diagonal(c->gram, i) / prior - log(posterior / prior) +
         (double)c->problem->x.count * fitted;
}

/* The best candidate, or their count if none is left. */
static size_t best_candidate(const chooser *c) {
  size_t best = c->count;
  double highest = 0;
  for (size_t i = 0; i < c->count; i++) {
    if (!may_pivot(&c->f, c->rows[i], on_diagonal(c->prior, i))) continue;
    double gain = gain_of(c, i);
    if (best < c->count && !beats(gain, highest)) continue;
    best = i;
    highest = gain;
  }
  return best;
}

/* Each other candidate's column loses its part along the pivot's. */
static void eliminate(chooser *c, size_t pivot) {
  double prior[SIDE], gram[SIDE], posterior[SIDE], reach = c->reach[pivot];
  memcpy(prior, c->prior + pivot * SIDE, sizeof prior);
  memcpy(gram, c->gram + pivot * SIDE, sizeof gram);
  memcpy(posterior, c->posterior + pivot * SIDE, sizeof posterior);
  double root = posterior_of(c, pivot);
  for (size_t i = 0; i < c->count; i++) {
    double along = prior[i] / prior[pivot];
    add_scaled(c->prior + i * SIDE, -along, prior, c->count);
    add_scaled(c->gram + i * SIDE, -along, gram, c->count);
    add_scaled(c->gram + i * SIDE, (along * gram[pivot] - gram[i]) / prior[pivot], prior, c->count);
    add_scaled(c->posterior + i * SIDE, -posterior[i] / root, posterior, c->count);
    c->reach[i] -= posterior[i] / root * reach;
  }
  c->misfit -= square(reach) / root;
}

/* Brings M and S y up to L. False if rounding has drowned the noise. */
static bool follow(chooser *c) {
  size_t n = rows_in(c), count = c->f.l.count - c->m.count;
  vectors l = some_of(c->f.l, c->m.count, count), added = some_of(c->m, c->m.count, count);
  vectors parts = some_of(c->parts, 0, count), root = {c->gram, count, SIDE};
  memcpy(added.data, l.data, count * l.stride * sizeof *l.data);
  project_part(c->m, l, n, 0, parts);
  expand_part(c->m, -1, parts, n, 1, added);
  project_part(l, added, n, 0, root);
  for (size_t i = 0; i < count; i++) root.data[i * SIDE + i] += 1;
  if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)count, root.data, SIDE) != 0) return false;
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, (int)count, (int)n,
              1, root.data, SIDE, added.data, (int)added.stride);
  for (size_t k = 0; k < count; k++)
    add_scaled(c->residual, -dot(vector_at(added, k), c->y, n), vector_at(added, k), n);
  c->m.count += count;
  return true;
}

/* ---- The whole ---- */

static cov_status poll(const chooser *c, cov_error *error) {
  const double worth_polling = 1e6;
  if ((double)rows_in(c) * (double)c->f.most < worth_polling) return COV_OK;
  cov_progress progress = {"choosing inducing points", c->f.l.count, c->f.most, NAN};
  return monitor_poll(c->problem->monitor, progress, error);
}

static cov_status pivot(chooser *c, cov_error *error) {
  pivoting *f = &c->f;
  size_t rivals = smaller(MOST_RIVALS, (rows_in(c) + f->most - 1) / f->most);
  while (f->l.count < f->most && f->peak > 0 && isfinite(f->trace)) {
    TRY(poll(c, error));
    size_t wanted = smaller(SIDE / rivals, f->most - f->l.count), picked[SIDE], count = 0;
    nominate(c, wanted * rivals);
    TRY(compare(c, error));
    for (size_t best; count < wanted && (best = best_candidate(c)) < c->count; count++) {
      picked[count] = c->rows[best];
      eliminate(c, best);
    }
    if (count == 0) break;
    TRY(pivoting_take(f, picked, count, error));
    if (!follow(c)) break;
  }
  return COV_OK;
}

static void chooser_release(chooser *c) { pivoting_release(&c->f); }

/* Where the kernel's rank runs out, the next rows fill up the number. They come into use if a fit
 * then shortens the lengths. */
cov_status choose_pivots(const problem *p, size_t *rows, size_t count, size_t rank,
                         cov_error *error) {
  if (rank >= count) return COV_OK;
  SCRATCH(scratch);
  SCOPED(chooser_release) chooser c = {p, pivoting_new(&p->workers, count, &scratch)};
  size_t *given = arena_copy(&scratch, rows, count, sizeof *rows);
  bool *taken = NEW(&scratch, bool, count);
  c.f.most = rank;
  TRY(set_up(&c, rows, count, &scratch, error));
  LIMIT_THREADS(threads_for((double)count * (double)rank, p->workers.size));
  TRY(pivot(&c, error));
  for (size_t k = 0; k < c.f.l.count; k++) {
    *rows++ = given[c.f.rows[k]];
    taken[c.f.rows[k]] = true;
  }
  for (size_t i = 0; i < count; i++)
    if (!taken[i]) *rows++ = given[i];
  return COV_OK;
}
