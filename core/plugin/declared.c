#include "plugin/declared.h"

#include <string.h>

bool is_listed(const char *name, const char *const *list) {
  while (*list && strcmp(*list, name) != 0) list++;
  return *list != NULL;
}

bool is_plain_name(const char *name) {
  static const char *const keywords[] = {"and",   "break", "do",       "else",  "elseif", "end",
                                         "false", "for",   "function", "goto",  "if",     "in",
                                         "local", "nil",   "not",      "or",    "repeat", "return",
                                         "then",  "true",  "until",    "while", NULL};
  const char *allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  size_t length = name ? strspn(name, allowed) : 0;
  return length > 0 && length <= LONGEST_NAME && !name[length] &&
         (name[0] < '0' || name[0] > '9') && !is_listed(name, keywords);
}

bool param_def_admits(const cov_param_def *def, double value) {
  return isfinite(value) &&
         (value > def->min || (value == def->min && def->flags & COV_MIN_ALLOWED)) &&
         (value < def->max || (value == def->max && def->flags & COV_MAX_ALLOWED)) &&
         (!(def->flags & COV_INTEGER) || value == floor(value));
}

/* Unless the plugin says otherwise, a fit keeps a shape a thousandth from each open end of its
 * domain, and goes a thousandfold out towards an infinite one. */
static void choose_search_range(cov_param_def *def) {
  const double reach = 1e3;
  double below = def->initial - def->min, above = def->max - def->initial;
  double room = fmin(below, above);
  if (room == 0) room = fmin(1, fmax(below, above));
  if (isinf(room)) room = fmax(1, fabs(def->initial));
  def->search_min =
      isinf(below) ? def->initial - reach * room : def->min + (below > 0 ? below : room) / reach;
  def->search_max =
      isinf(above) ? def->initial + reach * room : def->max - (above > 0 ? above : room) / reach;
  if (def->flags & COV_MAX_ALLOWED && isfinite(def->max)) def->search_max = def->max;
}

cov_status param_def_settle(const char *owner, cov_param_def *def, cov_error *error) {
  if (def->min >= 0 && def->max == 0) def->max = INFINITY;
  if (def->flags & COV_INTEGER) def->flags |= COV_SETTING;
  if (!(def->min < def->max) || !param_def_admits(def, def->initial))
    return FAIL(error, COV_BAD_PLUGIN,
                "%s.%s starts at %.15g, outside its domain from %.15g to %.15g", owner, def->name,
                def->initial, def->min, def->max);
  if (def->search_min == 0 && def->search_max == 0)
    choose_search_range(def);
  else if (!(def->search_min < def->search_max && param_def_admits(def, def->search_min) &&
             param_def_admits(def, def->search_max)))
    return FAIL(error, COV_BAD_PLUGIN, "the search range of %s.%s is not within its domain", owner,
                def->name);
  return COV_OK;
}

void read_declared(void *own, size_t own_size, const void *list, size_t entry_size, size_t index) {
  memset(own, 0, own_size);
  memcpy(own, (const char *)list + index * entry_size,
         entry_size < own_size ? entry_size : own_size);
}
