/* Values between Python and Lua. */
#include "bridge.h"

#define KERNEL_CAPSULE "covary.kernel"

/* From this many numbers, an array is used in place. A smaller one is quicker to copy. */
enum { LARGE = 1 << 15, DEEPEST = 32 };

PyTypeObject *reference_type;

/* ---- From Python ---- */

/* Leaves Python's exception, or else this one, for the caller of the protected call. */
static _Noreturn void refuse(lua_State *L, const char *message) {
  if (!PyErr_Occurred()) PyErr_SetString(PyExc_TypeError, message);
  covl_fail(L, "%s", message);
}

/* The collector runs without Python's lock, so it can only note that the loan is over. */
static int end_loan(lua_State *L) {
  loan *over = *(loan **)lua_touserdata(L, 1);
  if (!over) return 0;
  over->next = state_of(L)->returned;
  state_of(L)->returned = over;
  return 0;
}

/* It is a contiguous float64 array of one or two dimensions. */
static void push_array(lua_State *L, PyObject *value) {
  loan **held = lua_newuserdatauv(L, sizeof(loan *), 0);
  *held = NULL;
  if (luaL_newmetatable(L, "loan")) {
    lua_pushcfunction(L, end_loan);
    lua_setfield(L, -2, "__gc");
  }
  lua_setmetatable(L, -2);
  *held = calloc(1, sizeof **held);
  Py_buffer *view = *held ? &(*held)->view : NULL;
  if (!view || PyObject_GetBuffer(value, view, PyBUF_C_CONTIGUOUS) < 0 ||
      view->itemsize != sizeof(double) || view->ndim < 1 || view->ndim > 2)
    refuse(L, "expected a vector or a matrix of numbers");
  covl_array shape = {(size_t)view->shape[0], view->ndim == 2 ? (size_t)view->shape[1] : 1,
                      view->ndim == 2, .data = view->buf};
  if (covl_count(&shape) < LARGE) {
    memcpy(covl_new_like(L, &shape)->data, view->buf, (size_t)view->len);
    PyBuffer_Release(view);
    free(*held);
    *held = NULL;
  } else {
    *covl_new_vector(L, 0) = shape;
    lua_pushvalue(L, -2);
    lua_setiuservalue(L, -2, 1);
    state_of(L)->garbage += WORTH_COLLECTING; /* so that the loan ends with the call */
  }
  lua_remove(L, -2);
}

static void push_text(lua_State *L, PyObject *value) {
  PyObject *bytes = PyUnicode_AsEncodedString(value, NULL, "surrogateescape");
  if (!bytes) refuse(L, "the text is not Unicode");
  lua_pushlstring(L, PyBytes_AsString(bytes), (size_t)PyBytes_Size(bytes));
  Py_DECREF(bytes);
}

static void push_capsule(lua_State *L, PyObject *value) {
  const char *name = PyCapsule_GetName(value);
  void *object = PyCapsule_GetPointer(value, name);
  if (PyCapsule_IsValid(value, KERNEL_CAPSULE)) {
    cov_kernel **kernel = covl_new_handle(L, &covl_kernel_class);
    *kernel = cov_kernel_retain(object);
  } else if (PyCapsule_IsValid(value, MODEL_CAPSULE)) {
    cov_model **model = covl_new_handle(L, &covl_model_class);
    *model = cov_model_retain(object);
  } else if (PyCapsule_IsValid(value, FUNCTION_CAPSULE)) {
    covl_push_function(L, function_of(object));
  } else {
    refuse(L, "the capsule is not Covary's");
  }
}

int push_call(lua_State *L, PyObject *call) {
  Py_ssize_t size = PyTuple_Size(call);
  if (size < 1) refuse(L, "a call needs a name");
  lua_rawgetp(L, LUA_REGISTRYINDEX, &state_spec);
  push_value(L, PyTuple_GetItem(call, 0));
  lua_rawget(L, -2);
  lua_remove(L, -2);
  for (Py_ssize_t i = 1; i < size; i++) push_value(L, PyTuple_GetItem(call, i));
  return (int)size - 1;
}

