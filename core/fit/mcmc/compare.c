/* Bayes factors, and the checks without which they would mean nothing. */
#include "model/model.h"

#include <covary/compare.h>
#include <gsl/gsl_sort.h>
#include <stdlib.h>
#include <string.h>

enum { NOTES_OF_A_RUN = 3, MOST_NAMED = 20 };

typedef struct result {
  cov_comparison comparison;
  arena memory;
} result;

typedef struct entrant {
  const cov_draws *run;
  const cov_model *model;
  const char *label;
} entrant;

/* ---- What can be compared ---- */

static cov_status check_marginal(entrant e, cov_error *error) {
  if (!isnan(e.run->log_marginal)) return model_reach(e.model, FEATURES_CHOSEN, false, error);
  return FAIL(error, COV_INVALID, "%s has no marginal likelihood; %s", e.label,
              e.run->interrupted ? "it was interrupted, so continue it"
                                 : "sample it with marginal = true, and enough draws");
}

/* How many rows have a probability for their likelihood, and not a density. */
static size_t count_masses(const cov_model *m) {
  if (model_family(m)->discrete) return model_rows(m);
  const double *censored = cov_model_censored(m);
  bool has_atom = model_family(m)->support == COV_NONNEGATIVE;
  size_t count = 0;
  for (size_t i = 0; i < model_rows(m); i++)
    count += (censored && censored[i] != 0) || (has_atom && given_y(m)[i] == 0);
  return count;
}

static cov_status check_same_data(entrant a, entrant b, cov_error *error) {
  size_t n = model_rows(a.model);
  if (model_rows(b.model) != n)
    return FAIL(error, COV_INVALID, "%s has %zu rows and %s has %zu, so they cannot be compared",
                a.label, n, b.label, model_rows(b.model));
  if (count_masses(a.model) != count_masses(b.model))
    return FAIL(error, COV_INVALID,
                "of %s and %s, one has for its evidence a density and the other a probability",
                a.label, b.label);
  SCRATCH(scratch);
  double *first = arena_copy(&scratch, given_y(a.model), n, sizeof *first);
  double *second = arena_copy(&scratch, given_y(b.model), n, sizeof *second);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  gsl_sort(first, 1, n);
  gsl_sort(second, 1, n);
  for (size_t i = 0; i < n; i++)
    if (first[i] != second[i])
      return FAIL(error, COV_INVALID,
                  "%s and %s have different values of y, so they cannot be compared", a.label,
                  b.label);
  return COV_OK;
}

static const char *flat_term(const cov_model *m, size_t k) {
  return m->mean.features[m->mean.kept[k]].name;
}

static cov_status check_has_flat_terms_of(entrant a, entrant b, cov_error *error) {
  for (size_t k = 0; k < b.model->mean.rank; k++) {
    bool shared = false;
    for (size_t j = 0; j < a.model->mean.rank; j++)
      shared |= strcmp(flat_term(a.model, j), flat_term(b.model, k)) == 0;
    if (!shared)
      return FAIL(error, COV_INVALID,
                  "the coefficient '%.80s' has a flat prior in %s but not in %s, so their Bayes "
                  "factor would be arbitrary; give it a proper prior, among the mean's priors",
                  flat_term(b.model, k), b.label, a.label);
  }
  return COV_OK;
}

/* The scale on which the mean is linear, which gives its coefficients their units. */
static const char *latent_scale(const cov_model *m) {
  const cov_family_traits *family = model_family(m);
  if (m->spec.transform.kind == COV_BOX_COX) return "Box-Cox";
  if (m->spec.transform.kind == COV_LOG || family->log_link) return "log";
  return family->link ? family->link : "";
}

/* A flat prior has no natural height, so it cancels only if it is over the very same terms. */
static cov_status check_flat_priors(entrant a, entrant b, cov_error *error) {
  const double rounding = 1e-6;
  TRY(check_has_flat_terms_of(a, b, error));
  TRY(check_has_flat_terms_of(b, a, error));
  if (a.model->mean.rank == 0 ||
      (strcmp(latent_scale(a.model), latent_scale(b.model)) == 0 &&
       fabs(a.model->mean.log_volume - b.model->mean.log_volume) < rounding))
    return COV_OK;
  return FAIL(error, COV_INVALID,
              "%s and %s have flat priors on terms with different units or values, so their Bayes "
              "factor would be arbitrary; give the mean's coefficients proper priors",
              a.label, b.label);
}

