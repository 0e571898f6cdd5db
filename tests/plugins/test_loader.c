/* Loading plugins: bad files, bad declarations, clashes, reloading and the frozen ABI. */
#include "fixture.h"

#include <unistd.h>

static char folder[] = "/tmp/covary-loader-XXXXXX";
static path scratch;

/* Overwrites the scratch file in place with at most `most` bytes of a fixture. */
static void put(const char *name, size_t most) {
  static char bytes[1 << 20];
  FILE *from = fopen(fixture(name).text, "rb"), *to = fopen(scratch.text, "wb");
  assert_true(from && to);
  size_t size = fread(bytes, 1, most < sizeof bytes ? most : sizeof bytes, from);
  assert_int_equal(fwrite(bytes, 1, size, to), size);
  fclose(from);
  fclose(to);
}

static void expect_refusal(cov_library *library, const char *file, cov_status status,
                           const char *words) {
  cov_error error;
  assert_int_equal(cov_library_load(library, file, &error), status);
  expect_text(error.message, strrchr(file, '/'));
  expect_text(error.message, words);
}

static double level_of(const cov_type *type) {
  static _Alignas(64) cov_row point[1], value;
  assert_non_null(type);
  cov_batch batch = {COV_LANES, .a = (const cov_row *)point, .b = (const cov_row *)point,
                     .value = value};
  cov_type_def(type)->evaluate(&(cov_setup){.inputs = 1}, &batch);
  return value[0];
}

static void other_files_are_refused(void **state) {
  FILE *text = fopen(scratch.text, "w");
  assert_non_null(text);
  fprintf(text, "%200s\n", "some text");
  fclose(text);
  expect_refusal(*state, scratch.text, COV_BAD_PLUGIN, "not a shared object");
  expect_refusal(*state, folder, COV_BAD_PLUGIN, "not a shared object");
  expect_refusal(*state, fixture("missing").text, COV_IO, "cannot open");
  expect_refusal(*state, fixture("not_a_plugin").text, COV_BAD_PLUGIN, "cov_plugin_entry");
  expect_refusal(*state, fixture("future_abi").text, COV_BAD_PLUGIN, "ABI version 99");
  expect_refusal(*state, fixture("no_kernels").text, COV_BAD_PLUGIN, "no kernels");
}

static void a_truncated_file_is_refused(void **state) {
  for (size_t size = 0; size < 2000; size += 50) {
    put("level_one", size);
    expect_refusal(*state, scratch.text, COV_BAD_PLUGIN,
                   size < 64 ? "not a shared object" : "cut short");
  }
}

static void a_refused_plugin_adds_nothing(void **state) {
  expect_refusal(*state, fixture("bad_name").text, COV_BAD_PLUGIN, "'2nd' cannot name a kernel");
  expect_refusal(*state, fixture("clash").text, COV_BAD_PLUGIN, "/se.so");
  assert_null(cov_library_find(*state, "level"));
  expect_text(cov_type_file(cov_library_find(*state, "se")), "/se.so");
  assert_int_equal(cov_library_load(*state, fixture("level_one").text, NULL), COV_OK);
  expect_refusal(*state, fixture("level_two").text, COV_BAD_PLUGIN, "level_one.so");
}

static void reloading_gives_new_code_and_keeps_the_old(void **state) {
  put("level_one", SIZE_MAX);
  assert_int_equal(cov_library_load(*state, scratch.text, NULL), COV_OK);
  cov_type *old = cov_type_retain(cov_library_find(*state, "level"));
  put("level_two", 1000);
  expect_refusal(*state, scratch.text, COV_BAD_PLUGIN, "cut short");
  assert_true(level_of(cov_library_find(*state, "level")) == 1);
  for (int round = 0; round < 5; round++) {
    put(round % 2 ? "level_one" : "level_two", SIZE_MAX);
    assert_int_equal(cov_library_load(*state, scratch.text, NULL), COV_OK);
    assert_true(level_of(cov_library_find(*state, "level")) == 2 - round % 2);
  }
  assert_null(cov_library_find(*state, "earlier"));
  assert_non_null(cov_library_find(*state, "later"));
  cov_library_free(*state);
  *state = NULL;
  assert_true(level_of(old) == 1);
  cov_type_free(old);
}

static void a_helper_library_is_found_by_the_plugins_folder(void **state) {
  for (int round = 0; round < 2; round++) {
    assert_int_equal(cov_library_load(*state, fixture("helped").text, NULL), COV_OK);
    assert_true(level_of(cov_library_find(*state, "level")) == 7);
  }
  cov_library_free(*state);
  assert_int_equal(open_library(state), COV_OK);
  put("helped", SIZE_MAX);
  expect_refusal(*state, scratch.text, COV_BAD_PLUGIN, "libhelper.so");
}

