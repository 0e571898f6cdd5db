#include "store/variant.h"

#include <string.h>

static const char *const transform_words[] = {"none", "log", "boxcox", NULL};

/* Before a fit, a second process without rows carries the kernel. */
static cov_status write_varying(writer *w, const cov_model *m, json_t *json, cov_error *error) {
  const noise_process *process = m->variant.process;
  SCOPED(model_release) cov_model *blank = NULL;
  if (!process) TRY(noise_second_new(m, (cov_rows){0}, (cov_mean){0}, &blank, error));
  TRY(model_write(process ? process->model : blank, (cov_save_options){0},
                  put(w, json, "log_noise", json_object()), error));
  if (!process) return COV_OK;
  json_t *learnt = put(w, json, "learnt", json_object());
  put(w, learnt, "level", json_real(process->level));
  put(w, learnt, "penalty", json_real(process->penalty));
  put(w, learnt, "factors", numbers_to_json(w, noise_factor(m), model_rows(m)));
  put(w, learnt, "expected", numbers_to_json(w, expected_noise_factor(m), model_rows(m)));
  return COV_OK;
}

cov_status variant_write(writer *w, const cov_model *m, json_t *document, cov_error *error) {
  const cov_model_spec *spec = &m->spec;
  if (!spec_is_variant(spec)) return COV_OK;
  json_t *json = put(w, document, "response", json_object());
  if (spec->process.student) put(w, json, "df", param_to_json(w, &spec->process.df));
  if (spec->transform.kind) put_text(w, json, "transform", transform_words[spec->transform.kind]);
  put_flag(w, json, "expected", spec->transform.kind && !spec->transform.of_median);
  if (spec->transform.kind == COV_BOX_COX) {
    put(w, json, "power", param_to_json(w, &spec->transform.power));
    put(w, json, "reference", json_real(spec->transform.reference));
  }
  return spec->noise.kernel ? write_varying(w, m, json, error) : COV_OK;
}

cov_status variant_read(reader r, const cov_library *library, json_t *json, cov_model_spec *spec,
                        stored_variant *stored) {
  if (!json) return COV_OK;
  json_t *df = NULL, *power = NULL, *second = NULL;
  const char *transform = transform_words[0];
  size_t kind;
  int expected = 0;
  TRY(unpack(r, json, "the response", "{s?o s?s s?o s?F s?o s?o s?b}", "df", &df, "transform",
             &transform, "power", &power, "reference", &spec->transform.reference, "log_noise",
             &second, "learnt", &stored->learnt, "expected", &expected));
  spec->process.student = df != NULL;
  TRY(read_param(r, df, "df", &spec->process.df));
  TRY(read_word(r, transform, "the transform", transform_words, &kind));
  spec->transform.kind = (cov_transform_kind)kind;
  spec->transform.of_median = kind && !expected;
  if ((kind == COV_BOX_COX) != (power && spec->transform.reference > 0))
    return DAMAGED(r, "a Box-Cox transform, its power and its reference go together");
  TRY(read_param(r, power, "the power", &spec->transform.power));
  if (!second) return stored->learnt ? DAMAGED(r, "the noise lacks its process") : COV_OK;
  if (json_object_get(second, "response")) return DAMAGED(r, "the noise's process is not plain");
  TRY(model_read(library, second, &(cov_load_options){0}, &stored->second, r.error));
  spec->noise.kernel = stored->second->spec.kernel;
  return COV_OK;
}

static cov_status read_factors(reader r, json_t *json, size_t count, double *factors) {
  const double *values;
  TRY(read_numbers(r, json, "the noise's factors", count, &values));
  for (size_t i = 0; i < count; i++)
    if (!(values[i] > 0)) return DAMAGED(r, "the noise's factors must be positive");
  if (count) memcpy(factors, values, count * sizeof *factors);
  return COV_OK;
}

cov_status variant_restore(reader r, stored_variant *stored, cov_model *m) {
  if (!stored->learnt) return COV_OK;
  json_t *factors, *expected;
  double level, penalty;
  TRY(unpack(r, stored->learnt, "the learnt noise", "{sF sF so so}", "level", &level, "penalty",
             &penalty, "factors", &factors, "expected", &expected));
  if (stored->second->spec.inputs != m->spec.inputs || stored->second->spec.covariates)
    return DAMAGED(r, "the noise's process has other inputs than the model");
  TRY(read_factors(r, factors, model_rows(m), noise_factor(m)));
  TRY(read_factors(r, expected, model_rows(m), expected_noise_factor(m)));
  model_set_values(m, m->params.values);
  return noise_process_new(&stored->second, level, penalty, &m->variant.process, r.error);
}
