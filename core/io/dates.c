#include "io/dates.h"

#include "io/cells.h"
#include "io/decimal.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { DAY = 86400 };

/* One of a date's three parts. A month's name has no digits. */
typedef struct part {
  int value, digits;
} part;

static bool take(const char **at, const char *characters) {
  bool found = **at != '\0' && strchr(characters, **at);
  *at += found;
  return found;
}

static part take_digits(const char **at, int most) {
  part number = {0};
  for (; number.digits < most && is_digit(**at); ++*at, number.digits++)
    number.value = 10 * number.value + (**at - '0');
  return number;
}

static bool take_sixtieths(const char **at, int *value) {
  part number = take_digits(at, 2);
  *value = number.value;
  return number.digits == 2 && number.value <= 60;
}

static bool take_part(const char **at, part *found) {
  static const char *const months[] = {"january",   "february", "march",    "april",
                                       "may",       "june",     "july",     "august",
                                       "september", "october",  "november", "december"};
  *found = take_digits(at, 4);
  if (found->digits) return found->digits != 3;
  if (!is_letter((*at)[0]) || !is_letter((*at)[1]) || !is_letter((*at)[2])) return false;
  for (int month = 0; month < 12; month++) {
    size_t length = 0;
    while (months[month][length] && lower((*at)[length]) == months[month][length]) length++;
    if (length < 3 || is_letter((*at)[length])) continue;
    *at += length;
    found->value = month + 1;
    return true;
  }
  return false;
}

static double take_fraction(const char **at) {
  if ((**at != '.' && **at != ',') || !is_digit((*at)[1])) return 0;
  ++*at;
  part fraction = take_digits(at, 9);
  while (is_digit(**at)) ++*at;
  return fraction.value / pow(10, fraction.digits);
}

/* 18:05, 18:05:30.25, 6:05 PM or 18.05.30. */
static bool take_clock(const char **at, double *seconds) {
  part hour = take_digits(at, 2);
  int minute = 0, second = 0;
  const char mark[] = {**at, '\0'};
  if (!hour.digits || !take(at, ":.") || !take_sixtieths(at, &minute)) return false;
  bool has_seconds = take(at, mark);
  if (has_seconds ? !take_sixtieths(at, &second) : *mark == '.') return false;
  double fraction = has_seconds ? take_fraction(at) : 0;
  const char *half = *at + (**at == ' ');
  if ((lower(*half) == 'a' || lower(*half) == 'p') && lower(half[1]) == 'm') {
    if (hour.value > 12) return false;
    hour.value = hour.value % 12 + (lower(*half) == 'p' ? 12 : 0);
    *at = half + 2;
  }
  *seconds = 3600 * hour.value + 60 * minute + second + fraction;
  return minute < 60 && (hour.value < 24 || *seconds == DAY);
}

bool clock_parse(const char *text, double *days) {
  double seconds = 0;
  if (!take_clock(&text, &seconds) || *text != '\0') return false;
  *days = seconds / DAY;
  return true;
}

static bool scan_zone(const char *at, written_date *date) {
  take(&at, " ");
  if (*at == '\0' || is_one_of(at, "z|utc|gmt")) return true;
  int sign = *at == '-' ? -1 : 1, hours = 0, minutes = 0;
  if (!take(&at, "+-") || !take_sixtieths(&at, &hours) || hours > 23) return false;
  if ((take(&at, ":") || *at != '\0') && !take_sixtieths(&at, &minutes)) return false;
  date->seconds -= sign * (3600 * hours + 60 * minutes);
  date->has_offset = hours || minutes;
  return *at == '\0';
}

static bool scan_time(const char *at, written_date *date) {
  if (*at == '\0') return true;
  take(&at, ",");
  if (!take(&at, "Tt ")) return false;
  at += strspn(at, " ");
  return take_clock(&at, &date->seconds) && scan_zone(at, date);
}

static bool assign(written_date *date, part year, part month, part day) {
  *date = (written_date){year.value, month.value, day.value, .short_year = year.digits == 2};
  return year.digits >= 2 && month.digits <= 2 && (day.digits == 1 || day.digits == 2);
}

/* 2024-03 or Mar 2024, which stand for the month's first day. */
static bool assign_month(written_date *date, const part parts[2], char mark) {
  const part first_day = {1, 1};
  if (parts[0].digits == 0)
    return parts[1].digits == 4 && assign(date, parts[1], parts[0], first_day);
  return parts[0].digits == 4 && parts[1].digits != 1 && parts[1].value <= 12 && mark == '-' &&
         assign(date, parts[0], parts[1], first_day);
}

