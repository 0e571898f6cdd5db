/* Every call to OpenBLAS passes through this file, by the linker's --wrap.
 *
 * OpenBLAS keeps its count of threads in a global. A caller that asks for another count changes it
 * and frees work buffers, with no lock, while other callers may be using them (num_cpu_avail and
 * adjust_thread_buffers, in its source). A call on one thread touches neither. So calls on several
 * threads take turns, which costs little, as OpenBLAS has only one set of buffers for them. */
#include "base/parallel.h"

#include <gsl/gsl_cblas.h>
#include <gsl/gsl_linalg.h>
#include <lapacke.h>
#include <pthread.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool inside; /* a guard, as when GSL's routines call the others */

static void take_turn(void) { pthread_mutex_lock(&turn); }
static void end_turn(void) { pthread_mutex_unlock(&turn); }

/* Only LLVM's OpenMP has this. In a forked child it forgets its locks, and OpenBLAS 0.3.34 crashes
 * on one that it made in the parent. A call on one thread takes no such lock. */
int kmp_get_blocktime(void) __attribute__((weak));
static bool locks_are_lost;

static void start_child(void) {
  locks_are_lost = kmp_get_blocktime != NULL;
  end_turn();
}

/* OpenBLAS also frees its buffers before a fork. Of two handlers, the later one runs first, and
 * OpenBLAS has registered its own by the time of any call. */
static void guard_forks(void) { pthread_atfork(take_turn, end_turn, start_child); }

/* Waits for this thread's turn if it needs one, and returns the caller's count of threads. */
static int enter(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  inside = true;
  int threads = threads_available();
  if (threads == 1) return threads;
  pthread_once(&once, guard_forks);
  if (locks_are_lost) return limit_threads(1);
  take_turn();
  return threads;
}

static void leave(const int *threads) {
  inside = false;
  if (*threads == 1) return;
  if (locks_are_lost)
    restore_threads(threads);
  else
    end_turn();
}

/* The build reads the names from the uses of this macro. */
#define GUARD(result, name, parameters, arguments)                                                 \
  __typeof__(name) real_##name __asm__("__real_" #name), guarded_##name __asm__("__wrap_" #name);  \
  result guarded_##name parameters {                                                               \
    if (inside) return real_##name arguments;                                                      \
    SCOPED(leave) __attribute__((unused)) const int caller_threads = enter();                      \
    return real_##name arguments;                                                                  \
  }

typedef enum CBLAS_ORDER order;
typedef enum CBLAS_TRANSPOSE transpose;
typedef enum CBLAS_UPLO triangle;
typedef enum CBLAS_DIAG diagonal;
typedef enum CBLAS_SIDE side;

// clang-format off
GUARD(void, cblas_dscal, (int n, double alpha, double *x, int incx), (n, alpha, x, incx))
GUARD(CBLAS_INDEX, cblas_idamax, (int n, const double *x, int incx), (n, x, incx))
GUARD(void, cblas_dgemv,
      (order o, transpose t, int m, int n, double alpha, const double *a, int lda, const double *x,
       int incx, double beta, double *y, int incy),
      (o, t, m, n, alpha, a, lda, x, incx, beta, y, incy))
GUARD(void, cblas_dsymv,
      (order o, triangle u, int n, double alpha, const double *a, int lda, const double *x,
       int incx, double beta, double *y, int incy),
      (o, u, n, alpha, a, lda, x, incx, beta, y, incy))
GUARD(void, cblas_dsyr,
      (order o, triangle u, int n, double alpha, const double *x, int incx, double *a, int lda),
      (o, u, n, alpha, x, incx, a, lda))
GUARD(void, cblas_dtrmv,
      (order o, triangle u, transpose t, diagonal d, int n, const double *a, int lda, double *x,
       int incx),
      (o, u, t, d, n, a, lda, x, incx))
GUARD(void, cblas_dtrsv,
      (order o, triangle u, transpose t, diagonal d, int n, const double *a, int lda, double *x,
       int incx),
      (o, u, t, d, n, a, lda, x, incx))
GUARD(void, cblas_dgemm,
      (order o, transpose ta, transpose tb, int m, int n, int k, double alpha, const double *a,
       int lda, const double *b, int ldb, double beta, double *c, int ldc),
      (o, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc))
GUARD(void, cblas_dsyrk,
      (order o, triangle u, transpose t, int n, int k, double alpha, const double *a, int lda,
       double beta, double *c, int ldc),
      (o, u, t, n, k, alpha, a, lda, beta, c, ldc))
GUARD(void, cblas_dsyr2k,
      (order o, triangle u, transpose t, int n, int k, double alpha, const double *a, int lda,
       const double *b, int ldb, double beta, double *c, int ldc),
      (o, u, t, n, k, alpha, a, lda, b, ldb, beta, c, ldc))
GUARD(void, cblas_dtrmm,
      (order o, side s, triangle u, transpose t, diagonal d, int m, int n, double alpha,
       const double *a, int lda, double *b, int ldb),
      (o, s, u, t, d, m, n, alpha, a, lda, b, ldb))
GUARD(void, cblas_dtrsm,
      (order o, side s, triangle u, transpose t, diagonal d, int m, int n, double alpha,
       const double *a, int lda, double *b, int ldb),
      (o, s, u, t, d, m, n, alpha, a, lda, b, ldb))

GUARD(int, LAPACKE_dlauum_work, (int o, char u, int n, double *a, int lda), (o, u, n, a, lda))
GUARD(int, LAPACKE_dpotrf_work, (int o, char u, int n, double *a, int lda), (o, u, n, a, lda))
GUARD(int, LAPACKE_dpotri_work, (int o, char u, int n, double *a, int lda), (o, u, n, a, lda))
GUARD(int, LAPACKE_dtrtri_work,
      (int o, char u, char d, int n, double *a, int lda), (o, u, d, n, a, lda))
GUARD(int, LAPACKE_dpstrf_work,
      (int o, char u, int n, double *a, int lda, int *pivots, int *rank, double tol, double *work),
      (o, u, n, a, lda, pivots, rank, tol, work))
GUARD(int, LAPACKE_dspev_work,
      (int o, char job, char u, int n, double *a, double *w, double *z, int ldz, double *work),
      (o, job, u, n, a, w, z, ldz, work))
GUARD(int, LAPACKE_dstev_work,
      (int o, char job, int n, double *d, double *e, double *z, int ldz, double *work),
      (o, job, n, d, e, z, ldz, work))
GUARD(int, LAPACKE_dsyevd_work,
      (int o, char job, char u, int n, double *a, int lda, double *w, double *work, int lwork,
       int *iwork, int liwork),
      (o, job, u, n, a, lda, w, work, lwork, iwork, liwork))
GUARD(int, LAPACKE_dsyevr_work,
      (int o, char job, char range, char u, int n, double *a, int lda, double vl, double vu, int il,
       int iu, double tol, int *m, double *w, double *z, int ldz, int *support, double *work,
       int lwork, int *iwork, int liwork),
      (o, job, range, u, n, a, lda, vl, vu, il, iu, tol, m, w, z, ldz, support, work, lwork, iwork,
       liwork))

GUARD(int, gsl_linalg_cholesky_decomp1, (gsl_matrix *a), (a))
GUARD(int, gsl_linalg_tri_invert, (triangle u, diagonal d, gsl_matrix *a), (u, d, a))
// clang-format on
