/* Binding the formulas of warps, scales and stretches to columns and parameters. */
#include "kernel/mapping.h"

#include "base/number.h"
#include "kernel/derived.h"
#include "kernel/levels.h"
#include "kernel/substitute.h"

#include <covary/spelling.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* ---- Names ---- */

static bool is_text(const cov_variable *variables, size_t i) {
  return variables && variables[i].levels;
}

/* The input that x[i] means, or x where there is only one. Only numbers count. */
static size_t by_position(const cov_variable *variables, size_t inputs, const char *name) {
  size_t numbers = 0, found = NO_INPUT;
  bool is_bare = strcmp(name, "x") == 0;
  size_t wanted = is_bare ? 1 : strncmp(name, "x[", 2) == 0 ? strtoul(name + 2, NULL, 10) : 0;
  for (size_t i = 0; i < inputs; i++)
    if (!is_text(variables, i) && ++numbers == wanted) found = i;
  return is_bare && numbers > 1 ? NO_INPUT : found;
}

cov_status mapping_find_input(const cov_variable *variables, size_t inputs, size_t count,
                              const char *name, const char *word, size_t *position,
                              cov_error *error) {
  SCRATCH(scratch);
  const char **known = NEW(&scratch, const char *, count);
  if (!known) return OUT_OF_MEMORY(error);
  size_t named = 0;
  *position = NO_INPUT;
  for (size_t i = 0; variables && i < count; i++) {
    const char *own = variables[i].name;
    if (own) known[named++] = own;
    if (own && (strcmp(own, name) == 0 || (*position == NO_INPUT && !strcasecmp(own, name))))
      *position = i;
  }
  if (*position == NO_INPUT) *position = by_position(variables, inputs, name);
  if (*position == NO_INPUT)
    return FAIL(error, COV_INVALID, "%s: '%.70s' is no input, and is not among its parameters; %s",
                word, name,
                named         ? cov_spelling_hint(name, known, named).text
                : inputs == 1 ? "the input is x"
                              : "the inputs are x[1], x[2] and so on");
  if (!is_text(variables, *position)) return COV_OK;
  return FAIL(error, COV_INVALID, "%s needs numbers, but '%.70s' is text", word, name);
}

static const cov_param *moving_formula(const mapper *m, size_t index) {
  for (const placed_formula *p = m->moving; p; p = p->next)
    if (p->column == index) return &p->formula;
  return NULL;
}

/* A column that moves stands for its own formula, and any other is called #INDEX. */
static cov_status meaning_of(mapper *m, const char *word, view seen, const char *name,
                             cov_arg *meaning) {
  bool sees_covariates = seen.variables && seen.variables == m->variables;
  size_t position;
  TRY(mapping_find_input(seen.variables, seen.count, sees_covariates ? m->cov->width : seen.count,
                         name, word, &position, m->error));
  size_t index = position < seen.count ? seen.columns[position] : position;
  const cov_param *moving = moving_formula(m, index);
  *meaning = (cov_arg){name, {.formula = arena_format(m->table->memory, "`#%zu`", index)}};
  if (moving) meaning->param = *moving;
  return m->table->memory->failed ? OUT_OF_MEMORY(m->error) : COV_OK;
}

/* Rewrites a formula of the inputs that it sees as one of columns. */
static cov_status resolve(mapper *m, const char *word, view seen, const cov_param *given,
                          cov_param *out) {
  SCRATCH(scratch);
  const char **names;
  size_t count;
  TRY(formula_list_variables(given->formula, &scratch, &names, &count, m->error));
  cov_arg *meanings = NEW(&scratch, cov_arg, count);
  if (!meanings) return OUT_OF_MEMORY(m->error);
  for (size_t i = 0; i < count; i++) {
    const cov_param *source = param_source(given, names[i]);
    if (source)
      meanings[i] = (cov_arg){names[i], *source};
    else
      TRY(meaning_of(m, word, seen, names[i], &meanings[i]));
  }
  TRY(params_add_sources(m->table, given, m->error));
  return param_substitute(given->formula, meanings, count, m->table->memory, out, m->error);
}

/* ---- Derivations ---- */

static void add_name(const char **list, size_t *count, const char *name) {
  for (size_t i = 0; i < *count; i++)
    if (strcmp(list[i], name) == 0) return;
  list[(*count)++] = name;
}

