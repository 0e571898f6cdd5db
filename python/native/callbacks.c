/* Python code that runs beneath the engine: signal handlers, and functions of a point. */
#include "bridge.h"

#include <time.h>

static _Thread_local PyObject *raised;

PyObject *take_raised(void) {
  PyObject *taken = raised;
  raised = NULL;
  return taken;
}

void restore_raised(PyObject *exception) {
  PyObject *earlier = raised;
  raised = exception;
  Py_XDECREF(earlier);
}

void keep_raised(cov_error *error, bool stops) {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback) PyException_SetTraceback(value, traceback);
  stops |= !PyErr_GivenExceptionMatches(type, PyExc_Exception);
  PyObject *shown = stops ? NULL : PyObject_Repr(value);
  const char *text = shown ? PyUnicode_AsUTF8AndSize(shown, NULL) : NULL;
  PyErr_Clear();
  error->status = stops ? COV_CANCELLED : COV_CALLBACK;
  snprintf(error->message, sizeof error->message, "%s",
           stops  ? "interrupted"
           : text ? text
                  : "the function failed");
  restore_raised(value);
  Py_XDECREF(shown);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
}

bool is_interrupted(void) {
  /* Another thread may keep Python's lock for 5 ms, so it is asked for seldom. */
  const double seconds_apart = 0.1;
  static _Thread_local double due;
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  double now = (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
  if (now < due) return false;
  due = now + seconds_apart;
  PyGILState_STATE lock = PyGILState_Ensure();
  bool stops = !PyErr_Occurred() && PyErr_CheckSignals() < 0;
  if (stops) keep_raised(&(cov_error){0}, true);
  PyGILState_Release(lock);
  return stops;
}

PyObject *raise_failure(PyObject *maker, const char *message, const char *status) {
  PyObject *cause = take_raised();
  PyObject *made =
      PyObject_CallMethod(maker, "_failure", "yzO", message, status, cause ? cause : Py_None);
  if (made) PyErr_SetObject((PyObject *)Py_TYPE(made), made);
  Py_XDECREF(made);
  Py_XDECREF(cause);
  return NULL;
}

/* ---- Functions of a point ---- */

static PyObject *tuple_of(const double *numbers, Py_ssize_t count) {
  PyObject *tuple = count < 0 ? NULL : PyTuple_New(count);
  for (Py_ssize_t i = 0; tuple && i < count; i++) {
    PyObject *number = PyFloat_FromDouble(numbers[i]);
    if (!number || PyTuple_SetItem(tuple, i, number) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

/* The callable is a PointFunction: its length counts the parameters, and it gives a list. */
static bool call_at(PyObject *callable, const double *x, size_t inputs, const double *params,
                    double *out, size_t *count) {
  PyObject *results = PyObject_CallFunction(callable, "NN", tuple_of(x, (Py_ssize_t)inputs),
                                            tuple_of(params, params ? PyObject_Size(callable) : 0));
  if (!results) return false;
  Py_ssize_t size = PyList_Size(results);
  if (size == 0 || size > COV_MOST_INPUTS)
    PyErr_Format(PyExc_ValueError, "the function must return from 1 to %d numbers, not %zd",
                 COV_MOST_INPUTS, size);
  for (Py_ssize_t i = 0; i < size && !PyErr_Occurred(); i++)
    out[i] = PyFloat_AsDouble(PyList_GetItem(results, i));
  *count = (size_t)size;
  Py_DECREF(results);
  return !PyErr_Occurred();
}

static cov_status run(void *callable, const double *x, size_t inputs, const double *params,
                      double *out, size_t *count, cov_error *error) {
  PyGILState_STATE lock = PyGILState_Ensure();
  cov_status status = COV_OK;
  if (!call_at(callable, x, inputs, params, out, count)) {
    cov_error failure;
    keep_raised(&failure, false);
    status = failure.status;
    if (error) *error = failure;
  }
  PyGILState_Release(lock);
  return status;
}

cov_function function_of(PyObject *callable) { return (cov_function){run, callable}; }
