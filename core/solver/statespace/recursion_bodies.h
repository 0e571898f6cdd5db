/* The recursions, written once. The including file defines MOST, a `pattern` with size_of,
 * start_of and end_of, and the loop FOR(i, from, to) over states, for its pattern p. */

#include <float.h>

#define ALL(i) FOR (i, 0, size_of(p))
#define LOWER(i, k)                                                                                \
  ALL (i)                                                                                          \
    FOR (k, 0, (i) + 1)
#define IN_ROW(k, i) FOR (k, start_of(p, i), start_of(p, i) ? end_of(p, i) : size_of(p))
#ifdef INSTRUMENTED
#define BODY static __attribute__((noinline)) void
#else
#define BODY static inline __attribute__((always_inline)) void
#endif

/* Sums start from -0.0, since adding that changes nothing and so is left out. */
#define NOTHING (-0.0)

/* A fixed stride lets the compiler reach every entry from one pointer. */
#define AT(m, i, k) ((m)[(i)*size_of(p) + (k)][j])

BODY move(pattern p, const strip *b, size_t j, const double *x, double *out) {
  ALL (i) {
    double sum = NOTHING;
    IN_ROW (k, i) sum += AT(b, i, k) * x[k];
    out[i] = sum;
  }
}

BODY move_back(pattern p, const strip *b, size_t j, const double *x, double *out) {
  ALL (k) out[k] = NOTHING;
  ALL (i)
    IN_ROW (k, i) out[k] += AT(b, i, k) * x[i];
}

/* With one state, multiplying by `kept` last takes two products off the chain of dependent
 * operations. */
BODY filter_one(const walk *w, double *covariance, double *means, double *predicted,
                strip *values) {
  const double *b = *w->b.data, *q = *w->q.data, *noise = w->noise;
  double c = *covariance, kept = 1, mean[] = {means[0], means[1]};
  for (size_t j = 0, count = w->count; j < count; j++) {
    predicted[j] = c = b[j] * b[j] * c * kept + q[j];
    kept = noise[j] < INFINITY ? noise[j] / (c + noise[j]) : 1;
    double gain = c / (c + noise[j]);
    for (size_t v = 0; v < FILTERED_TOGETHER; v++) {
      double innovation = values[v][j] -= b[j] * mean[v];
      mean[v] = b[j] * mean[v] + gain * innovation;
    }
  }
  *covariance = c * kept;
  means[0] = mean[0], means[1] = mean[1];
}

/* The same for one block of two states. The update and the next step are taken together, so that
 * all but two products are found while the divisions run. */
BODY filter_two(const walk *w, double *covariance, double *means, strip *predicted, strip *values) {
  const strip *b = w->b.data, *q = w->q.data;
  const double *noise = w->noise;
  double c00 = covariance[0], c10 = covariance[1], c11 = covariance[2], kept = 1, gain = 0;
  double mean[FILTERED_TOGETHER][2] = {{means[0], means[1]}, {means[2], means[3]}};
  for (size_t j = 0, count = w->count; j < count; j++) {
    double b00 = b[0][j], b01 = b[1][j], b10 = b[2][j], b11 = b[3][j];
    double top = b00 * c00 + b01 * c10, bottom = b10 * c00 + b11 * c10, left = b00 * c10;
    double rest = c11 - gain * c10;
    predicted[2][j] = c11 = b11 * b11 * rest + (q[3][j] + kept * (b10 * (bottom + b11 * c10)));
    predicted[1][j] = c10 = b01 * b11 * rest + (q[2][j] + kept * (b10 * top + b11 * left));
    predicted[0][j] = c00 = b01 * b01 * rest + (q[0][j] + kept * (b00 * top + b01 * left));
    gain = c10 / (c00 + noise[j]);
    kept = noise[j] < INFINITY ? noise[j] / (c00 + noise[j]) : 1;
    double first_gain = c00 / (c00 + noise[j]);
#pragma GCC unroll FILTERED_TOGETHER
    for (size_t v = 0; v < FILTERED_TOGETHER; v++) {
      double ahead = b00 * mean[v][0] + b01 * mean[v][1], innovation = values[v][j] -= ahead;
      mean[v][1] = b10 * mean[v][0] + b11 * mean[v][1] + gain * innovation;
      mean[v][0] = ahead + first_gain * innovation;
    }
  }
  covariance[0] = c00 * kept, covariance[1] = c10 * kept, covariance[2] = c11 - gain * c10;
  for (size_t i = 0; i < 2; i++) means[i] = mean[0][i], means[2 + i] = mean[1][i];
}

