#include "io/library.h"

#include "io/source.h"

#include <dlfcn.h>
#include <string.h>

mt_status load_functions(mt_context *cx, const char *const libraries[2], const char *symbols, void *functions) {
  void *library = NULL;
  for (int i = 0; i < 2 && library == NULL; i++) library = dlopen(libraries[i], RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == NULL) return fail_file(cx, "this format needs the library %s, which is not installed", libraries[0]);
  for (char *slot = functions; *symbols != '\0'; symbols += strlen(symbols) + 1, slot += sizeof(void *)) {
    void *function = dlsym(library, symbols);
    if (function == NULL) fail_file(cx, "the library %s is too old: it lacks %s", libraries[0], symbols);
    memcpy(slot, &function, sizeof function);
  }
  dlclose(library);
  return cx->status;
}
