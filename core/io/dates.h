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
} written_date;

/* Whether the text has the form of a date. It may still be no day of the calendar. */
bool date_scan(const char *text, written_date *date);

/* The days since 1970, or NaN if there is no such day. `century` is as in cov_read_options. */
double date_days(written_date date, cov_date_order order, int century);

/* A time of day alone, as a fraction of a day. */
bool clock_parse(const char *text, double *days);

/* As cov_date_format, but `with_time` gives midnight its time too. */
cov_date_text date_format(double days, bool with_time);

#endif
