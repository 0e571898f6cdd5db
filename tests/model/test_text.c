/* Kernel text, a kernel's tree, folds, levels and the report, as a C program meets them. */
#include "api.h"

#include <stdlib.h>
#include <string.h>

static void a_kernel_is_read_and_walked(void **state) {
  cov_kernel *kernel = NULL;
  OK(cov_kernel_parse(*state, "se{length = 2^3, dims = 't'} + ou * periodic{period = fixed(7)}",
                      &kernel, NULL));
  cov_kernel_node sum = cov_kernel_root(kernel);
  assert_int_equal(sum.kind, COV_KERNEL_SUM);
  assert_int_equal(sum.part_count, 2);
  cov_kernel_node se = cov_kernel_root(sum.parts[0]), product = cov_kernel_root(sum.parts[1]);
  assert_ptr_equal(se.type, cov_library_find(*state, "se"));
  assert_string_equal(se.spec->dims[0].name, "t");
  expect_near(se.spec->args[0].param.value, 8, 0);
  assert_int_equal(product.kind, COV_KERNEL_PRODUCT);
  assert_true(cov_kernel_root(product.parts[1]).spec->args[0].param.fixed);
  cov_kernel_free(kernel);

  cov_error error;
  assert_int_equal(cov_kernel_parse(*state, "se + peroidic", &kernel, &error), COV_INVALID);
  assert_non_null(strstr(error.message, "did you mean 'periodic'?"));
  assert_int_equal(cov_kernel_parse(*state, "se +", &kernel, NULL), COV_INVALID);
  assert_int_equal(cov_kernel_parse(*state, NULL, &kernel, NULL), COV_INVALID);
  assert_int_equal(cov_kernel_parse(NULL, "se", &kernel, NULL), COV_INVALID);
}

static void folds_are_even_or_follow_their_labels(void **state) {
  (void)state;
  size_t folds[23], sizes[10] = {0};
  OK(cov_folds_at_random(23, 0, 1, folds, NULL));
  for (size_t i = 0; i < 23; i++) sizes[folds[i]]++;
  for (size_t k = 0; k < 10; k++) assert_true(sizes[k] == 2 || sizes[k] == 3);
  assert_int_equal(cov_folds_at_random(23, 24, 1, folds, NULL), COV_INVALID);
  OK(cov_folds_by_label((double[]){7, -1, 7, 0.5}, 4, folds, NULL));
  assert_memory_equal(folds, ((size_t[]){2, 0, 2, 1}), 4 * sizeof *folds);
  assert_int_equal(cov_folds_by_label((double[]){1, NAN}, 2, folds, NULL), COV_INVALID);
}

static void a_report_outlives_its_model(void **state) {
  /* Rows so far apart are independent, each with a variance of 1.25. */
  const double x[] = {0, 100}, y[] = {1, 4};
  cov_model *model = NULL;
  cov_report *report = NULL;
  OK(unit_model(state, (cov_rows){x, y, .count = 2}, COV_CONSTANT, &model, NULL));
  OK(cov_model_report(model, 3, &report, NULL));
  cov_model_free(model);
  assert_string_equal(report->heading,
                      "Gaussian process of y on 1 input: 2 rows (3 skipped for gaps)");
  assert_string_equal(report->setup[0].label, "kernel");
  assert_string_equal(report->setup[0].text, "se");
  assert_int_equal(report->param_count, 3);
  assert_string_equal(report->params[2].name, "noise");
  assert_string_equal(report->params[2].shown, "0.25");
  expect_near(report->coefficients[0].value, 2.5, 1e-12);
  expect_near(report->coefficients[0].standard_error, sqrt(1.25 / 2), 1e-12);
  expect_near(strtod(report->results[0].text, NULL), -1.8 - log(2 * M_PI * 1.25), 1e-8);
  char *text = cov_report_text(report);
  assert_non_null(strstr(text, "\n  fit       not fitted at these values"));
  free(text);
  cov_report_free(report);
}

static void labels_become_levels(void **state) {
  (void)state;
  const char *labels[] = {"sand", "clay", "sand", "Silt", ""}, *levels[4];
  cov_variable soil = {.name = "soil", .levels = levels};
  OK(cov_levels_find(labels, 4, levels, &soil.level_count, NULL));
  assert_int_equal(soil.level_count, 3);
  assert_string_equal(levels[0], "Silt");
  double codes[5];
  OK(cov_levels_code(&soil, labels, 5, codes, NULL));
  assert_memory_equal(codes, ((double[]){3, 2, 3, 1}), 4 * sizeof *codes);
  assert_true(isnan(codes[4]));
  cov_error error;
  assert_int_equal(cov_levels_code(&soil, (const char *[]){"clay", "snad"}, 2, codes, &error),
                   COV_INVALID);
  assert_non_null(strstr(error.message, "row 2 has soil 'snad'"));
}

static void wide_outputs_become_rows(void **state) {
  (void)state;
  const double at[] = {10, 11, 20, 21}, first[] = {1, NAN}, second[] = {3, 4};
  const cov_output_column outputs[] = {{1, first, (double[]){0.1, 0.2}},
                                       {2, second, (double[]){0.3, 0.4}}};
  cov_wide_rows wide = {at, 2, 2, outputs, 2, .output_input = 1};
  double x[9], y[3], errors[3];
  size_t sources[3];
  assert_int_equal(cov_outputs_stack(wide, NULL, NULL, NULL, NULL), 3);
  cov_outputs_stack(wide, x, y, errors, sources);
  assert_memory_equal(x, ((double[]){10, 1, 11, 10, 2, 11, 20, 2, 21}), sizeof x);
  assert_memory_equal(y, ((double[]){1, 3, 4}), sizeof y);
  assert_memory_equal(errors, ((double[]){0.1, 0.3, 0.4}), sizeof errors);
  assert_memory_equal(sources, ((size_t[]){0, 0, 1}), sizeof sources);
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(a_kernel_is_read_and_walked),
                                     LIBRARY_TEST(folds_are_even_or_follow_their_labels),
                                     LIBRARY_TEST(a_report_outlives_its_model),
                                     cmocka_unit_test(labels_become_levels),
                                     cmocka_unit_test(wide_outputs_become_rows)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
