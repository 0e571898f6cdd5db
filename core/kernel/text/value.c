#include "kernel/text/value.h"

#include "base/number.h"
#include "formula/token.h"

#include <covary/spelling.h>
#include <stdlib.h>
#include <string.h>

cov_status interpreter_new(const cov_library *library, interpreter **in, cov_error *error) {
  if (!library) return FAIL(error, COV_INVALID, "kernel text needs a library");
  *in = calloc(1, sizeof **in);
  if (!*in) return OUT_OF_MEMORY(error);
  **in = (interpreter){.library = library, .error = error};
  return COV_OK;
}

void cov_value_free(cov_value *value) {
  interpreter *in = (interpreter *)value;
  if (!in) return;
  for (size_t i = 0; i < in->made_count; i++) cov_kernel_free(in->made[i]);
  free(in->made);
  arena_free(&in->memory);
  free(in);
}

cov_status interpreter_finish(interpreter *in, cov_status status, cov_value **value) {
  if (in->memory.failed) status = OUT_OF_MEMORY(in->error);
  if (status == COV_OK)
    *value = &in->result;
  else
    cov_value_free(&in->result);
  return status;
}

cov_status interpreter_keep(interpreter *in, cov_kernel *kernel, cov_value *out) {
  if (in->made_count == in->made_room) {
    cov_kernel **more = reallocarray(in->made, 2 * in->made_room + 4, sizeof(cov_kernel *));
    if (!more) {
      cov_kernel_free(kernel);
      return OUT_OF_MEMORY(in->error);
    }
    in->made = more;
    in->made_room = 2 * in->made_room + 4;
  }
  in->made[in->made_count++] = kernel;
  *out = (cov_value){COV_IS_KERNEL, .kernel = kernel};
  return COV_OK;
}

void interpreter_trim(interpreter *in, size_t count) {
  for (; in->made_count > count + 1; in->made_count--) {
    cov_kernel_free(in->made[in->made_count - 2]);
    in->made[in->made_count - 2] = in->made[in->made_count - 1];
  }
}

cov_value value_item(cov_value list, size_t index) {
  if (!value_is_list(list) || index >= list.count) return (cov_value){0};
  if (list.kind == COV_IS_TABLE) return list.items[index];
  if (!list.columns) return value_number(list.numbers[index]);
  return (cov_value){COV_IS_ARRAY, .numbers = list.numbers + index * list.columns,
                     .count = list.columns};
}

/* As in Lua, the last of several with one key holds. */
cov_value value_field(cov_value table, const char *key) {
  for (size_t i = table.kind == COV_IS_TABLE ? table.named : 0; i-- > 0;)
    if (strcmp(table.items[table.count + i].key, key) == 0) return table.items[table.count + i];
  return (cov_value){0};
}

static const char *const nouns[] = {
    [COV_IS_NIL] = "nil",         [COV_IS_BOOLEAN] = "true or false",
    [COV_IS_NUMBER] = "a number", [COV_IS_TEXT] = "text",
    [COV_IS_TABLE] = "a table",   [COV_IS_ARRAY] = "an array",
    [COV_IS_PRIOR] = "a prior",   [COV_IS_PARAM] = "a parameter",
    [COV_IS_KERNEL] = "a kernel", [COV_IS_FUNCTION] = "a function"};

const char *value_shown(interpreter *in, cov_value v) {
  const char *shown = NULL;
  switch (v.kind) {
  case COV_IS_BOOLEAN: return v.boolean ? "true" : "false";
  case COV_IS_OTHER: return v.text;
  case COV_IS_TEXT: shown = arena_format(&in->memory, "'%s'", quotation_of(v.text).text); break;
  case COV_IS_NUMBER:
    shown = isnan(v.number) ? "NaN" : arena_string(&in->memory, number_exact(v.number).text);
    break;
  default: break;
  }
  return shown ? shown : nouns[v.kind];
}

cov_status value_expect(interpreter *in, place at, cov_value v, cov_value_kind kind,
                        bool is_optional) {
  if (v.kind == kind ? kind != COV_IS_NUMBER || !isnan(v.number) : is_optional && !v.kind)
    return COV_OK;
  return REFUSE(in, "%s%s%s must be %s, not %s", PLACE(at), nouns[kind], value_shown(in, v));
}

cov_status value_option(interpreter *in, const char *call, cov_value table, const char *key,
                        cov_value_kind kind, cov_value *out) {
  *out = value_field(table, key);
  return value_expect(in, (place){call, ": ", key}, *out, kind, true);
}

cov_status value_check_count(interpreter *in, const char *call, cov_value arguments, size_t most) {
  for (size_t i = most; i < arguments.count; i++)
    if (arguments.items[i].kind)
      return REFUSE(in, "%s takes at most %zu argument%s here, but was also given %s", call, most,
                    most == 1 ? "" : "s", value_shown(in, arguments.items[i]));
  return COV_OK;
}

cov_status value_check_options(interpreter *in, const char *call, cov_value table,
                               const char *const *keys, size_t count, size_t unnamed) {
  if (!table.kind) return COV_OK;
  if (table.kind != COV_IS_TABLE)
    return REFUSE(in, "%s: options go in a table, as in {name = value}, not %s", call,
                  value_shown(in, table));
  for (size_t i = table.count < unnamed ? table.count : unnamed; i < table.count + table.named;
       i++) {
    const char *key = i < table.count ? "" : table.items[i].key;
    size_t k = 0;
    while (k < count && strcmp(keys[k], key) != 0) k++;
    if (k < count) continue;
    cov_hint hint = cov_spelling_hint(key, keys, count);
    return *key ? REFUSE(in, "%s: unknown option '%s'; %s", call, key, hint.text)
                : REFUSE(in, "%s: every option needs a name; %s", call, hint.text);
  }
  return COV_OK;
}
