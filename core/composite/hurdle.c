/* A hurdle: making one, fitting it, and changing its rows. Presence and amounts share no parameter,
 * so the evidence is the sum of theirs, and each is fitted alone. */
#include "composite/hurdle.h"

#include "composite/fits.h"
#include "fit/misfit.h"
#include "likelihood/zeros.h"
#include "model/defaults.h"

#include <stdio.h>
#include <string.h>

typedef struct hurdle {
  composite base;
  summed_fit sum;
  bool is_judged;
  cov_misfit misfit; /* of one probability of presence, for the last fit */
} hurdle;

static const composite_ops hurdle_ops;
static const char *const LABELS[] = {[AMOUNTS] = NULL, [PRESENCE] = "presence"};

static summed_fit *sum_of(const cov_model *m) { return &((hurdle *)m->composite)->sum; }

bool cov_model_has_hurdle(const cov_model *model) {
  return model_family(model)->zeros == COV_HURDLE;
}

static size_t count_present(const double *y, size_t count) {
  size_t present = 0;
  for (size_t i = 0; i < count; i++) present += y[i] != 0;
  return present;
}

static cov_status check_parts(const cov_model *m, cov_model *const parts[2], cov_error *error) {
  bool agree = model_rows(parts[AMOUNTS]) == count_present(given_y(m), model_rows(m)) &&
               (!parts[PRESENCE] || model_rows(parts[PRESENCE]) == model_rows(m));
  if (agree) return COV_OK;
  return FAIL(error, COV_INVALID,
              "the rows of a part of the hurdle were changed on their own; add and remove rows "
              "through the whole model");
}

cov_status hurdle_check_rows(const cov_model *m, cov_error *error) {
  return check_parts(m, (cov_model *[]){cov_model_part(m, AMOUNTS), cov_model_part(m, PRESENCE)},
                     error);
}

/* ---- The evidence and the fit ---- */

cov_status hurdle_tally(const cov_model *m, arena *memory, tallies *found, cov_error *error) {
  *found = (tallies){.count = 1, .column = NO_COLUMN};
  if (m->spec.mean.by) {
    TRY(find_column(&m->spec, m->spec.mean.by, "the outputs", &found->column, error));
    found->count = m->spec.variables[found->column].level_count;
  }
  found->by_output = NEW(memory, tally, found->count);
  if (!found->by_output) return OUT_OF_MEMORY(error);
  const double *outputs = m->spec.mean.by ? column(&m->problem.x, found->column) : NULL;
  for (size_t i = 0; i < model_rows(m); i++) {
    tally *own = &found->by_output[outputs ? (size_t)outputs[i] - 1 : 0];
    ++*(given_y(m)[i] > 0 ? &own->present : &own->absent);
  }
  return COV_OK;
}

/* The log likelihood of presence at the rows' own shares, and how many shares there are. Both are 0
 * if presence has a process. */
static cov_status weigh_shares(const cov_model *m, double *log_likelihood, size_t *count,
                               cov_error *error) {
  *log_likelihood = 0, *count = 0;
  if (cov_model_part(m, PRESENCE)) return COV_OK;
  SCRATCH(scratch);
  tallies all;
  TRY(hurdle_tally(m, &scratch, &all, error));
  for (const tally *t = all.by_output; t < all.by_output + all.count; t++)
    if (t->present > 0 && t->absent > 0)
      *log_likelihood -=
          t->present * log1p(t->absent / t->present) + t->absent * log1p(t->present / t->absent);
  *count = all.count;
  return COV_OK;
}

static cov_status evidence(const cov_model *m, cov_evidence *sum, cov_error *error) {
  *sum = (cov_evidence){0};
  size_t shares;
  TRY(weigh_shares(m, &sum->fit, &shares, error));
  for (size_t k = 0; cov_model_part(m, k); k++) {
    cov_evidence one;
    TRY(cov_model_evidence(cov_model_part(m, k), &one, error));
    sum->fit += one.fit;
    sum->complexity += one.complexity;
    sum->constant += one.constant;
  }
  sum->value = sum->fit + sum->complexity + sum->constant;
  return COV_OK;
}

