/* ScaLAPACK is column-major, so it sees each matrix transposed, and L as an upper triangle. */
#include "modules/mpi/parts.h"

/* ScaLAPACK has no C header. Its Fortran routines take the length of each letter at the end. */
int Csys2blacs_handle(MPI_Comm ranks);
void Cblacs_gridinit(int *grid, const char *order, int rows, int columns);
void pdpotrf_(const char *half, const int *n, double *a, const int *ia, const int *ja,
              const int *about_a, int *info, size_t);
void pdtrtri_(const char *half, const char *diagonal, const int *n, double *a, const int *ia,
              const int *ja, const int *about_a, int *info, size_t, size_t);
void pdlauum_(const char *half, const int *n, double *a, const int *ia, const int *ja,
              const int *about_a, size_t);
void pdtrsm_(const char *side, const char *half, const char *transpose, const char *diagonal,
             const int *m, const int *n, const double *alpha, const double *a, const int *ia,
             const int *ja, const int *about_a, double *b, const int *ib, const int *jb,
             const int *about_b);
void pdsyrk_(const char *half, const char *transpose, const int *n, const int *k,
             const double *alpha, const double *a, const int *ia, const int *ja, const int *about_a,
             const double *beta, double *c, const int *ic, const int *jc, const int *about_c);

static const int FIRST = 1;
static const double ZERO = 0, ONE = 1;
static int grid;

/* The process grid is as near a square as can be, since that has the least to send. The columns get
 * the more parts, which shares out the narrow panels that the inverse is built from. */
void open_grid(void) {
  int parts[2] = {0};
  MPI_Dims_create(covary_cluster.size, 2, parts);
  covary_cluster.row_parts = parts[1];
  covary_cluster.column_parts = parts[0];
  grid = Csys2blacs_handle(everyone);
  Cblacs_gridinit(&grid, "Column", covary_cluster.column_parts, covary_cluster.row_parts);
}

typedef struct descriptor {
  int kind, grid, rows, columns, row_block, column_block, first_owners[2], stride;
} descriptor;

static descriptor describe(distributed_matrix s) {
  return (descriptor){.kind = 1,
                      .grid = grid,
                      .rows = (int)s.columns.size,
                      .columns = (int)s.rows.size,
                      .row_block = (int)s.columns.block,
                      .column_block = (int)s.rows.block,
                      .stride = (int)s.stride};
}

#define WHOLE(distributed_matrix, about)                                                           \
  (distributed_matrix).data, &FIRST, &FIRST, (const int *)&(about)

size_t factor(distributed_matrix a) {
  descriptor about = describe(a);
  int info;
  pdpotrf_("U", &about.rows, WHOLE(a, about), &info, 1);
  return info > 0 ? (size_t)info - 1 : a.rows.size;
}

void solve(distributed_matrix l, bool transposed, distributed_matrix b) {
  descriptor about_l = describe(l), about_b = describe(b);
  pdtrsm_("L", "U", transposed ? "N" : "T", "N", &about_b.rows, &about_b.columns, &ONE,
          WHOLE(l, about_l), WHOLE(b, about_b));
}

void invert_triangle(distributed_matrix l) {
  descriptor about = describe(l);
  int info;
  pdtrtri_("U", "N", &about.rows, WHOLE(l, about), &info, 1, 1);
}

void square_triangle(distributed_matrix w) {
  descriptor about = describe(w);
  pdlauum_("U", &about.rows, WHOLE(w, about), 1);
}

void multiply_rows(distributed_matrix c, distributed_matrix out) {
  descriptor about_c = describe(c), about_out = describe(out);
  pdsyrk_("U", "T", &about_c.columns, &about_c.rows, &ONE, WHOLE(c, about_c), &ZERO,
          WHOLE(out, about_out));
}
