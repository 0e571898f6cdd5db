/* What a C program is told of an index, of markers and of compact dates. */
#include <covary/table.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

static cov_table *read_with(cov_read_options options) {
  options.contents = ",date,v\n0,20231230,-999\n1,20231231,2\n2,20240101,-999\n3,20240102,3\n";
  options.size = strlen(options.contents);
  cov_table *table = NULL;
  assert_int_equal(cov_table_read("in.csv", &options, &table, NULL), COV_OK);
  return table;
}

static void each_column_has_its_origin(void **state) {
  (void)state;
  cov_table *table = read_with((cov_read_options){0});
  const cov_column_origin *origins = cov_table_origins(table);
  assert_true(origins[0].is_index && !origins[1].is_index);
  assert_true(cov_table_columns(table)[1].numbers[2] == 19723);
  assert_true(origins[1].undated->numbers[2] == 20240101);
  assert_int_equal(origins[2].marker_count, 1);
  assert_true(origins[2].markers[0].value == -999);
  assert_non_null(strstr(origins[2].markers[0].message, "keep_value"));
  cov_table_free(table);
}

static void the_options_settle_them(void **state) {
  (void)state;
  cov_table *table = read_with((cov_read_options){.keep_value = (const char *[]){"-999.0", NULL},
                                                  .numbers = (const char *[]){"date", NULL}});
  assert_int_equal(cov_table_columns(table)[1].kind, COV_COLUMN_NUMBERS);
  assert_int_equal(cov_table_origins(table)[2].marker_count, 0);
  assert_true(cov_table_columns(table)[2].numbers[0] == -999);
  cov_table_free(table);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(each_column_has_its_origin),
                                     cmocka_unit_test(the_options_settle_them)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
