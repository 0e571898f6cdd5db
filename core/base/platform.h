/* All that Covary takes from Linux, glibc and ELF in particular. A port starts in platform.c.
 *
 * It uses nothing else of the engine, so the bindings and modules each link a copy. */
#ifndef COVARY_BASE_PLATFORM_H
#define COVARY_BASE_PLATFORM_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* ---- Memory and cores ---- */

/* The bytes that the machine and any container or batch job leave, or NaN if that is unknown. */
double platform_free_memory(void);

/* The bytes that count against RLIMIT_AS or RLIMIT_DATA, or NaN. */
double platform_mapped_memory(int resource);

void platform_prefer_huge_pages(void *page, size_t bytes);

/* A bit for each core. */
typedef struct core_set {
  unsigned long words[1024 / (CHAR_BIT * sizeof(long))];
} core_set;

/* The cores that this process may use. The set is empty if that is unknown. */
core_set platform_cores(void);
int core_count(const core_set *cores);

/* ---- Files ---- */

/* Opens a file in the folder for writing. It has no name, so it vanishes if the process dies.
 * The result is -1 on failure, as where the file system has no such files. */
int platform_unnamed_file(const char *folder);

/* Gives such a file a name that is not yet taken, or sets errno. */
bool platform_name_file(int file, const char *path);

/* A stream that reads or writes through a function. The other one is null. */
FILE *platform_stream(ssize_t (*reader)(void *unused, char *bytes, size_t size),
                      ssize_t (*writer)(void *unused, const char *bytes, size_t size));

/* ---- Shared objects ---- */

/* The folder of the shared object that holds this code. */
bool platform_own_folder(char folder[PATH_MAX]);

typedef enum object_state { OBJECT_WHOLE, OBJECT_CUT_SHORT, NOT_AN_OBJECT } object_state;

/* dlopen dies of SIGBUS on a file that was cut short, so this is asked first. */
object_state platform_object_state(int file);

/* A copy of a shared object, which later changes to its file cannot reach. */
typedef struct object_copy {
  int file;          /* to be closed, unless it is -1 */
  char path[32];     /* for dlopen */
  bool needs_origin; /* it looks for libraries near its own file, where the copy is not */
} object_copy;

/* Sets errno if it fails. */
bool platform_copy_object(int file, object_copy *copy);

/* ---- Processes ---- */

/* Makes a child die with its parent, and leave no core file if it crashes. */
void platform_confine_child(void);

/* As atexit, for a function that needs the exit status. */
void platform_at_exit(void (*function)(int status, void *unused));

/* Runs a program's `function(argc, argv, environment)` before its libraries set themselves up. */
#define BEFORE_LIBRARIES(function)                                                                 \
  __attribute__((used, section(".preinit_array"))) static __typeof__(&(function)) runs_first =     \
      function

#endif
