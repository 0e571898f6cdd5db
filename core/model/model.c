/* Making, copying and freeing models, and their parameters. */
#include "model/model.h"
#include "model/functionals.h"

#include "base/matrix.h"
#include "base/parallel.h"
#include "kernel/centres.h"
#include "kernel/levels.h"
#include "kernel/nonstationary.h"
#include "kernel/sources.h"
#include "model/average.h"
#include "model/online.h"

#include <string.h>

static cov_variable *copy_variables(const cov_model_spec *spec, arena *memory) {
  size_t width = spec->inputs + spec->covariates;
  cov_variable *copies = NEW(memory, cov_variable, width);
  for (size_t i = 0; copies && spec->variables && i < width; i++) {
    cov_variable from = spec->variables[i];
    const char **levels = arena_copy(memory, from.levels, from.level_count, sizeof *levels);
    for (size_t k = 0; levels && k < from.level_count; k++)
      levels[k] = arena_string(memory, levels[k]);
    copies[i] = (cov_variable){arena_string(memory, from.name), from.is_date, levels,
                               levels ? from.level_count : 0};
  }
  return copies;
}

static void copy_mean(cov_mean *own, arena *memory) {
  cov_term *terms = arena_copy(memory, own->terms, own->term_count, sizeof *terms);
  cov_arg *args = arena_copy(memory, own->params, own->param_count, sizeof *args);
  own->terms = terms;
  own->params = args;
  own->by = arena_string(memory, own->by);
  own->only = arena_string(memory, own->only);
  if (own->emulator) cov_model_retain((cov_model *)own->emulator);
  if (!terms) own->term_count = 0;
  if (!args) own->param_count = 0;
  for (size_t i = 0; i < own->term_count; i++) {
    if (terms[i].formula) cov_formula_retain(terms[i].formula);
    terms[i].column = arena_string(memory, terms[i].column);
  }
  for (size_t i = 0; args && i < own->param_count; i++) {
    args[i].name = arena_string(memory, args[i].name);
    args[i].param = param_copy(args[i].param, memory);
  }
}

static cov_status copy_spec(cov_model *m, const cov_model_spec *spec, cov_error *error) {
  static const double some = 0;
  arena *memory = &m->memory;
  cov_model_spec *own = &m->spec;
  *own = *spec;
  cov_kernel_retain(own->kernel);
  if (own->noise.kernel) cov_kernel_retain(own->noise.kernel);
  copy_mean(&own->mean, memory);
  own->variables = copy_variables(spec, memory);
  own->y_name = arena_string(memory, spec->y_name);
  own->errors_name = arena_string(memory, spec->errors_name);
  own->crs = arena_string(memory, spec->crs);
  own->solver = arena_string(memory, spec->solver);
  own->rows = (cov_rows){.errors = spec->rows.errors ? &some : NULL,
                         .row_data = spec->rows.row_data ? &some : NULL,
                         .censored = spec->rows.censored ? &some : NULL};
  own->noise.by = arena_string(memory, spec->noise.by);
  own->noise.variance = param_copy(spec->noise.variance, memory);
  size_t size = spec->noise.covariance ? spec->rows.count : 0;
  m->problem.noise_cov = arena_copy(memory, spec->noise.covariance, size * size, sizeof(double));
  m->problem.noise_cov_size = size;
  own->noise.covariance = m->problem.noise_cov;
  if (memory->failed) return OUT_OF_MEMORY(error);
  matrix_mirror(m->problem.noise_cov, size);
  if (!spec->mean.emulator) return COV_OK;
  m->problem.noise_cov_size = spec->rows.count;
  m->problem.noise_cov = arena_alloc(memory, spec->rows.count, spec->rows.count * sizeof(double));
  return memory->failed ? OUT_OF_MEMORY(error) : COV_OK;
}

