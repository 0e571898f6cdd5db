#include "solver/distributed/block_cyclic.h"

#include <string.h>

void take_share(block_cyclic d, const double *whole, double *share) {
  for (size_t place = 0; place < own_count(d); place += d.block) {
    size_t index = index_at(d, place);
    memcpy(share + place, whole + index, block_length(d, index) * sizeof *share);
  }
}

void put_share(block_cyclic d, const double *share, double *whole) {
  for (size_t place = 0; place < own_count(d); place += d.block) {
    size_t index = index_at(d, place);
    memcpy(whole + index, share + place, block_length(d, index) * sizeof *share);
  }
}

void put_diagonal(distributed_matrix s, double *whole) {
  for (size_t i = 0; i < s.rows.size; i++) {
    bool own = owns(s.rows, i) && owns(s.columns, i);
    whole[i] = own ? local_row(s, own_before(s.rows, i))[own_before(s.columns, i)] : 0;
  }
}