/* Compiles formulas of columns as the next derivation, which is yet to get columns of its own. */
static cov_status compile(mapper *m, const char *word, const cov_param *formulas, size_t count,
                          derivation **made, size_t **slots) {
  arena *memory = m->table->memory;
  SCRATCH(scratch);
  size_t room = m->cov->columns + m->table->count;
  row_formulas *f = NEW(memory, row_formulas, 1);
  const char **texts = NEW(&scratch, const char *, count),
             **names = NEW(&scratch, const char *, room);
  const char **sources = NEW(&scratch, const char *, room);
  double *starts = NUMBERS(&scratch, room);
  if (!f || scratch.failed) return OUT_OF_MEMORY(m->error);
  for (; f->outputs < count; f->outputs++) {
    const cov_param *formula = &formulas[f->outputs];
    const char **used;
    size_t used_count;
    texts[f->outputs] = formula->formula;
    TRY(formula_list_variables(formula->formula, &scratch, &used, &used_count, m->error));
    for (size_t i = 0; i < used_count; i++)
      if (param_source(formula, used[i]))
        add_name(sources, &f->params, used[i]);
      else
        add_name(names, &f->inputs, used[i]);
  }
  size_t *from = NEW(memory, size_t, f->inputs);
  *slots = NEW(memory, size_t, f->params);
  if (memory->failed) return OUT_OF_MEMORY(m->error);
  for (size_t i = 0; i < f->inputs; i++) from[i] = strtoul(names[i] + 1, NULL, 10);
  for (size_t k = 0; k < f->params; k++) {
    names[f->inputs + k] = sources[k];
    (*slots)[k] = params_find(m->table, sources[k]);
    starts[k] = m->table->values[(*slots)[k]];
  }
  TRY(row_formulas_compile(f, texts, names, starts, memory, m->error));
  *made = &m->cov->derivations[m->cov->derivation_count++];
  **made = (derivation){
      .name = word, .from = from, .inputs = f->inputs, .first = m->cov->columns, .formulas = f};
  return COV_OK;
}

static cov_status remember(mapper *m, placed_formula **list, placed_formula entry) {
  entry.next = *list;
  *list = arena_copy(m->table->memory, &entry, 1, sizeof entry);
  return *list ? COV_OK : OUT_OF_MEMORY(m->error);
}

cov_status mapping_derive(mapper *m, const cov_kernel *kernel, view seen, view *derived) {
  const cov_arg *given = kernel_formulas(kernel);
  const char *word = kernel_word(kernel);
  arena *memory = m->table->memory;
  cov_param *formulas = NEW(memory, cov_param, given->count);
  size_t *columns = NEW(memory, size_t, given->count), *slots;
  double *sample = NUMBERS(memory, given->count);
  if (memory->failed) return OUT_OF_MEMORY(m->error);
  for (size_t i = 0; i < given->count; i++)
    TRY(resolve(m, word, seen, &given->list[i], &formulas[i]));
  derivation *d;
  TRY(compile(m, word, formulas, given->count, &d, &slots));
  for (; d->outputs < given->count; d->outputs++) {
    size_t i = d->outputs;
    columns[i] = m->cov->columns++;
    sample[i] = 1;
    if (formulas[i].source_count)
      TRY(remember(m, &m->moving, (placed_formula){formulas[i], columns[i]}));
  }
  *derived = (view){columns, given->count, NULL, sample};
  return COV_OK;
}

cov_status mapping_stretch(mapper *m, const cov_kernel *kernel, view seen, size_t first_leaf) {
  placed_formula entry = {.first_leaf = first_leaf, .end_leaf = m->cov->leaf_count};
  bool has_length = false;
  for (size_t i = first_leaf; i < entry.end_leaf; i++) {
    const cov_kernel_def *def = m->cov->leaves[i]->def;
    if (def->form != COV_PROFILE) continue;
    has_length = true;
    if (def->max_inputs != SIZE_MAX)
      return FAIL(m->error, COV_INVALID,
                  "a length can vary only in a kernel that is valid on any number of inputs, such "
                  "as matern32, and %s is not",
                  def->name);
  }
  if (!has_length)
    return FAIL(m->error, COV_INVALID,
                "a length can vary only in a kernel of distance, such as matern32");
  TRY(resolve(m, "stretch", seen, kernel_formulas(kernel)->list, &entry.formula));
  return remember(m, &m->stretches, entry);
}

/* ---- Leaves ---- */

/* The product of the stretches around a leaf. It has no formula if there are none. */
static cov_status find_stretch(mapper *m, const leaf *l, cov_param *product) {
  for (const placed_formula *p = m->stretches; p; p = p->next) {
    if (l->def->form != COV_PROFILE || l->index < p->first_leaf || l->index >= p->end_leaf)
      continue;
    cov_arg factors[] = {{"a", p->formula}, {"b", *product}};
    TRY(param_substitute(product->formula ? "abs(a) * b" : "abs(a)", factors, 2, m->table->memory,
                         product, m->error));
  }
  return COV_OK;
}

/* What a kernel declares of its structure no longer holds of the caller's columns. */
static const cov_kernel_def *without_structure(const cov_kernel_def *def, arena *memory) {
  cov_kernel_def bare = {def->name,       def->summary,
                         def->form,       def->flags & (COV_GIVES_GRADIENT | COV_TAKES_MATRIX),
                         def->params,     def->param_count,
                         def->evaluate,   def->min_inputs,
                         def->max_inputs, def->domain,
                         def->prepare,    def->release,
                         def->work_rows,  def->data};
  return arena_copy(memory, &bare, 1, sizeof bare);
}

