/* The parts of the covary program that Lua cannot do for itself. */
#ifndef COVARY_PROGRAM_H
#define COVARY_PROGRAM_H

#include "support/binding.h"

#include <stdbool.h>

extern const covl_file program_scripts[]; /* repl/covary */

int open_editor(lua_State *L);  /* the module covary.native.editor */
int open_signals(lua_State *L); /* the module covary.native.signals */

/* Whether Ctrl-C was pressed since it was last dealt with. */
bool take_interrupt(void);

#endif
