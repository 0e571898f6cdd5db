/* Reading and writing tables. covary.table has checked the types of what it passes. */
#include "support/array.h"
#include "support/fields.h"
#include "support/handles.h"

#include <covary/table.h>
#include <math.h>
#include <string.h>

static void free_table(void *table) { cov_table_free(table); }
static const covl_class table_class = {"file table", free_table};

static void *push_memory(lua_State *L, size_t count, size_t size) {
  luaL_checkstack(L, 4, "too many columns");
  return memset(lua_newuserdatauv(L, count * size, 0), 0, count * size);
}

/* The string on top of the stack, which is popped: some table must hold it too. */
static const char *pop_string(lua_State *L) {
  size_t length = 0;
  const char *text = lua_type(L, -1) == LUA_TSTRING ? lua_tolstring(L, -1, &length) : NULL;
  if (text && strlen(text) != length) covl_fail(L, "text cannot hold a NUL byte: '%s'", text);
  lua_pop(L, 1);
  return text;
}

/* Pushes the strings of the list on top of the stack as a C list that ends with a null. */
static const char **push_strings(lua_State *L, const char *what) {
  size_t count = lua_rawlen(L, -1);
  const char **strings = push_memory(L, count + 1, sizeof *strings);
  for (size_t i = 0; i < count; i++) {
    lua_rawgeti(L, -2, (lua_Integer)i + 1);
    strings[i] = pop_string(L);
    if (!strings[i]) covl_fail(L, "'%s' is text, but its row %zu is not", what, i + 1);
  }
  return strings;
}

static const char *const *list_option(lua_State *L, const char *name) {
  return lua_getfield(L, 2, name) == LUA_TTABLE ? push_strings(L, name) : NULL;
}

static const char *string_option(lua_State *L, const char *name) {
  lua_getfield(L, 2, name);
  return pop_string(L);
}

static char character_option(lua_State *L, const char *name) {
  const char *text = string_option(L, name);
  return *(text ? text : "");
}

static cov_read_options to_options(lua_State *L) {
  luaL_checkstack(L, 2 * LUA_MINSTACK, NULL);
  cov_read_options options = {.columns = list_option(L, "columns"),
                              .text = list_option(L, "text"),
                              .missing = list_option(L, "missing"),
                              .keep_value = list_option(L, "keep_value"),
                              .numbers = list_option(L, "numbers"),
                              .flags = string_option(L, "flags"),
                              .crs = string_option(L, "crs"),
                              .names = list_option(L, "names"),
                              .encoding = string_option(L, "encoding"),
                              .comment = string_option(L, "comment"),
                              .separator = character_option(L, "separator"),
                              .decimal = character_option(L, "decimal")};
  char order = character_option(L, "dates");
  if (order) options.dates = order == 'd' ? COV_DATES_DMY : COV_DATES_MDY;
  if (lua_getfield(L, 2, "header") != LUA_TNIL)
    options.header = lua_toboolean(L, -1) ? COV_HEADER_PRESENT : COV_HEADER_ABSENT;
  lua_getfield(L, 2, "century");
  lua_Integer century = lua_tointeger(L, -1);
  options.century = century < INT_MAX ? (int)century : INT_MAX;
  lua_getfield(L, 2, "skip");
  options.skip = (size_t)lua_tointeger(L, -1);
  lua_getfield(L, 2, "header_rows");
  options.header_rows = (size_t)lua_tointeger(L, -1);
  lua_getfield(L, 2, "fill");
  options.fill = lua_toboolean(L, -1);
  options.all_text = lua_getfield(L, 2, "text") == LUA_TBOOLEAN && lua_toboolean(L, -1);
  lua_getfield(L, 2, "contents");
  options.contents = lua_tolstring(L, -1, &options.size);
  return options;
}

