/* Levels whose names are all numbers, such as years. The mean may give each its own coefficient,
 * while a kernel that names the input in its dims measures distances between the numbers. */
#ifndef COVARY_KERNEL_LEVEL_VALUES_H
#define COVARY_KERNEL_LEVEL_VALUES_H

#include "kernel/points.h"

#include <covary/kernel.h>

/* A derived column that holds the number which each row's level stands for. */
typedef struct level_values {
  struct level_values *next;
  size_t input, column, count;
  double *values;
} level_values;

/* Finds the input's entry in the list, or adds one whose column is `*columns`, and counts that.
 * Null if some level is no number, or if memory ran out. */
const level_values *level_values_of(level_values **list, size_t input, const cov_variable *variable,
                                    size_t *columns, arena *memory);

/* Fills those columns at one row. */
void level_values_write(const level_values *list, points *set, size_t row);

/* The input that a column holds the numbers of; or else the column itself. */
size_t level_values_source(const level_values *list, size_t index);

#endif
