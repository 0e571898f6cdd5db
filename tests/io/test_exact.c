/* Numbers and dates through files, against the C library's own conversions. */
#include <covary/table.h>
#include <gsl/gsl_rng.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

enum { ROWS = 100000 };

typedef struct fixture {
  char path[32];
  gsl_rng *random;
  double numbers[ROWS];
} fixture;

static int set_up(void **state) {
  static fixture shared = {"/tmp/covary-XXXXXX"};
  shared.random = gsl_rng_alloc(gsl_rng_mt19937);
  *state = &shared;
  return close(mkstemp(shared.path));
}

static int tear_down(void **state) {
  fixture *shared = *state;
  gsl_rng_free(shared->random);
  return unlink(shared->path);
}

static int below(fixture *shared, int limit) {
  return (int)gsl_rng_uniform_int(shared->random, (unsigned long)limit);
}

static double fraction(fixture *shared) {
  return gsl_rng_uniform(shared->random) + gsl_rng_uniform(shared->random) * 0x1p-32;
}

static void assert_file_holds_numbers(fixture *shared, cov_column_kind kind) {
  cov_table *table = NULL;
  cov_error error;
  if (cov_table_read(shared->path, NULL, &table, &error) != COV_OK) fail_msg("%s", error.message);
  assert_int_equal(cov_table_rows(table), ROWS);
  assert_int_equal(cov_table_columns(table)->kind, kind);
  assert_memory_equal(cov_table_columns(table)->numbers, shared->numbers, sizeof shared->numbers);
  cov_table_free(table);
}

/* Half of them lie at, or a digit away from, the middle between two doubles. */
static void numbers_round_as_strtod_does(void **state) {
  fixture *shared = *state;
  FILE *file = fopen(shared->path, "w");
  for (int i = 0; i < ROWS; i++) {
    double value = ldexp(fraction(shared) - 0.5, below(shared, 200) - 100);
    long double middle = ((long double)value + nextafter(value, 0)) / 2;
    char text[128];
    snprintf(text, sizeof text, i % 4 < 2 ? "%.*Le" : "%.*Lf", below(shared, 24),
             i % 2 ? middle : value);
    shared->numbers[i] = strtod(text, NULL);
    fprintf(file, "%s\n", text);
  }
  fclose(file);
  assert_file_holds_numbers(shared, COV_COLUMN_NUMBERS);
}

static void written_numbers_are_exact_and_short(void **state) {
  fixture *shared = *state;
  for (int i = 0; i < ROWS; i++) {
    double ten = pow(10, below(shared, 24) - 8),
           choices[] = {ldexp(fraction(shared) - 0.5, below(shared, 2090) - 1070),
                        fraction(shared) * ten, nextafter(ten, below(shared, 2) ? 0 : INFINITY),
                        below(shared, 1000000) / 1000.0};
    shared->numbers[i] = choices[i % 4];
  }
  cov_column column = {NULL, COV_COLUMN_NUMBERS, shared->numbers};
  assert_int_equal(cov_table_write(shared->path, &column, 1, ROWS, NULL), COV_OK);
  FILE *file = fopen(shared->path, "r");
  char line[64];
  for (int i = 0; i < ROWS; i++) {
    assert_non_null(fgets(line, sizeof line, file));
    assert_true(strtod(line, NULL) == shared->numbers[i]);
    if (i % 4 == 3) assert_true(strlen(line) <= strlen("999.999\n"));
  }
  fclose(file);
  assert_file_holds_numbers(shared, COV_COLUMN_NUMBERS);
}

static void dates_agree_with_gmtime(void **state) {
  (void)state;
  for (int day = -354000; day < 2932897; day += 37) {
    time_t noon = day * 86400L + 43200;
    struct tm civil;
    char text[32];
    strftime(text, sizeof text, "%FT%T", gmtime_r(&noon, &civil));
    double days = 0;
    assert_true(cov_date_parse(text, &days));
    assert_true(days == day + 0.5);
    assert_string_equal(cov_date_format(days).text, text);
  }
  assert_string_equal(cov_date_format(1e300).text, "1e+300");
}

static void any_time_of_day_reads_back_exactly(void **state) {
  fixture *shared = *state;
  for (int i = 0; i < ROWS; i++)
    shared->numbers[i] = (i % 2 ? 1 : -1) * (365 + 40000 * fraction(shared));
  cov_column column = {"when", COV_COLUMN_DATES, shared->numbers};
  assert_int_equal(cov_table_write(shared->path, &column, 1, ROWS, NULL), COV_OK);
  assert_file_holds_numbers(shared, COV_COLUMN_DATES);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_round_as_strtod_does),
                                     cmocka_unit_test(written_numbers_are_exact_and_short),
                                     cmocka_unit_test(dates_agree_with_gmtime),
                                     cmocka_unit_test(any_time_of_day_reads_back_exactly)};
  return cmocka_run_group_tests(tests, set_up, tear_down);
}
