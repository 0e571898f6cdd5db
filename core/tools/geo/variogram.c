#include "base/parallel.h"
#include "kernel/globe.h"
#include "solver/solver.h"
#include "tools/geo/strips.h"

#include <covary/variogram.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 256 };

typedef struct tally {
  double pairs, distance, squares;
} tally;

typedef struct sector {
  double cosine, sine;
} sector;

typedef struct pairing {
  points x; /* the axes and then y, in the strips' order */
  size_t axes;
  strips strips;
  double cutoff, width, tolerance;
  double slack;    /* the distance by which rounding may have moved a pair past an edge */
  sector *sectors; /* or null */
  sector edge;     /* of the tolerance */
  size_t direction_count, bins; /* each direction has one more bin, for the pairs that miss */
  tally **tallies;              /* by thread */
  size_t first, end;            /* the rows of this round */
} pairing;

/* ---- Counting ---- */

COV_VECTOR static void count_block(const pairing *p, size_t row, size_t first, size_t count,
                                   tally *sums) {
  double distance[BLOCK], squares[BLOCK];
  int32_t bin[BLOCK], own_bin[BLOCK], missed = (int32_t)p->bins;
  const double *y = column(&p->x, p->axes), slack = p->slack, reach = p->cutoff + slack;
  const double per_width = 1 / p->width, spare = slack * per_width;
  EACH (j, count) distance[j] = 0;
  for (size_t c = 0; c < p->axes; c++) {
    const double *x = column(&p->x, c);
    EACH (j, count) distance[j] += square(x[first + j] - x[row]);
  }
  EACH (j, count) {
    distance[j] = sqrt(distance[j]);
    squares[j] = square(y[first + j] - y[row]);
    double place = clamp(ceil(distance[j] * per_width - spare) - 1, 0, missed - 1);
    bin[j] = (int32_t)(distance[j] <= reach ? place : missed);
  }
  for (size_t d = 0; d < p->direction_count; d++, sums += p->bins + 1) {
    if (p->sectors) {
      const double *east = column(&p->x, 0), *north = column(&p->x, 1);
      const sector s = p->sectors[d], edge = p->edge;
      EACH (j, count) {
        double to_east = east[first + j] - east[row], to_north = north[first + j] - north[row];
        double along = fabs(s.cosine * to_east + s.sine * to_north);
        double across = fabs(s.cosine * to_north - s.sine * to_east);
        own_bin[j] = edge.cosine * across - edge.sine * along <= slack ? bin[j] : missed;
      }
    }
    const int32_t *bins = p->sectors ? own_bin : bin;
    for (size_t j = 0; j < count; j++) {
      sums[bins[j]].pairs++;
      sums[bins[j]].distance += distance[j];
      sums[bins[j]].squares += squares[j];
    }
  }
}

static void count_share(void *context, int thread, int threads) {
  const pairing *p = context;
  for (size_t row = p->first + (size_t)thread; row < p->end; row += (size_t)threads)
    for (size_t k = 0; k < p->strips.run_count; k++)
      for (row_run run = strips_run(&p->strips, row, k); run.first < run.end; run.first += BLOCK)
        count_block(p, row, run.first, smaller(BLOCK, run.end - run.first), p->tallies[thread]);
}

/* Leaves the totals in the first thread's tallies. */
static cov_status count_pairs(pairing *p, cov_monitor monitor, arena *memory, cov_error *error) {
  size_t n = p->x.count, size = p->direction_count * (p->bins + 1);
  int threads = threads_for(square((double)n), threads_available());
  p->tallies = NEW(memory, tally *, (size_t)threads);
  for (int t = 0; p->tallies && t < threads; t++) p->tallies[t] = NEW(memory, tally, size + 4);
  if (memory->failed) return OUT_OF_MEMORY(error);
  size_t round = larger(16 * (size_t)threads, (1 << 27) / n / p->direction_count);
  for (p->first = 0; p->first < n; p->first = p->end) {
    TRY(monitor_poll(monitor, (cov_progress){"pairing rows", p->first, n, NAN}, error));
    p->end = smaller(n, p->first + round);
    run_shared(threads, count_share, p);
  }
  for (int t = 1; t < threads; t++)
    for (size_t b = 0; b < size; b++) {
      p->tallies[0][b].pairs += p->tallies[t][b].pairs;
      p->tallies[0][b].distance += p->tallies[t][b].distance;
      p->tallies[0][b].squares += p->tallies[t][b].squares;
    }
  return COV_OK;
}

/* ---- Setting up ---- */

static cov_status load(pairing *p, const cov_variogram_spec *spec, arena *memory,
                       cov_error *error) {
  const double safe_to_square = 1e140;
  cov_points at = spec->at;
  globe g;
  TRY(globe_find(&g, at, error));
  if (spec->directions && (g.present || at.inputs != 2))
    return FAIL(error, COV_INVALID, "directions need two inputs that lie in a plane");
  p->axes = g.present ? GLOBE_AXES : at.inputs;
  p->x = points_new(memory, at.rows, p->axes + 1);
  if (!p->x.data) return OUT_OF_MEMORY(error);
  for (size_t i = 0; i < at.rows; i++) {
    const double *point = at.x + i * at.inputs;
    double place[GLOBE_AXES] = {0};
    if (g.present) TRY(globe_place(g, point, i + 1, place, error));
    for (size_t c = 0; c <= p->axes; c++) {
      double value = c == p->axes ? spec->y[i] : g.present ? place[c] : point[c];
      if (!(fabs(value) <= safe_to_square))
        return FAIL(error, COV_INVALID, "%s is %s in row %zu", c == p->axes ? "y" : "x",
                    isfinite(value) ? "beyond 1e140" : not_finite_name(value), i + 1);
      column(&p->x, c)[i] = value;
    }
  }
  p->x.count = at.rows;
  return COV_OK;
}

