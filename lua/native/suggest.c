/* The choice of the next point to try. */
#include "support/callback.h"
#include "support/formula.h"

#include <covary/design.h>
#include <math.h>
#include <string.h>

static void read_axis(lua_State *L, int entry, void *out) {
  cov_axis *axis = out;
  covl_number_field(L, entry, "low", &axis->low);
  covl_number_field(L, entry, "high", &axis->high);
  covl_number_field(L, entry, "step", &axis->step);
  axis->logarithmic = covl_flag_field(L, entry, "log");
  axis->kind = covl_flag_field(L, entry, "levels")    ? COV_AXIS_LEVELS
               : covl_flag_field(L, entry, "integer") ? COV_AXIS_INTEGER
                                                      : COV_AXIS_REAL;
  axis->name = covl_text_field(L, entry, "name");
  const covl_array *values = covl_array_field(L, entry, "values");
  axis->values = values ? values->data : NULL;
  const covl_array *codes = covl_array_field(L, entry, "codes_seen");
  axis->codes = codes ? codes->data : NULL;
}

static void read_constraint(lua_State *L, int entry, void *out) {
  cov_constraint *constraint = out;
  constraint->formula = covl_handle_field(L, entry, "formula", &covl_formula_class);
  constraint->text = covl_text_field(L, entry, "text");
  constraint->relation = covl_flag_field(L, entry, "is_equality") ? COV_EQUAL_TO_ZERO
                         : covl_flag_field(L, entry, "is_strict") ? COV_BELOW_ZERO
                                                                  : COV_AT_MOST_ZERO;
}

/* A goal that has only the axes and the constraints of a table. */
static cov_goal read_region(lua_State *L, int table) {
  cov_goal goal = {0};
  goal.axes = covl_list_field(L, table, "axes", sizeof(cov_axis), read_axis, &goal.inputs);
  goal.constraints = covl_list_field(L, table, "constraints", sizeof(cov_constraint),
                                     read_constraint, &goal.constraint_count);
  return goal;
}

/* check(goal) */
static int check(lua_State *L) {
  cov_goal goal = read_region(L, 1);
  cov_error error;
  covl_check(L, cov_goal_check(&goal, &error), &error);
  return 0;
}

/* allows(goal, x, slack) */
static int allows(lua_State *L) {
  const double *x = covl_to_vector(L, 2, "x")->data, slack = luaL_checknumber(L, 3);
  cov_goal goal = read_region(L, 1);
  bool is_allowed;
  cov_error error;
  covl_check(L, cov_goal_allows(&goal, x, slack, &is_allowed, &error), &error);
  lua_pushboolean(L, is_allowed);
  return 1;
}

/* repair(goal, x): the new point, or nothing. */
static int repair(lua_State *L) {
  const double *given = covl_to_vector(L, 2, "x")->data;
  cov_goal goal = read_region(L, 1);
  double *x = memcpy(covl_new_vector(L, goal.inputs)->data, given, goal.inputs * sizeof *x);
  bool found;
  cov_error error;
  covl_check(L, cov_goal_repair(&goal, x, &found, &error), &error);
  return found;
}

static void read_limit(lua_State *L, int entry, void *out) {
  cov_limit *limit = out;
  limit->model = covl_handle_field(L, entry, "model", &covl_model_class);
  limit->is_floor = covl_flag_field(L, entry, "is_floor");
  covl_number_field(L, entry, "bound", &limit->bound);
  limit->is_strict = covl_flag_field(L, entry, "is_strict");
}

static const double *points_field(lua_State *L, int table, const char *key, size_t *count) {
  const covl_array *x = covl_array_field(L, table, key);
  *count = x ? x->rows : 0;
  return x ? x->data : NULL;
}

static void read_objective(lua_State *L, int entry, void *out) {
  *(const cov_model **)out = covl_handle_field(L, entry, "model", &covl_model_class);
}

static cov_front read_front(lua_State *L, int table) {
  const covl_array *values = covl_array_field(L, table, "front");
  const covl_array *reference = covl_array_field(L, table, "reference");
  if (!values) return (cov_front){0};
  return (cov_front){values->data, values->rows, values->columns,
                     reference ? reference->data : NULL};
}

/* pareto{front=}: the numbers of the rows in the Pareto set. */
static int pareto(lua_State *L) {
  cov_front front = read_front(L, 1);
  bool *is_optimal = covl_scratch(L, front.count, sizeof *is_optimal);
  cov_error error;
  covl_check(L, cov_front_pareto(front, is_optimal, &error), &error);
  lua_newtable(L);
  for (size_t i = 0; i < front.count; i++) {
    if (!is_optimal[i]) continue;
    lua_pushinteger(L, (lua_Integer)i + 1);
    covl_append(L);
  }
  return 1;
}

