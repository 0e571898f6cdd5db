/* Finding numbers such as -999 that stand for gaps. docs/reference/files.md has the rule. */
#include "io/markers.h"

#include "io/column.h"
#include "io/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_MARKERS = 8, FEWEST_FOR_EVIDENCE = 10 };

static const double huge = 1e20;

/* A run of nines, or a limit of 16 or 32 bits, which a file may have scaled by tens. */
static bool has_marker_digits(const char *text, double size) {
  char digits[sizeof(number_text)] = {0};
  size_t length = 0;
  for (; *text && *text != 'e'; text++)
    if (is_digit(*text) && (length > 0 || *text != '0')) digits[length++] = *text;
  while (length > 0 && digits[length - 1] == '0') digits[--length] = '\0';
  if (strspn(digits, "9") == length) return length > (size < 100 ? 1 : 2);
  return (length == 5 || length == 10) &&
         is_one_of(digits, "32767|32768|65535|2147483647|2147483648|4294967295");
}

bool is_marker_shaped(double value) {
  double size = fabs(value);
  if (!((size > 9 || value < -0.9) && size <= DBL_MAX)) return false;
  if (size >= huge || size == 0x1p63 || value == 0x1p64) return true;
  /* 999.25 is the marker of well logs. */
  if (size == 127 || value == -128 || value == 255 || size == 999.25) return true;
  if (has_marker_digits(decimal_format(size).text, size)) return true;
  /* Single precision turns -999.9 into -999.9000244. */
  if (size >= 1e6 || size == floor(size) || fabs((float)size - size) > 1e-9 * size) return false;
  number_text rounded;
  snprintf(rounded.text, sizeof rounded.text, "%.*e", FLT_DIG, size);
  return has_marker_digits(rounded.text, size);
}

typedef struct range {
  double low, high;
} range;

/* The range of the numbers that lie strictly within another. */
static range range_within(const double *numbers, size_t count, range outer) {
  range seen = {INFINITY, -INFINITY};
  for (size_t i = 0; i < count; i++) {
    double value = numbers[i];
    if (value < seen.low && value > outer.low) seen.low = value;
    if (value > seen.high && value < outer.high) seen.high = value;
  }
  return seen;
}

static bool is_far(double value, range others) {
  double size = fabs(value), spread = others.high - others.low;
  double gap = fmax(others.low - value, value - others.high);
  if (size >= huge) return size > 100 * fmax(fabs(others.low), fabs(others.high));
  if (value < 0 && others.low >= 0) return true;
  /* Real measurements reach 99 or 255 more often than 9999, so those need a wider gap. */
  return gap > size / 4 && gap > (value > 0 && value < 999 ? spread : spread / 2);
}

/* Lists the values of that shape which lie far outside the others, and returns how many. */
static size_t find_far_markers(const double *numbers, size_t count, range all,
                               double found[MOST_MARKERS]) {
  /* One marker would hide another, so all are taken off the ends before any is judged. */
  range outer = {-INFINITY, INFINITY}, others = all;
  double taken[MOST_MARKERS];
  size_t taken_count = 0, far = 0;
  while (taken_count < MOST_MARKERS && others.low < others.high) {
    bool low = is_marker_shaped(others.low), high = is_marker_shaped(others.high);
    if (!low && !high) break;
    if (low && (!high || -others.low >= others.high))
      taken[taken_count++] = outer.low = others.low;
    else
      taken[taken_count++] = outer.high = others.high;
    others = range_within(numbers, count, outer);
  }
  while (taken_count > 0) {
    double value = taken[--taken_count];
    if (is_far(value, others))
      found[far++] = value;
    else
      others = (range){fmin(others.low, value), fmax(others.high, value)};
  }
  return far;
}

static bool is_kept(const converter *job, double value, const char *cell) {
  for (const char *const *word = job->in->options.keep_value; word && *word; word++)
    if (number_in_option(*word) == value || strcmp(*word, cell) == 0) return true;
  return false;
}

/* A file may mark its gaps with any number, such as -200. One shows as a lowest value that is
 * whole, negative and apart from the others. Returns NaN if there is none. */
static double find_odd_lowest(const double *numbers, size_t count, double lowest) {
  if (lowest > -10 || lowest != floor(lowest)) return NAN;
  range others = range_within(numbers, count, (range){lowest, INFINITY});
  double spread = others.high - others.low;
  return spread > 0 && (others.low >= 0 || others.low - lowest > 2 * spread) ? lowest : NAN;
}

void list_markers(const converter *job) {
  double values[MOST_MARKERS];
  range all = range_within(job->numbers, job->rows, (range){-INFINITY, INFINITY});
  size_t shaped = find_far_markers(job->numbers, job->rows, all, values), count = shaped;
  if (count == 0 && job->rows >= FEWEST_FOR_EVIDENCE) {
    values[0] = find_odd_lowest(job->numbers, job->rows, all.low);
    count = !isnan(values[0]);
  }
  arena *memory = &job->in->table->memory;
  cov_marker *markers = count ? NEW(memory, cov_marker, count) : NULL;
  job->origin->markers = markers;
  for (size_t k = 0; markers && k < count; k++) {
    finding uses = {0};
    for (size_t i = 0; i < job->rows; i++)
      if (job->numbers[i] == values[k]) found(&uses, i);
    excerpt cell = excerpt_of(job->cells[uses.row]);
    if (number_in_option(cell.text) != values[k]) cell = excerpt_of(decimal_format(values[k]).text);
    /* What is less sure gets a note, and is not refused. */
    bool is_sure = shaped && uses.count > 1;
    bool is_odd = uses.count > 1 || (shaped && job->rows >= FEWEST_FOR_EVIDENCE);
    if (!is_odd || is_kept(job, values[k], cell.text)) continue;
    const char *message = arena_format(
        memory,
        "column '%s' has %s in %zu row%s (from line %zu), far from its other values; give "
        "missing=\"%s\" if it marks a gap, or keep_value=\"%s\" if it is data",
        job->name.text, cell.text, uses.count, plural(uses.count), job->in->table->lines[uses.row],
        cell.text, cell.text);
    if (!message) return;
    if (is_sure) markers[job->origin->marker_count++] = (cov_marker){values[k], message};
    note(job->in, "%s", message);
  }
}
