/* B[i][j] = scale[i] scale[j] C[i][j], where C is a correlation matrix.
 *
 * Off its diagonal C = V V', with a row of V for each level and a column for each independent
 * factor. A level's parameters are partial correlations with the factors in turn:
 *   V[i][k] = z[i][k] sqrt(1 - V[i][0]^2 - ... - V[i][k - 1]^2),
 * so any values between -1 and 1 give a valid C. At full rank factor k is what is new in level k,
 * and V is the Cholesky factor of C. At rank 0 every pair has one correlation. */
#include <covary/plugin.h>

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { RANK, SHARED, COR, LOADING, SCALE };

typedef struct shape {
  size_t levels, rank;
  bool full; /* so many factors would take as many parameters as C has pairs */
} shape;

static shape shape_of(const cov_setup *setup) {
  size_t levels = setup->levels, rank = (size_t)fmin(setup->p[RANK], (double)levels);
  return (shape){levels, rank,
                 rank > 0 && 2 * levels * rank - rank * (rank - 1) >= levels * (levels - 1)};
}

/* How many partial correlations a level has. */
static size_t width(shape s, size_t level) {
  return s.full ? level : level < s.rank ? level + 1 : s.rank;
}

static size_t entries(const cov_setup *setup, size_t param, cov_entry *list) {
  shape s = shape_of(setup);
  if (param == SHARED) return s.rank == 0 && s.levels > 1;
  if (param != SCALE && s.full != (param == COR)) return 0;
  size_t count = 0;
  for (size_t i = 0; i < s.levels; i++) {
    size_t own = param == SCALE ? 1 : width(s, i);
    for (size_t k = 0; list && k < own; k++)
      list[count + k] = (cov_entry){i + 1, param == COR ? k + 1 : 0, param == LOADING ? k + 1 : 0};
    count += own;
  }
  return count;
}

typedef struct tables {
  shape shape;
  size_t count;  /* of correlation parameters, which follow the rank in p */
  size_t *first; /* by level: where its own begin among those */
  double *scale;
  double *c;       /* levels x levels, unless the rank is 0 */
  double *changes; /* count x levels: each parameter's derivative of its own level's row of C */
} tables;

static void find_factors(const tables *t, const double *z, double *v) {
  shape s = t->shape;
  for (size_t i = 0; i < s.levels; i++, v += s.levels) {
    double rest = 1;
    for (size_t k = 0; k < width(s, i); k++, z++) {
      v[k] = *z * rest;
      rest *= sqrt((1 - *z) * (1 + *z));
    }
    if (s.full) v[i] = rest;
  }
}

static void fill_pair(const tables *t, const double *z, const double *v, size_t i, size_t j) {
  size_t levels = t->shape.levels, own = width(t->shape, i), first = t->first[i];
  const double *vi = v + i * levels, *vj = v + j * levels;
  double later = t->shape.full ? vi[i] * vj[i] : 0;
  for (size_t k = own; k-- > 0;) {
    double partial = z[first + k];
    t->changes[(first + k) * levels + j] = -later * partial / ((1 - partial) * (1 + partial));
    later += vi[k] * vj[k];
  }
  t->c[i * levels + j] = later;
  double rest = 1;
  for (size_t k = 0; k < own; k++) {
    t->changes[(first + k) * levels + j] += rest * vj[k];
    rest *= sqrt((1 - z[first + k]) * (1 + z[first + k]));
  }
}

static void *prepare(const cov_setup *setup) {
  shape s = shape_of(setup);
  size_t levels = s.levels, size = s.rank ? levels * levels : 0;
  size_t count =
      entries(setup, SHARED, NULL) + entries(setup, COR, NULL) + entries(setup, LOADING, NULL);
  tables *t = calloc(1, sizeof *t + (levels + 2 * size + count * levels) * sizeof(double) +
                            (levels + 1) * sizeof(size_t));
  if (!t) return NULL;
  *t = (tables){s, count, .scale = (double *)(t + 1)};
  t->c = t->scale + levels;
  t->changes = t->c + size;
  double *v = t->changes + count * levels;
  t->first = (size_t *)(v + size);
  const double *z = setup->p + 1;
  for (size_t i = 0; i < levels; i++) {
    t->scale[i] = setup->data ? z[count + i] : 1;
    t->first[i + 1] = t->first[i] + width(s, i);
  }
  if (s.rank == 0) return t;
  find_factors(t, z, v);
  for (size_t i = 0; i < levels; i++) {
    for (size_t j = 0; j < levels; j++)
      if (j != i) fill_pair(t, z, v, i, j);
    t->c[i * levels + i] = 1;
  }
  return t;
}

/* Only the parameters of a pair's own two levels change it. */
static void add_derivatives(const cov_setup *setup, const cov_batch *batch, const double *own,
                            const double *other) {
  const tables *t = setup->state;
  cov_row *dz = batch->dp + 1, *dscale = dz + t->count;
  for (size_t j = 0; j < batch->count; j++) {
    size_t a = (size_t)(int)own[j] - 1, b = (size_t)(int)other[j] - 1;
    double both = t->scale[a] * t->scale[b];
    if (t->shape.rank == 0 && a != b) dz[0][j] = both;
    for (size_t k = t->first[a]; k < t->first[a + 1]; k++)
      dz[k][j] += both * t->changes[k * t->shape.levels + b];
    if (setup->data) dscale[a][j] += t->scale[b] * batch->value[j];
  }
}

