#include "base/number.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

number_text number_exact(double value) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), users = uselocale(plain);
  number_text number;
  for (int digits = 15; digits <= 17; digits++) {
    snprintf(number.text, sizeof number.text, "%.*g", digits, value);
    if (strtod(number.text, NULL) == value) break;
  }
  uselocale(users);
  freelocale(plain);
  return number;
}