static bool assign_day(written_date *date, const part parts[3], const char marks[2]) {
  bool named = parts[0].digits == 0 || parts[1].digits == 0;
  if (!named && (marks[0] != marks[1] || !strchr("-/.", marks[0]))) return false;
  if (parts[0].digits == 4) return assign(date, parts[0], parts[1], parts[2]);
  if (parts[0].digits == 0) return assign(date, parts[2], parts[0], parts[1]);
  if (!assign(date, parts[2], parts[1], parts[0])) return false;
  date->either_way = !named;
  if (named || !date->short_year) return true;
  date->is_terse = marks[0] != '/' && parts[1].digits == 1;
  /* 18.00.00 is a time. */
  return !(isnan(date_days(*date, COV_DATES_DMY, 2000)) &&
           isnan(date_days(*date, COV_DATES_MDY, 2000)));
}

bool date_scan(const char *text, written_date *date) {
  part parts[3];
  char marks[2];
  if (!take_part(&text, &parts[0])) return false;
  for (int i = 0; i < 2; i++) {
    if (i == 1 && *text == '\0') return assign_month(date, parts, marks[0]);
    marks[i] = *text;
    if (!take(&text, "-/., ")) return false;
    take(&text, " ");
    if (!take_part(&text, &parts[i + 1])) return false;
  }
  return assign_day(date, parts, marks) && scan_time(text, date);
}

/* The value of just so many digits, or -1. */
static int take_exactly(const char **at, int digits) {
  part number = take_digits(at, digits);
  return number.digits == digits ? number.value : -1;
}

static double new_year(int year) {
  return date_days((written_date){year, 1, 1}, COV_DATES_DETECT, 0);
}

/* Week 1 starts on the Monday that is nearest to New Year's Day. */
static double first_monday(int year) {
  double fourth = new_year(year) + 3;
  return fourth - fmod(fmod(fourth + 3, 7) + 7, 7);
}

static bool take_week(const char **at, written_date *date) {
  int week = take_exactly(at, 2), day = take(at, "-") || is_digit(**at) ? take_exactly(at, 1) : 1;
  double monday = first_monday(date->year) + 7 * (week - 1);
  date->later = (int)(monday - new_year(date->year)) + day - 1;
  return week >= 1 && day >= 1 && day <= 7 && monday < first_monday(date->year + 1);
}

/* A day of the calendar, of a week or of the year, with or without hyphens. */
static bool take_iso_day(const char **at, written_date *date) {
  *date = (written_date){take_exactly(at, 4), 1, 1};
  if (date->year < 0) return false;
  bool has_hyphens = take(at, "-");
  if (take(at, "W")) return take_week(at, date);
  if (strspn(*at, "0123456789") == 3) {
    date->later = take_exactly(at, 3) - 1;
    return date->later >= 0 && date->later < new_year(date->year + 1) - new_year(date->year);
  }
  date->month = take_exactly(at, 2);
  if (date->month < 0 || take(at, "-") != has_hyphens) return false;
  date->day = take_exactly(at, 2);
  return date->day >= 0;
}

/* 18, 1805 or 180530, perhaps with colons, and with a fraction of its last part. */
static bool take_iso_clock(const char **at, double *seconds) {
  int hour = take_exactly(at, 2), unit = 3600;
  *seconds = hour * unit;
  while (hour >= 0 && unit > 1 && (take(at, ":") || is_digit(**at))) {
    int value = 0;
    unit /= 60;
    if (!take_sixtieths(at, &value) || (value == 60 && unit > 1)) return false;
    *seconds += value * unit;
  }
  *seconds += take_fraction(at) * unit;
  return hour >= 0 && (hour < 24 || *seconds == DAY);
}

bool date_scan_iso(const char *text, written_date *date) {
  const char *at = text;
  if (!take_iso_day(&at, date)) return false;
  if (*at == '\0') return strchr(text, 'W');
  if (is_one_of(at, "z")) return true;
  return take(&at, "Tt :") && take_iso_clock(&at, &date->seconds) && scan_zone(at, date);
}

