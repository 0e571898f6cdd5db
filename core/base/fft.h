/* Of FFTW's functions, only those that run a plan are thread-safe. */
#ifndef COVARY_BASE_FFT_H
#define COVARY_BASE_FFT_H

#include <fftw3.h>

/* Plans are made and destroyed between these two. */
void fft_lock(void);
void fft_unlock(void);

/* Takes null too. */
void fft_release(fftw_plan *plan);

#endif
