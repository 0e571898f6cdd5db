/* Making and combining kernels. */
#include "kernel/kernel.h"

#include "base/vector.h"
#include "kernel/params.h"
#include "kernel/spec.h"

#include <string.h>

cov_kernel *cov_kernel_retain(const cov_kernel *kernel) {
  cov_kernel *held = (cov_kernel *)kernel;
  if (held) held->holders++;
  return held;
}

void cov_kernel_free(cov_kernel *kernel) {
  if (!kernel || --kernel->holders > 0) return;
  for (size_t i = 0; i < kernel->part_count; i++) cov_kernel_free(kernel->parts[i]);
  cov_type_free(kernel->type);
  arena_free(&kernel->memory);
}

void kernel_release(cov_kernel **kernel) { cov_kernel_free(*kernel); }

kernel_list kernel_list_new(size_t count) {
  kernel_list list = {0};
  list.items = NEW(&list.memory, cov_kernel *, count);
  list.count = list.items ? count : 0;
  return list;
}

void kernel_list_free(kernel_list *list) {
  for (size_t i = 0; i < list->count; i++) cov_kernel_free(list->items[i]);
  arena_free(&list->memory);
}

static void adopt(cov_kernel *kernel, const cov_kernel *part) {
  kernel->parts[kernel->part_count++] = cov_kernel_retain(part);
  kernel->leaves += part->leaves;
  kernel->depth = larger(kernel->depth, part->depth + 1);
  kernel->gives_variance |= part->gives_variance;
  if (kernel->kind == COV_KERNEL_PRODUCT || kernel->part_count == 1)
    kernel->gives_scale |= part->gives_scale;
}

void kernel_mark_unnamed(const cov_kernel *kernel, const char *word) {
  ((cov_kernel *)kernel)->unnamed[0] = word;
}

/* Two compositions of one kind would tie their parameters by accident, unless they have names. */
static cov_status inherit_unnamed(cov_kernel *made, const cov_kernel *const *parts, size_t count,
                                  cov_error *error) {
  for (size_t i = 0, held = 0; i < count; i++)
    for (size_t k = 0; k < KINDS_OF_COMPOSITION && parts[i]->unnamed[k]; k++) {
      const char *word = parts[i]->unnamed[k];
      for (size_t j = 0; j < held; j++)
        if (strcmp(made->unnamed[j], word) == 0)
          return FAIL(error, COV_INVALID,
                      "there are two %s kernels, so name one, as in %s{name = \"second\"}; those "
                      "of one name share their parameters",
                      word, word);
      made->unnamed[held++] = word;
    }
  return COV_OK;
}

/* `shape` gives the kind, the type and the function. */
static cov_status build(const cov_kernel *shape, const cov_kernel *const *parts, size_t part_count,
                        const cov_kernel_spec *spec, cov_kernel **kernel, cov_error *error) {
  size_t room = 0;
  for (size_t i = 0; i < part_count; i++) {
    if (!parts || !parts[i]) return FAIL(error, COV_INVALID, "a kernel to combine is null");
    room += larger(1, parts[i]->part_count);
  }
  arena memory = {0};
  SCOPED(kernel_release) cov_kernel *made = NEW(&memory, cov_kernel, 1);
  if (!made) return OUT_OF_MEMORY(error);
  *made = (cov_kernel){.memory = memory,
                       .holders = 1,
                       .kind = shape->kind,
                       .leaves = shape->kind == COV_KERNEL_LEAF,
                       .function = shape->function,
                       .def = shape->def,
                       .type = cov_type_retain(shape->type)};
  made->parts = NEW(&made->memory, cov_kernel *, room);
  if (!made->parts) return OUT_OF_MEMORY(error);

  TRY(inherit_unnamed(made, parts, part_count, error));
  bool associative = made->kind == COV_KERNEL_SUM || made->kind == COV_KERNEL_PRODUCT;
  for (size_t i = 0; i < part_count; i++) {
    if (!associative || parts[i]->kind != made->kind)
      adopt(made, parts[i]);
    else
      for (size_t j = 0; j < parts[i]->part_count; j++) adopt(made, parts[i]->parts[j]);
  }
  if (made->leaves > COV_MOST_LEAVES)
    return FAIL(error, COV_INVALID, "a kernel can combine at most %d others", COV_MOST_LEAVES);
  if (made->depth > COV_MOST_DEPTH)
    return FAIL(error, COV_INVALID, "kernels can nest at most %d deep", COV_MOST_DEPTH);
  if (made->def) TRY(kernel_take_spec(made, spec, error));
  if (kernel_is_map(made) && !made->function.call) TRY(kernel_take_formulas(made, spec, error));
  if (made->type)
    made->gives_scale = made->gives_variance = kernel_arg(made, variance_def.name) != NULL;
  *kernel = cov_kernel_retain(made);
  return COV_OK;
}

