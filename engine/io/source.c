#include "io/source.h"

#include "io/progress.h"

#include <string.h>

/* What is moved between two polls for an interrupt. */
#define STEP_BYTES (UINT64_C(8) << 20)

mt_status fail_errno(mt_context *cx, const char *action, int error) {
  char text[128];
  return fail_file(cx, "%s: %s", action, system_error_text(error, text, sizeof text));
}

static int64_t read_memory(void *user, void *to, size_t bytes, uint64_t offset) {
  memcpy(to, (const char *)user + offset, bytes);
  return (int64_t)bytes;
}

mt_source source_of_memory(const char *name, const void *bytes, size_t size) {
  return (mt_source){.name = name, .size = size, .read = read_memory, .user = (void *)bytes};
}

static void count_read(mt_context *cx, mt_source *source, uint64_t bytes) {
  source->bytes_read += bytes;
  if (source->name == NULL || source->bytes_read - source->bytes_reported < STEP_BYTES / 2) return;
  if (source->bytes_read >= source->size) return;
  source->bytes_reported = source->bytes_read;
  report_progress(cx, source->name, source->bytes_read, source->size);
}

void source_finish(mt_context *cx, mt_source *source) {
  if (source->bytes_reported > 0) report_progress(cx, source->name, source->size, source->size);
  source->bytes_read = source->bytes_reported = 0;
}

mt_status source_read(mt_context *cx, mt_source *source, void *to, uint64_t bytes, uint64_t offset) {
  if (offset > source->size || bytes > source->size - offset) {
    return fail_file(cx, "the file is cut short: it ends after %llu bytes", (unsigned long long)source->size);
  }
  for (uint64_t done = 0; done < bytes && !failed(cx) && poll_interrupt(cx) == MT_OK;) {
    size_t step = (size_t)(bytes - done < STEP_BYTES ? bytes - done : STEP_BYTES);
    int64_t count = source->read(source->user, (char *)to + done, step, offset + done);
    if (count < 0) return fail_errno(cx, "cannot read", (int)-count);
    if (count == 0)
      return fail_file(cx, "the file is cut short: it ends after %llu bytes", (unsigned long long)(offset + done));
    done += (uint64_t)count;
    count_read(cx, source, (uint64_t)count);
  }
  return cx->status;
}

mt_status sink_write(mt_context *cx, mt_sink *sink, const void *from, uint64_t bytes) {
  for (uint64_t done = 0; done < bytes && !failed(cx) && poll_interrupt(cx) == MT_OK;) {
    size_t step = (size_t)(bytes - done < STEP_BYTES ? bytes - done : STEP_BYTES);
    int64_t count = sink->write(sink->user, (const char *)from + done, step, sink->offset);
    if (count < 0) return fail_errno(cx, "cannot write", (int)-count);
    if (count == 0) return fail_file(cx, "cannot write: the file takes no more bytes");
    done += (uint64_t)count;
    sink->offset += (uint64_t)count;
  }
  return cx->status;
}