static void only_listed_folders_are_searched(void **state) {
  put("level_one", SIZE_MAX);
  assert_int_equal(chdir(folder), 0);
  assert_int_equal(cov_library_load_folders(*state, "::missing:", NULL), COV_OK);
  assert_null(cov_library_find(*state, "level"));
  assert_int_equal(cov_library_load_folders(*state, folder, NULL), COV_OK);
  assert_non_null(cov_library_find(*state, "level"));
}

static void count_release(void *count) { ++*(int *)count; }

static void expect_faulty(cov_kernel_def def, const char *words) {
  cov_type *type = NULL;
  cov_error error;
  int releases = 0;
  assert_int_equal(cov_type_new(&def, count_release, &releases, &type, &error), COV_BAD_PLUGIN);
  expect_text(error.message, words);
  assert_true(releases == 1 && !type);
}

static void faulty_declarations_are_refused(void **state) {
  void (*evaluate)(const cov_setup *, const cov_batch *) =
      cov_type_def(cov_library_find(*state, "se"))->evaluate;
  expect_faulty((cov_kernel_def){NULL, "", COV_PAIR, .evaluate = evaluate}, "cannot name");
  expect_faulty((cov_kernel_def){"end", "", COV_PAIR, .evaluate = evaluate}, "cannot name");
  expect_faulty((cov_kernel_def){"k", "", .evaluate = evaluate}, ".form");
  expect_faulty((cov_kernel_def){"k", "", COV_PAIR}, ".evaluate");
  expect_faulty((cov_kernel_def){"k", "", COV_PAIR, .param_count = 1, .evaluate = evaluate},
                "list");
  const struct {
    cov_param_def second;
    const char *words;
  } cases[] = {{{.initial = 1}, "without a valid name"},
               {{"first", .initial = 1}, "already has"},
               {{"variance", .initial = 1}, "already has"},
               {{"length", .initial = 1}, "already has"},
               {{"p", .initial = 0}, "outside its domain"},
               {{"p", .initial = NAN}, "outside its domain"},
               {{"p", .initial = 1.5, .flags = COV_INTEGER}, "outside its domain"},
               {{"p", .initial = 1, .role = 99}, "unknown role"},
               {{"p", .initial = 1, .max = 2, .search_min = 1, .search_max = 3}, "search range"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    const cov_param_def params[] = {{"first", .initial = 1}, cases[i].second};
    expect_faulty((cov_kernel_def){"k", "", COV_PROFILE, COV_PARAMS(params), .evaluate = evaluate},
                  cases[i].words);
  }
}

static void a_version_1_plugin_still_works(void **state) {
  assert_int_equal(cov_library_load(*state, fixture("abi1").text, NULL), COV_OK);
  const cov_kernel_def *bell = cov_type_def(cov_library_find(*state, "abi1_bell"));
  const cov_kernel_def *lookup = cov_type_def(cov_library_find(*state, "abi1_lookup"));
  const cov_param_def *rate = bell->params, *shift = &lookup->params[1];
  assert_true(rate->initial == 2 && rate->max == 50 && rate->flags == COV_MAX_ALLOWED);
  assert_true(rate->search_min == 0.5 && rate->search_max == 40 && bell->work_rows == 2);
  assert_true(shift->role == COV_ROLE_DOT && shift->flags == COV_PER_INPUT);
  assert_true(lookup->form == COV_PAIR && lookup->flags == COV_TAKES_MATRIX);
  assert_true(lookup->min_inputs == 2 && lookup->max_inputs == 3);

  static _Alignas(64) cov_row r2 = {3}, value, slope, dp[1], work[2];
  cov_setup setup = {.inputs = 1, .p = &rate->initial, .data = bell->data};
  void *prepared = bell->prepare(&setup);
  setup.state = prepared;
  bell->evaluate(&setup, &(cov_batch){.count = COV_LANES,
                                      .r2 = r2,
                                      .value = value,
                                      .gradient = true,
                                      .slope = slope,
                                      .dp = dp,
                                      .work = work});
  bell->release(prepared);
  assert_true(fabs(value[0] - exp(-1.5)) < 1e-15);
  assert_true(slope[0] == -0.5 * value[0] && dp[0][0] == -0.75 * value[0]);
}

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(other_files_are_refused),
                                     LIBRARY_TEST(a_truncated_file_is_refused),
                                     LIBRARY_TEST(a_refused_plugin_adds_nothing),
                                     LIBRARY_TEST(reloading_gives_new_code_and_keeps_the_old),
                                     LIBRARY_TEST(a_helper_library_is_found_by_the_plugins_folder),
                                     LIBRARY_TEST(only_listed_folders_are_searched),
                                     LIBRARY_TEST(faulty_declarations_are_refused),
                                     LIBRARY_TEST(a_version_1_plugin_still_works)};
  if (!mkdtemp(folder)) return 1;
  snprintf(scratch.text, sizeof scratch.text, "%s/scratch.so", folder);
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  unlink(scratch.text);
  rmdir(folder);
  return failures;
}
