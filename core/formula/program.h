/* A graph compiled to vector loops over a few reused rows. */
#ifndef COVARY_FORMULA_PROGRAM_H
#define COVARY_FORMULA_PROGRAM_H

#include "formula/graph.h"

/* A number that is the same for all rows or pairs, once for each lane. */
typedef double uniform[COV_LANES];

/* A work row or a uniform. */
typedef struct place {
  uint32_t index;
  bool varies;
} place;

typedef struct instruction {
  operation op;
  place out, in[MOST_ARGUMENTS];
  double number; /* for OP_NUMBER */
} instruction;

typedef struct program {
  instruction *setup, *body; /* those that give uniforms, and those that give rows */
  size_t setup_length, body_length;
  size_t first_length; /* as much of the body as the first result needs */
  size_t uniforms, rows;
  place *variables; /* for the caller to fill */
  place *results;
} program;

/* Where a program runs: its uniforms, and its rows, `stride` apart and `count` long. */
typedef struct frame {
  const uniform *uniforms;
  double *rows;
  size_t stride, count;
} frame;

/* The graph must have the variables 0 to `variable_count` - 1. */
cov_status program_compile(program *p, const graph *g, size_t variable_count,
                           const node_id *results, size_t result_count, arena *memory,
                           cov_error *error);

void uniform_set(uniform lanes, double value);

/* Fills in the uniforms that follow from those of the variables. */
void program_set_up(const program *p, uniform *uniforms);
/* Runs the first `length` instructions of the body. It overwrites the variables' rows. */
void program_run(const program *p, size_t length, const frame *f);

static inline double *frame_row(const frame *f, place at) { return f->rows + at.index * f->stride; }

static inline operand frame_operand(const frame *f, place at) {
  return (operand){at.varies ? frame_row(f, at) : f->uniforms[at.index], !at.varies};
}

#endif