cov_status kernel_rebuild(const cov_kernel *original, cov_kernel *const *parts,
                          const cov_kernel_spec *spec, cov_kernel **kernel, cov_error *error) {
  return build(original, (const cov_kernel *const *)parts, original->part_count, spec, kernel,
               error);
}

cov_status cov_kernel_new(const cov_type *type, const cov_kernel_spec *spec, cov_kernel **kernel,
                          cov_error *error) {
  if (!type) return FAIL(error, COV_INVALID, "the kernel type is null: is its plugin loaded?");
  cov_kernel shape = {.kind = COV_KERNEL_LEAF, .def = &type->def, .type = (cov_type *)type};
  return build(&shape, NULL, 0, spec, kernel, error);
}

cov_status cov_kernel_sum(const cov_kernel *a, const cov_kernel *b, cov_kernel **kernel,
                          cov_error *error) {
  const cov_kernel *parts[] = {a, b};
  return build(&(cov_kernel){.kind = COV_KERNEL_SUM}, parts, 2, NULL, kernel, error);
}

cov_status cov_kernel_product(const cov_kernel *a, const cov_kernel *b, cov_kernel **kernel,
                              cov_error *error) {
  const cov_kernel *parts[] = {a, b};
  return build(&(cov_kernel){.kind = COV_KERNEL_PRODUCT}, parts, 2, NULL, kernel, error);
}

cov_status cov_kernel_warp(const cov_kernel *k, cov_function f, cov_kernel **kernel,
                           cov_error *error) {
  if (!f.call) return FAIL(error, COV_INVALID, "warp needs a function");
  return build(&(cov_kernel){.kind = COV_KERNEL_WARP, .function = f}, &k, 1, NULL, kernel, error);
}

cov_status cov_kernel_scale(const cov_kernel *k, cov_function f, cov_kernel **kernel,
                            cov_error *error) {
  if (!f.call) return FAIL(error, COV_INVALID, "scale needs a function");
  return build(&(cov_kernel){.kind = COV_KERNEL_SCALE, .function = f}, &k, 1, NULL, kernel, error);
}

cov_status cov_kernel_changepoint(const cov_kernel *before, const cov_kernel *after,
                                  const cov_kernel_spec *spec, cov_kernel **kernel,
                                  cov_error *error) {
  const cov_kernel *parts[] = {before, after};
  cov_kernel shape = {.kind = COV_KERNEL_CHANGEPOINT, .def = &fade_in_def};
  return build(&shape, parts, 2, spec, kernel, error);
}

size_t kernel_carrier(const cov_kernel *product) {
  for (size_t i = 0; i < product->part_count; i++)
    if (product->parts[i]->gives_scale) return i;
  for (size_t i = 0; i < product->part_count; i++)
    if (product->parts[i]->gives_variance) return i;
  return 0;
}

