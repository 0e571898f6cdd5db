/* Dates and times, in the proleptic Gregorian calendar and without the machine's time zone. */
#ifndef COVARY_IO_DATES_H
#define COVARY_IO_DATES_H

#include <covary/table.h>

typedef struct written_date {
  int year, month, day;
  double seconds;  /* from midnight, less any offset from UTC */
  bool either_way; /* as 01/02/2024, which is held day first */
  bool short_year;
  bool is_terse; /* as 1.2.10, which is as likely a version */
  bool has_offset;
  int later; /* days to add, for a date that is counted from the start of its year */
} written_date;

/* Whether the text has the form of a date. It may still be no day of the calendar. */
bool date_scan(const char *text, written_date *date);

/* The same for the other forms of ISO 8601: 2023-W52-7, 20231231T1805, 2023-12-31T18. */
bool date_scan_iso(const char *text, written_date *date);

/* Whether a column's name, such as "date" or "obs_time", says that it holds dates. */
bool names_dates(const char *name);
/* The same as date_scan for the forms that only such a name tells from numbers and codes: 20231231,
 * 202312311805, 202312, 2023365 and 2023-365. Six digits are 231231 if years are short. */
bool date_scan_compact(const char *text, bool short_years, written_date *date);

/* The days since 1970, or NaN if there is no such day. `century` is as in cov_read_options. */
double date_days(written_date date, cov_date_order order, int century);

/* A time of day alone, as a fraction of a day. */
bool clock_parse(const char *text, double *days);

/* As cov_date_format, but `with_time` gives midnight its time too. */
cov_date_text date_format(double days, bool with_time);

#endif
