#include "base/cluster.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/origin.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

#define SYMBOL "covary_cluster"

/* The processes that were started by PMI, as MPICH's and Intel's launchers and Slurm's pmi2 do. */
static long pmi_size(void) {
  const char *size = getenv("PMI_SIZE");
  return size ? atol(size) : 1;
}

/* Open MPI's mpirun sets the first, and Slurm's srun --mpi=pmix the second. */
static bool has_own_launcher(void) { return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK"); }

static bool has_launcher(void) { return has_own_launcher() || pmi_size() > 1; }

static bool is_launched(void) {
  const char *use = getenv("COVARY_MPI");
  return has_launcher() && !(use && strcmp(use, "off") == 0);
}

/* The module is loaded into the global scope, as Open MPI's own parts need it to be. */
const cluster *cluster_joined(void) {
  const cluster *c = has_launcher() ? dlsym(RTLD_DEFAULT, SYMBOL) : NULL;
  return c && c->launched ? c : NULL;
}

static cov_status load(const cluster **loaded, cov_error *error) {
  char path[ORIGIN_SIZE];
  TRY(beside_library(COVARY_CLUSTER_FILE, path, error));
  if (!dlsym(RTLD_DEFAULT, SYMBOL)) TRY(check_room_for_second_blas(error));
  void *handle = dlopen(path, RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE);
  if (!handle)
    return FAIL(error, COV_INVALID,
                "MPI and ScaLAPACK are missing (%s); on Debian or Ubuntu, install openmpi-bin, "
                "libopenmpi-dev and libscalapack-openmpi-dev, and build Covary again",
                access(path, F_OK) == 0 ? dlerror() : "this Covary was built without them");
  *loaded = dlsym(handle, SYMBOL);
  if (*loaded && strcmp((*loaded)->version, COVARY_VERSION) == 0) return COV_OK;
  return FAIL(error, COV_INVALID, "%s belongs to another version of Covary", path);
}

/* Under a launcher that MPI cannot use, each process would take itself for the only one, and all
 * would write the same files. */
static cov_status refuse_launcher(cov_error *error) {
  return FAIL(error, COV_INVALID,
              "this is one of %ld processes from a launcher that Covary cannot work with, such as "
              "MPICH's or Intel's; use Open MPI's mpirun or srun --mpi=pmix, or set COVARY_MPI=off "
              "if they are unrelated jobs",
              pmi_size());
}

cov_status cluster_open(const cluster **opened, cov_error *error) {
  *opened = cluster_joined();
  if (*opened) return COV_OK;
  if (has_launcher() && !is_launched())
    return FAIL(error, COV_INVALID, "COVARY_MPI is off, so this process has no ranks to work with");
  /* Some builds of Open MPI can use Slurm's PMI, and only starting one shows whether it can. */
  bool by_pmi = has_launcher() && !has_own_launcher();
  if (by_pmi && !getenv("SLURM_STEP_ID")) return refuse_launcher(error);
  TRY(load(opened, error));
  (*opened)->start(is_launched());
  return by_pmi && (*opened)->size != pmi_size() ? refuse_launcher(error) : COV_OK;
}

cov_status cluster_meet(const cluster *c, const char *task, uint64_t fingerprint, cov_status status,
                        cov_error *why, cov_error *error) {
  if (omp_in_parallel())
    return FAIL(error, COV_CALLBACK, "%s involves all ranks, so several threads cannot do it",
                task);
  status = c->meet(task, hash_text(fingerprint, task), status, why);
  return status == COV_OK ? COV_OK : FAIL(error, status, "%s", why->message);
}

cov_status cov_cluster_join(cov_error *error) {
  const cluster *c;
  return is_launched() ? cluster_open(&c, error) : COV_OK;
}

int cov_cluster_size(void) {
  const cluster *c = cluster_joined();
  return c ? c->size : 1;
}

int cov_cluster_rank(void) {
  const cluster *c = cluster_joined();
  return c ? c->rank : 0;
}

cov_status cov_cluster_share(const char *task, void *bytes, size_t size, cov_error *error) {
  const cluster *c = cluster_joined();
  cov_error why;
  if (!c) return COV_OK;
  TRY(cluster_meet(c, task, size, COV_OK, &why, error));
  c->broadcast(bytes, size);
  return COV_OK;
}

void cov_cluster_leave(int status, cov_last_words *speak, void *context) {
  const cluster *c = cluster_joined();
  if (c) c->leave(status, speak, context);
}
