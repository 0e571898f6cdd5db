/* The values are SciPy's. GSL's aborting handler is back, so no argument may reach it. */
#include "../model/api.h"
#include "base/special.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_errno.h>

typedef double row[3]; /* two arguments, and the answer */

static void expect_rows(double (*f)(double, double), const row *rows, size_t count, double share) {
  for (const row *r = rows; r < rows + count; r++)
    expect_near(f((*r)[0], (*r)[1]), (*r)[2], share * fabs((*r)[2]));
}

#define EXPECT_ROWS(f, share, ...)                                                                 \
  expect_rows(f, (const row[]){__VA_ARGS__}, sizeof((const row[]){__VA_ARGS__}) / sizeof(row),     \
              share)

static void gamma_quantiles_hold_for_any_shape(void **state) {
  (void)state;
  EXPECT_ROWS(gamma_quantile, 1e-9, {0.95, 0.001, 2.97358754965e-23},
              {0.5, 0.01, 4.46553501891e-31}, {0.05, 0.1, 5.93071129141e-14},
              {0.5, 0.1, 0.00059339110446}, {0.25, 3, 1.72729941786}, {0.25, 1e6, 999325.328685},
              {0.95, 1e12, 1.00000164485e12});
  for (int step = -40; step <= 100; step++)
    for (int percent = 5; percent <= 95; percent += 3) {
      double shape = pow(10, step / 20.0), probability = percent / 100.0;
      expect_near(gsl_cdf_gamma_P(gamma_quantile(probability, shape), shape, 1), probability, 1e-5);
    }
}

static void student_quantiles_tend_to_the_normals(void **state) {
  (void)state;
  EXPECT_ROWS(student_quantile, 1e-9, {0.025, 5, -2.57058183564}, {1 - 0x1p-40, 5, 401.503158087},
              {0.025, 1e8, -1.95996400826}, {0.975, 1e17, 1.95996398454},
              {0.975, INFINITY, 1.95996398454}, {0.5, 3, 0});
}

static void chi_square_holds_for_millions_of_rows(void **state) {
  (void)state;
  EXPECT_ROWS(chi_square_tail, 1e-5, {20, 10, 0.029252688077}, {1898100, 1.9e6, 0.83513614893},
              {3007500, 3e6, 0.00110821404686});
}

int main(void) {
  gsl_set_error_handler(NULL);
  const struct CMUnitTest tests[] = {cmocka_unit_test(gamma_quantiles_hold_for_any_shape),
                                     cmocka_unit_test(student_quantiles_tend_to_the_normals),
                                     cmocka_unit_test(chi_square_holds_for_millions_of_rows)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
