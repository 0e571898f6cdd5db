/* The work that joins U to a matrix of M's shape. Each row of U has entries from one group of each
 * term, so a pair of terms takes a run of rows to one block of that matrix. A term with itself goes
 * by its sites, which may be far fewer. */
#include "solver/groups/groups.h"

#include <string.h>

enum { MOST_RUN_ROWS = 256 };

/* One of the two terms of a run. */
typedef struct side {
  size_t term, group;
  const grouped_term *layout;
  const group_factor *factor;
  block u, product; /* the run's rows of U, and room of the same shape */
} side;

typedef struct run {
  const size_t *rows;
  size_t count;
  side a, b;
  block entries; /* a's effects x b's */
} run;

static side side_at(const groups *s, size_t term, size_t row) {
  const grouped_term *t = &s->layout.terms[term];
  return (side){term, t->groups.of_row[row], t, &s->terms[term].groups[t->groups.of_row[row]]};
}

static size_t site_in_group(const side *of, size_t row) {
  return of->layout->site_of_row[row] - of->layout->first_site[of->group];
}

/* If just one of the terms is local, it is a. */
static block entries_at(const groups *s, const side *a, const side *b, size_t row) {
  const cluster *c = &s->m.clusters[s->layout.clusters->of_row[row]];
  block whole = !a->layout->is_local ? s->m.work : c->work.own;
  size_t column = b->factor->first;
  if (a->layout->is_local && !b->layout->is_local) {
    whole = c->work.border;
    if (c->touched) column = s->terms[b->term].border_column[row];
  }
  return block_part(whole, a->factor->first, column, a->factor->f.columns, b->factor->f.columns);
}

static double *gather(side *of, const run *r, double *room) {
  block f = of->factor->f;
  of->u = block_new(room, r->count, f.columns);
  of->product = block_new(room + r->count * f.columns, r->count, f.columns);
  for (size_t i = 0; i < r->count; i++) {
    const double *from = block_at(f, site_in_group(of, r->rows[i]), 0);
    EACH (k, f.columns) room[i * f.columns + k] = from[k];
  }
  return room + 2 * r->count * f.columns;
}

/* What the visitors write to. */
typedef struct results {
  double *variance;
  block *const *sums;
} results;

typedef void run_visitor(const groups *s, const run *r, results out);

static cov_status visit_pair(const groups *s, size_t a, size_t b, run_visitor *visit, results out,
                             cov_error *error) {
  const group_layout *l = &s->layout;
  const size_t *of_a = l->terms[a].groups.of_row, *of_b = l->terms[b].groups.of_row;
  BUFFER(work);
  for (size_t first = 0, count; first < l->rows; first += count) {
    const size_t *rows = l->order + first, most = smaller(MOST_RUN_ROWS, l->rows - first);
    for (count = 1; count < most; count++)
      if (of_a[rows[count]] != of_a[*rows] || of_b[rows[count]] != of_b[*rows]) break;
    run r = {rows, count, side_at(s, a, *rows), side_at(s, b, *rows)};
    r.entries = entries_at(s, &r.a, &r.b, *rows);
    double *room = buffer_reserve(&work, 2 * count * (r.entries.rows + r.entries.columns));
    if (!room) return OUT_OF_MEMORY(error);
    gather(&r.b, &r, gather(&r.a, &r, room));
    visit(s, &r, out);
  }
  return COV_OK;
}

/* A later term has later effects, so each block is in the lower triangle or in a border. */
static cov_status visit_pairs(const groups *s, run_visitor *visit, results out, cov_error *error) {
  const grouped_term *terms = s->layout.terms;
  for (size_t a = 0; a < s->layout.term_count; a++)
    for (size_t b = 0; b < a; b++) {
      bool swaps = terms[b].is_local && !terms[a].is_local;
      TRY(visit_pair(s, swaps ? b : a, swaps ? a : b, visit, out, error));
    }
  return COV_OK;
}

