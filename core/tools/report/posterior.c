/* A run of the sampler, and a comparison of runs, as text. */
#include "base/arena.h"
#include "kernel/prior.h"
#include "tools/report/text.h"

#include <covary/compare.h>
#include <covary/report.h>
#include <math.h>
#include <string.h>

enum { MOST_ROWS = 60, MOST_COLUMNS = 9 };

/* If memory runs out, cells are null and `memory.failed` says so. */
typedef struct sheet {
  FILE *out;
  arena memory;
  const char *cells[1 + MOST_ROWS][MOST_COLUMNS];
  size_t rows;
} sheet;

#define CELL(s, ...) arena_format(&(s)->memory, __VA_ARGS__)
#define ADD_ROW(s, ...)                                                                            \
  memcpy((s)->cells[(s)->rows++], (const char *[MOST_COLUMNS]){__VA_ARGS__}, sizeof *(s)->cells)

/* Writes and forgets the rows, of `wanted` in all. The first `text_columns` are flush left. */
static void write_table(sheet *s, size_t text_columns, size_t wanted) {
  int widths[MOST_COLUMNS] = {0};
  for (size_t i = 0; i < s->rows; i++)
    for (size_t j = 0; j < MOST_COLUMNS && s->cells[i][j]; j++)
      widths[j] = wider(widths[j], s->cells[i][j]);
  if (wanted) fputc('\n', s->out);
  for (size_t i = 0; wanted && i < s->rows; i++) {
    fputc('\n', s->out);
    for (size_t j = 0; j < MOST_COLUMNS && s->cells[i][j]; j++) {
      bool is_last = j + 1 == MOST_COLUMNS || !s->cells[i][j + 1];
      fputs("  ", s->out);
      if (j < text_columns)
        write_plain(s->out, s->cells[i][j], is_last ? 0 : widths[j]);
      else
        fprintf(s->out, "%*s", widths[j], s->cells[i][j]);
    }
  }
  if (wanted > MOST_ROWS) fprintf(s->out, "\n  and %zu more", wanted - MOST_ROWS);
  s->rows = 0;
}

static char *close_sheet(sheet *s, char **text) {
  bool failed = s->memory.failed;
  arena_free(&s->memory);
  return close_text(s->out, text, failed);
}

/* The figures have digits enough to tell them apart. */
static const char **add_estimate(sheet *s, const char *name, cov_estimate e) {
  double ratio = e.upper > e.lower ? fabs(e.median) / (e.upper - e.lower) : 0;
  int digits = (int)fmin(15, fmax(4, log10(ratio) + 4));
  if (isnan(e.mean))
    ADD_ROW(s, name, "unknown");
  else
    ADD_ROW(s, name, CELL(s, "%.*g", digits, e.mean), isnan(e.sd) ? "" : CELL(s, "%.2g", e.sd),
            CELL(s, "%.*g", digits, e.lower), CELL(s, "%.*g", digits, e.median),
            CELL(s, "%.*g", digits, e.upper));
  return s->cells[s->rows - 1];
}

static void write_estimates(sheet *s, const cov_draws *d) {
  ADD_ROW(s, "parameter", "mean", "sd", "2.5%", "50%", "97.5%", "R-hat", "ESS", "tail");
  for (size_t k = 0; k < d->sampled_count && k < MOST_ROWS; k++) {
    const cov_sampled *p = &d->sampled[k];
    const char **row = add_estimate(s, p->name, p->estimate);
    if (isnan(p->mixing.rhat)) continue;
    row[6] = CELL(s, "%.3f", p->mixing.rhat);
    row[7] = CELL(s, "%.0f", p->mixing.ess);
    row[8] = CELL(s, "%.0f", p->mixing.ess_tail);
  }
  write_table(s, 1, d->sampled_count);
  size_t count = cov_model_coefficient_count(d->model);
  ADD_ROW(s, "coefficient", "mean", "sd", "2.5%", "50%", "97.5%");
  for (size_t f = 0; f < count && f < MOST_ROWS; f++)
    add_estimate(s, d->coefficient_names[f], d->coefficient_estimates[f]);
  write_table(s, 1, count);
}

