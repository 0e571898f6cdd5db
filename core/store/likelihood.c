#include "store/likelihood.h"

#include "kernel/formula/json.h"
#include "likelihood/formula.h"
#include "likelihood/zeros.h"
#include "store/expression.h"
#include "store/params.h"
#include "store/words.h"

#include <string.h>

static const char *const links[] = {"other", "identity", "log", "logit", NULL};

/* The family itself, or the one whose zeros it treats in its own way. */
static cov_family declared_family(const cov_model *m) {
  const cov_family_traits *traits = cov_family_traits_of(m->spec.likelihood.family);
  return traits->zeros ? traits->base : m->spec.likelihood.family;
}

/* ---- Samples ---- */

static const double SAMPLE_Y[] = {-2.5, 0, 0.2, 0.85, 1, 2, 7, 60}, SAMPLE_F[] = {-1.3, 0.4, 2.6};
enum {
  SAMPLE_YS = sizeof SAMPLE_Y / sizeof *SAMPLE_Y,
  SAMPLE_SIZE = SAMPLE_YS * sizeof SAMPLE_F / sizeof *SAMPLE_F
};

/* Log densities at the model's parameter values. Where y cannot occur, they are NaN. */
static void take_sample(const cov_model *m, double *values) {
  likelihood l = model_likelihood(m);
  l.family = family_ops(declared_family(m));
  row_data row = {0.7, l.family->traits.row_data ? 9 : 1};
  for (size_t i = 0; i < SAMPLE_SIZE; i++) {
    double y = SAMPLE_Y[i % SAMPLE_YS], f = SAMPLE_F[i / SAMPLE_YS];
    bool can_occur = likelihood_check(&l, row, y, 1, NULL) == COV_OK;
    values[i] = can_occur ? log_predictive_by_quadrature(&l, row, y, f, 0) : NAN;
  }
}

cov_status likelihood_verify(reader r, json_t *sample, const cov_model *m) {
  const double rounding = 1e-8;
  if (!sample) return COV_OK;
  if (json_array_size(sample) != SAMPLE_SIZE)
    return DAMAGED(r, "the likelihood's sample is cut short");
  double now[SAMPLE_SIZE], stored = NAN;
  take_sample(m, now);
  for (size_t i = 0; i < SAMPLE_SIZE; i++) {
    TRY(read_number(r, json_array_get(sample, i), "the likelihood's sample", &stored));
    if (isfinite(stored) ? fabs(now[i] - stored) <= rounding * (1 + fabs(stored))
                         : !isfinite(now[i]))
      continue;
    return FAIL(r.error, COV_INVALID,
                "the likelihood '%s' has changed since the model was saved: a log density that was "
                "%.10g is now %.10g",
                cov_family_name(m->spec.likelihood.family), stored, now[i]);
  }
  return COV_OK;
}

/* ---- Formulas ---- */

static void release(cov_formula **formula) { cov_formula_free(*formula); }

static void write_formula(writer *w, cov_family family, json_t *json) {
  const cov_likelihood_def *def = def_of(family_ops(family));
  put(w, json, "log_density", formula_to_json(cov_family_formula_of(family)));
  put_text(w, json, "support", cov_support_name(def->support));
  put_text(w, json, "link", links[def->link]);
  put_text(w, json, "row_data", def->row_data);
  put_flag(w, json, "noise", def->flags & COV_TAKES_NOISE);
  put_flag(w, json, "concave", def->flags & COV_CONCAVE);
  json_t *list = put(w, json, "params", json_array());
  for (size_t k = 0; k < def->param_count; k++) {
    cov_param_def shape = def->params[k];
    shape.role = COV_ROLE_SHAPE;
    put_flag(w, push(w, list, param_def_to_json(&shape)), "scale",
             def->params[k].role == COV_ROLE_SCALE);
  }
}

static cov_status read_formula(reader r, const char *name, json_t *json, cov_family *family) {
  const char *what = "the likelihood's formula", *support, *link, *supports[COV_ORDERED + 1] = {0};
  cov_param_def defs[COV_MOST_FAMILY_PARAMS];
  cov_likelihood_def def = {.name = name, .params = defs};
  json_t *steps, *list;
  int noise = 0, concave = 0;
  size_t support_index, link_index;
  TRY(unpack(r, json, what, "{so ss ss s?s s?b s?b so}", "log_density", &steps, "support", &support,
             "link", &link, "row_data", &def.row_data, "noise", &noise, "concave", &concave,
             "params", &list));
  for (cov_support s = 0; s < COV_ORDERED; s++) supports[s] = cov_support_name(s);
  TRY(read_word(r, support, "a support", supports, &support_index));
  TRY(read_word(r, link, "a link", links, &link_index));
  def.support = (cov_support)support_index;
  def.link = (cov_link)link_index;
  def.flags = (noise ? COV_TAKES_NOISE : 0) | (concave ? COV_CONCAVE : 0);
  def.param_count = json_array_size(list);
  if (def.param_count > COV_MOST_FAMILY_PARAMS)
    return DAMAGED(r, "%s has too many parameters", what);
  for (size_t k = 0; k < def.param_count; k++) {
    json_t *param = json_array_get(list, k);
    TRY(param_def_from_json(param, &defs[k], r.error));
    if (json_is_true(json_object_get(param, "scale"))) defs[k].role = COV_ROLE_SCALE;
  }
  SCOPED(release) cov_formula *formula = NULL;
  TRY(formula_read(r, steps, &formula));
  return formula_family_new(formula, def, family, r.error);
}