static cov_status bind_noise(cov_model *m, cov_error *error) {
  cov_noise *noise = &m->spec.noise;
  if (noise->use == COV_NOISE_BY_DEFAULT) {
    bool asked = noise->by || noise->kernel || noise->variance.has_value || noise->variance.formula;
    bool otherwise_given = m->spec.rows.errors || noise->covariance || !model_family(m)->has_noise;
    noise->use = asked || !otherwise_given ? COV_NOISE_PRESENT : COV_NOISE_ABSENT;
  }
  m->noise_column = NO_COLUMN;
  if (noise->use != COV_NOISE_PRESENT) return COV_OK;
  const cov_variable *by = NULL;
  if (noise->by) {
    TRY(find_column(&m->spec, noise->by, "the noise", &m->noise_column, error));
    by = &m->spec.variables[m->noise_column];
    if (!by->levels)
      return FAIL(error, COV_INVALID, "noise by '%s' needs a column with levels", noise->by);
  }
  m->noise_count = by ? by->level_count : 1;
  m->noise_slots = NEW(&m->memory, size_t, m->noise_count);
  if (!m->noise_slots) return OUT_OF_MEMORY(error);
  const char *base = noise->variance.name ? noise->variance.name : "noise";
  for (size_t i = 0; i < m->noise_count; i++) {
    const char *name = by ? arena_format(&m->memory, "%s[%s]", base, by->levels[i]) : base;
    TRY(params_add(&m->params, name, &noise->variance, &variance_def, &m->noise_slots[i], error));
  }
  return COV_OK;
}

static cov_status assemble(cov_model *m, const cov_model_spec *spec, cov_error *error) {
  TRY(copy_spec(m, spec, error));
  m->params.memory = &m->memory;
  cov_points sample = {spec->rows.x, spec->rows.x ? spec->rows.count : 0, spec->inputs,
                       m->spec.variables, spec->metric};
  cov_kernel *settled;
  SCOPED(kernel_release) cov_kernel *with_formulas = NULL;
  TRY(nonstationary_settle(spec->kernel, sample, model_width(m), &with_formulas, error));
  SCOPED(kernel_release) cov_kernel *centred = NULL;
  TRY(centres_settle(with_formulas, sample, model_width(m), &centred, error));
  TRY(levels_settle(centred, sample, model_width(m), &settled, error));
  cov_kernel_free((cov_kernel *)m->spec.kernel);
  m->spec.kernel = settled;
  TRY(covariance_bind(&m->kernel, settled, sample, model_width(m), &m->params, error));
  TRY(plan_start(&m->plan, &m->problem, spec->solver, error));
  TRY(observed_start(m, error));
  TRY(model_admit(m, observed_sort_rows(m, spec->rows), error));
  TRY(bind_noise(m, error));
  TRY(observed_bind_params(m, error));
  TRY(mean_bind(&m->mean, &m->spec, &m->kernel, &m->params, error));
  m->columns = m->mean.end + OWN_COLUMNS;
  observed_bind_columns(m);
  TRY(variant_bind(m, spec->rows, error));
  params_pair_sources(&m->params);
  m->problem.key_columns = m->mean.end + COLUMN_NUMBER;
  m->problem.y_column = m->mean.end + COLUMN_Y;
  m->problem.error_column = m->mean.end + COLUMN_ERROR;
  m->problem.known_column = m->mean.known;
  m->problem.workers = kernel_workers_new(&m->memory, &m->kernel, threads_available());
  m->chosen = NEW(&m->memory, bool, m->params.count);
  m->posterior.triangle = NUMBERS(&m->memory, m->mean.feature_count * m->mean.feature_count);
  m->posterior.beta = NUMBERS(&m->memory, m->mean.feature_count);
  if (m->memory.failed) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < m->params.count; i++) m->chosen[i] = m->params.list[i].spec.has_value;
  m->params_stale = true;
  m->problem.neighbours = spec->neighbours;
  m->problem.rank = spec->rank;
  m->problem.tolerance = spec->tolerance;
  return model_make_room(m, spec->rows.count, error);
}

static cov_status create(const cov_model_spec *spec, cov_model **model, cov_error *error) {
  if (spec->inputs > COV_MOST_INPUTS || spec->covariates > COV_MOST_INPUTS)
    return FAIL(error, COV_INVALID, "a model can have at most %d inputs", COV_MOST_INPUTS);
  arena memory = {0};
  *model = NEW(&memory, cov_model, 1);
  if (!*model) return OUT_OF_MEMORY(error);
  (*model)->memory = memory;
  pthread_mutex_init(&(*model)->lock, NULL);
  return assemble(*model, spec, error);
}

