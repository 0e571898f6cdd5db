#include "store/expression.h"

#include "kernel/formula/json.h"

#include <string.h>

static const char *const kinds[] = {
    [COV_KERNEL_LEAF] = "simple",     [COV_KERNEL_SUM] = "sum",
    [COV_KERNEL_PRODUCT] = "product", [COV_KERNEL_WARP] = "warp",
    [COV_KERNEL_SCALE] = "scale",     [COV_KERNEL_CHANGEPOINT] = "changepoint",
    [COV_KERNEL_STRETCH] = "stretch", NULL};

/* Passes over the leaves that combinators add for their own use. */
static const leaf *next_simple(const cov_model *m, size_t *next) {
  while (m->kernel.leaves[*next]->source->kind != COV_KERNEL_LEAF) ++*next;
  return m->kernel.leaves[(*next)++];
}

/* ---- Writing ---- */

typedef struct flattening {
  writer *w;
  const cov_model *model;
  json_t *nodes, *formulas;
  const cov_type *formula_types[COV_MOST_LEAVES];
  size_t formula_count, next_leaf, next_derivation;
  cov_error *error;
} flattening;

static void write_spec(writer *w, const cov_kernel_spec *spec, json_t *json) {
  put_text(w, json, "name", spec->name);
  put_flag(w, json, "ard", spec->ard);
  json_t *dims = spec->dims ? put(w, json, "dims", json_array()) : NULL;
  for (size_t i = 0; dims && i < spec->dim_count; i++) {
    cov_dim dim = spec->dims[i];
    push(w, dims, dim.name ? text_to_json(w, dim.name) : json_integer((json_int_t)dim.index + 1));
  }
  if (spec->arg_count) put(w, json, "args", args_to_json(w, spec->args, spec->arg_count));
  if (spec->matrix) put(w, json, "matrix", symmetric_to_json(w, spec->matrix, spec->matrix_size));
}

static cov_status write_formula_type(flattening *f, const cov_type *type, json_t *json) {
  size_t index = 0;
  while (index < f->formula_count && f->formula_types[index] != type) index++;
  put_count(f->w, json, "formula", index + 1);
  if (index < f->formula_count) return COV_OK;
  f->formula_types[f->formula_count++] = type;
  if (push(f->w, f->formulas, formula_type_to_json(type))) return COV_OK;
  return FAIL(f->error, COV_INVALID, "the formula of '%s' is not UTF-8 text", type->def.name);
}

static cov_status write_simple(flattening *f, const cov_kernel *kernel, json_t *json) {
  const leaf *l = next_simple(f->model, &f->next_leaf);
  const cov_type *type = kernel->type;
  bool is_formula = cov_type_formula(type);
  if (is_formula) TRY(write_formula_type(f, type, json));
  if (!is_formula) put_text(f->w, json, "type", type->def.name);
  if (type->file && !type->bundled) {
    const char *slash = strrchr(type->file, '/');
    put_text(f->w, json, "plugin", slash ? slash + 1 : type->file);
  }
  write_spec(f->w, &kernel->spec, json);
  return is_formula ? COV_OK : sample_leaf(f->w, f->model, l, json, f->error);
}

static cov_status write_node(flattening *f, const cov_kernel *kernel) {
  json_t *json = push(f->w, f->nodes, json_pack("{ss}", "kind", kinds[kernel->kind]));
  if (kernel->kind == COV_KERNEL_LEAF) return write_simple(f, kernel, json);
  put_count(f->w, json, "parts", kernel->part_count);
  write_spec(f->w, &kernel->spec, json);
  if (kernel->function.call) {
    const derivation *all = f->model->kernel.derivations;
    while (!all[f->next_derivation].function.call) f->next_derivation++;
    const derivation *d = &all[f->next_derivation++];
    function_use use = {d->function, d->from, d->inputs};
    TRY(sample_function(f->w, f->model, use, json, f->error));
  }
  for (size_t i = 0; i < kernel->part_count; i++) TRY(write_node(f, kernel->parts[i]));
  return COV_OK;
}

cov_status expression_write(writer *w, const cov_model *m, json_t *document, cov_error *error) {
  flattening f = {.w = w, .model = m, .error = error};
  f.formulas = put(w, document, "formulas", json_array());
  f.nodes = put(w, document, "kernel", json_array());
  return w->failed ? OUT_OF_MEMORY(error) : write_node(&f, m->spec.kernel);
}

