#include "common.h"

#include <errno.h>
#include <string.h>

/* ReadFile and WriteFile count in 32 bits. */
#define MAX_BYTES_AT_ONCE ((size_t)1 << 30)

system_path_kind system_path_kind_of(const char *path) {
  HANDLE file = windows_open_existing(path, FILE_READ_ATTRIBUTES);
  if (file != INVALID_HANDLE_VALUE) {
    bool is_regular = windows_is_regular(file);
    CloseHandle(file);
    return is_regular ? SYSTEM_PATH_REGULAR : SYSTEM_PATH_SPECIAL;
  }
  if (windows_errno() != ENOENT) return SYSTEM_PATH_UNREACHABLE;
  /* A broken link has attributes of its own. */
  wide_path wide;
  bool is_link = windows_widen_path(path, &wide) && GetFileAttributesW(wide.text) != INVALID_FILE_ATTRIBUTES;
  return is_link ? SYSTEM_PATH_UNREACHABLE : SYSTEM_PATH_ABSENT;
}

size_t system_folder_length(const char *path) {
  size_t length = strlen(path), drive = length >= 2 && path[1] == ':' ? 2 : 0;
  while (length > drive && path[length - 1] != '/' && path[length - 1] != '\\') length--;
  return length;
}

int system_real_path(const char *path, char real[SYSTEM_PATH_SIZE]) {
  HANDLE file = windows_open_existing(path, FILE_READ_ATTRIBUTES);
  if (file == INVALID_HANDLE_VALUE) return windows_errno();
  int error = windows_final_path(path, file, real) ? 0 : windows_errno();
  CloseHandle(file);
  for (char *at = real; error == 0 && (at = strchr(at, '\\')) != NULL;) *at = '/';
  return error;
}

const char *system_error_text(int number, char *room, size_t size) {
  if (number == EILSEQ) return "the path is not UTF-8";
  return strerror_s(room, size, number) == 0 ? room : "Unknown error";
}

system_error system_file_open(const char *path, system_file *file, uint64_t *size) {
  HANDLE handle = windows_open_existing(path, GENERIC_READ);
  if (handle == INVALID_HANDLE_VALUE) return (system_error){"cannot open", windows_errno()};
  LARGE_INTEGER bytes;
  system_error error = {0};
  if (!windows_is_regular(handle)) {
    error.problem = "this is not a regular file";
  } else if (!GetFileSizeEx(handle, &bytes)) {
    error = (system_error){"cannot open", windows_errno()};
  } else {
    *file = (system_file)handle;
    *size = (uint64_t)bytes.QuadPart;
  }
  if (error.problem != NULL) CloseHandle(handle);
  return error;
}

void system_file_close(system_file file) { CloseHandle((HANDLE)file); }

static OVERLAPPED place_of(uint64_t offset) {
  return (OVERLAPPED){.Offset = (DWORD)offset, .OffsetHigh = (DWORD)(offset >> 32)};
}

static DWORD at_once(size_t bytes) { return (DWORD)(bytes < MAX_BYTES_AT_ONCE ? bytes : MAX_BYTES_AT_ONCE); }

int64_t system_file_read(system_file file, void *to, size_t bytes, uint64_t offset) {
  OVERLAPPED place = place_of(offset);
  DWORD count = 0;
  if (ReadFile((HANDLE)file, to, at_once(bytes), &count, &place)) return count;
  return GetLastError() == ERROR_HANDLE_EOF ? 0 : -windows_errno();
}

int64_t system_file_write(system_file file, const void *from, size_t bytes, uint64_t offset) {
  OVERLAPPED place = place_of(offset);
  DWORD count = 0;
  if (WriteFile((HANDLE)file, from, at_once(bytes), &count, &place)) return count;
  return -windows_errno();
}

int system_file_map(system_file file, uint64_t bytes, void **data) {
  if (bytes > PTRDIFF_MAX) return ENOMEM;
  HANDLE section = CreateFileMappingW((HANDLE)file, NULL, PAGE_READONLY, 0, 0, NULL);
  if (section == NULL) return windows_errno();
  *data = MapViewOfFile(section, FILE_MAP_READ, 0, 0, (size_t)bytes);
  int error = *data != NULL ? 0 : windows_errno();
  CloseHandle(section);
  return error;
}

void system_file_unmap(void *data, size_t bytes) {
  (void)bytes;
  UnmapViewOfFile(data);
}