BODY update_mean(pattern p, const strip *b, size_t j, const double *gain, double *mean,
                 double *values) {
  double ahead[MOST];
  move(p, b, j, mean, ahead);
  double innovation = values[j] -= ahead[0];
  ALL (i) mean[i] = ahead[i] + gain[i] * innovation;
}

/* Step j of the filter, on the covariance c and the means after the step before. */
BODY filter_step(pattern p, const strip *b, const strip *q, const double *noise, size_t j,
                 double (*c)[MOST], double (*mean)[MOST], strip *predicted, strip *values) {
  double moved[MOST][MOST], gain[MOST];
  ALL (i) {
    ALL (l) moved[i][l] = NOTHING;
    IN_ROW (k, i)
      ALL (l) moved[i][l] += AT(b, i, k) * c[k][l];
  }
  LOWER (i, k) {
    double sum = k == 0 || k >= start_of(p, i) ? AT(q, i, k) : NOTHING;
    IN_ROW (l, i) sum += AT(b, i, l) * moved[k][l];
    predicted[packed(i, k)][j] = c[i][k] = sum;
  }
  /* Two divisions side by side are done sooner than one and then a product. */
  double finite = noise[j] < DBL_MAX ? noise[j] : DBL_MAX;
  double precision = 1 / (c[0][0] + noise[j]), kept = finite / (c[0][0] + finite);
  ALL (i) gain[i] = c[i][0] * precision;
  /* With one state this loop is empty, and would still keep gcc from filling the lanes. */
  if (size_of(p) > 1)
    LOWER (i, k)
      if (k > 0) c[i][k] = c[k][i] = c[i][k] - gain[i] * c[k][0];
  /* The update is a product, since a difference would cancel. Infinite noise keeps P. */
  ALL (i) c[i][0] = c[0][i] = c[i][0] * kept;
  update_mean(p, b, j, gain, mean[0], values[0]);
  update_mean(p, b, j, gain, mean[1], values[1]);
}

BODY filter(pattern p, const walk *w, double *covariance, double *means, strip *predicted,
            strip *values) {
  if (size_of(p) == 1) {
    filter_one(w, covariance, means, *predicted, values);
    return;
  }
  if (size_of(p) == 2 && end_of(p, 0) == 2) {
    filter_two(w, covariance, means, predicted, values);
    return;
  }
  const strip *b = w->b.data, *q = w->q.data;
  const double *noise = w->noise;
  double c[MOST][MOST], mean[FILTERED_TOGETHER][MOST];
  LOWER (i, k) c[i][k] = c[k][i] = covariance[packed(i, k)];
  ALL (i) mean[0][i] = means[i], mean[1][i] = means[size_of(p) + i];
  for (size_t j = 0, count = w->count; j < count; j++)
    filter_step(p, b, q, noise, j, c, mean, predicted, values);
  LOWER (i, k) covariance[packed(i, k)] = c[i][k];
  ALL (i) means[i] = mean[0][i], means[size_of(p) + i] = mean[1][i];
}

BODY innovate(pattern p, const walk *w, double *carried, double *values) {
  const strip *b = w->b.data, *gain = w->gain;
  double mean[MOST], ahead[MOST];
  ALL (i) mean[i] = carried[i];
  for (size_t j = 0, count = w->count; j < count; j++) {
    move(p, b, j, mean, ahead);
    double innovation = values[j] -= ahead[0];
    ALL (i) mean[i] = ahead[i] + gain[i][j] * innovation;
  }
  ALL (i) carried[i] = mean[i];
}

BODY innovate_transposed(pattern p, const walk *w, double *carried, double *values) {
  const strip *b = w->b.data, *gain = w->gain;
  double adjoint[MOST], here[MOST];
  ALL (i) adjoint[i] = carried[i];
  for (size_t j = w->count; j-- > 0;) {
    double value = values[j];
    ALL (i) value -= gain[i][j] * (here[i] = adjoint[i]);
    here[0] += values[j] = value;
    move_back(p, b, j, here, adjoint);
  }
  ALL (i) carried[i] = adjoint[i];
}

