/* A kernel as the text that makes it. */
#include "base/number.h"
#include "kernel/kernel.h"
#include "kernel/params.h"
#include "kernel/prior.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A table under way. Its brace opens with the first entry, so that none means no table. */
typedef struct entries {
  FILE *out;
  const char *opening;
  bool any;
} entries;

static FILE *entry(entries *table, const char *key) {
  fputs(table->any ? ", " : table->opening, table->out);
  table->any = true;
  if (key) fprintf(table->out, "%s=", key);
  return table->out;
}

static void finish(const entries *table) {
  if (table->any) fputc('}', table->out);
}

static void write_number(FILE *out, double value) { fputs(number_exact(value).text, out); }

static void write_string(FILE *out, const char *text) {
  fputc('"', out);
  for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
    if (*c == '"' || *c == '\\')
      fprintf(out, "\\%c", *c);
    else if (*c < ' ')
      fprintf(out, "\\%03d", *c);
    else
      fputc(*c, out);
  }
  fputc('"', out);
}

static void write_prior(FILE *out, cov_prior prior) {
  fprintf(out, "%s(%s", cov_prior_name(prior.kind), number_exact(prior.a).text);
  if (prior_arity(prior.kind) == 2) fprintf(out, ", %s", number_exact(prior.b).text);
  fputc(')', out);
}

static void write_param(FILE *out, const cov_param *param);

static void write_formula(FILE *out, const cov_param *param) {
  fputs("formula(", out);
  write_string(out, param->formula);
  entries sources = {out, ", {"};
  for (size_t i = 0; i < param->source_count; i++)
    write_param(entry(&sources, NULL), &param->sources[i]);
  finish(&sources);
  fputc(')', out);
}

static void write_param(FILE *out, const cov_param *param) {
  if (param->formula) {
    write_formula(out, param);
    return;
  }
  if (param->has_value && param_is_plain(param)) {
    fprintf(out, param->fixed ? "fixed(%s)" : "%s", number_exact(param->value).text);
    return;
  }
  fputs("param{", out);
  entries table = {out, ""};
  if (param->has_value) write_number(entry(&table, NULL), param->value);
  if (param->fixed) fputs("true", entry(&table, "fixed"));
  if (param->has_min) write_number(entry(&table, "min"), param->min);
  if (param->has_max) write_number(entry(&table, "max"), param->max);
  if (param->prior.kind) write_prior(entry(&table, "prior"), param->prior);
  if (param->name) write_string(entry(&table, "name"), param->name);
  fputc('}', out);
}

static void write_arg(FILE *out, const cov_arg *arg) {
  entries list = {out, "{"};
  if (!arg->list) write_param(out, &arg->param);
  for (size_t i = 0; arg->list && i < arg->count; i++)
    write_param(entry(&list, NULL), &arg->list[i]);
  finish(&list);
}

static void write_dims(FILE *out, const cov_kernel_spec *spec) {
  entries list = {out, "{"};
  for (size_t i = 0; i < spec->dim_count; i++) {
    if (spec->dims[i].name)
      write_string(entry(&list, NULL), spec->dims[i].name);
    else
      fprintf(entry(&list, NULL), "%zu", spec->dims[i].index + 1);
  }
  finish(&list);
}

static void write_matrix(FILE *out, const double *matrix, size_t size) {
  entries rows = {out, "{"};
  for (size_t i = 0; i < size; i++) {
    entries row = {entry(&rows, NULL), "{"};
    for (size_t j = 0; j < size; j++) write_number(entry(&row, NULL), matrix[i * size + j]);
    finish(&row);
  }
  finish(&rows);
}

static void write_spec(entries table, const cov_kernel *kernel, bool whole) {
  const cov_kernel_spec *spec = &kernel->spec;
  const cov_param_def *def;
  for (size_t i = 0; (def = kernel_arg_def(kernel, i)); i++) {
    const cov_arg *arg = kernel_arg(kernel, def->name);
    if (arg && is_angle(def) && (!whole || (!arg->param.has_value && param_is_plain(&arg->param))))
      fputs("true", entry(&table, "rotate"));
    else if (arg && (whole || def->flags & COV_SETTING))
      write_arg(entry(&table, def->name), arg);
  }
  if (spec->ard) fputs("true", entry(&table, "ard"));
  if (spec->matrix && whole) write_matrix(entry(&table, "matrix"), spec->matrix, spec->matrix_size);
  if (spec->dims) write_dims(entry(&table, "dims"), spec);
  if (spec->name) write_string(entry(&table, "name"), spec->name);
  finish(&table);
}

