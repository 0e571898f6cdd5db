#include "solver/statespace/general/walker.h"

walker walker_new(const linear_system *s, arena *memory) {
  size_t band = (s->reach + 1) * s->width;
  walker w = {s, NEW(memory, stepper, s->group_count), .stationary = true,
              .diagonal = NUMBERS(memory, 4 * band + s->width)};
  if (memory->failed) return w;
  w.above = w.diagonal + band;
  w.below = w.above + band;
  w.work = w.below + band;
  for (size_t index = s->group_count; index-- > 0;) {
    const group *g = &s->groups[index];
    stepper_follow(&w.steppers[index], &s->form, &g->chain, 1, memory);
    for (size_t d = 0; d < g->chain.size; d++) w.starts[d] = g->first;
    for (size_t i = 0; i < g->chain.count; i++)
      w.stationary &= !mode_has_origin(&s->form.parts[g->chain.parts[i]].mode.is);
  }
  return w;
}

void walker_find_strip(walker *w, size_t first) {
  const track *t = w->track;
  double *length = w->steppers->length, *end = w->steppers->end;
  size_t count = 0;
  for (size_t row = first; row < smaller(first + STEPS, t->count); row++) {
    double gap = t->time[row] - (row ? t->time[row - 1] : t->before);
    if (gap != 0 && !(w->stationary && count && gap == length[count - 1])) {
      length[count] = gap;
      end[count++] = t->time[row];
    }
    w->slot[row - first] = (unsigned char)(gap != 0 ? count - 1 : NO_STEP);
  }
  w->first = first;
  w->step = NO_STEP;
  if (count == 0) return;
  for (size_t j = count; j < padded(count); j++) length[j] = 0, end[j] = end[count - 1];
  for (size_t g = 0; g < w->system->group_count; g++)
    stepper_move(&w->steppers[g], (intervals){length, end, count}, w->wanted);
  for (const tangent *d = w->tangents; d && d < w->tangents + w->tangent_count; d++) {
    stepper *chain = &w->steppers[d->group];
    chain->slope = d->slope;
    block_slope(chain, chain->blocks, d->factor, d->field, true);
  }
}