static cov_status choose_bins(pairing *p, const cov_variogram_spec *spec, cov_error *error) {
  const double third = 0.33333; /* as in gstat, so that the default bins are the same */
  if (!(spec->cutoff >= 0 && spec->width >= 0 && isfinite(spec->cutoff + spec->width)))
    return FAIL(error, COV_INVALID, "the cutoff and the width must be positive and finite");
  double diagonal = 0, farthest = 0;
  for (size_t c = 0; c < p->axes; c++) {
    double low, high;
    column_range(&p->x, c, &low, &high);
    diagonal = hypot(diagonal, high - low);
    farthest = hypot(farthest, fmax(-low, high));
  }
  p->cutoff = spec->cutoff > 0 ? spec->cutoff : third * diagonal;
  if (p->cutoff == 0) return FAIL(error, COV_INVALID, "all the rows are at one place");
  p->width = spec->width > 0 ? spec->width : p->cutoff / 15;
  /* On a grid, many pairs lie on the edge of a bin or a sector, and belong to it. Far from the
   * origin their coordinates have lost digits, and near it they may be sums of many rounded steps.
   */
  const double summed = 1e-11, most_of_width = 0.05;
  p->slack = fmin(4 * DBL_EPSILON * farthest + summed * p->cutoff,
                  most_of_width * fmin(p->width, p->cutoff));
  /* A cutoff that is a whole number of widths must not gain a bin by rounding. */
  double bins = fmax(1, ceil(p->cutoff / p->width - 1e-9));
  if (!(bins * (double)p->direction_count <= COV_MOST_BINS))
    return FAIL(error, COV_INVALID, "a variogram can have at most %d bins; raise the width",
                COV_MOST_BINS);
  p->bins = (size_t)bins;
  return COV_OK;
}

static cov_status choose_sectors(pairing *p, const cov_variogram_spec *spec, arena *memory,
                                 cov_error *error) {
  p->direction_count = spec->directions ? spec->direction_count : 1;
  if (p->direction_count == 0) return FAIL(error, COV_INVALID, "the list of directions is empty");
  p->tolerance = spec->tolerance != 0 ? spec->tolerance : 90 / (double)p->direction_count;
  if (!(p->tolerance > 0 && p->tolerance <= 90))
    return FAIL(error, COV_INVALID, "the tolerance must be above 0 and at most 90 degrees");
  if (!spec->directions) return COV_OK;
  p->edge = (sector){cos(p->tolerance * DEGREE), sin(p->tolerance * DEGREE)};
  p->sectors = NEW(memory, sector, p->direction_count);
  if (!p->sectors) return OUT_OF_MEMORY(error);
  for (size_t d = 0; d < p->direction_count; d++) {
    if (!isfinite(spec->directions[d]))
      return FAIL(error, COV_INVALID, "direction %zu is not a finite number", d + 1);
    double angle = remainder(spec->directions[d], 180) * DEGREE;
    p->sectors[d] = (sector){cos(angle), sin(angle)};
  }
  return COV_OK;
}

static cov_status sort_rows(pairing *p, arena *memory, cov_error *error) {
  TRY(strips_new(&p->strips, &p->x, p->axes, p->cutoff + 2 * p->slack, memory, error));
  double *unsorted = NUMBERS(memory, p->x.count);
  if (!unsorted) return OUT_OF_MEMORY(error);
  for (size_t c = 0; c <= p->axes; c++) {
    double *x = column(&p->x, c);
    memcpy(unsorted, x, p->x.count * sizeof *x);
    for (size_t i = 0; i < p->x.count; i++) x[i] = unsorted[p->strips.keys[i].row];
  }
  return COV_OK;
}

cov_status cov_variogram_new(const cov_variogram_spec *spec, cov_variogram **variogram,
                             cov_error *error) {
  if (spec->at.rows < 2 || spec->at.inputs == 0 || !spec->at.x || !spec->y)
    return FAIL(error, COV_INVALID, "a variogram needs x and y for at least two rows");
  SCRATCH(scratch);
  pairing p = {0};
  TRY(load(&p, spec, &scratch, error));
  TRY(choose_sectors(&p, spec, &scratch, error));
  TRY(choose_bins(&p, spec, error));
  TRY(sort_rows(&p, &scratch, error));
  TRY(count_pairs(&p, spec->monitor, &scratch, error));
  cov_variogram *made = malloc(sizeof *made + p.direction_count * p.bins * sizeof *made->bins);
  if (!made) return OUT_OF_MEMORY(error);
  *made = (cov_variogram){p.cutoff, p.width, p.tolerance};
  for (size_t d = 0; d < p.direction_count; d++)
    for (size_t b = 0; b < p.bins; b++) {
      tally t = p.tallies[0][d * (p.bins + 1) + b];
      if (t.pairs == 0) continue;
      made->bins[made->count++] =
          (cov_variogram_bin){d, (size_t)t.pairs, t.distance / t.pairs, t.squares / t.pairs / 2};
    }
  *variogram = made;
  return COV_OK;
}