static block own_entries(const groups *s, size_t term, size_t group) {
  size_t row = s->layout.terms[term].groups.first_row[group];
  side own = side_at(s, term, row);
  return entries_at(s, &own, &own, row);
}

/* ---- U' R^-1 U ---- */

static void add_run(const groups *s, const run *r, results out) {
  (void)out;
  for (size_t i = 0; i < r->count; i++) {
    double *row = block_at(r->a.u, i, 0), precision = s->precision[r->rows[i]];
    EACH (k, r->a.u.columns) row[k] *= precision;
  }
  block_add_product(r->entries, 1, transposed(r->a.u), r->b.u);
}

cov_status add_cross_products(groups *s, cov_error *error) {
  BUFFER(work);
  for (size_t k = 0; k < s->layout.term_count; k++) {
    const grouped_term *t = &s->layout.terms[k];
    sum_by_site(s, k, s->precision, s->m.by_site);
    for (size_t g = 0; g < t->groups.count; g++) {
      block f = s->terms[k].groups[g].f, weighted = f;
      const double *precision = s->m.by_site + t->first_site[g];
      weighted.data = buffer_reserve(&work, f.rows * f.columns);
      if (!weighted.data) return OUT_OF_MEMORY(error);
      memset(weighted.data, 0, f.rows * f.columns * sizeof *f.data);
      for (size_t i = 0; i < f.rows; i++)
        row_add(block_at(weighted, i, 0), precision[i], block_at(f, i, 0), f.columns);
      block_add_product(own_entries(s, k, g), 1, transposed(f), weighted);
    }
  }
  return visit_pairs(s, add_run, (results){0}, error);
}

/* ---- U M^-1 U', and A^-1 U = R^-1 U M^-1 ---- */

static void add_to_sums(const groups *s, const run *r, const side *to, block *const *sums) {
  block own = sums[to->term][to->group];
  for (size_t i = 0; i < r->count; i++)
    row_add(block_at(own, site_in_group(to, r->rows[i]), 0), s->precision[r->rows[i]],
            block_at(to->product, i, 0), own.columns);
}

static void read_run(const groups *s, const run *r, results out) {
  block_product(r->a.product, 1, r->b.u, transposed(r->entries));
  for (size_t i = 0; i < r->count; i++)
    out.variance[r->rows[i]] +=
        2 * row_dot(block_at(r->a.product, i, 0), block_at(r->a.u, i, 0), r->a.u.columns);
  if (!out.sums) return;
  block_product(r->b.product, 1, r->a.u, r->entries);
  add_to_sums(s, r, &r->a, out.sums);
  add_to_sums(s, r, &r->b, out.sums);
}

cov_status find_variances(const groups *s, double *variance, block *const *sums, cov_error *error) {
  BUFFER(work);
  memset(variance, 0, s->layout.rows * sizeof *variance);
  for (size_t k = 0; k < s->layout.term_count; k++) {
    const grouped_term *t = &s->layout.terms[k];
    if (sums) sum_by_site(s, k, s->precision, s->m.by_site);
    for (size_t g = 0; g < t->groups.count; g++) {
      block f = s->terms[k].groups[g].f, product = f;
      double *sites = s->m.by_site + t->first_site[g];
      product.data = buffer_reserve(&work, f.rows * f.columns);
      if (!product.data) return OUT_OF_MEMORY(error);
      block_product(product, 1, f, own_entries(s, k, g));
      for (size_t i = 0; i < f.rows; i++) {
        const double *row = block_at(product, i, 0);
        if (sums) row_add(block_at(sums[k][g], i, 0), sites[i], row, f.columns);
        sites[i] = row_dot(row, block_at(f, i, 0), f.columns);
      }
    }
    for (size_t i = 0; i < s->layout.rows; i++) variance[i] += s->m.by_site[t->site_of_row[i]];
  }
  return visit_pairs(s, read_run, (results){variance, sums}, error);
}