void push_value(lua_State *L, PyObject *value) {
  luaL_checkstack(L, 8, "the arguments are too many");
  if (value == Py_None) {
    lua_pushnil(L);
  } else if (PyBool_Check(value)) {
    lua_pushboolean(L, value == Py_True);
  } else if (PyLong_Check(value)) {
    lua_pushinteger(L, PyLong_AsLongLong(value));
    if (PyErr_Occurred()) refuse(L, "the number is too large");
  } else if (PyFloat_Check(value)) {
    lua_pushnumber(L, PyFloat_AsDouble(value));
  } else if (PyUnicode_Check(value)) {
    push_text(L, value);
  } else if (PyList_Check(value)) {
    lua_newtable(L);
    for (Py_ssize_t i = 0; i < PyList_Size(value); i++) {
      push_value(L, PyList_GetItem(value, i));
      lua_rawseti(L, -2, i + 1);
    }
  } else if (PyDict_Check(value)) {
    lua_newtable(L);
    PyObject *key, *entry;
    for (Py_ssize_t place = 0; PyDict_Next(value, &place, &key, &entry); lua_rawset(L, -3)) {
      push_value(L, key);
      push_value(L, entry);
    }
  } else if (PyTuple_Check(value)) {
    lua_call(L, push_call(L, value), 1);
  } else if (Py_IS_TYPE(value, reference_type)) {
    if (((reference *)value)->owner != state_of(L)) refuse(L, "the value is of another session");
    lua_rawgeti(L, LUA_REGISTRYINDEX, ((reference *)value)->key);
  } else if (PyCapsule_CheckExact(value)) {
    push_capsule(L, value);
  } else {
    push_array(L, value);
  }
}

/* ---- References ---- */

static reference *new_reference(lua_State *L, int index, size_t bytes) {
  lua_pushvalue(L, index);
  int key = luaL_ref(L, LUA_REGISTRYINDEX);
  reference *made = PyObject_New(reference, reference_type);
  if (!made) return NULL;
  made->owner = (state *)Py_NewRef(&state_of(L)->base);
  made->key = key;
  made->bytes = bytes;
  made->array = covl_test_array(L, index);
  return made;
}

static void drop_reference(PyObject *self) {
  reference *r = (reference *)self;
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  r->owner->garbage += r->bytes;
  PyObject *key = PyLong_FromLong(r->key);
  if (key) PyList_Append(r->owner->dropped, key);
  Py_XDECREF(key);
  state_tidy(r->owner);
  Py_DECREF(r->owner);
  PyErr_Restore(type, value, traceback);
  PyObject_Free(self);
  Py_DECREF(reference_type);
}

static int offer_memory(PyObject *self, Py_buffer *view, int flags) {
  const covl_array *array = ((reference *)self)->array;
  if (array)
    return PyBuffer_FillInfo(view, self, array->data,
                             (Py_ssize_t)(covl_count(array) * sizeof(double)), false, flags);
  PyErr_SetString(PyExc_BufferError, "this is no array");
  return -1;
}

PyType_Spec reference_spec = {
    "covary._engine.Reference", sizeof(reference), 0, Py_TPFLAGS_DISALLOW_INSTANTIATION,
    (PyType_Slot[]){{Py_tp_dealloc, drop_reference}, {Py_bf_getbuffer, offer_memory}, {0}}};

/* ---- To Python. The session's methods make the objects that users see. ---- */

static PyObject *pull(lua_State *L, int index, int depth);

static PyObject *pull_array(lua_State *L, int index, const covl_array *array) {
  size_t count = covl_count(array);
  PyObject *memory = count >= LARGE
                         ? (PyObject *)new_reference(L, index, count * sizeof(double))
                         : PyByteArray_FromStringAndSize((const char *)array->data,
                                                         (Py_ssize_t)(count * sizeof(double)));
  return PyObject_CallMethod(
      state_of(L)->session, "_array", "Nnnii", memory, (Py_ssize_t)array->rows,
      array->is_matrix ? (Py_ssize_t)array->columns : -1, array->is_date, array->is_mask);
}