/* The criteria count all the rows, so that they compare with those of a model without a hurdle. */
static cov_status sum_fits(cov_model *m, cov_error *error) {
  double of_shares;
  size_t shares;
  TRY(weigh_shares(m, &of_shares, &shares, error));
  TRY(summed_fit_update(sum_of(m), m, LABELS, error));
  ((hurdle *)m->composite)->is_judged = false;
  cov_fit *whole = &sum_of(m)->fit;
  whole->evidence += of_shares;
  whole->objective += of_shares;
  whole->estimated += shares;
  whole->aic = 2 * (double)whole->estimated - 2 * whole->evidence;
  whole->bic = log((double)model_rows(m)) * (double)whole->estimated - 2 * whole->evidence;
  return COV_OK;
}

static cov_status fit(cov_model *m, cov_fit_options options, cov_error *error) {
  if (options.checkpoint) return composite_refuse(m, "a checkpoint", error);
  for (size_t k = 0; cov_model_part(m, k); k++)
    TRY(cov_model_fit(cov_model_part(m, k), options, error));
  return sum_fits(m, error);
}

static const cov_fit *last_fit(const cov_model *m) { return summed_fit_if_current(sum_of(m), m); }

/* ---- Rows ---- */

/* The rows that each part takes. They keep the numbers that they have in the whole. */
static cov_status divide_rows(cov_rows rows, size_t width, size_t last_number, arena *memory,
                              cov_rows parts[2], cov_error *error) {
  size_t n = rows.count, kept = 0;
  size_t *numbers = NEW(memory, size_t, n), *own_numbers = NEW(memory, size_t, n);
  double *x = NUMBERS(memory, n * width), *y = NUMBERS(memory, n), *present = NUMBERS(memory, n);
  const double *data = rows.row_data ? rows.row_data : rows.errors;
  double *own_data = data ? NUMBERS(memory, n) : NULL;
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) {
    numbers[i] = rows.numbers ? rows.numbers[i] : last_number + i + 1;
    present[i] = rows.y[i] > 0;
    if (!(rows.y[i] > 0)) continue;
    memcpy(x + kept * width, rows.x + i * width, width * sizeof *x);
    if (data) own_data[kept] = data[i];
    own_numbers[kept] = numbers[i];
    y[kept++] = rows.y[i];
  }
  parts[AMOUNTS] = (cov_rows){x, y, .count = kept, .numbers = own_numbers, .row_data = own_data};
  parts[PRESENCE] = (cov_rows){rows.x, present, .count = n, .numbers = numbers};
  return COV_OK;
}

static void keep_rows(cov_model *m, size_t count, size_t last_number) {
  m->problem.x.count = count;
  m->last_number = last_number;
  model_rows_changed(m);
}

static cov_status add_to_parts(cov_model *m, cov_rows rows, size_t last_number, cov_error *error) {
  SCRATCH(scratch);
  cov_rows own[2];
  TRY(divide_rows(rows, model_width(m), last_number, &scratch, own, error));
  cov_model *amounts = cov_model_part(m, AMOUNTS), *presence = cov_model_part(m, PRESENCE);
  size_t before = model_rows(amounts), last_amount = amounts->last_number;
  TRY(cov_model_add(amounts, own[AMOUNTS], error));
  cov_status status = presence ? cov_model_add(presence, own[PRESENCE], error) : COV_OK;
  if (status != COV_OK) keep_rows(amounts, before, last_amount);
  return status;
}

static cov_status add(cov_model *m, cov_rows rows, cov_error *error) {
  size_t before = model_rows(m), last_number = m->last_number;
  if (rows.count == 0) return COV_OK;
  TRY(hurdle_check_rows(m, error));
  TRY(model_reach(m, NOTHING_KNOWN, false, error));
  TRY(model_make_room(m, before + rows.count, error));
  TRY(model_append(m, rows, error));
  cov_status status = add_to_parts(m, rows, last_number, error);
  if (status == COV_OK)
    model_forget_fit(cov_model_part(m, AMOUNTS));
  else
    keep_rows(m, before, last_number);
  return status;
}

/* Finds which rows of the amounts some of the whole's rows are. Zeros have none. */
static cov_status amount_rows(const cov_model *m, const size_t *rows, size_t count, arena *memory,
                              size_t **own, size_t *own_count, cov_error *error) {
  TRY(hurdle_check_rows(m, error));
  size_t n = model_rows(m), *places = NEW(memory, size_t, n + 1);
  *own = NEW(memory, size_t, count), *own_count = 0;
  if (memory->failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) places[i + 1] = places[i] + (given_y(m)[i] > 0);
  for (size_t i = 0; i < count; i++) {
    if (rows[i] >= n)
      return FAIL(error, COV_INVALID, "cannot remove row %zu of %zu", rows[i] + 1, n);
    if (given_y(m)[rows[i]] > 0) (*own)[(*own_count)++] = places[rows[i]];
  }
  return COV_OK;
}

