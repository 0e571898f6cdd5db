/* Starting and ending MPI. */
#include "base/platform.h"
#include "modules/mpi/parts.h"

#include <omp.h>
#include <stdlib.h>

MPI_Comm everyone;
static bool started_here; /* and not by the program, which then ends it too */

/* Left alone, each rank would start a thread on every core that it may use. All get the same
 * number, since it decides the rounding of what they each work out for themselves. */
static void share_out_cores(void) {
  MPI_Comm machine;
  MPI_Comm_split_type(everyone, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &covary_cluster.sharers);
  core_set cores = platform_cores();
  MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, machine);
  MPI_Comm_free(&machine);
  int threads = omp_get_max_threads(), share = core_count(&cores) / covary_cluster.sharers;
  if (!getenv("OMP_NUM_THREADS") && share < threads) threads = share ? share : 1;
  MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_MIN, everyone);
  omp_set_num_threads(threads);
}

static void finish(void) {
  int finished;
  MPI_Finalized(&finished);
  if (started_here && !finished) MPI_Finalize();
}

static void start(bool launched) {
  if (covary_cluster.size) return;
  int running, level;
  MPI_Initialized(&running);
  started_here = !running;
  if (started_here && !launched) {
    /* A process on its own needs neither a daemon nor a network. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", false);
    setenv("OMPI_MCA_pml", "ob1", false);
    setenv("OMPI_MCA_btl", "self", false);
    atexit(finish);
  }
  if (started_here) MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
  MPI_Comm_dup(launched ? MPI_COMM_WORLD : MPI_COMM_SELF, &everyone);
  MPI_Comm_size(everyone, &covary_cluster.size);
  MPI_Comm_rank(everyone, &covary_cluster.rank);
  covary_cluster.launched = launched;
  share_out_cores();
  open_grid();
  /* A child process inherits the launcher's variables, but is no rank. */
  if (launched) setenv("COVARY_MPI", "off", true);
}

static void leave(int status, cov_last_words *speak, void *context) {
  part(status, speak, context);
  covary_cluster.launched = false;
  finish();
}

cluster covary_cluster = {.version = COVARY_VERSION,
                          .start = start,
                          .meet = meet,
                          .leave = leave,
                          .broadcast = broadcast,
                          .sum = sum,
                          .gather = gather,
                          .factor = factor,
                          .solve = solve,
                          .invert_triangle = invert_triangle,
                          .square_triangle = square_triangle,
                          .multiply_rows = multiply_rows};
