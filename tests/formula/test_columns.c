/* Formulas over columns, through the public API. */
#include <covary/formula.h>
#include <math.h>

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ROWS = 1003 };

static cov_formula *make(const cov_step *steps, size_t count) {
  cov_formula *formula = NULL;
  assert_int_equal(cov_formula_new("text", steps, count, &formula, NULL), COV_OK);
  return formula;
}

static void assert_close(double got, double want) {
  if (!(fabs(got - want) <= 1e-14 * fabs(want)) && got != want && !(isnan(got) && isnan(want)))
    fail_msg("got %.17g, expected %.17g", got, want);
}

static void gives_the_same_for_one_row_as_for_many(void **state) {
  (void)state;
  const cov_step steps[] = {{"variable", .variable = "x"}, {"log", 1, {0}},
                            {"variable", .variable = "y"}, {"multiply", 2, {1, 2}},
                            {"variable", .variable = "x"}, {"multiply", 2, {3, 4}}};
  cov_formula *formula = make(steps, 6);
  assert_string_equal(cov_formula_text(formula), "text");
  assert_string_equal(cov_formula_variable(formula, 0), "x");
  assert_string_equal(cov_formula_variable(formula, 1), "y");
  assert_null(cov_formula_variable(formula, 2));
  double x[ROWS], y[ROWS], out[ROWS], one;
  for (int j = 0; j < ROWS; j++) x[j] = 0.3 + j, y[j] = sin(j);
  cov_formula_evaluate(formula, (const double *[]){x, y}, ROWS, out);
  for (int j = 0; j < ROWS; j++) {
    assert_close(out[j], log(x[j]) * y[j] * x[j]);
    cov_formula_evaluate(formula, (const double *[]){x + j, y + j}, 1, &one);
    assert_true(one == out[j]);
  }
  cov_formula_free(formula);
}

static double apply(const char *operation, size_t arity, double x, double y) {
  const cov_step steps[] = {
      {"variable", .variable = "x"}, {"variable", .variable = "y"}, {operation, arity, {0, 1}}};
  cov_formula *formula = make(steps, 3);
  double out;
  cov_formula_evaluate(formula, (const double *[]){&x, &y}, 1, &out);
  cov_formula_free(formula);
  return out;
}

static void functions_agree_with_libm_and_keep_gaps(void **state) {
  (void)state;
  const struct {
    const char *name;
    double (*function)(double);
  } cases[] = {{"abs", fabs},  {"floor", floor}, {"ceil", ceil}, {"sqrt", sqrt},   {"cbrt", cbrt},
               {"exp", exp},   {"expm1", expm1}, {"log", log},   {"log1p", log1p}, {"log2", log2},
               {"sin", sin},   {"log10", log10}, {"cos", cos},   {"tan", tan},     {"asin", asin},
               {"acos", acos}, {"atan", atan},   {"sinh", sinh}, {"cosh", cosh},   {"tanh", tanh},
               {"erf", erf},   {"erfc", erfc}};
  const double xs[] = {-705, -0.7, 0, 0.2, 3.5, NAN};
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
    for (size_t j = 0; j < sizeof xs / sizeof xs[0]; j++)
      assert_close(apply(cases[i].name, 1, xs[j], 0), cases[i].function(xs[j]));
  const char *binary[] = {"multiply", "modulo", "power", "min", "max", "atan2"};
  for (size_t i = 0; i < sizeof binary / sizeof binary[0]; i++)
    assert_true(isnan(apply(binary[i], 2, NAN, 0)) && isnan(apply(binary[i], 2, 1, NAN)));
  assert_true(isnan(apply("step", 1, NAN, 0)) && isnan(apply("sign", 1, NAN, 0)));
  assert_close(apply("modulo", 2, -1, 7), 6);
  assert_close(apply("step", 1, 0, 0), 1);
  assert_close(apply("sinc", 1, 0, 0), 1);
  assert_close(apply("sinc", 1, 2, 0), sin(2) / 2);
}

static void constant_powers_agree_with_pow(void **state) {
  (void)state;
  const double x[] = {-1.3, 0, 0.4, 7, NAN};
  for (int quarters = -70; quarters <= 70; quarters++) {
    const cov_step steps[] = {
        {"variable", .variable = "x"}, {"number", .number = quarters / 4.0}, {"power", 2, {0, 1}}};
    cov_formula *formula = make(steps, 3);
    double out[5];
    cov_formula_evaluate(formula, (const double *[]){x}, 5, out);
    for (int j = 0; j < 4; j++) assert_close(out[j], pow(x[j], quarters / 4.0));
    assert_true(isnan(out[4]));
    cov_formula_free(formula);
  }
}

static void a_constant_fills_every_row(void **state) {
  (void)state;
  cov_formula *formula = make((cov_step[]){{"number", .number = 9}, {"sqrt", 1, {0}}}, 2);
  double out[ROWS];
  cov_formula_evaluate(formula, NULL, ROWS, out);
  for (int j = 0; j < ROWS; j++) assert_close(out[j], 3);
  cov_formula_free(formula);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(gives_the_same_for_one_row_as_for_many),
                                     cmocka_unit_test(functions_agree_with_libm_and_keep_gaps),
                                     cmocka_unit_test(constant_powers_agree_with_pow),
                                     cmocka_unit_test(a_constant_fills_every_row)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
