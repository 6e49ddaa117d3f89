/* Repeating a trace's launches on other elements. */
#include "ops/services.h"
#include "ops/write.h"
#include "program/trace.h"

static mt_tensor *make_result(mt_context *cx, trace_buffer *buffer, const trace_window *window, mt_tensor *external) {
  if (window->is_external) return tensor_retain(external);
  if (external == NULL && buffer->storage == NULL) {
    buffer->storage = storage_new(cx, cx->cpu, buffer->bytes);
    if (buffer->storage == NULL) return NULL;
    buffer->storage->read_only = window->read_only;
    buffer->data = buffer->storage->data;
  }
  mt_tensor *x = external != NULL ? tensor_alias(cx, external) : tensor_on(cx, buffer->storage, MT_BOOL, 0, NULL);
  if (x == NULL) return NULL;
  x->dtype = window->meta.dtype;
  x->ndim = window->meta.ndim;
  for (int d = 0; d < x->ndim; d++) {
    x->shape[d] = window->meta.shape[d];
    x->strides[d] = window->strides[d];
  }
  x->offset = meta_empty(&x->meta) ? 0 : x->offset + window->place.offset;
  x->broadcast = window->broadcast;
  if (window->detached) tensor_begin_lineage(x);
  return x;
}

/* Leaves the results on top of the scope. */
static void place_results(mt_context *cx, mt_trace *trace, mt_tensor *const *externals) {
  const trace_window *first = trace->results;
  const trace_window *end = trace->results + trace->result_count;
  for (const trace_window *window = first; window < end && !failed(cx); window++) {
    size_t index = (size_t)window->place.buffer;
    mt_tensor *external = index < trace->external_count ? externals[index] : NULL;
    scope_adopt(cx, make_result(cx, &trace->buffers[index], window, external));
  }
  for (const trace_window *window = first; window < end; window++) {
    trace_buffer *buffer = &trace->buffers[window->place.buffer];
    if (buffer->storage != NULL) storage_release(cx, buffer->storage);
    buffer->storage = NULL;
  }
}

static void release_temporary(mt_context *cx, trace_buffer *buffer) {
  block_release(cx, cx->cpu, buffer->block);
  buffer->block.data = NULL;
}

/* Before the launches from `first` up to `end`, allocates their temporaries; after them, releases those now done with.
 */
static void tend_temporaries(mt_context *cx, mt_trace *trace, size_t first, size_t end, bool before) {
  for (const trace_entry *entry = trace->entries + first; entry < trace->entries + end; entry++) {
    for (int i = 0; i < entry->count && entry->has_temporaries && !failed(cx); i++) {
      trace_buffer *buffer = &trace->buffers[entry->operands[i].buffer];
      if (buffer->kind != BUFFER_TEMPORARY) continue;
      if (before && buffer->block.data == NULL) {
        buffer->block = block_allocate(cx, cx->cpu, buffer->bytes);
        buffer->data = buffer->block.data;
      } else if (!before && buffer->last_launch < end) {
        release_temporary(cx, buffer);
      }
    }
  }
}

static mt_status launch_entry(const mt_trace *trace, const trace_entry *entry) {
  mt_prepared *prepared = entry->prepared;
  for (int i = 0; i < entry->count; i++) {
    prepared->arrays[i].data = trace->buffers[entry->operands[i].buffer].data + entry->operands[i].offset;
  }
  return launch_kernel(prepared->kernel, &prepared->launch);
}

mt_status trace_launch_all(mt_context *cx, mt_trace *trace) {
  trace->failed_entry = NULL;
  for (size_t first = 0, end = 0; first < trace->entry_count && !failed(cx); first = end) {
    const trace_entry *entry = &trace->entries[first];
    end = first + (entry->fused_count > 0 ? (size_t)entry->fused_count : 1);
    if (entry->fused_count == 0 && !entry->has_temporaries) {
      launch_entry(trace, entry);
    } else {
      tend_temporaries(cx, trace, first, end, true);
      if (poll_interrupt(cx) == MT_OK)
        (void)(entry->fused_count > 0 ? launch_fused(cx, trace, entry) : launch_entry(trace, entry));
      tend_temporaries(cx, trace, first, end, false);
    }
    if (failed(cx)) trace->failed_entry = entry;
  }
  for (size_t i = 0; i < trace->buffer_count && failed(cx); i++) release_temporary(cx, &trace->buffers[i]);
  return cx->status;
}

mt_results trace_replay(mt_context *cx, mt_trace *trace, mt_tensor *const *externals) {
  size_t scope = scope_open(cx);
  place_results(cx, trace, externals);
  for (size_t i = 0; i < trace->external_count && !failed(cx); i++) {
    trace->buffers[i].data = tensor_data(externals[i]);
    if (trace->buffers[i].written) note_write(externals[i]);
  }
  trace_launch_all(cx, trace);
  return scope_close_keeping(cx, scope, failed(cx) ? 0 : (int)trace->result_count);
}
