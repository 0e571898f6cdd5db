-- What only Linux or glibc has stays in one file, where a port can start.
local T = require "testing"

local particular = table.concat({
  '"/proc/', '"/sys/', "<linux/", "<link.h>", "<elf.h>", "<sys/prctl.h>", "<sys/sendfile.h>",
  "sched_getaffinity", "memfd_create", "O_TMPFILE", "MADV_HUGEPAGE", "dlinfo(", "fopencookie(",
  "on_exit(", "rawmemchr(", '".preinit_array"'}, "\n")

T.test("one file holds the calls that are particular to Linux", function()
  local search = "cd %s && grep -rlF --include='*.[ch]' %s core lua repl plugins | sort"
  local found = T.run(search:format(T.quote(T.source), T.quote(particular)))
  T.equal(found, "core/base/platform.c\ncore/base/platform.h\n")
end)

T.done()
