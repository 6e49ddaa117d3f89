#include "core/plugins.h"

#include <string.h>

mt_device *device_find(mt_context *cx, const char *tag) {
  if (strcmp(tag, "cpu") == 0) return cx->cpu;
  if (strcmp(tag, "meta") == 0) return cx->meta;
  fail_with(cx, MT_ERROR_DEVICE, "there is no device \"%.40s\"", tag);
  return NULL;
}

void plugins_free(mt_context *cx) { (void)cx; }