static void push_texts(lua_State *L, const char *const *texts, size_t count) {
  lua_createtable(L, count < INT_MAX ? (int)count : 0, 0);
  for (size_t i = 0; i < count; i++) {
    lua_pushstring(L, texts[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

static void push_column(lua_State *L, const cov_column *column, size_t rows) {
  if (column->kind == COV_COLUMN_TEXT) {
    push_texts(L, column->texts, rows);
    return;
  }
  covl_array *array = covl_new_vector(L, rows);
  memcpy(array->data, column->numbers, rows * sizeof *array->data);
  array->is_date = column->kind == COV_COLUMN_DATES;
}

static void push_dialect(lua_State *L, cov_dialect dialect) {
  lua_newtable(L);
  covl_set_text(L, "separator", (char[]){dialect.separator, '\0'});
  if (dialect.has_point != dialect.has_comma)
    covl_set_text(L, "decimal", dialect.has_point ? "." : ",");
  lua_pushinteger(L, (lua_Integer)dialect.width);
  lua_setfield(L, -2, "width");
}

/* Pushes false for a column of which there is nothing to tell. */
static void push_origin(lua_State *L, const cov_column_origin *origin, size_t rows) {
  const char *axis = origin->is_east ? "east" : origin->is_north ? "north" : NULL;
  if (!origin->is_index && !origin->undated && !origin->marker_count && !origin->has_limits &&
      !axis) {
    lua_pushboolean(L, false);
    return;
  }
  lua_newtable(L);
  covl_set_flag(L, "is_index", origin->is_index);
  covl_set_flag(L, "has_limits", origin->has_limits);
  covl_set_text(L, "axis", axis);
  covl_set_text(L, "crs", origin->crs);
  if (origin->undated) {
    push_column(L, origin->undated, rows);
    lua_setfield(L, -2, "undated");
  }
  lua_newtable(L);
  for (size_t k = 0; k < origin->marker_count; k++) {
    lua_newtable(L);
    covl_set_number(L, "value", origin->markers[k].value);
    covl_set_text(L, "message", origin->markers[k].message);
    lua_rawseti(L, -2, (lua_Integer)k + 1);
  }
  lua_setfield(L, -2, "markers");
}

/* read(path, options): the lists of names, columns, positions and origins; the lines, notes and
 * dialect. */
static int read_table(lua_State *L) {
  lua_pushvalue(L, 1);
  const char *path = pop_string(L);
  cov_read_options options = to_options(L);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  cov_table **handle = covl_new_handle(L, &table_class);
  cov_error error;
  bool lacks_column = false;
  options.lacks_column = &lacks_column;
  cov_status status = cov_table_read(path, &options, handle, &error);
  if (status != COV_OK && lacks_column) {
    lua_pushstring(L, error.message);
    covl_raise(L, "no_column");
  }
  covl_check(L, status, &error);
  size_t rows = cov_table_rows(*handle), notes = 0;
  for (int i = 0; i < 4; i++) lua_newtable(L);
  for (size_t j = 0; j < cov_table_width(*handle); j++) {
    const cov_column *column = cov_table_columns(*handle) + j;
    lua_pushstring(L, column->name);
    push_column(L, column, rows);
    lua_pushinteger(L, (lua_Integer)column->position);
    push_origin(L, cov_table_origins(*handle) + j, rows);
    for (int i = 0; i < 4; i++) lua_rawseti(L, -5, (lua_Integer)j + 1);
  }
  covl_array *lines = covl_new_vector(L, rows);
  const size_t *numbers = cov_table_lines(*handle);
  for (size_t i = 0; i < rows; i++) lines->data[i] = (double)numbers[i];
  while (cov_table_notes(*handle)[notes]) notes++;
  push_texts(L, cov_table_notes(*handle), notes);
  push_dialect(L, cov_table_dialect(*handle));
  /* The table is freed now, since the collector does not know how much memory it holds. */
  cov_table_free(*handle);
  *handle = NULL;
  return 7;
}

/* Pushes columns that have only the names in argument 1. */
static cov_column *push_named_columns(lua_State *L, size_t width) {
  cov_column *columns = push_memory(L, width, sizeof *columns);
  for (size_t j = 0; j < width; j++) {
    lua_rawgeti(L, 1, (lua_Integer)j + 1);
    columns[j].name = pop_string(L);
  }
  return columns;
}

/* find(names, name): how many answer to it, and the first. */
static int find(lua_State *L) {
  size_t width = lua_rawlen(L, 1), index = 0;
  const char *name = luaL_checkstring(L, 2);
  size_t count = cov_find_column(push_named_columns(L, width), width, name, &index);
  lua_pushinteger(L, (lua_Integer)count);
  lua_pushinteger(L, (lua_Integer)index + 1);
  return 2;
}

/* write(names, columns, rows, path): no names, no header. */
static int write_table(lua_State *L) {
  size_t width = lua_rawlen(L, 2), rows = (size_t)luaL_checkinteger(L, 3);
  lua_pushvalue(L, 4);
  const char *path = pop_string(L);
  cov_column *columns = push_named_columns(L, width);
  for (size_t j = 0; j < width; j++) {
    cov_column *column = &columns[j];
    lua_rawgeti(L, 2, (lua_Integer)j + 1);
    const covl_array *array = covl_test_array(L, -1);
    const char *name = column->name ? column->name : "the list";
    size_t length = array ? array->rows : lua_rawlen(L, -1);
    if (length != rows)
      covl_fail(L, "'%s' has %zu rows, but the table has %zu", name, length, rows);
    column->kind = !array           ? COV_COLUMN_TEXT
                   : array->is_date ? COV_COLUMN_DATES
                                    : COV_COLUMN_NUMBERS;
    if (array) {
      column->numbers = array->data;
      lua_pop(L, 1);
    } else {
      column->texts = push_strings(L, name);
    }
  }
  cov_error error;
  covl_check(L, cov_table_write(path, columns, width, rows, &error), &error);
  return 0;
}

/* limits(texts): their numbers and their sides; or nil, and the first row that holds neither a
 * number, a limit nor a gap. */
static int limits(lua_State *L) {
  size_t count = lua_rawlen(L, 1);
  double *values = covl_new_vector(L, count)->data, *sides = covl_new_vector(L, count)->data;
  for (size_t i = 0; i < count; i++) {
    values[i] = NAN, sides[i] = 0;
    bool is_number = lua_rawgeti(L, 1, (lua_Integer)i + 1) == LUA_TNUMBER;
    if (is_number) values[i] = lua_tonumber(L, -1);
    const char *text = pop_string(L);
    if (is_number || (text && (!*text || cov_limit_parse(text, &values[i], &sides[i])))) continue;
    lua_pushnil(L);
    lua_pushinteger(L, (lua_Integer)i + 1);
    break;
  }
  return 2;
}

/* check_path(path) */
static int check_path(lua_State *L) {
  cov_error error;
  covl_check(L, cov_table_check_path(luaL_checkstring(L, 1), &error), &error);
  return 0;
}

/* cell(text, separator): as it is written in a file. */
static int cell(lua_State *L) {
  lua_pushvalue(L, 1);
  const char *text = pop_string(L), *separator = luaL_checkstring(L, 2);
  luaL_argexpected(L, text, 1, "string");
  size_t room = 2 * strlen(text) + sizeof "\"'\"";
  char *written = push_memory(L, room, 1);
  FILE *stream = fmemopen(written, room, "w");
  if (!stream) covl_fail(L, "out of memory");
  cov_cell_write(stream, text, *separator);
  fclose(stream);
  lua_pushstring(L, written);
  return 1;
}

int covl_open_table(lua_State *L) {
  static const luaL_Reg functions[] = {{"read", read_table},
                                       {"write", write_table},
                                       {"find", find},
                                       {"cell", cell},
                                       {"check_path", check_path},
                                       {"limits", limits},
                                       {0}};
  luaL_newlib(L, functions);
  return 1;
}
