#include "solver/duration.h"

#include "base/parallel.h"

#include <stdio.h>

static const double LONG_SECONDS = 60;
static const double SPEED_OF_A_THREAD = 0.65; /* against that which the costs assume */
static const double THREAD_EFFICIENCY = 0.85; /* the power of the threads that speed grows as */

static double seconds_for(double cost) {
  return 1e-9 * cost / SPEED_OF_A_THREAD / pow(threads_available(), THREAD_EFFICIENCY);
}

bool is_long(double cost) { return seconds_for(cost) > LONG_SECONDS; }

static double cost_of(const plan *p, workload work) {
  const candidate *c = p->candidates;
  while (c + 1 < p->candidates + p->count && c->solver != p->current) c++;
  if (c->ops->approximate) return c->cost * work.approximate;
  return c->cost * work.exact * (p->problem->reweighted ? USUAL_SWEEPS : 1);
}

typedef struct span {
  char text[32];
} span;

/* In the largest unit of which there are at least two. */
static span in_words(double seconds) {
  static const struct {
    const char *name;
    double seconds;
  } units[] = {{"days", 86400}, {"hours", 3600}, {"minutes", 60}, {"seconds", 1}};
  size_t k = 0;
  while (units[k].seconds > 1 && seconds < 2 * units[k].seconds) k++;
  double count = fmax(2, seconds / units[k].seconds), step = count < 15 ? 1 : count < 60 ? 5 : 10;
  span made;
  snprintf(made.text, sizeof made.text, "%.0f %s", step * round(count / step), units[k].name);
  return made;
}

cov_status plan_announce(const plan *p, workload work, cov_error *error) {
  if (!p->ranked || !is_long(cost_of(p, work))) return COV_OK;
  double seconds = seconds_for(cost_of(p, work)), cost;
  char text[COV_MESSAGE_SIZE];
  int length =
      snprintf(text, sizeof text, "%s will take about %s, by the %s solver on %zu rows", work.name,
               in_words(seconds).text, p->current->ops->name, p->problem->x.count);
  if (!p->current->ops->approximate && plan_approximate_cost(p, &cost) &&
      seconds_for(cost * work.approximate) < seconds / 2)
    snprintf(text + length, sizeof text - (size_t)length, "; with solver=\"approximate\", about %s",
             in_words(seconds_for(cost * work.approximate)).text);
  cov_progress progress = {work.name, .objective = NAN, .notice = text};
  return monitor_poll(p->problem->monitor, progress, error);
}

cov_status plan_announce_once(plan *p, workload work, cov_error *error) {
  if (p->announced || !is_long(cost_of(p, work))) return COV_OK;
  p->announced = true;
  return plan_announce(p, work, error);
}
