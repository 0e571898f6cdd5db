/* Filtering blocks of a long series side by side, in the lanes of vectors and on threads. */
#ifndef COVARY_STATESPACE_BLOCKS_H
#define COVARY_STATESPACE_BLOCKS_H

#include "solver/statespace/series.h"

/* As series_factor for up to FILTERED_TOGETHER vectors, but only through the first `done` rows,
 * which are whole strips: nearly all, or none if blocks do not suit the series. Leaves the state
 * after them. */
size_t filter_blocks(const series *x, stepper *s, vectors b, double least, filter_state *state,
                     size_t *done);

#endif