/* ---- The result ---- */

static const char *default_priors(const cov_draws *run, arena *memory) {
  const char *list = "";
  size_t count = 0;
  for (const cov_sampled *p = run->sampled; list && p < run->sampled + run->sampled_count; p++)
    if (p->default_prior && count++ < MOST_NAMED)
      list = arena_format(memory, "%s%s%s", list, *list ? ", " : "", p->name);
  if (list && count > MOST_NAMED)
    list = arena_format(memory, "%s and %zu more", list, count - MOST_NAMED);
  return list;
}

static size_t add_notes(entrant e, const char **notes, arena *memory) {
  size_t count = 0;
  const char *defaults = default_priors(e.run, memory);
  if (defaults && *defaults)
    notes[count++] =
        arena_format(memory, "%s rests on default priors, which are scaled to the data, for %s",
                     e.label, defaults);
  if (cov_model_is_approximate(e.model) || !e.model->posterior.method->exact)
    notes[count++] = arena_format(
        memory, "the evidence of %s is approximate, which its error leaves out", e.label);
  if (e.run->warning_count)
    notes[count++] = arena_format(memory, "in the run of %s, %s", e.label, e.run->warnings[0]);
  return count;
}

static int best_first(const void *a, const void *b) {
  const cov_compared *x = a, *y = b;
  if (x->log_marginal != y->log_marginal) return x->log_marginal > y->log_marginal ? -1 : 1;
  return x->index < y->index ? -1 : 1;
}

static void rank(cov_compared *rows, size_t count) {
  qsort(rows, count, sizeof *rows, best_first);
  double total = 0;
  for (cov_compared *row = rows; row < rows + count; row++) {
    row->log_bayes_factor = row->log_marginal - rows->log_marginal;
    if (row > rows)
      row->log_bayes_factor_error = hypot(row->log_marginal_error, rows->log_marginal_error);
    total += exp(row->log_bayes_factor);
  }
  for (size_t i = 0; i < count; i++) rows[i].weight = exp(rows[i].log_bayes_factor) / total;
}

cov_status cov_draws_compare(const cov_draws *const *runs, const char *const *names, size_t count,
                             cov_comparison **comparison, cov_error *error) {
  if (count == 0) return FAIL(error, COV_INVALID, "a comparison needs at least one run");
  SCRATCH(memory);
  result *made = NEW(&memory, result, 1);
  cov_compared *rows = NEW(&memory, cov_compared, count);
  const char **notes = NEW(&memory, const char *, NOTES_OF_A_RUN *count);
  if (memory.failed) return OUT_OF_MEMORY(error);
  size_t note_count = 0;
  entrant first = {0};
  for (size_t i = 0; i < count; i++) {
    bool is_named = names && names[i];
    entrant e = {runs[i], runs[i]->model,
                 is_named ? arena_format(&memory, "'%s'", names[i])
                          : arena_format(&memory, "model %zu", i + 1)};
    rows[i] = (cov_compared){i, is_named ? arena_string(&memory, names[i]) : e.label,
                             e.run->log_marginal, e.run->log_marginal_error};
    if (memory.failed) return OUT_OF_MEMORY(error);
    if (i == 0) first = e;
    TRY(check_marginal(e, error));
    TRY(check_same_data(first, e, error));
    TRY(check_flat_priors(first, e, error));
    note_count += add_notes(e, notes + note_count, &memory);
  }
  if (memory.failed) return OUT_OF_MEMORY(error);
  rank(rows, count);
  *made = (result){{rows, count, notes, note_count}, memory};
  memory = (arena){0};
  *comparison = &made->comparison;
  return COV_OK;
}

void cov_comparison_free(cov_comparison *comparison) {
  if (comparison) arena_free(&((result *)comparison)->memory);
}
