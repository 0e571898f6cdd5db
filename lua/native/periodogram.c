/* The Lomb-Scargle periodogram. */
#include "support/array.h"
#include "support/fields.h"

#include <covary/periodogram.h>
#include <stdlib.h>

static void push_peaks(lua_State *L, const cov_periodogram *p) {
  lua_newtable(L);
  double *period = covl_set_vector(L, "period", p->peak_count);
  double *power = covl_set_vector(L, "power", p->peak_count);
  double *false_alarm = covl_set_vector(L, "false_alarm", p->peak_count);
  for (size_t i = 0; i < p->peak_count; i++) {
    period[i] = p->peaks[i].period;
    power[i] = p->peaks[i].power;
    false_alarm[i] = p->peaks[i].false_alarm;
  }
}

/* new({x, y, errors, shortest, longest, oversampling}): the frequencies and powers, and the peaks.
 */
static int new_periodogram(lua_State *L) {
  static const covl_class owned = {"periodogram", free};
  const covl_array *x = covl_array_field(L, 1, "x"), *errors = covl_array_field(L, 1, "errors");
  cov_periodogram_spec spec = {x->data, covl_array_field(L, 1, "y")->data,
                               errors ? errors->data : NULL, x->rows};
  covl_number_field(L, 1, "shortest", &spec.shortest);
  covl_number_field(L, 1, "longest", &spec.longest);
  covl_number_field(L, 1, "oversampling", &spec.oversampling);
  cov_periodogram **made = covl_new_handle(L, &owned);
  cov_error error;
  covl_check(L, cov_periodogram_new(&spec, made, &error), &error);
  const cov_periodogram *p = *made;
  lua_newtable(L);
  double *frequency = covl_set_vector(L, "frequency", p->count);
  double *power = covl_set_vector(L, "power", p->count);
  for (size_t k = 0; k < p->count; k++) {
    frequency[k] = p->first + (double)k * p->step;
    power[k] = p->power[k];
  }
  push_peaks(L, p);
  return 2;
}

int covl_open_periodogram(lua_State *L) {
  static const luaL_Reg functions[] = {{"new", new_periodogram}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
