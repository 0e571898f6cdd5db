/* The words in a header's rows of units and types. */
#ifndef COVARY_IO_UNITS_H
#define COVARY_IO_UNITS_H

#include <stdbool.h>

/* Such as "hPa", "m/s", "kg m-3" or anything in brackets. */
bool is_known_unit(const char *cell);
/* Also whatever has the look of one, such as "eggs/nest". */
bool is_unit(const char *cell);
/* The known ones, and those that are as likely to be names, such as "V" or "mag". */
bool may_be_unit(const char *cell);

/* Such as "double", "int32", "F10.6" or "14n". */
bool is_type(const char *cell);
/* Also those that are as likely to be names, such as "date" or "long". */
bool may_be_type(const char *cell);

#endif