cov_prior_line cov_sampled_prior_text(const cov_sampled *p) {
  cov_prior prior = p->prior.kind ? p->prior : (cov_prior){COV_UNIFORM, p->min, p->max};
  cov_short_text density = cov_prior_text(prior);
  /* A default's numbers were computed, and only a mean such as a Julian date needs many digits. */
  if (p->default_prior && p->prior.kind)
    snprintf(density.text, sizeof density.text, "%s(%.*g, %.6g)", cov_prior_name(prior.kind),
             prior.kind == COV_NORMAL ? 12 : 6, prior.a, prior.b);
  bool has_ends = prior_has_ends(prior);
  bool has_min = p->min > (has_ends ? prior.a : prior_is_positive(prior) ? 0 : -INFINITY);
  bool has_max = p->max < (has_ends ? prior.b : INFINITY);
  cov_prior_line line;
  snprintf(line.text, sizeof line.text, "%s%s%.24s%s%.24s", density.text, has_min ? ", min " : "",
           has_min ? cov_number_text(p->min, NAN).text : "", has_max ? ", max " : "",
           has_max ? cov_number_text(p->max, NAN).text : "");
  return line;
}

static void write_priors(sheet *s, const cov_draws *d) {
  ADD_ROW(s, "parameter", "prior", "source");
  for (size_t k = 0; k < d->sampled_count && k < MOST_ROWS; k++) {
    const cov_sampled *p = &d->sampled[k];
    ADD_ROW(s, p->name, CELL(s, "%s", cov_sampled_prior_text(p).text),
            p->default_prior ? "default" : "given");
  }
  write_table(s, 3, d->sampled_count);
}

/* As many as show the error's first digit. */
static int decimals_for(double error) { return (int)fmin(4, fmax(2, ceil(-log10(error)))); }

char *cov_draws_text(const cov_draws *d) {
  char *text = NULL;
  size_t length = 0;
  sheet s = {open_memstream(&text, &length)};
  if (!s.out) return NULL;
  fprintf(s.out, "Posterior draws: %zu from %zu chain%s, each after %zu steps of warm-up", d->count,
          d->chains, d->chains == 1 ? "" : "s", d->warmup);
  write_estimates(&s, d);
  write_priors(&s, d);
  fputc('\n', s.out);
  int decimals = decimals_for(d->log_marginal_error);
  if (!isnan(d->log_marginal))
    fprintf(s.out, "\n  log marginal likelihood  %.*f +- %.*f%s", decimals, d->log_marginal,
            decimals, d->log_marginal_error,
            cov_model_coefficient_count(d->model) ? ", with flat priors on the coefficients" : "");
  if (d->modes > 1)
    fprintf(s.out, "\n  The posterior has %zu separate modes, so means and sds may mislead.",
            d->modes);
  for (size_t i = 0; i < d->warning_count; i++) {
    fputs("\n  warning  ", s.out);
    write_plain(s.out, d->warnings[i], 0);
  }
  if (d->warning_count == 0) fputs("\n  The chains agree, and no path diverged.", s.out);
  return close_sheet(&s, &text);
}

static void write_verdict(sheet *s, const cov_compared *best, const cov_compared *next) {
  const double exact_digits = 300;
  double digits = -next->log_bayes_factor / M_LN10;
  fputs("\n\nThe Bayes factor of ", s->out);
  write_plain(s->out, best->label, 0);
  fputs(" over ", s->out);
  write_plain(s->out, next->label, 0);
  if (digits < exact_digits)
    fprintf(s->out, " is %.3g.", exp(-next->log_bayes_factor));
  else
    fprintf(s->out, " is 10^%.0f.", digits);
}

char *cov_comparison_text(const cov_comparison *c) {
  char *text = NULL;
  size_t length = 0;
  sheet s = {open_memstream(&text, &length)};
  if (!s.out) return NULL;
  fprintf(s.out, "%zu model%s, with the parameters integrated out", c->count,
          c->count == 1 ? "" : "s");
  ADD_ROW(&s, "model", "log marginal", "error", "log Bayes factor", "error", "weight");
  for (const cov_compared *r = c->rows; r < c->rows + c->count && r < c->rows + MOST_ROWS; r++)
    ADD_ROW(&s, r->label, CELL(&s, "%.3f", r->log_marginal),
            CELL(&s, "%.3f", r->log_marginal_error), CELL(&s, "%.3f", r->log_bayes_factor),
            CELL(&s, "%.3f", r->log_bayes_factor_error), CELL(&s, "%.3f", r->weight));
  write_table(&s, 1, c->count);
  if (c->count > 1) write_verdict(&s, &c->rows[0], &c->rows[1]);
  for (size_t i = 0; i < c->note_count; i++) {
    fputs(i ? "\nNote: " : "\n\nNote: ", s.out);
    write_plain(s.out, c->notes[i], 0);
    fputc('.', s.out);
  }
  return close_sheet(&s, &text);
}
