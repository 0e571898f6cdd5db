/* A model's report as rows of cells, for a notebook. */
#include "bridge.h"

#include <covary/report.h>

static void free_report(void *report) { cov_report_free(report); }
static const covl_class report_class = {"report", free_report};

static void append_text(lua_State *L, const char *text) {
  lua_pushstring(L, text ? text : "");
  covl_append(L);
}

static void append_number(lua_State *L, double number) {
  isnan(number) ? (void)lua_pushliteral(L, "") : lua_pushnumber(L, number);
  covl_append(L);
}

static void set_lines(lua_State *L, const char *key, const cov_report_line *lines, size_t count) {
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    lua_newtable(L);
    append_text(L, lines[i].label);
    append_text(L, lines[i].text);
    covl_append(L);
  }
  lua_setfield(L, -2, key);
}

static void set_entries(lua_State *L, const char *key, const cov_report_entry *list, size_t count) {
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    lua_newtable(L);
    append_text(L, list[i].name);
    append_text(L, list[i].shown);
    append_number(L, list[i].standard_error);
    append_text(L, list[i].remark);
    covl_append(L);
  }
  lua_setfield(L, -2, key);
}

/* Its first row is the header. */
static void append_levels(lua_State *L, const cov_report_levels *levels) {
  lua_newtable(L);
  for (size_t i = 0; i <= levels->count; i++) {
    lua_newtable(L);
    append_text(L, i ? levels->names[i - 1] : levels->label);
    i ? append_number(L, levels->sd[i - 1]) : append_text(L, "sd");
    for (size_t j = 0; j < levels->count; j++)
      i ? append_number(L, levels->correlations[(i - 1) * levels->count + j])
        : append_text(L, levels->names[j]);
    covl_append(L);
  }
  covl_append(L);
}

/* cells(model, skipped) */
static int cells(lua_State *L) {
  cov_model *model = covl_to_handle(L, 1, &covl_model_class);
  size_t skipped = (size_t)luaL_optinteger(L, 2, 0);
  cov_report **made = covl_new_handle(L, &report_class);
  cov_error error;
  covl_check(L, cov_model_report(model, skipped, made, &error), &error);
  const cov_report *report = *made;
  lua_newtable(L);
  covl_set_text(L, "heading", report->heading);
  set_lines(L, "setup", report->setup, report->setup_count);
  set_lines(L, "results", report->results, report->result_count);
  set_entries(L, "params", report->params, report->param_count);
  set_entries(L, "coefficients", report->coefficients, report->coefficient_count);
  lua_newtable(L);
  for (size_t k = 0; k < report->levels_count; k++) append_levels(L, &report->levels[k]);
  lua_setfield(L, -2, "levels");
  return 1;
}

int open_report(lua_State *L) {
  lua_newtable(L);
  covl_set_model_functions(L, (const luaL_Reg[]){{"cells", cells}, {NULL, NULL}});
  return 1;
}
