/* M and its factor. With D a cluster's own block, E its border and S the shared block, the factor
 * has L = chol D and B = L^-1 E for each cluster, and then chol(S - sum B'B). */
#include "base/matrix.h"
#include "solver/groups/groups.h"

#include <gsl/gsl_cblas.h>
#include <lapacke.h>
#include <string.h>

static cluster *end_of_clusters(const groups *s) {
  return s->m.clusters + s->layout.clusters->count;
}

/* ---- The shape ---- */

static void number_effects(groups *s) {
  const group_layout *l = &s->layout;
  equations *m = &s->m;
  for (size_t k = 0; k < l->term_count; k++) {
    const grouped_term *t = &l->terms[k];
    for (size_t g = 0; g < t->groups.count; g++) {
      size_t *count = t->is_local ? &m->clusters[cluster_of(l, t, g)].size : &m->shared_count;
      s->terms[k].groups[g].first = *count;
      *count += t->rank[g];
    }
  }
  for (cluster *c = m->clusters; c < end_of_clusters(s); c++) {
    c->first = m->local_count;
    m->local_count += c->size;
    m->largest_cluster = larger(m->largest_cluster, c->size);
  }
}

/* `place` is by shared effect, holds its column plus 1, and is all zero before and after. */
static void find_border(groups *s, size_t index, size_t *place, size_t *touched) {
  const group_layout *l = &s->layout;
  cluster *c = &s->m.clusters[index];
  for (size_t k = 0; k < l->term_count; k++)
    for (size_t i = l->first_row[index]; !l->terms[k].is_local && i < l->first_row[index + 1];
         i++) {
      const group_factor *g = &s->terms[k].groups[l->terms[k].groups.of_row[l->order[i]]];
      if (g->f.columns == 0) continue;
      if (!place[g->first]) {
        place[g->first] = c->width + 1;
        for (size_t j = 0; j < g->f.columns; j++) touched[c->width++] = g->first + j;
      }
      s->terms[k].border_column[l->order[i]] = place[g->first] - 1;
    }
  for (size_t j = 0; j < c->width; j++) place[touched[j]] = 0;
  if (is_nearly_full((double)c->size, (double)c->width, (double)s->m.shared_count))
    c->width = s->m.shared_count;
  else
    c->touched = arena_copy(&s->factor_memory, touched, c->width, sizeof *touched);
}

static block take_block(double **room, size_t rows, size_t columns) {
  *room += rows * columns;
  return block_new(*room - rows * columns, rows, columns);
}

static void share_out_room(groups *s, double *room, size_t full_rows) {
  equations *m = &s->m;
  m->l = take_block(&room, m->shared_count, m->shared_count);
  m->work = take_block(&room, m->shared_count, m->shared_count);
  m->l_borders = take_block(&room, full_rows, m->shared_count);
  m->work_borders = take_block(&room, full_rows, m->shared_count);
  double *l_full = m->l_borders.data, *work_full = m->work_borders.data;
  for (cluster *c = m->clusters; c < end_of_clusters(s); c++) {
    c->l.own = take_block(&room, c->size, c->size);
    c->work.own = take_block(&room, c->size, c->size);
    c->l_inverse = take_block(&room, c->size, c->size);
    c->l.border = take_block(c->touched ? &room : &l_full, c->size, c->width);
    c->work.border = take_block(c->touched ? &room : &work_full, c->size, c->width);
  }
}

cov_status equations_lay_out(groups *s, cov_error *error) {
  const group_layout *l = &s->layout;
  arena *memory = &s->factor_memory;
  equations *m = &s->m;
  *m = (equations){NEW(memory, cluster, l->clusters->count), .by_site = NUMBERS(memory, l->rows)};
  for (size_t k = 0; k < l->term_count; k++)
    if (!l->terms[k].is_local) s->terms[k].border_column = NEW(memory, size_t, l->rows);
  if (memory->failed) return OUT_OF_MEMORY(error);
  number_effects(s);
  SCRATCH(scratch);
  size_t *place = NEW(&scratch, size_t, 2 * m->shared_count), full_rows = 0;
  if (!place) return OUT_OF_MEMORY(error);
  size_t numbers = 2 * m->shared_count * m->shared_count;
  for (cluster *c = m->clusters; c < end_of_clusters(s); c++) {
    find_border(s, (size_t)(c - m->clusters), place, place + m->shared_count);
    numbers += c->size * (3 * c->size + 2 * c->width);
    if (!c->touched) full_rows += c->size;
  }
  m->effects = NUMBERS(memory, m->local_count + m->shared_count);
  double *room = NUMBERS(memory, numbers);
  if (memory->failed) return OUT_OF_MEMORY(error);
  share_out_room(s, room, full_rows);
  return COV_OK;
}

