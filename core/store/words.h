/* How a model file spells the engine's choices. Each list ends with a null. */
#ifndef COVARY_STORE_WORDS_H
#define COVARY_STORE_WORDS_H

#include <covary/fit.h>

static const char *const trend_words[] = {[COV_CONSTANT] = "constant",
                                          [COV_LINEAR] = "linear",
                                          [COV_QUADRATIC] = "quadratic",
                                          [COV_NO_TREND] = "none",
                                          NULL};
static const char *const method_words[] = {[COV_ML] = "ml", [COV_REML] = "reml", NULL};

/* By cov_zeros. Plain zeros have no word. */
static const char *const zeros_words[] = {NULL, "inflated", "hurdle", "truncated", NULL};

#endif
