/* Collective exchanges between the ranks. Each begins with the same reduction, a "meeting",
 * whatever a rank came for. So a rank that fails, ends or takes another path is always noticed, and
 * none waits for ever. */
#include "modules/mpi/parts.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_AT_ONCE = 1 << 24 };
/* Seconds to wait: for the others to fail too, for news of that to arrive, and for one rank to
 * report the failure. */
enum { GRACE = 3, NOTICE = 1, PATIENCE = 30 };

#define ADVICE                                                                                     \
  "; all ranks must run the same script on the same data and the same kind of processor "          \
  "(COVARY_MPI=off runs them apart). Do not guard a write or a print with `if rank == 0`: "        \
  "rank 0 alone does those anyway"

/* A meeting finds the least of each entry over the ranks. */
enum {
  FINGERPRINT,
  ITS_COMPLEMENT,
  FIRST_FAILED,
  FIRST_SOUND,
  FIRST_LEAVING,
  FIRST_STAYING,
  ENTRIES
};
static const int64_t NOBODY = INT64_MAX;

typedef struct meeting {
  int64_t least[ENTRIES];
  MPI_Request request;
} meeting;

/* Why the ranks lost step. After that, nothing that they do together can be trusted. */
static cov_error lost;

static void call(meeting *m, uint64_t fingerprint, bool failed, bool leaving) {
  int64_t rank = covary_cluster.rank, mark = (int64_t)(fingerprint >> 1);
  *m = (meeting){{mark, ~mark, failed ? rank : NOBODY, failed ? NOBODY : rank,
                  leaving ? rank : NOBODY, leaving ? NOBODY : rank}};
  MPI_Iallreduce(MPI_IN_PLACE, m->least, ENTRIES, MPI_INT64_T, MPI_MIN, everyone, &m->request);
}

/* MPI's own wait would keep a core busy for as long as rank 0 draws a plot or awaits input. */
static bool comes_within(MPI_Request *request, double seconds) {
  const double spin = 1e-3, longest_nap = 1e-2;
  for (double begun = MPI_Wtime();;) {
    int done;
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    double waited = MPI_Wtime() - begun;
    if (done || waited > seconds) return done;
    if (waited < spin) continue;
    nanosleep(&(struct timespec){.tv_nsec = (long)(1e9 * fmin(waited / 50, longest_nap))}, NULL);
  }
}

/* The rank that reports the failure then ends the job, and must not be cut short by another. */
static void await_the_end(void) {
  for (unsigned left = PATIENCE; left > 0;) left = sleep(left);
  MPI_Abort(everyone, 1);
}

cov_status meet(const char *task, uint64_t fingerprint, cov_status status, cov_error *why) {
  if (lost.status != COV_OK) return (*why = lost).status;
  meeting m;
  call(&m, fingerprint, status != COV_OK, false);
  comes_within(&m.request, INFINITY);
  if (m.least[FIRST_LEAVING] != NOBODY) await_the_end();
  if (m.least[FINGERPRINT] != ~m.least[ITS_COMPLEMENT]) {
    lost.status = COV_IO;
    snprintf(lost.message, sizeof lost.message, "the ranks went different ways before %s" ADVICE,
             task);
    return (*why = lost).status;
  }
  if (m.least[FIRST_FAILED] == NOBODY) return COV_OK;
  int first = (int)m.least[FIRST_FAILED];
  why->status = status;
  MPI_Bcast(why, sizeof *why, MPI_BYTE, first, everyone);
  size_t length = strlen(why->message);
  if (m.least[FIRST_SOUND] != NOBODY && first > 0 && why->status != COV_CANCELLED)
    snprintf(why->message + length, sizeof why->message - length, " (on rank %d)", first);
  return why->status;
}

/* Elects the lowest failed rank without a collective call: each failed rank tells those after it,
 * so the lowest hears from none. */
static bool is_first_to_fail(void) {
  MPI_Request request;
  for (int rank = covary_cluster.rank + 1; rank < covary_cluster.size; rank++) {
    MPI_Isend(NULL, 0, MPI_BYTE, rank, 0, everyone, &request);
    MPI_Request_free(&request);
  }
  MPI_Irecv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, everyone, &request);
  return !comes_within(&request, NOTICE);
}

void part(int status, cov_last_words *speak, void *context) {
  meeting m;
  call(&m, 0, status != 0, true);
  bool met = comes_within(&m.request, status ? GRACE : INFINITY);
  bool together = met && m.least[FIRST_STAYING] == NOBODY;
  int cause = m.least[FIRST_FAILED] != NOBODY ? FIRST_FAILED : FIRST_LEAVING;
  bool first = met ? m.least[cause] == covary_cluster.rank : is_first_to_fail();
  if (first && status) speak(context, NULL);
  if (first && !status && !together) speak(context, "the script ended before the others'" ADVICE);
  /* A launcher may kill the rest once one exits, so all wait until the failure is reported. */
  if (together) {
    MPI_Barrier(everyone);
    return;
  }
  if (!first) await_the_end();
  MPI_Abort(everyone, status ? status : 1);
}

void broadcast(void *bytes, size_t size) {
  for (size_t done = 0; done < size; done += MOST_AT_ONCE)
    MPI_Bcast((char *)bytes + done, size - done < MOST_AT_ONCE ? (int)(size - done) : MOST_AT_ONCE,
              MPI_BYTE, 0, everyone);
}

/* MPI_Allreduce does not promise every rank the same rounding. */
void sum(double *numbers, size_t count) {
  for (size_t done = 0; done < count; done += MOST_AT_ONCE) {
    double *some = numbers + done;
    MPI_Reduce(covary_cluster.rank ? some : MPI_IN_PLACE, covary_cluster.rank ? NULL : some,
               count - done < MOST_AT_ONCE ? (int)(count - done) : MOST_AT_ONCE, MPI_DOUBLE,
               MPI_SUM, 0, everyone);
  }
  broadcast(numbers, count * sizeof *numbers);
}

void gather(void *items, size_t count, size_t item_bytes) {
  int size = covary_cluster.size, starts[size], counts[size];
  for (int rank = 0; rank < size; rank++) {
    starts[rank] = (int)share_start(&covary_cluster, count, rank);
    counts[rank] = (int)share_start(&covary_cluster, count, rank + 1) - starts[rank];
  }
  MPI_Datatype item;
  MPI_Type_contiguous((int)item_bytes, MPI_BYTE, &item);
  MPI_Type_commit(&item);
  MPI_Allgatherv(MPI_IN_PLACE, 0, item, items, counts, starts, item, everyone);
  MPI_Type_free(&item);
}
