#include "model/inducing_json.h"

#include "model/inducing.h"

#include <string.h>

void inducing_write(writer *w, const cov_model *m, json_t *object) {
  const points *inducing = &m->problem.inducing;
  json_t *list = inducing->count ? put(w, object, "places", json_array()) : NULL;
  for (size_t i = 0; list && i < inducing->count; i++) {
    json_t *point = push(w, list, json_array());
    for (size_t c = 0; c < model_width(m); c++) push(w, point, json_real(column(inducing, c)[i]));
  }
}

cov_status inducing_read(reader r, json_t *list, cov_model *m) {
  if (!list) return COV_OK;
  size_t count = json_array_size(list), width = model_width(m);
  if (!asked_solver(m)->takes_rank)
    return DAMAGED(r, "only the inducing solver has inducing points");
  if (count == 0 || count > rank_asked(&m->problem))
    return DAMAGED(r, "it has %zu inducing points at rank %zu", count, rank_asked(&m->problem));
  double *x = NUMBERS(r.memory, count * width);
  points inducing = points_new(r.memory, count, m->kernel.columns);
  if (r.memory->failed) return OUT_OF_MEMORY(r.error);
  for (size_t i = 0; i < count; i++) {
    const double *point;
    TRY(read_numbers(r, json_array_get(list, i), "an inducing point", width, &point));
    memcpy(x + i * width, point, width * sizeof *x);
  }
  cov_error why;
  cov_status status = covariance_load(&m->kernel, &inducing, (incoming){x, count, 1}, &why);
  if (status != COV_OK) return FAIL(r.error, status, "among its inducing points, %s", why.message);
  return model_set_inducing(m, &inducing, r.error);
}