static cov_status remove_rows(cov_model *m, const size_t *indices, size_t count, cov_error *error) {
  SCRATCH(scratch);
  size_t *own, own_count;
  TRY(amount_rows(m, indices, count, &scratch, &own, &own_count, error));
  TRY(cov_model_remove(cov_model_part(m, AMOUNTS), own, own_count, error));
  if (count > 0) model_forget_fit(cov_model_part(m, AMOUNTS));
  cov_model *presence = cov_model_part(m, PRESENCE);
  return presence ? cov_model_remove(presence, indices, count, error) : COV_OK;
}

static cov_status reserve(cov_model *m, size_t rows, cov_error *error) {
  for (size_t k = 0; cov_model_part(m, k); k++)
    TRY(cov_model_reserve(cov_model_part(m, k), rows, error));
  return model_make_room(m, rows, error);
}

cov_status hurdle_subset(const cov_model *m, const size_t *rows, size_t count, cov_model **subset,
                         cov_error *error) {
  SCRATCH(scratch);
  SCOPED(model_list_release) model_list parts = {0};
  size_t *own, own_count;
  TRY(amount_rows(m, rows, count, &scratch, &own, &own_count, error));
  TRY(model_subset(cov_model_part(m, AMOUNTS), own, own_count, &parts.models[AMOUNTS], error));
  if (cov_model_part(m, PRESENCE))
    TRY(model_subset(cov_model_part(m, PRESENCE), rows, count, &parts.models[PRESENCE], error));
  TRY(model_subset(m, rows, count, subset, error));
  return hurdle_assemble(*subset, parts.models, error);
}

/* ---- Whether one probability will do ---- */

/* A known part of the mean is on the scale of the amounts, so presence does not inherit it. */
static cov_model_spec spec_of_presence(const cov_model_spec *whole, const cov_hurdle_spec *own) {
  cov_model_spec spec = *whole;
  cov_trend trend = whole->mean.trend == COV_NO_TREND ? COV_CONSTANT : whole->mean.trend;
  spec.mean = own->mean ? *own->mean : (cov_mean){trend, whole->mean.terms, whole->mean.term_count};
  spec.mean.by = whole->mean.by;
  if (!own->mean && whole->mean.term_count) spec.mean.only = whole->mean.only;
  if (own->kernel) spec.kernel = own->kernel;
  spec.likelihood = (cov_likelihood){COV_BERNOULLI};
  spec.noise = (cov_noise){0};
  spec.transform = (cov_transform){0};
  spec.errors_name = NULL;
  return spec;
}

/* Fits a process of presence to evenly spaced rows, and gives its gain over their own shares. */
static cov_status judge_shares(const cov_model *m, cov_misfit *found, cov_error *error) {
  size_t n = model_rows(m), count = smaller(n, MOST_TESTED_ROWS), width = model_width(m), shares;
  SCRATCH(scratch);
  size_t *rows = NEW(&scratch, size_t, count);
  double *x = NUMBERS(&scratch, count * width), *y = NUMBERS(&scratch, count), plain, varying;
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++) rows[i] = i * n / count;
  SCOPED(model_release) cov_model *some = NULL;
  TRY(model_subset(m, rows, count, &some, error));
  TRY(weigh_shares(some, &plain, &shares, error));
  if (plain == 0) return COV_OK;
  cov_model_rows(some, x, y, NULL, NULL);
  EACH (i, count) y[i] = y[i] > 0;
  cov_model_spec spec = spec_of_presence(&m->spec, &(cov_hurdle_spec){true});
  spec.rows = (cov_rows){x, y, .count = count};
  spec.solver = NULL, spec.neighbours = spec.rank = 0, spec.tolerance = 0;
  SCOPED(model_release) cov_model *presence = NULL;
  TRY(cov_model_new(&spec, &presence, error));
  TRY(fit_rival(m, presence, &varying, error));
  if (isnan(varying)) return COV_OK;
  double added = (double)cov_model_last_fit(presence)->estimated - (double)shares;
  if (varying - plain <= DECISIVE_GAIN + added) return COV_OK;
  *found = (cov_misfit){false,           true,  m->spec.likelihood.family,
                        varying - plain, count, .varying_zeros = true};
  snprintf(
      found->message, sizeof found->message,
      "excess zeros in some places, so the means may be far off; use zeros={\"hurdle\"}, which "
      "gives presence a process, and whose evidence is higher by %.1f on %zu rows",
      found->gain, count);
  return COV_OK;
}