static void write_kernel(FILE *out, const cov_kernel *kernel, bool whole);

static void write_parts(FILE *out, const cov_kernel *kernel, const char *between, bool whole) {
  for (size_t i = 0; i < kernel->part_count; i++) {
    bool bracketed = kernel->kind == COV_KERNEL_PRODUCT && kernel->parts[i]->kind == COV_KERNEL_SUM;
    fprintf(out, "%s%s", i ? between : "", bracketed ? "(" : "");
    write_kernel(out, kernel->parts[i], whole);
    if (bracketed) fputc(')', out);
  }
}

static void write_terms(FILE *out, const cov_kernel *kernel) {
  const cov_arg *terms = kernel_arg(kernel, TERMS_ARG), *knots = kernel_arg(kernel, KNOTS_ARG);
  entries table = {out, "{"};
  entries list = {entry(&table, kernel->kind == COV_KERNEL_SCALE ? "variance" : "length"), "{"};
  for (size_t i = 0; i < terms->count; i++)
    write_string(entry(&list, NULL), terms->list[i].formula);
  finish(&list);
  if (knots) write_number(entry(&table, "knots"), knots->param.value);
  if (kernel->spec.name) write_string(entry(&table, "name"), kernel->spec.name);
  finish(&table);
}

/* An outline leaves out a formula that would drown the rest. */
static void write_formulas(FILE *out, const cov_arg *formulas, bool whole) {
  enum { LONGEST_IN_OUTLINE = 60 };
  entries list = {out, "{"};
  for (const cov_param *f = formulas->list; f < formulas->list + formulas->count; f++) {
    if (formulas->count > 1) entry(&list, NULL);
    if (whole && f->source_count)
      write_formula(out, f);
    else if (whole || strlen(f->formula) <= LONGEST_IN_OUTLINE)
      write_string(out, f->formula);
    else
      fputs("<formula>", out);
  }
  finish(&list);
}

static void write_kernel(FILE *out, const cov_kernel *kernel, bool whole) {
  switch (kernel->kind) {
  case COV_KERNEL_LEAF:
    fputs(kernel->def->name, out);
    write_spec((entries){out, "{"}, kernel, whole);
    break;
  case COV_KERNEL_SUM: write_parts(out, kernel, " + ", whole); break;
  case COV_KERNEL_PRODUCT: write_parts(out, kernel, " * ", whole); break;
  case COV_KERNEL_WARP:
  case COV_KERNEL_SCALE:
  case COV_KERNEL_STRETCH:
    fprintf(out, "%s(", kernel_word(kernel));
    write_parts(out, kernel, "", whole);
    fputs(kernel->function.call ? ", <function>" : ", ", out);
    if (kernel_has_terms(kernel)) write_terms(out, kernel);
    if (kernel_formulas(kernel)) write_formulas(out, kernel_formulas(kernel), whole);
    fputc(')', out);
    break;
  case COV_KERNEL_CHANGEPOINT:
    fputs("changepoint(", out);
    write_parts(out, kernel, ", ", whole);
    write_spec((entries){out, ", {"}, kernel, whole);
    fputc(')', out);
  }
}

static char *text_of(const cov_kernel *kernel, bool whole) {
  char *text = NULL;
  size_t length = 0;
  FILE *out = open_memstream(&text, &length);
  if (!out) return NULL;
  write_kernel(out, kernel, whole);
  bool failed = ferror(out);
  if (fclose(out) == 0 && !failed) return text;
  free(text);
  return NULL;
}

char *cov_kernel_text(const cov_kernel *kernel) { return text_of(kernel, true); }

char *cov_kernel_outline(const cov_kernel *kernel) { return text_of(kernel, false); }
