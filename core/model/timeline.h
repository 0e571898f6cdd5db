/* One of a model's inputs, seen as time: its usual step, and moving along it by the calendar. */
#ifndef COVARY_MODEL_TIMELINE_H
#define COVARY_MODEL_TIMELINE_H

#include "model/model.h"

#include <covary/forecast.h>

typedef struct timeline {
  size_t input;
  const char *name;
  bool is_date;
  const double *time; /* by row */
  double first, last;
  cov_span step;    /* the usual one */
  bool is_regular;  /* most steps are that one */
  int day_of_month; /* to which the last day of a shorter month leads back */
} timeline;

cov_status timeline_find(const cov_model *m, const char *name, timeline *t, cov_error *error);

static inline bool span_is_given(cov_span s) { return s.length != 0 || s.months; }

/* With months at their mean length. */
static inline double span_length(cov_span s) {
  return s.months ? (double)s.months * 365.2425 / 12 : s.length;
}

/* Times that differ by less than this are one, since they are often written with few digits. */
static inline double timeline_slack(const timeline *t) {
  return (t->is_regular ? 1e-2 : 1e-9) * span_length(t->step);
}

/* `what` names the span in a message. */
cov_status timeline_admit(const timeline *t, cov_span span, const char *what, cov_error *error);

/* The time after a whole number of spans, which may be negative. */
double timeline_advance(const timeline *t, double from, cov_span span, double times);

#endif