/* ---- The factor ---- */

static size_t bytes_of(block a) { return a.rows * a.columns * sizeof *a.data; }

static void set_identity(block a) {
  memset(a.data, 0, bytes_of(a));
  for (size_t i = 0; i < a.rows; i++) *block_at(a, i, i) = 1;
}

/* Puts the factor of `a` in `l`, and says whether it is sound. */
static bool factor_block(groups *s, block a, block l) {
  memcpy(l.data, a.data, bytes_of(a));
  if (block_factor(l, s->m.effects) < l.rows) return false;
  for (size_t i = 0; i < l.rows; i++) s->log_det += 2 * log(*block_at(l, i, i));
  return true;
}

static cov_status eliminate_cluster(groups *s, const cluster *c, buffer *work, cov_error *error) {
  if (!factor_block(s, c->work.own, c->l.own)) return COV_NOT_DEFINITE;
  memcpy(c->l_inverse.data, c->l.own.data, bytes_of(c->l.own));
  block_invert_lower(c->l_inverse);
  block_product(c->l.border, 1, c->l_inverse, c->work.border);
  if (!c->touched) return COV_OK;
  block update = block_new(buffer_reserve(work, c->width * c->width), c->width, c->width);
  if (!update.data) return OUT_OF_MEMORY(error);
  block_product(update, 1, transposed(c->l.border), c->l.border);
  for (size_t i = 0; i < c->width; i++) {
    double *row = block_at(s->m.work, c->touched[i], 0);
    for (size_t j = 0; j < c->width; j++) row[c->touched[j]] -= *block_at(update, i, j);
  }
  return COV_OK;
}

cov_status equations_factor(groups *s, cov_error *error) {
  equations *m = &s->m;
  set_identity(m->work);
  for (const cluster *c = m->clusters; c < end_of_clusters(s); c++) {
    set_identity(c->work.own);
    memset(c->work.border.data, 0, bytes_of(c->work.border));
  }
  TRY(add_cross_products(s, error));
  BUFFER(work);
  for (const cluster *c = m->clusters; c < end_of_clusters(s); c++) {
    s->base.failed_row = s->layout.clusters->first_row[c - m->clusters];
    TRY(eliminate_cluster(s, c, &work, error));
  }
  int size = (int)m->shared_count;
  if (size > 0 && m->l_borders.rows > 0)
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, size, (int)m->l_borders.rows, -1,
                m->l_borders.data, size, 1, m->work.data, size);
  return factor_block(s, m->work, m->l) ? COV_OK : COV_NOT_DEFINITE;
}

/* ---- The inverse, where M has entries (Takahashi, Fagan and Chin, 1973) ---- */

/* With C the shared block of the inverse, the border is -L^-T B C, and the cluster's own block is
 * L^-T (I + B C B') L^-1. A full border already holds B C. */
static cov_status invert_cluster(const equations *m, const cluster *c, buffer *work,
                                 cov_error *error) {
  size_t size = c->size, width = c->width, picked = c->touched ? width : 0;
  double *room = buffer_reserve(work, size * (size + width) + picked * picked);
  if (!room) return OUT_OF_MEMORY(error);
  block bc = take_block(&room, size, width), half = take_block(&room, size, size);
  block shared = take_block(&room, picked, picked);
  for (size_t i = 0; i < picked; i++)
    for (size_t j = 0; j < picked; j++)
      *block_at(shared, i, j) = *block_at(m->work, c->touched[i], c->touched[j]);
  if (c->touched)
    block_product(bc, 1, c->l.border, shared);
  else
    memcpy(bc.data, c->work.border.data, bytes_of(bc));
  block_product(c->work.border, -1, transposed(c->l_inverse), bc);
  set_identity(c->work.own);
  block_add_product(c->work.own, 1, bc, transposed(c->l.border));
  block_product(half, 1, c->work.own, c->l_inverse);
  block_product(c->work.own, 1, transposed(c->l_inverse), half);
  return COV_OK;
}

