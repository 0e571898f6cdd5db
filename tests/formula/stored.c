/* Formulas in model files. */
#include "kernel/formula/json.h"
#include "pair.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* As the first release wrote it. Single quotes stand for double ones. */
static const char first_format[] =
    "{'name': 'decay', 'max_inputs': 3,"
    "'formula': {'text': 'exp(-(r / length)^power)', 'steps': ["
    "['variable', 'r'], ['variable', 'length'], ['divide', 0, 1], ['variable', 'power'],"
    "['power', 2, 3], ['negate', 4], ['exp', 5]]}, 'params': ["
    "{'name': 'length', 'initial': 0.1, 'role': 'length', 'min': 0.0, 'search': [0.01, 100.0]},"
    "{'name': 'power', 'summary': 'roughness', 'initial': 1.0, 'role': 'shape', 'min': 0.0,"
    "'max': 2.0, 'max_allowed': true, 'search': [0.001, 2.0]}]}";

static json_t *parse(const char *text) {
  char copy[1024] = {0};
  for (size_t i = 0; text[i]; i++) copy[i] = (char)(text[i] == '\'' ? '"' : text[i]);
  json_t *json = json_loads(copy, JSON_DECODE_ANY, NULL);
  assert_non_null(json);
  return json;
}

static void the_first_format_opens_and_is_written_back(void **state) {
  (void)state;
  json_t *json = parse(first_format), *original = json_deep_copy(json);
  cov_type *type = NULL;
  assert_int_equal(formula_type_from_json(json, &type, NULL), COV_OK);
  json_decref(json);
  double dp[2] = {0};
  double value = pair_value(type, (double[]){2, 1.5}, 2, (double[]){0, 0}, (double[]){3, 4}, dp);
  assert_true(fabs(value / exp(-pow(2.5, 1.5)) - 1) < 1e-14);
  assert_true(fabs(dp[0] / (value * 1.5 * pow(2.5, 1.5) / 2) - 1) < 1e-14);
  json_t *written = formula_type_to_json(type);
  assert_true(json_equal(written, original));
  json_decref(written);
  json_decref(original);
  cov_type_free(type);
}

static void numbers_survive_exactly(void **state) {
  (void)state;
  const double numbers[] = {0.1 + 0.2, M_PI, 5e-324, 1.7976931348623157e308, -0.0, 1e22};
  for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
    cov_formula *formula = NULL, *again = NULL;
    const cov_step step = {"number", .number = numbers[i]};
    assert_int_equal(cov_formula_new("", &step, 1, &formula, NULL), COV_OK);
    json_t *json = formula_to_json(formula);
    char *text = json_dumps(json, 0);
    json_t *read = json_loads(text, 0, NULL);
    assert_int_equal(formula_from_json(read, &again, NULL), COV_OK);
    double result;
    cov_formula_evaluate(again, NULL, 1, &result);
    assert_memory_equal(&result, &numbers[i], sizeof result);
    free(text);
    json_decref(json);
    json_decref(read);
    cov_formula_free(formula);
    cov_formula_free(again);
  }
}

static void nothing(const cov_setup *setup, const cov_batch *batch) { (void)setup, (void)batch; }

static void other_kernels_are_not_stored(void **state) {
  (void)state;
  const cov_kernel_def def = {.name = "other", .form = COV_PAIR, .evaluate = nothing};
  cov_type *type = NULL;
  assert_int_equal(cov_type_new(&def, NULL, NULL, &type, NULL), COV_OK);
  assert_null(formula_type_to_json(type));
  cov_type_free(type);
}

/* Puts `part` into a sound kernel, as its steps or under another key. */
static void assert_refused(const char *key, json_t *part, const char *message) {
  json_t *json = parse(first_format);
  json_object_set_new(strcmp(key, "steps") ? json : json_object_get(json, "formula"), key, part);
  cov_type *type = NULL;
  cov_error error;
  assert_int_not_equal(formula_type_from_json(json, &type, &error), COV_OK);
  assert_null(type);
  if (!strstr(error.message, message)) fail_msg("no '%s' in: %s", message, error.message);
  json_decref(json);
}

