/* The observations: room for them, and adding, removing and reading them. */
#include "base/number.h"
#include "model/average.h"
#include "model/functionals.h"
#include "model/online.h"

#include <string.h>

cov_status model_make_room(cov_model *m, size_t room, cov_error *error) {
  if (m->spare && room <= m->plan.room) return COV_OK;
  if (room > INT32_MAX) return FAIL(error, COV_NO_MEMORY, "no memory can hold %zu rows", room);
  SCRATCH(memory);
  points x = points_new(&memory, room, m->columns);
  double *noise = NUMBERS(&memory, x.stride), *spare = NUMBERS(&memory, x.stride);
  bool has_own_noise = m->problem.reweighted && model_family(m)->has_noise;
  double *own_noise = has_own_noise           ? NUMBERS(&memory, x.stride)
                      : m->problem.reweighted ? NULL
                                              : noise;
  vectors weights = {NUMBERS(&memory, x.stride * (1 + m->mean.feature_count)), 1, x.stride};
  if (memory.failed) return OUT_OF_MEMORY(error);
  plan_resize(&m->plan, room);
  x.count = model_rows(m);
  x.functionals = m->problem.x.functionals;
  for (size_t c = 0; x.count && c < m->columns; c++)
    memcpy(column(&x, c), column(&m->problem.x, c), padded(x.count) * sizeof(double));
  arena old = m->row_memory;
  m->row_memory = memory;
  memory = old;
  m->problem.x = x;
  m->problem.noise = noise;
  m->noise = own_noise;
  m->spare = m->posterior.spare = spare;
  m->posterior.weights = weights;
  m->posterior.stage = NOTHING_KNOWN;
  return COV_OK;
}

cov_status cov_model_reserve(cov_model *model, size_t rows, cov_error *error) {
  DELEGATE(model, reserve, error, rows);
  plan *p = &model->plan;
  size_t room = p->room;
  bool reserved = p->reserved;
  TRY(model_reach(model, NOTHING_KNOWN, false, error));
  TRY(model_make_room(model, rows, error));
  online_end(model);
  p->reserved = true;
  p->ranked = false;
  model->posterior.stage = NOTHING_KNOWN;
  cov_status status = plan_rank(p, error);
  if (status == COV_OK) {
    average_detach(model);
    return COV_OK;
  }
  p->reserved = reserved;
  plan_resize(p, room);
  return status;
}

static cov_status check_levels(const cov_model *m, incoming rows, cov_error *error) {
  for (size_t c = 0; c < model_width(m); c++) {
    const cov_variable *variable = &m->spec.variables[c];
    for (size_t row = 0; variable->levels && row < rows.rows; row++) {
      double level = rows.x[row * model_width(m) + c];
      if (!(level >= 1 && level <= (double)variable->level_count && level == floor(level)))
        return FAIL(error, COV_INVALID, "column %zu has levels 1 to %zu, but row %zu holds %g",
                    c + 1, variable->level_count, incoming_number(rows, row), level);
    }
  }
  return COV_OK;
}

/* The kernel would refuse these too, but knows its inputs only by number. */
static cov_status check_latitudes(const cov_model *m, incoming rows, cov_error *error) {
  globe g = m->kernel.globe;
  const char *name = g.present ? m->spec.variables[g.lat].name : NULL;
  for (size_t i = 0; name && i < rows.rows; i++) {
    double lat = rows.x[i * m->kernel.width + g.lat];
    if (fabs(lat) > 90)
      return FAIL(error, COV_INVALID,
                  "a latitude is from -90 to 90 degrees, but row %zu has %s in column '%s'",
                  incoming_number(rows, i), number_exact(lat).text, name);
  }
  return COV_OK;
}

