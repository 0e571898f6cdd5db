/* Covary: Gaussian-process modelling. This header brings in the whole C API. */
#ifndef COVARY_COVARY_H
#define COVARY_COVARY_H

#include <covary/average.h>
#include <covary/blocks.h>
#include <covary/calibrate.h>
#include <covary/check.h>
#include <covary/cluster.h>
#include <covary/compare.h>
#include <covary/composite.h>
#include <covary/curves.h>
#include <covary/design.h>
#include <covary/effects.h>
#include <covary/evaluate.h>
#include <covary/experts.h>
#include <covary/expression.h>
#include <covary/families.h>
#include <covary/fit.h>
#include <covary/forecast.h>
#include <covary/levels.h>
#include <covary/likelihood.h>
#include <covary/many.h>
#include <covary/mcmc.h>
#include <covary/misfit.h>
#include <covary/periodogram.h>
#include <covary/predictive.h>
#include <covary/random.h>
#include <covary/raster.h>
#include <covary/report.h>
#include <covary/sensitivity.h>
#include <covary/spelling.h>
#include <covary/store.h>
#include <covary/study.h>
#include <covary/suggest.h>
#include <covary/system.h>
#include <covary/table.h>
#include <covary/total.h>
#include <covary/validate.h>
#include <covary/variogram.h>
#include <covary/zeros.h>

#endif