static cov_status check_mappable(const mapper *m, const leaf *l) {
  if (is_on_levels(l->def))
    return FAIL(m->error, COV_INVALID, "the levels of %s cannot be a formula with parameters",
                l->label);
  for (size_t i = 0; i < m->cov->leaf_count; i++)
    if (m->cov->leaves[i]->term == l->term && m->cov->leaves[i]->def->flags & COV_MIXES)
      return FAIL(m->error, COV_INVALID,
                  "mix needs the slope of %s, which does not reach through a formula with "
                  "parameters; write the whole kernel with gp.define instead",
                  l->label);
  return COV_OK;
}

static cov_status map_leaf(mapper *m, leaf *l) {
  arena *memory = m->table->memory;
  size_t inputs = l->setup.inputs, count = 0;
  SCRATCH(scratch);
  cov_param *formulas = NEW(&scratch, cov_param, inputs + 1);
  mapping *map = NEW(memory, mapping, 1);
  size_t *output_of = NEW(memory, size_t, inputs), *columns = NEW(memory, size_t, inputs);
  if (!formulas || memory->failed) return OUT_OF_MEMORY(m->error);
  for (size_t i = 0; i < inputs; i++) {
    const cov_param *moving = moving_formula(m, l->columns[i]);
    columns[i] = i;
    output_of[i] = moving ? count : NO_INPUT;
    if (moving) formulas[count++] = *moving;
  }
  TRY(find_stretch(m, l, &formulas[count]));
  *map = (mapping){.def = l->def, .output_of = output_of, .stretch = NO_INPUT, .plain = *l};
  if (formulas[count].formula) map->stretch = count++;
  if (count == 0) return COV_OK;
  TRY(check_mappable(m, l));
  derivation *d;
  TRY(compile(m, map->stretch == NO_INPUT ? "warp" : "stretch", formulas, count, &d, &map->slots));
  d->of_leaf = l;
  m->cov->columns += d->outputs = d->formulas->features;
  map->features = d;
  map->plain.columns = columns;
  l->mapping = map;
  l->def = without_structure(l->def, memory);
  return l->def ? COV_OK : OUT_OF_MEMORY(m->error);
}

cov_status mapping_finish(mapper *m) {
  covariance *cov = m->cov;
  for (const derivation *d = cov->derivations; d < cov->derivations + cov->derivation_count; d++)
    for (size_t i = 0; d->function.call && i < d->inputs; i++)
      if (moving_formula(m, d->from[i]))
        return FAIL(m->error, COV_INVALID,
                    "a %s's function cannot stand inside a warp that has parameters; write it as "
                    "a formula too",
                    d->name);
  for (size_t i = 0; (m->moving || m->stretches) && i < cov->leaf_count; i++)
    TRY(map_leaf(m, cov->leaves[i]));
  return COV_OK;
}

/* ---- Loading ---- */

cov_status mapping_load(const derivation *d, points *to, incoming rows, cov_error *error) {
  const row_formulas *f = d->formulas;
  SCRATCH(scratch);
  const double **in = NEW(&scratch, const double *, d->inputs);
  double **out = NEW(&scratch, double *, f->outputs + f->features);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < d->inputs; i++) in[i] = column(to, d->from[i]) + to->count;
  double **kept = out + (d->of_leaf ? f->outputs : 0);
  for (size_t i = 0; i < d->outputs; i++) kept[i] = column(to, d->first + i) + to->count;
  if (!row_formulas_load(f, in, rows.rows, out)) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < d->outputs; i++) {
    size_t bad = first_not_finite(kept[i], rows.rows);
    if (bad < rows.rows)
      return FAIL(error, COV_INVALID, "%s's formula is %s at row %zu", d->name,
                  not_finite_name(kept[i][bad]), incoming_number(rows, bad));
  }
  return COV_OK;
}

bool leaf_maps_from(const leaf *l, size_t index) {
  const derivation *d = l->mapping ? l->mapping->features : NULL;
  for (size_t i = 0; d && i < d->inputs; i++)
    if (d->from[i] == index) return true;
  return false;
}

bool leaf_has_feature(const leaf *l, size_t index) {
  return l->mapping && index - l->mapping->features->first < l->mapping->features->outputs;
}

bool derivation_depends_on(const derivation *d, size_t index) {
  for (size_t i = 0; i < d->inputs; i++)
    if (d->from[i] == index) return true;
  for (size_t i = 0; d->of_leaf && i < d->of_leaf->setup.inputs; i++)
    if (d->of_leaf->columns[i] == index) return true;
  return false;
}