cov_status model_load_points(const cov_model *m, points *set, incoming rows, cov_error *error) {
  if (rows.rows && !rows.x) return FAIL(error, COV_INVALID, "x is null");
  TRY(check_levels(m, rows, error));
  TRY(check_latitudes(m, rows, error));
  TRY(covariance_load(&m->kernel, set, rows, error));
  cov_status status = set->functionals ? model_check_functionals(m, set, rows, error) : COV_OK;
  if (status == COV_OK) status = mean_load(&m->mean, set, rows, error);
  if (status == COV_OK) return COV_OK;
  set->count -= rows.rows;
  points_pad(set, m->kernel.columns);
  return status;
}

static cov_status check_numbers(const double *x, const char *what, incoming rows,
                                cov_error *error) {
  const double safe_to_square = 1e150;
  for (size_t i = 0; i < rows.rows; i++)
    if (!(fabs(x[i]) <= safe_to_square))
      return FAIL(error, COV_INVALID, "%s is %s in row %zu", what,
                  isfinite(x[i]) ? "beyond 1e150" : not_finite_name(x[i]),
                  incoming_number(rows, i));
  return COV_OK;
}

cov_status check_errors(const double *errors, incoming rows, cov_error *error) {
  if (!errors) return COV_OK;
  TRY(check_numbers(errors, "errors", rows, error));
  for (size_t i = 0; i < rows.rows; i++)
    if (errors[i] < 0)
      return FAIL(error, COV_INVALID, "errors cannot be negative, but row %zu has %g",
                  incoming_number(rows, i), errors[i]);
  return COV_OK;
}

/* The rows before `first` are as they were at the last call. */
static void take_note_of_rows(cov_model *m, size_t first) {
  m->spec.rows.count = model_rows(m);
  points_pad(&m->problem.x, m->kernel.columns);
  m->problem.revision++;
  model_show_functionals(m);
  bool alike = !m->problem.reweighted && !m->problem.x.functionals && !m->problem.noise_cov &&
               !m->spec.noise.kernel;
  const double *errors = own_column(m, COLUMN_ERROR);
  if (first > 0) alike &= m->problem.noise_is_uniform || m->problem.noise_column != NO_COLUMN;
  for (size_t i = first; i < model_rows(m); i++) alike &= errors[i] == errors[0];
  m->problem.noise_is_uniform = alike && m->noise_count <= 1;
  m->problem.noise_column = alike && m->noise_count > 1 ? m->noise_column : NO_COLUMN;
  solver *s = solver_of(m);
  s->factored = s->ops && s->ops->inherit ? smaller(s->factored, model_rows(m)) : 0;
  m->plan.ranked = m->plan.settled = false;
  m->posterior.stage = NOTHING_KNOWN;
}

void model_rows_changed(cov_model *m) { take_note_of_rows(m, 0); }

cov_status model_append(cov_model *m, cov_rows rows, cov_error *error) {
  incoming added = {rows.x, rows.count, m->last_number + 1, rows.numbers};
  size_t first = model_rows(m);
  if (rows.count == 0) return COV_OK;
  rows = observed_sort_rows(m, rows);
  TRY(model_admit(m, rows, error));
  if (!rows.y) return FAIL(error, COV_INVALID, "y is null");
  TRY(check_numbers(rows.y, "y", added, error));
  TRY(observed_load(m, rows, error));
  TRY(check_errors(rows.errors, added, error));
  TRY(variant_load(m, rows, added, error));
  TRY(model_extend_functionals(m, rows.functionals, rows.count, error));
  TRY(model_load_points(m, &m->problem.x, added, error));
  for (size_t i = 0; i < rows.count; i++) {
    size_t number = incoming_number(added, i);
    own_column(m, COLUMN_Y)[first + i] = rows.y[i];
    own_column(m, COLUMN_ERROR)[first + i] = rows.errors ? rows.errors[i] : 0;
    own_column(m, COLUMN_NUMBER)[first + i] = (double)number;
    m->last_number = larger(m->last_number, number);
  }
  variant_update(m, first);
  take_note_of_rows(m, first);
  return COV_OK;
}

