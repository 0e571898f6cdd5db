/* What a model's rows are of, and the shapes of results that have several components. */
#include "support/fields.h"

#include <string.h>

static void push_partial(lua_State *L, const cov_partial *p) {
  lua_newtable(L);
  covl_set_number(L, "weight", p->weight);
  covl_set_size(L, "potential", p->potential);
  for (size_t k = 0; k < p->order; k++) {
    lua_pushinteger(L, (lua_Integer)p->inputs[k] + 1);
    covl_append(L);
  }
}

/* rows(model): nothing if all are values. Otherwise, for each row, a list of its partials, which is
 * empty for a value, with the fields `to`, `average` and `noisy`. */
static int rows(lua_State *L) {
  const cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  const cov_model_spec *spec = cov_model_spec_of(model);
  const cov_functional *list = cov_model_functionals(model);
  if (!list) return 0;
  lua_newtable(L);
  for (const cov_functional *f = list; f < list + spec->rows.count; f++) {
    lua_newtable(L);
    for (size_t k = 0; k < f->count; k++) {
      push_partial(L, &f->partials[k]);
      covl_append(L);
    }
    if (f->to) memcpy(covl_set_vector(L, "to", spec->inputs), f->to, spec->inputs * sizeof *f->to);
    covl_set_flag(L, "average", f->average);
    covl_set_flag(L, "noisy", f->noisy);
    covl_append(L);
  }
  return 1;
}

/* field(model): {kind, space}, or nil. */
static int field(lua_State *L) {
  size_t space[COV_MOST_INPUTS], count;
  cov_field_kind kind = cov_model_field(covl_to_handle(L, 1, &covl_model_class), space, &count);
  if (!kind) {
    lua_pushnil(L);
    return 1;
  }
  lua_newtable(L);
  covl_set_text(L, "kind", kind == COV_CURL_FREE ? "curl_free" : "divergence_free");
  lua_newtable(L);
  for (size_t k = 0; k < count; k++) {
    lua_pushinteger(L, (lua_Integer)space[k] + 1);
    covl_append(L);
  }
  lua_setfield(L, -2, "space");
  return 1;
}

/* reshape(array, columns): the same numbers in rows of that width, or with none, as a vector. */
static int reshape(lua_State *L) {
  const covl_array *given = covl_to_array(L, 1, "the array");
  size_t count = covl_count(given), columns = (size_t)luaL_optinteger(L, 2, 0);
  luaL_argcheck(L, columns == 0 || count % columns == 0, 2, "does not divide the numbers");
  covl_array *made =
      columns ? covl_new_matrix(L, count / columns, columns) : covl_new_vector(L, count);
  memcpy(made->data, given->data, count * sizeof *made->data);
  return 1;
}

int covl_open_functionals(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"rows", rows}, {"field", field}, {"reshape", reshape}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