BODY push(pattern p, const walk *w, double *carried, strip *forces) {
  const strip *b = w->b.data;
  double x[MOST], next[MOST];
  ALL (i) x[i] = carried[i];
  for (size_t j = 0, count = w->count; j < count; j++) {
    ALL (i) {
      double sum = forces[i][j];
      IN_ROW (k, i) sum += AT(b, i, k) * x[k];
      next[i] = sum;
    }
    ALL (i) forces[i][j] = x[i], x[i] = next[i];
  }
  ALL (i) forces[i][w->count] = carried[i] = x[i];
}

BODY pull_back(pattern p, const walk *w, double *carried, strip *forces) {
  const strip *b = w->b.data;
  double adjoint[MOST], here[MOST];
  ALL (i) adjoint[i] = carried[i];
  for (size_t j = w->count; j-- > 0;) {
    ALL (i) here[i] = forces[i][j] += adjoint[i];
    move_back(p, b, j, here, adjoint);
  }
  ALL (i) carried[i] = adjoint[i];
}

/* With M = B' N B from the step after, N = (I - gain e')' M (I - gain e') + e e' / s. */
BODY inform(pattern p, const walk *w, double *carried, strip *information, double *diagonal) {
  const strip *b = w->b.data, *gain = w->gain;
  const double *precision = w->precision, *kept = w->kept;
  double n[MOST][MOST], moved[MOST][MOST], rest[MOST];
  LOWER (i, k) n[i][k] = n[k][i] = carried[packed(i, k)];
  for (size_t j = w->count; j-- > 0;) {
    double shared = precision[j];
    ALL (i) {
      rest[i] = NOTHING;
      FOR (k, 1, size_of(p)) rest[i] += n[i][k] * gain[k][j];
      if (i > 0) shared += gain[i][j] * rest[i];
    }
    diagonal[j] = shared + gain[0][j] * (gain[0][j] * n[0][0] + 2 * rest[0]);
    n[0][0] = shared - 2 * kept[j] * rest[0] + kept[j] * kept[j] * n[0][0];
    FOR (i, 1, size_of(p)) n[i][0] = n[0][i] = kept[j] * n[i][0] - rest[i];
    LOWER (i, k) information[packed(i, k)][j] = n[i][k];
    ALL (k)
      ALL (l) moved[k][l] = NOTHING;
    ALL (i)
      IN_ROW (k, i)
        ALL (l) moved[k][l] += AT(b, i, k) * n[i][l];
    LOWER (k, l) n[l][k] = NOTHING;
    ALL (i)
      IN_ROW (l, i)
        FOR (k, l, size_of(p)) n[l][k] += AT(b, i, l) * moved[k][i];
    LOWER (k, l) n[k][l] = n[l][k];
  }
  LOWER (i, k) carried[packed(i, k)] = n[i][k];
}

/* Defines the recursions `name`, for a pattern that may be written in terms of the walk w. */
#define RECURSIONS(name, ...)                                                                      \
  COV_VECTOR static void name##_filter(const walk *w, double *c, double *m, strip *out,            \
                                       strip *v) {                                                 \
    filter(__VA_ARGS__, w, c, m, out, v);                                                          \
  }                                                                                                \
  COV_VECTOR static void name##_innovate(const walk *w, double *carried, double *values) {         \
    innovate(__VA_ARGS__, w, carried, values);                                                     \
  }                                                                                                \
  COV_VECTOR static void name##_transposed(const walk *w, double *carried, double *values) {       \
    innovate_transposed(__VA_ARGS__, w, carried, values);                                          \
  }                                                                                                \
  COV_VECTOR static void name##_push(const walk *w, double *carried, strip *forces) {              \
    push(__VA_ARGS__, w, carried, forces);                                                         \
  }                                                                                                \
  COV_VECTOR static void name##_pull(const walk *w, double *carried, strip *forces) {              \
    pull_back(__VA_ARGS__, w, carried, forces);                                                    \
  }                                                                                                \
  COV_VECTOR static void name##_inform(const walk *w, double *carried, strip *out, double *d) {    \
    inform(__VA_ARGS__, w, carried, out, d);                                                       \
  }                                                                                                \
  const recursions name = {name##_filter, name##_innovate, name##_transposed,                      \
                           name##_push,   name##_pull,     name##_inform};