cov_status model_new(const cov_model_spec *spec, bool planned, cov_model **model,
                     cov_error *error) {
  SCOPED(model_release) cov_model *made = NULL;
  TRY(create(spec, &made, error));
  if (spec->noise.covariance)
    TRY(matrix_check_covariance(spec->noise.covariance, spec->rows.count, "noise_cov", error));
  TRY(model_append(made, spec->rows, error));
  TRY(model_start(made, error));
  TRY(model_reach(made, NOTHING_KNOWN, false, error));
  if (planned) TRY(plan_rank(&made->plan, error));
  *model = made;
  made = NULL;
  return COV_OK;
}

cov_model *cov_model_retain(cov_model *model) {
  model->sharers++;
  return model;
}

void cov_model_free(cov_model *model) {
  if (!model || model->sharers-- > 0) return;
  composite_detach(model);
  online_end(model);
  model_forget_fit(model);
  covariance_release(&model->kernel);
  cov_kernel_free((cov_kernel *)model->spec.kernel);
  cov_kernel_free((cov_kernel *)model->spec.noise.kernel);
  cov_model_free((cov_model *)model->spec.mean.emulator);
  noise_process_release(&model->variant.process);
  for (size_t i = 0; i < model->spec.mean.term_count; i++)
    cov_formula_free((cov_formula *)model->spec.mean.terms[i].formula);
  plan_free(&model->plan);
  const inference_ops *method = model->posterior.method;
  if (method && method->release) method->release(&model->posterior);
  pthread_mutex_destroy(&model->lock);
  arena_free(&model->functional_memory);
  arena_free(&model->row_memory);
  arena_free(&model->memory);
}

void model_release(cov_model **model) { cov_model_free(*model); }

/* Rows added after the model was made are independent of all others. */
static double *noise_cov_of(const cov_model *m, const size_t *rows, size_t count, arena *memory) {
  size_t size = m->problem.noise_cov_size;
  double *matrix = NUMBERS(memory, count * count);
  for (size_t i = 0; matrix && i < count; i++)
    for (size_t j = 0; j < count; j++) {
      size_t row = rows ? rows[i] : i, other = rows ? rows[j] : j;
      if (row < size && other < size)
        matrix[i * count + j] = m->problem.noise_cov[row * size + other];
    }
  return matrix;
}

/* The columns are copied and not computed again, so that none of the caller's functions runs
 * for each row. */
static cov_status derive(const cov_model *m, cov_model_spec spec, const size_t *rows, size_t count,
                         cov_model **subset, cov_error *error) {
  SCRATCH(scratch);
  double *first = NUMBERS(&scratch, model_width(m));
  if (spec.noise.covariance) spec.noise.covariance = noise_cov_of(m, rows, count, &scratch);
  if (scratch.failed) return OUT_OF_MEMORY(error);
  for (size_t c = 0; count && c < model_width(m); c++) first[c] = column(&m->problem.x, c)[0];
  spec.rows.x = first;
  spec.rows.count = count;
  const solver_ops *asked = asked_solver(m);
  /* A solver that suits all the rows, as that for grids may, need not suit a part of them. */
  if (count < model_rows(m) && !asked->approximate && !m->plan.tolerant && !spec.neighbours &&
      !(asked->distributed && count > asked->fewest_rows))
    spec.solver = NULL;

  SCOPED(model_release) cov_model *made = NULL;
  TRY(create(&spec, &made, error));
  if (made->columns != m->columns)
    return FAIL(error, COV_INVALID, "warp's function changed the number of its results");
  points *x = &made->problem.x;
  for (size_t c = 0; c < m->columns; c++)
    for (size_t i = 0; i < count; i++)
      column(x, c)[i] = column(&m->problem.x, c)[rows ? rows[i] : i];
  TRY(model_pick_functionals(made, m, rows, count, error));
  x->count = count;
  model_rows_changed(made);
  made->last_number = m->last_number;
  made->variant.process = noise_process_retain(m->variant.process);
  memcpy(made->mean.values, m->mean.values, spec.mean.param_count * sizeof(double));
  for (size_t i = 0; i < m->params.count; i++) {
    bool same_list = made->params.count == m->params.count;
    size_t index = same_list ? i : params_find(&made->params, m->params.list[i].name);
    made->params.values[index] = m->params.values[i];
    made->chosen[index] = m->chosen[i];
  }
  *subset = made;
  made = NULL;
  return COV_OK;
}