static cov_status misfit(cov_model *m, cov_misfit *found, cov_error *error) {
  hurdle *own = (hurdle *)m->composite;
  if (!last_fit(m) || model_rows(m) < FEWEST_TESTED_ROWS) return COV_OK;
  if (!own->is_judged) {
    own->misfit = (cov_misfit){0};
    if (!cov_model_part(m, PRESENCE)) TRY(judge_shares(m, &own->misfit, error));
    own->is_judged = true;
  }
  *found = own->misfit;
  return found->excess_zeros ? COV_OK : cov_model_misfit(cov_model_part(m, AMOUNTS), found, error);
}

/* ---- Making one ---- */

static bool is_part(const cov_model *part, const cov_model *m, const char *family) {
  return model_width(part) == model_width(m) && !cov_model_has_hurdle(part) &&
         strcmp(model_family(part)->name, family) == 0;
}

cov_status hurdle_assemble(cov_model *m, cov_model *const parts[2], cov_error *error) {
  if (!cov_model_has_hurdle(m) || !is_part(parts[AMOUNTS], m, model_family(m)->name) ||
      !parts[AMOUNTS]->spec.rows.row_data != !m->spec.rows.row_data ||
      (parts[PRESENCE] && !is_part(parts[PRESENCE], m, cov_family_name(COV_BERNOULLI))))
    return FAIL(error, COV_INVALID, "the models are not the parts of one hurdle");
  TRY(check_parts(m, parts, error));
  TRY(composite_attach(m, &hurdle_ops, sizeof(hurdle), parts, LABELS, parts[PRESENCE] ? 2 : 1,
                       error));
  return sum_fits(m, error);
}

static cov_status copy(const cov_model *m, cov_model *plain, cov_error *error) {
  SCOPED(model_list_release) model_list parts = {0};
  TRY(composite_clone_parts(m, &parts, error));
  return hurdle_assemble(plain, parts.models, error);
}

static void release(cov_model *m) { arena_free(&sum_of(m)->memory); }

static const composite_ops hurdle_ops = {.name = "a hurdle",
                                         .part_name = "of its parts",
                                         .evidence = evidence,
                                         .predictive = hurdle_predictive,
                                         .sample = hurdle_sample,
                                         .fit = fit,
                                         .loo = hurdle_loo,
                                         .cv = hurdle_cv,
                                         .add = add,
                                         .reserve = reserve,
                                         .misfit = misfit,
                                         .last_fit = last_fit,
                                         .remove = remove_rows,
                                         .copy = copy,
                                         .release = release};

cov_status cov_hurdle_new(const cov_model_spec *spec, const cov_hurdle_spec *given,
                          cov_model **model, cov_error *error) {
  if (!given->has_process && (given->kernel || given->mean))
    return FAIL(error, COV_INVALID, "a hurdle's own kernel and mean need `has_process`");
  cov_model_spec whole = *spec, amounts = *spec, presence = spec_of_presence(spec, given);
  cov_family base = spec->likelihood.family;
  TRY(family_with_zeros(base, COV_HURDLE, &whole.likelihood.family, error));
  if (has_own_zeros(cov_family_traits_of(base)))
    TRY(family_with_zeros(base, COV_TRUNCATED, &amounts.likelihood.family, error));
  SCOPED(model_release) cov_model *m = NULL;
  TRY(model_new_with_defaults(&whole, false, &m, error));
  SCRATCH(scratch);
  cov_rows rows[2];
  TRY(divide_rows(spec->rows, model_width(m), 0, &scratch, rows, error));
  amounts.rows = rows[AMOUNTS], presence.rows = rows[PRESENCE];
  if (amounts.rows.count == 0)
    return FAIL(error, COV_INVALID, "a hurdle needs some rows whose y is above 0");
  SCOPED(model_list_release) model_list parts = {0};
  TRY(cov_model_new(&amounts, &parts.models[AMOUNTS], error));
  m->spec.transform.reference = parts.models[AMOUNTS]->spec.transform.reference;
  if (given->has_process) TRY(cov_model_new(&presence, &parts.models[PRESENCE], error));
  TRY(hurdle_assemble(m, parts.models, error));
  *model = m;
  m = NULL;
  return COV_OK;
}
