/* The extension module covary._engine. */
#include "bridge.h"

/* function(callable): how Lua is given a PointFunction. It does not keep that alive. */
static PyObject *function(PyObject *module, PyObject *callable) {
  (void)module;
  return PyCapsule_New(callable, FUNCTION_CAPSULE, NULL);
}

static PyMethodDef functions[] = {
    {"function", function, METH_O},
    {"evaluate", (PyCFunction)(void (*)(void))evaluate, METH_FASTCALL},
    {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "covary._engine", NULL, -1, functions};

PyMODINIT_FUNC PyInit__engine(void);

PyMODINIT_FUNC PyInit__engine(void) {
  PyObject *module = PyModule_Create(&definition);
  PyObject *state_type = module ? PyType_FromSpec(&state_spec) : NULL;
  reference_type = state_type ? (PyTypeObject *)PyType_FromSpec(&reference_spec) : NULL;
  if (!reference_type || PyModule_AddType(module, (PyTypeObject *)state_type) < 0 ||
      PyModule_AddType(module, reference_type) < 0)
    Py_CLEAR(module);
  Py_XDECREF(state_type);
  return module;
}
