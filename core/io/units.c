#include "io/units.h"

#include "io/cells.h"
#include "io/decimal.h"

#include <string.h>

static bool is_plain_unit(const char *word) {
  return is_one_of(word, "m|km|cm|mm|nm|ft|s|ms|sec|min|days|yr|kg|mg|ml|degc|deg|degrees|rad|pa|"
                         "hpa|kpa|mpa|bar|mbar|ppm|ppb|mv|kw|hz|unit|units|utc|yyyy-mm-dd|degf|"
                         "degk|degt|celsius|kelvin|volts|amps|dbar|psu|knots|kts|nmi|metres|"
                         "meters|feet|arcsec|arcmin|mjy|khz|mhz|ghz|kev|mmol|umol|unitless|"
                         "dimensionless|angstrom|angstroms|microns|adu|thousands|millions|"
                         "microstrain|litres|liters|grams|tonnes|watts|pixels|radians|inches");
}

static bool is_short_unit(const char *word) {
  if (*word && !word[1]) return strchr("ACFJKLNVWdghl", *word);
  return is_one_of(word, "day|mo|dy|hr|mn|hours|minutes|seconds|years|degree|percent|mag|mas|jy|pc|"
                         "kpc|au|ev|um|ug|mol|ma|mb|mw|db|in|lb|psi|rpm|ohm|ntu|md|erg|ts|rn|smp|"
                         "avg|tot");
}

/* Whether the cell is units that are multiplied, divided or raised to powers. */
static bool is_compound(const char *cell) {
  static const char signs[] = "/^*. -0123456789";
  if (!strpbrk(cell, "/^*-") || !is_letter(cell[strspn(cell, "1/")])) return false;
  for (const char *at = cell; *(at += strspn(at, signs));) {
    char word[16] = {0};
    size_t length = strcspn(at, signs);
    if (length >= sizeof word) return false;
    memcpy(word, at, length);
    if (!is_plain_unit(word) && !is_short_unit(word) && !is_one_of(word, "t|year")) return false;
    at += length;
  }
  const char *dash = strchr(cell, '-');
  return !is_gap_in_text(cell) &&
         (strpbrk(cell, "/^*") || (is_digit(dash[1]) && strpbrk(cell, " .")));
}

bool is_known_unit(const char *cell) {
  static const char *const starts[] = {"(",        "[",        "%",    "°",    "µ",   "degree_",
                                       "degrees_", "degrees ", "deg ", "Deg ", "deg_"};
  for (size_t i = 0; i < COUNT(starts); i++)
    if (strncmp(cell, starts[i], strlen(starts[i])) == 0) return true;
  return is_plain_unit(cell) || is_compound(cell);
}

bool is_unit(const char *cell) {
  if (strpbrk(cell, "([")) return *cell == '(' || *cell == '[';
  return strpbrk(cell, "/%^") || strstr(cell, "°") || is_known_unit(cell);
}

bool may_be_unit(const char *cell) { return is_known_unit(cell) || is_short_unit(cell); }

/* The cell without the size in "int32" or "char(8)", or the brackets of "<dbl>". */
static excerpt stem_of(const char *cell) {
  excerpt stem = excerpt_of(cell + (*cell == '<'));
  stem.text[strcspn(stem.text, "0123456789([>*")] = '\0';
  return stem;
}

/* What follows a width, as in "14n" or "10.6", or null if the text starts with none. */
static const char *after_width(const char *text) {
  return is_digit(*text) ? text + strspn(text, "0123456789") : NULL;
}

bool is_type(const char *cell) {
  const char *kind = after_width(cell), *places = *cell ? after_width(cell + 1) : NULL;
  if (kind) return is_one_of(kind, "n|d");
  if (places && *places == '.' && strchr("FEDG", *cell)) return is_digit(places[1]);
  return is_one_of(stem_of(cell).text, "double|float|real|int|integer|uint|char|string|str|bool|"
                                       "boolean|numeric|dbl|chr|varchar|continuous|discrete");
}

bool may_be_type(const char *cell) {
  const char *kind = after_width(cell), *rest = *cell ? after_width(cell + 1) : NULL;
  return is_type(cell) || (kind && same_word(kind, "s")) ||
         (rest && !*rest && strchr("AI", *cell)) ||
         is_one_of(stem_of(cell).text, "long|short|byte|date|time|datetime|timestamp|text|number|"
                                       "decimal|object|category|factor|fct|character|logical");
}
