#include <covary/spelling.h>

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MOST_LISTED = 40, LONGEST_COMPARED = 100 };

static bool same_letter(const char *a, const char *b) { return strncasecmp(a, b, 1) == 0; }

/* This is the optimal string alignment distance. A swap of neighbours is the
 * likeliest, and counts as a little less than one. */
double cov_spelling_distance(const char *a, const char *b) {
  const double swap = 0.9;
  size_t height = strnlen(a, LONGEST_COMPARED), width = strnlen(b, LONGEST_COMPARED);
  double rows[3][LONGEST_COMPARED + 1] = {0};
  for (size_t j = 0; j <= width; j++) rows[0][j] = (double)j;
  for (size_t i = 1; i <= height; i++) {
    double *row = rows[i % 3], *previous = rows[(i + 2) % 3], *before = rows[(i + 1) % 3];
    row[0] = (double)i;
    for (size_t j = 1; j <= width; j++) {
      double changed = previous[j - 1] + !same_letter(a + i - 1, b + j - 1);
      row[j] = fmin(changed, 1 + fmin(previous[j], row[j - 1]));
      if (i > 1 && j > 1 && same_letter(a + i - 1, b + j - 2) && same_letter(a + i - 2, b + j - 1))
        row[j] = fmin(row[j], before[j - 2] + swap);
    }
  }
  return rows[height % 3][width];
}

cov_hint cov_spelling_hint(const char *word, const char *const *known, size_t count) {
  cov_hint hint = {"there are none"};
  size_t half = strnlen(word, LONGEST_COMPARED) / 2;
  double least = fmax(1, (double)half) + 0.5;
  for (size_t i = 0; i < count; i++) {
    double edits = cov_spelling_distance(word, known[i]);
    if (edits >= least) continue;
    least = edits;
    hint.is_near = true;
    snprintf(hint.text, sizeof hint.text, "did you mean '%s'?", known[i]);
  }
  size_t used = 0;
  for (size_t i = 0; !hint.is_near && i < count; i++) {
    bool fits = i < MOST_LISTED && used + strlen(known[i]) + 32 < sizeof hint.text;
    used += (size_t)snprintf(hint.text + used, sizeof hint.text - used, "%s%s",
                             i ? ", " : "choose from ", fits ? known[i] : "...");
    if (!fits) break;
  }
  return hint;
}
