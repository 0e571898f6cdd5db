#include "model/functionals.h"

#include <covary/system.h>
#include <gsl/gsl_cblas.h>
#include <string.h>

/* ---- Keeping them ---- */

/* All the partials go in one allocation, and so do all the corners. */
static cov_status keep(cov_model *m, cov_functional *list, size_t count, arena *memory,
                       cov_error *error) {
  size_t inputs = m->spec.inputs, partial_total = 0, box_total = 0;
  for (size_t i = 0; list && i < count; i++) {
    partial_total += list[i].partials ? list[i].count : 0;
    box_total += list[i].to != NULL;
  }
  cov_partial *partials = NEW(memory, cov_partial, partial_total);
  double *corners = NUMBERS(memory, box_total * inputs);
  if (!list || memory->failed) return OUT_OF_MEMORY(error);
  for (cov_functional *f = list; f < list + count; f++) {
    if (f->partials) {
      f->partials = memcpy(partials, f->partials, f->count * sizeof *partials);
      partials += f->count;
    }
    if (f->to) {
      f->to = memcpy(corners, f->to, inputs * sizeof *corners);
      corners += inputs;
    }
  }
  arena old = m->functional_memory;
  m->functional_memory = *memory;
  *memory = old;
  m->problem.x.functionals = m->functionals = list;
  return COV_OK;
}

cov_status model_extend_functionals(cov_model *m, const cov_functional *added, size_t count,
                                    cov_error *error) {
  size_t before = model_rows(m);
  if (!added && !m->problem.x.functionals) {
    m->functionals = NULL;
    return COV_OK;
  }
  SCRATCH(memory);
  cov_functional *list = NEW(&memory, cov_functional, before + count);
  for (size_t i = 0; list && i < before; i++) list[i] = *functional_at(&m->problem.x, i);
  if (list && added) memcpy(list + before, added, count * sizeof *list);
  return keep(m, list, before + count, &memory, error);
}

cov_status model_pick_functionals(cov_model *m, const cov_model *from, const size_t *rows,
                                  size_t count, cov_error *error) {
  if (!from->problem.x.functionals) return COV_OK;
  SCRATCH(memory);
  cov_functional *list = NEW(&memory, cov_functional, count);
  for (size_t i = 0; list && i < count; i++) list[i] = from->functionals[rows ? rows[i] : i];
  return keep(m, list, count, &memory, error);
}

void model_drop_functionals(cov_model *m, const double *marks) {
  for (size_t i = 0, kept = 0; m->functionals && i < model_rows(m); i++)
    if (marks[i] == 0) m->functionals[kept++] = m->functionals[i];
}

void model_show_functionals(cov_model *m) {
  m->problem.x.functionals = NULL;
  for (size_t i = 0; m->functionals && i < model_rows(m); i++)
    if (!cov_functional_is_value(&m->functionals[i])) m->problem.x.functionals = m->functionals;
}

const cov_functional *cov_model_functionals(const cov_model *model) {
  return model->problem.x.functionals;
}

uint64_t model_hash_functionals(const cov_model *m, uint64_t hash) {
  for (size_t i = 0; m->problem.x.functionals && i < model_rows(m); i++) {
    const cov_functional *f = &m->functionals[i];
    hash = hash_bytes(hash, &f->count, sizeof f->count);
    hash = hash_text(hash, f->average ? "average" : "whole");
    hash = hash_text(hash, f->noisy ? "noisy" : "exact");
    if (f->to) hash = hash_numbers(hash, f->to, m->spec.inputs);
    for (const cov_partial *p = f->partials; p && p < f->partials + f->count; p++) {
      hash = hash_numbers(hash, &p->weight, 1);
      hash = hash_bytes(hash, &p->potential, sizeof p->potential);
      hash = hash_bytes(hash, p->inputs, p->order * sizeof *p->inputs);
    }
  }
  return hash;
}

static bool moves_along(const points *set, size_t row, size_t input) {
  const cov_functional *f = functional_at(set, row);
  bool moves = row_width(set, row, input) != 0;
  for (size_t k = 0; k < f->count; k++)
    for (size_t i = 0; i < f->partials[k].order; i++) moves |= f->partials[k].inputs[i] == input;
  return moves;
}

cov_status model_check_functionals(const cov_model *m, const points *set, incoming rows,
                                   cov_error *error) {
  TRY(functionals_check(&m->kernel, set, rows, error));
  bool shaped_mean =
      m->mean.feature_count > 1 || m->spec.mean.curve.call || m->spec.mean.coefficient_count;
  for (size_t row = set->count - rows.rows; row < set->count; row++) {
    for (size_t c = 0; c < m->spec.inputs; c++)
      if (m->spec.variables[c].levels && moves_along(set, row, c))
        return FAIL(error, COV_INVALID,
                    "input %zu is text, so there is no slope or integral along it", c + 1);
    const cov_functional *f = functional_at(set, row);
    for (size_t k = 0; shaped_mean && k < f->count; k++)
      if (f->partials[k].potential)
        return FAIL(
            error, COV_INVALID,
            "a vector potential has no trend; for a uniform flow, add linear to the kernel");
  }
  return COV_OK;
}

