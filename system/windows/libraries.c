#include "common.h"

#include <psapi.h>
#include <string.h>

#define MAX_MODULES 1024

static HMODULE module_holding(const void *address) {
  HMODULE module;
  DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT;
  return GetModuleHandleExW(flags, address, &module) ? module : NULL;
}

/* What the library needs in turn is looked for beside it, beside the program and in the system's folders. */
static HMODULE load_by_path(const char *path) {
  wide_path wide;
  if (!windows_widen_path(path, &wide)) return NULL;
  return LoadLibraryExW(wide.text, NULL, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

/* It looks beside our own file, and then beside the program's and in the system's folders. It never looks in the
 * working directory or along PATH, where anyone may have left a library. */
static HMODULE load_by_name(const char *name, const wchar_t *wide_name) {
  if (system_folder_length(name) > 0) return load_by_path(name);
  HMODULE library = NULL;
  if (GetModuleHandleExW(0, wide_name, &library)) return library;
  char folder[SYSTEM_PATH_SIZE], path[SYSTEM_PATH_SIZE];
  if (system_own_folder(folder) && snprintf(path, sizeof path, "%s\\%s", folder, name) < SYSTEM_PATH_SIZE &&
      system_path_kind_of(path) == SYSTEM_PATH_REGULAR) {
    return load_by_path(path);
  }
  return LoadLibraryExW(wide_name, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

void *system_library_open(const char *name, system_loading how) {
  wide_path wide;
  if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, name, -1, wide.text, ARRAYSIZE(wide.text)) == 0) return NULL;
  HMODULE library = NULL, pinned;
  if (how == SYSTEM_LOAD_IF_IN_PROCESS) return GetModuleHandleExW(0, wide.text, &library) ? library : NULL;

  /* Windows would otherwise show a dialog box for a damaged library. */
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
  library = how == SYSTEM_LOAD_BY_PATH ? load_by_path(name) : load_by_name(name, wide.text);
  DWORD error = GetLastError();
  SetThreadErrorMode(mode, NULL);
  if (library != NULL && how == SYSTEM_LOAD_FOR_GOOD) {
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN, (LPCWSTR)library,
                       &pinned);
  }
  SetLastError(error);
  return library;
}

void system_library_close(void *library) { FreeLibrary(library); }

void *system_library_symbol(void *library, const char *name) { return (void *)GetProcAddress(library, name); }

/* Windows has no global scope, so this asks each loaded module. */
void *system_global_symbol(const char *name) {
  HMODULE modules[MAX_MODULES];
  DWORD bytes = 0;
  if (!K32EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &bytes)) return NULL;
  void *address = NULL;
  for (size_t i = 0; address == NULL && i < bytes / sizeof *modules && i < MAX_MODULES; i++) {
    address = system_library_symbol(modules[i], name);
  }
  return address;
}

void *system_symbol_beside(const void *address, const char *name) {
  HMODULE module = module_holding(address);
  return module != NULL ? system_library_symbol(module, name) : NULL;
}

const char *system_library_error(char *room, size_t size) {
  DWORD error = GetLastError();
  wchar_t text[256];
  DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
  DWORD length = FormatMessageW(flags, NULL, error, 0, text, ARRAYSIZE(text), NULL);
  while (length > 0 && (text[length - 1] == L' ' || text[length - 1] == L'.')) text[--length] = L'\0';
  if (length == 0 || !windows_narrow(text, room, size)) (void)snprintf(room, size, "Windows error %lu", error);
  return room;
}

bool system_own_folder(char folder[SYSTEM_PATH_SIZE]) {
  static const wchar_t in_this_module = 0;
  HMODULE module = module_holding(&in_this_module);
  if (module == NULL) return false;
  wide_path path;
  DWORD length = GetModuleFileNameW(module, path.text, ARRAYSIZE(path.text));
  if (length == 0 || length >= ARRAYSIZE(path.text) || !windows_narrow(path.text, folder, SYSTEM_PATH_SIZE))
    return false;
  size_t folder_length = system_folder_length(folder);
  if (folder_length > 0) folder[folder_length - 1] = '\0';
  return folder_length > 0;
}