cov_status model_subset(const cov_model *m, const size_t *rows, size_t count, cov_model **subset,
                        cov_error *error) {
  return derive(m, m->spec, rows, count, subset, error);
}

cov_status model_proxy(const cov_model *m, const size_t *rows, size_t count, size_t neighbours,
                       cov_model **subset, cov_error *error) {
  cov_model_spec spec = m->spec;
  spec.neighbours = neighbours;
  spec.tolerance = 0;
  spec.solver = "vecchia";
  return derive(m, spec, rows, count, subset, error);
}

cov_status model_noisy_subset(const cov_model *m, const size_t *rows, size_t count,
                              cov_model **subset, cov_error *error) {
  cov_model_spec spec = m->spec;
  spec.noise.use = COV_NOISE_PRESENT;
  return derive(m, spec, rows, count, subset, error);
}

cov_status model_with_family(const cov_model *m, cov_family family, const size_t *rows,
                             size_t count, cov_model **subset, cov_error *error) {
  cov_model_spec spec = m->spec;
  if (family != spec.likelihood.family) spec.likelihood = (cov_likelihood){family};
  return derive(m, spec, rows, count, subset, error);
}

cov_status cov_model_clone(const cov_model *model, cov_model **clone, cov_error *error) {
  SCOPED(model_release) cov_model *made = NULL;
  TRY(model_at_values(model, model->params.values, &made, error));
  TRY(average_copy(model, made, error));
  if (model->composite) TRY(model->composite->ops->copy(model, made, error));
  *clone = made;
  made = NULL;
  return COV_OK;
}

const cov_model_spec *cov_model_spec_of(const cov_model *model) { return &model->spec; }

/* Stops an attempt to solve once it is clear which solver will do the work. One that may decline
 * does so early, and so is taken to accept when it has done about a second's work. */
static bool is_undecided(void *context, const cov_progress *progress) {
  (void)progress;
  const double most_cost = 5e8;
  const solver *trying = ((const plan *)context)->current;
  if (trying->ops->never_declines) return false;
  return !trying->ops->cost_so_far || trying->ops->cost_so_far(trying) < most_cost;
}

const char *cov_model_solver(cov_model *model, const char **reason) {
  if (model->composite && model->composite->count) model = model->composite->parts[0];
  plan *p = &model->plan;
  /* Whether a solver accepts these values shows only by trying. After a failure, the last one tried
   * is reported. */
  if (model_reach(model, NOTHING_KNOWN, false, NULL) == COV_OK && plan_rank(p, NULL) == COV_OK &&
      !p->settled && !p->current->ops->never_declines) {
    cov_monitor callers = model->problem.monitor;
    bool announced = p->announced;
    model->problem.monitor = (cov_monitor){is_undecided, p};
    model_reach(model, EVIDENCE_KNOWN, true, NULL);
    model->problem.monitor = callers;
    p->announced = announced;
  }
  if (reason) *reason = p->current->ops ? plan_explain(p) : "no solver applies";
  return p->current->ops ? p->current->ops->name : "none";
}

bool cov_model_is_approximate(const cov_model *model) {
  const solver_ops *current = solver_of(model)->ops;
  return (current ? current : asked_solver(model))->approximate;
}

size_t cov_model_bytes(const cov_model *model) {
  const latent_posterior *p = &model->posterior;
  size_t inferred = p->method->bytes ? p->method->bytes(p) : 0;
  return composite_bytes(model) + average_bytes(model) + model->memory.bytes +
         model->row_memory.bytes + model->functional_memory.bytes + plan_bytes(&model->plan) +
         online_bytes(model) + inferred;
}

void cov_model_monitor(cov_model *model, cov_monitor monitor) {
  composite_monitor(model, monitor);
  model->problem.monitor = monitor;
}

