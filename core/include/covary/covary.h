/* Covary: Gaussian-process modelling. This header brings in the whole C API. */
#ifndef COVARY_COVARY_H
#define COVARY_COVARY_H

#include <covary/library.h>
#include <covary/system.h>
#include <covary/table.h>

#endif
