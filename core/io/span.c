/* Stretches of time, as people write them. */
#include "base/error.h"

#include <covary/forecast.h>
#include <covary/table.h>
#include <math.h>
#include <string.h>
#include <strings.h>

typedef struct unit {
  const char *spellings[3];
  double seconds, months;
} unit;

static const unit UNITS[] = {{{"s", "sec", "second"}, 1},      {{"min", "minute"}, 60},
                             {{"h", "hr", "hour"}, 3600},      {{"d", "day"}, 86400},
                             {{"w", "wk", "week"}, 7 * 86400}, {{"mo", "month"}, 0, 1},
                             {{"q", "quarter"}, 0, 3},         {{"y", "yr", "year"}, 0, 12}};

static const double MOST_MONTHS = 12 * 9999;

static bool spells(const char *word, const char *spelling) {
  size_t length = strlen(spelling);
  if (strncasecmp(word, spelling, length) != 0) return false;
  return word[length] == '\0' || (length > 1 && strcasecmp(word + length, "s") == 0);
}

static const unit *find_unit(const char *word) {
  for (const unit *u = UNITS; u < UNITS + sizeof UNITS / sizeof *UNITS; u++)
    for (size_t k = 0; k < 3 && u->spellings[k]; k++)
      if (spells(word, u->spellings[k])) return u;
  return NULL;
}

cov_status cov_span_parse(const char *text, cov_span *span, cov_error *error) {
  char digits[40] = {0};
  size_t length = strspn(text, "0123456789.eE+- ");
  double number, side;
  if (length < sizeof digits) memcpy(digits, text, length);
  while (*digits && digits[strlen(digits) - 1] == ' ') digits[strlen(digits) - 1] = '\0';
  if (!cov_limit_parse(digits, &number, &side) || !(number > 0 && isfinite(number)))
    return FAIL(error, COV_INVALID,
                "'%.40s' is no stretch of time; give a positive number, or with dates the like "
                "of 12h, 28d or 6mo",
                text);
  *span = (cov_span){number};
  if (text[length] == '\0') return COV_OK;
  const unit *u = find_unit(text + length);
  if (!u)
    return FAIL(error, COV_INVALID, "'%.40s' has no known unit; use s, min, h, d, w, mo, q or y",
                text);
  double months = number * u->months;
  if (months != floor(months) || months > MOST_MONTHS)
    return FAIL(error, COV_INVALID, "'%.40s' must come to a whole number of months, under %g years",
                text, MOST_MONTHS / 12 + 1);
  *span = (cov_span){number * u->seconds / 86400, (size_t)months, true};
  return COV_OK;
}
