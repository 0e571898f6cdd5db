#include "solver/inducing/choice.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS_FOR_A_PIVOT = 32, FEWEST_ROWS = 4096, MOST_ROWS = 16384 };

size_t sample_size(size_t rows, size_t rank) {
  return smaller(rows, smaller(larger(ROWS_FOR_A_PIVOT * rank, FEWEST_ROWS), MOST_ROWS));
}

typedef struct ticket {
  uint64_t hash;
  size_t row;
} ticket;

static uint64_t mix(uint64_t hash, double number) {
  uint64_t bits = 0;
  if (number != 0) memcpy(&bits, &number, sizeof bits);
  hash ^= bits;
  for (int round = 0; round < 2; round++) hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15 + 1;
  return hash;
}

static int by_hash(const void *first, const void *second) {
  uint64_t a = ((const ticket *)first)->hash, b = ((const ticket *)second)->hash;
  return (a > b) - (a < b);
}

/* Systematic sampling of the rows' sorted hashes. Equal rows have equal hashes, and each set of
 * them gets its due share. */
cov_status draw_sample(const problem *p, size_t *rows, size_t count, cov_error *error) {
  size_t n = p->x.count;
  SCRATCH(scratch);
  ticket *tickets = NEW(&scratch, ticket, n);
  if (!tickets) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < n; i++) {
    uint64_t hash = mix(0, column(&p->x, p->y_column)[i]);
    for (size_t c = 0; c < p->workers.cov->width; c++) hash = mix(hash, column(&p->x, c)[i]);
    tickets[i] = (ticket){mix(hash, column(&p->x, p->error_column)[i]), i};
  }
  qsort(tickets, n, sizeof *tickets, by_hash);
  for (size_t i = 0; i < count; i++) rows[i] = tickets[i * n / count].row;
  return COV_OK;
}
