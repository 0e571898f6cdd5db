/* A run of the sampler as a Lua value. */
#ifndef COVARY_LUA_RUN_H
#define COVARY_LUA_RUN_H

#include "support/handles.h"

extern const covl_class covl_run_class;

#endif
