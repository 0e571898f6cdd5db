/* Choosing a solver, and keeping the caller informed while it works. */
#include "solver/solver.h"

#include <string.h>

cov_status solver_choose(const char *name, const solver_ops **ops, const char **reason,
                         cov_error *error) {
  bool automatic = !name || strcmp(name, "auto") == 0;
  if (!automatic && strcmp(name, dense_solver.name) != 0)
    return FAIL(error, COV_INVALID, "there is no solver '%s'; choose from auto, %s", name,
                dense_solver.name);
  *ops = &dense_solver;
  *reason = automatic ? "exact for any kernel and any noise" : "asked for";
  return COV_OK;
}

cov_status monitor_poll(cov_monitor monitor, cov_progress progress, cov_error *error) {
  if (!monitor.keep_going || monitor.keep_going(monitor.context, &progress)) return COV_OK;
  return FAIL(error, COV_CANCELLED, "interrupted");
}