COV_VECTOR static void evaluate(const cov_setup *setup, const cov_batch *batch) {
  const tables *t = setup->state;
  const double *a = batch->a[0], *b = batch->b[0], *c = t->c, *scale = t->scale;
  double *value = batch->value;
  int levels = (int)t->shape.levels;
  if (t->shape.rank == 0) {
    double shared = t->count ? setup->p[SHARED] : 1;
    COV_EACH (j, batch) value[j] = a[j] == b[j] ? 1 : shared;
  } else {
    COV_EACH (j, batch) value[j] = c[((int)a[j] - 1) * levels + (int)b[j] - 1];
  }
  if (batch->gradient) {
    memset(batch->dp + 1, 0, (t->count + (setup->data ? t->shape.levels : 0)) * sizeof(cov_row));
    add_derivatives(setup, batch, a, b);
    add_derivatives(setup, batch, b, a);
  }
  if (setup->data)
    COV_EACH (j, batch) value[j] *= scale[(int)a[j] - 1] * scale[(int)b[j] - 1];
}

static cov_domain domain(const cov_setup *setup) {
  return (cov_domain){.min = 1, .max = (double)setup->levels, .integer = true};
}

/* A Cholesky factorisation of the correlations, in which rounding may not reach 1. */
static bool from_matrix(const cov_setup *setup, double *p) {
  const double almost_one = 1 - DBL_EPSILON / 2, *b = setup->matrix;
  size_t levels = setup->levels;
  double *v = calloc(levels * levels, sizeof *v), *z = p + 1;
  if (!v) return false;
  double *scale = z + levels * (levels - 1) / 2;
  p[RANK] = (double)levels;
  for (size_t i = 0; i < levels; i++) {
    double rest = 1, *row = v + i * levels;
    scale[i] = sqrt(b[i * levels + i]);
    for (size_t k = 0; k < i; k++, z++) {
      double both = scale[i] * scale[k], left = both > 0 ? b[i * levels + k] / both : 0;
      for (size_t m = 0; m < k; m++) left -= row[m] * v[k * levels + m];
      double most = rest * v[k * levels + k];
      *z = most > 8 * DBL_EPSILON ? fmax(-almost_one, fmin(almost_one, left / most)) : 0;
      row[k] = *z * rest;
      rest *= sqrt((1 - *z) * (1 + *z));
    }
    row[i] = rest;
  }
  free(v);
  return true;
}

#define CORRELATION(key, words, least, search_from)                                                \
  {                                                                                                \
    .name = (key), .summary = (words), .initial = 0.5, .min = (least), .max = 1,                   \
    .role = COV_ROLE_CORRELATION, .flags = COV_BY_LEVEL | ((least) == 0 ? COV_MIN_ALLOWED : 0),    \
    .search_min = (search_from), .search_max = 1 - 1e-8                                            \
  }

#define CORRELATIONS(usual_rank)                                                                   \
  {.name = "rank",                                                                                 \
   .summary = "the factors that levels have in common; at 0 all pairs are alike",                  \
   .initial = (usual_rank),                                                                        \
   .flags = COV_INTEGER | COV_MIN_ALLOWED},                                                        \
      CORRELATION("shared", "at rank 0, the correlation of any two levels", 0, 1e-6),              \
      CORRELATION("cor", "at full rank, that of each pair, given the levels before both", -1,      \
                  -1 + 1e-8),                                                                      \
      CORRELATION("loading", "otherwise, of each level with each factor, given those before", -1,  \
                  -1 + 1e-8)

static const cov_param_def category_params[] = {CORRELATIONS(0)};
static const cov_param_def coregion_params[] = {
    CORRELATIONS(2),
    {.name = "scale",
     .summary = "the size of each level; a fit holds the first",
     .initial = 1,
     .role = COV_ROLE_RATIO,
     .flags = COV_BY_LEVEL | COV_MIN_ALLOWED}};

COV_SMOOTHNESS(smoothness, 0)

#define ON_LEVELS                                                                                  \
  .form = COV_PAIR, .flags = COV_GIVES_GRADIENT, .evaluate = evaluate, .max_inputs = 1,            \
  .domain = domain, .prepare = prepare, .release = free, .entries = entries,                       \
  .smoothness = smoothness

COV_PLUGIN({.name = "coregion",
            .summary = "A fitted covariance B[x][x'] between outputs or categories, numbered from "
                       "1: a scale for each, and correlations.",
            ON_LEVELS,
            COV_PARAMS(coregion_params),
            .data = "has scales",
            .from_matrix = from_matrix},
           {.name = "category",
            .summary = "A fitted correlation between the levels of one input, numbered from 1.",
            ON_LEVELS,
            COV_PARAMS(category_params)});
