/* A Lua function that starts OpenMP's pool and gives the thread id of a worker in it. */
#include <lua.h>
#include <omp.h>
#include <unistd.h>

int start_worker(lua_State *L);

int start_worker(lua_State *L) {
  pid_t worker = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) worker = gettid();
  lua_pushinteger(L, worker);
  return 1;
}
