/* Engine objects as Lua values. */
#ifndef COVARY_LUA_HANDLES_H
#define COVARY_LUA_HANDLES_H

#include "support/binding.h"

#include <covary/library.h>

/* A class of userdata that holds one pointer, and frees it when collected. */
typedef struct covl_class {
  const char *name; /* which no other class has */
  void (*free)(void *object);
} covl_class;

typedef struct covl_handle {
  void *object; /* first, so that the handle is also where to put it */
  const covl_class *class;
  struct covl_handle *whole; /* itself, or that of the model of which it is a part */
  bool is_busy;              /* the engine is at work on the whole or on a part */
} covl_handle;

/* Pushes an empty handle. Fill it afterwards, so that an error in between leaks nothing. It has
 * one user value, for whatever Lua objects the C object relies on. */
void *covl_new_handle(lua_State *L, const covl_class *class);
/* The handle at a stack index, or null if it is none of this class. */
covl_handle *covl_test_handle(lua_State *L, int index, const covl_class *class);
/* The object at a stack index, or an error that says what was expected. */
void *covl_to_handle(lua_State *L, int index, const covl_class *class);
/* Pushes the class's metatable, for the Lua library to add methods to. */
void covl_push_metatable(lua_State *L, const covl_class *class);

extern const covl_class covl_text_class, covl_type_class;

/* This Lua state's kernel library. */
cov_library *covl_library(lua_State *L);
/* Gives a new Lua state a copy of this library, in place of the bundled kernels. */
void covl_copy_library(lua_State *L, const cov_library *library);

#endif