size_t cov_model_param_count(const cov_model *model) {
  return model->composite ? model->composite->param_count : model->params.count;
}

cov_param_info cov_model_param(const cov_model *model, size_t index) {
  if (model->composite) return composite_param(model, index);
  if (index >= model->params.count) return (cov_param_info){.value = NAN};
  const parameter *param = &model->params.list[index];
  cov_param spec = param->spec;
  if (param->derived)
    spec = (cov_param){.fixed = true,
                       .formula = spec.formula,
                       .sources = spec.sources,
                       .source_count = spec.source_count};
  return (cov_param_info){param->name, model->params.values[index], spec, param->def.role,
                          param->implied};
}

size_t cov_model_find_param(const cov_model *model, const char *name) {
  if (model->composite) return composite_find_param(model, name);
  return params_find(&model->params, name);
}

void model_set_values(cov_model *m, const double *values) {
  memmove(m->params.values, values, m->params.count * sizeof *values);
  params_derive(&m->params, m->params.values);
  m->params_stale = true;
  /* A factor that could be extended made its solver look cheap, so the ranking is now void. */
  if (m->plan.carried) m->plan.ranked = false;
  m->plan.settled = false;
  m->plan.current->factored = 0;
  if (m->posterior.stage > FEATURES_CHOSEN) m->posterior.stage = FEATURES_CHOSEN;
}

cov_model *model_freeze(cov_model *m) {
  m->problem.frozen = true;
  return m;
}

void model_thaw(cov_model **frozen) {
  cov_model *m = *frozen;
  m->problem.frozen = false;
  if (solver_of(m)->outdated) model_set_values(m, m->params.values);
}

/* A derived parameter may be given its old value or its new one, so that all can be copied. */
static cov_status check_derived(const params *table, const size_t *indices, const double *values,
                                size_t count, cov_error *error) {
  SCRATCH(scratch);
  double *next = arena_copy(&scratch, table->values, table->count, sizeof *next);
  if (!next) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < count; i++) next[indices[i]] = values[i];
  TRY(params_check_derived(table, next, error));
  params_derive(table, next);
  for (size_t i = 0; i < count; i++) {
    const parameter *param = &table->list[indices[i]];
    if (param->derived && values[i] != next[indices[i]] && values[i] != table->values[indices[i]])
      return FAIL(error, COV_INVALID, "%s is %.80s, so set the parameters in that", param->name,
                  param->spec.formula);
  }
  return COV_OK;
}

cov_status cov_model_set(cov_model *model, const size_t *indices, const double *values,
                         size_t count, cov_error *error) {
  if (model->composite) return composite_set(model, indices, values, count, error);
  for (size_t i = 0; i < count; i++) {
    if (indices[i] >= model->params.count)
      return FAIL(error, COV_INVALID, "there is no parameter at index %zu", indices[i]);
    const parameter *param = &model->params.list[indices[i]];
    cov_param settable = variant_settable(model, indices[i]);
    if (!param->derived)
      TRY(param_check_value(param->name, &settable, &param->def, values[i], error));
  }
  if (model->params.has_derived) TRY(check_derived(&model->params, indices, values, count, error));
  for (size_t i = 0; i < count; i++) {
    model->params.values[indices[i]] = values[i];
    model->chosen[indices[i]] = true;
    size_t partner = model->params.list[indices[i]].partner;
    if (partner != NO_PARAM) model->chosen[partner] = true;
    if (model->params.list[indices[i]].spec.fixed) model->plan.ranked = false;
  }
  model_set_values(model, model->params.values);
  model_forget_fit(model);
  return COV_OK;
}

cov_status cov_model_kernel(const cov_model *model, cov_kernel **kernel, cov_error *error) {
  REFUSE_COMPOSITE(model, "a kernel with its values", error);
  return covariance_to_kernel(&model->kernel, model->spec.kernel, kernel, error);
}

size_t cov_model_component_count(const cov_model *model) { return model->kernel.term_count; }

const char *cov_model_label(const cov_model *model, size_t index, size_t *component) {
  if (index >= model->kernel.leaf_count) return NULL;
  *component = model->kernel.leaves[index]->term + 1;
  return model->kernel.leaves[index]->label;
}