/* ---- Reading ---- */

typedef struct assembly {
  reader r;
  json_t *nodes;
  size_t next, warps, scales;
  const cov_library *library;
  const cov_load_options *options;
  cov_type *formula_types[COV_MOST_LEAVES];
  size_t formula_count;
} assembly;

static void assembly_release(assembly *a) {
  for (size_t i = 0; i < a->formula_count; i++) cov_type_free(a->formula_types[i]);
}

static cov_status check_formula_keys(reader r, json_t *json) {
  json_t *any;
  return unpack(r, json, "a formula", "{so so}", "text", &any, "steps", &any);
}

cov_status formula_read(reader r, json_t *json, cov_formula **formula) {
  TRY(check_formula_keys(r, json));
  return formula_from_json(json, formula, r.error);
}

static cov_status read_formula_type(reader r, json_t *json, cov_type **type) {
  json_t *formula, *list, *any;
  TRY(unpack(r, json, "a formula kernel", "{so so so s?o}", "name", &any, "formula", &formula,
             "params", &list, "max_inputs", &any));
  TRY(check_formula_keys(r, formula));
  for (size_t k = 0; k < json_array_size(list); k++)
    TRY(unpack(r, json_array_get(list, k), "a formula kernel's parameter",
               "{so so so s?o s?o s?o s?o s?o s?o s?o s?o}", "name", &any, "initial", &any, "role",
               &any, "summary", &any, "min", &any, "max", &any, "search", &any, "min_allowed", &any,
               "max_allowed", &any, "setting", &any, "integer", &any));
  return formula_type_from_json(json, type, r.error);
}

static cov_status dim_entry(reader r, json_t *json, const char *what, void *entry) {
  cov_dim *dim = entry;
  if (!json_is_number(json)) return read_text(r, json, what, &dim->name);
  TRY(read_count(r, json, what, &dim->index));
  return dim->index-- > 0 ? COV_OK : DAMAGED(r, "%s count from 1", what);
}

/* All that a node may have. */
typedef struct node_fields {
  json_t *type, *formula, *plugin, *sample, *parts, *function;
  cov_kernel_spec spec;
  size_t kind;
} node_fields;

static cov_status read_fields(reader r, json_t *json, node_fields *n) {
  const char *kind, *what = "the kernel";
  json_t *name = NULL, *dims = NULL, *args = NULL, *matrix = NULL;
  int ard = 0;
  if (json_unpack(json, "{ss}", "kind", &kind) != 0) return DAMAGED(r, "a kernel has no \"kind\"");
  TRY(read_word(r, kind, "a kind of kernel", kinds, &n->kind));
  if (n->kind == COV_KERNEL_SUM || n->kind == COV_KERNEL_PRODUCT)
    return unpack(r, json, what, "{ss so}", "kind", &kind, "parts", &n->parts);
  if ((n->kind == COV_KERNEL_WARP || n->kind == COV_KERNEL_SCALE) && !json_object_get(json, "args"))
    return unpack(r, json, what, "{ss so so}", "kind", &kind, "parts", &n->parts, "function",
                  &n->function);
  if (n->kind != COV_KERNEL_LEAF)
    TRY(unpack(r, json, what, "{ss so s?o s?o s?o}", "kind", &kind, "parts", &n->parts, "name",
               &name, "dims", &dims, "args", &args));
  else
    TRY(unpack(r, json, what, "{ss s?o s?o s?o s?o s?o s?o s?o s?o s?b}", "kind", &kind, "type",
               &n->type, "formula", &n->formula, "plugin", &n->plugin, "sample", &n->sample, "name",
               &name, "dims", &dims, "args", &args, "matrix", &matrix, "ard", &ard));
  cov_kernel_spec *spec = &n->spec;
  spec->ard = ard;
  TRY(read_text(r, name, "a kernel's name", &spec->name));
  TRY(read_list(r, dims, "dims", dim_entry, sizeof(cov_dim), &spec->dims, &spec->dim_count));
  TRY(read_args(r, args, "a kernel's arguments", &spec->args, &spec->arg_count));
  return read_symmetric(r, matrix, "a kernel's matrix", &spec->matrix, &spec->matrix_size);
}