/* A list if its keys are 1, 2 and so on, and otherwise a dict. */
static PyObject *pull_table(lua_State *L, int index, int depth, bool as_dict) {
  size_t length = lua_rawlen(L, index), entries = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), entries++)
    as_dict |= !lua_isinteger(L, -2) || (size_t)lua_tointeger(L, -2) - 1 >= length;
  as_dict |= entries != length;
  PyObject *all = as_dict ? PyDict_New() : PyList_New((Py_ssize_t)length);
  for (lua_pushnil(L); all && lua_next(L, index); lua_pop(L, 1)) {
    PyObject *entry = pull(L, lua_gettop(L), depth + 1);
    PyObject *key = entry && as_dict ? pull(L, lua_gettop(L) - 1, depth + 1) : NULL;
    if (!entry || (as_dict ? !key || PyDict_SetItem(all, key, entry) < 0
                           : PyList_SetItem(all, lua_tointeger(L, -2) - 1, Py_NewRef(entry)) < 0))
      Py_CLEAR(all);
    Py_XDECREF(entry);
    Py_XDECREF(key);
  }
  return all;
}

static void free_kernel(PyObject *capsule) {
  cov_kernel_free(PyCapsule_GetPointer(capsule, KERNEL_CAPSULE));
}

static PyObject *pull_object(lua_State *L, int index, int depth) {
  state *s = state_of(L);
  const covl_array *array = covl_test_array(L, index);
  if (array) return pull_array(L, index, array);
  const covl_handle *kernel = covl_test_handle(L, index, &covl_kernel_class);
  if (kernel)
    return PyObject_CallMethod(
        s->session, "_kernel", "N",
        PyCapsule_New(cov_kernel_retain(kernel->object), KERNEL_CAPSULE, free_kernel));
  const char *kind = luaL_getmetafield(L, index, "__name") == LUA_TSTRING ? lua_tostring(L, -1)
                     : luaL_getmetafield(L, index, "__newindex")          ? "point"
                                                                          : NULL;
  /* Any but a point may hold much of the engine's memory. */
  bool is_point = kind && strcmp(kind, "point") == 0;
  if (kind || !lua_istable(L, index) || depth > DEEPEST)
    return PyObject_CallMethod(
        s->session, "_object", "NsN", new_reference(L, index, is_point ? 0 : WORTH_COLLECTING),
        kind ? kind : luaL_typename(L, index), PyLong_FromVoidPtr((void *)lua_topointer(L, index)));
  if (!lua_getmetatable(L, index)) return pull_table(L, index, depth, false);
  PyObject *fields = pull_table(L, index, depth, true);
  if (!fields) return NULL;
  return PyObject_CallMethod(s->session, "_result", "NN", new_reference(L, index, 0), fields);
}

static PyObject *pull(lua_State *L, int index, int depth) {
  switch (lua_type(L, index)) {
  case LUA_TNIL: Py_RETURN_NONE;
  case LUA_TBOOLEAN: return PyBool_FromLong(lua_toboolean(L, index));
  case LUA_TNUMBER:
    return lua_isinteger(L, index) ? PyLong_FromLongLong(lua_tointeger(L, index))
                                   : PyFloat_FromDouble(lua_tonumber(L, index));
  case LUA_TSTRING:
    return PyUnicode_DecodeUTF8(lua_tostring(L, index), (Py_ssize_t)lua_rawlen(L, index),
                                "surrogateescape");
  case LUA_TLIGHTUSERDATA: return PyCapsule_New(lua_touserdata(L, index), MODEL_CAPSULE, NULL);
  default: break;
  }
  if (!lua_checkstack(L, 8)) return PyErr_NoMemory();
  int top = lua_gettop(L);
  PyObject *made = pull_object(L, index, depth);
  lua_settop(L, top);
  return made;
}

PyObject *pull_values(lua_State *L, int first) {
  int count = lua_gettop(L) + 1 - first;
  PyObject *all = PyTuple_New(count);
  for (int i = 0; all && i < count; i++) {
    PyObject *value = pull(L, first + i, 0);
    if (!value || PyTuple_SetItem(all, i, value) < 0) Py_CLEAR(all);
  }
  return all;
}