static bool is_date_word(const char *word) {
  size_t length = strlen(word);
  if (strstr(word, "yymm") || strstr(word, "yyddd") || strstr(word, "yearmo") ||
      strstr(word, "yrmo"))
    return true;
  if (is_one_of(word, "candidate|validate|mandate|update")) return false;
  return (length >= 4 && (strncmp(word, "date", 4) == 0 || same_word(word + length - 4, "date"))) ||
         is_one_of(word, "day|time|timestamp|month|ymd|ym|dt|datum|fecha|dato|jour");
}

bool names_dates(const char *name) {
  while (*name) {
    /* A word ends with its letters, or before a capital as in "obsDate". */
    char word[32] = {0};
    size_t length = 0;
    for (bool ends = false; is_letter(*name) && !ends; name++) {
      if (length + 1 < sizeof word) word[length++] = lower(*name);
      ends = lower(*name) == *name && lower(name[1]) != name[1];
    }
    if (is_date_word(word)) return true;
    name += length == 0;
  }
  return false;
}

bool date_scan_compact(const char *text, bool short_years, written_date *date) {
  size_t digits = strspn(text, "0123456789");
  if (digits == 6) {
    *date = (written_date){take_exactly(&text, short_years ? 2 : 4), .short_year = short_years};
    date->month = take_exactly(&text, 2);
    date->day = short_years ? take_exactly(&text, 2) : 1;
  } else if (!take_iso_day(&text, date) ||
             (is_digit(*text) && (digits == 4 || !take_iso_clock(&text, &date->seconds)))) {
    return false;
  }
  /* pandas writes whole numbers as 20231231.0 if their column has a gap. */
  if (take(&text, ".")) text += strspn(text, "0");
  /* Outside these years lie Julian days and Unix times. */
  int first = digits == 8 ? 1000 : digits == 10 ? 1850 : 1600;
  return *text == '\0' && (date->short_year || (date->year >= first && date->year <= 2300));
}

double date_days(written_date date, cov_date_order order, int century) {
  static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
  bool swap = date.either_way && order == COV_DATES_MDY;
  int month = swap ? date.day : date.month, day = swap ? date.month : date.day, year = date.year;
  if (date.short_year) year = century + (year + 100 - century % 100) % 100;
  if (month < 1 || month > 12 || day < 1) return NAN;
  bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
  if (day > days_before[month] - days_before[month - 1] + (leap && month == 2)) return NAN;
  const int epoch = 719528; /* days from the year 0 to 1970 */
  int leap_days = (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400 + (leap && month > 2);
  int days = 365 * year + leap_days + days_before[month - 1] + day - 1 + date.later - epoch;
  /* Whole days of an offset move first, so that one instant is one number in every zone. */
  double shift = floor(date.seconds / DAY);
  return days + shift + (date.seconds - shift * DAY) / DAY;
}

bool cov_date_parse(const char *text, double *days) {
  written_date date;
  if (!date_scan(text, &date) && !date_scan_iso(text, &date)) return false;
  if (date.either_way || date.short_year) return false;
  *days = date_days(date, COV_DATES_DETECT, 0);
  return !isnan(*days);
}

/* With `places` decimals of a second, or with no time if that is negative. */
static cov_date_text format_to(double days, int places) {
  long unit = lround(pow(10, fmax(places, 0)));
  long ticks = lround((days - floor(days)) * DAY * (double)unit);
  time_t instant = (time_t)floor(days) * DAY + ticks / unit;
  struct tm civil;
  gmtime_r(&instant, &civil);
  cov_date_text date;
  size_t size = sizeof date.text, length = (size_t)sprintf(date.text, "%04d", civil.tm_year + 1900);
  length +=
      strftime(date.text + length, size - length, places < 0 ? "-%m-%d" : "-%m-%dT%T", &civil);
  if (places > 0) snprintf(date.text + length, size - length, ".%0*ld", places, ticks % unit);
  return date;
}

cov_date_text date_format(double days, bool with_time) {
  const double first = -719528, beyond = 2932897;
  cov_date_text date;
  if (!(days >= first && days < beyond)) {
    snprintf(date.text, sizeof date.text, "%s", number_exact(days).text);
    return date;
  }
  if (!with_time && days == floor(days)) return format_to(days, -1);
  for (int places = 0; places <= 9; places += 3) {
    double again = NAN;
    date = format_to(days, places);
    if (cov_date_parse(date.text, &again) && again == days) break;
  }
  return date;
}

cov_date_text cov_date_format(double days) { return date_format(days, false); }