static void damage_is_explained(void **state) {
  (void)state;
  const char *cases[][3] = {
      {"steps", "[]", "from 1 to 1000 steps"},
      {"steps", "3", "a list of \"steps\""},
      {"steps", "[[]]", "step 0 of the formula is damaged"},
      {"steps", "[['number', '1']]", "damaged"},
      {"steps", "[['variable']]", "damaged"},
      {"steps", "[['number', 1], ['exp', 0.5]]", "step 1 of the formula is damaged"},
      {"steps", "[['number', 1], ['system', 0]]", "unknown operation 'system'"},
      {"steps", "[['number', 1], ['exp', 1]]", "earlier steps"},
      {"steps", "[['number', 1], ['exp', -1]]", "earlier steps"},
      {"steps", "[['number', 1], ['exp', 4294967296]]", "earlier steps"},
      {"steps", "[['number', 1], ['add', 0]]", "1 arguments, not 2"},
      {"steps", "[['number', 1], ['add', 0, 0, 0]]", "3 arguments, not 2"},
      {"steps", "[['variable', 'a[0]']]", "uses 'a[0]'"},
      {"steps", "[['variable', 'b[99999999999999999999999]']]", "uses 'b[9"},
      {"formula", "null", "needs its \"text\""},
      {"max_inputs", "-1", "damaged \"max_inputs\""},
      {"name", "7", "needs a \"name\""},
      {"name", "'a b'", "cannot name a kernel"},
      {"params", "[]", "uses 'length'"},
      {"params", "[7]", "damaged"},
      {"params", "[{'name': 'length', 'role': 'shape'}]", "initial"},
      {"params", "[{'name': 'length', 'initial': 1, 'role': 'width'}]", "unknown role 'width'"}};
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++)
    assert_refused(cases[i][0], parse(cases[i][1]), cases[i][2]);
  json_t *many = json_array();
  for (int i = 0; i <= COV_FORMULA_MOST_STEPS; i++) json_array_append_new(many, json_null());
  assert_refused("steps", json_incref(many), "not 1001");
  assert_refused("params", many, "too many parameters");
}

/* Each step uses the last one twice, so a walk that does not share its work would never end. */
static void the_longest_lists_compile_or_are_refused(void **state) {
  (void)state;
  const char *operations[] = {"add", "multiply", "divide", "power", "atan2", "min", "subtract"};
  size_t compiled = 0, seed = 1;
  for (size_t trial = 0; trial < 40; trial++) {
    json_t *json = parse(first_format);
    json_t *steps = json_object_get(json_object_get(json, "formula"), "steps");
    for (size_t i = json_array_size(steps); i < COV_FORMULA_MOST_STEPS; i++) {
      seed = seed * 6364136223846793005U + 1;
      size_t pick = trial < 7 ? trial : (seed >> 40) % 7;
      size_t other = trial < 7 ? i - 1 : (seed >> 20) % i;
      json_array_append_new(steps, json_pack("[sii]", operations[pick], (int)i - 1, (int)other));
    }
    cov_type *type = NULL;
    cov_status status = formula_type_from_json(json, &type, NULL);
    assert_true(status == COV_OK || status == COV_INVALID);
    if (status == COV_OK) {
      double dp[2], p[] = {2, 1.5}, a = 0, b = 1, value = pair_value(type, p, 1, &a, &b, NULL);
      double with_gradient = pair_value(type, p, 1, &a, &b, dp);
      assert_memory_equal(&value, &with_gradient, sizeof value);
      compiled++;
    }
    cov_type_free(type);
    json_decref(json);
  }
  assert_true(compiled >= 5);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_first_format_opens_and_is_written_back),
                                     cmocka_unit_test(numbers_survive_exactly),
                                     cmocka_unit_test(other_kernels_are_not_stored),
                                     cmocka_unit_test(damage_is_explained),
                                     cmocka_unit_test(the_longest_lists_compile_or_are_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