double model_level_residuals(const cov_model *m, double *residuals) {
  const double bends = 4;
  const points *x = &m->problem.x;
  double rates[COV_MOST_INPUTS], noisy_squares = 0, noisy = 0;
  for (size_t c = 0; c < m->spec.inputs; c++) {
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < x->count; i++) {
      low = fmin(low, column(x, c)[i]);
      high = fmax(high, column(x, c)[i]);
    }
    rates[c] = high > low ? bends / (high - low) : 1;
  }
  for (size_t i = 0; i < x->count; i++) {
    const cov_functional *f = functional_at(x, i);
    double gain = 0;
    for (size_t k = 0; k < partial_count(f); k++) {
      cov_partial p = partial_at(f, k);
      for (size_t n = 0; n < p.order; n++) p.weight *= rates[p.inputs[n]];
      gain = hypot(gain, p.weight * row_size(x, i, m->spec.inputs));
    }
    if (gain > 0) residuals[i] /= gain;
    if (noise_slot(m, x, i) == NO_PARAM) continue;
    noisy_squares += square(gain);
    noisy++;
  }
  return noisy_squares > 0 ? noisy_squares / noisy : 1;
}

/* ---- Prediction ---- */

cov_status model_admit_query(const cov_model *m, cov_query query, cov_error *error) {
  if (!query.functionals || query.latent || query.component ||
      (model_family(m)->gaussian && !m->spec.transform.kind))
    return COV_OK;
  return FAIL(
      error, COV_INVALID,
      "with a %s, slopes and integrals are those of the latent function: ask for latent = true",
      m->spec.transform.kind ? "transform" : "likelihood");
}

/* The fast solvers' own predictions rest on their structure, but each can whiten a vector. */
cov_status model_cross_given(const cov_model *m, const cross_request *r, size_t first, vectors c,
                             cov_error *error) {
  size_t n = model_rows(m);
  for (size_t i = 0; i < c.count; i++)
    for (size_t k = 0; k < r->weights.count; k++)
      r->products[(first + i) * r->weights.count + k] =
          dot(vector_at(c, i), vector_at(r->weights, k), n);
  if (!r->explained) return COV_OK;
  pthread_mutex_lock((pthread_mutex_t *)&m->lock);
  cov_status status = solver_of(m)->ops->whiten(solver_of(m), c, NULL, error);
  pthread_mutex_unlock((pthread_mutex_t *)&m->lock);
  TRY(status);
  for (size_t i = 0; i < c.count; i++)
    r->explained[first + i] = dot(vector_at(c, i), vector_at(c, i), n);
  if (r->posterior.data)
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, (int)c.count, (int)n, -1, c.data,
                (int)c.stride, 1, r->posterior.data, (int)r->posterior.stride);
  return COV_OK;
}

cov_status model_cross_functionals(const cov_model *m, const cross_request *r, cov_error *error) {
  const solver *s = solver_of(m);
  if (s->ops->approximate)
    return FAIL(error, COV_INVALID,
                "the %s solver predicts only values; slopes and integrals need an exact solver, so "
                "make the model with solver=\"auto\"",
                s->ops->name);
  TRY(functionals_admit(r->workers, r->terms, r->at, error));
  cov_status status = plan_cross_functionals(&m->plan, r, error);
  if (status != COV_DECLINED) return status;
  size_t count = r->at->count, stride = m->posterior.weights.stride;
  size_t at_once = r->posterior.data ? count : smaller(count, padded(1 + (2 << 20) / (stride + 1)));
  TRY(cov_check_memory(8 * (double)at_once * (double)stride,
                       "predicting so many slopes or integrals together", error));
  SCRATCH(scratch);
  double *work = NUMBERS(&scratch, at_once * stride);
  if (!work) return OUT_OF_MEMORY(error);
  for (size_t first = 0; first < count; first += at_once) {
    if (first > 0)
      TRY(monitor_poll(m->problem.monitor, (cov_progress){"predicting", first, count, NAN}, error));
    points at = points_part(r->at, first, smaller(at_once, count - first));
    fill_cross(r->workers, r->terms, &at, &m->problem.x, (matrix_view){work, stride});
    TRY(model_cross_given(m, r, first, (vectors){work, at.count, stride}, error));
  }
  return COV_OK;
}
