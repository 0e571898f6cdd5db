/* Parameters that stand only in formulas. Such a source has no role of its own to start from. So it
 * is paired with one parameter that is derived from it: a fit draws a start for that one, by its
 * role, and solves the formula for the source. */
#ifndef COVARY_KERNEL_SOURCES_H
#define COVARY_KERNEL_SOURCES_H

#include "kernel/derived.h"

/* Once the list is complete, gives the sources their domains and their partners. */
void params_pair_sources(params *table);

/* The value of a derived parameter's partner at which it equals `target`, with the others as they
 * are. NaN if there is none within the partner's bounds. Leaves the values as they were. */
double params_solve(const params *table, size_t index, double target, double *values);

/* Moves the partner of each derived value that has been changed, and derives all values anew. */
void params_follow(const params *table, double *values);

#endif