cov_status equations_invert(groups *s, cov_error *error) {
  if (s->inverted) return COV_OK;
  equations *m = &s->m;
  int size = (int)m->shared_count;
  memcpy(m->work.data, m->l.data, bytes_of(m->l));
  if (size > 0) LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', size, m->work.data, size);
  matrix_mirror(m->work.data, m->shared_count);
  block_product(m->work_borders, 1, m->l_borders, m->work);
  BUFFER(work);
  for (const cluster *c = m->clusters; c < end_of_clusters(s); c++)
    TRY(invert_cluster(m, c, &work, error));
  s->inverted = true;
  return COV_OK;
}

/* ---- Solving ---- */

void solve_cluster(const cluster *c, double shift, double *z, double *shared) {
  block_solve(c->l.own, shift, z);
  for (size_t k = 0; k < c->size; k++) {
    const double *border = block_at(c->l.border, k, 0);
    if (!c->touched) row_add(shared, -z[k], border, c->width);
    for (size_t j = 0; c->touched && j < c->width; j++) shared[c->touched[j]] -= z[k] * border[j];
  }
}

static void solve_cluster_transposed(const cluster *c, double shift, double *z,
                                     const double *shared) {
  for (size_t k = 0; k < c->size; k++) {
    const double *border = block_at(c->l.border, k, 0);
    if (!c->touched) z[k] -= row_dot(border, shared, c->width);
    for (size_t j = 0; c->touched && j < c->width; j++) z[k] -= border[j] * shared[c->touched[j]];
  }
  block_solve_transposed(c->l.own, shift, z);
}

/* Takes a term from its effects to its sites, or with `to_effects`, multiplies by the transpose. */
static void multiply_term(const groups *s, size_t term, bool to_effects) {
  const grouped_term *t = &s->layout.terms[term];
  const equations *m = &s->m;
  for (size_t g = 0; g < t->groups.count; g++) {
    const group_factor *own = &s->terms[term].groups[g];
    size_t before = t->is_local ? m->clusters[cluster_of(&s->layout, t, g)].first : m->local_count;
    double *effects = m->effects + before + own->first, *sites = m->by_site + t->first_site[g];
    for (size_t i = 0; i < own->f.rows; i++)
      if (to_effects)
        row_add(effects, sites[i], block_at(own->f, i, 0), own->f.columns);
      else
        sites[i] = row_dot(effects, block_at(own->f, i, 0), own->f.columns);
  }
}

COV_VECTOR void subtract_effects(const groups *s, const double *from, double first, double second,
                                 const double *weight, double *v) {
  const equations *m = &s->m;
  double *shared = m->effects + m->local_count;
  memset(m->effects, 0, (m->local_count + m->shared_count) * sizeof *m->effects);
  for (size_t k = 0; k < s->layout.term_count; k++) {
    sum_by_site(s, k, from, m->by_site);
    multiply_term(s, k, true);
  }
  for (const cluster *c = m->clusters; c < end_of_clusters(s); c++)
    solve_cluster(c, first, m->effects + c->first, shared);
  block_solve(m->l, first, shared);
  block_solve_transposed(m->l, second, shared);
  for (const cluster *c = m->clusters; c < end_of_clusters(s); c++)
    solve_cluster_transposed(c, second, m->effects + c->first, shared);
  for (size_t k = 0; k < s->layout.term_count; k++) {
    const size_t *site = s->layout.terms[k].site_of_row;
    multiply_term(s, k, false);
    for (size_t i = 0; i < s->layout.rows; i++) v[i] -= weight[i] * m->by_site[site[i]];
  }
}
