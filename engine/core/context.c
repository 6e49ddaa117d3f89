#include "core/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "core/plugins.h"
#include "core/scope.h"
#include "core/threads.h"
#include "system.h"

/* The CPU and meta devices are allocated with the context, since all later allocations are counted on the CPU device.
 */
typedef struct context_block {
  mt_context context;
  mt_device cpu, meta;
  mt_spares spares;
} context_block;

/* A sanitizer must see each piece freed, to catch a later use of it. */
#ifdef MOONTENSOR_SANITIZED
#define KEEPS_SPARES false
#else
#define KEEPS_SPARES true
#endif

static uint64_t fresh_seed(const mt_context *cx) {
  uint64_t seed = 0;
  if (system_random_bytes(&seed, sizeof seed)) return seed;
  return (uint64_t)time(NULL) ^ (uint64_t)(uintptr_t)cx;
}

static void context_free(mt_context *cx) {
  pool_stop(cx);
  cx->on_release->context(cx);
  symbols_free(cx);
  host_release(cx, cx->scope, cx->scope_capacity * sizeof *cx->scope);
  while (cx->device_count > 0) device_close(cx, cx->devices[--cx->device_count]);
  plugins_free(cx);
  cache_trim(cx, cx->cpu, 0);
  spares_release(cx);
  cx->host_memory.release(cx->host_memory.user, cx, sizeof(context_block));
}

static void open_built_in_devices(mt_context *cx) {
  cx->cpu->interface = *cpu_device_interface();
  cx->cpu->host_addressable = true;
  (void)snprintf(cx->cpu->tag, sizeof cx->cpu->tag, "cpu");
  cx->status = cx->cpu->interface.open(0, &cx->cpu->state, cx->message);
  cx->meta->is_meta = true;
  (void)snprintf(cx->meta->tag, sizeof cx->meta->tag, "meta");
}

mt_context *context_allocate(const mt_host_memory *memory, size_t limit, const mt_release_hooks *on_release,
                             char message[MT_MESSAGE_SIZE]) {
  if (memory == NULL) memory = &default_host_memory;
  context_block *block = memory->allocate(memory->user, sizeof *block, _Alignof(context_block));
  if (block == NULL) {
    (void)snprintf(message, MT_MESSAGE_SIZE, "not enough memory for a context");
    return NULL;
  }
  memset(block, 0, sizeof *block);
  mt_context *cx = &block->context;
  cx->host_memory = *memory;
  cx->on_release = on_release;
  cx->cpu = &block->cpu;
  cx->meta = &block->meta;
  if (KEEPS_SPARES && memory == &default_host_memory) cx->spares = &block->spares;
  set_memory_limit(cx, limit);
  cx->grad_enabled = true;
  cx->references = 1;
  cx->random_seed = fresh_seed(cx);
  open_built_in_devices(cx);
  cx->thread_limit = MAX_THREADS;
  cx->thread_count = default_thread_count(cx);
  cx->error_tensor = tensor_new(cx, cx->meta, MT_FLOAT64, 0, NULL);
  if (cx->error_tensor == NULL) {
    memcpy(message, cx->message, MT_MESSAGE_SIZE);
    context_free(cx);
    return NULL;
  }
  return cx;
}

void context_release(mt_context *cx) {
  cx->references--;
  if (cx->references == 0) {
    context_free(cx);
  } else if (cx->references == 1 && cx->error_tensor != NULL) {
    /* Only the context's own tensor is left, and releasing it comes back here for the last time. */
    mt_tensor *last = cx->error_tensor;
    cx->error_tensor = NULL;
    tensor_release(last);
  }
}

mt_status fail_with(mt_context *cx, mt_status status, const char *format, ...) {
  if (failed(cx)) return cx->status;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(cx->message, sizeof cx->message, format, arguments);
  va_end(arguments);
  cx->status = status;
  return status;
}

void prefix_error(mt_context *cx, const char *format, ...) {
  char text[MT_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(text, sizeof text / 2, format, arguments);
  va_end(arguments);
  size_t length = strlen(text);
  (void)snprintf(text + length, sizeof text - length, ": %.*s", (int)(sizeof text - length - 3), cx->message);
  memcpy(cx->message, text, sizeof text);
}

void add_warning(mt_context *cx, const char *format, ...) {
  char line[MT_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(line, sizeof line, format, arguments);
  va_end(arguments);
  size_t length = strlen(cx->warnings);
  if (length + strlen(line) + sizeof "moontensor: \n" > sizeof cx->warnings) return;
  (void)snprintf(cx->warnings + length, sizeof cx->warnings - length, "moontensor: %s\n", line);
}

bool take_warning(mt_context *cx, char line[WARNING_SIZE]) {
  if (cx->warnings[0] == '\0') return false;
  size_t length = strcspn(cx->warnings, "\n");
  memcpy(line, cx->warnings, length);
  line[length] = '\0';
  memmove(cx->warnings, cx->warnings + length + 1, strlen(cx->warnings + length + 1) + 1);
  return true;
}

mt_status poll_interrupt(mt_context *cx) {
  if (!atomic_load_explicit(&cx->interrupted, memory_order_relaxed) &&
      !atomic_load_explicit(&cx->work_abandoned, memory_order_relaxed)) {
    return cx->status;
  }
  atomic_store(&cx->interrupted, false);
  atomic_store(&cx->work_abandoned, false);
  return fail_with(cx, MT_ERROR_INTERRUPTED, "interrupted");
}
