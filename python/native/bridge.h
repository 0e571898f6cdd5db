/* What the parts of the extension module covary._engine share.
 *
 * A State is a Lua interpreter with the library loaded. Lua runs without Python's lock, and the
 * Python side lets one thread into a State at a time. */
#ifndef COVARY_PYTHON_BRIDGE_H
#define COVARY_PYTHON_BRIDGE_H

#include <Python.h>

#include "support/callback.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The memory of a NumPy array that Lua is using in place. */
typedef struct loan {
  Py_buffer view;
  struct loan *next;
} loan;

/* Lua's collector would not run in an idle interpreter, so it is run for this much garbage. */
enum { WORTH_COLLECTING = 1 << 24 };

typedef struct state {
  PyObject base;
  lua_State *L;
  PyObject *session; /* of the innermost call; null if there is none, and so Lua is at rest */
  /* These are tidied away once Lua is at rest. */
  PyObject *dropped; /* a list of keys in the registry */
  loan *returned;
  size_t garbage; /* bytes */
} state;

/* Keeps a Lua value alive. That of an array also offers its memory. */
typedef struct reference {
  PyObject base;
  state *owner;
  int key;
  size_t bytes; /* that are garbage once it is dropped */
  covl_array *array;
} reference;

extern PyTypeObject *reference_type;
extern PyType_Spec reference_spec, state_spec;

static inline state *state_of(lua_State *L) { return *(state **)lua_getextraspace(L); }

/* Frees what Python has let go of, unless Lua is running. */
void state_tidy(state *s);

/* ---- Values. These need Python's lock, and a protected call of Lua's. ---- */

#define MODEL_CAPSULE "covary.model"
#define FUNCTION_CAPSULE "covary.function"

/* Pushes a value as Session.lower gives it. A tuple is a call of a function in host.lua. */
void push_value(lua_State *L, PyObject *value);
/* Pushes the function and the arguments that such a tuple names, and counts the latter. */
int push_call(lua_State *L, PyObject *call);
/* A tuple of the values from an index to the top, or null with a Python exception. */
PyObject *pull_values(lua_State *L, int first);

/* ---- Python from within the engine ---- */

/* Each thread keeps the last exception that Python raised beneath the engine, until the call that
 * led to it ends. This takes it, or gives null. */
PyObject *take_raised(void);
void restore_raised(PyObject *raised);
/* Keeps the present exception so, and describes it. `stops` is for Ctrl-C and the like. */
void keep_raised(cov_error *error, bool stops);
/* Runs Python's signal handlers now and then, and says if one raised. It needs no lock. */
bool is_interrupted(void);
/* Raises what `maker._failure` makes of an error, and gives null. */
PyObject *raise_failure(PyObject *maker, const char *message, const char *status);

/* The engine's function for a Python one, which must outlive it. */
cov_function function_of(PyObject *callable);

PyObject *evaluate(PyObject *module, PyObject *const *arguments, Py_ssize_t count);
int open_report(lua_State *L);

#endif