static cov_status find_type(const assembly *a, const node_fields *n, const cov_type **type) {
  reader r = a->r;
  if (n->formula ? n->type || n->sample : !n->type || !n->sample)
    return DAMAGED(r, "a simple kernel needs a \"formula\", or else a \"type\" and a \"sample\"");
  const char *name = NULL, *plugin = NULL;
  size_t number = 0;
  TRY(read_count(r, n->formula, "a formula's number", &number));
  TRY(read_text(r, n->type, "a kernel's type", &name));
  TRY(read_text(r, n->plugin, "a plugin's name", &plugin));
  if (!name && (number == 0 || number > a->formula_count))
    return DAMAGED(r, "there is no formula %zu", number);
  *type = name ? cov_library_find(a->library, name) : a->formula_types[number - 1];
  if (*type) return COV_OK;
  return FAIL(r.error, COV_INVALID, "it needs the kernel '%.70s'; load its plugin%s%.200s first",
              name, plugin ? " " : "", plugin ? plugin : "");
}

static cov_status read_node(assembly *a, size_t depth, cov_kernel **kernel) {
  reader r = a->r;
  if (depth > COV_MOST_DEPTH) return DAMAGED(r, "kernels nest over %d deep", COV_MOST_DEPTH);
  if (a->next == json_array_size(a->nodes)) return DAMAGED(r, "the kernel lacks a part");
  node_fields n = {0};
  TRY(read_fields(r, json_array_get(a->nodes, a->next++), &n));
  if (n.kind == COV_KERNEL_LEAF) {
    const cov_type *type;
    TRY(find_type(a, &n, &type));
    return cov_kernel_new(type, &n.spec, kernel, r.error);
  }
  cov_kernel shape = {.kind = (cov_kernel_kind)n.kind};
  TRY(read_count(r, n.parts, "a kernel's parts", &shape.part_count));
  size_t least = kernel_is_map(&shape) ? 1 : 2;
  size_t most = n.kind == COV_KERNEL_SUM || n.kind == COV_KERNEL_PRODUCT ? COV_MOST_LEAVES : least;
  if (shape.part_count < least || shape.part_count > most)
    return DAMAGED(r, "a %s cannot have %zu parts", kinds[n.kind], shape.part_count);
  if (n.function) {
    cov_omitted omitted = {kinds[n.kind], n.kind == COV_KERNEL_WARP ? a->warps++ : a->scales++};
    TRY(recover_function(r, n.function, a->options, omitted, &shape.function));
  }
  SCOPED(kernel_list_free) kernel_list parts = kernel_list_new(shape.part_count);
  if (!parts.items) return OUT_OF_MEMORY(r.error);
  for (size_t i = 0; i < parts.count; i++) TRY(read_node(a, depth + 1, &parts.items[i]));
  if (n.kind == COV_KERNEL_CHANGEPOINT)
    return cov_kernel_changepoint(parts.items[0], parts.items[1], &n.spec, kernel, r.error);
  return kernel_rebuild(&shape, parts.items, &n.spec, kernel, r.error);
}

cov_status expression_read(reader r, json_t *nodes, json_t *formulas, const cov_library *library,
                           const cov_load_options *options, cov_kernel **kernel) {
  SCOPED(assembly_release)
  assembly a = {.r = r, .nodes = nodes, .library = library, .options = options};
  if (!json_is_array(formulas) || json_array_size(formulas) > COV_MOST_LEAVES)
    return DAMAGED(r, "\"formulas\" must be a list of at most %d", COV_MOST_LEAVES);
  for (; a.formula_count < json_array_size(formulas); a.formula_count++)
    TRY(read_formula_type(r, json_array_get(formulas, a.formula_count),
                          &a.formula_types[a.formula_count]));
  TRY(read_node(&a, 0, kernel));
  return a.next == json_array_size(nodes) ? COV_OK : DAMAGED(r, "the kernel has parts left over");
}

cov_status expression_verify(reader r, json_t *nodes, const cov_model *m) {
  for (size_t i = 0, next = 0; i < json_array_size(nodes); i++) {
    json_t *json = json_array_get(nodes, i), *sample = json_object_get(json, "sample");
    if (json_object_get(json, "parts")) continue;
    const leaf *l = next_simple(m, &next);
    if (sample) TRY(verify_leaf(r, m, l, sample));
  }
  return COV_OK;
}
