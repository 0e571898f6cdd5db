/* What the parts of a report share. */
#ifndef COVARY_TOOLS_REPORT_PARTS_H
#define COVARY_TOOLS_REPORT_PARTS_H

#include "base/arena.h"

#include <covary/report.h>

/* A report while it is written. If memory runs out, text is empty and `memory.failed` says so. */
typedef struct draft {
  cov_report report; /* first, so that the caller's pointer to it leads back here */
  arena memory;
  cov_model *model;
  const cov_model_spec *spec;
  cov_report_line *lines; /* those of the setup, and then those of the results */
  size_t line_count;
} draft;

static inline const char *or_empty(const char *text) { return text ? text : ""; }

#define WORDS(d, ...) or_empty(arena_format(&(d)->memory, __VA_ARGS__))
#define ADD_LINE(d, label, ...)                                                                    \
  ((d)->lines[(d)->line_count++] = (cov_report_line){label, WORDS(d, __VA_ARGS__)})

/* A list with one more item, or the same list if the item is null. */
static inline const char *listed(draft *d, const char *list, const char *between,
                                 const char *item) {
  return item ? WORDS(d, "%s%s%s", list, *list ? between : "", item) : list;
}

/* Such as "1 row" or "2 rows". */
static inline const char *counted(draft *d, size_t count, const char *noun) {
  return WORDS(d, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

/* Of a calibration, whose kernel is then a constant that is fixed at zero. */
static inline bool lacks_discrepancy(const draft *d) {
  cov_param_info first = cov_model_param(d->model, 0);
  return d->spec->mean.emulator && cov_model_component_count(d->model) == 1 && first.spec.fixed &&
         first.value == 0;
}

/* A column that is named by a number is called a column, since a bare number would puzzle. */
const char *column_label(draft *d, const char *name);

/* Writes the heading, and the lines of the setup but for the solver's. */
void report_setup(draft *d, size_t skipped);

/* The results of a model of curves. */
cov_status report_curves(draft *d, cov_error *error);

/* A parameter's unit and inputs, such as "km along lon and lat"; or null if it has none. */
const char *report_unit(draft *d, size_t param);

/* How the effects of one of the model's groupings vary among its groups. */
cov_status report_effects(draft *d, size_t index, cov_report_levels *table, cov_error *error);

#endif
