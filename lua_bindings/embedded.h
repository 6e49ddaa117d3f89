/* The files under lua/, which the build compiles in. The list ends with one that has no name. */
#ifndef MT_LUA_EMBEDDED_H
#define MT_LUA_EMBEDDED_H

#include <stddef.h>

typedef struct embedded_module {
  const char *name;
  const char *source;
  size_t length;
} embedded_module;

extern const embedded_module embedded_modules[];

#endif