static cov_status leaf_times(double factor, const cov_kernel *leaf, cov_kernel **kernel,
                             cov_error *error) {
  const cov_arg *given = kernel_arg(leaf, variance_def.name);
  cov_param variance = given ? given->param : (cov_param){0};
  if (variance.name || variance.prior.kind || variance.formula)
    return FAIL(error, COV_INVALID,
                "the variance of %s is tied or has a prior, so a number cannot scale it",
                leaf->def->name);
  if (!variance.has_value)
    variance.value = param_confine(&(parameter){.spec = variance, .def = variance_def}, 1);
  variance.has_value = true;
  variance.value *= factor;
  variance.min *= factor;
  variance.max *= factor;

  SCRATCH(scratch);
  cov_kernel_spec spec = leaf->spec;
  cov_arg *args = NEW(&scratch, cov_arg, spec.arg_count + 1);
  if (!args) return OUT_OF_MEMORY(error);
  spec.args = args;
  spec.arg_count = 1;
  args[0] = (cov_arg){variance_def.name, variance};
  for (size_t i = 0; i < leaf->spec.arg_count; i++)
    if (&leaf->spec.args[i] != given) args[spec.arg_count++] = leaf->spec.args[i];
  return kernel_rebuild(leaf, NULL, &spec, kernel, error);
}

cov_status cov_kernel_times(double factor, const cov_kernel *k, cov_kernel **kernel,
                            cov_error *error) {
  if (!(factor >= 0 && isfinite(factor)))
    return FAIL(error, COV_INVALID, "a kernel can be multiplied only by a positive number, not %g",
                factor);
  if (!k) return FAIL(error, COV_INVALID, "the kernel to multiply is null");
  if (k->kind == COV_KERNEL_LEAF) return leaf_times(factor, k, kernel, error);
  SCOPED(kernel_list_free) kernel_list parts = kernel_list_new(k->part_count);
  if (!parts.items) return OUT_OF_MEMORY(error);
  size_t carrier = kernel_carrier(k);
  for (size_t i = 0; i < parts.count; i++) {
    if (k->kind == COV_KERNEL_PRODUCT && i != carrier)
      parts.items[i] = cov_kernel_retain(k->parts[i]);
    else
      TRY(cov_kernel_times(factor, k->parts[i], &parts.items[i], error));
  }
  return kernel_rebuild(k, parts.items, &k->spec, kernel, error);
}

cov_kernel_node cov_kernel_root(const cov_kernel *kernel) {
  return (cov_kernel_node){kernel->kind,       (const cov_kernel *const *)kernel->parts,
                           kernel->part_count, kernel->type,
                           &kernel->spec,      kernel->function};
}

const cov_type *cov_kernel_type_at(const cov_kernel *kernel, size_t index) {
  if (index >= kernel->leaves) return NULL;
  while (!kernel->type) {
    cov_kernel **part = kernel->parts;
    for (; index >= (*part)->leaves; part++) index -= (*part)->leaves;
    kernel = *part;
  }
  return kernel->type;
}

typedef struct demand {
  size_t inputs, named;
  const char **names;
} demand;

static void demand_dim(demand *d, cov_dim dim) {
  if (!dim.name) {
    d->inputs = larger(d->inputs, smaller(dim.index, COV_MOST_INPUTS - 1) + 1);
    return;
  }
  for (size_t i = 0; i < d->named; i++)
    if (strcmp(d->names[i], dim.name) == 0) return;
  if (d->named < COV_MOST_INPUTS) d->names[d->named++] = dim.name;
}

/* What stands inside a warp sees the function's results, and so says nothing of the inputs. */
static void demand_inputs(demand *d, const cov_kernel *kernel) {
  const cov_kernel_spec *spec = &kernel->spec;
  for (size_t i = 0; kernel->kind != COV_KERNEL_WARP && i < kernel->part_count; i++)
    demand_inputs(d, kernel->parts[i]);
  for (size_t i = 0; i < spec->dim_count; i++) demand_dim(d, spec->dims[i]);
  if (!kernel->def || spec->dims || kernel->def->entries) return;
  d->inputs = larger(d->inputs, larger(kernel->def->min_inputs, kernel_is_rotated(kernel) ? 2 : 1));
  for (size_t i = 0; i < spec->arg_count; i++) d->inputs = larger(d->inputs, spec->args[i].count);
}

size_t cov_kernel_inputs(const cov_kernel *kernel, const char **names) {
  demand d = {1, 0, names};
  demand_inputs(&d, kernel);
  size_t count = smaller(larger(d.inputs, d.named), COV_MOST_INPUTS);
  for (size_t i = d.named; i < count; i++) names[i] = NULL;
  return count;
}
