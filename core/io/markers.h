/* Numbers such as -999, which files hold in place of gaps. */
#ifndef COVARY_IO_MARKERS_H
#define COVARY_IO_MARKERS_H

#include <stdbool.h>

/* A run of nines, the limit of a number type, or a magnitude from 1e20. */
bool is_marker_shaped(double value);

#endif
