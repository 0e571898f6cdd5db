/* Starting values for a family's parameters, from the model in which f is one constant. That puts
 * all the variation of y down to chance, which is the safe side for a fit to come from. */
#include "likelihood/host.h"

#include <gsl/gsl_statistics.h>

enum { MOST_ROWS = 1000, MOST_ROUNDS = 40 };
/* Of a pattern search, in the logs or logits of the parameters. */
static const double FIRST_STEP = 2, LAST_STEP = 0.1;
/* The sd of a prior there, which holds a parameter that the rows say little about. */
static const double PRIOR_SD = 1.5;

/* Each cut is the logit of the share of the rows below it, with half a row added to each class. */
static void start_cuts(const observations *o, const bool *open, double *params) {
  const cov_family_traits *t = &o->family->traits;
  double counts[COV_MOST_FAMILY_CLASSES] = {0}, below = 0;
  double total = (double)o->count + (double)t->classes / 2;
  for (size_t i = 0; i < o->count; i++) counts[(size_t)o->y[i]]++;
  for (size_t k = 0, place = 0; k < COV_MOST_FAMILY_PARAMS && t->params[k].name; k++) {
    if (t->params[k].role != COV_ROLE_CUT) continue;
    below += counts[place++] + 0.5;
    if (open[k]) params[k] = log(below / (total - below));
  }
}

double param_moved(const cov_param_def *def, double from, double away) {
  double below = from - def->min, above = def->max - from;
  double value = isinf(below) && isinf(above) ? from + away * fmax(1, fabs(from))
                 : isinf(above)               ? def->min + below * exp(away)
                 : isinf(below)               ? def->max - above * exp(-away)
                                : def->min + (below + above) * logistic(log(below / above) + away);
  return def->role == COV_ROLE_SCALE ? value : clamp(value, def->search_min, def->search_max);
}

typedef struct null_model {
  observations rows;
  size_t count; /* of the parameters. The level of f comes after them */
  double from[COV_MOST_FAMILY_PARAMS + 1], away[COV_MOST_FAMILY_PARAMS + 1], unit;
  double *params, *f;
} null_model;

static double merit(const null_model *n) {
  const likelihood_ops *family = n->rows.family;
  double sum = 0, level = n->from[n->count] + n->unit * n->away[n->count];
  for (size_t k = 0; k < n->count; k++) {
    n->params[k] =
        n->away[k] ? param_moved(&family->traits.params[k], n->from[k], n->away[k]) : n->from[k];
    sum -= square(n->away[k] / PRIOR_SD) / 2;
  }
  EACH (i, n->rows.count) n->f[i] = level;
  return sum + family->log_density(&n->rows, n->f) + family->log_constant(&n->rows);
}

static void search(null_model *n, const bool *open) {
  double best = merit(n), step = FIRST_STEP;
  for (int round = 0; round < MOST_ROUNDS && step > LAST_STEP; round++) {
    bool rose = false;
    for (size_t k = n->count + 1; k-- > 0;)
      for (int side = -1; side <= 1 && (k == n->count || open[k]); side += 2) {
        double before = n->away[k];
        n->away[k] += side * step;
        double value = merit(n);
        if (value > best) {
          best = value, rose = true;
          break;
        }
        n->away[k] = before;
      }
    if (!rose) step /= 2;
  }
  merit(n);
}

static const double *thinned(const double *all, size_t stride, size_t count, arena *memory) {
  double *some = all ? NUMBERS(memory, count) : NULL;
  for (size_t i = 0; some && i < count; i++) some[i] = all[i * stride];
  return some;
}

cov_status likelihood_start(observations o, const bool *open, double *params, cov_error *error) {
  const cov_family_traits *t = &o.family->traits;
  if (t->ordered) start_cuts(&o, open, params);
  if (t->ordered || t->has_noise || t->holds_params) return COV_OK;
  SCRATCH(scratch);
  size_t stride = (o.count + MOST_ROWS - 1) / MOST_ROWS, count = o.count / stride;
  null_model n = {{o.family, count, params, thinned(o.y, stride, count, &scratch), NULL,
                   thinned(o.datum, stride, count, &scratch),
                   thinned(o.offset, stride, count, &scratch)},
                  .unit = 1,
                  .params = params,
                  .f = NUMBERS(&scratch, count)};
  if (scratch.failed) return OUT_OF_MEMORY(error);
  o.family->guesses(&n.rows, n.f, NULL);
  double spread = count > 1 ? gsl_stats_sd(n.f, 1, count) : 0;
  if (t->support == COV_REALS && spread > 0 && isfinite(spread)) n.unit = spread;
  for (; n.count < COV_MOST_FAMILY_PARAMS && t->params[n.count].name; n.count++) {
    bool is_scale = open[n.count] && t->params[n.count].role == COV_ROLE_SCALE;
    n.from[n.count] = is_scale ? n.unit : params[n.count];
  }
  n.from[n.count] = gsl_stats_median(n.f, 1, count);
  search(&n, open);
  return COV_OK;
}
