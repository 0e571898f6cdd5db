/* A report, and the numbers in it, as text. */
#include "tools/report/text.h"

#include <covary/report.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ENTRIES = 60 };

cov_short_text cov_number_text(double value, double resolution) {
  double ratio = isnan(resolution) ? INFINITY : resolution > 0 ? fabs(value) / resolution : 0;
  cov_short_text number;
  snprintf(number.text, sizeof number.text, "%.*g", (int)fmin(15, fmax(6, log10(ratio) + 2)),
           value);
  return number;
}

cov_short_text cov_prior_text(cov_prior prior) {
  cov_short_text whole;
  bool has_two = cov_prior_argument(prior.kind, 1);
  snprintf(whole.text, sizeof whole.text, "%s(%.24s%s%.24s)", cov_prior_name(prior.kind),
           cov_number_text(prior.a, NAN).text, has_two ? ", " : "",
           has_two ? cov_number_text(prior.b, NAN).text : "");
  return whole;
}

/* In characters of UTF-8. */
static int width_of(const char *text) {
  int width = 0;
  for (; *text; text++) width += (*text & 0xC0) != 0x80;
  return width;
}

int wider(int width, const char *text) { return width_of(text) > width ? width_of(text) : width; }

void write_plain(FILE *out, const char *text, int width) {
  for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
    bool is_wide_control = *c == 0xC2 && c[1] >= 0x80 && c[1] <= 0x9F;
    fputc(is_wide_control || *c < ' ' || *c == 0x7F ? ' ' : *c, out);
    c += is_wide_control;
  }
  for (int i = width_of(text); i < width; i++) fputc(' ', out);
}

char *close_text(FILE *out, char **text, bool failed) {
  failed |= ferror(out) != 0;
  if (fclose(out) == 0 && !failed) return *text;
  free(*text);
  return NULL;
}

static void start_line(FILE *out, const char *name, int width) {
  fputs("\n  ", out);
  write_plain(out, name, width);
}

static void write_lines(FILE *out, const cov_report_line *lines, size_t count) {
  for (size_t i = 0; i < count; i++) {
    fprintf(out, "\n  %-9s ", lines[i].label);
    write_plain(out, lines[i].text, 0);
  }
}

static void write_entries(FILE *out, const char *title, const cov_report_entry *entries,
                          size_t count) {
  if (count == 0) return;
  int width = width_of(title);
  bool any_error = false;
  for (size_t i = 0; i < count; i++) {
    width = wider(width, entries[i].name);
    any_error |= !isnan(entries[i].standard_error);
  }
  fputc('\n', out);
  start_line(out, title, width);
  fprintf(out, " %14s%s", "value", any_error ? "  std. error" : "");
  for (const cov_report_entry *e = entries; e < entries + count && e - entries < MOST_ENTRIES;
       e++) {
    start_line(out, e->name, width);
    fprintf(out, " %14s", e->shown);
    if (!isnan(e->standard_error))
      fprintf(out, " %11.2g", e->standard_error);
    else if (any_error && *e->remark)
      fprintf(out, " %11s", "");
    if (*e->remark) fputs("  ", out);
    write_plain(out, e->remark, 0);
  }
  if (count > MOST_ENTRIES) fprintf(out, "\n  and %zu more", count - MOST_ENTRIES);
}

static void write_levels(FILE *out, const cov_report_levels *levels) {
  int width = width_of(levels->label);
  for (size_t i = 0; i < levels->count; i++) width = wider(width, levels->names[i]);
  fputc('\n', out);
  start_line(out, levels->label, width);
  fprintf(out, " %11s%s", "sd", levels->count > 1 ? "  correlations" : "");
  for (size_t i = 0; i < levels->count; i++) {
    start_line(out, levels->names[i], width);
    fprintf(out, levels->count > 1 ? " %11.4g " : " %11.4g", levels->sd[i]);
    for (size_t j = 0; j <= i && levels->count > 1; j++) {
      double correlation = levels->correlations[i * levels->count + j];
      isnan(correlation) ? fprintf(out, " %6s", "-") : fprintf(out, " %6.3f", correlation);
    }
  }
}

char *cov_report_text(const cov_report *report) {
  char *text = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  if (!out) return NULL;
  write_plain(out, report->heading, 0);
  write_lines(out, report->setup, report->setup_count);
  write_entries(out, "parameter", report->params, report->param_count);
  for (size_t k = 0; k < report->levels_count; k++) write_levels(out, &report->levels[k]);
  write_entries(out, "coefficient", report->coefficients, report->coefficient_count);
  if (report->result_count) fputc('\n', out);
  write_lines(out, report->results, report->result_count);
  return close_text(out, &text, false);
}
