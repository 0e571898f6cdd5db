/* A compiled formula run on power series in t, for small t > 0. This gives its derivatives along a
 * line exactly, and also where it is 0 / 0 or has the distance r at 0. */
#ifndef COVARY_FORMULA_SERIES_H
#define COVARY_FORMULA_SERIES_H

#include "formula/program.h"

enum { MOST_TERMS = 18 };

/* t^lead (c[0] + c[1] t + ...) + O(t^end), with c[0] not 0. Exactly 0 has an infinite lead. */
typedef struct series {
  double lead, end;
  size_t count;
  double c[MOST_TERMS];
} series;

/* The first `terms` terms of c0 + c1 t + c2 t^2. */
series series_new(double c0, double c1, double c2, size_t terms);
series series_power(const series *x, double exponent);

/* NaN if it is infinite or not known. */
double series_coefficient(const series *x, size_t degree);

/* A program's uniforms, and a series in place of each of its rows. */
typedef struct series_frame {
  const uniform *uniforms;
  series *rows;
  size_t terms;
} series_frame;

void series_run(const program *p, size_t length, const series_frame *f);
series series_in(const series_frame *f, place at);

#endif
