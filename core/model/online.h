/* Adding rows at the end of a series, and predicting beyond them, in a time that does not grow with
 * the rows. All else finds the model out of date, and solves it in the usual way. */
#ifndef COVARY_MODEL_ONLINE_H
#define COVARY_MODEL_ONLINE_H

#include "model/model.h"

/* Whether nothing has changed since rows were last added. */
bool online_is_current(const cov_model *m);

/* For a model that was current before it got its rows from `first` on. Takes them in if it can, and
 * says whether it did. They are then known to be sound. */
bool online_extend(cov_model *m, size_t first);

/* Notes that the rows from `first` on have been added and factored in the usual way. Only a model
 * that `was_current` looks like a stream, and starts a filter. */
void online_restart(cov_model *m, size_t first, bool was_current);

void online_end(cov_model *m);
size_t online_bytes(const cov_model *m);

/* As model_predict_gaussian. False if that must do it, or say what is wrong with the query. */
bool online_predict(const cov_model *m, cov_query query, cov_prediction out);

#endif
