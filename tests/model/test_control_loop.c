/* With room reserved, a sliding window adds, removes and predicts without allocating. */
#include "api.h"

#include <stdatomic.h>

static atomic_size_t allocations;

#ifdef __SANITIZE_ADDRESS__
#define SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SANITIZED
#endif
#endif

#define EXPORTED __attribute__((visibility("default")))

/* NOLINTBEGIN(bugprone-reserved-identifier): these are the allocators' own names */
#ifdef SANITIZED
void __sanitizer_malloc_hook(const volatile void *memory, size_t size);
EXPORTED void __sanitizer_malloc_hook(const volatile void *memory, size_t size) {
  (void)memory, (void)size;
  allocations++;
}
#else
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size), *__libc_memalign(size_t alignment, size_t size);
void *memalign(size_t alignment, size_t size);

static void *counted(void *memory) {
  allocations++;
  return memory;
}

/* These take the place of the C library's, for every library in the process. */
EXPORTED void *malloc(size_t size) { return counted(__libc_malloc(size)); }
EXPORTED void *calloc(size_t count, size_t size) { return counted(__libc_calloc(count, size)); }
EXPORTED void *realloc(void *memory, size_t size) { return counted(__libc_realloc(memory, size)); }
EXPORTED void *memalign(size_t to, size_t size) { return counted(__libc_memalign(to, size)); }
EXPORTED void *aligned_alloc(size_t to, size_t size) { return memalign(to, size); }
#endif
/* NOLINTEND(bugprone-reserved-identifier) */

enum { STEPS = 700 };

static void slide(void **state, size_t window, cov_trend trend) {
  double x[STEPS], y[STEPS], mean = 0, sd = 0, next = 0;
  cov_model *model = NULL, *fresh = NULL;
  cov_workspace *workspace = NULL;
  size_t before = allocations;
  OK(unit_model(state, (cov_rows){0}, trend, &model, NULL));
  OK(cov_model_reserve(model, window + 1, NULL));
  OK(cov_workspace_new(model, 1, &workspace, NULL));
  assert_true(allocations > before);

  for (size_t i = 0; i < STEPS; i++) {
    /* The libraries underneath set themselves up on first use. */
    if (i == 3) before = allocations;
    x[i] = (double)i / 10;
    y[i] = sin(x[i]);
    next = x[i] + 0.1;
    OK(cov_model_add(model, (cov_rows){&x[i], &y[i], NULL, 1}, NULL));
    if (i >= window) OK(cov_model_remove(model, &(size_t){0}, 1, NULL));
    OK(cov_model_predict(model, (cov_query){&next, 1, .workspace = workspace},
                         (cov_prediction){&mean, &sd}, NULL));
  }
  assert_int_equal(allocations - before, 0);

  double want_mean, want_sd;
  cov_rows last = {x + STEPS - window, y + STEPS - window, NULL, window};
  OK(unit_model(state, last, trend, &fresh, NULL));
  OK(cov_model_predict(fresh, (cov_query){&next, 1}, (cov_prediction){&want_mean, &want_sd}, NULL));
  expect_near(mean, want_mean, 1e-10);
  expect_near(sd, want_sd, 1e-10);
  assert_int_equal(cov_model_predict(fresh, (cov_query){&next, 1, .workspace = workspace},
                                     (cov_prediction){&mean}, NULL),
                   COV_INVALID);
  cov_workspace_free(workspace);
  cov_model_free(model);
  cov_model_free(fresh);
}

static void a_small_window(void **state) { slide(state, 30, COV_NO_TREND); }
static void a_large_window(void **state) { slide(state, 300, COV_CONSTANT); }
static void a_window_with_many_coefficients(void **state) { slide(state, 200, COV_QUADRATIC); }

int main(void) {
  const struct CMUnitTest tests[] = {LIBRARY_TEST(a_small_window), LIBRARY_TEST(a_large_window),
                                     LIBRARY_TEST(a_window_with_many_coefficients)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
