/* Making traces. */
#include "program/trace.h"

#define SMALL_BUFFER_BYTES ((size_t)16 << 10)
#define ARENA_BYTES ((size_t)256 << 10)

static void drop_launches(mt_context *cx, mt_trace *trace) {
  for (size_t i = 0; i < trace->entry_count; i++) prepared_free(cx, trace->entries[i].prepared);
  for (size_t i = 0; i < trace->buffer_count; i++) {
    if (trace->buffers[i].kind == BUFFER_CONSTANT) storage_release(cx, trace->buffers[i].storage);
  }
  host_release(cx, trace->entries, trace->entry_capacity * sizeof *trace->entries);
  host_release(cx, trace->buffers, trace->buffer_capacity * sizeof *trace->buffers);
  block_release(cx, cx->cpu, trace->arena);
  host_release(cx, trace->results, trace->result_count * sizeof *trace->results);
  *trace = (mt_trace){.abandoned = true, .external_count = trace->external_count, .externals = trace->externals};
}

void trace_free(mt_context *cx, mt_trace *trace) {
  if (trace == NULL) return;
  drop_launches(cx, trace);
  host_release(cx, trace->externals, trace->external_count * sizeof *trace->externals);
  host_release(cx, trace, sizeof *trace);
}

void trace_abandon(mt_context *cx) {
  drop_launches(cx, cx->tracer->trace);
  cx->tracer = NULL;
}

static int32_t add_buffer(mt_context *cx, struct mt_tracer *tracer, mt_storage *storage, buffer_kind kind) {
  mt_trace *trace = tracer->trace;
  if (!host_reserve(cx, &trace->buffers, &trace->buffer_capacity, trace->buffer_count + 1, sizeof *trace->buffers))
    return NO_VALUE;
  trace_buffer *buffer = &trace->buffers[trace->buffer_count];
  *buffer = (trace_buffer){.kind = kind, .bytes = storage->bytes, .first_launch = trace->entry_count};
  if (kind == BUFFER_CONSTANT) {
    storage->references++;
    buffer->storage = storage;
    buffer->data = storage->data;
  }
  storage->traced_as = make_mark(tracer->number, trace->buffer_count);
  return (int32_t)trace->buffer_count++;
}

/* Memory that is read before any launch has written it was filled by the host. */
static bool note_operand(mt_context *cx, const mt_region *region, bool is_output, trace_operand *operand) {
  mt_trace *trace = cx->tracer->trace;
  int32_t index = marked_place(region->storage->traced_as, cx->tracer->number);
  if (index == NO_VALUE)
    index = add_buffer(cx, cx->tracer, region->storage, is_output ? BUFFER_TEMPORARY : BUFFER_CONSTANT);
  if (index == NO_VALUE) return false;
  trace_buffer *buffer = &trace->buffers[index];
  buffer->last_launch = trace->entry_count;
  buffer->written |= is_output;
  trace->writes_externals |= is_output && buffer->kind == BUFFER_EXTERNAL;
  *operand = (trace_operand){index, region->offset - buffer->origin};
  return !(is_output && buffer->kind == BUFFER_CONSTANT);
}

void trace_launch(mt_context *cx, const mt_frame *frame) {
  mt_trace *trace = cx->tracer->trace;
  trace_entry entry = {
      .step = cx->tracer->step, .count = frame->count, .is_elementwise = frame->layout == LAYOUT_ELEMENTWISE};
  bool repeatable = frame->site.device == cx->cpu;
  for (int i = 0; i < frame->count && repeatable; i++) {
    repeatable = note_operand(cx, &frame->regions[i], i >= frame->launch.input_count, &entry.operands[i]);
  }
  if (repeatable && host_reserve(cx, &trace->entries, &trace->entry_capacity, trace->entry_count + 1, sizeof entry)) {
    entry.prepared = frame_keep(frame);
  }
  if (entry.prepared != NULL) {
    trace->entries[trace->entry_count++] = entry;
  } else {
    trace_abandon(cx);
  }
}

static void describe_window(trace_window *window, const mt_tensor *x) {
  *window = (trace_window){.meta = x->meta, .broadcast = x->broadcast, .read_only = x->storage->read_only};
  for (int d = 0; d < x->ndim; d++) window->strides[d] = x->strides[d];
}

