/* The call for samplers, which goes straight to the engine. */
#include "bridge.h"

#include <covary/evaluate.h>

enum { PARAMS, Y, ERRORS, BY_PARAMS, BY_Y, BY_NOISE, ARRAYS };

static bool keep_going(void *context, const cov_progress *progress) {
  (void)context, (void)progress;
  return !is_interrupted();
}

static PyObject *evaluate_at(PyObject *owner, cov_model *model, const Py_buffer *views) {
  double evidence;
  cov_error error;
  PyThreadState *thread = PyEval_SaveThread();
  cov_model_monitor(model, (cov_monitor){keep_going});
  cov_status status = cov_model_evaluate(
      model, (cov_changes){views[PARAMS].buf, views[Y].buf, views[ERRORS].buf}, &evidence,
      (cov_slopes){views[BY_PARAMS].buf, views[BY_Y].buf, views[BY_NOISE].buf}, &error);
  PyEval_RestoreThread(thread);
  if (status == COV_OK) return PyFloat_FromDouble(evidence);
  return raise_failure(owner, error.message, covl_status_name(status));
}

/* evaluate(session, model, params, y, errors, by_params, by_y, by_noise). Each array is None, or a
 * contiguous vector of float64 whose length the caller has checked. The last three are optional. */
PyObject *evaluate(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
  (void)module;
  if (count < 2 || count > 2 + ARRAYS) return PyErr_Format(PyExc_TypeError, "wrong arguments");
  cov_model *model = PyCapsule_GetPointer(arguments[1], MODEL_CAPSULE);
  Py_buffer views[ARRAYS] = {0};
  bool ok = model != NULL;
  for (Py_ssize_t i = 0; ok && i < count - 2; i++)
    ok = arguments[2 + i] == Py_None ||
         PyObject_GetBuffer(arguments[2 + i], &views[i], PyBUF_SIMPLE) == 0;
  PyObject *evidence = ok ? evaluate_at(arguments[0], model, views) : NULL;
  for (size_t i = 0; i < ARRAYS; i++)
    if (views[i].obj) PyBuffer_Release(&views[i]);
  return evidence;
}