/* hypervolume{front=, reference=}: the whole reference point, and the volume. */
static int hypervolume(lua_State *L) {
  cov_front front = read_front(L, 1);
  double *reference = covl_new_vector(L, front.objectives)->data, volume;
  cov_error error;
  covl_check(L, cov_front_hypervolume(front, &volume, reference, &error), &error);
  lua_pushnumber(L, volume);
  return 2;
}

/* suggest(model or nil, goal): the point and its worth, or nothing. The goal has the fields of a
 * cov_goal, and the model is its first. */
static int suggest(lua_State *L) {
  enum { GOAL = 2 };
  cov_goal goal = read_region(L, GOAL);
  goal.objective = covl_handle_field(L, GOAL, "objective", &covl_model_class);
  goal.limits =
      covl_list_field(L, GOAL, "limits", sizeof(cov_limit), read_limit, &goal.limit_count);
  goal.taken = points_field(L, GOAL, "taken", &goal.taken_count);
  goal.pending_count = covl_size_field(L, GOAL, "pending_count");
  goal.leads = points_field(L, GOAL, "leads", &goal.lead_count);
  size_t several;
  goal.objectives =
      covl_list_field(L, GOAL, "objectives", sizeof(cov_model *), read_objective, &several);
  goal.front = read_front(L, GOAL);
  goal.front_points = points_field(L, GOAL, "front_points", &several);
  goal.is_local = covl_flag_field(L, GOAL, "is_local");
  covl_number_field(L, GOAL, "best", &goal.best);
  covl_number_field(L, GOAL, "noise_sd", &goal.noise_sd);
  lua_getfield(L, GOAL, "seed");
  goal.seed = (uint64_t)lua_tointeger(L, -1);
  lua_getfield(L, GOAL, "rule");
  goal.rule = covl_to_function(L, -1);
  double *x = covl_new_vector(L, goal.inputs)->data, utility = -INFINITY;
  cov_error error;
  covl_check(L, cov_goal_suggest(&goal, x, &utility, &error), &error);
  lua_pushnumber(L, utility);
  return utility > -INFINITY ? 2 : 0;
}

/* design(goal, count), or next(model, goal, count, {threshold =, over =, output =}): a matrix of up
 * to so many points. */
static int choose_runs(lua_State *L) {
  const cov_model *model = lua_istable(L, 1) ? NULL : covl_to_handle(L, 1, &covl_model_class);
  int table = model ? 2 : 1;
  size_t count = (size_t)luaL_checkinteger(L, table + 1), found = 0;
  cov_goal goal = read_region(L, table);
  goal.taken = points_field(L, table, "taken", &goal.taken_count);
  goal.pending_count = covl_size_field(L, table, "pending_count");
  lua_getfield(L, table, "seed");
  goal.seed = (uint64_t)lua_tointeger(L, -1);
  lua_getfield(L, table, "rule");
  goal.rule = covl_to_function(L, -1);
  cov_purpose purpose = {0};
  if (model) {
    purpose.has_threshold = covl_number_field(L, 4, "threshold", &purpose.threshold);
    purpose.over = points_field(L, 4, "over", &purpose.over_count);
    purpose.sees_logarithms = covl_flag_field(L, 4, "sees_logarithms");
    purpose.output = covl_size_field(L, 4, "output");
  }
  /* The engine refuses a larger count before it writes a point. */
  covl_array *x = covl_new_matrix(L, count > COV_MOST_DESIGNED ? 0 : count, goal.inputs);
  cov_error error;
  covl_check(L,
             model ? cov_model_next(model, &goal, purpose, count, x->data, &found, &error)
                   : cov_goal_design(&goal, count, x->data, &found, &error),
             &error);
  x->rows = found;
  return 1;
}

int covl_open_suggest(lua_State *L) {
  static const luaL_Reg functions[] = {{"without_models", suggest},
                                       {"design", choose_runs},
                                       {"check", check},
                                       {"allows", allows},
                                       {"repair", repair},
                                       {"pareto", pareto},
                                       {"hypervolume", hypervolume},
                                       {NULL, NULL}};
  static const luaL_Reg of_models[] = {
      {"with_models", suggest}, {"next", choose_runs}, {NULL, NULL}};
  luaL_newlib(L, functions);
  covl_set_model_functions(L, of_models);
  return 1;
}