static bool note_result(mt_context *cx, trace_window *window, mt_tensor *x) {
  mt_tracer *tracer = cx->tracer;
  int32_t index = marked_place(x->storage->traced_as, tracer->number);
  if (tensor_device(x) != cx->cpu) return false;
  if (index == NO_VALUE && x->storage->bytes == 0) index = add_buffer(cx, tracer, x->storage, BUFFER_TEMPORARY);
  if (index == NO_VALUE || tracer->trace->buffers[index].kind == BUFFER_CONSTANT) return false;
  trace_buffer *buffer = &tracer->trace->buffers[index];
  if (buffer->kind == BUFFER_TEMPORARY) buffer->kind = BUFFER_RESULT;
  const mt_tensor *base = buffer->kind == BUFFER_EXTERNAL ? tracer->externals[index] : NULL;
  describe_window(window, x);
  window->place = (trace_operand){index, x->offset - buffer->origin};
  window->is_external = x == base;
  window->detached = x->detached && x != base;
  /* A replay detaches each result on its own, which would part one from its views. */
  if (window->detached && buffer->has_detached_result) return false;
  buffer->has_detached_result |= window->detached;
  /* A view of such a base is detached in any case, so this run cannot tell whether the next one's should be. */
  return x == base || base == NULL || !(base->detached || base->storage->tracked);
}

static bool place_temporaries(mt_context *cx, mt_trace *trace) {
  size_t used = 0;
  for (size_t i = 0; i < trace->buffer_count; i++) {
    trace_buffer *buffer = &trace->buffers[i];
    if (buffer->kind != BUFFER_TEMPORARY) continue;
    if (buffer->bytes <= SMALL_BUFFER_BYTES && used + buffer->bytes <= ARENA_BYTES) {
      buffer->kind = BUFFER_SMALL;
      buffer->origin = (int64_t)used;
      used += (buffer->bytes + 63) / 64 * 64;
    } else {
      trace->entries[buffer->first_launch].has_temporaries = true;
      trace->entries[buffer->last_launch].has_temporaries = true;
    }
  }
  trace->arena = block_allocate(cx, cx->cpu, used);
  for (size_t i = 0; i < trace->buffer_count && !failed(cx); i++) {
    trace_buffer *buffer = &trace->buffers[i];
    if (buffer->kind == BUFFER_SMALL) buffer->data = (char *)trace->arena.data + buffer->origin;
  }
  return !failed(cx);
}

static bool share_memory(const mt_tensor *a, const mt_tensor *b) {
  if (a->storage == b->storage) return true;
  if ((!a->storage->lent && !b->storage->lent) || meta_empty(&a->meta) || meta_empty(&b->meta)) return false;
  mt_region first;
  mt_region second;
  region_of(&first, a);
  region_of(&second, b);
  return regions_overlap(&first, &second);
}

bool externals_collide(size_t count, mt_tensor *const *externals, const mt_trace *trace) {
  for (size_t i = 0; i < count; i++) {
    if (trace != NULL && !trace->buffers[i].written) continue;
    for (size_t j = trace != NULL ? 0 : i + 1; j < count; j++) {
      if (j != i && share_memory(externals[i], externals[j])) return true;
    }
  }
  return false;
}

void trace_begin(mt_context *cx, mt_tracer *tracer, size_t count, mt_tensor *const *externals) {
  *tracer = (mt_tracer){.externals = externals, .number = ++cx->recordings};
  if (failed(cx) || externals_collide(count, externals, NULL)) return;
  mt_trace *trace = host_allocate_zeroed(cx, sizeof *trace);
  tracer->trace = trace;
  if (trace == NULL) {
    clear_error(cx);
    return;
  }
  trace->external_count = count;
  trace->externals = host_allocate(cx, count * sizeof *trace->externals);
  for (size_t i = 0; i < count && !failed(cx); i++) {
    describe_window(&trace->externals[i], externals[i]);
    if (add_buffer(cx, tracer, externals[i]->storage, BUFFER_EXTERNAL) != NO_VALUE)
      trace->buffers[i].origin = externals[i]->offset;
  }
  if (failed(cx)) {
    trace_free(cx, trace);
    tracer->trace = NULL;
    clear_error(cx);
  } else {
    cx->tracer = tracer;
  }
}

static bool complete(mt_context *cx, mt_trace *trace, mt_results results) {
  trace->result_count = (size_t)results.count;
  trace->results = host_allocate(cx, trace->result_count * sizeof *trace->results);
  if (trace->results == NULL) return false;
  for (int i = 0; i < results.count; i++) {
    if (!note_result(cx, &trace->results[i], result_at(cx, results, i))) return false;
  }
  trace_fuse(trace);
  return place_temporaries(cx, trace);
}

mt_trace *trace_end(mt_context *cx, mt_tracer *tracer, mt_results results) {
  bool work_failed = failed(cx);
  if (!work_failed && cx->tracer != NULL && !complete(cx, tracer->trace, results)) trace_abandon(cx);
  cx->tracer = NULL;
  if (!failed(cx)) return tracer->trace;
  trace_free(cx, tracer->trace);
  if (!work_failed) clear_error(cx);
  return NULL;
}
