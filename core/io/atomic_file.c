#include "io/atomic_file.h"

#include "base/arena.h"
#include "base/cluster.h"
#include "base/hash.h"
#include "base/platform.h"

#include <covary/table.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct job {
  const char *path;
  file_writer *writer;
  const void *context;
} job;

static cov_status cannot_write(const job *task, cov_error *error) {
  return FAIL(error, COV_IO, "cannot write %s: %s", task->path, strerror(errno));
}

static cov_status fill(const job *task, FILE *stream, cov_error *error) {
  clearerr(stream);
  TRY(task->writer(stream, task->context, error));
  return fflush(stream) != 0 || ferror(stream) ? cannot_write(task, error) : COV_OK;
}

static cov_status fill_and_sync(const job *task, FILE *stream, cov_error *error) {
  TRY(fill(task, stream, error));
  /* EINVAL comes from a device or pipe, which has nothing to sync. */
  return fsync(fileno(stream)) != 0 && errno != EINVAL ? cannot_write(task, error) : COV_OK;
}

static cov_status finish(const job *task, FILE *stream, cov_status status, cov_error *error) {
  return fclose(stream) != 0 && status == COV_OK ? cannot_write(task, error) : status;
}

/* A name in the same folder, unless it is absolute. */
static char *beside(arena *memory, const char *path, const char *name) {
  const char *slash = name[0] == '/' ? NULL : strrchr(path, '/');
  return arena_format(memory, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

/* Unlike realpath, this follows a link to a file that is yet to be made. */
static const char *follow_links(arena *memory, const char *path) {
  enum { MOST_LINKS = 40 };
  char link[PATH_MAX];
  for (int i = 0; path && i < MOST_LINKS; i++) {
    ssize_t length = readlink(path, link, sizeof link - 1);
    if (length < 0) break;
    link[length] = '\0';
    path = beside(memory, path, link);
  }
  return path;
}

/* The new file, until it takes the old one's place. */
typedef struct draft {
  int file;         /* or -1 */
  const char *name; /* or null */
} draft;

/* Gives the draft a hidden name beside the target, and makes it if it is not yet open. mkstemp
 * would ignore the umask, which cannot be read without changing it. */
static cov_status name_draft(const job *task, const char *target, draft *d, arena *memory,
                             cov_error *error) {
  for (unsigned attempt = 0; !d->name; attempt++) {
    char hidden[64];
    snprintf(hidden, sizeof hidden, ".covary-%d-%u.tmp", (int)getpid(), attempt);
    const char *name = beside(memory, target, hidden);
    if (!name) return OUT_OF_MEMORY(error);
    if (d->file >= 0 ? platform_name_file(d->file, name)
                     : (d->file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) >= 0)
      d->name = name;
    else if (errno != EEXIST)
      return cannot_write(task, error);
  }
  return COV_OK;
}

/* Where the file system allows, the draft has no name until it is whole. So a process that is
 * killed while it writes leaves nothing behind. */
static cov_status replace(const job *task, const struct stat *old, cov_error *error) {
  SCRATCH(memory);
  const char *target = follow_links(&memory, task->path);
  const char *folder = target ? beside(&memory, target, ".") : NULL;
  if (!folder) return OUT_OF_MEMORY(error);
  draft d = {platform_unnamed_file(folder)};
  if (d.file < 0) TRY(name_draft(task, target, &d, &memory, error));
  if (old) fchmod(d.file, old->st_mode & 0777);
  FILE *stream = fdopen(d.file, "w");
  if (!stream) close(d.file);
  cov_status status = stream ? fill_and_sync(task, stream, error) : OUT_OF_MEMORY(error);
  if (status == COV_OK) status = name_draft(task, target, &d, &memory, error);
  if (stream) status = finish(task, stream, status, error);
  if (status == COV_OK && rename(d.name, target) != 0) status = cannot_write(task, error);
  if (status != COV_OK && d.name) unlink(d.name);
  return status;
}

static cov_status write_here(const char *path, file_writer *writer, const void *context,
                             cov_error *error) {
  job task = {path, writer, context};
  if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
    task.path = "standard output";
    return fill(&task, stdout, error);
  }
  struct stat old;
  if (stat(path, &old) != 0)
    return errno == ENOENT ? replace(&task, NULL, error) : cannot_write(&task, error);
  /* A rename would get round a file's being read-only. */
  if (S_ISREG(old.st_mode))
    return access(path, W_OK) == 0 ? replace(&task, &old, error) : cannot_write(&task, error);
  FILE *stream = fopen(path, "we");
  if (!stream) return cannot_write(&task, error);
  return finish(&task, stream, fill_and_sync(&task, stream, error), error);
}

/* Rank 0 waits until none is still reading the old file, and the others until the new is there. */
static cov_status write_once(const char *path, file_writer *writer, const void *context,
                             bool together, cov_error *error) {
  const cluster *ranks = cluster_joined();
  if (!ranks) return write_here(path, writer, context, error);
  const char *task = "writing a file";
  uint64_t which = hash_text(HASH_START, path);
  cov_error why;
  TRY(cluster_meet(ranks, task, which, COV_OK, &why, error));
  cov_status status = ranks->rank == 0 ? write_here(path, writer, context, &why) : COV_OK;
  if (ranks->rank != 0 && together) status = writer(NULL, context, &why);
  return cluster_meet(ranks, task, which, status, &why, error);
}

cov_status atomic_file_write(const char *path, file_writer *writer, const void *context,
                             cov_error *error) {
  return write_once(path, writer, context, false, error);
}

cov_status atomic_file_compute(const char *path, file_writer *writer, const void *context,
                               cov_error *error) {
  return write_once(path, writer, context, true, error);
}

typedef struct contents {
  const void *bytes;
  size_t size;
} contents;

static cov_status write_contents(FILE *stream, const void *context, cov_error *error) {
  (void)error;
  const contents *whole = context;
  fwrite(whole->bytes, 1, whole->size, stream);
  return COV_OK;
}

cov_status cov_file_write(const char *path, const void *bytes, size_t size, cov_error *error) {
  return atomic_file_write(path, write_contents, &(contents){bytes, size}, error);
}
