/* Open GIS files as Lua values. */
#ifndef COVARY_LUA_GIS_H
#define COVARY_LUA_GIS_H

#include "support/handles.h"

extern const covl_class covl_gis_class;

#endif
