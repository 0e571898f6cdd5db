/* Lua interpreters, and calls in both directions. */
#include "bridge.h"

#include <lualib.h>

extern const covl_file python_scripts[];

/* ---- Tidying ---- */

static void release_loans(state *s) {
  loan *returned = s->returned;
  s->returned = NULL;
  while (returned) {
    loan *next = returned->next;
    PyBuffer_Release(&returned->view);
    free(returned);
    returned = next;
  }
}

void state_tidy(state *s) {
  if (s->session) return;
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  Py_ssize_t count = PyList_Size(s->dropped);
  for (Py_ssize_t i = 0; i < count; i++)
    luaL_unref(s->L, LUA_REGISTRYINDEX, (int)PyLong_AsLong(PyList_GetItem(s->dropped, i)));
  if (count) PyList_SetSlice(s->dropped, 0, count, NULL);
  if (s->garbage >= WORTH_COLLECTING) {
    lua_gc(s->L, LUA_GCCOLLECT);
    s->garbage = 0;
  }
  release_loans(s);
  PyErr_Restore(type, value, traceback);
}

/* ---- From Lua to Python ---- */

/* Takes where to keep the answer, the name of a method of the session, and its arguments. */
static int ask_with_lock(lua_State *L) {
  PyObject **answer = lua_touserdata(L, 1), *arguments = pull_values(L, 3);
  PyObject *method =
      arguments ? PyObject_GetAttrString(state_of(L)->session, lua_tostring(L, 2)) : NULL;
  *answer = method ? PyObject_CallObject(method, arguments) : NULL;
  Py_XDECREF(method);
  Py_XDECREF(arguments);
  if (!*answer) return 0;
  push_value(L, *answer);
  return 1;
}

/* ask(name, ...): what a method of the session answers. */
static int ask(lua_State *L) {
  PyObject *answer = NULL;
  luaL_checkstring(L, 1);
  lua_pushcfunction(L, ask_with_lock);
  lua_pushlightuserdata(L, &answer);
  lua_rotate(L, 1, 2);
  PyGILState_STATE lock = PyGILState_Ensure();
  int status = lua_pcall(L, lua_gettop(L) - 1, 1, 0);
  cov_error error = {COV_OK};
  if (PyErr_Occurred()) keep_raised(&error, false);
  Py_XDECREF(answer);
  PyGILState_Release(lock);
  covl_check(L, error.status, &error);
  return status == LUA_OK ? 1 : lua_error(L);
}

/* pointer(model), for the calls that go straight to the engine, or to another interpreter. */
static int pointer(lua_State *L) {
  lua_pushlightuserdata(L, covl_to_handle(L, 1, &covl_model_class));
  return 1;
}

/* As at the prompt, Ctrl-C raises an error in whatever Lua code runs next. In long work, that is
 * the display of progress. */
static void on_call(lua_State *L, lua_Debug *where) {
  (void)where;
  if (is_interrupted()) covl_fail(L, "interrupted");
}

/* ---- From Python to Lua ---- */

static int push_request(lua_State *L) { return 1 + push_call(L, lua_touserdata(L, 1)); }

static int pull_results(lua_State *L) {
  PyObject **results = lua_touserdata(L, 1);
  *results = pull_values(L, 2);
  return 0;
}

static bool protect(lua_State *L, lua_CFunction function, void *context, int first, int results) {
  lua_pushcfunction(L, function);
  lua_pushlightuserdata(L, context);
  lua_rotate(L, first, 2);
  return lua_pcall(L, lua_gettop(L) - first, results, 0) == LUA_OK;
}

static PyObject *run(state *s, PyObject *request) {
  lua_State *L = s->L;
  if (!lua_checkstack(L, 8)) return PyErr_NoMemory();
  int first = lua_gettop(L) + 1;
  PyObject *results = NULL;
  bool ok = protect(L, push_request, request, first, LUA_MULTRET);
  if (ok) {
    PyThreadState *thread = PyEval_SaveThread();
    ok = lua_pcall(L, lua_gettop(L) - first, LUA_MULTRET, 0) == LUA_OK;
    PyEval_RestoreThread(thread);
  }
  lua_sethook(L, NULL, 0, 0);
  if (!lua_checkstack(L, 4))
    PyErr_NoMemory();
  else if (!(ok && protect(L, pull_results, &results, first, 0)) && !PyErr_Occurred())
    raise_failure(s->session, lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "it failed",
                  covl_status_of(L, -1));
  lua_settop(L, first - 1);
  return results;
}

/* call(session, request): the results, and any exception that Lua caught on the way. */
static PyObject *call(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
  if (count != 2 || !PyTuple_Check(arguments[1]))
    return PyErr_Format(PyExc_TypeError, "expected a session and a request");
  state *s = (state *)self;
  PyObject *outer = s->session, *outer_raised = take_raised();
  s->session = arguments[0];
  lua_sethook(s->L, on_call, LUA_MASKCALL, 0);
  PyObject *results = run(s, arguments[1]), *caught = take_raised();
  if (outer) lua_sethook(s->L, on_call, LUA_MASKCALL, 0);
  s->session = outer;
  restore_raised(outer_raised);
  state_tidy(s);
  if (results) return Py_BuildValue("NN", results, caught ? caught : Py_NewRef(Py_None));
  Py_XDECREF(caught);
  return NULL;
}

/* ---- Making ---- */

static int start(lua_State *L) {
  static const luaL_Reg natives[] = {{"ask", ask}, {"pointer", pointer}, {NULL, NULL}};
  const state *first = lua_touserdata(L, 1);
  if (first) covl_copy_library(L, covl_library(first->L));
  luaL_openlibs(L);
  covl_preload_library(L);
  covl_preload(L, python_scripts);
  lua_getglobal(L, "require");
  lua_pushliteral(L, "host");
  lua_call(L, 1, 1);
  luaL_newlib(L, natives);
  open_report(L);
  lua_setfield(L, -2, "report");
  lua_pushboolean(L, !first);
  lua_call(L, 2, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &state_spec);
  return 0;
}

/* State(first): with the kernels that the first State has now, or given None, the first itself. */
static PyObject *new_state(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)keywords;
  PyObject *first;
  if (!PyArg_ParseTuple(arguments, "O", &first)) return NULL;
  state *s = (state *)PyType_GenericAlloc(type, 0);
  if (!s) return NULL;
  s->dropped = PyList_New(0);
  s->L = luaL_newstate();
  if (s->dropped && s->L) {
    *(state **)lua_getextraspace(s->L) = s;
    if (protect(s->L, start, Py_IS_TYPE(first, type) ? first : NULL, 1, 0)) return &s->base;
    PyErr_SetString(PyExc_ImportError, lua_tostring(s->L, -1));
  } else {
    PyErr_NoMemory();
  }
  Py_DECREF(s);
  return NULL;
}

static void free_state(PyObject *self) {
  state *s = (state *)self;
  PyTypeObject *type = Py_TYPE(self);
  if (s->L) lua_close(s->L);
  release_loans(s);
  Py_XDECREF(s->dropped);
  PyObject_Free(self);
  Py_DECREF(type);
}

static PyMethodDef methods[] = {{"call", (PyCFunction)(void (*)(void))call, METH_FASTCALL}, {0}};

PyType_Spec state_spec = {
    "covary._engine.State", sizeof(state), 0, 0,
    (PyType_Slot[]){
        {Py_tp_new, new_state}, {Py_tp_dealloc, free_state}, {Py_tp_methods, methods}, {0}}};
