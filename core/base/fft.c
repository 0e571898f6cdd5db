#include "base/fft.h"

#include <pthread.h>

static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

void fft_lock(void) { pthread_mutex_lock(&planner); }
void fft_unlock(void) { pthread_mutex_unlock(&planner); }

void fft_release(fftw_plan *plan) {
  fft_lock();
  if (*plan) fftw_destroy_plan(*plan);
  fft_unlock();
}