cov_status cov_model_add(cov_model *model, cov_rows rows, cov_error *error) {
  DELEGATE(model, add, error, rows);
  static const double some = 0;
  size_t before = model_rows(model), after = before + rows.count, last_number = model->last_number;
  if (rows.count == 0) return COV_OK;
  if (model->spec.mean.emulator)
    return FAIL(error, COV_INVALID, "for more observations, calibrate again with all of them");
  rows = observed_sort_rows(model, rows);
  if (model->spec.rows.errors && !rows.errors && !rows.functionals &&
      model->spec.noise.use != COV_NOISE_PRESENT)
    return FAIL(error, COV_INVALID,
                "this model's only noise is its errors, so the new rows need errors too");
  TRY(model_reach(model, NOTHING_KNOWN, false, error));
  bool was_current = online_is_current(model);
  /* Growing the room geometrically keeps the copying to O(n^2) for many rows. */
  size_t room = model->plan.room;
  if (after > room) TRY(model_make_room(model, larger(after, before + before / 8 + 16), error));
  cov_status status = model_append(model, rows, error);
  if (status == COV_OK && before == 0 && rows.functionals) status = model_start(model, error);
  if (status == COV_OK && !(was_current && online_extend(model, before))) {
    status = model_reach(model, NOTHING_KNOWN, true, error);
    if (status == COV_OK) online_restart(model, before, was_current);
  }
  if (status != COV_OK) {
    model->problem.x.count = before;
    model->last_number = last_number;
    model_rows_changed(model);
    if (after > room) plan_resize(&model->plan, room);
    return status;
  }
  if (rows.errors) model->spec.rows.errors = &some;
  if (rows.row_data) model->spec.rows.row_data = &some;
  model_forget_fit(model);
  return COV_OK;
}

/* Moves up the entries that are not marked, and gives the pointer just past them. */
static double *compact(double *to, const double *from, const double *marks, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (marks[i] == 0) *to++ = from[i];
  return to;
}

static void compact_noise_cov(problem *p, const double *marks) {
  size_t size = p->noise_cov_size;
  double *to = p->noise_cov;
  for (size_t i = 0; i < size; i++) {
    if (marks[i] == 0)
      to = compact(to, p->noise_cov + i * size, marks, size);
    else
      p->noise_cov_size--;
  }
}

cov_status cov_model_remove(cov_model *model, const size_t *indices, size_t count,
                            cov_error *error) {
  if (model->composite) TRY(model->composite->ops->remove(model, indices, count, error));
  size_t n = model_rows(model), removed = 0;
  double *marks = memset(model->spare, 0, n * sizeof *marks);
  for (size_t i = 0; i < count; i++) {
    if (indices[i] >= n)
      return FAIL(error, COV_INVALID, "cannot remove row %zu of %zu", indices[i] + 1, n);
    removed += marks[indices[i]] == 0;
    marks[indices[i]] = 1;
  }
  if (removed == 0) return COV_OK;
  /* Givens rotations run far slower than a new factorisation, so they suit only a few rows. */
  solver *s = solver_of(model);
  if (!s->ops || !s->ops->remove_row || removed > 1 + n / 200) s->factored = 0;
  for (size_t i = s->factored; i-- > 0;)
    if (marks[i] != 0) s->ops->remove_row(s, i);
  points *x = &model->problem.x;
  for (size_t c = 0; c < model->columns; c++) compact(column(x, c), column(x, c), marks, n);
  compact_noise_cov(&model->problem, marks);
  model_drop_functionals(model, marks);
  x->count -= removed;
  model_rows_changed(model);
  model_forget_fit(model);
  return COV_OK;
}

void cov_model_rows(const cov_model *model, double *x, double *y, double *errors, size_t *numbers) {
  size_t n = model_rows(model), width = model_width(model);
  for (size_t i = 0; i < n; i++) {
    for (size_t c = 0; x && c < width; c++) x[i * width + c] = column(&model->problem.x, c)[i];
    if (y) y[i] = given_y(model)[i];
    if (errors) errors[i] = model_errors_or_row_data(model)[i];
    if (numbers) numbers[i] = row_number(model, i);
  }
}
