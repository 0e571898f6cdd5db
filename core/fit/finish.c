#include "fit/finish.h"

#include "fit/constants.h"
#include "fit/move_inducing.h"
#include "fit/rungs.h"

/* Vecchia's neighbours are frozen during an optimisation, and chosen again at its maximum. The jump
 * that this makes in the evidence is the approximation's own error, and a gain far below it is not
 * worth another round. On many inputs the jump is large, and of either sign, so a thorough fit
 * takes further short rounds and keeps the best point of any. */
static cov_status finish_with_neighbours(objective *f, optimum *best, bool thorough,
                                         cov_error *error) {
  double rows = (double)model_rows(f->model);
  stopping limit = {
      AT_MAXIMUM.evaluations,
      clamp(NEIGHBOUR_TOLERANCE * rows, LEAST_NEIGHBOUR_TOLERANCE, MOST_NEIGHBOUR_TOLERANCE)};
  SCRATCH(scratch);
  optimum kept = {NUMBERS(&scratch, f->space->size)};
  if (!kept.u) return OUT_OF_MEMORY(error);
  TRY(evaluate_start(f, best, error));
  optimum_copy(&kept, best, f->space);
  bool is_erratic = false;
  for (int round = 1; round <= MOST_NEIGHBOUR_ROUNDS; round++) {
    TRY(maximise(f, best, limit, error));
    double frozen = best->value;
    TRY(evaluate_start(f, best, error));
    if (round <= NEIGHBOUR_ROUNDS) kept.converged = best->converged;
    best->converged = kept.converged;
    if (best->value >= kept.value) optimum_copy(&kept, best, f->space);
    double step = fabs(best->value - frozen);
    is_erratic |= thorough && step > LARGE_STEP * rows;
    if (!is_erratic && (step == 0 || round == NEIGHBOUR_ROUNDS)) break;
    limit.tolerance =
        clamp(step / ERROR_OVER_TOLERANCE, limit.tolerance, ERROR_OVER_TOLERANCE * limit.tolerance);
    if (round >= NEIGHBOUR_ROUNDS) limit = (stopping){SHORT_ROUND, AT_RIVAL.tolerance};
  }
  optimum_copy(best, &kept, f->space);
  return COV_OK;
}

/* Inducing points that are rows are also frozen, and chosen again at the maximum. Once that no
 * longer helps, another round would only follow the luck of the choice. Where the choice hardly
 * matters the rank is ample, and the usual tolerance applies. Points that have been optimised are
 * not chosen again. */
static cov_status finish_with_points(objective *f, optimum *best, cov_error *error) {
  const stopping coarse = WITH_INDUCING_POINTS;
  const problem *p = &f->model->problem;
  TRY(review_inducing(f, best, error));
  for (int round = 0; round < INDUCING_ROUNDS; round++) {
    TRY(maximise(f, best, coarse, error));
    double frozen = best->value;
    TRY(evaluate_start(f, best, error));
    if (round == 0) TRY(move_inducing(f, best, error));
    if (p->inducing.count) return maximise(f, best, coarse, error);
    if (best->value < frozen - coarse.tolerance) break;
    if (best->value > frozen + coarse.tolerance) continue;
    TRY(maximise(f, best, AT_MAXIMUM, error));
    return evaluate_start(f, best, error);
  }
  return COV_OK;
}

cov_status finish(objective *f, optimum *best, bool thorough, cov_error *error) {
  const solver_ops *ops = solver_of(f->model)->ops;
  if (ops->takes_neighbours) return finish_with_neighbours(f, best, thorough, error);
  if (ops->takes_rank && rank_asked(&f->model->problem) < model_rows(f->model))
    return finish_with_points(f, best, error);
  double cost = evaluation_cost(f->model);
  if (cost <= DEAR_EVALUATION)
    return maximise(f, best, cost > CHEAP_EVALUATION ? AT_COSTLY_MAXIMUM : AT_MAXIMUM, error);
  bool is_done =
      isfinite(best->value) && best->converged && best->tolerance <= AT_DEAR_MAXIMUM.tolerance;
  return is_done ? COV_OK : maximise(f, best, AT_DEAR_MAXIMUM, error);
}
