/* The transitions of a whole form over one strip of steps.
 *
 * The blocks' states stand one after another, but state 0 is the sum of all the blocks' values, in
 * place of the first one's. Data can fix a sum far better than its parts, and its small variance
 * would be lost to rounding as a difference of their large ones. */
#ifndef COVARY_STATESPACE_STEPPER_H
#define COVARY_STATESPACE_STEPPER_H

#include "solver/statespace/form.h"
#include "solver/statespace/recursions.h"

/* What one thread works in. */
typedef struct stepper {
  const form *form;
  const block *blocks;
  size_t block_count;
  shape shape;
  const recursions *run;

  double *length, *end; /* room for the steps */
  size_t first, next;   /* in a pass, the first rows of this strip and of the one to come */
  intervals steps;
  walk walk;
  matrices unit_q;    /* each block's own Q, at unit variance */
  transition slope;   /* of one block, from block_slope */
  strip *factor_work; /* for products */
  strip *free;        /* for the caller: four matrices' worth, and four strips */
  size_t most_states;
} stepper;

void shape_of_blocks(const block *blocks, size_t count, shape *out);

/* Follows some of the form's blocks, numbered from state 0. The stepper starts as {0}, and takes
 * memory only if it has too little. Check the arena afterwards. */
void stepper_follow(stepper *s, const form *f, const block *blocks, size_t count, arena *memory);

typedef enum needs { ONLY_B, B_AND_UNIT_Q, B_AND_Q } needs;

/* Finds the transitions of the steps, whose arrays must last while they are in use. */
void stepper_move(stepper *s, intervals steps, needs wanted);

/* Sets s->slope to the derivatives of a block's A and unit Q by a field of one of its factors,
 * other than the variance. Without `with_q`, Q's may be left out. */
void block_slope(stepper *s, const block *b, size_t factor, mode_field field, bool with_q);

/* The prior variance of some terms at the end of each step. */
void prior_variance(const stepper *s, term_range terms, intervals steps, double *out);

/* The weights that give the sum of some terms from the state. */
void weights_of_terms(const stepper *s, term_range terms, double *weights);

#endif
