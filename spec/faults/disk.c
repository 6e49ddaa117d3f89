/* The linker sends the engine's system calls on files here. Reads and writes move a few bytes at a time. */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

#define FEW_BYTES 37

static bool fails(void) {
  bool struck = strikes(FAULT_DISK);
  if (struck) errno = EIO;
  return struck;
}

static size_t a_part_of(size_t bytes) { return bytes > FEW_BYTES ? FEW_BYTES + (bytes - FEW_BYTES) / 4 : bytes; }

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming): the linker's
#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
WRAPPED(open);
WRAPPED(fstat);
WRAPPED(pread);
WRAPPED(pwrite);
WRAPPED(fsync);
WRAPPED(rename);

int __wrap_open(const char *path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  int mode = (flags & O_CREAT) ? va_arg(more, int) : 0;
  va_end(more);
  return fails() ? -1 : __real_open(path, flags, mode);
}

int __wrap_fstat(int file, struct stat *status) { return fails() ? -1 : __real_fstat(file, status); }
int __wrap_fsync(int file) { return fails() ? -1 : __real_fsync(file); }
int __wrap_rename(const char *from, const char *to) { return fails() ? -1 : __real_rename(from, to); }

ssize_t __wrap_pread(int file, void *to, size_t bytes, off_t offset) {
  return fails() ? -1 : __real_pread(file, to, a_part_of(bytes), offset);
}

ssize_t __wrap_pwrite(int file, const void *from, size_t bytes, off_t offset) {
  return fails() ? -1 : __real_pwrite(file, from, a_part_of(bytes), offset);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
