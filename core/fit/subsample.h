/* Samples of the rows, on which a fit can try things cheaply. */
#ifndef COVARY_FIT_SUBSAMPLE_H
#define COVARY_FIT_SUBSAMPLE_H

#include "model/start/survey.h"

/* Whether the solver's cost grows only in proportion to the rows. */
bool survey_is_linear(const survey *s);

/* The neighbours that a search for a large vecchia model makes do with, or 0 for any other. */
size_t survey_sketch_neighbours(const survey *s);

/* How many rows are cheap enough to try many starts on. */
size_t survey_sample_size(const survey *s);

/* Puts all the rows in an order whose every beginning is a fair sample. */
cov_status survey_shuffle(const survey *s, gsl_rng *generator, size_t *rows, cov_error *error);

#endif