/* ---- The whole ---- */

static bool is_bundled_family(cov_family family) {
  const cov_family_traits *traits = cov_family_traits_of(family);
  cov_family namesake = cov_family_named(traits->name);
  return family < COV_BUNDLED_FAMILIES ||
         (namesake == COV_ORDINAL &&
          def_of(family_ops(namesake))->log_density == def_of(family_ops(family))->log_density);
}

void likelihood_write(writer *w, const cov_model *m, json_t *json) {
  const cov_likelihood *given = &m->spec.likelihood;
  const cov_family_traits *traits = cov_family_traits_of(given->family);
  cov_family declared = declared_family(m);
  put_text(w, json, "name", traits->name);
  put_text(w, json, "zeros", zeros_words[traits->zeros]);
  for (size_t k = 0; k < COV_MOST_FAMILY_PARAMS && traits->params[k].name; k++)
    put(w, json, traits->params[k].name, param_to_json(w, &given->params[k]));
  size_t classes = traits->binary ? 2 : traits->classes;
  if (given->classes[0]) put(w, json, "classes", texts_to_json(w, given->classes, classes));
  if (cov_family_formula_of(declared)) {
    write_formula(w, declared, put(w, json, "formula", json_object()));
  } else if (!is_bundled_family(declared)) {
    const char *slash = traits->file ? strrchr(traits->file, '/') : NULL;
    put_text(w, json, "plugin", slash ? slash + 1 : traits->file);
    double sample[SAMPLE_SIZE];
    take_sample(m, sample);
    put(w, json, "sample", numbers_to_json(w, sample, SAMPLE_SIZE));
  }
}

static cov_status find_family(reader r, const cov_library *library, json_t *json,
                              cov_family *family) {
  const char *name = json_string_value(json_object_get(json, "name")), *plugin = NULL;
  json_t *formula = json_object_get(json, "formula");
  if (!name) return DAMAGED(r, "the likelihood has no \"name\"");
  if (formula) return read_formula(r, name, formula, family);
  bool is_plugin = json_object_get(json, "sample");
  *family = is_plugin ? cov_library_find_family(library, name) : cov_family_named(name);
  if (*family != COV_NO_FAMILY) return family_load(*family, r.error);
  if (!is_plugin) return FAIL(r.error, COV_INVALID, "unknown likelihood '%.100s'", name);
  TRY(read_text(r, json_object_get(json, "plugin"), "a plugin's name", &plugin));
  return FAIL(r.error, COV_INVALID,
              "it needs the likelihood '%.70s'; load its plugin%s%.200s first", name,
              plugin ? " " : "", plugin ? plugin : "");
}

static cov_status read_classes(reader r, json_t *json, cov_likelihood *given) {
  const char *const *names = NULL;
  size_t count = 0;
  TRY(read_texts(r, json, "the classes", &names, &count));
  if (cov_family_traits_of(given->family)->ordered)
    TRY(cov_family_for_classes(given->family, count, &given->family, r.error));
  else if (json && count != 2)
    return DAMAGED(r, "the likelihood has %zu classes", count);
  for (size_t k = 0; k < count; k++) {
    given->classes[k] = arena_string(r.memory, names[k]);
    if (r.memory->failed) return OUT_OF_MEMORY(r.error);
  }
  return COV_OK;
}

static cov_status read_zeros(reader r, json_t *json, cov_family *family) {
  const char *word = NULL;
  size_t index;
  TRY(read_text(r, json, "the zeros", &word));
  if (!word) return COV_OK;
  TRY(read_word(r, word, "the zeros", zeros_words + 1, &index));
  return family_with_zeros(*family, (cov_zeros)(index + 1), family, r.error);
}

cov_status likelihood_read(reader r, const cov_library *library, json_t *json,
                           cov_likelihood *given, json_t **sample) {
  TRY(find_family(r, library, json, &given->family));
  TRY(read_classes(r, json_object_get(json, "classes"), given));
  TRY(read_zeros(r, json_object_get(json, "zeros"), &given->family));
  *sample = json_incref(json_object_get(json, "sample"));
  const cov_family_traits *traits = cov_family_traits_of(given->family);
  for (size_t k = 0; k < COV_MOST_FAMILY_PARAMS && traits->params[k].name; k++) {
    const char *key = traits->params[k].name;
    if (*sample && !json_object_get(json, key))
      return FAIL(r.error, COV_INVALID,
                  "the likelihood '%s' has changed since the model was saved: it had no '%s'",
                  traits->name, key);
    TRY(read_param(r, json_object_get(json, key), "the likelihood's parameter", &given->params[k]));
    given->params[k].name = arena_string(r.memory, given->params[k].name);
    json_object_del(json, key);
  }
  for (const char *const *key =
           (const char *[]){"name", "zeros", "classes", "formula", "plugin", "sample", NULL};
       *key; key++)
    json_object_del(json, *key);
  return r.memory->failed ? OUT_OF_MEMORY(r.error) : COV_OK;
}
