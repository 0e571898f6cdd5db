/* The groups that a term of a kernel makes of the rows. A factor such as `white` is zero between
 * points that differ in its inputs, so the whole term is zero between those groups. */
#ifndef COVARY_KERNEL_GROUPING_H
#define COVARY_KERNEL_GROUPING_H

#include "kernel/covariance.h"

#define NO_CLASS SIZE_MAX

typedef struct column_set {
  size_t *list, count;
} column_set;

/* Each of these functions leaves it to the caller to check the arena. */

/* The inputs in which two points must agree, for the term to be other than zero. */
column_set grouping_columns(const covariance *cov, const node *term, arena *memory);

/* Columns that fix the term's covariances, at any values of the parameters. */
column_set seen_columns(const covariance *cov, const node *term, arena *memory);

/* The classes of rows that are equal in some columns, numbered from 0 as they first appear. With no
 * columns, all the rows are one class. */
typedef struct partition {
  const points *x;
  column_set by;
  size_t count, *of_row;
  size_t *first_row;   /* by class */
  size_t *table, mask; /* a hash table of classes, each plus 1 */
} partition;

partition partition_rows(const points *x, column_set by, arena *memory);

/* The class that a point of another set would be in, or NO_CLASS. */
size_t partition_find(const partition *p, const points *at, size_t index);

/* Sorts items by keys[item], which is below `key_count`, and keeps the order of equal ones. Gives
 * where the items of each key begin, and then their count; or null if memory ran out. */
size_t *sort_by_key(size_t *items, size_t count, const size_t *keys, size_t key_count,
                    arena *memory);

#endif
